"""Template families: the near-copies that must share a partition, and the number of families in each partition."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from typing import Literal

from mioe_ontologies.dataset import CONTEXT
from mioe_ontologies.grammar.markers import inflect_template

Partition = Literal["train", "val", "test"]

TARGET_TEST_FAMILIES = 5
"""The number of target families that are held out for test before the partitions return to 3:1:1."""
TARGET_FAMILIES = 14
"""The number of target families that gives `TARGET_TEST_FAMILIES`, seven for training and two for validation."""
MIN_FAMILIES = 3
"""One for each partition."""

_WEIGHTS: dict[Partition, int] = {"train": 3, "test": 1, "val": 1}
_TARGET_WEIGHTS: dict[Partition, int] = {"train": 2, "test": 2, "val": 1}

_WORD = re.compile(r"[^\W_]+")
_SEPARATOR = re.compile(r"""[^\w \t"'“”‘’«»`*]""")
_IGNORED_WORDS = frozenset({"a", "an", "the", "one", "answer"})
_SYNONYMS = dict.fromkeys(("are", "was", "were"), "is") | dict.fromkeys(("type", "sort", "form"), "kind")
_SEPARATOR_SYNONYMS = str.maketrans("–—→[", "---(")


@lru_cache(maxsize=1 << 16)
def compute_family(relation: str, text: str) -> str:
    """Return the family of the template `text`: its normalized words after the subject, or else its separator.

    A context template is read only up to its subject, so it is a family of its own, like any that ends there.
    """
    if relation == CONTEXT:
        return text
    suffix = inflect_template(text, "bare").suffix.casefold()
    if words := [_SYNONYMS.get(word, word) for word in _WORD.findall(suffix) if word not in _IGNORED_WORDS]:
        return " ".join(words).removeprefix("is ")
    separator = _SEPARATOR.search(suffix)
    return separator[0].translate(_SEPARATOR_SYNONYMS) if separator else suffix.strip() or text


def select_underfilled_partition(
    counts: Counter[Partition],
    weights: dict[Partition, int] = _WEIGHTS,
    among: Iterable[Partition] = _WEIGHTS,
) -> Partition:
    """Return the partition in `among` that is furthest below its `weights` if one member is added to `counts`."""
    total, weight_sum = counts.total() + 1, sum(weights.values())
    return max(among, key=lambda partition: weights[partition] * total - weight_sum * counts[partition])


def select_template_partition(
    counts: Counter[Partition], *, is_target: bool, available: Iterable[Partition] = _WEIGHTS
) -> Partition:
    """Return the `available` partition that gets the next family or template, given the `counts` so far.

    Each partition gets one before any gets two. The test partition of a target then fills as fast as training.
    """
    among = [partition for partition in _WEIGHTS if partition in available]
    if empty_partitions := [partition for partition in among if not counts[partition]]:
        return empty_partitions[0]
    is_test_short = is_target and counts["test"] < TARGET_TEST_FAMILIES
    return select_underfilled_partition(counts, _TARGET_WEIGHTS if is_test_short else _WEIGHTS, among)
