"""Finds the header of each table in a sequence of rows, and assigns the rows to their tables."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from mioe_curation.sources.tables.cell_parsing import CaptionCell
from mioe_curation.sources.tables.column_names import ROLE_BY_COLUMN_NAME, normalize_titles
from mioe_curation.sources.tables.limits import check_shape
from mioe_curation.sources.tables.placeholders import is_placeholder
from mioe_ontologies.errors import InputError

HEADER_SEARCH_ROWS = 50

# The name that pandas writes for an unnamed column.
_UNNAMED = re.compile(r"Unnamed: [\d.]+")
# A cell of the delimiter row below a Markdown table header.
_MARKDOWN_RULE = re.compile(r"(?::?-{3,}:?)?")
# Excel's delimiter declaration, and the start of a Markdown code block.
_DIRECTIVE = re.compile(r"sep=.?|```\w*")

Row = tuple[int, list[str]]
"""A line number and the cells on that line."""

HeaderPredicate = Callable[[Sequence[str]], bool]


@dataclass(frozen=True, slots=True)
class Table:
    location: str
    """The file path, plus the sheet name for a workbook."""
    titles: list[str]
    rows: list[Row]
    """Each row has one cell per title."""
    delimiter: str | None = None

    @property
    def header(self) -> list[str]:
        return normalize_titles(self.titles)

    def format_location(self, line_number: int) -> str:
        return f"{self.location}, line {line_number}"


def count_columns(titles: list[str]) -> int:
    return max(index for index, title in enumerate(titles) if title) + 1


def count_distinct_cells(cells: list[str]) -> int:
    return len(set(cells) - {""})


def find_header_index(rows: list[Row], is_header: HeaderPredicate) -> int | None:
    """Return the index of the first matching row. A single cell is a caption if a wider row also matches."""
    indices = [
        index
        for index, (_, cells) in enumerate(rows[:HEADER_SEARCH_ROWS])
        if is_header(normalize_titles(cells))
    ]
    return min(indices, key=lambda index: count_distinct_cells(rows[index][1]) == 1, default=None)


def build_tables(
    location: str, rows: list[Row], is_header: HeaderPredicate, notes: list[str], delimiter: str | None = None
) -> list[Table]:
    """Split `rows` at each header, and add a note on the rows that belong to no table."""
    first_index = find_header_index(rows, is_header)
    if first_index is None:
        return []
    starts = [first_index, *_iter_later_headers(location, rows, first_index, is_header)]
    tables: list[Table] = []
    skipped_rows = rows[:first_index]
    for start, end in zip(starts, [*starts[1:], len(rows)], strict=True):
        data_end = end if end == len(rows) else _find_caption_start(rows, start, end)
        if data_end == start + 1 and (tables or end < len(rows)):
            skipped_rows += rows[start:end] if not tables or rows[start][1] != rows[first_index][1] else []
            continue
        check_shape(location, data_end - start, count_columns(rows[start][1]))
        _check_adjacent_tables(location, rows[start], is_header)
        table = _build_table(location, rows[start][1], rows[start + 1 : data_end], delimiter)
        # Concatenated tables repeat their header.
        if tables and table.titles == tables[-1].titles:
            tables[-1].rows.extend(table.rows)
        else:
            tables.append(table)
        skipped_rows += rows[data_end:end]
    _report_skipped_rows(location, skipped_rows, notes)
    return tables


def _follows_gap(rows: list[Row], index: int) -> bool:
    """Return whether an empty row or a caption precedes the row at `index`."""
    previous_line_number, previous_cells = rows[index - 1]
    return rows[index][0] > previous_line_number + 1 or isinstance(previous_cells[0], CaptionCell)


def _iter_later_headers(
    location: str, rows: list[Row], first_index: int, is_header: HeaderPredicate
) -> Iterator[int]:
    """Yield the indices of further headers. A data row can also match `is_header`: a song may be called Name."""
    titles = rows[first_index][1]

    @cache
    def count_cells() -> Counter[str]:
        return Counter(cell for _, cells in rows for cell in cells)

    for index in range(first_index + 1, len(rows)):
        line_number, cells = rows[index]
        follows_gap = _follows_gap(rows, index)
        if (
            not follows_gap
            and cells != titles
            and ROLE_BY_COLUMN_NAME.keys().isdisjoint(map(str.lower, cells))
        ):
            continue
        keys, previous_keys = normalize_titles(cells), normalize_titles(titles)
        roles = [ROLE_BY_COLUMN_NAME.get(key) for key in keys]
        repeats_role = any(
            role and role == ROLE_BY_COLUMN_NAME.get(previous_key)
            for role, previous_key in zip(roles, previous_keys, strict=False)
        )
        if is_header(keys) and (
            any(cell and cell == title for cell, title in zip(cells, titles, strict=False))
            or {"subject", "class"} <= set(roles)
            or (follows_gap and (repeats_role or "subject" not in roles[1:]) and len(set(keys) - {""}) > 1)
        ):
            titles = cells
            yield index
        elif (
            follows_gap
            and index + 1 < len(rows)
            and not _follows_gap(rows, index + 1)
            and _resembles_header(rows[index - 1 : index + 2], repeats_role, count_cells)
        ):
            raise InputError(
                f"{location}, line {line_number}: a second table seems to start here, but its header has no "
                "subject or no class column. Name those columns `subject` and `class`, or move the table to "
                "another file. If the row is data, delete the empty row above it."
            )


def _resembles_header(rows: list[Row], repeats_role: bool, count_cells: Callable[[], Counter[str]]) -> bool:
    """Test the second of three `rows`: words that repeat a role, or that are unique and have numbers below."""
    previous_numbers, numbers, next_numbers = (
        {index for index, cell in enumerate(cells) if cell[:1].isdecimal()} for _, cells in rows
    )
    words = {index: cell for index, cell in enumerate(rows[1][1]) if cell and not is_placeholder(cell)}
    if numbers or len(words) < 2:
        return False
    # A single word in a numeric column is an odd cell of a data row.
    numeric_indices = next_numbers & words.keys()
    is_above_numbers = len(numeric_indices) > 1 or bool(numeric_indices - previous_numbers)
    return repeats_role or (is_above_numbers and all(count_cells()[word] == 1 for word in words.values()))


def _find_caption_start(rows: list[Row], header_index: int, next_header_index: int) -> int:
    """Return where a table ends: at the single-cell rows between an empty row and the next header."""
    if count_distinct_cells(rows[header_index][1]) > 1:
        for index in range(next_header_index - 1, header_index, -1):
            if count_distinct_cells(rows[index][1]) > 1:
                break
            if _follows_gap(rows, index):
                return index
    return next_header_index


def _check_adjacent_tables(location: str, header_row: Row, is_header: HeaderPredicate) -> None:
    line_number, keys = header_row[0], normalize_titles(header_row[1])
    for index in (index for index in range(1, len(keys) - 1) if not keys[index] and keys[index + 1]):
        if is_header(keys[:index]) and is_header(keys[index:]):
            raise InputError(
                f"{location}, line {line_number}: a second table starts in column {index + 2}. "
                "Move it below the first table, or to another sheet or file."
            )


def _build_table(location: str, titles: list[str], rows: list[Row], delimiter: str | None) -> Table:
    column_count = count_columns(titles)
    titles = ["" if _UNNAMED.fullmatch(title) else title for title in titles[:column_count]]
    table = Table(location, titles, [], delimiter)
    for line_number, cells in rows:
        if any(cells[column_count:]):
            raise InputError(
                f"{table.format_location(line_number)}: the row has more cells than the header's "
                f"{column_count} columns. Name the last column, or quote values that contain the delimiter."
            )
        if not all(map(_MARKDOWN_RULE.fullmatch, cells)):
            table.rows.append((line_number, cells[:column_count] + [""] * (column_count - len(cells))))
    _remove_repeated_columns(table)
    return table


def _remove_repeated_columns(table: Table) -> None:
    """Remove each column that only repeats the one to its left, as merged cells do."""
    for index in range(len(table.titles) - 1, 0, -1):
        repeats_title = table.titles[index] and table.titles[index] == table.titles[index - 1]
        if repeats_title and all(cells[index] in ("", cells[index - 1]) for _, cells in table.rows):
            del table.titles[index]
            for _, cells in table.rows:
                del cells[index]


def _report_skipped_rows(location: str, rows: list[Row], notes: list[str]) -> None:
    rows = [row for row in rows if not _DIRECTIVE.fullmatch("".join(row[1]))]
    if rows:
        line_number, cells = rows[0]
        count = "a row" if len(rows) == 1 else f"{len(rows):,} rows, up to line {rows[-1][0]},"
        excerpt = ", ".join(dict.fromkeys(filter(None, cells)))[:60]
        notes.append(f"{location}, line {line_number}: skipped {count} above a header: {excerpt}")
