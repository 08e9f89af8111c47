"""The export formats that are one file: the curated graph, and corrections for Wikidata."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from mioe_curation.export import mismatch_finder, quickstatements
from mioe_curation.export.corrections import format_corrections
from mioe_curation.export.graph_records import read_graph_records
from mioe_curation.export.overwrite_check import CHECKSUM_FILENAME, check_file_replaceable, format_checksum
from mioe_curation.export.release import Release
from mioe_curation.export.selection import ExportOptions, select_classes, validate_axioms
from mioe_curation.store.catalogue_store import read_records
from mioe_curation.store.fact_reading import find_facts
from mioe_db.queries.facts import Filter
from mioe_db.sql import Connection
from mioe_ontologies.common.atomic_write import recover_directory, write_directory_atomically
from mioe_ontologies.errors import NotFoundError
from mioe_ontologies.model import BenchmarkClass

FileFormat = Literal["rdf", "mismatch-finder", "quickstatements"]
FILE_FORMATS: tuple[FileFormat, ...] = get_args(FileFormat)

_FILENAMES: dict[FileFormat, str] = {
    "rdf": "dataset.ttl",
    "mismatch-finder": "mismatches.csv",
    "quickstatements": "quickstatements.tsv",
}


@dataclass(frozen=True, slots=True)
class FileExport:
    filename: str
    facts: int
    """The number of facts in the file."""
    held_back: dict[str, int]
    """The number of corrections that the format cannot express, by reason."""


def export_file(
    connection: Connection,
    file_format: FileFormat,
    output_directory: Path | None,
    options: ExportOptions,
    release: Release,
) -> FileExport:
    """Write the file of `file_format` and its checksum to `output_directory`. None only counts the contents."""
    if file_format not in FILE_FORMATS:
        raise NotFoundError(f"There is no file format {file_format!r}. Use one of {', '.join(FILE_FORMATS)}.")
    if output_directory is None:
        return _build_file(connection, file_format, options, release)[0]
    output_directory, filename = output_directory.resolve(), _FILENAMES[file_format]
    recover_directory(output_directory, lambda backup: (backup / filename).is_file())
    check_file_replaceable(output_directory, filename)
    summary, blocks = _build_file(connection, file_format, options, release)
    with write_directory_atomically(output_directory, replace=True) as temporary_directory:
        path = temporary_directory / filename
        with path.open("w", encoding="utf-8", newline="") as file:
            file.writelines(blocks)
        (temporary_directory / CHECKSUM_FILENAME).write_bytes(format_checksum(path).encode())
        check_file_replaceable(output_directory, filename)
    return summary


def _build_file(
    connection: Connection, file_format: FileFormat, options: ExportOptions, release: Release
) -> tuple[FileExport, Iterable[str]]:
    axioms, filename = validate_axioms(options.axioms), _FILENAMES[file_format]
    all_keys = {
        (item.axiom, item.name) for item in read_records(connection, BenchmarkClass) if item.axiom in axioms
    }
    class_keys = select_classes(all_keys, options.classes)
    status = None if file_format == "rdf" else "decided"
    facts = find_facts(connection, Filter(status, classes=tuple(name for _, name in class_keys)))
    facts = [fact for fact in facts if (fact.axiom, fact.class_name) in class_keys]
    facts.sort(key=lambda fact: (fact.axiom, fact.class_name, fact.subject, fact.attribute))
    if file_format == "rdf":
        from mioe_curation.export.turtle import iter_turtle  # pyoxigraph is slow to import.

        records = read_graph_records(connection, class_keys, facts)
        return FileExport(filename, len(facts), {}), iter_turtle(records, facts, release)
    module = mismatch_finder if file_format == "mismatch-finder" else quickstatements
    lines, fact_count, omitted_counts = format_corrections(connection, facts, module.format_lines)
    return FileExport(filename, fact_count, dict(sorted(omitted_counts.items()))), [module.HEADER, *lines]
