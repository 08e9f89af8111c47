"""Converts an infobox field to values of an attribute's type."""

import re
from collections.abc import Iterator

from mioe_curation.dates import expand_abbreviated_year
from mioe_curation.sources.wikipedia.country_codes import get_country_name, get_sovereign_state, match_country
from mioe_curation.sources.wikipedia.date_values import find_period_endpoint, parse_entry_dates
from mioe_curation.sources.wikipedia.field_splitting import FieldEntry, is_location_field
from mioe_curation.sources.wikipedia.infoboxes import Field
from mioe_curation.sources.wikipedia.locations import parse_location
from mioe_curation.sources.wikipedia.quantity_values import is_bare_year, is_year_note, parse_entry_quantity
from mioe_ontologies.model import Attribute, Value

UNKNOWN = Value("")

# Placeholders, cross-references, counts, headings, stock index memberships and coordinates.
_NO_VALUE = re.compile(
    r"none|n/a|unknown|tb[ad]|[-–—?]|see .*|(?:full )?list(?: of .*)?|(?:others?|more)(?:/.*)?|as of \d+"
    r"|(?:and )?(?:\d+ )?(?:others|more)|and \d+ other .*|.*:|.*(?:\d|DJIA|DAX) component|(?:about )?\d+ species.*"
    r"|[\d.°′″]+[NS] [\d.°′″]+[EW]",
    re.IGNORECASE,
)
_PERCENTAGE = re.compile(r"^[<>~≈—]? ?[\d.,–]{1,12} ?% ?(?:[-–—] )?|(?: [–—-]|:)? [\d.,]{1,12} ?%$")
_QUOTED = re.compile(r'["“«]([^"“”«»]*)["”»]')
_YEAR_AND_MONTH = re.compile(r"(?<![\d-])(\d{4})-(0[1-9]|1[0-2])(?![\d-])")
_WILDCARD_CODE = re.compile(r"(\d+)([xX*]+)")
COUNTRY_PIDS = {"P17", "P27", "P495"}


def parse_field_values(attribute: Attribute, field_name: str, field: Field) -> list[Value]:
    """Parse `field` as `attribute.type`. Content that does not parse as that type yields `UNKNOWN`."""
    entries = [
        entry
        for entry in field.entries
        if not _NO_VALUE.fullmatch(_strip_decorations(entry.strip_parentheticals()))
    ]
    if attribute.type in ("date", "quantity"):
        return _parse_numeric_values(attribute, field_name, field, entries)
    if not is_location_field(field_name) or "country" in field_name.lower():
        values = [
            value for entry in entries for value in _iter_name_values(entry.strip_parentheticals(), attribute)
        ]
    elif attribute.pid in COUNTRY_PIDS:
        last_parts = (entry.strip_parentheticals().text.rpartition(", ")[2] for entry in entries)
        values = [Value(country) for last_part in last_parts if (country := match_country(last_part))]
    else:
        values = [parse_location(entry.strip_parentheticals()) for entry in entries]
    if attribute.pid in COUNTRY_PIDS:
        values = [_resolve_sovereign_state(value) for value in values]
    return [*values, UNKNOWN] if field.unparsed or (entries and not values) else values


def _parse_numeric_values(
    attribute: Attribute, field_name: str, field: Field, entries: list[FieldEntry]
) -> list[Value]:
    """Parse `entries` as dates or quantities. An unparsed entry that has a digit yields `UNKNOWN`."""
    values: list[Value] = []
    is_incomplete = field.unparsed
    endpoint = find_period_endpoint(attribute, field_name)
    for index, entry in enumerate(entries):
        if attribute.type == "date":
            dates = [] if _is_month_or_year_range(entry, field) else parse_entry_dates(entry, endpoint)
            texts = [date.text for date in dates]
        elif index and is_year_note(entry):
            continue
        elif len(entries) > 1 and is_bare_year(entry):
            texts = []
        else:
            quantity = parse_entry_quantity(entry, attribute, field_name)
            texts = [quantity.text] if quantity else []
        values += map(Value, texts)
        is_incomplete |= not texts and any(map(str.isdecimal, entry.text))
    return [*values, UNKNOWN] if is_incomplete or (entries and not values) else values


def _is_month_or_year_range(entry: FieldEntry, field: Field) -> bool:
    """Detect a literal "1910-11", which is November 1910 or 1910–1911. A date template renders only the former."""
    match = _YEAR_AND_MONTH.search(entry.text)
    return bool(match and match[0] in field.raw and expand_abbreviated_year(int(match[1]), match[2]))


def _iter_name_values(entry: FieldEntry, attribute: Attribute) -> Iterator[Value]:
    label, value_entry = entry.split_label()
    # "Men: [[Kist]]" and "[[NASDAQ]]: AAPL" have labels, but "Metro: Last Light" is a single name.
    if label and entry.links:
        entry = value_entry if value_entry.links or attribute.type == "text" else label
    for part in entry.split_items() if _is_list(entry, attribute) else [entry]:
        text, links = _strip_decorations(part), part.links
        link = links[0][0] if len(links) == 1 else None
        names = dict.fromkeys(name for pair in links for name in pair if name not in (text, ""))
        yield Value(text, (*names, *_expand_wildcard_code(text)), link=link)


def _expand_wildcard_code(text: str) -> tuple[str, ...]:
    """Return the range for a code with wildcard digits, as Wikidata writes it: 06xxx is 06000–06999."""
    match = _WILDCARD_CODE.fullmatch(text)
    if not match or len(text) < 4:
        return ()
    return (f"{match[1].ljust(len(text), '0')}–{match[1].ljust(len(text), '9')}",)


def _strip_decorations(entry: FieldEntry) -> str:
    """Return the text of `entry` without percentages, daggers or enclosing quotation marks."""
    text = _PERCENTAGE.sub("", entry.text).strip("†* ") or entry.text
    return quoted[1] if (quoted := _QUOTED.fullmatch(text)) else text


def _is_list(entry: FieldEntry, attribute: Attribute) -> bool:
    """Detect lists such as "Writer, editor", but not "Apple, Inc.", "Trinidad and Tobago", "AC/DC" or a motto."""
    text = entry.text
    if attribute.type == "text":
        return re.fullmatch(r"[A-Z\d+.-]+(?:, [A-Z\d+.-]+)+", text) is not None
    if _QUOTED.fullmatch(text) or re.search(r", (?:Inc|Ltd|LLC|Jr|Sr|D\.C)\b", text):
        return False
    return len(entry.links) > 1 or ", " in text or "; " in text


def _resolve_sovereign_state(value: Value) -> Value:
    """Map "French", "England" or "UK" to the state name that Wikidata uses, such as France or United Kingdom."""
    state = get_sovereign_state(value.text) or get_country_name(value.text.replace(".", ""))
    return Value(state, (value.text,), link=state) if state else value
