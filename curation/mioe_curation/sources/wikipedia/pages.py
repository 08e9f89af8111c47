"""Reads pages from wikitext files, saved API responses and MediaWiki XML exports."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlencode

from mioe_curation.sources.wikipedia.xml_dump import iter_exported_pages
from mioe_ontologies.common.bounded_io import MEGABYTE, read_text, strip_compression_suffix
from mioe_ontologies.common.parser_limits import parse_json
from mioe_ontologies.errors import InputError

PAGE_SUFFIXES = (".wikitext", ".wiki", ".mediawiki", ".xml", ".json")
MAX_PAGE_BYTES = 4 * MEGABYTE
"""Twice Wikipedia's page size limit."""
MAX_RESPONSE_BYTES = 64 * MEGABYTE

_REDIRECT = re.compile(r"\s*#redirect\s*:?\s*(?:\[\[:?([^\[\]|]*))?", re.IGNORECASE)
_HTML_START = re.compile(r"\s*<(?:!doctype html|html)\b", re.IGNORECASE)
_ARTICLE_URL = re.compile(r"<?(?:https?://)?en\.(?:m\.)?wikipedia\.org/wiki/([^?#>]+).*")


@dataclass(frozen=True, slots=True)
class Page:
    title: str
    wikitext: str
    revision: str | None = None
    redirect: str | None = None
    """For a redirect, the target title, including any "#section"."""

    @property
    def url(self) -> str:
        title = self.title.replace(" ", "_")
        if self.revision:
            return (
                f"https://en.wikipedia.org/w/index.php?{urlencode({'title': title, 'oldid': self.revision})}"
            )
        return f"https://en.wikipedia.org/wiki/{quote(title)}"


def normalize_title(title: str) -> str:
    """Return `title` in MediaWiki's canonical form."""
    title = " ".join(unicodedata.normalize("NFC", title).partition("#")[0].replace("_", " ").split())
    first_character = title[:1].upper()
    return first_character + title[1:] if len(first_character) == 1 else title


def parse_title(cell: str) -> str | None:
    """Return the title in `cell`, which holds a title or an article URL."""
    url = _ARTICLE_URL.fullmatch(cell)
    return normalize_title(unquote(url[1])) if url else cell or None


def read_pages(path: Path, *, include_redirects: bool = False) -> Iterator[Page]:
    """Yield the articles in `path`. The title of a wikitext file is its file name."""
    return (page for page in _iter_file_pages(path) if include_redirects or page.redirect is None)


def iter_response_pages(response: Mapping[str, Any], *, include_redirects: bool = False) -> Iterator[Page]:
    """Yield the articles in an `action=query` or `action=parse` response of either format version."""
    return (page for page in _iter_all_response_pages(response) if include_redirects or page.redirect is None)


def _iter_file_pages(path: Path) -> Iterator[Page]:
    name = strip_compression_suffix(path)
    suffix = name.suffix.lower()
    if suffix == ".xml":
        for title, wikitext, revision in iter_exported_pages(path, MAX_PAGE_BYTES):
            yield _create_page(title, wikitext, revision)
    elif suffix == ".json":
        yield from _read_saved_response(path)
    else:
        title = name.stem if suffix in (*PAGE_SUFFIXES, ".txt") else name.name
        wikitext = read_text(path, MAX_PAGE_BYTES)
        if _HTML_START.match(wikitext):
            raise InputError(f"{path} contains HTML, not wikitext. Save the article with ?action=raw.")
        yield _create_page(unquote(title), wikitext, None)


def _iter_all_response_pages(response: Mapping[str, Any]) -> Iterator[Page]:
    for redirect in response.get("query", response.get("parse", {})).get("redirects", ()):
        section = f"#{redirect['tofragment']}" if redirect.get("tofragment") else ""
        yield Page(normalize_title(redirect["from"]), "", redirect=redirect["to"] + section)
    if "wikitext" in (parsed := response.get("parse", {})):
        text = parsed["wikitext"]
        yield _create_page(parsed["title"], text if isinstance(text, str) else text["*"], parsed.get("revid"))
    pages = response.get("query", {}).get("pages", [])
    for page in pages.values() if isinstance(pages, dict) else pages:
        if page.get("revisions") and not page.get("ns"):
            revision = max(page["revisions"], key=lambda revision: revision.get("revid", 0))
            slot = revision.get("slots", {}).get("main", revision)
            if (text := slot.get("content", slot.get("*"))) is not None:
                yield _create_page(page["title"], text, revision.get("revid", page.get("lastrevid")))


def _create_page(title: str, wikitext: str, revision: object) -> Page:
    redirect_match = _REDIRECT.match(wikitext)
    target = (redirect_match[1] or "").strip() if redirect_match else None
    return Page(normalize_title(title), wikitext, str(revision) if revision else None, target)


def _read_saved_response(path: Path) -> list[Page]:
    remedy = "Save the response to action=query&prop=revisions&rvprop=ids|content&rvslots=main&format=json."
    try:
        pages = list(_iter_all_response_pages(parse_json(read_text(path, MAX_RESPONSE_BYTES))))
    except ValueError as error:
        raise InputError(f"{path} is not valid JSON ({error}). {remedy}") from error
    except (AttributeError, KeyError, TypeError) as error:
        raise InputError(f"{path} is not a MediaWiki API response. {remedy}") from error
    if all(page.redirect is not None for page in pages):
        raise InputError(f"{path} contains no article wikitext. {remedy}")
    if any(len(page.wikitext) > MAX_PAGE_BYTES for page in pages):
        raise InputError(f"{path} contains a page of more than {MAX_PAGE_BYTES // MEGABYTE} MB. {remedy}")
    return pages
