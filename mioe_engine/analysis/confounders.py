"""Properties that can make a pair easy: a name that reveals its class, or a value shared by base and source."""

import re
from collections import defaultdict
from collections.abc import Iterable

from mioe_engine.core.types import ROLES, Pair, Prompt, Row
from mioe_engine.data.answer_matching import normalize_label
from mioe_ontologies.dataset import DatasetClass

_WORD_PATTERN = re.compile(r"\w+")
_MIN_SUFFIX_LENGTH = 4
_MIN_PREFIX_LENGTH = 5


def is_class_revealed(name: str, labels: Iterable[str]) -> bool:
    """Return whether a word of `name` matches the last word of one of `labels`.

    The word may equal it (Lake Como), end with it (swordfish) or be a prefix of it (Mount Everest).
    """
    head_words = [words[-1] for label in labels if (words := _WORD_PATTERN.findall(normalize_label(label)))]
    return any(
        word in (head, head + "s")
        or (len(head) >= _MIN_SUFFIX_LENGTH and word.endswith(head))
        or (len(word) >= _MIN_PREFIX_LENGTH and head.startswith(word))
        for word in _WORD_PATTERN.findall(normalize_label(name))
        for head in head_words
    )


def list_confounders(
    pairs: Iterable[Pair], prompts: Iterable[Prompt], classes: Iterable[DatasetClass]
) -> list[Row]:
    """Return `base_reveals` and `source_reveals` for each of `pairs`, and for Iso `source_value` and `guessable`."""
    entries = {(entry.axiom, entry.name): entry for entry in classes}
    is_revealed: dict[tuple[object, ...], bool] = {}
    values: dict[tuple[object, ...], set[str]] = defaultdict(set)
    for prompt in prompts:
        if (subject := _get_subject_key(prompt)) not in is_revealed:
            labels: list[str] = []
            for name in prompt.classes:
                entry = entries.get((prompt.axiom, name))
                labels += entry.list_subject_labels(prompt.subject) if entry else [name]
            is_revealed[subject] = is_class_revealed(prompt.subject, labels)
        if prompt.kind == "iso":
            values[subject, prompt.relation].update(map(normalize_label, prompt.answers))

    def classify_source_value(pair: Pair) -> str | None:
        if pair.base.kind != "iso":
            return None
        if not (source_values := values.get((_get_subject_key(pair.source), pair.base.relation))):
            return "absent"
        return "different" if source_values.isdisjoint(map(normalize_label, pair.base.answers)) else "same"

    return [
        {f"{role}_reveals": is_revealed[_get_subject_key(getattr(pair, role))] for role in ROLES}
        | {"source_value": classify_source_value(pair), "guessable": pair.base.is_guessable}
        for pair in pairs
    ]


def _get_subject_key(prompt: Prompt) -> tuple[object, ...]:
    return prompt.axiom, prompt.subject, prompt.classes
