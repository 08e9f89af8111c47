"""Reads XLSX workbooks with openpyxl."""

import io
import re
import warnings
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from openpyxl.reader.excel import ExcelReader
from openpyxl.utils.cell import range_boundaries

from mioe_curation.sources.tables.workbooks.number_formats import format_value
from mioe_curation.sources.tables.workbooks.sheets import (
    MergedRange,
    Sheet,
    SheetBuilder,
    build_formula_error,
    open_archive,
)

_MERGED_RANGE = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_UNCALCULATED_FORMULA = re.compile(rb'<c r="(\w+)"(?![^<>]*t="str")[^<>]*><f[^<]*</f>(?:<v ?/>|<v></v>)?</c>')


def read_xlsx(path: Path, data: bytes) -> list[Sheet]:
    with open_archive(path, data) as archive, warnings.catch_warnings(action="ignore"):
        excel_reader = ExcelReader(io.BytesIO(data), read_only=True, data_only=True)
        excel_reader.read()
        sheets = zip(excel_reader.wb.worksheets, _list_worksheet_members(excel_reader), strict=True)
        builder = SheetBuilder(path)
        return [
            _read_sheet(builder, sheet, archive.read(member))
            if sheet.sheet_state == "visible"
            else Sheet(sheet.title, [], is_hidden=True)
            for sheet, member in sheets
        ]


def _list_worksheet_members(excel_reader: Any) -> list[str]:
    """Return the archive member of each worksheet, in workbook order, from the workbook's relationships."""
    return [
        relationship.target
        for _, relationship in excel_reader.parser.find_sheets()
        if relationship.target in excel_reader.valid_files and "chartsheet" not in relationship.Type
    ]


def _read_sheet(builder: SheetBuilder, sheet: Any, xml: bytes) -> Sheet:
    """Read `sheet`. openpyxl's read-only mode hides merged cells and uncalculated formulas, so search `xml`."""
    if formula := _UNCALCULATED_FORMULA.search(xml):
        raise build_formula_error(builder.path, sheet.title, formula[1].decode())
    sheet.reset_dimensions()  # Some programs declare dimensions that omit rows.
    merged_ranges = (MergedRange(*range_boundaries(name.decode())) for name in _MERGED_RANGE.findall(xml))
    return builder.build_sheet(sheet.title, _iter_rows(sheet), merged_ranges)


def _iter_rows(sheet: Any) -> Iterator[tuple[int, list[str]]]:
    # The cache keeps one copy of a shared string.
    format_cached = lru_cache(maxsize=1 << 16, typed=True)(format_value)
    for row_number, row in enumerate(sheet.iter_rows(), 1):
        cells = ["" if cell.value is None else format_cached(cell.value, cell.number_format) for cell in row]
        yield row_number, cells
