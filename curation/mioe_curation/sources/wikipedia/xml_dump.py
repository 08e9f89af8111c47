"""Streams articles from a MediaWiki XML export or dump."""

from collections.abc import Iterator
from pathlib import Path
from xml.parsers import expat

from mioe_ontologies.common.bounded_io import MEGABYTE, open_dump
from mioe_ontologies.errors import InputError

MAX_DEPTH = 16

ExportedPage = tuple[str, str, int]
"""(title, wikitext, revision ID). The revision ID is 0 if absent."""


def iter_exported_pages(path: Path, max_page_bytes: int) -> Iterator[ExportedPage]:
    parser = _ExportParser(max_page_bytes)
    with open_dump(path) as stream:
        try:
            while chunk := stream.read(MEGABYTE):
                yield from parser.parse_chunk(chunk)
            yield from parser.parse_chunk(b"")
        except (expat.ExpatError, ValueError, LookupError) as error:
            raise InputError(
                f"{path} cannot be read as a MediaWiki export: {error}. Save it again from Special:Export."
            ) from error


class _ExportParser:
    """Incremental parser that buffers one page at a time, and only its latest revision."""

    _CAPTURED_PATHS = frozenset({"page/title", "page/ns", "page/revision/id", "page/revision/text"})

    def __init__(self, max_page_bytes: int) -> None:
        self._max_page_bytes = max_page_bytes
        self._parser = expat.ParserCreate()
        self._parser.buffer_text = True
        self._parser.StartDoctypeDeclHandler = self._reject_doctype
        self._parser.StartElementHandler = self._start_element
        self._parser.CharacterDataHandler = self._append_text
        self._parser.EndElementHandler = self._end_element
        self._open_elements: list[str] = []
        self._element_path = ""
        self._texts: dict[str, str] = {}
        self._latest_revision = (-1, "")
        self._completed_pages: list[ExportedPage] = []
        self._bytes_fed = self._last_tag_offset = 0

    def parse_chunk(self, chunk: bytes) -> list[ExportedPage]:
        """Parse `chunk` and return the completed pages. An empty chunk signals the end of the file."""
        self._parser.Parse(chunk, not chunk)
        self._bytes_fed += len(chunk)
        # Halve the byte count, because XML escaping makes a page longer than its text.
        self._check_size((self._bytes_fed - self._last_tag_offset) // 2)
        pages, self._completed_pages = self._completed_pages, []
        return pages

    def _reject_doctype(self, *_: object) -> None:
        raise ValueError("it has a DOCTYPE, which is not allowed in an export")

    def _start_element(self, name: str, _: object) -> None:
        if not self._open_elements and name not in ("mediawiki", "page"):
            raise ValueError(f"its root element is <{name}>, not <mediawiki>")
        if len(self._open_elements) >= MAX_DEPTH:
            raise ValueError(f"its elements nest more than {MAX_DEPTH} deep")
        self._open_elements.append(name)
        self._update_position()
        self._texts.pop(self._element_path, None)

    def _append_text(self, text: str) -> None:
        if self._element_path in self._CAPTURED_PATHS:
            self._texts[self._element_path] = accumulated = self._texts.get(self._element_path, "") + text
            self._check_size(len(accumulated))

    def _end_element(self, _: str) -> None:
        texts = self._texts
        if self._element_path == "page/revision":
            revision = int(texts.pop("page/revision/id", 0))
            if revision >= self._latest_revision[0] and "page/revision/text" in texts:
                self._latest_revision = (revision, texts.pop("page/revision/text"))
        elif self._element_path == "page":
            revision, wikitext = self._latest_revision
            if wikitext and texts.get("page/title") and int(texts.get("page/ns", 0)) == 0:
                self._completed_pages.append((texts["page/title"], wikitext, revision))
            self._texts, self._latest_revision = {}, (-1, "")
        self._open_elements.pop()
        self._update_position()

    def _update_position(self) -> None:
        self._element_path = "/".join(self._open_elements).removeprefix("mediawiki/")
        self._last_tag_offset = self._parser.CurrentByteIndex

    def _check_size(self, size: int) -> None:
        if size > self._max_page_bytes:
            raise ValueError(f"it contains a page of more than {self._max_page_bytes // MEGABYTE} MB")
