"""The Results screen: a study or a modulation, displayed in one view at a time."""

import asyncio
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import Static

from mioe_engine.analysis.results import Results
from mioe_engine.core.iteration import group_by
from mioe_engine.core.types import Trial
from mioe_engine.modulation import ModulationResults
from mioe_engine.presentation.study_columns import CAUSE, DISENTANGLE, ISO
from mioe_tui.app.screens.base import MainScreen, get_file_stats
from mioe_tui.app.screens.results.formatting import render_heading
from mioe_tui.app.screens.results.report_form import ReportForm
from mioe_tui.app.screens.results.result_sources import MODULATION_SOURCE, STUDY_SOURCE, ResultSource
from mioe_tui.app.screens.results.view_state import ModulationViewState, StudyViewState, compute_cached_rows
from mioe_tui.app.screens.results.views.base import View
from mioe_tui.app.screens.results.views.registry import create_views
from mioe_tui.app.screens.runs.modulation_form import get_stored_settings, open_modulation_form
from mioe_tui.app.styled_text import MUTED, create_content, create_key_hint, parse_markup
from mioe_tui.app.widgets.dialog import MessageDialog
from mioe_tui.app.widgets.form import USER_ERRORS
from mioe_tui.app.widgets.picker import Option
from mioe_tui.app.widgets.segmented_control import SegmentedControl
from mioe_tui.app.widgets.status_label import StatusLabel
from mioe_tui.app.widgets.table import Table

_FIELD_KEYS = {
    "trial": "t",
    "axiom": "a",
    "setting": "e",
    "metric": "m",
    "part": "v",
    "direction": "d",
    "breakdown": "b",
}
"""The key that changes each field of a view state."""
_STATE_TYPES = {STUDY_SOURCE: StudyViewState, MODULATION_SOURCE: ModulationViewState}
_EMPTY_MESSAGES = {
    STUDY_SOURCE: "There are no results yet.\n\nPress <3>, then <n> for a new study or <D> for the demo.",
    MODULATION_SOURCE: "A modulation steers the model by adding α times a class vector, for a range of α.\n\n"
    "There is no modulation yet. Press <n> to start one, or <5> to steer interactively.",
}
_NO_TRIAL_MESSAGE = (
    "This study has no finished trial yet.\n\nPress <3> for the runs, or <o> to open another study."
)


def _create_cycle_binding(field: str, label: str, tooltip: str) -> Binding:
    return Binding(
        _FIELD_KEYS[field], f"cycle_field('{field}')", label, False, id=f"results.{field}", tooltip=tooltip
    )


class ResultsScreen(MainScreen):
    NAME = "results"
    HELP = (
        "</> searches the views, and <Tab> selects the next one. The arrow keys move between values, and <Enter> "
        "lists the examples that a value was computed from. Single-trial views display the trial that was last under "
        "the cursor. Layers and ranks are selected on validation data, and scores are reported on test data as the "
        "mean over seeds. "
        + " ".join(f"[b]{column.title}[/b]: {column.help}" for column in (CAUSE, ISO, DISENTANGLE))
    )
    AUTO_FOCUS = ""
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(
            "enter", "open_examples", "Examples", id="results.open", tooltip="List this value's examples"
        ),
        Binding("tab", "switch_view(1)", "View", id="results.next", tooltip="The next view"),
        Binding("shift+tab", "switch_view(-1)", "Previous view", False, id="results.previous"),
        Binding("right_square_bracket", "switch_topic(1)", "Topic", id="tab.next", tooltip="The next topic"),
        Binding("left_square_bracket", "switch_topic(-1)", "Previous topic", False, id="tab.previous"),
        Binding("slash", "pick_view", "Find", id="results.find", tooltip="Find a view by its description"),
        Binding("o", "pick_results", "Open", id="results.study", tooltip="Open another study or modulation"),
        Binding(
            "c", "pick_other_study", "Compare", id="results.compare", tooltip="Compare with another study"
        ),
        Binding("n", "new_modulation", "New", id="results.sweep", tooltip="Configure and queue a modulation"),
        Binding("r", "report", "Report", id="results.report", tooltip="Write HTML, LaTeX, CSV and figures"),
        Binding("t", "pick_trial", "Trial", False, id="results.trial", tooltip="Show another trial"),
        _create_cycle_binding("axiom", "Axiom", "instance_of or subclass_of"),
        _create_cycle_binding("setting", "Setting", "Entity or Context; in some views, the mean of both"),
        _create_cycle_binding("metric", "Score", "Cause, Iso or Disentangle"),
        _create_cycle_binding("breakdown", "Breakdown", "Entailment by probe, depth, class or distance"),
        _create_cycle_binding("part", "Data", "Test or validation data"),
        _create_cycle_binding(
            "direction", "Direction", "The difference in means, the probe's, or a random one"
        ),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.views = create_views()
        self._view_keys_by_topic: dict[str, list[str]] = group_by(
            self.views, lambda key: self.views[key].spec.topic
        )
        self._tabs = SegmentedControl({key: create_content("") for key in self.views}, id="tabs")
        self._visible_view: View[Any, Any] | None = None
        self._view_states: dict[ResultSource, Any] = {}
        self._placeholders: dict[ResultSource, Content] = {}
        """The message to display for a source that has no open results."""
        self._cursor_trial: Trial | None = None
        self._update_lock = asyncio.Lock()

    @property
    def _selected_view(self) -> View[Any, Any]:
        return self.views[self._tabs.value]

    def compose_body(self) -> ComposeResult:
        yield StatusLabel(id="study")
        yield SegmentedControl(
            {topic: create_content(topic) for topic in self._view_keys_by_topic}, id="topics"
        )
        yield self._tabs
        yield StatusLabel(id="view-state")
        yield Static(id="placeholder")

    def get_change_token(self) -> object:
        """Include each study's `trials` and `entailment` directories, which change when a trial is scored."""
        studies, modulations = (
            source.get_directory(self.state.workspace_directory) for source in _STATE_TYPES
        )
        return get_file_stats(
            [studies, modulations, *studies.glob("[!.]*/trials"), *studies.glob("[!.]*/entailment/*")]
        ), self.state.pending_results_path

    async def load_data(self) -> None:
        requested_path, self.state.pending_results_path = self.state.pending_results_path, None
        is_first_load = not self._view_states
        compute_cached_rows.cache_clear()
        for source in _STATE_TYPES:
            try:
                self._placeholders[source] = parse_markup(_EMPTY_MESSAGES[source])
                await self._open_results(source, requested_path)
            except USER_ERRORS as error:
                self._view_states.pop(source, None)
                message = create_content(f"✗ {error}", "$error", keep_lines=True, limit=400)
                self._placeholders[source] = message + parse_markup(
                    f"\n\nPress <o> to open another {source.kind}."
                )
        active_source = self._selected_view.source
        for source in self._view_states:
            if requested_path and requested_path.parent == source.get_directory(
                self.state.workspace_directory
            ):
                active_source = source
        if is_first_load and active_source not in self._view_states:
            active_source = next(iter(self._view_states), active_source)
        await self.select_tab(
            next(key for key in (self._tabs.value, *self.views) if self.views[key].source is active_source)
        )

    async def _open_results(self, source: ResultSource, requested_path: Path | None) -> None:
        """Open `requested_path` if `source` has it; else reopen the current results; else open the latest."""
        async with self._update_lock:
            state = self._view_states.get(source)
            paths = await asyncio.to_thread(source.list_paths, self.state.workspace_directory)
            names = [
                requested_path and requested_path.name,
                state and state.results.id,
                *(path.name for path in paths),
            ]
            if directory := next((path for name in names for path in paths if path.name == name), None):
                results: Any = await asyncio.to_thread(source.open_results, directory)
                self._view_states[source] = (
                    replace(state, results=results) if state else _STATE_TYPES[source](results)
                )
            else:
                self._view_states.pop(source, None)

    def is_action_enabled(self, action: str, parameters: tuple[object, ...]) -> bool:
        view, source = self._visible_view, self._selected_view.source
        if action == "cycle_field":
            field = str(parameters[0])
            return (
                view is not None
                and field in view.state_fields
                and len(view.get_options(view.state)[field]) > 1
            )
        return {
            "open_examples": view is not None,
            "pick_results": bool(self._view_states)
            or source.get_directory(self.state.workspace_directory).exists(),
            "pick_other_study": view is not None and view.source is STUDY_SOURCE,
            "pick_trial": view is not None and "trial" in view.state_fields,
            "new_modulation": source is MODULATION_SOURCE,
            "report": bool(self._view_states),
        }.get(action, True)

    async def action_switch_view(self, offset: int) -> None:
        keys = list(self.views)
        await self.select_tab(keys[(keys.index(self._tabs.value) + offset) % len(keys)])

    async def action_switch_topic(self, offset: int) -> None:
        await self.select_tab(
            self._view_keys_by_topic[self.query_one("#topics", SegmentedControl).get_adjacent_value(offset)][
                0
            ]
        )

    @on(SegmentedControl.Changed, "#topics")
    async def _handle_topic_click(self) -> None:
        await self.action_switch_topic(0)

    async def handle_tab_change(self, tab: str) -> None:
        topics = self.query_one("#topics", SegmentedControl)
        topics.value = self.views[tab].spec.topic
        topics.refresh()
        self._tabs.set_labels(
            {
                key: create_content(self.views[key].spec.title)
                for key in self._view_keys_by_topic[topics.value]
            }
        )
        await self._update_view()

    @on(Table.Moved)
    def _track_cursor_trial(self) -> None:
        """Make the trial that the user moves to the one that single-trial views display."""
        view = self._visible_view
        if view and (trial := view.cursor_trial) not in (None, self._cursor_trial):
            self._cursor_trial, state = trial, view.state
            if self._view_states.get(STUDY_SOURCE) is state:
                self._view_states[STUDY_SOURCE] = view.state = replace(view.state, trial=trial)

    @on(Table.Opened)
    async def action_open_examples(self) -> None:
        if (view := self._visible_view) and (cell := view.cursor_cell):
            with self.notify_on_error():
                if create_dialog := await asyncio.to_thread(view.load_examples, *cell):
                    await self.app.push_screen(create_dialog())

    async def action_cycle_field(self, field: str) -> None:
        if view := self._visible_view:
            values = view.get_options(view.state)[field]
            await self._update_view(
                **{field: values[(values.index(getattr(view.state, field)) + 1) % len(values)]}
            )

    async def action_pick_view(self) -> None:
        options = [
            Option(key, view.spec.description, f"{view.spec.topic}: {view.spec.title}")
            for key, view in self.views.items()
        ]
        await self.open_picker("Find a view", options, self.select_tab)

    async def action_pick_trial(self) -> None:
        options = [
            Option(row.trial, row.title, DISENTANGLE.format_value(row.scores["entity"]))
            for row in self._view_states[STUDY_SOURCE].configurations
        ]
        await self.open_picker("Trial", options, lambda trial: self._update_view(trial=trial))

    async def action_pick_results(self) -> None:
        source, workspace_directory = self._selected_view.source, self.state.workspace_directory

        async def open_selection(results: Results | ModulationResults) -> None:
            self.state.pending_results_path = source.get_directory(workspace_directory) / results.id
            await self.load_data()

        options = await asyncio.to_thread(source.list_options, workspace_directory)
        await self.open_picker(f"Open a {source.kind}", options, open_selection)

    async def action_pick_other_study(self) -> None:
        options = await asyncio.to_thread(STUDY_SOURCE.list_options, self.state.workspace_directory)
        if others := [
            option for option in options if option.value.id != self._view_states[STUDY_SOURCE].results.id
        ]:
            if "other_study" not in self._selected_view.state_fields:
                await self.select_tab("study.compare")
            await self.open_picker(
                "Compare with", others, lambda results: self._update_view(other_study=results)
            )
        else:
            self.show_notification("There is no other study to compare with. Press 3 to start one.")

    async def action_new_modulation(self) -> None:
        state = self._view_states.get(MODULATION_SOURCE) or self._view_states.get(STUDY_SOURCE)
        await open_modulation_form(self, get_stored_settings(state.results if state else None))

    async def action_report(self) -> None:
        async def show_summary(summary: Content | None) -> None:
            if summary:
                await self.app.push_screen(MessageDialog("Report: done", summary))

        study, modulation = (self._view_states.get(source) for source in _STATE_TYPES)
        studies = [results for results in (study.results, study.other_study) if results] if study else []
        await self.app.push_screen(ReportForm(studies, modulation and modulation.results), show_summary)

    async def _update_view(self, **changes: Any) -> None:
        """Apply `changes` to the state of the selected view's source, then load and display that view."""
        async with self._update_lock:
            view = self._selected_view
            state = self._view_states.get(view.source)
            self.query_one("#study", StatusLabel).set_content(
                render_heading(state.results) if state else Content()
            )
            if state is None or not state.options["axiom"]:
                self._set_visible_view(None)
                placeholder = (
                    parse_markup(_NO_TRIAL_MESSAGE) if state else self._placeholders.get(view.source, "")
                )
                self.query_one("#placeholder", Static).update(placeholder)
                return
            state = replace(state, **changes)
            for field, values in view.get_options(state).items():
                if getattr(state, field) not in values:
                    state = replace(state, **{field: values[0]})
            self._view_states[view.source] = state
            with (
                self.notify_on_error(),
                self.show_wait_message("#view-state", f"Loading the {view.source.kind}…"),
            ):
                rows, labels = await asyncio.to_thread(lambda: (view.load_rows(state), state.labels))
                if not view.is_mounted:
                    await self.mount(view, before="#placeholder")
                view.state = state
                self._set_visible_view(view)
                view.render_rows(rows)
                self._cursor_trial = view.cursor_trial
                controls = [
                    self._render_control(field, labels[field])
                    for field in labels
                    if field in view.state_fields
                ]
                self.query_one("#view-state", StatusLabel).set_content(Content("   ").join(controls))

    def _render_control(self, field: str, label: str) -> Content:
        """Render the value of the state's `field`, after the key that changes it if there is a choice."""
        if field == "trial":
            return create_key_hint(_FIELD_KEYS[field], create_content(label, limit=40), "screen.pick_trial")
        if self.is_action_enabled("cycle_field", (field,)):
            return create_key_hint(
                _FIELD_KEYS[field], create_content(label, limit=40), f"screen.cycle_field('{field}')"
            )
        return create_content(label, MUTED)

    def _set_visible_view(self, view: View[Any, Any] | None) -> None:
        self._visible_view = view
        self.set_class(view is None, "empty")
        for mounted_view in self.query(View):
            mounted_view.set_class(mounted_view is view, "active")
        self.set_focus(view.table if view else None)
        self.refresh_bindings()
