"""Record types that `Workspace` returns, source names, and the JSON encoding of values."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from datetime import datetime
from functools import lru_cache
from typing import Literal, get_args

from pydantic import ConfigDict, TypeAdapter

from mioe_curation.comparison_rules import ComparisonRules
from mioe_ontologies.dataset import Axiom
from mioe_ontologies.errors import InputError
from mioe_ontologies.grammar.markers import NounForm
from mioe_ontologies.model import Subject, Value, ValueType
from mioe_ontologies.template_families import Partition

ProgressCallback = Callable[[str, int, int], None]
"""Called with the stage name, the completed count and the total count."""

Status = Literal["conflict", "unverified", "missing", "agreed", "decided"]
STATUSES: tuple[Status, ...] = get_args(Status)

DecisionAction = Literal["use", "both", "keep", "value", "exclude"]
"""The actions that set a fact's values."""
DECISION_ACTIONS: tuple[DecisionAction, ...] = get_args(DecisionAction)
Action = Literal[DecisionAction, "same", "unsame", "flag", "unflag", "undo"]
"""The action of any entry of the decision log. "same" declares an equivalence, and "unsame" removes one."""

CURATOR_SOURCE = "curator"
"""The source of values and templates that the user entered."""

WIKIDATA_SOURCE = "wikidata"
RAVEL_SOURCE = "ravel"
RAVEL_TARGET_SOURCE = "ravel-targets"
"""The source of the target templates that mioe adds to a RAVEL import."""

_VALUES_ADAPTER = TypeAdapter(tuple[Value, ...], config=ConfigDict(cache_strings="keys"))


def ignore_progress(stage: str, completed_count: int, total_count: int) -> None:
    """Discard a progress update. This is the default `ProgressCallback`."""


def encode_values(values: tuple[Value, ...]) -> str:
    if not values:
        return "[]"
    try:
        return _VALUES_ADAPTER.serializer.to_json(values, exclude_defaults=True).decode()
    except ValueError as error:
        raise InputError(f"values={values!a} is not valid Unicode. Fix the source data.") from error


@lru_cache(maxsize=4096)
def decode_values(text: str) -> tuple[Value, ...]:
    values: tuple[Value, ...] = _VALUES_ADAPTER.validator.validate_json(text)
    return values


@dataclass(frozen=True, slots=True)
class InsertCounts:
    """The counts of inserted records, and of the decisions that the new claims reopened."""

    classes: int
    attributes: int
    templates: int
    subjects: int
    claims: int
    reopened: int


@dataclass(frozen=True, slots=True)
class StoredClaim:
    """A stored claim."""

    source: str
    values: tuple[Value, ...]
    raw: str
    revision: str | None
    reference: str | None
    stored_at: datetime
    field: str | None = None
    """The name of the infobox field that was read."""


@dataclass(frozen=True, slots=True)
class Fact:
    id: int
    axiom: Axiom
    class_name: str
    subject: str
    attribute: str
    type: ValueType
    status: Status
    values: tuple[Value, ...]
    """The values to export: for an agreed fact, those that two sources share.

    Empty for a conflicting, missing or excluded fact.
    """
    sources: tuple[str, ...]
    fast_changing: bool
    reopened: bool
    """True if the evidence changed after the last decision."""
    digest: str
    """The hash of the evidence. A decision applies only while this hash is unchanged."""
    claims: tuple[StoredClaim, ...]
    """The current claim of each source, in `get_source_sort_key` order."""
    rules: ComparisonRules
    """The effective comparison settings of the attribute."""
    previous_values: tuple[Value, ...] = ()
    """For a reopened fact, the previously decided values. Empty if it had been excluded."""
    unverified_values: tuple[Value, ...] = ()
    """If sources agree on `values`, the other values, which only one source gives. They are not exported."""
    disputed: bool = False
    """True if curators decided the fact independently and differently. Its status is then "conflict"."""
    decision: Decision | None = None
    """For a decided fact, the one of `decisions` that gives its values."""
    decisions: tuple[Decision, ...] = ()
    """The decisions that are neither undone nor superseded, oldest first. Merged logs can give several."""
    flags: tuple[Decision, ...] = ()
    """The open flags, each with a `note`."""

    @property
    def description(self) -> str:
        """The name of this fact in error messages."""
        return f"Fact {self.id} ({self.subject}, {self.attribute})"


@dataclass(frozen=True, slots=True)
class Decision:
    """An entry of the decision log."""

    batch: int | None
    """None if the entry was imported."""
    action: Action
    values: tuple[Value, ...]
    sources: tuple[str, ...]
    reference: str | None
    made_at: datetime
    undone_at: datetime | None
    id: str
    """The same in every workspace that has the entry."""
    author: str | None
    """None if the entry is from a release that recorded no authors."""
    attribute: str
    evidence: str
    """The `Fact.digest` that the author saw."""
    dropped_aliases: tuple[str, ...]
    note: str | None


@dataclass(frozen=True, slots=True)
class FactHistory:
    """All claims on a fact, and all its decisions, equivalences and flags, oldest first."""

    claims: tuple[StoredClaim, ...]
    decisions: tuple[Decision, ...]


@dataclass(frozen=True, slots=True)
class DecisionBatch:
    """The decisions of one operation, which one undo reverts."""

    id: int
    action: Action
    fact_ids: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class FilterOptions:
    classes: set[tuple[Axiom, str]]
    attributes: set[str]
    subjects: set[str]
    sources: set[str]
    """The sources that have at least one claim."""


@dataclass(frozen=True, slots=True)
class SubjectSummary:
    axiom: Axiom
    class_name: str
    name: str
    qid: str | None
    wikipedia: str | None
    source: str
    part: Partition
    names_its_class: bool
    """True if `name` contains a label of the class, as in "Heathrow Airport"."""
    labels: tuple[str, ...] = ()
    """Accepted class answers that are true of this subject but not of its whole class."""
    form: NounForm | None = None

    def to_record(self) -> Subject:
        return Subject(**{field.name: getattr(self, field.name) for field in fields(Subject)})


@dataclass(frozen=True, slots=True)
class ClassSummary:
    axiom: Axiom
    name: str
    qid: str | None
    labels: list[str]
    parents: list[str]
    subjects: int
    templates: int
    attributes: list[str]
    filled: dict[str, int]
    """For each attribute, the number of subjects that have a curated value."""
    statuses: dict[Status, int]
    ancestors: tuple[str, ...] = ()
    """Nearest first."""

    @property
    def coverage(self) -> float | None:
        """The fraction of (subject, attribute) pairs that have a curated value."""
        pair_count = self.subjects * len(self.attributes)
        return sum(self.filled.values()) / pair_count if pair_count else None
