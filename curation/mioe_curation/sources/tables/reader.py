"""Reads the tables of a file in any supported format."""

import csv
import io
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from mioe_curation.sources.tables.cell_parsing import normalize_cell
from mioe_curation.sources.tables.column_names import normalize_titles
from mioe_curation.sources.tables.headers import (
    HEADER_SEARCH_ROWS,
    HeaderPredicate,
    Row,
    Table,
    build_tables,
    count_columns,
    count_distinct_cells,
    find_header_index,
)
from mioe_curation.sources.tables.json_reader import convert_json_cell, iter_json_records
from mioe_curation.sources.tables.limits import MAX_COLUMNS, check_cell_count, check_shape
from mioe_ontologies.common.bounded_io import read_any_text, strip_compression_suffix
from mioe_ontologies.errors import InputError

__all__ = ["SUFFIXES", "Table", "read_tables"]

_WORKBOOK_SUFFIXES = frozenset({".xlsx", ".xlsm", ".xls", ".ods"})
SUFFIXES = _WORKBOOK_SUFFIXES | {".csv", ".tsv", ".tab", ".txt", ".jsonl", ".ndjson"}


def read_tables(
    path: Path, is_header: HeaderPredicate, encoding: str | None = None, notes: list[str] | None = None
) -> list[Table]:
    """Read the tables in `path` whose normalized titles satisfy `is_header`.

    If `encoding` is None, it is detected. If there is a table, whatever is left out is added to `notes`.
    """
    suffix = strip_compression_suffix(path).suffix.lower()
    file_notes: list[str] = []
    if suffix in _WORKBOOK_SUFFIXES:
        tables = _read_workbook_tables(path, suffix, is_header, file_notes)
    else:
        text = read_any_text(path, encoding, file_notes)
        if suffix in (".jsonl", ".ndjson", ".json"):
            tables = _read_json_tables(path, text, is_header)
        else:
            tables = _read_delimited_tables(path, text, is_header, file_notes)
    if tables and notes is not None:
        notes += file_notes
    return tables


def _read_workbook_tables(
    path: Path, suffix: str, is_header: HeaderPredicate, notes: list[str]
) -> list[Table]:
    from mioe_curation.sources.tables.workbooks.reader import read_sheets  # openpyxl is slow to import.

    tables = []
    for sheet in read_sheets(path, suffix):
        location = f"{path}, sheet {sheet.name}"
        sheet_tables = build_tables(location, sheet.rows, is_header, notes)
        tables += sheet_tables
        if sheet.is_hidden:
            notes.append(f"{location}: skipped, because the sheet is hidden. Unhide it to import it.")
        elif sheet.rows and not sheet_tables:
            notes.append(
                f"{location}: skipped, because none of its first {HEADER_SEARCH_ROWS} rows is a header. "
                "Name its columns `subject` and `class`, or pass --class NAME instead of a class column."
            )
    return tables


def _read_delimited_tables(
    path: Path, text: str, is_header: HeaderPredicate, notes: list[str]
) -> list[Table]:
    """Parse `text` with the delimiter that yields the widest header."""
    headers = {}
    for delimiter in ",\t;|":
        try:
            leading_rows = list(
                islice(_parse_delimited_rows(text[: 1 << 16], delimiter, strict=False), HEADER_SEARCH_ROWS)
            )
        except csv.Error:
            continue
        if (header_index := find_header_index(leading_rows, is_header)) is not None:
            headers[delimiter] = leading_rows[header_index][1]
    if not headers:
        return []
    delimiter = max(headers, key=lambda delimiter: count_distinct_cells(headers[delimiter]))
    # Check the limits by counting characters, which is much faster than parsing.
    check_shape(path, text.count("\n"), count_columns(headers[delimiter]))
    check_cell_count(path, text.count(delimiter))
    rows: list[Row] = []
    try:
        rows.extend(_parse_delimited_rows(text, delimiter, strict=True))
    except csv.Error as error:
        if delimiter != "\t":
            limit_message = (
                f"a cell has more than {csv.field_size_limit():,} characters, or a quote is unclosed"
            )
            raise InputError(
                f"{path}, after line {rows[-1][0] if rows else 0}: "
                f"{limit_message if 'limit' in str(error) else error}. "
                'Close the quote, and write a quote inside a quoted value as "".'
            ) from error
        # Spreadsheets quote TSV like CSV. Most other programs write quotes literally, so retry without quoting.
        lines = ([normalize_cell(cell) for cell in line.split("\t")] for line in text.split("\n"))
        rows = [(line_number, cells) for line_number, cells in enumerate(lines, 1) if any(cells)]
    return build_tables(str(path), rows, is_header, notes, delimiter)


def _parse_delimited_rows(text: str, delimiter: str, *, strict: bool) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=strict)
    for row in reader:
        if any(cells := [normalize_cell(cell) for cell in row]):
            yield reader.line_num, cells


def _read_json_tables(path: Path, text: str, is_header: HeaderPredicate) -> list[Table]:
    """Build a table with one column per distinct key."""
    object_count = text.count("{")
    records = []
    keys: dict[str, None] = {}
    for line_number, record in iter_json_records(path, text):
        records.append((line_number, record))
        keys |= dict.fromkeys(record)
        if len(keys) > MAX_COLUMNS and not is_header(normalize_titles(list(keys))):
            return []
        check_shape(path, object_count, len(keys) or 1)
    if not is_header(normalize_titles(list(keys))):
        return []
    table = Table(str(path), [normalize_cell(key.encode(errors="replace").decode()) for key in keys], [])
    for line_number, record in records:
        try:
            if any(cells := [convert_json_cell(record.get(key)) for key in keys]):
                table.rows.append((line_number, cells))
        except ValueError as error:
            raise InputError(
                f"{table.format_location(line_number)}: {error}. Use strings, numbers or arrays of them."
            ) from error
    return [table]
