"""A one-line, single-choice control, used for tabs and form fields."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

from textual import events
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.message import Message
from textual.style import Style
from textual.widget import Widget


class SegmentedControl(Widget):
    ALLOW_SELECT = False
    COMPONENT_CLASSES: ClassVar[set[str]] = {"segmented-control--selected"}
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("right,space", "cycle_option(1)", "Select", key_display="←→"),
        Binding("left", "cycle_option(-1)", "Previous choice", show=False),
    ]

    @dataclass
    class Changed(Message):
        widget: SegmentedControl

        @property
        def control(self) -> SegmentedControl:
            return self.widget

    def __init__(self, choices: Mapping[str, Content], value: str = "", *, id: str | None = None) -> None:
        super().__init__(id=id)
        self.choices = choices
        self.value = value or next(iter(choices), "")

    def set_labels(self, choices: Mapping[str, Content]) -> None:
        self.choices = choices
        self.refresh()

    def select_value(self, value: str) -> None:
        """Set `value`, and post `Changed` if it differs from the current value."""
        if value != self.value:
            self.value = value
            self.refresh()
            self.post_message(self.Changed(self))

    def get_adjacent_value(self, offset: int) -> str:
        """Return the value `offset` positions from the selected one, wrapping around."""
        values = list(self.choices)
        return values[(values.index(self.value) + offset) % len(values)]

    def action_cycle_option(self, offset: int) -> None:
        self.select_value(self.get_adjacent_value(offset))

    def on_click(self, event: events.Click) -> None:
        if "choice" in event.style.meta:
            self.select_value(event.style.meta["choice"])

    def render(self) -> Content:
        selected_style = self.get_visual_style("segmented-control--selected")
        labels = [
            label.pad(1, 1).stylize(
                Style.from_meta({"choice": value}) + (selected_style if value == self.value else Style())
            )
            for value, label in self.choices.items()
        ]
        index = list(self.choices).index(self.value)
        while index and sum(label.cell_length for label in labels[: index + 1]) > self.size.width:
            labels, index = labels[1:], index - 1
        return Content("").join(labels)
