"""A modal form with a live preview, which submits its values in a background thread."""

import asyncio
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, Horizontal
from textual.content import Content
from textual.events import DescendantFocus
from textual.suggester import Suggester
from textual.widgets import Input, Label, Static

from mioe_ontologies.errors import InputError
from mioe_tui.app.styled_text import MUTED, create_content, render_bar
from mioe_tui.app.widgets.dialog import Dialog
from mioe_tui.app.widgets.inputs import TextInput
from mioe_tui.app.widgets.segmented_control import SegmentedControl
from mioe_tui.app.widgets.status_label import StatusLabel

FormValues = dict[str, str]

YES_NO = ("no", "yes")
PREVIEW_WORKER_GROUP = "preview"
USER_ERRORS = (InputError, OSError)
"""Errors that the user can correct. Any other exception is a bug, and propagates."""


@dataclass(frozen=True)
class Field:
    name: str
    label: str
    value: str = ""
    hint: str = ""
    placeholder: str = ""
    choices: Sequence[str] | Mapping[str, str] = ()
    suggester: Suggester | None = None
    half_width: bool = False

    def create_widget(self) -> TextInput | SegmentedControl:
        if not self.choices:
            return TextInput(self.value, self.placeholder, self.suggester, id=self.name)
        labels = (
            self.choices if isinstance(self.choices, Mapping) else {value: value for value in self.choices}
        )
        widget = SegmentedControl(
            {value: create_content(label) for value, label in labels.items()}, self.value, id=self.name
        )
        widget.can_focus = True
        return widget


class _SubmitCancelledError(Exception):
    """Unwinds `submit_values`, which rolls back its transaction."""


class Form[Result](Dialog[Result | None]):
    """Dismisses with the result of `submit_values`, or with None if the user closes it."""

    AUTO_FOCUS = ".field > *"
    DEBOUNCE_SECONDS = 0.1
    """The delay between the last edit and the preview update."""
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down,tab", "move_focus(1)", "Next field", key_display="↑↓"),
        Binding("up,shift+tab", "move_focus(-1)", "Previous field", show=False),
        Binding("enter", "submit", "Submit"),
    ]

    def __init__(self, title: str, verb: str, fields: Iterable[Field]) -> None:
        super().__init__(title, "⏎", verb)
        self.fields = {field.name: field for field in fields}
        # Widgets are stored and not queried, because a worker can finish while the form is being removed.
        self.inputs: dict[str, TextInput | SegmentedControl] = {}
        self._hint_label, self._message_label = StatusLabel(id="hint"), Static(id="outcome")
        self._hint_label.display = any(field.hint for field in self.fields.values())
        self._is_submitting = self._is_cancelling = False
        self._progress_state = ("Working", 0, 0)

    def compute_preview(self, values: FormValues) -> Content:
        """Describe the effect of submitting `values`. Runs in a thread."""
        return Content()

    def submit_values(self, values: FormValues) -> Result:
        """Perform the form's operation. Runs in a thread; a long operation calls `report_progress`."""
        raise NotImplementedError

    def report_progress(self, stage: str, completed: int, total: int) -> None:
        """Record the progress of `submit_values`, or raise to unwind it if the user has cancelled."""
        if self._is_cancelling or not self.is_attached:
            raise _SubmitCancelledError
        self._progress_state = stage, completed, total

    @property
    def values(self) -> FormValues:
        return {
            name: widget.raw_value if isinstance(widget, TextInput) else widget.value
            for name, widget in self.inputs.items()
        }

    def compose_body(self) -> ComposeResult:
        with Container(id="fields"):
            for field in self.fields.values():
                self.inputs[field.name] = field.create_widget()
                classes = "field half-width" if field.half_width else "field"
                yield Horizontal(Label(field.label), self.inputs[field.name], classes=classes)
        yield self._hint_label
        yield self._message_label

    def on_mount(self) -> None:
        self._progress_timer = self.set_interval(0.1, self._show_progress, pause=True)
        self.refresh_preview()

    def on_descendant_focus(self, event: DescendantFocus) -> None:
        if field := self.fields.get(str(event.widget.id)):
            self._hint_label.set_content(create_content(field.hint))
        for row in self.query(".field"):
            row.set_class(event.widget in row.children, "current")

    def show_message(self, content: Content) -> None:
        self._message_label.update(content)
        self._message_label.display = bool(content)

    def show_error(self, error: Exception) -> None:
        self.show_message(create_content(f"✗ {error}", "$error", keep_lines=True, limit=600))

    async def build_preview(self, values: FormValues) -> Content:
        return await asyncio.to_thread(self.compute_preview, values)

    @on(Input.Changed)
    @on(SegmentedControl.Changed)
    def _handle_field_change(self, event: Input.Changed | SegmentedControl.Changed) -> None:
        event.stop()
        if not self._is_submitting:
            self.refresh_preview()

    @work(exclusive=True, group=PREVIEW_WORKER_GROUP)
    async def refresh_preview(self) -> None:
        await asyncio.sleep(self.DEBOUNCE_SECONDS)
        try:
            self.show_message(await self.build_preview(self.values))
        except USER_ERRORS as error:
            self.show_error(error)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        # A finished submission dismisses the topmost screen, so no other screen may open during one.
        return {"move_focus": len(self.fields) > 1, "help": not self._is_submitting}.get(action, True)

    def action_move_focus(self, offset: int) -> None:
        if (chain := self.focus_chain) and self.focused in chain:
            self.set_focus(chain[(chain.index(self.focused) + offset) % len(chain)])

    def action_submit(self) -> None:
        if not self._is_submitting:
            self._is_submitting, self._is_cancelling = True, False
            self.workers.cancel_group(self, PREVIEW_WORKER_GROUP)
            self._run_submit(self.values)

    def action_close(self) -> None:
        if self._is_submitting:
            self._is_cancelling = True
        else:
            self.dismiss(None)

    @work
    async def _run_submit(self, values: FormValues) -> None:
        self._progress_timer.resume()
        try:
            self.dismiss(await asyncio.to_thread(self.submit_values, values))
        except _SubmitCancelledError:
            self.show_message(create_content("Stopped.", "$warning"))
        except USER_ERRORS as error:
            self.show_error(error)
        finally:
            self._progress_timer.pause()
            self._is_submitting = False

    def _show_progress(self) -> None:
        stage, completed, total = self._progress_state
        message = create_content("Stopping…" if self._is_cancelling else f"{stage}…", limit=60)
        if total:
            message += (
                Content("\n")
                + render_bar(completed / total, 40)
                + create_content(f" {completed:,} of {total:,}", MUTED)
            )
        self.show_message(message)


def parse_path(raw_path: str) -> Path:
    """Parse `raw_path`, expanding `~` and removing the quotes that a terminal adds to a dropped file."""
    if not (path := raw_path.strip().strip("'\"")):
        raise InputError("The path is empty. Enter a path.")
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path.expanduser raises for an unknown user)
