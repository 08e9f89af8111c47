"""Parses addresses, and finds the coarser and finer locations in the neighbouring fields of an infobox."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from mioe_curation.sources.wikipedia.field_splitting import FieldEntry, split_field_name
from mioe_curation.sources.wikipedia.infoboxes import Infobox
from mioe_ontologies.model import Value

# The last word of a field name, from the coarsest level to the finest.
_LEVEL_KEYWORDS = (
    "country|countries",
    "state|states|territory",
    "region|regions",
    "province|provinces|prefecture|oblast|governorate|voivodeship|department",
    "county|counties",
    "district|arrondissement|raion",
    "municipality|commune|township",
    "city|town",
    "borough|parish|village|suburb|neighbou?rhood",
    "location|place|address|headquarters|museum|venue|site",
)
_LEVEL_PATTERN = "|".join(f"({keywords})" for keywords in _LEVEL_KEYWORDS)
_LEVELED_FIELD = re.compile(rf"(?:(?P<group>.*?) )??(?:(?:location|place) )?(?:{_LEVEL_PATTERN})")
_SUBDIVISION_FIELD = re.compile(r"subdivision name(\d?)")
# These prefixes qualify the level, as in shire_county. Others name another location, as in birth_place.
_GROUP_ALIASES = {"headquarters": "hq"} | dict.fromkeys(
    ("shire", "metropolitan", "london", "civil", "lieutenancy", "ceremonial", "sovereign"), ""
)
_NON_CONTAINING_LABEL = re.compile(
    r"histor|former|founded|establish|settled|incorporat|named|constituenc|electora|nearest|adjacent|neighbo",
    re.I,
)


class _Level(NamedTuple):
    group: str
    """Fields in one group describe the same location."""
    depth: int
    """Greater for a finer location."""


def parse_location(entry: FieldEntry) -> Value:
    """Parse an address. Its first part is an alias and gives the link; the other parts are its containers."""
    town = entry.text.partition(", ")[0]
    link = next(
        (target for target, display_text in entry.links[:1] if town in display_text or display_text in town),
        None,
    )
    containers = tuple(_list_address_parts(entry)[1:])
    return Value(entry.text, (town,) if town != entry.text else (), link=link, containers=containers)


def add_neighbouring_locations(values: Sequence[Value], box: Infobox, field_name: str) -> list[Value]:
    """Add `containers` and `sublocations` to `values`, which were read from `field_name` in `box`."""
    level = _find_level(field_name)
    if not level:
        return list(values)
    containers: list[Value] = []
    sublocations: list[Value] = []
    for depth, entries in _iter_group_fields(box, level.group):
        # If the coarser field has several entries, it is unknown which of them contains which finer one.
        if depth < level.depth and len(entries) == 1:
            containers += _list_address_parts(entries[0])
        elif depth > level.depth and len(values) == 1:
            sublocations += (replace(parse_location(entry), containers=()) for entry in entries)
    return [
        replace(
            value,
            containers=tuple(dict.fromkeys((*value.containers, *containers))),
            sublocations=tuple(dict.fromkeys(sublocations)),
        )
        if value.text
        else value
        for value in values
    ]


def _list_address_parts(entry: FieldEntry) -> list[Value]:
    """List the comma-separated parts of `entry`. A link such as [[Austin, Texas]] is one part."""
    parts = entry.split_address()
    return [Value(part.text, link=part.links[0][0] if len(part.links) == 1 else None) for part in parts]


def _iter_group_fields(box: Infobox, group: str) -> Iterator[tuple[int, list[FieldEntry]]]:
    """Yield the depth and the entries of each non-empty location field in `group`."""
    for name, field in box.fields.items():
        level = _find_level(name) if field.entries and not field.unparsed else None
        if not level or level.group != group:
            continue
        label_field = box.fields.get(name.replace("name", "type")) if group == "subdivision" else None
        if not (
            label_field and any(_NON_CONTAINING_LABEL.search(label.text) for label in label_field.entries)
        ):
            yield level.depth, [entry.strip_parentheticals() for entry in field.entries]


def _find_level(field_name: str) -> _Level | None:
    words = split_field_name(field_name)
    if subdivision_match := _SUBDIVISION_FIELD.fullmatch(words):
        return _Level("subdivision", int(subdivision_match[1] or 0))
    if not (match := _LEVELED_FIELD.fullmatch(words)):
        return None
    group = "headquarters" if words == "headquarters" else match["group"] or ""
    return _Level(_GROUP_ALIASES.get(group, group), match.lastindex or 0)
