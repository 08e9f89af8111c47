"""Finds input files and detects their formats."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from mioe_curation.sources.ravel import is_ravel_file
from mioe_curation.sources.tables import reader
from mioe_curation.sources.wikipedia import PAGE_SUFFIXES
from mioe_curation.workspace import Workspace
from mioe_ontologies.common.bounded_io import read_file_prefix, strip_compression_suffix
from mioe_ontologies.errors import InputError, NotFoundError
from mioe_ontologies.rdf import parsers

FileFormat = Literal["ontology", "table", "entities", "pages", "ravel"]

_ENTITY_SIGNATURE = re.compile(
    r'"entities"\s*:\s*\{\s*"[QP]\d|"mainsnak"\s*:|"type"\s*:\s*"(item|property)"\s*,\s*"(id|datatype|labels)"'
    r'|\{\s*"language"\s*:\s*"[a-z-]+"\s*,\s*"value"'
)
_JSON_SIGNATURES: dict[FileFormat, re.Pattern[str]] = {
    "entities": _ENTITY_SIGNATURE,
    # JSON-LD or OBO Graphs.
    "ontology": re.compile(r'"@(?:context|graph|id)"\s*:|"graphs"\s*:\s*\[\s*\{'),
    "pages": re.compile(r'"(?:revisions|wikitext)"\s*:\s*[\[{"]'),
    # An array of objects, or a complete object on the first line.
    "table": re.compile(r"\A\s*+(?:\[\s*\{|\{[^\r\n]*\}[\r\n])"),
}
_RDF_OR_OWL = re.compile(r"22-rdf-syntax-ns#|/2002/07/owl#")


class InputFile(NamedTuple):
    path: Path
    is_explicit: bool
    """Whether the user passed this file itself, rather than a directory that contains it."""


def find_files(paths: Iterable[Path]) -> list[InputFile]:
    """Return each file once, ordered by `paths` and then by name."""
    files: dict[Path, InputFile] = {}
    for path in paths:
        if path.is_dir():
            for file in _iter_directory_files(path):
                files.setdefault(file.resolve(), InputFile(file, is_explicit=False))
        elif path.is_file():
            files[path.resolve()] = InputFile(path, is_explicit=True)
        else:
            remedy = "Download it first" if re.match("https?:", str(path)) else "Check the path"
            raise NotFoundError(f"{path} is not a file or a directory. {remedy}.")
    return list(files.values())


def _iter_directory_files(root: Path) -> Iterator[Path]:
    """Yield the files under `root`, skipping workspaces, hidden files, Office lock files and directory symlinks."""

    def filter_names(names: list[str]) -> list[str]:
        return sorted(name for name in names if not name.startswith((".", "~$", "__MACOSX")))

    def raise_listing_error(error: OSError) -> None:
        raise InputError(f"{error.filename} cannot be listed: {error.strerror}. Check its permissions.")

    for directory, subdirectories, file_names in os.walk(root, onerror=raise_listing_error):
        subdirectories[:] = [
            name for name in filter_names(subdirectories) if not Workspace.exists(Path(directory, name))
        ]
        yield from filter(Path.is_file, (Path(directory, name) for name in filter_names(file_names)))


def detect_format(file: InputFile) -> FileFormat | None:
    """Detect the format by suffix, and by content if several formats share the suffix."""
    path = file.path
    suffix = strip_compression_suffix(path).suffix.lower()
    if is_ravel_file(path):
        return "ravel"
    if suffix in (".jsonl", ".ndjson") and _ENTITY_SIGNATURE.search(read_file_prefix(path)):
        return "entities"
    if suffix == ".json":
        prefix = read_file_prefix(path)
        # For an explicit file with no signature, the table reader gives the most specific error.
        fallback: FileFormat | None = "table" if file.is_explicit else None
        return next(
            (file_format for file_format, signature in _JSON_SIGNATURES.items() if signature.search(prefix)),
            fallback,
        )
    if suffix == ".xml":
        prefix = read_file_prefix(path)
        return "pages" if "<mediawiki" in prefix else "ontology" if _RDF_OR_OWL.search(prefix) else None
    if suffix in parsers.SUFFIXES:
        return "ontology"
    if suffix in PAGE_SUFFIXES:
        return "pages"
    return "table" if suffix in reader.SUFFIXES and (file.is_explicit or suffix != ".txt") else None
