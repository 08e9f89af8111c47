"""Stores the fact tables of one import, each as a version of its source."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from mioe_curation.importing.known_aliases import load_aliases
from mioe_curation.importing.source_identity import (
    SourceRegistry,
    SourceStatus,
    TableFile,
    sort_by_version,
)
from mioe_curation.importing.source_removal import DroppedRecord, DroppedRecords, list_dropped, prune_source
from mioe_curation.importing.table_overlap import OverlapIndex
from mioe_curation.sources.tables.claims import TableOptions, read_facts
from mioe_curation.sources.tables.name_index import NameIndex
from mioe_curation.sources.tables.subject_lookup import AliasJoin, get_subject_key
from mioe_curation.sources.tables.table_subjects import list_subject_cells
from mioe_curation.types import decode_values
from mioe_curation.workspace import Workspace
from mioe_db.queries import table_records, table_sources
from mioe_db.sql import Connection, Row
from mioe_ontologies.model import Catalogue
from mioe_ontologies.template_generation import add_generated_templates


@dataclass(frozen=True, slots=True)
class ImportedTable:
    path: str
    source: str
    status: SourceStatus
    previous_path: str | None = None
    """The file of the source's current version before this one was read, if it is known."""


@dataclass(slots=True)
class TableReport:
    sources: list[ImportedTable] = field(default_factory=list)
    dropped: list[DroppedRecords] = field(default_factory=list)
    aliases: list[AliasJoin] = field(default_factory=list)
    """The names that were imported as an existing subject."""


@dataclass(frozen=True, slots=True)
class _ParsedTable:
    file: TableFile
    source: str
    facts: Catalogue
    joins: list[AliasJoin]


class TableImport:
    """Call `read_files`, then `store_tables`, within the transaction of `connection`."""

    def __init__(
        self, workspace: Workspace, connection: Connection, options: TableOptions, notes: list[str]
    ) -> None:
        self._workspace, self._connection, self._options, self._notes = workspace, connection, options, notes
        self._existing = workspace.load_catalogue()
        self._name_index = NameIndex(self._existing)
        load_aliases(connection, self._name_index.subjects)
        self._overlap_index = OverlapIndex(connection)
        self._tables: list[_ParsedTable] = []
        self.report = TableReport()

    def read_files(self, files: Sequence[TableFile]) -> list[Catalogue]:
        """Identify the source of each of `files`, and return the facts of those that are to be stored."""
        table_records.backfill_records(self._connection)
        registry = SourceRegistry(self._connection, files, self._options)
        parsed_versions = set()
        for file in sort_by_version(files):
            identity = registry.identify_known_file(file)
            table = None
            if identity is None:
                table = self._parse_file(file, registry.predict_source(file))
                overlaps = (
                    self._overlap_index.compute_overlaps(table.facts) if registry.current_versions else {}
                )
                identity = registry.identify_new_file(file, overlaps)
            previous = registry.current_versions.get(identity.source)
            previous_path = str(previous.path) if previous and previous.path else None
            self.report.sources.append(ImportedTable(str(file.path), *identity, previous_path))
            if identity.status == "outdated":
                continue
            registry.register_file(file, identity)
            if (identity.source, file.digest) not in parsed_versions:
                parsed_versions.add((identity.source, file.digest))
                table = _assign_source(table or self._parse_file(file, identity.source), identity.source)
                self._overlap_index.add_claims(table.source, table.facts.claims)
                self._tables.append(table)
        return [table.facts for table in self._tables]

    def _parse_file(self, file: TableFile, source: str) -> _ParsedTable:
        joins: list[AliasJoin] = []
        facts = read_facts(file.tables, source, self._name_index, self._options, self._notes, joins)
        return _ParsedTable(file, source, facts, joins)

    def store_tables(self, store_catalogue: Callable[[Catalogue], None]) -> None:
        """Store the facts through `store_catalogue`, and report what each new version dropped."""
        connection, facts = self._connection, Catalogue()
        for table in self._tables:
            facts.classes += table.facts.classes
            facts.attributes += table.facts.attributes
            facts.subjects += table.facts.subjects
            facts.claims += table.facts.claims
        last_claim_id = table_records.get_last_claim_id(connection)
        store_catalogue(add_generated_templates(facts, self._existing, list(dict.fromkeys(facts.classes))))

        current_tables = {table.source: table for table in self._tables}
        table_records.replace_records(connection, self._iter_records(current_tables))
        existing_sources = {table.source for table in self.report.sources if table.status != "new"}
        replaced_tables = [table for source, table in current_tables.items() if source in existing_sources]
        claim_counts = table_sources.count_claims(connection) if replaced_tables else {}
        for table in replaced_tables:
            claims = [claim for claim in table.facts.claims if claim.values]
            if claim_counts.get(table.source, 0) > len(claims):
                keys = ((claim.axiom, claim.class_name, claim.subject, claim.attribute) for claim in claims)
                table_records.mark_dropped_values(connection, table.source, keys)
        self.report.aliases = list(dict.fromkeys(join for table in self._tables for join in table.joins))
        for table in replaced_tables:
            self._apply_renames(table)
        dropped_counts = table_records.count_dropped_records(connection) if replaced_tables else {}
        for table in replaced_tables:
            self._report_dropped(table.source, table.source in dropped_counts, last_claim_id)

    def _iter_records(self, current_tables: dict[str, _ParsedTable]) -> Iterator[Row]:
        existing_keys = set(_iter_record_keys(self._existing))
        for table in self._tables:
            is_dropped = current_tables[table.source] is not table
            for key in _iter_record_keys(table.facts):
                yield table.source, *key, key not in existing_keys, is_dropped

    def _apply_renames(self, table: _ParsedTable) -> None:
        """Rename the subjects that the source created and that its new version lists only under an alias."""
        is_new_version = any(
            entry.source == table.source and entry.status == "version" for entry in self.report.sources
        )
        if not (table.joins and is_new_version):
            return
        listed_names = {name.casefold() for name in list_subject_cells(table.file.tables)}
        owned_subjects = {
            get_subject_key(subject): subject
            for subject in self._workspace.load_catalogue().subjects
            if subject.source == table.source and subject.name.casefold() not in listed_names
        }
        lookup = self._name_index.subjects
        for join in dict.fromkeys(table.joins):
            class_key = join.axiom, join.class_name
            subject = owned_subjects.get((*class_key, join.subject))
            # A former name must not revert a rename, and a namesake's name is taken.
            is_available = not (
                lookup.find_by_former_name(class_key, join.alias)
                or lookup.find_by_name(class_key, join.alias)
            )
            if subject and is_available:
                del owned_subjects[get_subject_key(subject)]
                self._workspace.replace(subject, replace(subject, name=join.alias))
                self.report.aliases.remove(join)
                self._notes.append(
                    f"{table.file.path}: {join.subject!r} was renamed to {join.alias!r}. "
                    "It keeps its facts, decisions and split."
                )

    def _report_dropped(self, source: str, has_dropped_records: bool, last_claim_id: int) -> None:
        cleared = []
        rows = table_records.list_shortened_claims(self._connection, source, last_claim_id)
        for axiom, class_name, subject, attribute, previous_json, new_json in rows:
            new_values = set(decode_values(new_json))
            texts = tuple(value.text for value in decode_values(previous_json) if value not in new_values)
            cleared.append(DroppedRecord(axiom, class_name, subject, attribute, texts))
        dropped = DroppedRecords(source)
        if has_dropped_records:
            dropped = (prune_source if self._options.prune else list_dropped)(self._workspace, source)
        dropped.cleared = cleared
        if dropped.records or dropped.cleared:
            self.report.dropped.append(dropped)


def _iter_record_keys(catalogue: Catalogue) -> Iterator[Row]:
    """Yield (axiom, class, subject, attribute) for each class, subject and attribute of `catalogue`."""
    yield from ((entry.axiom, entry.name, None, None) for entry in catalogue.classes)
    yield from ((entry.axiom, entry.class_name, entry.name, None) for entry in catalogue.subjects)
    yield from ((entry.axiom, entry.class_name, None, entry.name) for entry in catalogue.attributes)


def _assign_source(table: _ParsedTable, source: str) -> _ParsedTable:
    if table.source == source:
        return table
    facts = replace(
        table.facts,
        subjects=[replace(subject, source=source) for subject in table.facts.subjects],
        claims=[replace(claim, source=source) for claim in table.facts.claims],
    )
    return replace(table, source=source, facts=facts)
