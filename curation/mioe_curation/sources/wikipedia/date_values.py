"""Reads the dates in an infobox entry. The surrounding text is ignored only if it cannot change them."""

import re
from dataclasses import replace
from typing import Literal

from mioe_curation.dates import CALENDAR_NOTE_PATTERN, MONTH_PATTERN, Date, parse_date
from mioe_curation.errors import AmbiguousValueError
from mioe_curation.sources.wikipedia.field_splitting import FieldEntry, split_field_name
from mioe_ontologies.model import Attribute

Endpoint = Literal["start", "end"]

_ENDPOINTS_BY_PID: dict[str | None, Endpoint] = {
    **dict.fromkeys(("P569", "P571", "P577", "P580", "P729", "P1191", "P2031"), "start"),
    **dict.fromkeys(("P570", "P576", "P582", "P730", "P2032"), "end"),
}
_END_KEYWORDS = re.compile(r"\b(?:end|ended|ending|last|final|closed|dissolved|dissolution|death|until)\b")
_START_KEYWORDS = re.compile(r"\b(?:start|started|began|beginning|first|debut|since|inception|birth)\b")
# A range in one of these fields is an uncertain date. In other fields, such as years_active, it is a period.
_EVENT_FIELD = re.compile(
    r"\b(?:birth|born|death|died|found(?:ed|ation|ing)|established|form(?:ed|ation)|inception|open(?:ed|ing)"
    r"|closed|dissol(?:ved|ution)|defunct|discovered|invented|completed|completion|start|end|built|created"
    r"|releas|pub(?:lish|lication|\b)|year\b)"
)

_MAX_ENTRY_WORDS = 40
_MAX_DATE_WORDS = 12
_MAX_PLAUSIBLE_YEAR = 2100
_WORD = re.compile(r"[^\s,;:]+")
_AGE = re.compile(r"[;,]? ?\b(?:\d+ (?:years?|months?|days?) ago|aged? \d+)\b")
_OPEN_END = re.compile(
    r" ?(?:[–—-]| to| until) ?(?:(?:the )?present(?: day)?|today|now|current|date|ongoing)?$", re.I
)
_APPROXIMATION_NOTE = re.compile(
    r"\((?:\?|ca?\.|(?:circa|approx|est\.|estimate|uncertain|probabl|possibl|disputed|unconfirmed)[^()\d]*)\)",
    re.I,
)
_ALTERNATIVE_NOTE = re.compile(r"\((or [^()]+|B\.?C\.?E?\.?|earlier|later|before|after|at the \w+st)\)")
# A note that gives the month or the day of a year: "1901 (20 December)".
_REFINING_NOTE = re.compile(rf"^(\d{{4}}) ?\(((?:\d\d? )?{MONTH_PATTERN}(?: \d\d?\b)?)(?:,? \1)?\)")
_DATE_COMPONENT = re.compile(rf"\d|\b(?:{MONTH_PATTERN}|centur|millenni)")
# Words that change the meaning of an adjacent date, including other calendars and eras.
_MODIFIERS = (
    r"before|after|prior|earlier|later|earliest|latest|between|until|till|not|or|either|circa|about|around|approx\w*"
    r"|probably|possibly|perhaps|fl|floruit|ca?|pre|post|half|quarter|third|turn|years?|ago|thousand|million|billion"
    r"|(?-i:BCE?|B\.C|A\.?H|A\.?M|B\.?P|B\.?E|B\.?S|AUC|SH|[kMG]a|[kmb]ya)"
)
_LEADING_MODIFIER = re.compile(
    rf"(?:\b(?:{_MODIFIERS})\b\W*(?:\w+\W+){{0,2}}|(?:[-–—<>~≈/]|\bto|\bby) ?)$", re.I
)
_TRAILING_MODIFIER = re.compile(rf" ?(?:(?:{_MODIFIERS}|to)\b|[/?])", re.IGNORECASE)
_LIST_SEPARATOR = re.compile(r"[,;]|\band\b")


def find_period_endpoint(attribute: Attribute, field_name: str) -> Endpoint | None:
    """Return the end of a period that `attribute` denotes, or None if a range in `field_name` stays a range."""
    if _EVENT_FIELD.search(split_field_name(field_name)):
        return None
    words = split_field_name(attribute.name)
    if _END_KEYWORDS.search(words):
        return "end"
    return _ENDPOINTS_BY_PID.get(attribute.pid) or ("start" if _START_KEYWORDS.search(words) else None)


def parse_entry_dates(entry: FieldEntry, endpoint: Endpoint | None) -> list[Date]:
    """Return all dates in `entry`, or an empty list if a part of one of them cannot be parsed."""
    text = re.sub(CALENDAR_NOTE_PATTERN, "", entry.text)
    text = _REFINING_NOTE.sub(r"\2 \1", _ALTERNATIVE_NOTE.sub(r"\1", text))
    main_text = _AGE.sub("", FieldEntry(text).strip_parentheticals().text)
    # In "Ulm (3 May 1901)", the date is in the parentheses.
    if not _DATE_COMPONENT.search(main_text) or main_text.startswith("("):
        main_text = re.sub(r" ?[()] ?", "; ", _AGE.sub("", _APPROXIMATION_NOTE.sub("", text)))
    main_text, open_end_count = _OPEN_END.subn("", main_text.strip("; "))
    if open_end_count and endpoint == "end":
        return []
    dates = _extract_dates(main_text)
    if endpoint and "between" not in main_text.lower():
        dates = [_select_endpoint(date, endpoint) for date in dates]
    return [replace(date, approximate=True) for date in dates] if _APPROXIMATION_NOTE.search(text) else dates


def _select_endpoint(date: Date, endpoint: Endpoint) -> Date:
    if not date.other or date.relation != "to":
        return date
    return date.other if endpoint == "end" else replace(date, relation="", other=None)


def _extract_dates(text: str) -> list[Date]:
    """Parse the longest runs of words that are dates, and check the text between them."""
    if date := _parse_unambiguous_date(text):
        return [date]
    words = list(_WORD.finditer(text))
    if len(words) > _MAX_ENTRY_WORDS:
        return []
    dates: list[Date] = []
    gaps: list[str] = []
    offset = 0
    for index, word in enumerate(words):
        for last_word in reversed(words[index : index + _MAX_DATE_WORDS]) if word.start() >= offset else ():
            candidate = text[word.start() : last_word.end()]
            if not _is_other_number(candidate, text[: word.start()]) and (
                date := _parse_unambiguous_date(candidate)
            ):
                dates.append(date)
                gaps.append(text[offset : word.start()])
                offset = last_word.end()
                break
    gaps.append(text[offset:])
    is_complete = (
        not any(map(_DATE_COMPONENT.search, gaps))
        and not any(map(_LEADING_MODIFIER.search, gaps[:-1]))
        and not any(map(_TRAILING_MODIFIER.match, gaps[1:]))
        and all(map(_LIST_SEPARATOR.search, gaps[1:-1]))
        # In "1880, 1881 or 1882", the first date is an alternative too.
        and not any(date.relation == "or" for date in dates[1:])
    )
    return dates if is_complete else []


def _is_other_number(candidate: str, preceding_text: str) -> bool:
    """Detect a number among other words that is not a plausible year: "Studio 54", "Flight 370", "Atari 2600"."""
    candidate = candidate.lstrip("<>≤≥~≈+-")
    if not candidate.isdecimal() or preceding_text.endswith(("in ", ": ")):
        return False
    return len(candidate) != 4 or int(candidate) > _MAX_PLAUSIBLE_YEAR


def _parse_unambiguous_date(text: str) -> Date | None:
    try:
        return parse_date(text) or (parse_date(text[:-1]) if text.endswith((".", "*", "†")) else None)
    except AmbiguousValueError:
        return None
