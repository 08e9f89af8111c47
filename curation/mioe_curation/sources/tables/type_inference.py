"""Infers the type of a column from its title and the majority of its values."""

import datetime
import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from functools import cache

from mioe_curation.dates import parse_date
from mioe_curation.errors import AmbiguousValueError
from mioe_curation.quantities import parse_quantity
from mioe_curation.sources.tables.placeholders import is_numeric_placeholder
from mioe_curation.sources.tables.value_formats import (
    FIVE_DIGIT_SERIAL,
    PLAIN_DATE,
    PLAIN_NUMBER,
    is_ambiguous_code,
)
from mioe_curation.units import resolve_unit
from mioe_ontologies.model import ValueType

MIN_TYPED_FRACTION = Fraction(2, 3)
"""The fraction of a column's cells that must parse as its type."""
MIN_DATE_FRACTION = Fraction(1, 2)
"""Replaces `MIN_TYPED_FRACTION` if the column's title names a date."""
MAX_CODE_FRACTION = 0.25
"""A column in which more of the values are codes is text."""

# Excludes names such as "death toll" and "visitors per year".
_DATE_ATTRIBUTE = re.compile(
    r"\b(?:date|timestamp)\b|^(?:first |last )?(?:inception|birth|death|born|died|built|completed|founded"
    r"|established|formed|created|updated|modified|opened|closed|dissolved|released|published|launched"
    r"|discovered)(?: in| on| at)?$",
    re.IGNORECASE,
)
_DATE_OR_YEAR_ATTRIBUTE = re.compile(
    rf"{_DATE_ATTRIBUTE.pattern}|(?<!per )(?<!\ba )(?<!/)\byear\b", re.IGNORECASE
)
_CODE_ATTRIBUTE = re.compile(
    r"(?<!of )\b(?:code|id|identifier|zip|postcode|isbn|issn|(?:tele)?phone(?: number)?|version)$"
    r"|^iso(?:\b|\d)|\balpha.?[23]$",
    re.IGNORECASE,
)
_DIGIT = re.compile(r"\d")
_DATE_SERIAL = re.compile(r"-?\d{1,5}(?:\.\d+)?")
_YEAR = re.compile(r"\d{3,4}(?:\.0)?")
_CODE = re.compile(r"[A-Za-z]+-?\d+[A-Za-z]?|\d+[A-Za-z]")
_ZERO_PADDED = re.compile(r"0\d+")
_CALLING_CODE = re.compile(r"\+\d+(?: \d+)*")
# A number, a season or a part number, although it also parses as a year or a month.
_WEAK_DATE = re.compile(r"(?![12]\d{3}-(?:0[1-9]|1[0-2])$)[-+]?\d+(?:[-–/.]\d+)?")
_INTEGER = re.compile(r"-?\d{1,20}(?:\.0)?")
_TIMESTAMP_UNITS = {"nanoseconds": 10**9, "microseconds": 10**6, "milliseconds": 10**3, "seconds": 1}
_SECONDS_PER_DAY = 86_400
_MIN_TIMESTAMP = 10**8
_EPOCH = datetime.date(1970, 1, 1)


def is_code_attribute(attribute: str) -> bool:
    return _CODE_ATTRIBUTE.search(attribute) is not None


def is_date_attribute(attribute: str) -> bool:
    return _DATE_ATTRIBUTE.search(attribute) is not None


def infer_type(attribute: str, text_counts: Mapping[str, int]) -> ValueType:
    """Infer date or quantity if most cells parse as one. Bare years require a date-like `attribute`."""

    def count_cells(texts: Iterable[str]) -> int:
        return sum(map(text_counts.__getitem__, texts))

    values = [text for text in text_counts if not is_numeric_placeholder(text)]
    numeric_values = [text for text in values if has_digit(text)]
    has_date_name = _DATE_OR_YEAR_ATTRIBUTE.search(attribute) is not None
    cell_count = count_cells(values)
    min_count = max(1, math.ceil(cell_count * (MIN_DATE_FRACTION if has_date_name else MIN_TYPED_FRACTION)))
    if (
        count_cells(numeric_values) < min_count
        or is_code_attribute(attribute)
        or _has_signed_or_padded_codes(values)
    ):
        return "text"
    if is_date_attribute(attribute):
        serials = list(filter(_DATE_SERIAL.fullmatch, numeric_values))
        if count_cells(serials) >= min_count and any(map(FIVE_DIGIT_SERIAL.fullmatch, serials)):
            return "date"

    def select_parseable(is_parseable: Callable[[str], bool]) -> list[str]:
        """Return the parseable values, or none as soon as too many cells have failed."""
        selected, remaining_count = [], count_cells(numeric_values)
        for text in numeric_values:
            if is_parseable(text):
                selected.append(text)
            elif (remaining_count := remaining_count - text_counts[text]) < min_count:
                return []
        return selected

    if has_date_name or not all(map(_WEAK_DATE.fullmatch, numeric_values)):
        dates = select_parseable(_is_possible_date)
        if dates and (has_date_name or _has_date_evidence(dates)):
            return "date"
    parse_unit = cache(_parse_unit)
    quantities = select_parseable(lambda text: parse_unit(text) is not None)
    codes = (text for text in numeric_values if _CODE.fullmatch(text) and parse_unit(text) is None)
    if not quantities or count_cells(codes) > MAX_CODE_FRACTION * cell_count:
        return "text"
    return "quantity" if _are_units([parse_unit(text) or "" for text in quantities]) else "text"


def has_digit(text: str) -> bool:
    return _DIGIT.search(text) is not None


def _has_signed_or_padded_codes(values: list[str]) -> bool:
    """Detect postal codes (01234) and calling codes (+44). With negative numbers, "+" is a sign."""
    return any(map(_ZERO_PADDED.fullmatch, values)) or (
        any(map(_CALLING_CODE.fullmatch, values)) and not any(text.startswith(("-", "−")) for text in values)
    )


def _has_date_evidence(dates: list[str]) -> bool:
    """Return whether enough `dates` are more than numbers: one stray date does not make 1500 a year."""
    strong_count = sum(
        bool(PLAIN_DATE.fullmatch(text)) or (not _WEAK_DATE.fullmatch(text) and _parse_unit(text) != "")
        for text in dates
    )
    return 4 * strong_count >= len(dates)


def _are_units(units: list[str]) -> bool:
    """Text such as "10 Downing Street" and "7 Wonders" also parses as a number and a unit."""
    names = set(filter(None, units))
    if len(names) < 2:
        return True
    unknown_names = {name for name in names if not resolve_unit(name).physical}
    return sum(unit in unknown_names for unit in units) <= len(units) / 3


def _parse_unit(text: str) -> str | None:
    if is_ambiguous_code("quantity", text):
        return None
    if PLAIN_NUMBER.fullmatch(text):
        return ""
    quantity = parse_quantity(text, ".") or parse_quantity(text, ",")
    return quantity.unit if quantity else None


def _is_possible_date(text: str) -> bool:
    try:
        return not is_ambiguous_code("date", text) and bool(
            PLAIN_DATE.fullmatch(text) or _YEAR.fullmatch(text) or parse_date(text)
        )
    except AmbiguousValueError:
        return True


def convert_timestamps(texts: Sequence[str]) -> tuple[str, dict[str, str]] | None:
    """If the numbers in `texts` are Unix timestamps of midnights, return their unit and the date of each."""
    if (numbers := _parse_large_integers(texts)) is None:
        return None
    for unit, ticks_per_second in _TIMESTAMP_UNITS.items():
        ticks_per_day = ticks_per_second * _SECONDS_PER_DAY
        if not any(number % ticks_per_day for number in numbers.values()):
            try:
                return unit, {
                    text: (_EPOCH + datetime.timedelta(days=number // ticks_per_day)).isoformat()
                    for text, number in numbers.items()
                }
            except OverflowError:
                return None
    return None


def has_timestamp_magnitude(texts: Sequence[str]) -> bool:
    return _parse_large_integers(texts) is not None


def _parse_large_integers(texts: Sequence[str]) -> dict[str, int] | None:
    numbers = {}
    for text in filter(has_digit, texts):
        if not _INTEGER.fullmatch(text):
            return None
        numbers[text] = int(text.removesuffix(".0"))
    return numbers if max(map(abs, numbers.values()), default=0) >= _MIN_TIMESTAMP else None
