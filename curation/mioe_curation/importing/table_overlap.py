"""Measures how many cells a table shares verbatim with each table source."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from mioe_db.queries import table_sources
from mioe_db.sql import Connection, Row
from mioe_ontologies.model import Catalogue, Claim

_MAX_SAMPLED_SUBJECTS = 500
_MIN_NEAR_COPY_SUBJECTS = 8
"""With fewer subjects, two independent tables are often equal except for one cell."""
_NEAR_COPY_FRACTION = 0.8


@dataclass(frozen=True, slots=True)
class Overlap:
    """The comparison of a new table with a source, on a sample of the new table's subjects."""

    subject_count: int = 0
    """The number of subjects with at least one identical cell."""
    has_changed_cells: bool = False
    old_fraction: float = 0.0
    """The fraction of the source's cells that the new table repeats."""
    new_fraction: float = 0.0
    """The fraction of the new table's cells that the source has."""

    @property
    def containment(self) -> float:
        """The fraction of the smaller table's cells that the larger one has."""
        return max(self.old_fraction, self.new_fraction)

    @property
    def is_near_copy(self) -> bool:
        """Whether the tables are too similar to be assumed independent, whatever their names."""
        is_comparable_size = min(self.old_fraction, self.new_fraction) >= 0.5
        if self.subject_count < _MIN_NEAR_COPY_SUBJECTS:
            return self.subject_count > 1 and is_comparable_size and self.containment == 1
        is_extension = self.old_fraction >= _NEAR_COPY_FRACTION and not self.has_changed_cells
        return is_extension or (is_comparable_size and self.containment >= _NEAR_COPY_FRACTION)


class OverlapIndex:
    """The cells of the stored table sources, and of the tables that precede a table in the same import."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._unindexed_claims: dict[str, list[Claim]] = {}
        self._claims_by_subject: dict[str, list[Claim]] = defaultdict(list)
        self._cell_counts: dict[str, int] = {}

    @cached_property
    def _stored_cell_counts(self) -> dict[str, int]:
        return table_sources.count_claims(self._connection)

    def add_claims(self, source: str, claims: list[Claim]) -> None:
        self._unindexed_claims[source] = claims

    def compute_overlaps(self, facts: Catalogue) -> dict[str, Overlap]:
        """Compare `facts` with each source that has one of its subjects. Classes are ignored."""
        step = len(facts.subjects) // _MAX_SAMPLED_SUBJECTS + 1
        subjects = {subject.name for subject in facts.subjects[::step]}
        sampled_claims = [claim for claim in facts.claims if claim.subject in subjects and claim.values]
        if not sampled_claims:
            return {}
        cell_count = _count_cells(facts.claims)
        cells_by_source: dict[str, dict[tuple[str, str], str]] = defaultdict(dict)
        for source, subject, attribute, raw in self._iter_cells(subjects):
            cells_by_source[source][subject, attribute] = raw
        overlaps = {}
        for source, cells in cells_by_source.items():
            pairs = [(claim, cells.get((claim.subject, claim.attribute))) for claim in sampled_claims]
            identical_subjects = [claim.subject for claim, raw in pairs if raw == claim.raw]
            source_cell_count = self._cell_counts.get(source) or self._stored_cell_counts.get(source, 1)
            estimated_count = len(identical_subjects) * cell_count / len(sampled_claims)
            overlaps[source] = Overlap(
                len(set(identical_subjects)),
                any(raw and raw != claim.raw for claim, raw in pairs),
                min(1.0, estimated_count / source_cell_count),
                len(identical_subjects) / len(sampled_claims),
            )
        return overlaps

    def _iter_cells(self, subjects: set[str]) -> Iterable[Row]:
        for source, claims in self._unindexed_claims.items():
            self._cell_counts[source] = _count_cells(claims)
            for claim in claims:
                self._claims_by_subject[claim.subject].append(claim)
        self._unindexed_claims.clear()
        if self._stored_cell_counts:
            yield from table_sources.read_cells(self._connection, subjects)
        for subject in subjects:
            for claim in self._claims_by_subject.get(subject, ()):
                yield claim.source, subject, claim.attribute, claim.raw


def _count_cells(claims: list[Claim]) -> int:
    return sum([1 for claim in claims if claim.values])
