"""Handlers for date and quantity templates."""

import re
from contextlib import suppress
from decimal import Decimal

from mioe_curation.dates import parse_date
from mioe_curation.errors import AmbiguousValueError
from mioe_curation.quantities import parse_quantity
from mioe_curation.sources.wikipedia.sentinels import BREAK, FROM_WIKIDATA, UNREADABLE, strip_links
from mioe_curation.sources.wikipedia.template_call import TemplateCall

_NUMBER = re.compile(r"[-+−]?[\d,]*\.?\d+(?:e[-+]?\d+)?|(?:\d+\+)?\d+/\d+")
_RANGE_SEPARATORS = {"-": "–", "–": "–", "to": "–", "to(-)": "–", "or": " or "}
_AMOUNT_SEPARATORS = _RANGE_SEPARATORS | {
    "and": " and ",
    "and(-)": " and ",
    "x": " × ",
    "×": " × ",
    "by": " × ",
    "+/-": " ± ",
    "±": " ± ",
}
_COMPOUND_UNITS = {
    ("ft", "in"),
    ("st", "lb"),
    ("lb", "oz"),
    ("mi", "ch"),
    ("mi", "yd"),
    ("yd", "ft"),
    ("m", "cm"),
}
_GROUPED_NUMBER = re.compile(r"[-+−]?\d{1,3}(?:,\d{3})+(?:\.\d+)?")
_SCALED_UNIT = re.compile(r"e(3|6|9|12)(?=\D)")
_SCALES = {"3": "thousand ", "6": "million ", "9": "billion ", "12": "trillion "}


def expand_date(call: TemplateCall) -> str:
    """Render the first date, given as numbers or text. Later dates are only used to compute an age."""
    arguments = call.plain_arguments or [strip_links(call[part]) for part in ("year", "month", "day")]
    if not any(arguments):
        return ""
    if arguments[0].isdecimal():
        return _format_iso_date(_select_date_parts(call, arguments))
    with suppress(AmbiguousValueError):
        if date := parse_date(arguments[0]):
            return date.text
    return arguments[0] or UNREADABLE


def _select_date_parts(call: TemplateCall, arguments: list[str]) -> list[str]:
    """Return the year, month and day among `arguments`, as far as the template takes them."""
    if re.search("year(?!s)", call.key):
        # The month is the last argument of {{birth year and age|1901|6}} and {{death year and age|1990|1901|6}}.
        month_index = 2 if call.key.startswith("death") else 1
        return [arguments[0], *(month for month in arguments[month_index:][:1] if len(month) <= 2)]
    # The second argument of the hyphenated {{death-date|0593|593}} is display text.
    return arguments[:1] if "-" in call.name and len(arguments) < 3 else arguments[:3]


def expand_film_dates(call: TemplateCall) -> str:
    """Render each release. The arguments repeat as year, month, day, location."""
    arguments = call.plain_arguments
    return BREAK.join(
        _format_iso_date(arguments[index : index + 3])
        for index in range(0, len(arguments), 4)
        if arguments[index]
    )


def expand_old_style_date(call: TemplateCall) -> str:
    """Render the Gregorian date. The arguments are Gregorian day and month, year, Julian day and month."""
    return f"{call[1]} {call[2]}"


def _format_iso_date(parts: list[str]) -> str:
    year, month, day = (*parts, "", "")[:3]
    if not re.fullmatch(r"\d{1,4}", year):
        return UNREADABLE
    if month.isalpha() and (month_date := parse_date(f"{month} 2000")) and month_date.month:
        month = str(month_date.month)
    # A part without digits, such as "?", is unknown.
    month, day = (part if re.search(r"\d", part) else "" for part in (month, day))
    if not re.fullmatch(r"\d{0,2}-\d{0,2}", f"{month}-{day}"):
        return UNREADABLE
    date = parse_date(f"{year:0>4}-{month:0>2}-{day if month else '':0>2}")
    return date.text if date else UNREADABLE


def expand_convert(call: TemplateCall) -> str:
    """Render the input amount, not the converted one: `5|km`, `5|to|7|km` or `6|ft|2|in`."""
    arguments = [*call.plain_arguments, "", "", ""]
    if not arguments[0]:
        return FROM_WIKIDATA if call["input"] else ""
    if not re.search(r"\d", arguments[0]):
        return UNREADABLE
    amount, index = _normalize_number(arguments[0]), 1
    while arguments[index] in _AMOUNT_SEPARATORS and _NUMBER.fullmatch(arguments[index + 1]):
        amount, index = (
            amount + _AMOUNT_SEPARATORS[arguments[index]] + _normalize_number(arguments[index + 1]),
            index + 2,
        )
    text = f"{amount} {_SCALED_UNIT.sub(lambda scale: _SCALES[scale[1]], arguments[index])}"
    if (
        _NUMBER.fullmatch(arguments[index + 1])
        and (arguments[index], arguments[index + 2]) in _COMPOUND_UNITS
    ):
        text += f" {arguments[index + 1]} {arguments[index + 2]}"
    return text


def _normalize_number(number: str) -> str:
    return (number.replace(",", "") if _GROUPED_NUMBER.fullmatch(number) else number).replace("−", "-")


def expand_named_units(call: TemplateCall) -> str:
    """Render templates whose parameters are units: {{height|ft=6|in=5}} and {{duration|m=42|s=50}}."""
    units = {"h": "h", "m": "min", "s": "s"}
    if call.key != "duration":
        units = {unit: unit for unit in ("m", "cm", "ft", "in", "kg", "st", "lb")}
    elif call[1]:
        return " ".join(
            f"{argument} {unit}"
            for argument, unit in zip(call.plain_arguments, units.values(), strict=False)
            if argument
        )
    return " ".join(f"{call[key]} {unit}" for key, unit in units.items() if call[key]) or UNREADABLE


def expand_val(call: TemplateCall) -> str:
    """Render {{val|1.9|0.1|e=27|u=kg}} without its uncertainty."""
    exponent = f"e{call['e']}" if call["e"] else ""
    unit = call["u"] or call["ul"]
    if denominator_unit := call["up"] or call["upl"]:
        unit += f"/{denominator_unit}"
    return f"{call['p']}{_normalize_number(call[1])}{exponent}{call['s']} {unit}".strip()


def expand_fraction(call: TemplateCall) -> str:
    *whole, numerator, denominator = call.positional if len(call.positional) > 1 else ("1", call[1])
    # The space keeps a preceding integer apart, as in 5{{frac|1|2}}.
    return f"{' '.join(whole)} {numerator}/{denominator}"


def expand_density(call: TemplateCall) -> str:
    population, area = parse_quantity(strip_links(call[1])), parse_quantity(strip_links(call[2]))
    if not (population and population.is_exact and area and area.is_exact) or area.amount < Decimal("0.001"):
        return UNREADABLE
    return f"{population.amount / area.amount:.1f} /{call[3]}"


def expand_coordinates(call: TemplateCall) -> str:
    parts = [argument for argument in call.plain_arguments if argument and ":" not in argument]
    text, symbols = "", iter("°′″")
    for part in parts:
        if part in ("N", "S", "E", "W"):
            text, symbols = f"{text}{part} ", iter("°′″")
        else:
            text += part + next(symbols, "")
    return ", ".join(parts) if len(parts) == 2 else text.strip() or FROM_WIKIDATA
