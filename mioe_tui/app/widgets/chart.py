"""A chart widget with lines in Braille dots, markers and labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

from textual.content import Content
from textual.widget import Widget

from mioe_tui.app.styled_text import MUTED, join_lines

Point = tuple[float, float]

_AXIS_STYLE = "$border-blurred"
LEFT_MARGIN, RIGHT_MARGIN, _BOTTOM_MARGIN = 7, 3, 2
_MAX_TICKS = 12
_BRAILLE_BLANK = 0x2800
_BRAILLE_DOT_BITS = ((0x01, 0x08), (0x02, 0x10), (0x04, 0x20), (0x40, 0x80))


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: Sequence[float]
    tick_labels: Sequence[float] = ()
    """The number to display at each tick. Default: `ticks`."""

    def normalize_value(self, value: float) -> float:
        """Map `value` from [`low`, `high`] to [0, 1], with clamping."""
        return min(1, max(0, (value - self.low) / (self.high - self.low or 1)))


SCORE_AXIS = Axis(0, 1, (0, 0.25, 0.5, 0.75, 1))


def create_layer_axis(layer_count: int) -> Axis:
    return Axis(0, layer_count - 1, range(0, layer_count, (layer_count - 1) // _MAX_TICKS + 1))


def create_discrete_axis(values: Sequence[float]) -> Axis:
    """Create an axis that spaces `values` evenly. They must include 0, and a coordinate is an index into them."""
    step = min(4, len(values) // 6 + 1)
    ticks = range(values.index(0) % step, len(values), step)
    return Axis(0, len(values) - 1, ticks, [values[tick] for tick in ticks])


@dataclass(frozen=True)
class Series:
    points: Sequence[Point]
    style: str
    marker: str = ""
    has_line: bool = False
    label: str = ""
    """Drawn next to the last point, if it fits."""


class _Canvas:
    """A grid of (character, style) cells. Each cell holds 2×4 Braille dots."""

    def __init__(self, width: int, height: int, x_axis: Axis, y_axis: Axis) -> None:
        if height - _BOTTOM_MARGIN <= 3 * len(y_axis.ticks):
            y_axis = replace(y_axis, ticks=y_axis.ticks[:: len(y_axis.ticks) // 2])
        self._x_axis, self._y_axis = x_axis, y_axis
        self._column_count, self._row_count = width - LEFT_MARGIN - RIGHT_MARGIN, height - _BOTTOM_MARGIN
        # Round the row count down, so that the y ticks are a whole number of rows apart.
        self._row_count -= (self._row_count - 1) % (len(y_axis.ticks) - 1)
        self._cells = [[(" ", "")] * width for _ in range(self._row_count + _BOTTOM_MARGIN)]

    def draw_axes(self) -> None:
        for row in range(self._row_count):
            self._write_text(LEFT_MARGIN - 1, row, "│", _AXIS_STYLE)
        self._write_text(LEFT_MARGIN - 1, self._row_count, "└" + "─" * self._column_count, _AXIS_STYLE)
        for tick in self._y_axis.ticks:
            row = self._locate_cell((0, tick))[1]
            self._write_text(0, row, f"{tick:.3g}".rjust(LEFT_MARGIN - 2)[: LEFT_MARGIN - 1], MUTED)
            self._write_text(LEFT_MARGIN - 1, row, "┤", _AXIS_STYLE)
        for tick, value in zip(
            self._x_axis.ticks, self._x_axis.tick_labels or self._x_axis.ticks, strict=True
        ):
            column, label = self._locate_cell((tick, 0))[0], f"{value:,g}"
            self._write_text(column, self._row_count, "┬", _AXIS_STYLE)
            label_column = min(column - (len(label) - 1) // 2, len(self._cells[0]) - len(label))
            self._write_text(label_column, self._row_count + 1, label, MUTED)

    def draw_line(self, series: Series) -> None:
        for (x0, y0), (x1, y1) in pairwise(map(self._locate_dot, series.points)):
            step_count = max(abs(x1 - x0), abs(y1 - y0), 1)
            for step in range(step_count + 1):
                x, y = round(x0 + (x1 - x0) * step / step_count), round(y0 + (y1 - y0) * step / step_count)
                column, row = LEFT_MARGIN + x // 2, y // 4
                character, style = self._cells[row][column]
                dots = ord(character) if style == series.style else _BRAILLE_BLANK
                self._write_text(column, row, chr(dots | _BRAILLE_DOT_BITS[y % 4][x % 2]), series.style)

    def draw_markers(self, series: Series) -> None:
        for point in series.points:
            self._write_text(*self._locate_cell(point), series.marker, series.style)

    def draw_label(self, series: Series) -> None:
        """Draw the label right of, left of or above the last point: wherever it first covers only blanks and lines."""
        if not (series.label and series.points):
            return
        column, row = self._locate_cell(series.points[-1])
        width = len(series.label) + 2
        left = column - width
        for start, label_row in ((column + 1, row), (left, row), (left + 2, max(0, row - 1))):
            cells = self._cells[label_row][max(LEFT_MARGIN, start) : max(0, start + width)]
            if len(cells) == width and all(
                character == " " or ord(character) >> 8 == _BRAILLE_BLANK >> 8 for character, _ in cells
            ):
                self._write_text(start + 1, label_row, series.label, series.style)
                return

    def to_content(self) -> Content:
        return join_lines(
            Content.assemble(
                *(
                    ("".join(character for character, _ in cells), style)
                    for style, cells in groupby(row, lambda cell: cell[1])
                )
            )
            for row in self._cells
        )

    def _locate_dot(self, point: Point) -> tuple[int, int]:
        """Convert `point` to dot coordinates. Each axis ends in the center of an outer cell, like its tick."""
        x, y = self._x_axis.normalize_value(point[0]), 1 - self._y_axis.normalize_value(point[1])
        return int(1 + x * 2 * (self._column_count - 1)), int(2 + y * 4 * (self._row_count - 1))

    def _locate_cell(self, point: Point) -> tuple[int, int]:
        x, y = self._locate_dot(point)
        return LEFT_MARGIN + x // 2, y // 4

    def _write_text(self, column: int, row: int, characters: str, style: str) -> None:
        self._cells[row][column : column + len(characters)] = [(character, style) for character in characters]


class Chart(Widget):
    """Draws each series over the ones before it."""

    ALLOW_SELECT = False

    _chart_data: tuple[Axis, Axis, Sequence[Series]] | None = None

    def set_data(self, x_axis: Axis, y_axis: Axis, all_series: Sequence[Series]) -> None:
        if (x_axis, y_axis, all_series) != self._chart_data:
            self._chart_data = x_axis, y_axis, all_series
            self.refresh()

    def render(self) -> Content:
        if self._chart_data is None or self.size.width < 24 or self.size.height < 5:
            return Content()
        x_axis, y_axis, all_series = self._chart_data
        canvas = _Canvas(*self.size, x_axis, y_axis)
        canvas.draw_axes()
        for series in all_series:
            if series.has_line:
                canvas.draw_line(series)
        for series in all_series:
            canvas.draw_markers(series)
        for series in reversed(all_series):
            canvas.draw_label(series)
        return canvas.to_content()
