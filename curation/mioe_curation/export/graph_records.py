"""The records of a curated graph: everything that another workspace needs to export the same dataset."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import cast

from mioe_curation.store.catalogue_store import read_records
from mioe_curation.store.log_entry import LogEntry
from mioe_curation.types import Fact
from mioe_db.queries import decisions, splits, table_sources
from mioe_db.sql import Connection
from mioe_ontologies.dataset import Axiom
from mioe_ontologies.model import Attribute, BenchmarkClass, Catalogue, Claim, Subject, Template
from mioe_ontologies.template_families import Partition

GRAPH_TYPE = "CuratedGraph"
FORMAT_VERSION = 1

ClassKey = tuple[str, str]
"""An axiom and a class name."""


@dataclass(frozen=True, slots=True)
class SplitAssignment:
    kind: splits.MemberKind
    axiom: Axiom
    name: str
    partition: Partition


@dataclass(frozen=True, slots=True)
class TableVersion:
    """The digest of an imported table. With it, that table cannot later be imported to verify itself."""

    source: str
    digest: str


@dataclass(slots=True)
class GraphRecords(Catalogue):
    assignments: list[SplitAssignment] = field(default_factory=list)
    tables: list[TableVersion] = field(default_factory=list)
    entries: list[LogEntry] = field(default_factory=list)


RECORD_TYPES: dict[str, type] = {
    "classes": BenchmarkClass,
    "attributes": Attribute,
    "templates": Template,
    "subjects": Subject,
    "claims": Claim,
    "assignments": SplitAssignment,
    "tables": TableVersion,
    "entries": LogEntry,
}
"""The type of each field of `GraphRecords`. Files store the names of these types and of their fields."""


def read_graph_records(
    connection: Connection, class_keys: Collection[ClassKey], facts: Sequence[Fact]
) -> GraphRecords:
    """Return the records of the classes `class_keys`, whose facts are `facts`, in an order that has no local IDs."""

    def read_members[R: (Attribute, Subject)](record_type: type[R]) -> list[R]:
        return [
            item
            for item in read_records(connection, record_type)
            if (item.axiom, item.class_name) in class_keys
        ]

    records = GraphRecords(
        classes=[
            item for item in read_records(connection, BenchmarkClass) if (item.axiom, item.name) in class_keys
        ],
        attributes=read_members(Attribute),
        subjects=read_members(Subject),
        claims=[
            Claim(
                *(fact.axiom, fact.class_name, fact.subject, fact.attribute, claim.source, claim.values),
                *(claim.raw, claim.revision, claim.reference, claim.field),
            )
            for fact in facts
            for claim in fact.claims
        ],
        entries=_read_entries(connection, class_keys),
    )
    subject_keys = {(subject.axiom, subject.name) for subject in records.subjects}
    axioms = {axiom for axiom, _ in class_keys}
    records.templates = [
        template
        for template in read_records(connection, Template)
        if (
            (template.axiom, template.class_name) in class_keys
            if template.class_name
            else template.axiom in axioms
        )
        and (template.subject is None or (template.axiom, template.subject) in subject_keys)
    ]
    members: dict[splits.MemberKind, set[tuple[Axiom, str]]] = {
        "subject": subject_keys,
        "template": {(template.axiom, template.text) for template in records.templates},
    }
    for kind, keys in members.items():
        partitions = splits.read_assignments(connection, kind)
        records.assignments += [
            SplitAssignment(kind, *key, cast(Partition, partitions[key])) for key in sorted(keys)
        ]
    digests = {source: digest for source, digest, *_ in table_sources.list_versions(connection)}
    sources = sorted(digests.keys() & {claim.source for claim in records.claims})
    records.tables = [TableVersion(source, digests[source]) for source in sources]
    return records


def _read_entries(connection: Connection, class_keys: Collection[ClassKey]) -> list[LogEntry]:
    """Return the decisions in `class_keys`, all equivalences, and their reversals. Flags are private notes."""
    entries = sorted(map(LogEntry.from_row, decisions.list_entries(connection)), key=lambda entry: entry.id)
    selected_ids = {
        entry.id
        for entry in entries
        if entry.action in ("same", "unsame")
        or (entry.fact_key[:2] in class_keys and entry.action not in ("flag", "unflag", "undo"))
    }
    return [
        entry
        for entry in entries
        if entry.id in selected_ids
        or (entry.action == "undo" and selected_ids.intersection(entry.supersedes))
    ]
