"""The rows, merged ranges and size limits that all workbook formats share."""

import io
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from mioe_curation.sources.tables.cell_parsing import CaptionCell
from mioe_curation.sources.tables.limits import check_cell_count
from mioe_ontologies.common.bounded_io import DEFAULT_LIMIT, MEGABYTE
from mioe_ontologies.errors import InputError

MAX_ROWS = 1 << 20
"""The row limit of Excel and LibreOffice."""

CORRUPTION_ERRORS = (
    *(zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError, ArithmeticError),
    *(LookupError, ValueError, TypeError, AttributeError, SyntaxError),
)


class Sheet(NamedTuple):
    name: str
    rows: list[tuple[int, list[str]]]
    """The non-empty rows and their numbers. A hidden sheet is not read, and has none."""
    is_hidden: bool = False


class MergedRange(NamedTuple):
    """Inclusive column and row numbers, which start at 1."""

    left: int
    top: int
    right: int
    bottom: int


@contextmanager
def open_archive(path: Path, data: bytes) -> Iterator[zipfile.ZipFile]:
    """Open the ZIP archive `data`, after checking its decompressed size."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        _check_uncompressed_size(path, sum(member.file_size for member in archive.infolist()))
        # `testzip` reads in chunks, so it detects a member that understates its size in constant memory.
        if damaged_member := archive.testzip():
            raise ValueError(f"{damaged_member} is damaged")
        yield archive


def _check_uncompressed_size(path: Path, size: int) -> None:
    if size > DEFAULT_LIMIT:
        raise InputError(f"{path} decompresses to more than {DEFAULT_LIMIT // MEGABYTE} MB. Split it.")


def check_row_number(sheet_name: str, row_number: int) -> None:
    if row_number > MAX_ROWS:
        raise ValueError(f"sheet {sheet_name} has more than {MAX_ROWS:,} rows")


class SheetBuilder:
    """Enforces size limits while reading: a few bytes can address a distant cell, merge many or repeat a string."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._cell_count = self._character_count = 0

    def record_size(self, cell_count: int, character_count: int) -> None:
        self._cell_count += cell_count
        self._character_count += character_count
        check_cell_count(self.path, self._cell_count)
        _check_uncompressed_size(self.path, self._character_count)

    def build_sheet(
        self, name: str, rows: Iterable[tuple[int, list[str]]], merged_ranges: Iterable[MergedRange]
    ) -> Sheet:
        """Collect the non-empty `rows`, then repeat each of `merged_ranges` in all cells that it covers."""
        cells_by_row = {}
        for row_number, cells in rows:
            check_row_number(name, row_number)
            self.record_size(len(cells) or 1, sum(map(len, cells)))
            if any(cells):
                cells_by_row[row_number] = cells
        last_row_number = max(cells_by_row, default=0)
        # From the top down, so that a row is complete before it is tested for being a caption.
        for merged_range in sorted(merged_ranges, key=lambda merged_range: merged_range.top):
            self._fill_range(cells_by_row, merged_range, last_row_number)
        return Sheet(name, list(cells_by_row.items()))

    def _fill_range(
        self, cells_by_row: dict[int, list[str]], merged_range: MergedRange, last_row_number: int
    ) -> None:
        left, top, right, bottom = merged_range
        top_cells = cells_by_row.get(top, [])
        if len(top_cells) < left or not (cell := top_cells[left - 1]):
            return
        row_numbers, width = range(top, min(bottom, last_row_number) + 1), right - left + 1
        self.record_size(len(row_numbers) * right, len(row_numbers) * width * len(cell))
        rows = list(filter(None, map(cells_by_row.get, row_numbers)))
        if width > 1 and len(rows) == 1 and top_cells.count("") == len(top_cells) - 1:
            top_cells[left - 1] = CaptionCell(cell)
            return
        for cells in rows:
            cells += [""] * (right - len(cells))
            cells[left - 1 : right] = [cell] * width


def build_formula_error(path: Path, sheet_name: str, cell_name: str) -> InputError:
    return InputError(
        f"{path}, sheet {sheet_name}, cell {cell_name}: the formula has no saved result. "
        "Open the workbook in a spreadsheet program and save it."
    )
