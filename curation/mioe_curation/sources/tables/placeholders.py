"""Recognizes placeholders for missing values, and tells them from codes with the same spelling."""

import re
from collections.abc import Collection

from mioe_curation.sources.tables.cell_parsing import is_spreadsheet_error, split_cell

_PHRASES = frozenset(
    {"n/a", "n.a", "n. a", "n.d", "n/d", "n/k", "null", "<na>", "\\n", "none", "unknown", "undefined", "tbd"}
    | {"t.b.d", "t.b.a", "t.b.c", "missing", "unspecified", "undetermined", "unavailable", "no data"}
    | {f"not {word}" for word in ("available", "applicable", "known", "specified", "stated", "recorded")}
    | {"n / a", "none known", "not yet known", "no information", "no value"}
    | {f"to be {word}" for word in ("determined", "announced", "confirmed", "decided")}
)
_BRACKETED_WORDS = frozenset({"blank", "empty", "na"})
_PUNCTUATION = re.compile(r"[-‐-―−_?.…]+")
# These are also codes: NA is Namibia, NAN is an airport and nan is a language.
_ABBREVIATIONS = frozenset({"NA", "na", "NaN", "nan", "NAN", "NaT", "nil", "NIL", "TBA", "tba", "TBC", "tbc"})
# In any letter case, these are placeholders among numbers or dates.
_NUMERIC_PLACEHOLDERS = frozenset({"na", "nan", "nat", "nil", "tba", "tbc", "inf", "-inf", "infinity"})
_MAX_PLACEHOLDER_LENGTH = 20
_MAX_CODE_LENGTH = 5


def is_placeholder(text: str) -> bool:
    """Return whether `text` is a placeholder even without the context of its column."""
    if len(text) > _MAX_PLACEHOLDER_LENGTH or text[-1:].isdecimal():
        return is_spreadsheet_error(text)
    phrase = text.lower().strip("()[]<>.")
    return (
        phrase in _PHRASES
        or text.lower() in _PHRASES
        or (phrase in _BRACKETED_WORDS and text[0] in "([<")
        or _PUNCTUATION.fullmatch(text) is not None
        or is_spreadsheet_error(text)
    )


def split_values(cell: str) -> list[str]:
    """Split a cell that has no column context, such as a class or a QID, and omit its placeholders."""
    return [text for text in split_cell(cell) if not is_placeholder(text)]


def is_numeric_placeholder(text: str) -> bool:
    return text.lower() in _NUMERIC_PLACEHOLDERS


def find_placeholders(texts: Collection[str], *, is_code_column: bool) -> set[str]:
    """Return the placeholders among the distinct `texts` of a column.

    `is_code_column` states that the column's title names a code, which decides if it has no other values.
    """
    candidates = {text for text in texts if text in _ABBREVIATIONS or is_placeholder(text)}
    values = [text for text in texts if text not in candidates] if candidates else []
    return {text for text in candidates if not _is_code_among(text, values, is_code_column)}


def _is_code_among(text: str, values: list[str], is_code_column: bool) -> bool:
    """Return whether `text` has the form of most `values`: NA among FR and DE, or - among + and ±."""
    if text not in _ABBREVIATIONS:
        is_symbol = len(text) == 1 and text != "—"
        return is_symbol and bool(values) and not any(map(str.isalnum, "".join(values)))
    if not values:
        return is_code_column and text == "NA"
    if not (text.isupper() or text.islower()):
        return False
    codes = [
        value
        for value in values
        if value.isalpha()
        and (value.isupper() if text.isupper() else value.islower())
        and len(value) <= (_MAX_CODE_LENGTH if text == "NA" else len(text))
    ]
    lengths = set(map(len, codes))
    # Regions mix lengths (NA, EMEA), but among three-letter codes NA is the marker that R writes.
    fits_lengths = lengths != {3} if text == "NA" else lengths == {len(text)}
    return fits_lengths and 2 * len(codes) > len(values)
