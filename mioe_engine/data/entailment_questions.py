"""The questions of entailment: probes asked of pairs of held-out subjects after a neutral prefix."""

import math
import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from typing import Any

from mioe_engine.core.iteration import group_by
from mioe_engine.core.types import Pair, Prompt, Row
from mioe_engine.data.answer_matching import normalize_label
from mioe_engine.data.probes import Probe, ProbeGenerator, build_prefix
from mioe_engine.data.tokenization import encode_prompts
from mioe_engine.data.trial_data import Classes
from mioe_ontologies.dataset import CONTEXT, DatasetClass
from mioe_ontologies.grammar import predicates

_MAX_FACTS_PER_PAIR = 3
_MAX_FOIL_CANDIDATES = 16
_MAX_SUBJECTS_PER_CLASS_VECTOR = 8

_ROLES = ("base", "source", "reference")
_PROBE_COLUMNS = ("suffix", "source_answer", "base_answer", "depth")
_QUESTION_COLUMNS = ("pair", "prior", "base_log_odds", "reference_log_odds")


@dataclass(frozen=True, slots=True)
class Question:
    """One probe, asked of `base` after it is patched from `source`.

    A log-odds is that of the probe's `source_answer` over its `base_answer`, minus `prior`. The three floats are NaN
    until `add_clean_log_odds` sets them.
    """

    probe: Probe
    base: Prompt
    source: Prompt
    reference: Prompt
    """A subject of the class that the patch should write. It is `source`, except under permuted labels."""
    pair: int = 0
    """The row in pairs.parquet from which the subjects were taken."""
    prior: float = math.nan
    """The log-odds after a subject that has no class."""
    base_log_odds: float = math.nan
    reference_log_odds: float = math.nan

    @property
    def is_valid(self) -> bool:
        """Whether the clean runs of `base` and `reference` each prefer the answer that is true of them."""
        reference_sign = -1 if self.probe.kind == "shared_superclass" else 1
        return self.base_log_odds < 0 < reference_sign * self.reference_log_odds

    def is_hit(self, log_odds: float) -> bool:
        """Return whether a patched run with `log_odds` prefers the answer that the ontology entails."""
        return log_odds > 0 if self.probe.should_flip else log_odds < 0


class QuestionBuilder:
    """Builds questions from the filtered `prompts` of one axiom."""

    def __init__(
        self, prompts: Sequence[Prompt], classes: Iterable[DatasetClass], tokenizer: Any, chat: bool
    ) -> None:
        self.generator = ProbeGenerator(classes, prompts[0].axiom)
        self._tokenizer, self._chat = tokenizer, chat
        self._prompts = group_by(prompts, lambda prompt: (prompt.subject, prompt.classes))
        self._attribute_prompts = group_by(
            (prompt for prompt in prompts if prompt.kind == "iso" and prompt.answers),
            lambda prompt: prompt.relation,
        )
        self._known_subjects = group_by(
            {
                (prompt.split, prompt.subject, prompt.classes): prompt
                for prompt in prompts
                if prompt.kind == "cause" and prompt.is_correct
            }.values(),
            lambda prompt: (prompt.split, prompt.classes),
        )
        self._get_prefix = cache(self._encode_prefix)

    def get_neutral_prompt(self, prompt: Prompt) -> Prompt:
        """Return the neutral prefix that ends with the subject of `prompt`."""
        return self._get_prefix(prompt.subject, prompt.classes)

    def build_questions(
        self, pairs: Mapping[int, Pair], permutation: Mapping[Classes, Classes] | None = None
    ) -> list[Question]:
        """Return the questions about the subjects of `pairs`, which are keyed by their row in pairs.parquet.

        With `permutation`, the patch should write the class that it maps the source's class to.
        """
        questions = []
        for row, pair in pairs.items():
            rng = random.Random(f"{pair.base.subject} {pair.source.subject}")
            base, source = self.get_neutral_prompt(pair.base), self.get_neutral_prompt(pair.source)
            fact_probes = list(islice(self._iter_fact_probes(pair, rng), _MAX_FACTS_PER_PAIR))
            reference = source
            if permutation:
                candidates = self._known_subjects.get((pair.source.split, permutation[source.classes]))
                if not candidates:
                    continue
                reference = self.get_neutral_prompt(rng.choice(candidates))
            class_probes = self.generator.list_probes(base.classes, reference.classes)
            questions += [Question(probe, base, source, reference, row) for probe in class_probes]
            questions += [Question(probe, base, source, source, row) for probe in fact_probes]
        return questions

    def list_class_prompts(self) -> dict[Classes, list[Prompt]]:
        """Return the neutral prefixes of some training subjects of each class, whose mean is the class's vector."""
        return {
            classes: list(map(self.get_neutral_prompt, prompts[:_MAX_SUBJECTS_PER_CLASS_VECTOR]))
            for (split, classes), prompts in self._known_subjects.items()
            if split == "train"
        }

    def convert_to_row(self, question: Question) -> Row:
        """Return `question` as a row of questions.parquet."""
        probe = question.probe
        row: Row = {"probe": probe.kind, "should_flip": probe.should_flip}
        row |= {name: getattr(probe, name) for name in _PROBE_COLUMNS}
        row |= {name: getattr(question, name) for name in (*_QUESTION_COLUMNS, "is_valid")}
        for role in _ROLES:
            prompt = getattr(question, role)
            row |= {f"{role}_subject": prompt.subject, f"{role}_classes": prompt.classes}
        distance = self.generator.compute_distance(question.base.classes, question.reference.classes)
        return row | {
            "distance": distance,
            "base_prompt": question.base.text,
            "base_span": question.base.span,
        }

    def convert_from_row(self, row: Row) -> Question:
        probe = Probe(row["probe"], **{name: row[name] for name in _PROBE_COLUMNS})
        base, source, reference = (
            self._get_prefix(row[f"{role}_subject"], tuple(row[f"{role}_classes"])) for role in _ROLES
        )
        return Question(probe, base, source, reference, **{name: row[name] for name in _QUESTION_COLUMNS})

    def _encode_prefix(self, subject: str, classes: Classes) -> Prompt:
        prompts = self._prompts[subject, classes]
        text, span = build_prefix(prompts)
        row: Row = {
            "axiom": prompts[0].axiom,
            "split": prompts[0].split,
            "subject": subject,
            "classes": classes,
        }
        row |= {"relation": CONTEXT, "template": "", "prompt": text, "span": span, "answers": ()}
        return encode_prompts(self._tokenizer, [row], self._chat)[0]

    def _iter_fact_probes(self, pair: Pair, rng: random.Random) -> Iterator[Probe]:
        """Yield, in random order, a probe for each fact of the base that the model answers correctly.

        The foil is the source's value, or another subject's if the source has none that differs from the base's.
        """
        base_facts, source_facts = (
            group_by(
                (other for other in self._prompts[prompt.subject, prompt.classes] if other.kind == "iso"),
                lambda other: other.relation,
            )
            for prompt in (pair.base, pair.source)
        )
        for relation in rng.sample(sorted(base_facts), len(base_facts)):
            if not (known := [prompt for prompt in base_facts[relation] if prompt.is_correct]):
                continue
            values = {normalize_label(value) for prompt in base_facts[relation] for value in prompt.answers}
            others = self._attribute_prompts[relation]
            for foil in source_facts.get(relation, []) + rng.choices(others, k=_MAX_FOIL_CANDIDATES):
                if foil.answers and values.isdisjoint(map(normalize_label, foil.answers)):
                    suffix = _format_fact_suffix(relation)
                    yield Probe("attribute", suffix, _format_value(foil), _format_value(known[0]))
                    break


def select_subject_pairs(pairs: Mapping[int, Pair], split: str, count: int) -> dict[int, Pair]:
    """Return the first `count` Cause `pairs` of `split` that differ in their two subjects."""
    groups = group_by(
        (row for row, pair in pairs.items() if pair.base.split == split and pair.base.kind == "cause"),
        lambda row: (pairs[row].base.subject, pairs[row].source.subject),
    )
    return {row: pairs[row] for row, *_ in list(groups.values())[:count]}


def _format_value(prompt: Prompt) -> str:
    """Return the accepted answer that the model gives to `prompt`, or else the first, with a leading space."""
    output = normalize_label(prompt.answer)
    return " " + next(
        (value for value in prompt.answers if normalize_label(value) == output), prompt.answers[0]
    )


def _format_fact_suffix(relation: str) -> str:
    """Return `relation` as a field name, which needs no grammar."""
    label = predicates.normalize_label(relation)
    return f". {label[:1].upper()}{label[1:]}:"
