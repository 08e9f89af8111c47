"""Base class of the main screens: the top bar, the footer, and reloading when files change."""

import asyncio
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from inspect import isawaitable
from pathlib import Path
from typing import ClassVar

from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.content import Content
from textual.screen import Screen
from textual.widgets import Footer, Input, Static

from mioe_curation.paths import WorkspacePaths
from mioe_tui.app.state import SECTIONS, AppState, StatefulApp
from mioe_tui.app.styled_text import KEY_STYLE, create_content, create_key_hint
from mioe_tui.app.widgets.form import USER_ERRORS
from mioe_tui.app.widgets.picker import Option, Picker
from mioe_tui.app.widgets.segmented_control import SegmentedControl
from mioe_tui.app.widgets.status_label import StatusLabel

_POLL_INTERVAL_SECONDS = 0.7
_WAIT_MESSAGE_DELAY_SECONDS = 0.4
_KEY_HINTS = (
    ("?", create_content("Help"), "app.help"),
    ("^p", create_content("Menu"), "app.command_palette"),
    ("q", create_content("Quit"), "app.quit"),
)

TAB_BINDINGS: list[BindingType] = [
    Binding("right_square_bracket", "cycle_tab(1)", "Next tab", id="tab.next", show=False),
    Binding("left_square_bracket", "cycle_tab(-1)", "Previous tab", id="tab.previous", show=False),
]


def get_file_stats(paths: Iterable[Path]) -> dict[Path, tuple[int, int]]:
    """Return the modification time and size of each of `paths` that exists."""
    stats = {}
    for path in paths:
        with suppress(FileNotFoundError):
            stats[path] = (stat := path.stat()).st_mtime_ns, stat.st_size
    return stats


class MainScreen(Screen[None]):
    app: StatefulApp

    NAME: ClassVar[str]
    HELP: ClassVar[str]
    """Markup for `parse_markup`."""

    _loaded_token: object = None
    _polled_token: object = None

    @property
    def state(self) -> AppState:
        return self.app.state

    def compose_body(self) -> ComposeResult:
        raise NotImplementedError

    async def load_data(self) -> None:
        """Read the screen's data again, and keep the cursor position."""
        raise NotImplementedError

    async def handle_tab_change(self, tab: str) -> None:
        """Show the content of `tab`, which has just been selected."""

    def get_change_token(self) -> object:
        """Return a value that changes whenever `load_data` would read different data."""
        return get_file_stats(WorkspacePaths(self.state.workspace_directory).list_database_files())

    def compose(self) -> ComposeResult:
        labels = {
            name: Content.assemble((f"{number} ", KEY_STYLE), name.title())
            for number, name in enumerate(SECTIONS, 1)
        }
        with Horizontal(id="top"):
            yield Static("mioe", id="logo")
            yield SegmentedControl(labels, self.NAME, id="sections")
            yield StatusLabel(Content("  ").join(create_key_hint(*hint) for hint in _KEY_HINTS), id="hints")
        yield from self.compose_body()
        yield Footer(show_command_palette=False)

    def on_mount(self) -> None:
        self.set_interval(_POLL_INTERVAL_SECONDS, self.poll_for_changes)

    def on_screen_resume(self) -> None:
        if self.get_change_token() != self._loaded_token:
            self.reload_data()

    @on(SegmentedControl.Changed, "#sections")
    async def _handle_section_click(self, event: SegmentedControl.Changed) -> None:
        section, event.widget.value = event.widget.value, self.NAME
        self.app.call_later(self.app.action_show_section, section)

    @on(SegmentedControl.Changed, "#tabs")
    async def _handle_tab_click(self, event: SegmentedControl.Changed) -> None:
        await self.select_tab(event.widget.value)

    async def action_cycle_tab(self, offset: int) -> None:
        await self.select_tab(self.query_one("#tabs", SegmentedControl).get_adjacent_value(offset))

    async def select_tab(self, tab: str) -> None:
        tabs = self.query_one("#tabs", SegmentedControl)
        tabs.value = tab
        tabs.refresh()
        await self.handle_tab_change(tab)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return not isinstance(self.focused, Input) and self.is_action_enabled(action, parameters)

    def is_action_enabled(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        """Return True to enable the binding of `action`, None to dim it, or False to hide it."""
        return True

    @work(exclusive=True, group="load")
    async def reload_data(self) -> None:
        self._loaded_token = await asyncio.to_thread(self.get_change_token)
        with self.notify_on_error():
            await self.load_data()

    @contextmanager
    def notify_on_error(self) -> Iterator[None]:
        """Catch `USER_ERRORS` in the block, and show them as notifications."""
        try:
            yield
        except USER_ERRORS as error:
            message = create_content(error, keep_lines=True, limit=600).plain
            self.notify(message, severity="error", markup=False, timeout=10)

    @contextmanager
    def show_wait_message(self, selector: str, message: str) -> Iterator[None]:
        """Show `message` in the label at `selector` if the block runs longer than `_WAIT_MESSAGE_DELAY_SECONDS`."""
        label = self.query_one(selector, StatusLabel)
        # A Textual timer's callback could already be queued, and so run after the block ends.
        loop = asyncio.get_running_loop()
        timer = loop.call_later(
            _WAIT_MESSAGE_DELAY_SECONDS, label.set_content, create_content(message, "$warning")
        )
        try:
            yield
        finally:
            timer.cancel()

    async def open_picker[Value](
        self, title: str, options: Sequence[Option[Value]], callback: Callable[[Value], object]
    ) -> None:
        """Show a `Picker`, and pass the selected value, if any, to `callback`, which may be asynchronous."""

        async def handle_selection(option: Option[Value] | None) -> None:
            with self.notify_on_error():
                if option and isawaitable(result := callback(option.value)):
                    await result

        await self.app.push_screen(Picker(title, options), handle_selection)

    def show_notification(self, message: str) -> None:
        self.notify(create_content(message, limit=300).plain, markup=False)

    def poll_for_changes(self) -> None:
        """Reload once a new change token is stable for two polls, so that reloads do not interrupt rapid edits."""
        if self.is_active:
            previous_token, self._polled_token = self._polled_token, self.get_change_token()
            if self._polled_token == previous_token != self._loaded_token:
                self.reload_data()
