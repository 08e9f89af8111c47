"""A virtualized table: it fits its columns to its width, and renders only the visible rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, ClassVar

from textual import events
from textual.binding import Binding, BindingType
from textual.cache import LRUCache
from textual.content import Content
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.style import Style

from mioe_tui.app.styled_text import CURSOR_STYLE, KEY_STYLE, MUTED, create_content
from mioe_tui.app.widgets.column_layout import Column, allocate_column_widths

_MAX_EMPTY_MESSAGE_WIDTH = 64


class Table[Row](ScrollView, can_focus=True):
    ALLOW_SELECT = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down,j", "move_row(1)", "Down", show=False),
        Binding("up,k", "move_row(-1)", "Up", show=False),
        Binding("pagedown", "move_page(1)", "Page down", show=False),
        Binding("pageup", "move_page(-1)", "Page up", show=False),
        Binding("home,g", "select_row(0)", "First", show=False),
        Binding("end,G", "select_row(-1)", "Last", show=False),
        Binding("right,l", "move_column(1)", "Right", show=False),
        Binding("left,h", "move_column(-1)", "Left", show=False),
        Binding("s", "sort", "Sort", tooltip="Sort by this column; press again to reverse"),
    ]

    @dataclass
    class Event(Message):
        table: Table[Any]

        @property
        def control(self) -> Table[Any]:
            return self.table

    class Moved(Event):
        """The cursor moved, or the row under it changed."""

    class Opened(Event):
        """The row under the cursor was double-clicked."""

    def __init__(self, *, id: str | None = None, sortable: bool = False) -> None:
        super().__init__(id=id)
        self.rows: Sequence[Row] = []
        self.index = 0
        self.show_cursor = True
        self._columns: Sequence[Column[Row]] = []
        self._is_sortable = sortable
        self._sort_state: tuple[int, bool] | None = None
        """The index of the sort column, and whether the order is descending."""
        self._empty_message = Content()
        self._selectable_indices: list[int] = []
        self._cursor_column = self._column_offset = 0
        """Indices into `_selectable_indices`."""
        self._layout_width = 0
        self._visible_columns: list[tuple[int, int]] = []
        """The index and width of each visible column, when the table's width is `_layout_width`."""
        self._strip_cache: LRUCache[tuple[int, bool], tuple[Row, Strip]] = LRUCache(512)

    @property
    def row(self) -> Row | None:
        return self.rows[self.index] if self.rows else None

    @property
    def column(self) -> Column[Row] | None:
        """The column under the cursor, or None if no column is selectable."""
        return (
            self._columns[self._selectable_indices[self._cursor_column]] if self._selectable_indices else None
        )

    def set_columns(self, columns: Sequence[Column[Row]], cursor_column: int | None = None) -> None:
        """Replace the columns. `cursor_column` counts the selectable ones only; None keeps its current value."""
        if len(columns) != len(self._columns):
            self._sort_state = None
        self._columns = columns
        self._selectable_indices = [index for index, column in enumerate(columns) if column.key is not None]
        self._set_cursor_column(self._cursor_column if cursor_column is None else cursor_column)

    def set_rows(
        self,
        rows: Sequence[Row],
        empty_message: Content | None = None,
        index: int | None = None,
        scroll_to_cursor: bool = True,
    ) -> None:
        """Replace the rows and move the cursor to `index`. `empty_message` is displayed while there are no rows."""
        if self._sort_state:
            column_index, descending = self._sort_state
            get_value = self._columns[column_index].value
            blank_rows = [row for row in rows if get_value(row) is None]
            filled_rows = (row for row in rows if get_value(row) is not None)
            rows = (
                sorted(filled_rows, key=lambda row: _get_sort_key(get_value(row)), reverse=descending)
                + blank_rows
            )
        self.rows, self._empty_message = rows, empty_message or self._empty_message
        self.virtual_size = Size(0, len(rows) + self._header_height if rows else 0)
        self.move_cursor(self.index if index is None else index, scroll_to_cursor)

    def move_cursor(self, index: int, scroll_to_cursor: bool = True) -> None:
        self.index = max(0, min(index, len(self.rows) - 1))
        if scroll_to_cursor:
            self._scroll_to_cursor()
        self.refresh()
        self.post_message(self.Moved(self))

    def invalidate_rows(self) -> None:
        """Clear the render cache. Call this when a row's appearance changes but its identity does not."""
        self._strip_cache.clear()
        self.refresh()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        enabled = {
            "sort": self._is_sortable and bool(self.rows),
            "move_column": bool(self._selectable_indices),
        }
        return enabled.get(action, True)

    def action_move_row(self, offset: int) -> None:
        self.move_cursor(self.index + offset)

    def action_move_page(self, offset: int) -> None:
        self.action_move_row(offset * max(1, self.size.height - self._header_height))

    def action_select_row(self, index: int) -> None:
        self.move_cursor(index % max(1, len(self.rows)))

    def action_move_column(self, offset: int) -> None:
        self._set_cursor_column(self._cursor_column + offset)
        self.move_cursor(self.index)

    def action_sort(self, column_index: int | None = None) -> None:
        if column_index is None:
            column_index = self._selectable_indices[self._cursor_column] if self._selectable_indices else 0
        descending = self._columns[
            column_index
        ].align_right  # Numbers sort descending first, and text ascending.
        self._sort_state = column_index, descending != (self._sort_state == (column_index, descending))
        self.set_rows(self.rows, index=0)

    def on_click(self, event: events.Click) -> None:
        if (offset := event.get_content_offset(self)) is None:
            return
        x, clicked_column = 0, None
        for column_index, width in self._visible_columns:
            clicked_column = column_index if x <= offset.x else clicked_column
            x += width + self._column_gap
        row_index = offset.y - self._header_height + self.scroll_offset.y
        if offset.y < self._header_height:
            if self._is_sortable and clicked_column is not None:
                self.action_sort(clicked_column)
        elif row_index < len(self.rows):
            if clicked_column in self._selectable_indices:
                self.action_move_column(self._selectable_indices.index(clicked_column) - self._cursor_column)
            self.move_cursor(row_index)
            if event.chain == 2:
                self.post_message(self.Opened(self))

    def on_resize(self) -> None:
        self._scroll_to_cursor()

    def render_lines(self, crop: Region) -> list[Strip]:
        if self._layout_width != self._width:
            self._lay_out_columns()
        return super().render_lines(crop)

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._strip_cache.clear()

    def render_line(self, y: int) -> Strip:
        if not self.rows:
            width = min(_MAX_EMPTY_MESSAGE_WIDTH, self._width - 2)
            message_lines = self._empty_message.wrap(width) if width > 0 else []
            y -= max(0, (self.size.height - len(message_lines)) // 2)
            return self._create_strip(
                message_lines[y].rstrip().center(self._width) if 0 <= y < len(message_lines) else Content()
            )
        if y < self._header_height:
            is_title_line = y == self._header_height - 1
            return self._create_strip(self._render_titles() if is_title_line else self._render_group_titles())
        index = y - self._header_height + self.scroll_offset.y
        if index >= len(self.rows):
            return self._create_strip(Content())
        row, has_cursor = self.rows[index], self.show_cursor and index == self.index
        # The cache entry references its row, so that no other object can reuse the row's `id`.
        if (entry := self._strip_cache.get((id(row), has_cursor))) is None:
            entry = self._strip_cache[id(row), has_cursor] = row, self._render_row(row, has_cursor)
        return entry[1]

    @property
    def _column_gap(self) -> int:
        """Selectable columns are numeric and include their own padding, so they need a smaller gap."""
        return 1 if self._selectable_indices else 2

    @property
    def _header_height(self) -> int:
        columns = self._columns
        return any(column.title for column in columns) + any(column.group for column in columns)

    @property
    def _width(self) -> int:
        return self.scrollable_content_region.width

    def _scroll_to_cursor(self) -> None:
        region = Region(0, self.index, 1, self._header_height + 1)
        self.scroll_to_region(region, animate=False, immediate=True, force=True, x_axis=False)

    def _set_cursor_column(self, cursor_column: int) -> None:
        self._cursor_column = max(0, min(cursor_column, len(self._selectable_indices) - 1))
        self._lay_out_columns()

    def _lay_out_columns(self) -> None:
        self._layout_width = self._width
        self._visible_columns, column_offset = allocate_column_widths(
            self._columns, self._width, self._column_gap, self._column_offset, self._cursor_column
        )
        if self._width:  # Before the first layout, the width is 0 and no column fits.
            self._column_offset = column_offset
        self.invalidate_rows()

    def _render_row(self, row: Row, has_cursor: bool) -> Strip:
        cells = []
        for index, width in self._visible_columns:
            cell = self._columns[index].render_cell(row, width)
            if has_cursor and self._columns[index] is self.column:
                cell = cell.stylize(CURSOR_STYLE)
            cells.append(cell)
        line = self._join_cells(cells)
        if not has_cursor:
            return self._create_strip(line)
        background = "$block-cursor-background" if self.has_focus or not self.can_focus else "$surface"
        return self._create_strip(line, Style.parse(f"on {background}"))

    def _render_titles(self) -> Content:
        cells = []
        for index, width in self._visible_columns:
            column = self._columns[index]
            arrow = "↑↓"[self._sort_state[1]] if self._sort_state and self._sort_state[0] == index else ""
            title = f"{arrow}{column.title}" if column.align_right else f"{column.title}{arrow}"
            cells.append(
                column.fit_content(
                    create_content(title, "bold $primary" if arrow else f"bold {MUTED}"), width
                )
            )
        line = self._join_cells(cells)
        if hidden_indices := set(self._selectable_indices) - dict(self._visible_columns).keys():
            arrows = "‹" if self._selectable_indices[0] in hidden_indices else ""
            arrows += "›" if self._selectable_indices[-1] in hidden_indices else ""
            line = line.truncate(self._width - len(arrows), pad=True) + create_content(arrows, KEY_STYLE)
        return line

    def _render_group_titles(self) -> Content:
        cells = []
        for group, columns in groupby(self._visible_columns, lambda column: self._columns[column[0]].group):
            width = sum(width + self._column_gap for _, width in columns) - self._column_gap
            title = create_content(group, "bold").truncate(width - 3, ellipsis=True).pad(1, 1)
            rule_width = width - 1 - title.cell_length
            left_rule = "─" * (rule_width // 2), "$border-blurred"
            right_rule = "─" * (rule_width - rule_width // 2), "$border-blurred"
            cells.append(
                Content.assemble(" ", left_rule, title, right_rule) if group else Content(" " * width)
            )
        return self._join_cells(cells)

    def _join_cells(self, cells: Sequence[Content]) -> Content:
        return Content(" " * self._column_gap).join(cells).pad_left(1)

    def _create_strip(self, line: Content, style: Style | None = None) -> Strip:
        width = self._width
        segments = line.truncate(width, pad=True).render_segments(self.visual_style + (style or Style()))
        return Strip(segments, width)


def _get_sort_key(value: Any) -> Any:
    return str(value).casefold() if isinstance(value, str | Content) else value
