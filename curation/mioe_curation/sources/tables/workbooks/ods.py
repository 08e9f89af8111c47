"""Reads OpenDocument spreadsheets, whose cells store both a value and its displayed text.

The XML is streamed. calamine omits merged cells and displayed text, and odfpy holds the whole document in memory.
"""

import datetime
import re
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import IO
from xml.etree.ElementTree import Element, iterparse
from xml.parsers.expat import ExpatError

from mioe_curation.quantities import parse_quantity
from mioe_curation.sources.tables.cell_parsing import (
    NumericCell,
    VerbatimCell,
    is_spreadsheet_error,
    normalize_cell,
)
from mioe_curation.sources.tables.limits import check_cell_count
from mioe_curation.sources.tables.workbooks.number_formats import (
    convert_to_decimal,
    format_date,
    format_decimal,
    join_number,
)
from mioe_curation.sources.tables.workbooks.sheets import (
    MergedRange,
    Sheet,
    SheetBuilder,
    build_formula_error,
    check_row_number,
    open_archive,
)
from mioe_ontologies.common.bounded_io import DEFAULT_LIMIT
from mioe_ontologies.common.parser_limits import check_xml

_OFFICE, _STYLE, _TABLE, _TEXT = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("office", "style", "table", "text")
)
_WHITESPACE_BY_TAG = {_TEXT + "s": " ", _TEXT + "tab": " ", _TEXT + "line-break": "\n"}
# A displayed number, with the separators of any locale.
_NUMBER = re.compile(r"(?:\d+(?:[.,'’]\d+| \d{3}(?!\d))*|[.,]\d+)(?:[Ee][-+]?\d+)?")
_UNIT_EXPONENT = re.compile(r"(?<=[a-z])[23]$")
_FRACTION = re.compile(r"-?(?:\d+ )?\d+/\d+")
_TIME_OF_DAY = re.compile(r"\d+:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AP]M)?", re.IGNORECASE)
_DATE_PART = re.compile(r"\d+|[^\W\d]+")

_Events = Iterator[tuple[str, Element]]


def read_ods(path: Path, data: bytes) -> list[Sheet]:
    with open_archive(path, data) as archive:
        try:
            check_xml(archive.read("content.xml"), DEFAULT_LIMIT)
        except ExpatError as error:
            raise ValueError(str(error)) from error
        with archive.open("content.xml") as content:
            return list(_iter_sheets(SheetBuilder(path), content))


def _iter_sheets(builder: SheetBuilder, content: IO[bytes]) -> Iterator[Sheet]:
    hidden_styles = set()
    events = iterparse(content, ("start", "end"))
    for event, element in events:
        if event == "end" and element.tag == _STYLE + "style":
            if any(child.get(_TABLE + "display") == "false" for child in element):
                hidden_styles.add(element.get(_STYLE + "name"))
        elif event == "start" and element.tag == _TABLE + "table":
            name, rows = element.get(_TABLE + "name", ""), _iter_row_elements(events, element)
            if element.get(_TABLE + "style-name") in hidden_styles:
                builder.record_size(sum(1 for _ in rows), 0)
                yield Sheet(name, [], is_hidden=True)
            else:
                reader = _RowReader(builder, name)
                yield builder.build_sheet(name, reader.iter_rows(rows), reader.merged_ranges)


def _iter_row_elements(events: _Events, table: Element) -> Iterator[Element]:
    """Consume `events` up to the end of `table`, and free each row after yielding it."""
    for event, element in events:
        if element is table:
            return
        if event == "end" and element.tag == _TABLE + "table-row":
            yield element
            element.clear()


class _RowReader:
    def __init__(self, builder: SheetBuilder, sheet_name: str) -> None:
        self._builder, self._sheet_name = builder, sheet_name
        self.merged_ranges: list[MergedRange] = []

    def iter_rows(self, rows: Iterator[Element]) -> Iterator[tuple[int, list[str]]]:
        row_number = 1
        for row in rows:
            repeat_count = _get_count(row, "number-rows-repeated")
            # A sheet ends with one empty row that is repeated a million times.
            if cells := self._read_cells(row, row_number):
                check_row_number(self._sheet_name, row_number + repeat_count - 1)
                for offset in range(repeat_count):
                    yield row_number + offset, cells.copy()
            row_number += repeat_count

    def _read_cells(self, row: Element, row_number: int) -> list[str]:
        cells: list[str] = []
        column_count = 0
        for element in row:
            repeat_count = _get_count(element, "number-columns-repeated")
            is_covered = element.tag != _TABLE + "table-cell"
            if not is_covered and (cell := _format_cell(element)):
                check_cell_count(self._builder.path, column_count + repeat_count)
                cells += [""] * (column_count - len(cells)) + [cell] * repeat_count
                right = column_count + _get_count(element, "number-columns-spanned")
                bottom = row_number + _get_count(element, "number-rows-spanned") - 1
                if (right, bottom) != (column_count + 1, row_number):
                    self.merged_ranges.append(MergedRange(column_count + 1, row_number, right, bottom))
            elif not is_covered and element.get(_TABLE + "formula") and not len(element):
                cell_name = f"R{row_number}C{column_count + 1}"
                raise build_formula_error(self._builder.path, self._sheet_name, cell_name)
            column_count += repeat_count
        return cells


def _get_count(element: Element, attribute: str) -> int:
    return max(1, int(element.get(_TABLE + attribute, "1")))


def _get_text(element: Element) -> str:
    parts = (
        (_WHITESPACE_BY_TAG.get(child.tag) or _get_text(child)) + (child.tail or "") for child in element
    )
    return (element.text or "") + "".join(parts)


def _format_cell(cell: Element) -> str:
    # A comment's paragraphs are not direct children of the cell.
    text = normalize_cell("\n".join(map(_get_text, cell.findall(_TEXT + "p"))))
    # A formula that failed may still have the value 0.
    if is_spreadsheet_error(text):
        return text
    match cell.get(_OFFICE + "value-type"):
        case "float" | "currency" | "percentage" as value_type:
            number = convert_to_decimal(float(cell.attrib[_OFFICE + "value"]))
            if value_type == "percentage":
                return _format_number(number.scaleb(2).normalize(), text if "%" in text else "0%")
            return _format_number(number, text or f"0 {cell.get(_OFFICE + 'currency', '')}".strip())
        case "date":
            return _format_date(cell.attrib[_OFFICE + "date-value"].partition("T")[0], text)
        case "time":
            return VerbatimCell(text or cell.attrib[_OFFICE + "time-value"])
        case "boolean":
            return cell.attrib[_OFFICE + "boolean-value"].lower()
    return text or normalize_cell(cell.get(_OFFICE + "string-value", ""))


def _format_number(number: Decimal, text: str) -> str:
    """Replace the rounded, localized number in the displayed `text` by `number`, and keep its units."""
    matches = list(_NUMBER.finditer(_UNIT_EXPONENT.sub("", text)))
    is_fraction = _FRACTION.fullmatch(text) and number != number.to_integral_value()
    if is_fraction or not any(map(str.isalnum, text)):
        return NumericCell(format_decimal(number))
    if not matches:
        return text
    if len(matches) > 1 or re.fullmatch(r"0\d+", matches[0][0]):
        return VerbatimCell(text)
    prefix, suffix = text[: matches[0].start()], text[matches[0].end() :]
    return join_number(prefix, number, suffix, _find_scale_exponent(number, matches[0][0]))


def _find_scale_exponent(number: Decimal, displayed_number: str) -> int:
    """Return 0, -3, -6 or -9: the power of ten by which a format has scaled `number` to `displayed_number`."""
    quantities = filter(None, (parse_quantity(displayed_number, mark) for mark in (".", ",")))
    displayed_amounts = [quantity.amount for quantity in quantities if quantity.amount]
    exponents = (
        exponent
        for exponent in (0, -3, -6, -9)
        if any(amount / 2 <= abs(number).scaleb(exponent) <= amount * 2 for amount in displayed_amounts)
    )
    return next(exponents, 0)


def _format_date(iso_date: str, text: str) -> str:
    """Format `iso_date` with only the parts that the displayed `text` has."""
    day = datetime.date.fromisoformat(iso_date)
    date_text = _TIME_OF_DAY.sub("", text)
    parts = _DATE_PART.findall(date_text)
    if not text or len(parts) > 2 or any(part.isdecimal() and len(part) > 4 for part in parts):
        return iso_date
    numbers = [int(part) for part in parts if part.isdecimal()]
    if not numbers:
        return VerbatimCell(text) if not parts else text
    if len(numbers) == 2 and day.month in numbers:
        numbers.remove(day.month)
    # In "May-01", 01 is the year of 1901-05-01. In "17 Mar", 17 is the day of 2017-03-17.
    has_year = numbers[0] == day.year or (
        numbers[0] == day.year % 100 and (day.day == 1 or numbers[0] != day.day)
    )
    return format_date(day, has_year=has_year, has_month=len(parts) == 2, has_day=not has_year)
