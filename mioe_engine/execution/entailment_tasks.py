"""The tasks of the entailment stage. They write no files, so they can run on any machine."""

import math
from collections.abc import Iterator, Mapping, Sequence

from mioe_engine.core.events import Failure, MessageCallback
from mioe_engine.core.types import Prompt, Row, Trial
from mioe_engine.data.entailment_questions import Question
from mioe_engine.data.trial_data import Classes
from mioe_engine.engines.base import Engine
from mioe_engine.execution.model_runner import ModelRunner
from mioe_engine.inference import probe_scoring
from mioe_engine.training.control_patches import LabelBinder
from mioe_engine.training.trial_state import TrialState
from mioe_engine.training.weights import deserialize_patches


def run_clean_probes(
    runner: ModelRunner, send_message: MessageCallback, trial: Trial, questions: Sequence[Question]
) -> list[Question]:
    """Return `questions` with their clean runs on the model of `trial`."""
    engine = runner.get_engine(send_message, trial.uses_random_model)
    return probe_scoring.add_clean_log_odds(engine, questions, runner.study.chat)


def run_patched_probes(
    runner: ModelRunner,
    send_message: MessageCallback,
    trial: Trial,
    weights: bytes,
    questions: Sequence[Question],
    class_prompts: Mapping[Classes, list[Prompt]],
) -> list[Row] | Failure:
    """Return the outcome of each of `questions` under the patches in `weights`. Invalid questions are not run."""
    engine = runner.get_engine(send_message, trial.uses_random_model)
    state = TrialState(trial, runner.study, runner.model)
    log_odds = dict(
        _iter_log_odds(runner, engine, state, weights, [item for item in questions if item.is_valid])
    )
    if state.failure:
        return state.failure
    if not all(map(math.isfinite, log_odds.values())):
        return Failure("diverged", "Its patched logits are not finite. Use --dtype float32.", "")
    similarities = probe_scoring.compute_class_similarities(engine, questions, class_prompts, trial)
    return [
        {"similarity": similarity}
        | (
            {"log_odds": log_odds[question], "hit": question.is_hit(log_odds[question])}
            if question.is_valid
            else {}
        )
        for question, similarity in zip(questions, similarities, strict=True)
    ]


def _iter_log_odds(
    runner: ModelRunner, engine: Engine, state: TrialState, weights: bytes, questions: Sequence[Question]
) -> Iterator[tuple[Question, float]]:
    trial = state.trial
    if trial.method == "none":
        yield from ((question, question.base_log_odds) for question in questions)
    elif trial.method == "name_swap":  # The prefix with the source's name is the source's.
        yield from ((question, question.reference_log_odds) for question in questions)
    else:
        patches = deserialize_patches(weights, trial, runner.study, runner.model)
        binder = LabelBinder(engine.model, runner.get_class_index(trial.axiom))
        for bound_patches, indices in binder.group_sources(
            patches, [question.source for question in questions]
        ):
            state.patches, group = dict(bound_patches), [questions[index] for index in indices]
            yield from zip(
                group, probe_scoring.compute_patched_log_odds(engine, group, *state.intervention), strict=True
            )
