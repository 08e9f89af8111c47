"""Reads the quantity in an infobox entry, with the unit that the field name implies."""

import re
from dataclasses import replace

from mioe_curation.quantities import Quantity, parse_count, parse_quantity
from mioe_curation.sources.wikipedia.field_splitting import FieldEntry, split_field_name
from mioe_curation.sources.wikipedia.infoboxes import Field, Infobox
from mioe_curation.units import resolve_unit
from mioe_ontologies.model import Attribute

_UNIT_IN_NAME = re.compile(
    r" ((?:sq ?)?(?:k?m|mi|ft)|k?m[23]|f|[cm]m|kg|lbs?|ha|acres?|feet|(?:kilo)?met(?:re|er)s|miles|in|inches|yd"
    r"|yards|mph|kph|knots)(?: (?:min|max|total))?$|\b(percent)\b"
)
# Population, employees, students, members, capacity, attendance, visitors, pages, episodes, deaths, speakers.
_COUNT_PIDS = {
    "P1082",
    "P1128",
    "P2196",
    "P2124",
    "P1083",
    "P1110",
    "P1174",
    "P1104",
    "P1113",
    "P1120",
    "P1098",
}
_COUNT_NAME = re.compile(
    r"\b(?:pop|population|inhabitants|residents|households|num|number of|count|employees|staff|students|undergrad"
    r"|postgrad|enrol+ment|members|membership|seats|seating|attendance|visitors|passengers|speakers|circulation"
    r"|subscribers|pages|episodes|floors|deaths|fatalities|casualties)\d*\b"
)
_RATIO_NAME = re.compile(
    r"\b(?:density|per|percent\w*|rate|ratio|share|growth|change|average|mean|index|[bm]illions?)\b"
)
_SMALLER_UNITS = {"ft": "in", "st": "lb"}
_YEAR = r"(?:1[5-9]|20)\d\d"
_YEAR_NOTE = re.compile(rf"(?:as of )?{_YEAR} (?:census|est\.?|estimate)", re.IGNORECASE)
_PARENTHETICAL = re.compile(r"\(([^()]*)\)")
# Without their notes, the two numbers in "512 (1998) 640 (2008)" would read as 512 640.
_NOTE_BETWEEN_NUMBERS = re.compile(r"\d[^\d():]*\([^()]*\) ?[-−+.,]?\d")
_SUBSECTION_CODE = re.compile(r"\d\([a-z]\)")
_ESTIMATE_NOTE = re.compile(r"\?|ca?\.|circa|approx\w*\.?|est\.?|estimated?", re.IGNORECASE)
# A note or label that changes the number: "12 (millions)", "in thousands: 12", "5 (or 6)".
_MODIFYING_NOTE = re.compile(
    r"(?:in |[×x] ?)?(?:(?:thousand|million|billion|trillion)s?\b.*|1,?000s?|'?000s)|(?:or|to) \d.*|or (?:more|less)",
    re.IGNORECASE,
)
_BOUND_LABEL = re.compile(
    r"(?:over|under|up to|at least|at most|(?:more|less) than|about|approx\w*\.?)", re.I
)


def infer_unit(field_name: str) -> str:
    """Return the unit implied by a field name such as area_km2, ElevationFt or percent_water."""
    words = split_field_name(field_name)
    match = _UNIT_IN_NAME.search(words)
    if not match:
        return ""
    unit = match[1] or match[2]
    return ("/" if "density" in words else "") + ("ft" if unit == "f" else unit)


def is_count(attribute: Attribute, field_name: str) -> bool:
    """Return whether `attribute`, as read from `field_name`, is a number of things and so has no fraction."""
    words = f"{split_field_name(attribute.name)} {split_field_name(field_name)}"
    if infer_unit(field_name) or _RATIO_NAME.search(words):
        return False
    return attribute.pid in _COUNT_PIDS or _COUNT_NAME.search(words) is not None


def join_compound_field(field_name: str, field: Field, box: Infobox) -> Field:
    """Return `field` with the remainder from its sibling: height_ft = 6 and height_in = 2 give "6 ft 2 in"."""
    stem, unit = field_name[:-2], field_name[-2:]
    smaller_unit = _SMALLER_UNITS.get(unit, "")
    sibling = box.fields.get(stem + smaller_unit) if smaller_unit else None
    if not sibling or len(field.entries) != 1 or len(sibling.entries) != 1:
        return field
    amount, remainder = field.entries[0].text, sibling.entries[0].text
    # A larger number in the sibling is the whole value in the smaller unit.
    if not amount.isdecimal() or not re.fullmatch(r"(?:\d|1[0-3])(?:\.\d+)?", remainder):
        return field
    return replace(field, entries=(FieldEntry(f"{amount} {unit} {remainder} {smaller_unit}"),))


def is_year_note(entry: FieldEntry) -> bool:
    """Return whether `entry` dates the quantity on the previous line, as "2006 census" does."""
    return _YEAR_NOTE.fullmatch(entry.text.strip("()")) is not None


def is_bare_year(entry: FieldEntry) -> bool:
    """Return whether `entry` can be a year. Beside another entry, it is then no evidence for a quantity."""
    return re.fullmatch(_YEAR, entry.text) is not None


def parse_entry_quantity(entry: FieldEntry, attribute: Attribute, field_name: str) -> Quantity | None:
    """Return the quantity in `entry`, or None unless everything but a label and notes can be parsed."""
    label, value_entry = entry.strip_parentheticals().split_label()
    label_text, text = label.text if label else "", value_entry.text
    notes = [label_text, *_PARENTHETICAL.findall(entry.text)]
    if any(map(_MODIFYING_NOTE.fullmatch, notes)):
        return None
    if _NOTE_BETWEEN_NUMBERS.search(entry.text) or _SUBSECTION_CODE.search(entry.text):
        return None
    if _BOUND_LABEL.fullmatch(label_text):
        text = f"{label_text} {text}"
    quantity = parse_quantity(text)
    if is_count(attribute, field_name) and (count := parse_count(text)) != quantity:
        is_measurement = quantity and quantity.unit and resolve_unit(quantity.unit).physical
        quantity = quantity if is_measurement else count
    if not quantity:
        return None
    approximate = quantity.approximate or any(map(_ESTIMATE_NOTE.fullmatch, notes))
    return replace(quantity, unit=quantity.unit or infer_unit(field_name), approximate=approximate)
