"""The units that a prompt mentions, and the spellings of a number with its unit."""

import re
from collections.abc import Iterator
from functools import lru_cache

from mioe_curation.units import resolve_unit
from mioe_ontologies.grammar.predicates import normalize_label

# Each row is one unit: its symbols, then its names. The first symbol identifies it, and (s) marks a plural.
_UNITS = (
    ("mm", "millimetre(s), millimeter(s)"),
    ("cm", "centimetre(s), centimeter(s)"),
    ("m", "metre(s), meter(s)"),
    ("km", "kilometre(s), kilometer(s)"),
    ("inch", "inches"),
    ("ft", "feet"),
    ("mi", "mile(s)"),
    ("m², m2, sq m", "square metre(s), square meter(s)"),
    ("km², km2, sq km", "square kilometre(s), square kilometer(s)"),
    ("sq mi, mi², mi2", "square mile(s)"),
    ("ha", "hectare(s)"),
    ("acre", "acre(s)"),
    ("g", "gram(s)"),
    ("kg", "kilogram(s)"),
    ("t", "tonne(s)"),
    ("lb, lbs", "pound(s)"),
    ("s, sec", "second(s)"),
    ("min, mins", "minute(s)"),
    ("h, hr, hrs", "hour(s)"),
    ("day", "day(s)"),
    ("week", "week(s)"),
    ("month", "month(s)"),
    ("year", "year(s)"),
    ("km/h, kph", "kilometre(s) per hour, kilometer(s) per hour"),
    ("mph", "mile(s) per hour"),
    ("m/s", "metre(s) per second, meter(s) per second"),
    ("°C, C", "degree(s) Celsius, Celsius"),
    ("°F, F", "degree(s) Fahrenheit, Fahrenheit"),
    ("K", "kelvin(s)"),
    ("%", "percent, per cent"),
    ("USD, $, US$", "dollar(s), US dollar(s), United States dollar(s)"),
    ("EUR, €", "euro(s)"),
    ("GBP, £", "pound(s) sterling"),
    ("JPY", "yen, Japanese yen"),
    ("INR, ₹", "Indian rupee(s)"),
)
_SYMBOLS = {symbols.partition(",")[0]: symbols.split(", ") for symbols, _ in _UNITS}
_NAMES = {symbols.partition(",")[0]: names.split(", ") for symbols, names in _UNITS}
_UNITS_BY_SYMBOL = {symbol: unit for unit, symbols in _SYMBOLS.items() for symbol in symbols}
_UNITS_BY_NAME = {
    name.replace("(s)", suffix).casefold(): unit
    for unit, names in _NAMES.items()
    for name in names
    for suffix in ("", "s")
}
_UNITS_BY_NAME |= {"annum": "year", "foot": "ft"}  # Labels in Wikidata, which answers do not use.
_CURRENCY_SIGNS = tuple("$€£¥₹")
_COUNTED_NOUNS = re.compile(
    r"(?:people|person|human|inhabitant|resident|seat|spectator|student|employee|member|player|team|speaker"
    r"|visitor|passenger|episode|season|track|page|token|floor|storey)s?",
    re.IGNORECASE,
)

_WORD = r"[\w°%/$€£¥₹]+"
_PHRASE = rf"{_WORD}(?: {_WORD}){{0,3}}"
_AFTER_IN = re.compile(rf"\b[Ii]n (?=({_PHRASE}))|\b[Hh]ow many (?=({_PHRASE}))")
_IN_BRACKETS = re.compile(rf"(?<!\w)[(\[]({_PHRASE})[)\]]")
_AFTER_NUMBER = re.compile(rf"\d ?(?![\d,.])(?=({_PHRASE}))")
_RATE_WORDS = frozenset({"per", "a", "each", "every"})
_RECURRENCE_WORDS = frozenset({"interval", "frequency", "periodicity"})
_CALENDAR_UNITS = frozenset({"day", "week", "month", "year"})
_NUMBER_WORDS = dict(
    zip(
        map(str, range(2, 11)),
        ["two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"],
        strict=True,
    )
)
_MIN_NAME_LENGTH = 4
"""Shorter words, such as "a" and "at", are unit symbols by coincidence."""


def normalize_unit(name: str) -> str:
    """Return the symbol of the common unit `name`, or else `name`."""
    return _find_common_unit(name) or name


def find_requested_unit(template: str, attribute: str, unit: str) -> str | None:
    """Return the unit in which `template` asks for `attribute`, or None if it names none.

    A template names a unit as in "length in miles", "length (mi)" or, for the attribute "length mi", "length mi".
    Only units that a value in `unit` converts to are considered.
    """
    phrases = _list_unit_phrases(template, attribute)
    candidates = [
        *filter(None, map(_find_common_unit, phrases)),
        *(phrase for phrase in phrases if phrase == unit or len(phrase) >= _MIN_NAME_LENGTH),
    ]
    for candidate in candidates:
        if candidate == unit or resolve_unit(candidate).dimension == resolve_unit(unit).dimension:
            return candidate
    return None


@lru_cache(maxsize=4096)
def list_example_units(template: str) -> list[str]:
    """Return the common units that follow a number in `template`, as in its few-shot examples."""
    units = (
        next(filter(None, map(_find_common_unit, _iter_prefixes(phrase))), None)
        for phrase in _AFTER_NUMBER.findall(template)
    )
    return list(dict.fromkeys(filter(None, units)))


def is_count(unit: str, attribute: str) -> bool:
    """Return whether a value of `attribute` in `unit` counts things, so that its number alone is a full answer."""
    if not unit or _COUNTED_NOUNS.fullmatch(unit):
        return True
    stems = [word.removesuffix("s") for word in attribute.casefold().split()]
    return _find_common_unit(unit) is None and unit.casefold().removesuffix("s") in stems


def list_spellings_with_unit(number: str, unit: str) -> list[str]:
    """Return the ways to write `number` with `unit`, such as "5 km", "5km" and "5 kilometers"."""
    symbols = [symbol for symbol in _SYMBOLS.get(unit, [unit]) if f"{symbol}(s)" not in _NAMES.get(unit, ())]
    suffix = "" if number == "1" else "s"
    names = [name.replace("(s)", suffix) for name in _NAMES.get(unit, ())]
    if unit not in _NAMES and unit.isalpha() and len(unit) >= _MIN_NAME_LENGTH and not unit.endswith("s"):
        names = [unit + suffix]
    is_plain_number = not any(character.isalpha() for character in number)
    return [
        *(f"{sign}{number}" for sign in symbols if sign.endswith(_CURRENCY_SIGNS) and number[0].isdigit()),
        *(f"{number} {name}" for name in (*symbols, *names)),
        *(f"{number}{symbol}" for symbol in symbols if is_plain_number and len(symbol) < _MIN_NAME_LENGTH),
    ]


def list_recurrence_spellings(number: str, unit: str, attribute: str) -> list[str]:
    """Return "every year" or "every four years" if `attribute` says how often something happens, else nothing."""
    if unit not in _CALENDAR_UNITS or _RECURRENCE_WORDS.isdisjoint(
        normalize_label(attribute).casefold().split()
    ):
        return []
    if number == "1":
        return [f"every {unit}"]
    return [
        f"every {amount} {unit}s" for amount in dict.fromkeys((_NUMBER_WORDS.get(number, number), number))
    ]


def _find_common_unit(name: str) -> str | None:
    return _UNITS_BY_SYMBOL.get(name) or _UNITS_BY_NAME.get(name.casefold())


@lru_cache(maxsize=4096)
def _list_unit_phrases(template: str, attribute: str) -> list[str]:
    """Return the phrases of `template` that may name a unit. The last come first, being closest to the answer."""
    located_phrases = [(match.start(), [match[1]]) for match in _IN_BRACKETS.finditer(template)]
    located_phrases += [
        (match.start(), list(_iter_prefixes(match[1] or match[2]))) for match in _AFTER_IN.finditer(template)
    ]
    phrases = [phrase for _, phrases in sorted(located_phrases, reverse=True) for phrase in phrases]
    label = normalize_label(attribute)
    if any(name.casefold() in template.casefold() for name in (attribute, label)):
        words = attribute.replace("_", " ").split()
        # In "hours per week", the last word is not the unit.
        starts = [start for start in range(len(words)) if not _RATE_WORDS.intersection(words[:start])]
        suffixes = (" ".join(words[start:]) for start in starts)
        phrases += filter(_find_common_unit, suffixes)
    return phrases


def _iter_prefixes(phrase: str) -> Iterator[str]:
    """Yield the word prefixes of `phrase`, longest first."""
    words = phrase.split()
    return (" ".join(words[:length]) for length in range(len(words), 0, -1))
