"""The Textual application: screens, global key bindings, the command palette and the theme."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar

from textual import events
from textual.app import SystemCommand
from textual.binding import Binding, BindingType
from textual.screen import ModalScreen, Screen

from mioe_curation import Workspace
from mioe_tui.app.key_dispatch import dispatch_key_binding
from mioe_tui.app.screens.base import MainScreen
from mioe_tui.app.screens.help import HelpScreen
from mioe_tui.app.state import SECTIONS, AppState, StatefulApp
from mioe_tui.app.themes import DARK_THEME, LIGHT_THEME

_THEME_FILENAME = ".theme"

_SECTION_TOOLTIPS = {
    "dataset": "classes, import, export",
    "review": "decide conflicts",
    "runs": "launch and monitor studies",
    "results": "scores and their examples",
    "lab": "modulate and interchange interactively",
}

GLOBAL_COMMANDS = (
    ("dataset", "import_data('Import')", "Import"),
    ("dataset", "import_data('Sync')", "Sync"),
    ("dataset", "export", "Export"),
    ("runs", "new_study", "New study"),
    ("runs", "new_modulation", "New modulation"),
    ("results", "report", "Report"),
)
"""The section, action and title of each command that the palette offers on every screen."""


def _create_screen_factory(module_name: str, class_name: str) -> Callable[[], Screen[Any]]:
    """Return a factory that imports the screen's module on first use, so that the app starts quickly."""
    return lambda: getattr(import_module(f"mioe_tui.app.screens.{module_name}"), class_name)()


class MioeApp(StatefulApp):
    TITLE = "mioe"
    CSS_PATH = "app.tcss"
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (120, "-wide")]  # noqa: RUF012
    VERTICAL_BREAKPOINTS = [(0, "-short"), (34, "-tall")]  # noqa: RUF012
    MODES: ClassVar[dict[str, str | Callable[[], Screen[Any]]]] = {
        "welcome": _create_screen_factory("welcome", "WelcomeScreen"),
        **{name: _create_screen_factory(f"{name}.screen", f"{name.title()}Screen") for name in SECTIONS},
    }
    BINDINGS: ClassVar[list[BindingType]] = [
        *(
            Binding(
                str(number),
                f"show_section('{name}')",
                name.title(),
                False,
                tooltip=f"Go to {name.title()}: {_SECTION_TOOLTIPS[name]}",
            )
            for number, name in enumerate(SECTIONS, 1)
        ),
        Binding("question_mark,f1", "help", "Help", False, tooltip="Explain this screen and its terms"),
        Binding("ctrl+t", "toggle_theme", "Theme", False, tooltip="Switch between light and dark"),
        Binding("q", "quit", "Quit", False, tooltip="Quit; decisions are saved, and runs continue"),
    ]

    def __init__(self, workspace_directory: Path) -> None:
        super().__init__()
        self.state = AppState(workspace_directory.absolute())
        self.animation_level = "none"
        # Opening the workspace before the app runs turns a failure into an ordinary command-line error.
        has_workspace = Workspace.exists(workspace_directory) and self.state.workspace
        self._initial_mode = "dataset" if has_workspace else "welcome"
        self.register_theme(DARK_THEME)
        self.register_theme(LIGHT_THEME)
        self._theme_path = self.state.workspace_directory / _THEME_FILENAME
        is_light = self._theme_path.is_file() and self._theme_path.read_bytes() == b"light"
        self.theme = LIGHT_THEME.name if is_light else DARK_THEME.name

    async def on_mount(self) -> None:
        await self.switch_mode(self._initial_mode)

    async def on_event(self, event: events.Event) -> None:
        if (
            isinstance(event, events.Key)
            and not event.is_forwarded
            and await dispatch_key_binding(self, event.key)
        ):
            return
        await super().on_event(event)

    def on_key(self, event: events.Key) -> None:
        """Ignore a key that bubbles up unhandled: its bindings were checked, and the screen may have changed."""
        event.prevent_default()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "command_palette" and isinstance(self.screen, ModalScreen):
            return False
        return action not in ("show_section", "command_palette") or self.current_mode in SECTIONS

    def get_system_commands(self, screen: Screen[Any]) -> Iterator[SystemCommand]:
        """Yield each enabled binding of `screen` that has a tooltip, then the other screens' `GLOBAL_COMMANDS`."""
        bindings = [active for active in screen.active_bindings.values() if active.enabled and active.tooltip]
        bindings_by_action = {
            active.binding.action: active for active in bindings[::-1] if active.binding.key != "ctrl+q"
        }
        for node, binding, _, tooltip in bindings_by_action.values():
            if binding.action != "command_palette":
                group = "Go" if binding.action.startswith("show_section(") else "App"
                group = screen.NAME.title() if node is not self and isinstance(screen, MainScreen) else group
                yield SystemCommand(
                    f"{group}: {binding.description}",
                    f"{tooltip} ({self.get_key_display(binding)})".replace("[", "\\["),
                    partial(self.run_action, binding.action, node),
                )

        for section, action, title in GLOBAL_COMMANDS:
            if section != self.current_mode:
                yield SystemCommand(
                    f"{section.title()}: {title}",
                    f"Switches to {section.title()} first",
                    partial(self._run_section_action, section, action),
                )

    async def _run_section_action(self, section: str, action: str) -> None:
        await self.action_show_section(section)
        await self.run_action(action, self.screen)

    async def action_help(self) -> None:
        await self.push_screen(HelpScreen(self.screen))

    def action_toggle_theme(self) -> None:
        self.theme = LIGHT_THEME.name if self.current_theme.dark else DARK_THEME.name
        with suppress(OSError):  # The workspace does not exist yet, or is read-only.
            self._theme_path.write_bytes(b"dark" if self.current_theme.dark else b"light")
