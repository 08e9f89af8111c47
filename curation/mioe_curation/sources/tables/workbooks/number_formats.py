"""Applies Excel number formats to cell values.

A format's units, scale, padding and date precision are applied. Its rounding and digit grouping are not: the
first would lose digits, and the second depends on the locale.
"""

import datetime
import operator
import re
from decimal import ROUND_HALF_UP, Decimal
from functools import lru_cache
from typing import NamedTuple

from mioe_curation.dates import MONTHS
from mioe_curation.sources.tables.cell_parsing import NumericCell, VerbatimCell, normalize_cell

MAX_FORMAT_LENGTH = 255
"""The limit of Excel."""

_TOKEN = re.compile(
    r'"(?P<quoted>[^"]*)"?|\\(?P<escaped>.)|[_*].|\[\$(?P<currency>[^\]-]*)[^\]]*\]|\[[^\]]*\]'
    r"|(?P<number>General|[0#?]+ [#?]+/[\d#?]+|[#?]+/[\d#?]+|[0#?,.]*[0#?][0#?,]*\.?(?:E[-+][0#]+)?)"
    r"|(?P<symbol>.)",
    re.IGNORECASE | re.DOTALL,
)
_GROUPING_SPACE = re.compile(r"(?<=#)\\?[ \xa0'](?=##[#0](?![#0]))")
_SECTION = re.compile(r'(?:"[^"]*"?|\\.|[_*].|\[[^\]]*\]|[^;])*+')
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)(-?\d+(?:\.\d+)?)\]")
_COMPARISONS = {
    **{"<=": operator.le, ">=": operator.ge, "<>": operator.ne},
    **{"<": operator.lt, ">": operator.gt, "=": operator.eq},
}
_DATE_LITERAL = re.compile(r'"[^"]*"|\[(?![hms]+\])[^\]]*\]|\\.|[_*].|am/pm|a/p')
_TIME_CODES = re.compile(r"\[?h+\]?\W*m{0,2}|\[?m{1,2}\]?\W*(?=s)|\[m+\]|\[?s+\]?")
_SCALE_WORDS = {(3, "k"): "thousand", (6, "m"): "million", (9, "b"): "billion"}
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


class _Section(NamedTuple):
    """One of the parts that semicolons separate in a format."""

    placeholders: list[str]
    """The runs of digit placeholders."""
    literals: list[str]
    """The text before, between and after `placeholders`."""
    exponent: int
    """The power of ten by which percent signs and trailing commas scale the value."""
    condition: tuple[str, Decimal] | None


def format_value(value: object, number_format: str) -> str:
    """Return the cell text for `value`, which openpyxl or xlrd has read."""
    if isinstance(value, str):
        return normalize_cell(value)
    if len(number_format) > MAX_FORMAT_LENGTH:
        raise ValueError(f"a number format has more than {MAX_FORMAT_LENGTH} characters")
    match value:
        case bool():
            return str(value).lower()
        case int() | float():
            return _format_number(convert_to_decimal(value), number_format)
        case datetime.date() | datetime.time() | datetime.timedelta():
            return _format_temporal(value, number_format)
    return ""


def convert_to_decimal(value: float) -> Decimal:
    """Convert `value` at the 15 digits of a spreadsheet, which hides binary rounding errors."""
    if isinstance(value, int) or (value.is_integer() and abs(value) <= 2**53):
        return Decimal(int(value))
    return Decimal(f"{value:.15g}")


def format_decimal(number: Decimal) -> str:
    return f"{number:f}" if abs(number.adjusted()) < 20 else f"{number:e}"


@lru_cache(maxsize=1024)
def _parse_sections(number_format: str) -> list[_Section]:
    sections: list[_Section] = []
    position = 0
    while position <= len(number_format) and (section_match := _SECTION.match(number_format, position)):
        sections.append(_parse_section(section_match[0]))
        position = section_match.end() + 1
    return sections[:3]


def _parse_section(code: str) -> _Section:
    placeholders, literals, exponent = [], [""], 0
    for token in _TOKEN.finditer(_GROUPING_SPACE.sub(",", code)):
        if placeholder := token["number"] or (token["symbol"] == "@" and "General"):
            exponent -= 3 * (len(placeholder) - len(placeholder.rstrip(",")))
            placeholders.append(placeholder.rstrip(","))
            literals.append("")
        elif token.lastgroup:
            exponent += 2 if token["symbol"] == "%" else 0
            literals[-1] += token[token.lastgroup]
    condition = _CONDITION.search(code)
    return _Section(
        placeholders, literals, exponent, (condition[1], Decimal(condition[2])) if condition else None
    )


def _select_section(number: Decimal, sections: list[_Section]) -> _Section:
    if any(section.condition for section in sections):
        for section in sections:
            if not section.condition or _COMPARISONS[section.condition[0]](number, section.condition[1]):
                return section
        return _parse_section("General")
    index = 0 if number > 0 else 1 if number else 2
    if index >= len(sections):
        return sections[0]
    # Accounting formats show zero as a dash, which is not a missing value.
    section = sections[index]
    shows_dash = not number and not any(map(str.isalpha, section.literals[-1])) and "-" in section.literals[0]
    return sections[0] if shows_dash else section


def _format_number(number: Decimal, number_format: str) -> str:
    if not number.is_finite():
        return ""
    section = _select_section(number, _parse_sections(number_format))
    if not section.placeholders:
        label = normalize_cell(section.literals[0])
        return label if any(map(str.isalnum, label)) else NumericCell(format_decimal(number))
    if len(section.placeholders) > 1:
        return _apply_mask(number, section)
    prefix, suffix = section.literals
    width = len(section.placeholders[0]) if set(section.placeholders[0]) == {"0"} else 0
    return join_number(prefix, number, suffix, section.exponent, width)


def join_number(prefix: str, number: Decimal, suffix: str, exponent: int, width: int = 0) -> str:
    """Write `number` times 10 ** `exponent` between its affixes. An integer is padded with zeros to `width`."""
    # The sign is written once, whether the affixes show it as a minus or as parentheses.
    if number < 0:
        if "(" in prefix:
            prefix, suffix = prefix.replace("(", ""), suffix.replace(")", "")
        prefix, suffix = re.sub("[-−]", "", prefix), suffix.rstrip("-−")
    if scale_word := _SCALE_WORDS.get((-exponent, suffix.strip().lower())):
        suffix = f" {scale_word}"
    digits = format_decimal(abs(number).scaleb(exponent).normalize() if exponent else abs(number))
    digits = digits.zfill(width) if digits.isdecimal() else digits
    sign = "-" if number < 0 else ""
    prefix = prefix + sign if any(map(str.isalpha, prefix)) else sign + prefix.lstrip()
    return NumericCell(normalize_cell(f"{prefix}{digits}{suffix}"))


def _apply_mask(number: Decimal, section: _Section) -> str:
    """Fill the placeholders of a format such as 00000-0000 from the right."""
    decimal_count = len("".join(section.placeholders).partition(".")[2])
    scaled = abs(number).scaleb(section.exponent + decimal_count).to_integral_value(ROUND_HALF_UP)
    digits, parts = list(f"{scaled:f}"), []
    for placeholder, literal in zip(section.placeholders[::-1], section.literals[::-1], strict=False):
        parts.append(literal)
        for symbol in placeholder.replace(",", "")[::-1]:
            parts.append(symbol if symbol == "." else digits.pop() if digits else symbol.strip("#?"))
    text = normalize_cell(section.literals[0] + "".join(digits) + "".join(parts[::-1]))
    return VerbatimCell(f"-{text}" if number < 0 and not text.startswith("-") else text)


@lru_cache(maxsize=1024)
def _parse_date_codes(number_format: str) -> tuple[str, str]:
    """Return the date codes and the time codes of `number_format`."""
    codes = _DATE_LITERAL.sub(" ", number_format.lower()).partition(";")[0]
    return _TIME_CODES.sub("", codes), "".join(_TIME_CODES.findall(codes))


def _format_temporal(value: datetime.date | datetime.time | datetime.timedelta, number_format: str) -> str:
    date_codes, time_codes = _parse_date_codes(number_format)
    if isinstance(value, datetime.datetime) and time_codes and not re.search("[ymd]", date_codes):
        value = value.time()
    if isinstance(value, datetime.date):
        has_day = re.search("(?<!d)dd?(?!d)", date_codes) is not None
        if "ddd" in date_codes and not (has_day or re.search("[ym]", date_codes)):
            return _WEEKDAYS[value.weekday()]
        return format_date(value, has_year="y" in date_codes, has_month="m" in date_codes, has_day=has_day)
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date.min, value) - datetime.datetime.min
    return _format_duration(value, time_codes or "hms", date_codes.count("0"))


def format_date(day: datetime.date, *, has_year: bool, has_month: bool, has_day: bool) -> str:
    """Format only the displayed parts of `day`. A spreadsheet stores "May 1901" as 1901-05-01."""
    iso_date = day.isoformat()[:10]
    if has_year:
        return iso_date if has_day else iso_date[:7] if has_month else iso_date[:4]
    if not (has_month or has_day):
        return iso_date
    parts = [str(day.day) if has_day else "", MONTHS[day.month - 1] if has_month else ""]
    return VerbatimCell(" ".join(filter(None, parts)))


def _format_duration(duration: datetime.timedelta, time_codes: str, decimal_count: int) -> str:
    """Format `duration` with the fields that `time_codes` shows. The first field takes any overflow."""
    total_seconds = round(Decimal(f"{abs(duration).total_seconds():.3f}"), min(decimal_count, 3))
    remainder = int(total_seconds)
    fields: list[str] = []
    for code, seconds in (("h", 3600), ("m", 60), ("s", 1)):
        if code in time_codes:
            count, remainder = divmod(remainder, seconds)
            fields.append(f"{count:02}" if fields or code * 2 in time_codes else str(count))
    fraction = "".join(str(total_seconds).partition(".")[1:]) if "s" in time_codes else ""
    return VerbatimCell(("-" if duration.days < 0 else "") + ":".join(fields) + fraction)
