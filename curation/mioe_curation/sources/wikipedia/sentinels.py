"""Control characters that encode structure in rendered text. Masking removes them from the input."""

import re

CONTROL_CHARACTERS = "".join(
    char for char in map(chr, (*range(0x20), *range(0x7F, 0xA0))) if char not in "\t\n\r"
)
"""Never displayed on a page, whether literal, escaped or percent-encoded."""

BREAK = "\1"
"""Separates list items."""
UNREADABLE = "\2"
FROM_WIKIDATA = "\3"
BOUNDARY = "\7"
"""Marks removed markup during rendering, so that the text on its two sides is not joined into one value."""

LINK = re.compile("\4([^\4\5]*)\5([^\4\6]*)\6")
"""Matches an encoded link, capturing its target and display text."""


def encode_link(target: str, display: str) -> str:
    return BREAK.join(
        f"\4{strip_links(target).replace(BREAK, '')}\5{line}\6" for line in strip_links(display).split(BREAK)
    )


def strip_links(text: str) -> str:
    return LINK.sub(r"\2", text) if "\4" in text else text


def has_broken_link(text: str) -> bool:
    """Return whether `text` contains a truncated link."""
    return not {"\4", "\5", "\6"}.isdisjoint(strip_links(text))
