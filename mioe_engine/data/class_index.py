"""Class labels, answer matchers and the constraints on pairing classes."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache

from mioe_engine.core.types import Kind, Pair
from mioe_engine.data.answer_matching import AnswerMatcher, normalize_label
from mioe_engine.data.lenient_matching import LenientMatcher
from mioe_ontologies.dataset import Axiom, DatasetClass

_MAX_CODE_POINT = chr(0x10FFFF)


class ClassIndex:
    """Lookups over the `classes` of one `axiom`. With a target attribute there can be thousands of classes."""

    def __init__(self, classes: Iterable[DatasetClass], axiom: Axiom) -> None:
        self._classes = {entry.name: entry for entry in classes if entry.axiom == axiom}
        self._sorted_labels = sorted(self.get_labels(list(self._classes)), key=normalize_label)
        self._normalized_labels = frozenset(map(normalize_label, self._sorted_labels))
        self.get_matcher = cache(self._create_matcher)
        self.get_subject_labels = cache(self._list_subject_labels)
        self._get_conflict_keys = cache(self._compute_conflict_keys)

    @property
    def names(self) -> list[str]:
        return list(self._classes)

    def get_labels(self, classes: Sequence[str]) -> tuple[str, ...]:
        """Return the distinct labels of the named `classes`, in order, including the narrower ones."""
        entries = self._get_entries(classes)
        return tuple(dict.fromkeys(label for entry in entries for label in entry.list_all_labels()))

    def create_lenient_matcher(self, pair: Pair) -> LenientMatcher:
        is_cause = pair.base.kind == "cause"
        return LenientMatcher(
            self.get_matcher(pair.base.kind, pair.accepted),
            self._normalized_labels if is_cause else frozenset(),
            is_class=is_cause and not pair.base.target,
        )

    def _list_subject_labels(self, classes: tuple[str, ...], subject: str | None) -> tuple[str, ...]:
        """Return the distinct labels of `classes` that are true of `subject`; if it is None, of every subject."""
        entries = self._get_entries(classes)
        return tuple(
            dict.fromkeys(label for entry in entries for label in entry.list_subject_labels(subject))
        )

    def can_pair(self, first: Sequence[str], second: Sequence[str]) -> bool:
        """Return whether no answer can be correct for subjects of both the `first` and the `second` classes."""
        first_labels, first_overlaps = self._get_conflict_keys(tuple(first))
        second_labels, second_overlaps = self._get_conflict_keys(tuple(second))
        return (
            first_labels.isdisjoint(second_labels)
            and first_overlaps.isdisjoint(second)
            and second_overlaps.isdisjoint(first)
        )

    def build_conflict_lookup(
        self, candidates: Sequence[tuple[str, ...]]
    ) -> Callable[[tuple[str, ...]], list[int]]:
        """Return a function from classes to the sorted indices of the `candidates` that they cannot pair with.

        It uses an inverted index, so it does not test every candidate.
        """

        def get_keys(classes: tuple[str, ...]) -> set[str]:
            return set(classes).union(*self._get_conflict_keys(classes))

        indices_by_key = defaultdict(list)
        for index, candidate in enumerate(candidates):
            for key in get_keys(candidate):
                indices_by_key[key].append(index)

        def find_conflicts(classes: tuple[str, ...]) -> list[int]:
            indices = {index for key in get_keys(classes) for index in indices_by_key[key]}
            return sorted(index for index in indices if not self.can_pair(classes, candidates[index]))

        return find_conflicts

    def _create_matcher(self, kind: Kind | None, accepted: tuple[str, ...]) -> AnswerMatcher:
        prefixes = map(normalize_label, accepted) if kind == "cause" else ()
        return AnswerMatcher(
            accepted, [label for prefix in prefixes for label in self._find_labels_with_prefix(prefix)]
        )

    def _find_labels_with_prefix(self, prefix: str) -> list[str]:
        start, end = (
            bisect_left(self._sorted_labels, bound, key=normalize_label)
            for bound in (prefix, prefix + _MAX_CODE_POINT)
        )
        return self._sorted_labels[start:end]

    def _compute_conflict_keys(self, classes: tuple[str, ...]) -> tuple[set[str], set[str]]:
        """Return the normalized labels of `classes`, and their names plus those of the classes they overlap."""
        overlaps = {name for entry in self._get_entries(classes) for name in (entry.name, *entry.overlaps)}
        return set(map(normalize_label, self.get_labels(classes))), overlaps

    def _get_entries(self, classes: Sequence[str]) -> list[DatasetClass]:
        return [self._classes[name] for name in classes if name in self._classes]
