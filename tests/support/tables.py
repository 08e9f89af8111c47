"""Reads fact tables, and writes the same sheets in each workbook format."""

import csv
import datetime
import io
from dataclasses import dataclass, field

import openpyxl
import xlwt
from odf import opendocument, style, table, text
from openpyxl.utils.cell import range_boundaries

from mioe_curation.sources.tables.claims import TableOptions, read_facts
from mioe_curation.sources.tables.column_roles import is_fact_header
from mioe_curation.sources.tables.name_index import NameIndex
from mioe_curation.sources.tables.reader import read_tables
from mioe_ontologies.model import Catalogue


def read_table_facts(path, existing=None, notes=None, **option_values):
    options = TableOptions(**option_values)
    notes = [] if notes is None else notes
    has_default_class = options.class_name is not None
    tables = read_tables(
        path, lambda keys: is_fact_header(keys, has_default_class=has_default_class), options.encoding, notes
    )
    return read_facts(tables, "table:t", NameIndex(existing or Catalogue()), options, notes)


def get_value_texts(catalogue):
    return {
        (claim.class_name, claim.subject, claim.attribute): [value.text for value in claim.values]
        for claim in catalogue.claims
    }


def read_column(path, title, cells, existing=None):
    """Write `cells` as a CSV column at `path`. Return its type, the values of each cell, and the notes."""
    with path.open("w", encoding="utf-8", newline="") as file:
        rows = ([f"s{index}", "c", cell] for index, cell in enumerate(cells))
        csv.writer(file).writerows([["subject", "class", title], *rows])
    catalogue = read_table_facts(path, existing, notes := [])
    return catalogue.attributes[0].type, list(get_value_texts(catalogue).values()), notes


@dataclass(frozen=True)
class Formatted:
    """A cell with an Excel number format, and the text that a spreadsheet displays for it."""

    value: object
    number_format: str
    display_text: str


@dataclass
class SheetSpec:
    name: str
    rows: list
    merged_ranges: list[str] = field(default_factory=list)
    is_hidden: bool = False

    def iter_cells(self):
        """Yield (row index, column index, `Formatted`) for each non-empty cell."""
        for row_index, row in enumerate(self.rows):
            for column_index, cell in enumerate(row):
                if cell not in (None, ""):
                    is_formatted = isinstance(cell, Formatted)
                    yield (
                        row_index,
                        column_index,
                        cell if is_formatted else Formatted(cell, "General", str(cell)),
                    )


def _write_xlsx(sheets, file):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for spec in sheets:
        sheet = workbook.create_sheet(spec.name)
        sheet.sheet_state = "hidden" if spec.is_hidden else "visible"
        for row_index, column_index, cell in spec.iter_cells():
            sheet.cell(row_index + 1, column_index + 1, cell.value).number_format = cell.number_format
        for merged_range in spec.merged_ranges:
            sheet.merge_cells(merged_range)
    workbook.save(file)


def _write_xls(sheets, file):
    workbook = xlwt.Workbook()
    for spec in sheets:
        sheet = workbook.add_sheet(spec.name)
        sheet.visibility = int(spec.is_hidden)
        for row_index, column_index, cell in spec.iter_cells():
            value = cell.value
            if isinstance(value, datetime.timedelta):
                value /= datetime.timedelta(days=1)
            sheet.write(row_index, column_index, value, xlwt.easyxf(num_format_str=cell.number_format))
        for left, top, right, bottom in map(range_boundaries, spec.merged_ranges):
            sheet.merged_ranges.append((top - 1, bottom - 1, left - 1, right - 1))
    workbook.save(file)


def _create_ods_cell(cell):
    match cell.value:
        case bool():
            attributes = {"valuetype": "boolean", "booleanvalue": str(cell.value).lower()}
        case int() | float():
            is_percentage = cell.number_format.endswith(("0%", "#%"))
            attributes = {"valuetype": "percentage" if is_percentage else "float", "value": cell.value}
        case datetime.date():
            attributes = {"valuetype": "date", "datevalue": cell.value.isoformat()}
        case datetime.time() | datetime.timedelta():
            attributes = {"valuetype": "time", "timevalue": "PT0S"}
        case _:
            attributes = {"valuetype": "string"}
    element = table.TableCell(**attributes)
    for line in cell.display_text.split("\n"):
        element.addElement(text.P(text=line))
    return element


def _write_ods(sheets, file):
    document = opendocument.OpenDocumentSpreadsheet()
    document.automaticstyles.addElement(hidden_style := style.Style(name="hidden", family="table"))
    hidden_style.addElement(style.TableProperties(display="false"))
    for spec in sheets:
        sheet = table.Table(name=spec.name, **({"stylename": hidden_style} if spec.is_hidden else {}))
        cells = {(row, column): _create_ods_cell(cell) for row, column, cell in spec.iter_cells()}
        for left, top, right, bottom in map(range_boundaries, spec.merged_ranges):
            cells[top - 1, left - 1].setAttribute("numbercolumnsspanned", right - left + 1)
            cells[top - 1, left - 1].setAttribute("numberrowsspanned", bottom - top + 1)
        for row_index, values in enumerate(spec.rows):
            sheet.addElement(row := table.TableRow())
            for column_index in range(len(values)):
                row.addElement(cells.get((row_index, column_index)) or table.TableCell())
            row.addElement(table.TableCell(numbercolumnsrepeated=16_000))
        # LibreOffice pads a styled sheet to its maximum size.
        sheet.addElement(padding := table.TableRow(numberrowsrepeated=1_048_000))
        padding.addElement(table.TableCell(numbercolumnsrepeated=16_384))
        document.spreadsheet.addElement(sheet)
    document.write(file)


_WRITERS = {".xlsx": _write_xlsx, ".xls": _write_xls, ".ods": _write_ods}
WORKBOOK_SUFFIXES = list(_WRITERS)


def serialize_workbook(suffix, *sheets):
    _WRITERS[suffix](sheets, file := io.BytesIO())
    return file.getvalue()
