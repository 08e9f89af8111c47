"""Parses the columns of one source into typed values, and reports each cell that it cannot parse."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import reduce
from itertools import islice
from typing import NamedTuple

from mioe_curation.errors import AmbiguousValueError
from mioe_curation.sources.tables import type_inference
from mioe_curation.sources.tables.cell_parsing import split_cell, strip_footnotes
from mioe_curation.sources.tables.placeholders import find_placeholders, is_numeric_placeholder
from mioe_curation.sources.tables.reader import Table
from mioe_curation.sources.tables.value_formats import ValueFormat
from mioe_ontologies.errors import InputError
from mioe_ontologies.model import Value, ValueType

MAX_NOTE_EXAMPLES = 5

_CellKey = tuple[type, str]
"""The number 1.234 and the string "1.234" are different cells."""


class Cell(NamedTuple):
    raw: str
    reference: str
    table: Table
    line_number: int

    @property
    def location(self) -> str:
        return self.table.format_location(self.line_number)


class Column:
    """The cells of one attribute of one class. Identical cells are parsed once."""

    def __init__(self, name: str, known_type: ValueType | None = None) -> None:
        self.name, self.known_type = name, known_type
        self.cells_by_subject: dict[str, list[Cell]] = defaultdict(list)
        self.distinct_cells: dict[_CellKey, Cell] = {}

    def add_cell(self, subject: str, cell: Cell) -> None:
        self.cells_by_subject[subject].append(cell)
        self.distinct_cells.setdefault((type(cell.raw), cell.raw), cell)

    @property
    def first_cell(self) -> Cell:
        return next(iter(self.distinct_cells.values()))


class _CellNotes:
    """Collects the notes on cells, so that each kind of note appears once for each attribute name."""

    def __init__(self) -> None:
        self._cells_by_message: dict[tuple[str, str], dict[str, Cell]] = defaultdict(dict)

    def add_note(self, column: Column, message: str, text: str, cell: Cell) -> None:
        self._cells_by_message[column.name, message].setdefault(text, cell)

    def format_notes(self) -> Iterable[str]:
        for (name, message), cells in self._cells_by_message.items():
            examples = [
                f"{text[:60]!r} (line {cell.line_number})"
                for text, cell in islice(cells.items(), MAX_NOTE_EXAMPLES)
            ]
            if len(cells) > len(examples):
                examples.append(f"and {len(cells) - len(examples):,} other values")
            location = next(iter(cells.values())).table.location
            yield f"{location}, column {name!r}: {message}: {', '.join(examples)}."


class ParsedColumn:
    """The type of a column, and the values of each of its cells."""

    def __init__(self, column: Column, cell_notes: _CellNotes) -> None:
        self._column, self._cell_notes = column, cell_notes
        self._texts_by_cell = self._split_cells()
        self._values_by_cell: dict[_CellKey, tuple[Value, ...]] = {}
        self._convert_timestamps()
        texts = self._list_texts()
        self.is_empty = not texts
        self.type: ValueType = column.known_type or type_inference.infer_type(
            column.name, self._count_texts()
        )
        self.inferred_format = ValueFormat.from_values(self.type, texts)

    def get_values(self, cell: Cell) -> tuple[Value, ...]:
        return self._values_by_cell[type(cell.raw), cell.raw]

    def _list_texts(self) -> list[str]:
        return [text for texts in self._texts_by_cell.values() for text in texts]

    def _count_texts(self) -> Counter[str]:
        cell_counts = Counter(cell.raw for cells in self._column.cells_by_subject.values() for cell in cells)
        text_counts: Counter[str] = Counter()
        for (_, raw), texts in self._texts_by_cell.items():
            for text in texts:
                text_counts[text] += cell_counts[raw]
        return text_counts

    def _add_note(self, key: _CellKey, message: str, text: str) -> None:
        self._cell_notes.add_note(self._column, message, text, self._column.distinct_cells[key])

    def _split_cells(self) -> dict[_CellKey, list[str]]:
        """Split each distinct cell into texts, without footnote marks and placeholders."""
        texts_by_cell = {}
        for key in self._column.distinct_cells:
            parts = split_cell(key[1])
            texts_by_cell[key] = texts = [strip_footnotes(part) for part in parts]
            if texts != parts:
                self._add_note(key, "removed footnote marks from", key[1])
        placeholders = find_placeholders(
            {text for texts in texts_by_cell.values() for text in texts},
            is_code_column=type_inference.is_code_attribute(self._column.name),
        )
        for key, texts in texts_by_cell.items():
            if not placeholders.isdisjoint(texts):
                for text in filter(placeholders.__contains__, texts):
                    self._add_note(key, "read as missing values", text)
                texts[:] = [text for text in texts if text not in placeholders]
        return texts_by_cell

    def _convert_timestamps(self) -> None:
        """Convert Unix timestamps to dates if the column is known to hold dates. Otherwise only report them."""
        column, texts = self._column, self._list_texts()
        if column.known_type not in (None, "date") or not type_inference.has_timestamp_magnitude(texts):
            return
        holds_dates = column.known_type == "date" or type_inference.is_date_attribute(column.name)
        unit, dates = type_inference.convert_timestamps(texts) or (None, {})
        if not (holds_dates or unit):
            return
        if holds_dates and unit:
            message = f"read as dates, in {unit} since 1970"
        else:
            dates = {}
            message = "kept as numbers, but may be Unix timestamps (write dates as YYYY-MM-DD)"
        for key, cell_texts in self._texts_by_cell.items():
            for text in filter(type_inference.has_digit, cell_texts):
                self._add_note(key, message, text)
            cell_texts[:] = [dates.get(text, text) for text in cell_texts]

    def parse_values(self, value_format: ValueFormat, notes: list[str]) -> None:
        if self.type == "quantity" and not value_format.decimal:
            value_format = self._default_to_decimal_point(value_format, notes)
        for key, texts in self._texts_by_cell.items():
            canonical_texts = [self._parse_text(value_format, key, text) for text in texts]
            self._values_by_cell[key] = tuple(map(Value, dict.fromkeys(filter(None, canonical_texts))))

    def _default_to_decimal_point(self, value_format: ValueFormat, notes: list[str]) -> ValueFormat:
        """Assume a decimal point in comma-delimited files, and add a note because some spreadsheets differ."""
        cells = self._column.distinct_cells
        if any(cell.table.delimiter != "," for cell in cells.values()):
            return value_format
        for key, texts in self._texts_by_cell.items():
            for text in texts:
                if value_format.is_ambiguous("quantity", text):
                    notes.append(
                        f"{cells[key].location}: {text} was parsed with a decimal point because the file is "
                        "comma-delimited. If that is incorrect, reimport with --decimal comma."
                    )
                    return ValueFormat(decimal=".")
        return ValueFormat(decimal=".")

    def _parse_text(self, value_format: ValueFormat, key: _CellKey, text: str) -> str | None:
        """Return the canonical text. Unparseable text is kept as written if it has a digit, else left out."""
        try:
            canonical = value_format.normalize_value(self.type, text)
        except AmbiguousValueError as error:
            option = (
                "--day-first or --month-first"
                if self.type == "date"
                else "--decimal point or --decimal comma"
            )
            has_option = not ValueFormat(day_first=True, decimal=".").is_ambiguous(self.type, text)
            remedy = f" Specify the format with {option}." if has_option else ""
            raise InputError(f"{self._column.distinct_cells[key].location}: {error}.{remedy}") from error
        if canonical is not None:
            return canonical
        if type_inference.has_digit(text):
            self._add_note(key, f"kept as written, not as a {self.type}", text)
            return str(text)
        reason = "" if is_numeric_placeholder(text) else f"not a {self.type}, so "
        self._add_note(key, f"{reason}read as missing values", text)
        return None


def parse_columns(
    columns: Collection[Column], explicit_format: ValueFormat, notes: list[str]
) -> list[ParsedColumn]:
    """Parse the `columns` of one source. A column with an ambiguous format takes that of the others."""
    cell_notes = _CellNotes()
    parsed_columns = [ParsedColumn(column, cell_notes) for column in columns]
    consensus_format = _find_consensus_format([column.inferred_format for column in parsed_columns])
    for column in parsed_columns:
        value_format = explicit_format.with_defaults(column.inferred_format).with_defaults(consensus_format)
        column.parse_values(value_format, notes)
    notes += cell_notes.format_notes()
    return parsed_columns


def _find_consensus_format(formats: Sequence[ValueFormat]) -> ValueFormat:
    """Return the format settings on which all columns of the file agree."""
    forwards, backwards = (
        reduce(ValueFormat.with_defaults, order, ValueFormat()) for order in (formats, formats[::-1])
    )
    return ValueFormat(
        forwards.day_first if forwards.day_first == backwards.day_first else None,
        forwards.decimal if forwards.decimal == backwards.decimal else None,
    )
