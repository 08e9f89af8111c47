"""The Runs screen: the queue, and the details of the selected run."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content

from mioe_curation.paths import WorkspacePaths
from mioe_tui.app.screens.base import MainScreen
from mioe_tui.app.screens.runs.config_fields import format_setting
from mioe_tui.app.screens.runs.modulation_form import open_modulation_form
from mioe_tui.app.screens.runs.run_details import (
    RunDetails,
    format_elapsed_time,
    get_model_name,
    render_state,
)
from mioe_tui.app.screens.runs.study_form import StudyForm
from mioe_tui.app.styled_text import MUTED, create_content, parse_markup
from mioe_tui.app.widgets.column_layout import Column
from mioe_tui.app.widgets.dialog import ConfirmDialog, MessageDialog
from mioe_tui.app.widgets.table import Table
from mioe_tui.formatting import format_timestamp
from mioe_tui.operations.studies import prepare_demo
from mioe_tui.runs.event_log import EventLogReader
from mioe_tui.runs.queue import Run, enqueue_run, list_runs


def _format_run_setting(key: str, default: str, run: Run) -> str:
    return format_setting(run.spec.settings.get(key) or default)


def _format_methods(run: Run) -> str:
    if modulation := run.spec.modulation:
        return f"modulation: {format_setting(modulation.get('concept'))}"
    return _format_run_setting("method", "", run)


_COLUMNS: list[Column[Run]] = [
    Column("State", render_state, 13),
    Column("Model", get_model_name, 12, flex=1),
    Column("Methods", _format_methods, 16, flex=1),
    Column("Layers", partial(_format_run_setting, "layers", "auto"), 7, min_table_width=110),
    Column("Classes", partial(_format_run_setting, "classes", "all"), 9, flex=2),
    Column("ID", lambda run: create_content(run.status.study_id or "", MUTED), 12, min_table_width=110),
    Column("Queued", lambda run: create_content(format_timestamp(run.spec.queued)[5:], MUTED), 11),
    Column("Time", format_elapsed_time, 7, align_right=True),
]
_EMPTY_MESSAGE = (
    "No run yet.\n\n<n> configures a study, and <m> a modulation.\n<D> runs the demo on a small model."
)


class RunsScreen(MainScreen):
    NAME = "runs"
    HELP = (
        "A run is a study or a modulation. Runs execute one at a time, each in its own process, and continue after "
        "you quit. A run uses a snapshot of the dataset from when it was queued, so you can curate meanwhile."
    )
    AUTO_FOCUS = "#queue"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("n", "new_study", "New study", id="runs.new_study", tooltip="Configure and queue a study"),
        Binding(
            "m",
            "new_modulation",
            "Modulate",
            id="runs.new_modulation",
            tooltip="Configure and queue a modulation",
        ),
        Binding(
            "enter", "open_results", "Results", id="runs.results", tooltip="Open the run's results so far"
        ),
        Binding(
            "c", "cancel_run", "Cancel", id="runs.cancel", tooltip="Stop the run; finished trials are kept"
        ),
        Binding(
            "r", "resume_run", "Resume", id="runs.resume", tooltip="Resume the run from its last checkpoint"
        ),
        Binding(
            "e", "copy_run", "Edit a copy", id="runs.copy", tooltip="Configure a new run from these settings"
        ),
        Binding("L", "show_log", "Log", id="runs.log", tooltip="Show the run's log"),
        Binding(
            "d,delete", "delete_run", "Delete", id="runs.delete", tooltip="Delete the run; results are kept"
        ),
        Binding("D", "queue_demo", "Demo", False, id="runs.demo", tooltip="Queue the demo study"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._table: Table[Run] = Table(id="queue")
        self._details = RunDetails()
        self._event_reader: tuple[float, EventLogReader] | None = None
        """The queue time of the selected attempt, which identifies it, and the reader of its events."""
        self._bindings_key: object = None
        self._queue_lock = asyncio.Lock()

    def compose_body(self) -> ComposeResult:
        yield self._table
        yield self._details

    def on_mount(self) -> None:
        self._table.set_columns(_COLUMNS)

    def get_change_token(self) -> object:
        return object()  # Always differs, because a process can exit without modifying a file.

    def poll_for_changes(self) -> None:
        if not self._queue_lock.locked() and (
            self.is_active or any(run.is_active for run in self._table.rows)
        ):
            self.reload_data()

    async def load_data(self) -> None:
        async with self._queue_lock:
            runs = await asyncio.to_thread(list_runs, self.state.workspace_directory)
            previous_runs = {run.directory: run for run in self._table.rows}
            for run in runs:
                was_active = run.directory in previous_runs and previous_runs[run.directory].is_active
                if was_active and not run.is_active and not self.is_active:
                    self.show_notification(
                        f"Run {run.status.state}: {get_model_name(run)}. Press 3 to open Runs."
                    )
            # The cursor moves to a new run, and otherwise stays on the selected one.
            selected_run = next((run for run in runs if run.directory not in previous_runs), self._table.row)
            selected_directory = selected_run.directory if selected_run else None
            index = next(
                (index for index, run in enumerate(runs) if run.directory == selected_directory), None
            )
            self._table.set_rows(
                runs, parse_markup(_EMPTY_MESSAGE), index, scroll_to_cursor=index != self._table.index
            )
            self.set_class(not runs, "empty")

    def is_action_enabled(self, action: str, parameters: tuple[object, ...]) -> bool:
        if (run := self._table.row) is None:
            return action in ("new_study", "new_modulation", "queue_demo")
        return {
            "open_results": run.status.study_id is not None,
            "cancel_run": run.is_active,
            "resume_run": not run.is_active and run.status.state != "done",
            "delete_run": not run.is_active,
        }.get(action, True)

    @on(Table.Moved, "#queue")
    def _show_selected_run(self) -> None:
        run = self._table.row
        if (bindings_key := run and (run.status.state, bool(run.status.study_id))) != self._bindings_key:
            self._bindings_key = bindings_key
            self.refresh_bindings()
        if run and self.is_active and run.directory.exists():
            if not self._event_reader or self._event_reader[0] != run.spec.queued:
                self._event_reader = run.spec.queued, EventLogReader(run.events_path)
            _, reader = self._event_reader
            with self.notify_on_error():
                reader.read_new_events()
                self._details.show_run(run, reader, run.read_log())

    async def action_new_study(self, template_run: Run | None = None) -> None:
        async def reload_runs(run: Run | None) -> None:
            await self.load_data()

        with self.notify_on_error():
            class_names = [entry.name for entry in await asyncio.to_thread(self.state.workspace.list_classes)]
            settings = template_run.spec.settings if template_run else None
            await self.app.push_screen(
                StudyForm(self.state.workspace_directory, class_names, settings), reload_runs
            )

    async def action_new_modulation(self) -> None:
        await open_modulation_form(self, {})

    async def action_copy_run(self) -> None:
        if (run := self._table.row) and run.spec.modulation:
            await open_modulation_form(self, run.spec.settings | run.spec.modulation)
        else:
            await self.action_new_study(run)

    async def action_queue_demo(self) -> None:
        workspace = self.state.workspace_directory
        with self.notify_on_error():
            await asyncio.to_thread(lambda: enqueue_run(workspace, prepare_demo(workspace)))
            await self.load_data()

    @on(Table.Opened, "#queue")
    def action_open_results(self) -> None:
        if (run := self._table.row) and (results_id := run.status.study_id):
            paths = WorkspacePaths(self.state.workspace_directory)
            results_directory = (paths.modulations if run.spec.modulation else paths.studies) / results_id
            if results_directory.is_dir():
                self.state.pending_results_path = results_directory
                self.app.switch_mode("results")
            else:
                self.show_notification("This run has no results yet.")

    async def action_cancel_run(self) -> None:
        question = "Stop this run? Its finished trials are kept."
        await self._confirm_operation("Cancel the run", question, "Stop", Run.cancel)

    async def action_delete_run(self) -> None:
        question = "Delete this run and its log? Its results are kept."
        await self._confirm_operation("Delete the run", question, "Delete", Run.delete)

    async def action_resume_run(self) -> None:
        if run := self._table.row:
            await self._apply_operation(Run.resume, run)

    async def action_show_log(self) -> None:
        if run := self._table.row:
            with self.notify_on_error():
                content = create_content(run.read_log(), keep_lines=True) or Content("The log is empty.")
                await self.app.push_screen(MessageDialog("Log", content, scroll_to_end=True))

    async def _confirm_operation(
        self, title: str, question: str, verb: str, operation: Callable[[Run], None]
    ) -> None:
        async def handle_response(is_confirmed: bool | None) -> None:
            if is_confirmed and run:
                await self._apply_operation(operation, run)

        run = self._table.row
        await self.app.push_screen(ConfirmDialog(title, question, verb), handle_response)

    async def _apply_operation(self, operation: Callable[[Run], None], run: Run) -> None:
        with self.notify_on_error():
            async with self._queue_lock:
                await asyncio.to_thread(operation, run)
            await self.load_data()
