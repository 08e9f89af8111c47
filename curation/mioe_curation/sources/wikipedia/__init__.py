"""Extracts infobox values and context sentences from English Wikipedia wikitext."""

from mioe_curation.sources.wikipedia.claims import extract_page_facts
from mioe_curation.sources.wikipedia.infoboxes import Field, Infobox, read_infoboxes
from mioe_curation.sources.wikipedia.pages import (
    PAGE_SUFFIXES,
    Page,
    iter_response_pages,
    normalize_title,
    read_pages,
)

__all__ = [
    "PAGE_SUFFIXES",
    "Field",
    "Infobox",
    "Page",
    "extract_page_facts",
    "iter_response_pages",
    "normalize_title",
    "read_infoboxes",
    "read_pages",
]
