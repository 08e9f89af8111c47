"""Text inputs and their autocompletion."""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.suggester import Suggester
from textual.widgets import Input

from mioe_tui.app.styled_text import create_content

SEARCH_DEBOUNCE_SECONDS = 0.15


class TextInput(Input):
    """Displays control characters as escapes, and leaves Enter, Up and Down to its container."""

    def __init__(
        self,
        value: str = "",
        placeholder: str = "",
        suggester: Suggester | None = None,
        id: str | None = None,
    ) -> None:
        super().__init__(create_content(value).plain, placeholder, suggester=suggester, id=id, compact=True)
        self.cursor_blink = False
        self._original_value = value

    @property
    def raw_value(self) -> str:
        """`value`, with the control characters of the initial value unescaped."""
        if self.value == create_content(self._original_value).plain:
            return self._original_value
        value = self.value
        for character in set(self._original_value):
            value = value.replace(create_content(character).plain, character)
        return value

    def validate_value(self, value: str) -> str:
        return create_content(value).plain

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action not in ("submit", "scroll_up", "scroll_down", "page_up", "page_down")


class SearchBar(TextInput):
    """Hidden unless it has the focus or a value."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter,down", "restore_focus", "Done", key_display="⏎"),
        Binding("escape", "clear", "Clear"),
    ]

    def start_search(self) -> None:
        self._previous_focus = self.screen.focused
        self.display = self.can_focus = True
        self.screen.set_focus(self)

    def action_restore_focus(self) -> None:
        self.screen.set_focus(self._previous_focus)

    def action_clear(self) -> None:
        self.value = ""
        self.display = False
        if self.screen.focused is self:
            self.action_restore_focus()

    def on_blur(self) -> None:
        self.display = bool(self.value) or self.screen.focused is self


class NameSuggester(Suggester):
    """Completes the last item of a comma-separated list from `names`."""

    def __init__(self, names: Sequence[str]) -> None:
        super().__init__(case_sensitive=True)
        self._names = [name for name in names if name.isprintable()]

    async def get_suggestion(self, value: str) -> str | None:
        prefix = value.rpartition(",")[2].lstrip().casefold()
        matches = (name for name in self._names if prefix and name.casefold().startswith(prefix))
        return next((value + name[len(prefix) :] for name in matches), None)


class PathSuggester(Suggester):
    """Completes the last item of a semicolon-separated list of paths."""

    def __init__(self) -> None:
        super().__init__(use_cache=False, case_sensitive=True)

    async def get_suggestion(self, value: str) -> str | None:
        directory, slash, prefix = value.rpartition(";")[2].lstrip().rpartition("/")
        try:
            entries = Path(directory + slash).expanduser().iterdir()
            first_match = min(path for path in entries if prefix and path.name.startswith(prefix))
        except OSError, RuntimeError, ValueError:
            return None
        return (
            value
            + create_content(first_match.name[len(prefix) :]).plain
            + ("/" if first_match.is_dir() else "")
        )
