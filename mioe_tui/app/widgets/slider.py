"""A discrete slider whose positions align with a chart's `create_discrete_axis`."""

from collections.abc import Sequence
from dataclasses import dataclass

from textual import events
from textual.content import Content
from textual.message import Message
from textual.widget import Widget

from mioe_tui.app.styled_text import create_content
from mioe_tui.app.widgets.chart import LEFT_MARGIN, RIGHT_MARGIN

_TRACK_STYLE = "$border-blurred"


class Slider(Widget):
    """Fills its track from 0 to its value. A click or a drag posts `Dragged`; the parent handles keys."""

    ALLOW_SELECT = False

    @dataclass
    class Dragged(Message):
        value: float

    def __init__(self, label: str) -> None:
        super().__init__()
        self._label = label
        self._allowed_values: Sequence[float] = ()
        self._value: float = 0
        self._marker_value: float | None = None

    def set_state(self, allowed_values: Sequence[float], value: float, marker_value: float | None) -> None:
        self._allowed_values, self._value, self._marker_value = allowed_values, value, marker_value
        self.refresh()

    def on_mouse_down(self, event: events.MouseEvent) -> None:
        if event.button and self._allowed_values:
            nearest_value = min(
                self._allowed_values, key=lambda value: abs(LEFT_MARGIN + self._locate_value(value) - event.x)
            )
            self.post_message(self.Dragged(nearest_value))

    on_mouse_move = on_mouse_down

    def render(self) -> Content:
        if not self._allowed_values or self._track_width < 2:
            return Content()
        cells = [("─", _TRACK_STYLE)] * self._track_width
        start, end = sorted(map(self._locate_value, (0, self._value)))
        cells[start : end + 1] = [("━", "$primary")] * (end + 1 - start)
        cells[self._locate_value(0)] = ("┃", "$foreground")
        if self._marker_value is not None:
            cells[self._locate_value(self._marker_value)] = ("▲", "$warning")
        cells[self._locate_value(self._value)] = ("●", "bold $primary")
        label = f"{self._label}{self._value:+g}".rjust(LEFT_MARGIN - 1)
        return Content.assemble(create_content(f"{label} ", "bold"), *cells)

    @property
    def _track_width(self) -> int:
        return self.size.width - LEFT_MARGIN - RIGHT_MARGIN

    def _locate_value(self, value: float) -> int:
        """Return the track column of the allowed value nearest to `value`."""
        values = self._allowed_values
        nearest_index = min(range(len(values)), key=lambda index: abs(values[index] - value))
        return int(0.5 + nearest_index / max(1, len(values) - 1) * (self._track_width - 1))
