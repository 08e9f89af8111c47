"""The screen that offers to create a workspace if there is none."""

import asyncio
from typing import ClassVar

from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.screen import Screen
from textual.widgets import Footer, Static

from mioe_curation import Workspace
from mioe_tui.app.state import StatefulApp
from mioe_tui.app.styled_text import MUTED, create_content, parse_markup
from mioe_tui.app.widgets.column_layout import Column
from mioe_tui.app.widgets.form import USER_ERRORS
from mioe_tui.app.widgets.picker import Option
from mioe_tui.app.widgets.table import Table

_LOGO = """\
╭─┬─╮ ╷ ╭──╮ ╭──╮
│ │ │ │ │  │ ├──╯
╵ ╵ ╵ ╵ ╰──╯ ╰──╴"""

_SETUP_OPTIONS = (
    Option("demo", "Run the demo", "a small model, results in a few minutes"),
    Option("catalogue", "Start with the catalogue", "classes, subjects and starter facts"),
    Option("empty", "Start empty", "classes and templates, for your own data"),
)


class WelcomeScreen(Screen[None]):
    app: StatefulApp

    HELP = "A workspace is a directory that contains your dataset, your decisions and your studies."
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "start", "Start", tooltip="Create the workspace"),
        Binding("question_mark", "app.help", "Help"),
        Binding("q", "app.quit", "Quit"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._table: Table[Option[str]] = Table()
        self._is_creating = False

    def compose(self) -> ComposeResult:
        with Vertical():
            yield Static(_LOGO, id="large-logo")
            yield Static("Does a language model represent an ontology?", id="tagline")
            yield self._table
            yield Static(id="message")
        yield Footer(show_command_palette=False)

    def on_mount(self) -> None:
        self._table.set_columns(
            [
                Column("", lambda option: create_content(option.label, "bold"), 25),
                Column("", lambda option: create_content(option.detail, MUTED), 40),
            ]
        )
        self._table.set_rows(_SETUP_OPTIONS)
        self.query_one("#message", Static).update(
            parse_markup("<Enter> creates a workspace in\n")
            + create_content(self.app.state.workspace_directory)
            + parse_markup("\n\nThe demo downloads SmolLM2-135M, about 270 MB.")
        )

    @on(Table.Opened)
    def action_start(self) -> None:
        if self._table.row and not self._is_creating:
            self._is_creating = True
            self._run_setup(self._table.row.value)

    @work
    async def _run_setup(self, setup_name: str) -> None:
        label = self.query_one("#message", Static)
        label.update("Creating the workspace…")
        try:
            await asyncio.to_thread(self._create_workspace, setup_name)
        except USER_ERRORS as error:
            label.update(create_content(error, "$error", keep_lines=True))
            self._is_creating = False
        else:
            self.app.switch_mode("runs" if setup_name == "demo" else "dataset")

    def _create_workspace(self, setup_name: str) -> None:
        # Imported here, because they would delay the first frame.
        from mioe_tui.operations.studies import prepare_demo
        from mioe_tui.runs.queue import enqueue_run

        directory = self.app.state.workspace_directory
        if setup_name == "demo":
            enqueue_run(directory, prepare_demo(directory))
        elif not Workspace.exists(directory):
            Workspace.create(directory, empty=setup_name == "empty")
