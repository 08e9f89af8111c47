"""Lists table sources and what their current versions dropped, and removes either."""

import shlex
from dataclasses import dataclass, field
from typing import Literal

from mioe_curation.importing.source_identity import SOURCE_PREFIX, read_versions
from mioe_curation.types import decode_values
from mioe_curation.workspace import Workspace
from mioe_db.queries import table_records, table_sources
from mioe_db.sql import Connection
from mioe_ontologies.common.text import resolve_name
from mioe_ontologies.dataset import Axiom
from mioe_ontologies.model import Catalogue, Claim
from mioe_ontologies.template_generation import GENERATED_SOURCE

RecordKind = Literal["classes", "attributes", "subjects", "values"]


@dataclass(frozen=True, slots=True)
class TableSource:
    name: str
    path: str | None
    """The file of the current version, or None if an earlier release imported it."""
    versions: int
    claims: int
    """The number of facts for which the source has a value."""
    dropped: int
    """The number of records that the current version omits and that have not been removed."""


@dataclass(frozen=True, slots=True)
class DroppedRecord:
    """A class, one of its subjects or attributes, or, if both of those are set, the source's values of a fact."""

    axiom: Axiom
    class_name: str
    subject: str | None
    attribute: str | None
    values: tuple[str, ...] = ()
    kept_by: Literal["decision", "source", "catalogue"] | None = None
    """What else supports the record and so prevents its removal. Curators' edits count as the catalogue."""

    @property
    def kind(self) -> RecordKind:
        if self.subject is None:
            return "classes" if self.attribute is None else "attributes"
        return "subjects" if self.attribute is None else "values"


@dataclass(slots=True)
class DroppedRecords:
    """What earlier versions of `source` had and its current version omits."""

    source: str
    records: list[DroppedRecord] = field(default_factory=list)
    cleared: list[DroppedRecord] = field(default_factory=list)
    """Values that the import deleted from cells that remain. These need no removal."""
    is_removed: bool = False
    """Whether the `records` without `kept_by` have been removed."""

    @property
    def is_removal_pending(self) -> bool:
        return not self.is_removed and any(record.kept_by is None for record in self.records)

    def format_removal_command(self, workspace_directory: object = None) -> str:
        workspace_option = ["-w", str(workspace_directory)] if workspace_directory else []
        return shlex.join(["mioe", "sources", "prune", self.source, *workspace_option])


def list_sources(workspace: Workspace) -> list[TableSource]:
    """Return the imported tables, ordered by name."""
    with workspace.connect() as connection:
        versions = read_versions(connection)
        claim_counts = table_sources.count_claims(connection)
        dropped_counts = table_records.count_dropped_records(connection)
    paths = {version.source: version.path for version in versions}
    digests: dict[str, set[str]] = {source: set() for source in paths}
    for version in versions:
        digests[version.source].add(version.digest)
    return [
        TableSource(
            source,
            str(path) if path else None,
            len(digests[source]),
            claim_counts.get(source, 0),
            dropped_counts.get(source, 0),
        )
        for source, path in sorted(paths.items())
    ]


def list_dropped(workspace: Workspace, source: str) -> DroppedRecords:
    """Return what the current version of the table `source` omits."""
    with workspace.connect() as connection:
        return _read_dropped(connection, _resolve_source(connection, source))


def prune_source(workspace: Workspace, source: str) -> DroppedRecords:
    """Remove what the current version of the table `source` omits, unless a decision or another source supports it."""
    with workspace.transaction() as connection:
        dropped = _read_dropped(connection, _resolve_source(connection, source))
        # Claims are never edited: an empty claim withdraws the values, and the history keeps them.
        withdrawals = [
            Claim(record.axiom, record.class_name, record.subject, record.attribute, dropped.source, ())
            for record in dropped.records
            if record.subject and record.attribute and not record.kept_by
        ]
        workspace.store(Catalogue(claims=withdrawals))
        table_records.delete_dropped_records(connection, dropped.source)
    dropped.is_removed = True
    return dropped


def remove_source(workspace: Workspace, source: str) -> DroppedRecords:
    """Remove the table `source` and all of its records that no decision or other source supports."""
    with workspace.transaction() as connection:
        source = _resolve_source(connection, source)
        table_records.backfill_records(connection)
        table_records.mark_all_dropped(connection, source)
        dropped = prune_source(workspace, source)
        # While decisions keep some of its values, the source must be recognized so that no copy verifies them.
        if source not in table_records.count_dropped_records(connection):
            table_sources.delete_versions(connection, source)
    return dropped


def _resolve_source(connection: Connection, source: str) -> str:
    return resolve_name(
        SOURCE_PREFIX + source.removeprefix(SOURCE_PREFIX),
        {version.source for version in read_versions(connection)},
        "source",
        remedy="`mioe sources list` lists the imported tables.",
    )


def _read_dropped(connection: Connection, source: str) -> DroppedRecords:
    rows = table_records.list_dropped_records(connection, source, GENERATED_SOURCE)
    records = [
        DroppedRecord(
            axiom,
            class_name,
            subject,
            attribute,
            tuple(value.text for value in decode_values(values)),
            kept_by,
        )
        for axiom, class_name, subject, attribute, values, kept_by in rows
    ]
    return DroppedRecords(source, records)
