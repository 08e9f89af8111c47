"""Escaping of arbitrary text as LaTeX that pdfLaTeX compiles without packages, in any font encoding."""

import re
import unicodedata

from anyascii import anyascii

from mioe_ontologies.common.text import escape_control_characters

TRANSLITERATION_MACRO = r"\providecommand{\mioetext}[2]{#2}"
"""Takes a text and its transliteration, and prints the second. With a suitable font, users define it as the first."""

_SYMBOLS = {
    **{character: "\\" + character for character in "#%&_{}"},
    # Braces stop these from extending the preceding command or forming a ligature.
    **{character: "{" + character + "}" for character in "[]*`'"},
    **{character: rf"\ensuremath{{{character}}}" for character in "<>|"},
    "$": r"\ensuremath{\$}",
    "\\": r"\ensuremath{\backslash}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    '"': r"\texttt{\char34}",
    "-": "-{}",
    "–": "--{}",
    "—": "---{}",
    "’": "'{}",
    "‘": "`{}",
    "“": "``{}",
    "”": "''{}",
    "…": r"\dots{}",
    "\xa0": "~",
    "−": r"\ensuremath{-}",
    "×": r"\ensuremath{\times}",
    "·": r"\ensuremath{\cdot}",
    "≥": r"\ensuremath{\geq}",
    "←": r"\ensuremath{\leftarrow}",
    **{letter: rf"{{\{anyascii(letter)}}}" for letter in "ßæœøØłŁ"},
    "Æ": r"{\AE}",
    "Œ": r"{\OE}",
}
_GREEK_SYMBOLS = {"α": r"\ensuremath{\alpha}", "ρ": r"\ensuremath{\rho}"}
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)

# A token is a Greek word or one character, so a Greek letter is a math symbol only outside a word.
_TOKEN_PATTERN = re.compile(r"[\u0370-\u03ff]{2,}|.")


def escape_latex(text: str) -> str:
    text = unicodedata.normalize("NFC", escape_control_characters(text))
    segments: list[tuple[str, str | None]] = []
    for token in _TOKEN_PATTERN.findall(text):
        latex = _translate_token(token)
        # Adjacent unsupported tokens are transliterated together.
        extends_previous = latex is None and bool(segments) and segments[-1][1] is None
        segments.append((segments.pop()[0] + token if extends_previous else token, latex))
    return "".join(latex or _transliterate_text(segment) for segment, latex in segments)


def _translate_token(token: str) -> str | None:
    """Return the LaTeX source of `token`, or None if the standard fonts cannot typeset it."""
    if symbol := _SYMBOLS.get(token) or _GREEK_SYMBOLS.get(token):
        return symbol
    if token.isascii():
        return token
    decomposed = unicodedata.normalize("NFD", token)
    letter, accent = decomposed[0], decomposed[1:]
    if letter.isascii() and letter.isalpha() and accent in _ACCENTS:
        return rf"\{_ACCENTS[accent]}{{{letter}}}"
    return None


def _transliterate_text(text: str) -> str:
    return rf"\mioetext{{{text}}}{{{escape_latex(anyascii(text) or '?')}}}"
