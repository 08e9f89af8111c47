"""Keeps the text on the two sides of removed markup from joining into another number or name."""

import re

from mioe_curation.sources.wikipedia.scanner import MASK_CHARACTER
from mioe_curation.sources.wikipedia.sentinels import BOUNDARY, BREAK, UNREADABLE

# Markup at the start of a line, or before a list marker or a delimiter, separates nothing.
_INLINE_MASK = re.compile(
    rf"{MASK_CHARACTER}(?<=[^\n{MASK_CHARACTER}].){MASK_CHARACTER}*+(?=[ .,]?[\w\[{{<&'])"
)
_LINK_START = "\4[^\4\5]*+\5"
_EDGE = rf"(?:[{BOUNDARY}\x06]|{_LINK_START})++"
_DIGIT_GROUP = r"(?=\d{3}(?!\d))"
# Each pattern starts with a character and not with a lookbehind, which is many times faster to search for.
_JOINED_DIGITS = re.compile(rf"\d(?:(?:{_EDGE}\.?|\.{_EDGE})(?=\d)|(?:{_EDGE},|,{_EDGE}){_DIGIT_GROUP})")
_SPACED_DIGIT_GROUP = re.compile(
    rf"(\d\x06?)[^\S\n]*+[{BOUNDARY}\n][\s{BOUNDARY}]*+(?=(?:{_LINK_START})?{_DIGIT_GROUP})"
)
_NEXT_WORD = rf"{BOUNDARY}*+(?:{_LINK_START})?"
_JOINED_NAMES = re.compile(rf"{BOUNDARY}(?:(?<=[a-zß-ÿ].)|(?<=[a-zß-ÿ]\x06.))(?={_NEXT_WORD}[A-ZÀ-Þ])")
_JOINED_WORD_AND_NUMBER = re.compile(
    rf"{BOUNDARY}(?:(?:(?<=[A-Za-z][a-z]{{2}}.)|(?<=[A-Za-z][a-z]{{2}}\x06.))(?={_NEXT_WORD}\d)"
    rf"|(?:(?<=\d.)|(?<=\d\x06.))(?={_NEXT_WORD}[A-Z][a-z]{{2}}))"
)
_DIGIT_BEFORE_EDGE = re.compile(r"\d[.,]?[\x04\x06]|\d\s*\n")


def remove_masks(text: str) -> str:
    """Remove masked comments and references from `text`, leaving `BOUNDARY` where they separate two words."""
    if MASK_CHARACTER not in text:
        return text
    return _INLINE_MASK.sub(BOUNDARY, text).replace(MASK_CHARACTER, "")


def resolve_boundaries(text: str) -> str:
    """Replace each `BOUNDARY` with the separator that its neighbours require.

    Digits that only markup separates are unreadable: they can be one number, two numbers or a number and a year.
    """
    text = text.strip(BOUNDARY)
    if BOUNDARY not in text and not _DIGIT_BEFORE_EDGE.search(text):
        return text
    text = _JOINED_DIGITS.sub(rf"\g<0>{UNREADABLE}", text)
    text = _SPACED_DIGIT_GROUP.sub(r"\1, ", text)
    text = _JOINED_NAMES.sub(BREAK, text)
    return _JOINED_WORD_AND_NUMBER.sub(" ", text).replace(BOUNDARY, "")
