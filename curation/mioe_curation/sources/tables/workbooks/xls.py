"""Reads Excel 97-2003 workbooks with xlrd, which provides their number formats and merged cells."""

import io
import struct
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import xlrd
from openpyxl.styles.numbers import is_timedelta_format
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel

from mioe_curation.sources.tables.workbooks.number_formats import format_value
from mioe_curation.sources.tables.workbooks.sheets import MergedRange, Sheet, SheetBuilder


def read_xls(path: Path, data: bytes) -> list[Sheet]:
    builder = SheetBuilder(path)
    try:
        with xlrd.open_workbook(
            file_contents=data, formatting_info=True, on_demand=True, ragged_rows=True, logfile=io.StringIO()
        ) as workbook:
            return [_read_sheet(builder, workbook, index) for index in range(workbook.nsheets)]
    except (xlrd.XLRDError, xlrd.compdoc.CompDocError, struct.error, AssertionError) as error:
        raise ValueError(str(error)) from error


def _read_sheet(builder: SheetBuilder, workbook: Any, index: int) -> Sheet:
    sheet = workbook.sheet_by_index(index)
    workbook.unload_sheet(index)

    if sheet.visibility:
        # xlrd has already allocated the cells of a hidden sheet, so they count toward the limit.
        builder.record_size(sum(map(sheet.row_len, range(sheet.nrows))), 0)
        return Sheet(sheet.name, [], is_hidden=True)
    merged_ranges = (
        MergedRange(left + 1, top + 1, right, bottom) for top, bottom, left, right in sheet.merged_cells
    )
    return builder.build_sheet(sheet.name, _iter_rows(workbook, sheet), merged_ranges)


def _iter_rows(workbook: Any, sheet: Any) -> Iterator[tuple[int, list[str]]]:
    epoch = MAC_EPOCH if workbook.datemode else WINDOWS_EPOCH

    @lru_cache(maxsize=1 << 16)
    def format_cell(cell_type: int, value: Any, style_index: int) -> str:
        number_format = workbook.format_map[workbook.xf_list[style_index].format_key].format_str or "General"
        match cell_type:
            case xlrd.XL_CELL_ERROR:
                value = xlrd.error_text_from_code[value]
            case xlrd.XL_CELL_BOOLEAN:
                value = bool(value)
            case xlrd.XL_CELL_DATE:
                value = from_excel(value, epoch, timedelta=is_timedelta_format(number_format))
        return format_value(value, number_format)

    for row_index in range(sheet.nrows):
        cells = enumerate(zip(sheet.row_types(row_index), sheet.row_values(row_index), strict=True))
        yield (
            row_index + 1,
            [
                "" if value == "" else format_cell(cell_type, value, sheet.cell_xf_index(row_index, index))
                for index, (cell_type, value) in cells
            ],
        )
