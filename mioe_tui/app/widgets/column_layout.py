"""Column definitions and width allocation for `Table`."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from textual.content import Content

from mioe_tui.app.styled_text import create_content


@dataclass(frozen=True)
class Column[Row]:
    title: str
    value: Callable[[Row], Any]
    """Returns the sort key, which is also displayed unless `renderer` is set. None is an empty cell."""
    width: int
    flex: int = 0
    """The weight of this column when the remaining width is distributed."""
    max_width: int = sys.maxsize
    align_right: bool = False
    renderer: Callable[[Row, int], Content] | None = None
    group: str = ""
    min_table_width: int = 0
    """The column is hidden in a table narrower than this."""
    key: Any = None
    """If not None, the cursor can select single cells of this column, and `key` identifies the column."""

    def render_cell(self, row: Row, width: int) -> Content:
        cell = self.renderer(row, width) if self.renderer else self.value(row)
        if not isinstance(cell, Content):
            template = {float: "{:.3f}", int: "{:,}", type(None): ""}.get(type(cell), "{}")
            cell = create_content(template.format(cell), limit=width)
        return self.fit_content(cell, width)

    def fit_content(self, content: Content, width: int) -> Content:
        """Truncate or pad `content` to exactly `width` cells."""
        content = content.truncate(width, ellipsis=True)
        padding = width - content.cell_length
        return content.pad_left(padding) if self.align_right else content.pad_right(padding)


def allocate_column_widths[Row](
    columns: Sequence[Column[Row]], table_width: int, gap: int, scroll_offset: int, cursor_column: int
) -> tuple[list[tuple[int, int]], int]:
    """Return the (index, width) of each visible column, and the new `scroll_offset`.

    `scroll_offset` and `cursor_column` count selectable columns only. If those do not all fit, they scroll
    horizontally to keep `cursor_column` visible, while the other columns stay fixed.
    """

    def compute_free_width(indices: Sequence[int]) -> int:
        return table_width - 2 + gap - sum(columns[index].width + gap for index in indices)

    selectable = [index for index, column in enumerate(columns) if column.key is not None]
    fixed = [
        index
        for index, column in enumerate(columns)
        if column.key is None and column.min_table_width <= table_width
    ]
    visible_count = len(selectable)
    while visible_count > 1 and any(
        compute_free_width(fixed + selectable[start : start + visible_count]) < 0
        for start in range(len(selectable) - visible_count + 1)
    ):
        visible_count -= 1
    scroll_offset = min(scroll_offset, cursor_column, len(selectable) - visible_count)
    scroll_offset = max(scroll_offset, cursor_column - visible_count + 1)
    visible_indices = sorted(fixed + selectable[scroll_offset : scroll_offset + visible_count])
    free_width = max(0, compute_free_width(visible_indices))
    total_flex = sum(columns[index].flex for index in visible_indices)
    widths = {}
    # Columns that reach `max_width` soonest come first, so that their unused width passes to the others.
    for index in sorted(visible_indices, key=lambda index: columns[index].max_width - columns[index].width):
        column = columns[index]
        widths[index] = min(column.max_width, column.width + free_width * column.flex // (total_flex or 1))
        free_width -= widths[index] - column.width
        total_flex -= column.flex
    return [(index, widths[index]) for index in visible_indices], scroll_offset
