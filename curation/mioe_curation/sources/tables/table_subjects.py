"""Assigns each row of a table to a subject: an alias joins its subject, and a namesake stays apart."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from mioe_curation.sources.tables.column_roles import FactRow, find_role_columns
from mioe_curation.sources.tables.placeholders import split_values
from mioe_curation.sources.tables.reader import Table
from mioe_curation.sources.tables.subject_lookup import (
    AliasJoin,
    ClassKey,
    SubjectKey,
    SubjectLookup,
    has_different_identity,
)
from mioe_curation.sources.wikipedia.pages import parse_title
from mioe_ontologies.errors import InputError
from mioe_ontologies.model import Subject

_QID = re.compile(r"<?(?:\S*[/:])?(Q[1-9]\d*)>?")


class TableSubjects:
    """The subjects of the tables of one file."""

    def __init__(self, tables: Sequence[Table], source: str, lookup: SubjectLookup, notes: list[str]) -> None:
        self._tables, self._source, self._lookup, self._notes = tables, source, lookup, notes
        self.subjects: dict[SubjectKey, Subject] = {}
        self.joins: list[AliasJoin] = []
        self.unidentified_keys: set[SubjectKey] = set()
        """The subjects that have a row without a QID or a title."""
        self._contested_locations: dict[SubjectKey, str] = {}
        self._names_by_cells: dict[tuple[ClassKey, str, str, str], str | None] = {}

    def resolve_row(self, key: ClassKey, table: Table, row: FactRow) -> str | None:
        """Return the name of the subject of `row` in the class `key`, or None if the row is held back."""
        cells = key, row.subject, row.qid, row.wikipedia
        if cells not in self._names_by_cells:
            qid, title = _parse_identifiers(table, row) if row.qid or row.wikipedia else (None, None)
            self._names_by_cells[cells] = name = self._select_name(key, table, row, qid, title)
            if name is not None:
                self._add_subject(key, name, qid, title)
        return self._names_by_cells[cells]

    def find_contested_names(self) -> dict[SubjectKey, str]:
        """Return a note for each name that the file uses with different identifiers, and also with none."""
        return {
            key: f"{location}: the file has several subjects called {key[2]!r}, and rows that identify none of "
            "them, so no row was imported under that name. Give each a distinct name, or fill in every qid."
            for key, location in self._contested_locations.items()
            if key in self.unidentified_keys
        }

    def _add_subject(self, key: ClassKey, name: str, qid: str | None, title: str | None) -> None:
        subject = self.subjects.get(subject_key := (*key, name)) or Subject(*key, name, source=self._source)
        known_subject = self._lookup.find_by_name(key, name)
        if qid or title:
            subject = replace(subject, qid=qid or subject.qid, wikipedia=title or subject.wikipedia)
            if known_subject:
                qid, title = qid or known_subject.qid, title or known_subject.wikipedia
                self._lookup.add_subject(replace(known_subject, qid=qid, wikipedia=title))
        else:
            self.unidentified_keys.add(subject_key)
        if not known_subject:
            self._lookup.add_subject(subject)
            self._lookup.register_spelling(key, name)
        self.subjects[subject_key] = subject

    def _select_name(
        self, key: ClassKey, table: Table, row: FactRow, qid: str | None, title: str | None
    ) -> str | None:
        name = str(row.subject)
        subject = self._lookup.find_by_name(key, name)
        if subject and not has_different_identity(subject, qid, title):
            return subject.name
        if not (subject or qid or title or self._lookup.may_have_alias(name)):
            return name
        location = table.format_location(row.line_number)
        is_listed = subject is not None and (*key, subject.name) in self.subjects
        if subject and is_listed:
            self._contested_locations.setdefault((*key, subject.name), location)
        # A link to a section identifies a part of the article's subject.
        matches = self._find_alias_matches(key, name, qid, None if "#" in row.wikipedia else title)
        if len(matches) == 1:
            if matches[0].casefold() != name.casefold():
                self.joins.append(AliasJoin(*key, name, matches[0]))
            return matches[0]
        if subject is None:
            if matches:
                self._notes.append(
                    f"{location}: {name!r} is a name of both {matches[0]!r} and {matches[1]!r}, so it was "
                    "imported as a separate subject. Use one of those names, or add a qid column."
                )
            return name
        if subject.source == self._source and not is_listed:
            return subject.name  # A new version corrects the identifiers that the source gave.
        cause = (
            f"{location}: {name!r} is {qid or title!r} here, but {(qid and subject.qid) or subject.wikipedia!r} "
            f"in {'an earlier row' if is_listed else 'the workspace'}"
        )
        if title and not self._lookup.find_by_name(key, title):
            self._notes.append(f"{cause}, so it was imported as the separate subject {title!r}.")
            return title
        self._notes.append(
            f"{cause}, so its rows were not imported. Give the namesake a distinct name, because prompts "
            "contain only the name, or correct the wrong identifier."
        )
        return None

    def _find_alias_matches(self, key: ClassKey, name: str, qid: str | None, title: str | None) -> list[str]:
        """Return the names of the subjects that match by the strongest kind of evidence that has a match."""
        lookup = self._lookup
        renamed_subject = lookup.find_by_former_name(key, name)
        synonym_matches = [
            subject
            for subject, synonyms in lookup.iter_synonym_matches(key, name)
            # A catalogue's spellings are loose, as "rap" is for "hip hop", so a file may list both.
            if (qid in (None, synonyms.qid) if synonyms.qid else subject.name not in self._listed_names)
        ]
        for subjects in (
            lookup.find_by_qid(key, qid),
            [renamed_subject] if renamed_subject else [],
            lookup.find_by_title(key, name, title),
            synonym_matches,
        ):
            names = {
                subject.name
                for subject in subjects
                if not has_different_identity(subject, qid, title)
                and not has_different_identity(lookup.find_by_name(key, subject.name) or subject, qid, title)
            }
            if names:
                return sorted(names)
        return []

    @cached_property
    def _listed_names(self) -> set[str]:
        return list_subject_cells(self._tables)


def list_subject_cells(tables: Sequence[Table]) -> set[str]:
    return {
        cells[subject_index]
        for table in tables
        for subject_index in [find_role_columns(table.header)["subject"]]
        for _, cells in table.rows
    }


def _parse_identifiers(table: Table, row: FactRow) -> tuple[str | None, str | None]:
    """Return the QID and the article title of `row`."""
    qid, title = (cell if split_values(cell) and cell != "NA" else "" for cell in (row.qid, row.wikipedia))
    match = _QID.fullmatch(qid.upper())
    if qid and not match:
        raise InputError(
            f"{table.format_location(row.line_number)}: {qid!r} is not a Wikidata ID. Use an ID such as Q64."
        )
    return match and match[1], parse_title(title) or None
