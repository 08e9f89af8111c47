"""Splits a rendered field into entries."""

import re
from dataclasses import dataclass

from mioe_curation.dates import CALENDAR_NOTE_PATTERN, MONTH_PATTERN
from mioe_curation.sources.wikipedia.pages import normalize_title
from mioe_curation.sources.wikipedia.sentinels import (
    BREAK,
    FROM_WIKIDATA,
    LINK,
    UNREADABLE,
    has_broken_link,
    strip_links,
)

_BULLETS = re.compile(rf"{BREAK}|\s[·•]\s")
_CONJUNCTION = re.compile(r"[\s,;/&·•]*(?:and|or)?\s*")
_SEPARATOR = re.compile(r"[,;]\s*(?:and |& )?|/|\s(?:and|&)\s")
_ADDRESS_SEPARATOR = re.compile(r",\s")
_PARENTHETICAL = re.compile(r"\s?\([^()]*\)")
_UNREADABLE_PARENTHETICAL = re.compile(rf"\s?\([^(){UNREADABLE}]*{UNREADABLE}[^()]*\)")
_INCOMPLETE_ENDING = re.compile(r"(?:\b(?:of|the|and|or|in|by|to|at|from|c\.)|[-–,:(/])$")
_TRAILING_PREPOSITION = re.compile(r"\w (?:of|the|in|at|from|with)$")
_LEADING_PREPOSITION = re.compile(r"(?:of|from|for|under) ")
_TWO_LINKS = re.compile(rf"{LINK.pattern} {LINK.pattern}$")
_YEAR = re.compile(r"\d+(?: BCE?| AD| CE)?(?: ?\(.*\))?")
# The two lines of a date that breaks before its year, with an optional note on the other calendar.
_MONTH_OR_DAY_ENDING = re.compile(rf"\b{MONTH_PATTERN}(?: \d\d?)?\x06?(?:{CALENDAR_NOTE_PATTERN})?,?$")
_YEAR_START = re.compile(r"\d{3,4}\b")
_LOOKBEHIND_LENGTH = 200
_LOCATION_KEYWORDS = re.compile(
    r"\b(?:(?:birth|death|home|resting)?(?:place|town)|locations?|headquarters|hq|origin|residence|address|venue"
    r"|site|buried|burial|seat|city|capital|founded|foundation|born|died|assembly|ground|builder|stadium)\d*\b"
)


@dataclass(frozen=True, slots=True)
class FieldEntry:
    """One list item of a field."""

    marked_text: str
    """The text, including link sentinels."""

    @property
    def text(self) -> str:
        return (
            " ".join(strip_links(self.marked_text).replace("()", "").split())
            .removeprefix("- ")
            .strip(",;•· ")
        )

    @property
    def links(self) -> list[tuple[str, str]]:
        """The (target, display text) pair of each link."""
        return [
            (normalize_title(target), " ".join(display_text.split()))
            for target, display_text in LINK.findall(self.marked_text)
        ]

    def strip_parentheticals(self) -> FieldEntry:
        """Remove parentheticals outside links, unless the result would be empty."""
        masked_text = _mask_links(self.marked_text)
        marked_text = self.marked_text
        for parenthetical in reversed(list(_PARENTHETICAL.finditer(masked_text))):
            marked_text = marked_text[: parenthetical.start()] + marked_text[parenthetical.end() :]
        return FieldEntry(marked_text) if marked_text.strip() else self

    def split_label(self) -> tuple[FieldEntry | None, FieldEntry]:
        """Split at the first colon outside links into (label, value). The label is None if there is none."""
        index = _mask_links(self.marked_text).find(":")
        if index < 0 or not self.marked_text[index + 1 : index + 2].isspace():
            return None, self
        return FieldEntry(self.marked_text[:index]), FieldEntry(self.marked_text[index + 1 :])

    def split_items(self) -> list[FieldEntry]:
        """Split at commas, semicolons, slashes and conjunctions outside links and parentheses."""
        return self._split(_SEPARATOR)

    def split_address(self) -> list[FieldEntry]:
        """Split at commas outside links and parentheses."""
        return self._split(_ADDRESS_SEPARATOR)

    def _split(self, separator_pattern: re.Pattern[str]) -> list[FieldEntry]:
        masked_text = _PARENTHETICAL.sub(
            lambda parenthetical: "x" * len(parenthetical[0]), _mask_links(self.marked_text)
        )
        boundaries = [
            0,
            *(index for separator in separator_pattern.finditer(masked_text) for index in separator.span()),
            len(masked_text),
        ]
        parts = (
            FieldEntry(self.marked_text[start:end])
            for start, end in zip(boundaries[::2], boundaries[1::2], strict=True)
        )
        return [part for part in parts if part.text]


def is_location_field(field_name: str) -> bool:
    """Return whether `field_name` denotes a location, in which commas separate address parts, not list items."""
    return _LOCATION_KEYWORDS.search(split_field_name(field_name)) is not None


def split_field_name(field_name: str) -> str:
    return re.sub(r"[_-]|(?<=[a-z])(?=[A-Z])", " ", field_name).lower()


def has_unreadable_content(rendered: str) -> bool:
    """Return whether `rendered` has unreadable content outside parentheses, which often hold a computed age."""
    return UNREADABLE in rendered and UNREADABLE in (
        _UNREADABLE_PARENTHETICAL.sub("", rendered).strip() or UNREADABLE
    )


def split_field(rendered: str, field_name: str) -> tuple[FieldEntry, ...]:
    """Split `rendered` into entries, omitting Wikidata values and entries affected by unreadable content."""
    lines: list[str] = []
    is_location = is_location_field(field_name)
    for line in _split_lines(rendered):
        if lines and _is_continuation(lines[-1], line, is_location):
            lines[-1] += line if line.startswith(",") else f" {line}"
        else:
            lines.append(line)
    entries = (FieldEntry(_strip_unreadable(line)) for line in lines if FROM_WIKIDATA not in line)
    content_entries = (entry for entry in entries if not _CONJUNCTION.fullmatch(entry.text))
    return tuple(
        part for entry in content_entries for part in ([entry] if is_location else _split_linked_items(entry))
    )


def _split_lines(rendered: str) -> list[str]:
    boundaries = [
        0,
        *(index for bullet in _BULLETS.finditer(_mask_links(rendered)) for index in bullet.span()),
        len(rendered),
    ]
    lines = (
        rendered[start:end].strip() for start, end in zip(boundaries[::2], boundaries[1::2], strict=True)
    )
    return [line for line in lines if line]


def _is_continuation(previous: str, line: str, is_location: bool) -> bool:
    """Return whether the break between `previous` and `line` is only for layout."""
    previous = previous[-_LOOKBEHIND_LENGTH:]
    if previous.rfind("(") > previous.rfind(")") and ")" in line:
        return True
    if (
        line.startswith(",")
        or _PARENTHETICAL.fullmatch(_mask_links(line))
        or (is_location and previous.endswith(","))
    ):
        return True
    if _YEAR_START.match(strip_links(line)) and _MONTH_OR_DAY_ENDING.search(previous):
        return True
    # A phrase of adjacent links, such as "[[Federal]] [[parliamentary]]", continues in lowercase.
    if _TWO_LINKS.search(previous) and strip_links(line)[:1].islower():
        return True
    return bool(_TRAILING_PREPOSITION.search(previous) or _LEADING_PREPOSITION.match(line))


def _strip_unreadable(line: str) -> str:
    """Strip a trailing unknown template, which is almost always a footnote. One elsewhere voids the line."""
    if UNREADABLE not in line:
        return line
    text = _UNREADABLE_PARENTHETICAL.sub("", line).rstrip(f"{UNREADABLE} \n")
    return "" if UNREADABLE in text or has_broken_link(text) or _INCOMPLETE_ENDING.search(text) else text


def _split_linked_items(entry: FieldEntry) -> list[FieldEntry]:
    """Split `entry` if every item is a link, as in "[[Rock]], [[pop]]". A linked date is not a list."""
    parts = entry.split_items() if len(entry.links) > 1 else []
    all_linked = all(LINK.fullmatch(part.strip_parentheticals().marked_text.strip()) for part in parts)
    return parts if parts and all_linked and not _YEAR.fullmatch(parts[-1].text) else [entry]


def _mask_links(marked_text: str) -> str:
    """Replace each link with filler of the same length, so that patterns cannot match inside links."""
    return LINK.sub(lambda link: "x" * len(link[0]), marked_text)
