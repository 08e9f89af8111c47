"""Converts Wikidata values to workspace values."""

import re

from mioe_curation.dates import Date
from mioe_curation.sources.wikidata.types import Amount, Datum, Item, SpecialValue, Term, Terms, Text, Time
from mioe_ontologies.model import Value

_UNIT_LABELS = {
    "Q573": "day",
    "Q577": "year",
    "Q1811": "astronomical unit",
    "Q3710": "foot",
    "Q4916": "euro",
    "Q4917": "United States dollar",
    "Q7727": "minute",
    "Q11229": "percent",
    "Q11570": "kilogram",
    "Q11573": "metre",
    "Q11574": "second",
    "Q11579": "kelvin",
    "Q25224": "pound sterling",
    "Q25235": "hour",
    "Q25267": "degree Celsius",
    "Q25343": "square metre",
    "Q25517": "cubic metre",
    "Q28390": "degree",
    "Q35852": "hectare",
    "Q41803": "gram",
    "Q42289": "degree Fahrenheit",
    "Q81292": "acre",
    "Q100995": "pound",
    "Q174728": "centimetre",
    "Q174789": "millimetre",
    "Q180154": "kilometre per hour",
    "Q191118": "tonne",
    "Q218593": "inch",
    "Q232291": "square mile",
    "Q253276": "mile",
    "Q712226": "square kilometre",
    "Q794261": "cubic metre per second",
    "Q828224": "kilometre",
    "Q844211": "kilogram per cubic metre",
    "Q857027": "square foot",
    "Q4243638": "cubic kilometre",
}
"""Common units, so that offline quantities can be parsed without a label table."""


def convert_datum(datum: Datum, terms: Terms) -> Value | None:
    """Convert `datum`. Return None for "unknown value" and "no value" snaks."""
    match datum:
        case Item(id):
            return build_item_value(terms.get(id, Term(id)))
        case Time():
            return Value(_format_time(datum))
        case Amount(number, None):
            return Value(number)
        case Amount(number, str(unit)):
            return Value(f"{number} {_UNIT_LABELS.get(unit) or terms.get(unit, Term(unit)).label or unit}")
        case Text(text):
            return Value(text)
    return None


def build_item_value(term: Term) -> Value:
    names = (term.label, *term.aliases)
    aliases = tuple(alias for alias in term.aliases if _is_valid_alias(alias, names))
    return Value(term.label, aliases, term.id or None, term.title)


def format_datum(datum: Datum, terms: Terms) -> str:
    """Format `datum` for the evidence text of a claim."""
    value = convert_datum(datum, terms)
    if value is None:
        return SpecialValue(datum).value
    return " ".join(filter(None, [value.text, value.qid and f"[{value.qid}]"]))


def _is_valid_alias(alias: str, names: tuple[str, ...]) -> bool:
    """Reject flags and codes: the alias "IN" (India) would match any completion that starts with the word "in"."""
    if not any(character.isalnum() for character in alias):
        return False
    if len(alias) > 3 or (len(alias) == 3 and alias.istitle()):
        return True
    return len(alias) > 1 and any(alias == "".join(re.findall(r"\b[A-Z]", name)) for name in names)


def _format_time(time: Time) -> str:
    if time.precision >= 9:
        return Date(time.year, time.month or None, time.day or None).text
    if time.precision >= 6:
        return Date(time.year, span=10 ** (9 - time.precision)).text
    return Date(time.year).text
