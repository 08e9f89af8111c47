"""Reads tables of Wikidata labels, parent classes and containers for offline use."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from mioe_curation.sources.tables.cell_parsing import is_comment_row
from mioe_curation.sources.tables.placeholders import split_values
from mioe_curation.sources.wikidata.types import (
    ADMINISTRATIVE_ENTITY,
    COUNTRY,
    ENTITY_ID,
    Term,
    Terms,
    get_last_segment,
)
from mioe_curation.sources.wikipedia.pages import parse_title
from mioe_db.queries import source_cache
from mioe_db.sql import Connection, Row
from mioe_ontologies.errors import InputError

_COLUMN_NAMES_BY_ROLE = {
    "id": ("qid", "pid", "wikidata", "wikidataid", "wikidataqid", "item", "entity", "id"),
    "label": ("label", "itemlabel", "entitylabel", "enlabel", "labelen", "englishlabel"),
    "aliases": ("aliases", "alias"),
    "service aliases": ("itemaltlabel",),
    "title": ("enwiki", "wikipedia"),
    "child": ("child",),
    "parent": ("parent", "ancestor"),
    ADMINISTRATIVE_ENTITY: ("p131",),
    COUNTRY: ("p17",),
}
# The verbose TSV format of the query service writes labels as RDF literals.
_RDF_LITERAL = re.compile(r'"(.*)"@[a-zA-Z-]+')


@dataclass(slots=True)
class LabelTable:
    terms: list[Term] = field(default_factory=list)
    edges: list[tuple[str, str]] = field(default_factory=list)
    """(child, parent) pairs."""
    containers: defaultdict[str, defaultdict[str, set[str]]] = field(
        default_factory=lambda: defaultdict(lambda: defaultdict(set))
    )
    """The P131 and P17 values of each item, keyed by QID and then by PID."""


def is_label_table(header: Sequence[str]) -> bool:
    """Return whether `header` has label, parent or container columns, and no subject or class column."""
    roles = _find_role_columns(header).keys()
    is_fact_table = any(name.strip().lower() in ("subject", "class") for name in header)
    describes_items = "id" in roles and not roles.isdisjoint(("label", ADMINISTRATIVE_ENTITY, COUNTRY))
    return not is_fact_table and (describes_items or roles >= {"child", "parent"})


def read_labels(rows: Iterable[tuple[str, Mapping[str, str]]]) -> LabelTable:
    """Parse (location, row) pairs. The location is used in error messages."""
    table = LabelTable()
    header: tuple[str, ...] = ()
    roles: dict[str, str] = {}
    for location, row in rows:
        if tuple(row) != header:
            header, roles = tuple(row), _find_role_columns(tuple(row))
        cells = {role: _unquote_literal(row[column].strip()) for role, column in roles.items()}
        if is_comment_row([cells.get("id") or cells.get("child", "")]):
            continue
        if "child" in cells and "parent" in cells:
            table.edges.append((_parse_id(cells["child"], location), _parse_id(cells["parent"], location)))
        elif any(cells.values()):
            id = _parse_id(cells["id"], location)
            for pid in (ADMINISTRATIVE_ENTITY, COUNTRY):
                for cell in split_values(cells.get(pid, "")):
                    table.containers[id][pid].add(_parse_id(cell, location))
            if "label" not in cells:
                continue
            # The query service returns the QID as the label of an unlabeled item.
            label = "" if cells["label"] == id else cells["label"]
            aliases = split_values(cells.get("aliases", "")) + cells.get("service aliases", "").split(", ")
            table.terms.append(
                Term.from_labels(id, {"en": label}, aliases, parse_title(cells.get("title", "")))
            )
    return table


def build_term_rows(terms: Terms, from_entity: bool = True) -> list[Row]:
    """Return the rows that store `terms`. For a merged item, both its ID and the target get a row."""
    return [
        (id, from_entity, term.id, term.label, list(term.aliases), term.title)
        for requested_id, term in terms.items()
        for id in dict.fromkeys((term.id, requested_id))
    ]


def load_terms(connection: Connection, ids: Iterable[str]) -> dict[str, Term]:
    """Load the imported or synced terms of `ids`. IDs without a term are omitted."""
    terms: dict[str, Term] = {}
    for row in source_cache.read_terms(connection, set(ids)):
        term = Term(row["target"], row["label"], tuple(row["aliases"]), row["title"])
        preferred = terms.get(row["id"], term)
        aliases = {*preferred.aliases, *term.aliases}
        terms[row["id"]] = Term.from_labels(
            term.id, {"en": preferred.label or term.label}, aliases, preferred.title or term.title
        )
    return terms


def _find_role_columns(header: Sequence[str]) -> dict[str, str]:
    columns = {re.sub(r"[\W_]", "", name).lower(): name for name in header}
    matches = {
        role: [columns[name] for name in names if name in columns]
        for role, names in _COLUMN_NAMES_BY_ROLE.items()
    }
    return {role: names[0] for role, names in matches.items() if names}


def _unquote_literal(cell: str) -> str:
    literal = _RDF_LITERAL.fullmatch(cell)
    return literal[1].replace('\\"', '"') if literal else cell


def _parse_id(cell: str, location: str) -> str:
    id = get_last_segment(cell.strip("<>")).rpartition(":")[2].upper()
    if not ENTITY_ID.fullmatch(id):
        raise InputError(
            f"{location}: {cell!r} is not a Wikidata ID. Use an ID such as Q64, or remove the row."
        )
    return id
