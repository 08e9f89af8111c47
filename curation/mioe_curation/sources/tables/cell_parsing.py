"""Normalizes the text of table cells, and splits a cell into its values."""

import ast
import json
import re
import unicodedata
import warnings
from collections.abc import Sequence


class NumericCell(str):
    """A cell that the file stores as a number, in which "." is always the decimal mark."""

    __slots__ = ()


class VerbatimCell(str):
    """A number that a spreadsheet displays as a code, a time or a date without a year. It is never parsed."""

    __slots__ = ()


class CaptionCell(str):
    """The only cell of a worksheet row, merged across several columns."""

    __slots__ = ()


class ListCell(str):
    """A cell that the file stores as a list."""

    items: list[str]

    @classmethod
    def from_items(cls, items: list[str]) -> ListCell:
        cell = cls(" | ".join(items))
        cell.items = items
        return cell


# ANSI color codes, non-whitespace control characters, and invisible characters copied from web pages.
_INVISIBLE = re.compile(
    r"\x1b\[[\d;]*m|(?!\s)[\0-\x1f\x7f-\x9f]|[\xad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]"
)
# As a space, this line break would be read as a thousands separator.
_BREAK_BETWEEN_NUMBERS = re.compile(r"(?<=\d)[ \r]*+\n\s*+(?=\d{3}(?!\d))")
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_SEPARATOR = re.compile(r"\||; ")
# Without spaces, semicolons separate only plain words: not t(9;22) or AT&amp;T.
_SEMICOLON_LIST = re.compile(r"[\w .'’-]++(?:;[\w .'’-]++)++")
_SPREADSHEET_ERROR = re.compile(r"#(?:N/A|NAME\?|[A-Z/0]+!)|Err:\d{3}")
_COMMENT_PREFIX = re.compile(r"# |(?:sources?|notes?):|```", re.IGNORECASE)

# A list as JSON, Python, NumPy, R or PostgreSQL writes it.
_LIST = re.compile(r"""\[(.*)\]|\{(.*)\}|c\((.*)\)|\((['"].*)\)""")
_QUOTED_ITEM = r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'"""
_LIST_ITEM = re.compile(rf"""({_QUOTED_ITEM})(?:, ?| |$)|([^,:"'\[\]{{}}][^,:"\[\]{{}}]*+)(?:, ?|$)""")
_JSON_NUMBER = re.compile(r"-?(?:0|[1-9]\d*)(?:\.\d+)?(?:e[-+]\d+)?")

_FOOTNOTE = r"\[(?:(?:note|nb|n|lower-alpha) )?(?:[1-9]\d{0,2}|[a-z])\]|\[(?:[a-z]+ needed|[a-z ]+\?)\]"
# A mark before another number is kept, because removing it would join the two numbers.
_FOOTNOTE_AFTER_NUMBER = re.compile(rf"(?<=\d)(?: ?(?:{_FOOTNOTE}|[†‡])|(?<=\d\d)\*){{1,9}}+(?![ .,]*\d|\w)")
_TRAILING_FOOTNOTE = re.compile(rf"(?<=[^\s\]])(?: ?(?:{_FOOTNOTE})){{1,9}}+$")
# Source code and chemical formulas, such as argv[1] and C[6].
_SUBSCRIPTED_NAME = re.compile(r"(?:[a-z_][\w.]*|[A-Z])\[")


def normalize_cell(text: str) -> str:
    """Remove invisible characters, and normalize Unicode and whitespace."""
    if not text.isprintable():
        text = _BREAK_BETWEEN_NUMBERS.sub("; ", _INVISIBLE.sub("", text))
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.translate(_FULL_WIDTH))
    return " ".join(text.split())


def split_cell(cell: str) -> list[str]:
    """Split `cell` into its non-empty parts, which may include placeholders."""
    if isinstance(cell, ListCell):
        parts = cell.items
    elif cell.endswith(("]", "}", ")")) and (items := _parse_list(cell)) is not None:
        parts = items
    elif _SEPARATOR.search(cell):
        parts = [part.strip() for part in _SEPARATOR.split(cell)]
    elif ";" in cell and _SEMICOLON_LIST.fullmatch(cell):
        parts = [part.strip() for part in cell.split(";")]
    else:
        parts = [cell]
    return [part for part in parts if part]


def _parse_list(cell: str) -> list[str] | None:
    """Return the items of a serialized flat list, or None if `cell` is other text, such as "[untitled]"."""
    if not (list_match := _LIST.fullmatch(cell)):
        return None
    body, position, items = list_match[list_match.lastindex or 0].strip(), 0, []
    while position < len(body):
        if not (item_match := _LIST_ITEM.match(body, position)):
            return None
        position = item_match.end()
        if item_match[1]:
            try:
                items.append(normalize_cell(_unquote_string(item_match[1])))
            except ValueError, SyntaxError:
                return None
        elif _JSON_NUMBER.fullmatch(item := item_match[2].strip()):
            items.append(NumericCell(item))
        elif item_match[0] == body:
            return None
        else:
            items.append(item)
    return items


def _unquote_string(literal: str) -> str:
    with warnings.catch_warnings(action="ignore"):
        text: str = json.loads(literal) if literal.startswith('"') else ast.literal_eval(literal)
    text.encode()  # Raises UnicodeEncodeError for a lone surrogate.
    return text


def strip_footnotes(text: str) -> str:
    """Remove footnote marks, such as [1] and [citation needed], after a number or at the end of `text`."""
    if "[" in text or text.endswith(("*", "†", "‡")):
        stripped = _FOOTNOTE_AFTER_NUMBER.sub("", text)
        stripped = _TRAILING_FOOTNOTE.sub("", stripped)
        if stripped != text and not _SUBSCRIPTED_NAME.match(text):
            return stripped
    return text


def is_spreadsheet_error(cell: str) -> bool:
    return cell.startswith(("#", "Err:")) and _SPREADSHEET_ERROR.fullmatch(cell) is not None


def is_comment_row(cells: Sequence[str]) -> bool:
    """Return whether the first non-empty cell marks the row as a caption, a comment or a footnote."""
    first_cell = next(filter(None, cells), "")
    return isinstance(first_cell, CaptionCell) or _COMMENT_PREFIX.match(first_cell) is not None
