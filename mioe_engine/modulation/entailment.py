"""Entailment under steering: whether the consequences of a class follow its vector, which was not fitted on them."""

from collections.abc import Iterator, Sequence
from itertools import cycle

from mioe_engine.core.types import Pair, Prompt, Row
from mioe_engine.data.entailment_questions import QuestionBuilder
from mioe_engine.inference.probe_scoring import add_clean_log_odds, compute_patched_log_odds
from mioe_engine.modulation.alpha_sweep import AlphaSweep
from mioe_engine.modulation.steering import create_additive_patch
from mioe_engine.modulation.types import SweptConcept


def pair_subjects(non_members: Sequence[Prompt], members: Sequence[Prompt]) -> list[Pair]:
    """Pair each subject of `non_members` with one of `members`, whose clean run shows what the class entails."""
    bases, sources = (
        {prompt.subject: prompt for prompt in prompts}.values() for prompts in (non_members, members)
    )
    return [Pair(base, source, ()) for base, source in zip(bases, cycle(sources), strict=False)]


def score_steered_probes(
    sweep: AlphaSweep, concept: SweptConcept, builder: QuestionBuilder, pairs: Sequence[Pair], chat: bool
) -> Iterator[Row]:
    """Yield a row for each question about `pairs`, each direction and each selected α. Invalid ones are not run."""
    questions = add_clean_log_odds(sweep.engine, builder.build_questions(dict(enumerate(pairs))), chat)
    valid_questions = [question for question in questions if question.is_valid]
    question_rows = list(map(builder.convert_to_row, questions))
    for direction in concept.chosen:
        alphas = {"kept": concept.kept.get(direction), "unconstrained": concept.chosen[direction]}
        for alpha in dict.fromkeys(value for value in alphas.values() if value is not None):
            patches = create_additive_patch(
                sweep.compute_offsets(concept.layer, direction, [alpha]), concept.layer
            )
            values = compute_patched_log_odds(sweep.engine, valid_questions, patches, sweep.vectors.site)
            outcomes = {
                question: {"log_odds": value, "hit": question.is_hit(value)}
                for question, value in zip(valid_questions, values, strict=True)
            }
            prefix = {
                "axiom": concept.axiom,
                "concept": concept.concept,
                "direction": direction,
                "alpha": alpha,
            }
            yield from (
                prefix
                | {"selection": selection}
                | row
                | outcomes.get(question, {"log_odds": None, "hit": None})
                for selection in alphas
                if alphas[selection] == alpha
                for question, row in zip(questions, question_rows, strict=True)
            )
