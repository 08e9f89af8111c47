"""Date parser for common written formats. It consumes the whole text and preserves its precision."""

import re
from collections.abc import Iterable
from dataclasses import replace

from mioe_curation.dates.model import MONTHS, Date, DateRelation
from mioe_curation.errors import AmbiguousValueError

_MONTH_NUMBERS = {name[:3].lower(): number for number, name in enumerate(MONTHS, 1)}
_MONTH_LENGTHS = (31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)
_SPAN_YEARS = {"century": 100, "millennium": 1000}
_MAX_LENGTH = 80
_MAX_ROLLOVER_YEARS = 12

MONTH_PATTERN = rf"(?:{'|'.join(f'{name[:3]}(?:{name[3:]})?' for name in MONTHS)}|Sept)\b"
_MONTH = rf"(?P<month>{MONTH_PATTERN})\.?"
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th|\.)?"
_ERA = r"(?: ?(?:(?P<bc>B\.?C\.?(?:E\.?)?)|A\.?D\.?|C\.?E\.?))?"
_YEAR = rf"(?:A\.?D\.? ?)?(?P<year>[1-9]\d{{0,3}}|[1-9]\d{{0,2}},?\d{{3}}(?= ?B\.?C)){_ERA}"
_PATTERNS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(?P<iso>[-+]?\d{4,11})-(?P<month>\d\d)-(?P<day>\d\d)Z?",
        r"(?P<year>\d{4})(?P<mark>[-/.]) ?(?P<month>\d\d?)(?P=mark) ?(?P<day>\d\d?)",
        rf"(?:the )?{_DAY}(?: of)?[ /-]{_MONTH},?[ /-]{_YEAR}",
        rf"{_MONTH}[ -]{_DAY}(?: ?, ?|[ -]){_YEAR}",
        rf"(?P<year>\d{{4}}),?[ /-]{_MONTH}[ /-]{_DAY}",
        rf"{_MONTH}(?: of)?,?[ /-](?!\d\d?$){_YEAR}",
        rf"(?P<year>\d{{4}}),?[ /-]{_MONTH}",
        rf"(?:the )?(?P<ordinal>\d\d?)(?:st|nd|rd|th)[ -](?P<period>century|millennium){_ERA}",
        rf"(?:the )?(?P<decade>(?:[1-9]\d{{0,2}})?0)['’]?(?-i:s){_ERA}",
        rf"(?:(?:spring|summer|autumn|fall|winter)(?: of|,)? (?=\d{{3}}))?{_YEAR}",
        r"(?P<iso>[-+]?\d{4,11})[-/](?P<month>0?[1-9]|1[0-2])",
        r"(?P<iso>[-+]0\d{3})",
        r"(?:(?P<bc>-)|\+)(?P<year>[1-9]\d{0,10})",
        r"(?P<year>\d{5,11}) (?P<bc>BC)",
        r"(?P<year>[12]\d{3})(?P<month>[01]\d)(?P<day>[0-3]\d)",
        r"(?P<month>\d\d?)[-/.](?P<year>\d{4})",
    )
]
# Fast path for the most common format in claims.
_ISO_DATE = re.compile(r"([1-9]\d{3})(?:-(0[1-9]|1[0-2])(?:-(\d\d))?)?")
_NUMERIC = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)")
_SHORT_YEAR = re.compile(
    rf"(?:\d\d?(?:st|nd|rd|th)?[-/ ]{MONTH_PATTERN}\.?|{MONTH_PATTERN}\.? \d\d?(?:st|nd|rd|th)?),?[-/ ]\d\d?",
    re.IGNORECASE,
)
_MONTH_OR_NEXT_YEAR = re.compile(r"(\d{4})/(0?[1-9]|1[0-2])")
CALENDAR_NOTE_PATTERN = r" ?[\[(](?:[ON]\.? ?S\b|(?i:old|new) [Ss]tyle)[^\[\]()]*[\])]"
# The weekday, the time of day, and the same day in the other calendar.
_REDUNDANT_PARTS = re.compile(
    r"^(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?\.?,? (?!\d+$)"
    r"|(?:T|,? (?:at )?)\d\d?:\d\d(?::\d\d(?:\.\d+)?)? ?(?:[ap]m)? ?(?:Z|UTC|GMT|[-+]\d\d:?\d\d)?$"
    rf"|{CALENDAR_NOTE_PATTERN}| [ON]\. ?S\.$",
    re.IGNORECASE,
)
_APPROXIMATION = re.compile(
    r"(?:(?:circa|about|around|approx(?:\.|imately)?|probably|possibly|perhaps|ca?) |(?:ca?\.|[~≈]) ?"
    r"|(?-i:ca?)(?=\d{4}))(?P<prefixed>.+)|(?!\d{1,3}\?)(?P<suffixed>.+?) ?(?:\?|\(\?\))",
    re.IGNORECASE,
)
_RELATION_PATTERNS: dict[DateRelation, re.Pattern[str]] = {
    "before": re.compile(r"(?:(?:before|bef\.|prior to|earlier than|ante) |pre[- ]|< ?)(.+)", re.IGNORECASE),
    "by": re.compile(
        r"(?:by|[io]n or before|not? later than|not after|≤|<=) ?(.+)|(.+) (?:or earlier|or before|at the latest)",
        re.IGNORECASE,
    ),
    "after": re.compile(r"(?:(?:after|aft\.|later than) |post[- ]|> ?)(.+)", re.IGNORECASE),
    "not before": re.compile(
        r"(?:not before|[io]n or after|not? earlier than|≥|>=) ?(.+)|(.+) (?:or later|or after|at the earliest)",
        re.IGNORECASE,
    ),
    "early": re.compile(r"(?:the )?early[- ](.+)", re.IGNORECASE),
    "mid": re.compile(r"(?:the )?mid[- ](.+)", re.IGNORECASE),
    "late": re.compile(r"(?:the )?late[- ](.+)", re.IGNORECASE),
}
_PAIR_PREFIX = re.compile(r"(between|from|either) ", re.IGNORECASE)
_PAIR_SEPARATOR = re.compile(r"(?P<alternative> or | ?/ ?)| (?:to|until|(?P<conjunction>and)) | ?[-–—] ?")
_BARE_NUMBER = re.compile(r"\d\d?")
_PARTIAL_DATE = re.compile(
    rf"(?P<day>\d\d?(?:st|nd|rd|th)?)|(?:\d\d?(?:st|nd|rd|th)? )?{MONTH_PATTERN}\.?"
    rf"|(?P<month>{MONTH_PATTERN}\.?) \d\d?(?:st|nd|rd|th)?",
    re.IGNORECASE,
)
_DAY_AND_YEAR = re.compile(r"\d\d?(?:st|nd|rd|th)?,? \d{3,4}.*")
_COMMON_ERA = re.compile(r"A\.?D|(?<!B)(?<!B\.)\bC\.?E", re.IGNORECASE)


def parse_date(text: str, day_first: bool | None = None) -> Date | None:
    """Parse all of `text` as a date, an approximation, a bound, a range or two alternatives, or return None.

    Raise `AmbiguousValueError` for a two-digit year, and for a date such as 01/02/2024 if `day_first` is None.
    """
    if iso_match := _ISO_DATE.fullmatch(text):
        return _create_valid_date(int(iso_match[1]), int(iso_match[2] or 0), int(iso_match[3] or 0))
    text = _normalize_text(text)
    if not any(map(str.isdecimal, text)):
        return None
    return _parse_point(text, day_first) or _parse_bound(text, day_first) or _parse_pair(text, day_first)


def infer_day_first(texts: Iterable[str]) -> bool | None:
    """Infer `day_first` from the unambiguous dates in `texts`. Return None if there are none or they disagree."""
    matches = (_NUMERIC.fullmatch(_split_approximation(_normalize_text(text))[0]) for text in texts)
    orders = {int(match[1]) > 12 for match in matches if match and max(int(match[1]), int(match[3])) > 12}
    return orders.pop() if len(orders) == 1 else None


def expand_abbreviated_year(start_year: int, suffix: str) -> int | None:
    """Return the later year that ends in `suffix`, as in "1914–18" and "1998–02", or None if it is implausible."""
    modulus = 10 ** len(suffix)
    gap = (int(suffix) - start_year) % modulus
    is_same_century = start_year % modulus + gap < modulus
    return int(start_year + gap) if gap and (is_same_century or gap <= _MAX_ROLLOVER_YEARS) else None


def _normalize_text(text: str) -> str:
    if len(text) > _MAX_LENGTH:
        return ""
    return _REDUNDANT_PARTS.sub("", " ".join(text.split()).replace("−", "-"))


def _split_approximation(text: str) -> tuple[str, bool]:
    """Return `text` without a marker such as "c.", and whether it had one."""
    if text[:1].isdecimal() and "?" not in text:  # Fast path for the common case.
        return text, False
    match = _APPROXIMATION.fullmatch(text)
    return (match["prefixed"] or match["suffixed"], True) if match else (text, False)


def _parse_point(text: str, day_first: bool | None) -> Date | None:
    """Parse one exact or approximate date."""
    text, approximate = _split_approximation(text)
    numeric_match = _NUMERIC.fullmatch(text)
    if (numeric_match and len(numeric_match[4]) == 2) or _SHORT_YEAR.fullmatch(text):
        raise AmbiguousValueError(f"{text} has a two-digit year; write the year in full, as in 2024-02-01")
    if (year_match := _MONTH_OR_NEXT_YEAR.fullmatch(text)) and str(int(year_match[1]) + 1).endswith(
        year_match[2]
    ):
        raise AmbiguousValueError(f"{text} may be a month or two years; write it as YYYY-MM or YYYY/YYYY")
    if numeric_match:
        date = _parse_numeric_date(numeric_match, day_first)
    else:
        matches = (pattern.fullmatch(text) for pattern in _PATTERNS)
        date = next((_parse_match(match) for match in matches if match), None)
    return replace(date, approximate=True) if date and approximate else date


def _parse_bound(text: str, day_first: bool | None) -> Date | None:
    text, approximate = _split_approximation(text)
    for relation, pattern in _RELATION_PATTERNS.items():
        if (match := pattern.fullmatch(text)) and (date := _parse_point(match[1] or match[2], day_first)):
            return replace(date, relation=relation, approximate=approximate or date.approximate)
    return None


def _parse_pair(text: str, day_first: bool | None) -> Date | None:
    """Parse a range or two alternatives."""
    prefix = _PAIR_PREFIX.match(text)
    text = text[prefix.end() :] if prefix else text
    for separator in _PAIR_SEPARATOR.finditer(text):
        if separator["conjunction"] and not (prefix and prefix[1].lower() == "between"):
            continue
        # A hyphen or slash that occurs twice is a part of one date, as in 2023-02-29.
        if separator[0] in ("-", "/") and text.count(separator[0]) > 1:
            continue
        first_text, first_is_approximate = _split_approximation(text[: separator.start()])
        second_text, second_is_approximate = _split_approximation(text[separator.end() :])
        first, second = _parse_pair_members(first_text, second_text, day_first)
        if first and second and (first.is_before(second) or separator[0] == " or "):
            return replace(
                first,
                approximate=first_is_approximate,
                relation="or" if separator["alternative"] else "to",
                other=replace(second, approximate=second_is_approximate),
            )
    return None


def _parse_pair_members(
    first_text: str, second_text: str, day_first: bool | None
) -> tuple[Date | None, Date | None]:
    """Parse two dates that share components, as in "12–15 April 1861", "April 12–15, 1861" and "1914–18"."""
    partial_match = _PARTIAL_DATE.fullmatch(first_text)
    if re.fullmatch(r"[1-9]\d{2,3}", first_text) and _BARE_NUMBER.fullmatch(second_text):
        second_text = str(expand_abbreviated_year(int(first_text), second_text) or "")
    elif partial_match and partial_match["month"] and _DAY_AND_YEAR.fullmatch(second_text):
        second_text = f"{partial_match['month']} {second_text}"
    elif _BARE_NUMBER.fullmatch(second_text) and not first_text.endswith("BC"):
        # "1880-03 to 12" ends with a month or a day, not with the year 12.
        return None, None
    second = _parse_point(second_text, day_first)
    if not second:
        return None, None
    if partial_match and second.month:
        if partial_match["day"] and not second.day:
            return None, None
        month = f" {MONTHS[second.month - 1]}" if partial_match["day"] else ""
        first_text += f"{month} {abs(second.year)} {'BC' if second.year < 0 else 'AD'}"
    elif partial_match and second.span >= 100:
        first_text += (
            f" {'century' if second.span == 100 else 'millennium'}{' BC' if second.year < 0 else ''}"
        )
    elif second.year < 0 and not _COMMON_ERA.search(first_text):
        return _parse_point(f"{first_text} BC", day_first) or _parse_point(first_text, day_first), second
    elif partial_match and second.year >= 1000:
        return None, None
    return _parse_point(first_text, day_first), second


def _parse_numeric_date(match: re.Match[str], day_first: bool | None) -> Date | None:
    first, second, year = int(match[1]), int(match[3]), int(match[4])
    if day_first is None:
        if first != second and first <= 12 and second <= 12:
            raise AmbiguousValueError(
                f"{match[0]} has an ambiguous day and month order; write it as YYYY-MM-DD"
            )
        day_first = first > 12
    return _create_valid_date(year, second, first) if day_first else _create_valid_date(year, first, second)


def _parse_match(match: re.Match[str]) -> Date | None:
    groups = match.groupdict()
    sign = -1 if groups.get("bc") else 1
    if "ordinal" in groups:
        span = _SPAN_YEARS[groups["period"].lower()]
        return Date(sign * int(groups["ordinal"]) * span, span=span) if int(groups["ordinal"]) else None
    if "decade" in groups:
        return Date(sign * (int(groups["decade"]) or 1), span=10)
    if "iso" in groups:
        year = int(groups["iso"])
        year -= year <= 0
    else:
        year = sign * int(groups["year"].replace(",", ""))
    month = groups.get("month", "0")
    month_number = int(month) if month.isdecimal() else _MONTH_NUMBERS.get(month[:3].casefold(), 13)
    return _create_valid_date(year, month_number, int(groups.get("day", 0)))


def _create_valid_date(year: int, month: int, day: int) -> Date | None:
    """Return the date, or None if it is invalid. A `month` or `day` of 0 means unknown, as in Wikidata."""
    if not year or month > 12 or day > (_MONTH_LENGTHS[month - 1] if month else 0):
        return None
    if (month, day) == (2, 29) and (year + (year < 0)) % 4:
        return None
    return Date(year, month or None, day or None)
