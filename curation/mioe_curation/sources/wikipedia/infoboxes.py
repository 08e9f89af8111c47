"""Finds the infoboxes of a page and parses their fields."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from mioe_curation.sources.wikipedia.field_splitting import FieldEntry, has_unreadable_content, split_field
from mioe_curation.sources.wikipedia.renderer import MAX_NESTING, render_wikitext
from mioe_curation.sources.wikipedia.scanner import (
    MASK_CHARACTER,
    Span,
    find_lead_end,
    mask_opaque_spans,
    split_template,
    split_unbalanced_template,
)
from mioe_curation.sources.wikipedia.sentinels import FROM_WIKIDATA
from mioe_curation.sources.wikipedia.template_expansion import is_infobox_name

_OPENING = re.compile(r"\{\{([^{}|\[\]<>]{1,300}+)(?=\||\}\})")
_FIELD_NAME = re.compile(r"([^=|{}\[\]<>]*)=")
_FIELD_ON_NEXT_LINE = re.compile(r"\n[\s\0]*\Z")
_NON_INFOBOX_NAME = re.compile(
    r"cit|sfn|efn|ref|quot|image|photo|map|listen|sidebar|nav|list|ratings|reviews|chart|table|weather|climate"
    r"|multiple|hidden|series|campaign|succession|external|annotat|graph|timeline|contains|#"
)
_MIN_FIELD_COUNT = 4


@dataclass(frozen=True, slots=True)
class Field:
    raw: str
    entries: tuple[FieldEntry, ...] = ()
    unparsed: bool = False
    """Whether the field has content that could not be parsed. `entries` holds the remainder."""
    from_wikidata: bool = False
    """Whether the field transcludes a Wikidata value. It is not independent evidence, so `entries` omits it."""

    @property
    def has_content(self) -> bool:
        return bool(self.entries) or self.unparsed or self.from_wikidata


@dataclass(frozen=True, slots=True)
class Infobox:
    template: str
    fields: dict[str, Field]
    in_lead: bool
    """Whether the box is in the lead section. Later boxes often describe another topic, such as a soundtrack."""

    @property
    def unparsed(self) -> list[str]:
        return [name for name, field in self.fields.items() if field.unparsed]

    @property
    def from_wikidata(self) -> bool:
        """Whether the box fills its empty fields from Wikidata."""
        fetch_field = self.fields.get("fetchwikidata")
        fetches_wikidata = fetch_field is not None and fetch_field.raw.upper() not in ("", "NONE")
        return fetches_wikidata or "wikidata" in self.template.lower()


def read_infoboxes(wikitext: str) -> list[Infobox]:
    """Return the infoboxes in page order. An embedded box is returned as a separate box after its parent."""
    text = mask_opaque_spans(wikitext)
    lead_end_index = find_lead_end(text)
    return [
        Infobox(name, _parse_fields(wikitext, text, parts[1:]), parts[0][0] < lead_end_index)
        for name, parts in _iter_box_spans(text, lead_end_index)
    ]


def _iter_box_spans(text: str, lead_end_index: int) -> Iterator[tuple[str, list[Span]]]:
    # Nested or unclosed boxes are scanned repeatedly. The budget keeps the total work linear in the text length.
    scan_budget = MAX_NESTING * len(text)
    covered_end = 0
    for opening in _OPENING.finditer(text):
        start = opening.start()
        if (start >= lead_end_index or start < covered_end) and "box" not in opening[1].lower():
            continue
        name = " ".join(opening[1].replace(MASK_CHARACTER, "").replace("_", " ").split())
        has_box_name = is_infobox_name(name)
        if not has_box_name and (
            start >= lead_end_index or start < covered_end or not _has_box_layout(name, opening)
        ):
            continue
        parts = split_template(text, start)
        scan_budget -= (parts[-1][1] if parts else len(text)) - start
        if has_box_name or (
            parts and sum(bool(_FIELD_NAME.match(text, *part)) for part in parts) >= _MIN_FIELD_COUNT
        ):
            parts = parts or split_unbalanced_template(text, start)
            covered_end = max(covered_end, parts[-1][1])
            yield name, parts
        if scan_budget < 0:
            return


def _has_box_layout(name: str, opening: re.Match[str]) -> bool:
    """Return whether a template has one field per line and `name` is not a known non-infobox template."""
    is_multiline = _FIELD_ON_NEXT_LINE.search(opening[1]) or opening.string.startswith("|\n", opening.end())
    return bool(is_multiline) and not _NON_INFOBOX_NAME.search(name.lower())


def _parse_fields(wikitext: str, text: str, parts: list[Span]) -> dict[str, Field]:
    fields: dict[str, Field] = {}
    position = 0
    for start, end in parts:
        if name_match := _FIELD_NAME.match(text, start, end):
            name, start = " ".join(name_match[1].replace(MASK_CHARACTER, "").split()), name_match.end()
        else:
            position += 1
            name = str(position)
        field = _parse_field(name, wikitext[start:end].strip(), text[start:end])
        if name and (name_match or field.has_content):
            fields[name] = field
    return fields


def _parse_field(name: str, raw: str, text: str) -> Field:
    rendered = render_wikitext(text).replace("FETCH_WIKIDATA", FROM_WIKIDATA)
    if not rendered:
        return Field(raw)
    return Field(
        raw, split_field(rendered, name), has_unreadable_content(rendered), FROM_WIKIDATA in rendered
    )
