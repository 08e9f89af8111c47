"""Finds the boundaries of templates and their fields.

Fully parsing an article is many times slower, and one unclosed brace would discard the entire infobox.
"""

import re
from collections.abc import Iterator

from mioe_curation.sources.wikipedia.sentinels import CONTROL_CHARACTERS

MASK_CHARACTER = "\0"
"""Replaces each character of a comment, reference or media element, which preserves offsets."""

Span = tuple[int, int]

_MARKUP_CHARACTERS = "{}[]|=*#:;<>'\n"
_ESCAPE_LITERALS = str.maketrans({char: chr(0xFDE0 + index) for index, char in enumerate(_MARKUP_CHARACTERS)})
UNESCAPE_LITERALS = {ord(literal): chr(char) for char, literal in _ESCAPE_LITERALS.items()}
"""Restores the content of <nowiki> elements, whose markup is escaped as Unicode noncharacters."""

_RESERVED = re.compile(f"[{CONTROL_CHARACTERS}\ufde0-\ufdef]")
_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
_OPAQUE = re.compile(
    r"<(ref|nowiki|gallery|imagemap|hiero|score|timeline|mapframe|templatestyles)\b[^<>]*+"
    r"(?:(?<=/)>|>([^<]*+(?:<(?!/?\1\b)[^<]*+)*+)</\1\s*>)",
    re.IGNORECASE,
)
_HEADING = re.compile(r"^==.*==[ \t\0\r]*$", re.MULTILINE)
_TOKEN = re.compile(r"\{\{|\}\}|\[\[|\]\]|\||\n==")
_BRACES = re.compile(r"\{\{|\}\}|^[ :]*\{\||^ *\|\}(?!\})|\n==", re.MULTILINE)
_FIELD_LINE = re.compile(r"^[ \t\0]*\|(?=[^=|{}\[\]\n]*=)|\|(?=[ \t\0]*\n[^=|{}\[\]\n]*=)", re.MULTILINE)
_PROSE_LINE = re.compile(r"\n==|\n\r?\n(?=[\w'])|\n(?=(?:The |An? )?'''.{20,200}? (?:is|was|are|were) )")


def mask_opaque_spans(wikitext: str) -> str:
    """Mask comments, references and other content that is never a value, preserving the text length."""
    text = _RESERVED.sub(MASK_CHARACTER, wikitext)
    # Stop at the last "-->". After it, each "<!--" would scan to the end without a match.
    head, closer, tail = text.rpartition("-->")
    text = _COMMENT.sub(lambda comment: MASK_CHARACTER * len(comment[0]), head + closer) + tail
    return _OPAQUE.sub(_mask_element, text)


def _mask_element(tag: re.Match[str]) -> str:
    literal = (tag[2] or "").translate(_ESCAPE_LITERALS) if tag[1].lower() == "nowiki" else ""
    return literal.ljust(len(tag[0]), MASK_CHARACTER)


def find_lead_end(text: str) -> int:
    heading = _HEADING.search(text)
    return heading.start() if heading else len(text)


def split_template(text: str, start: int) -> list[Span] | None:
    """Return the spans of the name and parameters of the template at `start`, or None if it is unbalanced."""
    closers: list[str] = []
    separator_indices = [start + 1]
    for token in _TOKEN.finditer(text, start):
        match token[0]:
            case "{{":
                closers.append("}}")
            case "[[":
                closers.append("]]")
            case "|" if len(closers) == 1:
                separator_indices.append(token.start())
            case "]]" if closers[-1] == "]]":
                closers.pop()
            case "}}" if closers[-1] == "}}":
                closers.pop()
                if not closers:
                    return _build_spans(separator_indices, token.start())
            case "}}" | "\n==":
                break
    return None


def split_unbalanced_template(text: str, start: int) -> list[Span]:
    """Split an unbalanced template by layout: each field starts a line, and the box ends before the prose."""
    prose = _PROSE_LINE.search(text, start)
    end = prose.start() if prose else len(text)
    separator_indices = [start + 1, *(line.end() - 1 for line in _FIELD_LINE.finditer(text, start, end))]
    closer = text.find("\n}}", separator_indices[-1], end)
    return _build_spans(separator_indices, end if closer < 0 else closer)


def _build_spans(separator_indices: list[int], end: int) -> list[Span]:
    return [
        (separator_index + 1, next_index)
        for separator_index, next_index in zip(separator_indices, [*separator_indices[1:], end], strict=True)
    ]


def iter_block_spans(text: str) -> Iterator[Span]:
    """Yield the spans of top-level templates and tables. An unclosed block ends with its section."""
    depth = start = 0
    for token in _BRACES.finditer(text):
        if token[0].endswith(("{{", "{|")):
            start = start if depth else token.start()
            depth += 1
        elif depth:
            depth = 0 if token[0] == "\n==" else depth - 1
            if not depth:
                yield start, token.start() if token[0] == "\n==" else token.end()
    if depth:
        yield start, len(text)
