"""Modal dialogs: a titled box over the screen, with its own footer."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical, VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Footer, Static

from mioe_tui.app.styled_text import KEY_STYLE, create_content


class Dialog[Result](ModalScreen[Result]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "close", "Close"),
        Binding("question_mark,f1", "help", "Help", show=False),
    ]

    def __init__(self, title: str, confirm_key: str = "", verb: str = "") -> None:
        """The bottom border shows `confirm_key` and `verb`, which names what that key does in this dialog."""
        super().__init__()
        self._box_title = title
        self._box_subtitle = (
            create_content(f"{confirm_key} ", KEY_STYLE) + create_content(verb, "$foreground")
            if verb
            else None
        )

    def compose_body(self) -> ComposeResult:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        with Vertical(id="box") as box:
            box.border_title = create_content(self._box_title, limit=200)
            box.border_subtitle = self._box_subtitle
            yield from self.compose_body()
        yield Footer(show_command_palette=False)

    async def action_help(self) -> None:
        await self.run_action("app.help")

    def action_close(self) -> None:
        self.dismiss(None)


class ScrollPane(VerticalScroll):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down,j", "scroll_down", "Scroll", key_display="↑↓"),
        Binding("up,k", "scroll_up", "Scroll up", show=False),
    ]


class MessageDialog(Dialog[None]):
    """Displays scrollable, read-only content."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter,q", "close", "Close", show=False)]

    def __init__(self, title: str, content: Content, scroll_to_end: bool = False) -> None:
        super().__init__(title)
        self._content, self._scroll_to_end = content, scroll_to_end

    def compose_body(self) -> ComposeResult:
        yield ScrollPane(Static(self._content))

    def on_mount(self) -> None:
        self.query_one(ScrollPane).anchor(self._scroll_to_end)


class ConfirmDialog(Dialog[bool | None]):
    """Requires `y`, so that an accidental Enter cannot confirm a destructive action."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "confirm", "Yes"),
        Binding("n", "close", "No", show=False),
    ]

    def __init__(self, title: str, question: str, verb: str) -> None:
        super().__init__(title, "y", verb)
        self._question = question

    def compose_body(self) -> ComposeResult:
        yield Static(create_content(self._question, keep_lines=True, limit=600))

    def action_confirm(self) -> None:
        self.dismiss(True)
