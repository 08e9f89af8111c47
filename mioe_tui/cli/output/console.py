"""Console output: results go to stdout, as tables or JSON; progress and errors go to stderr."""

import json
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from rich.console import Console, JustifyMethod
from rich.table import Table
from rich.text import Text

from mioe_tui.formatting import escape_text

_MAX_UNWRAPPED_WIDTH = 12
_UNLIMITED_WIDTH = 1_000_000

stdout = Console()
stderr = Console(stderr=True, soft_wrap=True)


def print_json(document: object) -> None:
    sys.stdout.write(json.dumps(document, allow_nan=False) + "\n")


def print_line(line: str, style: str = "") -> None:
    """Print `line` to stdout as literal text, so that it may contain user text."""
    stdout.print(escape_text(line, style), soft_wrap=True)


def create_table(title: str | None) -> Table:
    return Table(
        title=escape_text(title, "bold") if title else None,
        title_justify="left",
        box=None,
        padding=(0, 2, 0, 0),
        pad_edge=False,
    )


def print_table(rows: Sequence[Mapping[str, Any]], columns: Sequence[str], title: str | None = None) -> None:
    table = create_table(title)
    cell_rows = [[_format_cell(row[column]) for column in columns] for row in rows]
    for index, column in enumerate(columns):
        is_numeric = any(type(row[column]) in (int, float) for row in rows)
        # Only wide columns wrap on a narrow terminal, so that names and numbers stay on one line.
        is_narrow = all(len(cells[index]) <= _MAX_UNWRAPPED_WIDTH for cells in cell_rows)
        justify: JustifyMethod = "right" if is_numeric else "left"
        table.add_column(column.replace("_", " "), justify=justify, overflow="fold", no_wrap=is_narrow)
    for cells in cell_rows:
        table.add_row(*cells)
    # Redirected output has one line per row, for grep.
    (stdout if stdout.is_terminal else Console(width=_UNLIMITED_WIDTH)).print(table)


def _format_cell(value: object) -> Text:
    if value is None:
        return Text()
    if isinstance(value, float):
        return Text(f"{value:.3f}")
    if isinstance(value, list | tuple):
        return escape_text(", ".join(map(str, value)))
    return escape_text(value)
