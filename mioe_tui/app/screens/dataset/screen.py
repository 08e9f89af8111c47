"""The Dataset screen: the class tree and the selected class's details. A narrow terminal shows one at a time."""

import asyncio
from collections.abc import Callable
from importlib import import_module
from typing import Any, ClassVar

from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.events import DescendantFocus
from textual.widgets import Input

from mioe_curation.types import Fact, SubjectSummary
from mioe_ontologies.model import BenchmarkClass
from mioe_tui.app.screens.base import TAB_BINDINGS, MainScreen
from mioe_tui.app.screens.dataset.class_details import ClassDetails
from mioe_tui.app.screens.dataset.class_tree import ClassNode, ClassTree
from mioe_tui.app.screens.dataset.edit_actions import (
    Selection,
    create_add_form,
    create_edit_form,
    prepare_deletion,
)
from mioe_tui.app.screens.dataset.export_form import ExportForm
from mioe_tui.app.screens.dataset.upgrade_form import TemplateUpgradeForm
from mioe_tui.app.screens.review.history import create_history_dialog
from mioe_tui.app.widgets.dialog import ConfirmDialog, MessageDialog
from mioe_tui.app.widgets.form import Form
from mioe_tui.app.widgets.inputs import SEARCH_DEBOUNCE_SECONDS, SearchBar
from mioe_tui.app.widgets.picker import Option
from mioe_tui.app.widgets.table import Table

_CURSOR_DEBOUNCE_SECONDS = 0.05


class DatasetScreen(MainScreen):
    NAME = "dataset"
    HELP = (
        "The tree lists the classes. [b]Coverage[/] is the fraction of their facts that have a value, and "
        "[b]Reviewed[/] the fraction of their conflicts that you have decided. <Enter> opens a class's subjects, "
        "a subject's facts, or a fact's evidence. <Esc> goes back."
    )
    AUTO_FOCUS = "ClassTree"
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (150, "-wide")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "open", "Open", tooltip="Open the selected row"),
        Binding("escape", "back", "Back", tooltip="Clear the search, or go back"),
        Binding("right,l", "move_horizontally(1)", "Right", False),
        Binding("left,h", "move_horizontally(-1)", "Left", False),
        Binding("slash", "search", "Search", tooltip="Search subjects, facts or templates"),
        Binding("c", "find_class", "Class", False, tooltip="Select a class by name"),
        Binding("a", "add", "Add", tooltip="Add a record to the current list"),
        Binding("e", "edit", "Edit", tooltip="Edit the selected row"),
        Binding("d,delete", "delete", "Delete", False, tooltip="Delete the selected row, after confirmation"),
        Binding("i", "import_data('Import')", "Import", tooltip="Import files or directories"),
        Binding("m", "reconcile", "Match", False, tooltip="Match subjects and attributes to Wikidata"),
        Binding(
            "M", "review_matches", "Matches", False, tooltip="Choose among the stored candidates, offline"
        ),
        Binding("y", "import_data('Sync')", "Sync", tooltip="Fetch from Wikidata and Wikipedia"),
        Binding("o", "import_data('Adopt')", "Adopt", False, tooltip="Add a class of an imported ontology"),
        Binding("p", "import_data('Sample')", "Practise", False, tooltip="Import sample conflicts"),
        Binding("s", "manage_sources", "Sources", False, tooltip="Remove a table, or what it dropped"),
        Binding(
            "u", "upgrade_templates", "Upgrade", False, tooltip="Upgrade the templates and the hierarchy"
        ),
        Binding("x", "export", "Export", tooltip="Write the curated splits as JSONL"),
        *TAB_BINDINGS,
    ]

    def __init__(self) -> None:
        super().__init__()
        self._workspace = self.state.workspace
        self._class_tree = ClassTree()
        self._details = ClassDetails(self._workspace)
        self._search_bar = SearchBar(placeholder="Search names, values and templates")
        self._subject_filter: SubjectSummary | None = None
        self._loaded_node_key: object = None
        self._details_lock = asyncio.Lock()

    @property
    def _selected_node(self) -> ClassNode:
        return self._class_tree.row or self._class_tree.root

    @property
    def _selected_class_names(self) -> str:
        """The classes under the cursor, comma-separated, or "" for a whole axiom."""
        node = self._selected_node
        return ", ".join(summary.name for summary in node.classes) if node.depth > 1 else ""

    @property
    def _is_details_active(self) -> bool:
        return self.has_class("details-active")

    @property
    def _selection(self) -> Selection:
        node, classes = self._selected_node, self._class_tree.root.classes
        item = self._details.selected_item if self._is_details_active else node.summary
        return Selection(self._workspace, classes, node, item, self._details.preview_subject)

    def compose_body(self) -> ComposeResult:
        yield self._search_bar
        with Horizontal(id="panes"):
            with Vertical(id="classes", classes="pane") as pane:
                pane.border_title = "Classes"
                yield self._class_tree
            yield self._details

    async def load_data(self) -> None:
        classes = await asyncio.to_thread(self._workspace.list_classes)
        self._class_tree.rebuild_tree(classes)
        self.query_one("#classes").border_subtitle = f"{len(classes):,}"
        await self._load_details()

    def is_action_enabled(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "back" or self._is_details_active or bool(self._search_bar.value)

    def on_descendant_focus(self, event: DescendantFocus) -> None:
        if isinstance(self.focused, Table):
            self.set_class(self.focused is not self._class_tree, "details-active")

    @on(Table.Moved)
    def _handle_cursor_move(self, event: Table.Moved) -> None:
        if event.table is self._class_tree and self._loaded_node_key != self._selected_node.key:
            self._subject_filter = None
            self._schedule_details_load(_CURSOR_DEBOUNCE_SECONDS)

    @on(Input.Changed)
    def _handle_search_change(self) -> None:
        self._subject_filter = None
        self._schedule_details_load(SEARCH_DEBOUNCE_SECONDS)

    async def handle_tab_change(self, tab: str) -> None:
        self._subject_filter = self._subject_filter if tab == "facts" else None
        await self._load_details()

    @work(exclusive=True, group="details")
    async def _schedule_details_load(self, delay_seconds: float) -> None:
        await asyncio.sleep(delay_seconds)
        await self._load_details()

    async def _load_details(self) -> None:
        async with self._details_lock:
            self._loaded_node_key = self._selected_node.key
            with self.notify_on_error():
                search = self._search_bar.raw_value.strip()
                await self._details.load_items(self._selected_node, search, self._subject_filter)

    def _set_details_active(self, is_active: bool) -> None:
        self.set_class(is_active, "details-active")
        self.set_focus(self._details.active_table if is_active else self._class_tree)

    @on(Table.Opened)
    async def action_open(self) -> None:
        item = self._details.selected_item
        if not self._is_details_active:
            await self._load_details()
            self._set_details_active(True)
        elif isinstance(item, SubjectSummary):
            self._subject_filter = item
            await self.select_tab("facts")
        elif isinstance(item, Fact):
            with self.notify_on_error():
                history = await asyncio.to_thread(self._workspace.get_history, item.id)
                await self.app.push_screen(create_history_dialog(item, history))
        else:
            await self.action_edit()

    async def action_back(self) -> None:
        if self._subject_filter:
            await self.select_tab("subjects")
        elif self._search_bar.value:
            self._search_bar.action_clear()
        else:
            self._set_details_active(False)

    async def action_move_horizontally(self, offset: int) -> None:
        """Move `offset` steps through the class tree and the tabs, which form one row."""
        tab_index = list(self._details.tabs.choices).index(self._details.tabs.value)
        if not self._is_details_active:
            if offset > 0:
                await self.action_open()
        elif tab_index + offset < 0:
            self._set_details_active(False)
        else:
            await self.action_cycle_tab(offset)

    def action_search(self) -> None:
        if not self._is_details_active:
            self._class_tree.move_cursor(0)
            self._set_details_active(True)
        self._search_bar.start_search()

    async def action_find_class(self) -> None:
        nodes = [node for node in self._class_tree.root.iter_nodes() if node.summary]
        nodes.sort(key=lambda node: node.name.lower())
        options = [Option(node.key, node.name, str(node.axiom)) for node in nodes]
        await self.open_picker("Select a class", options, self._class_tree.select_node)

    async def action_add(self) -> None:
        kind = self._details.tabs.value if self._is_details_active else "classes"
        await self._open_form(lambda: create_add_form(self._selection, kind, self._subject_filter))

    async def action_edit(self) -> None:
        await self._open_form(lambda: create_edit_form(self._selection))

    async def action_delete(self) -> None:
        async def handle_confirmation(is_confirmed: bool | None) -> None:
            if is_confirmed:
                with self.notify_on_error():
                    await asyncio.to_thread(delete_record)
                    await self.load_data()

        with self.notify_on_error():
            question, delete_record = await asyncio.to_thread(prepare_deletion, self._selection)
            await self.app.push_screen(ConfirmDialog("Delete", question, "Delete"), handle_confirmation)

    async def action_import_data(self, form_name: str) -> None:
        """Open `<form_name>Form` of `import_forms`. That module is slow to import, so it loads on demand."""
        forms = await asyncio.to_thread(import_module, "mioe_tui.app.screens.dataset.import_forms")
        classes = self._class_tree.root.classes
        arguments = {"Import": (classes,), "Sync": (classes, self._selected_class_names)}.get(form_name, ())
        form_class = getattr(forms, f"{form_name}Form")
        await self._open_form(lambda: form_class(self._workspace, *arguments), f"{form_name}: done")

    async def action_reconcile(self) -> None:
        module = await asyncio.to_thread(import_module, "mioe_tui.app.screens.dataset.reconciliation")

        def show_report(report: Any) -> None:
            if report:
                matches = [*report.attributes, *report.subjects]
                self.app.push_screen(module.MatchDialog(self._workspace, matches, report.notes))

        with self.notify_on_error():
            classes = self._class_tree.root.classes
            await self.app.push_screen(
                module.ReconcileForm(self._workspace, classes, self._selected_class_names), show_report
            )

    async def action_review_matches(self) -> None:
        module = await asyncio.to_thread(import_module, "mioe_tui.app.screens.dataset.reconciliation")
        with self.notify_on_error():
            matches = await asyncio.to_thread(module.load_matches, self._workspace)
            await self.app.push_screen(module.MatchDialog(self._workspace, matches))

    async def action_manage_sources(self) -> None:
        forms = await asyncio.to_thread(import_module, "mioe_tui.app.screens.dataset.sources_form")
        await self._open_form(lambda: forms.SourcesForm(self._workspace), "Sources: done")

    async def action_upgrade_templates(self) -> None:
        await self._open_form(lambda: TemplateUpgradeForm(self._workspace), "Upgrade: done")

    async def action_export(self) -> None:
        await self._open_form(
            lambda: ExportForm(self._workspace, self._class_tree.root.classes), "Export: done"
        )

    async def _open_form(self, create_form: Callable[[], Form[Any]], report_title: str = "") -> None:
        def handle_result(result: object) -> None:
            if isinstance(result, Content):
                self.app.push_screen(MessageDialog(report_title, result))
            elif isinstance(result, BenchmarkClass):
                self._class_tree.pending_selection = ClassNode(result.name, result.axiom, depth=2).key

        with self.notify_on_error():
            await self.app.push_screen(create_form(), handle_result)
