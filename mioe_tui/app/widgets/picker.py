"""A dialog that selects one option from a filterable list."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Input

from mioe_tui.app.styled_text import MUTED, create_content
from mioe_tui.app.widgets.column_layout import Column
from mioe_tui.app.widgets.dialog import Dialog
from mioe_tui.app.widgets.inputs import TextInput
from mioe_tui.app.widgets.table import Table


@dataclass(frozen=True)
class Option[Value]:
    value: Value
    label: str
    detail: str = ""


class Picker[Value](Dialog[Option[Value] | None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "select_option", "Select"),
        Binding("down", "move_cursor(1)", "Move", key_display="↑↓"),
        Binding("up", "move_cursor(-1)", "Up", show=False),
        Binding("pagedown", "move_cursor(10)", "Page down", show=False),
        Binding("pageup", "move_cursor(-10)", "Page up", show=False),
    ]

    def __init__(self, title: str, options: Sequence[Option[Value]]) -> None:
        super().__init__(title)
        self._options = options
        self._applied_query: str | None = None
        self._table: Table[Option[Value]] = Table()
        self._table.can_focus = False

    def compose_body(self) -> ComposeResult:
        yield TextInput(placeholder="Type to filter the list")
        yield self._table

    def on_mount(self) -> None:
        detail_width = min(40, max((len(option.detail) for option in self._options), default=0))
        self._table.styles.height = min(14, max(3, len(self._options)))
        self._table.set_columns(
            [
                Column("", lambda option: option.label, 10, flex=1),
                Column(
                    "", lambda option: create_content(option.detail, MUTED), detail_width, align_right=True
                ),
            ]
        )
        self._filter_options()

    @on(Input.Changed)
    def _filter_options(self) -> None:
        """List the options that contain every word of the query: exact matches first, then prefix matches."""
        query = self.query_one(TextInput).value.strip().casefold()
        if query != self._applied_query:
            self._applied_query = query
            matches = [
                option
                for option in self._options
                if all(word in f"{option.label} {option.detail}".casefold() for word in query.split())
            ]
            matches.sort(
                key=lambda option: (
                    option.label.casefold() != query,
                    not option.label.casefold().startswith(query),
                )
            )
            self._table.set_rows(matches, create_content("Nothing matches.", MUTED), index=0)

    def action_move_cursor(self, offset: int) -> None:
        self._filter_options()
        self._table.action_move_row(offset)

    @on(Table.Opened)
    def action_select_option(self) -> None:
        self._filter_options()
        if self._table.row:
            self.dismiss(self._table.row)
