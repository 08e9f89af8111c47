"""Data model shared by the Wikidata JSON and RDF readers."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Literal

from mioe_curation.types import WIKIDATA_SOURCE
from mioe_ontologies.dataset import Axiom

SOURCE = WIKIDATA_SOURCE
LANGUAGES = ("en", "mul")
"""In order of preference. `mul` is Wikidata's code for a name shared by many languages."""

MEMBERSHIP_PIDS: dict[Axiom, str] = {"instance_of": "P31", "subclass_of": "P279"}
ADMINISTRATIVE_ENTITY, COUNTRY = "P131", "P17"
GREGORIAN, JULIAN = "Q1985727", "Q1985786"
NO_UNIT = "Q199"
ENTITY_ID = re.compile(r"[QP][1-9][0-9]*")

Rank = Literal["preferred", "normal", "deprecated"]


@dataclass(frozen=True, slots=True)
class Item:
    id: str


@dataclass(frozen=True, slots=True)
class Time:
    """A date in its original calendar. Components finer than `precision` are 0."""

    year: int
    """-44 is 44 BC."""
    month: int
    day: int
    precision: int
    """11 is a day, 10 a month, 9 a year, 8 a decade, and so on by powers of ten."""
    calendar: str = GREGORIAN

    @classmethod
    def from_parts(cls, year: int, month: int, day: int, precision: int, calendar: str) -> Time:
        month, day = month if precision >= 10 else 0, day if precision >= 11 else 0
        return cls(year, month, day, min(precision, 11), calendar)

    @property
    def timestamp(self) -> str:
        """The date as Wikidata's JSON writes it."""
        return f"{self.year:+05}-{self.month:02}-{self.day:02}T00:00:00Z"


@dataclass(frozen=True, slots=True)
class Amount:
    number: str
    unit: str | None


@dataclass(frozen=True, slots=True)
class Text:
    text: str
    language: str | None = None


class SpecialValue(Enum):
    UNKNOWN = "unknown value"
    NONE = "no value"


Datum = Item | Time | Amount | Text | SpecialValue


@dataclass(frozen=True, slots=True)
class Statement:
    value: Datum
    rank: Rank = "normal"
    qualifiers: Mapping[str, list[Datum]] = field(default_factory=dict)
    guid: str | None = None


@dataclass(frozen=True, slots=True)
class Term:
    """The English names of an item or property."""

    id: str
    """For a merged item, the ID of the redirect target."""
    label: str = ""
    aliases: tuple[str, ...] = ()
    title: str | None = None
    """The title of the English Wikipedia article."""

    @classmethod
    def from_labels(
        cls, id: str, labels: Mapping[str, str], aliases: Iterable[str], title: str | None
    ) -> Term:
        """Create a term from `labels`, keyed by language. Without a label, `title` is used."""
        names = [labels[language] for language in LANGUAGES if labels.get(language)]
        label = names[0] if names else re.sub(r" \([^()]*\)$", "", title or "")
        return cls(id, label, tuple(sorted({*names, *aliases} - {label, ""})), title)


Terms = Mapping[str, Term]


@dataclass(frozen=True, slots=True)
class Entity:
    id: str
    statements: Mapping[str, list[Statement]]
    """Keyed by PID."""
    revision: str | None = None


def get_last_segment(iri: str) -> str:
    return iri.rpartition("/")[2]


def parse_entity_id(text: str, prefix: Literal["Q", "P"]) -> str | None:
    """Return the ID in `text`, which may be in lower case or a URL, or None if it has none with `prefix`."""
    id = get_last_segment(text.strip()).upper().removeprefix("PROPERTY:")
    return id if id.startswith(prefix) and ENTITY_ID.fullmatch(id) else None


def get_numeric_sort_key(id: str) -> tuple[int, str]:
    """Return a key that sorts Q9 before Q10."""
    return len(id), id


def format_coordinates(latitude: float, longitude: float) -> Text:
    return Text(f"{latitude:.4f}, {longitude:.4f}")


def parse_entity_reference(id: str) -> Item | Text:
    """Return an `Item`, or `Text` for a lexeme, form or sense, which has no label."""
    return Item(id) if ENTITY_ID.fullmatch(id) else Text(id)
