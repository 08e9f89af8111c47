"""Shared matplotlib styles and helpers, and rendering to PDF and SVG. Avoids pyplot, which needs the main thread."""

import io
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import groupby
from math import ceil, nan
from typing import Any

import matplotlib.style
from anyascii import anyascii
from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure as Canvas
from matplotlib.layout_engine import ConstrainedLayoutEngine

from mioe_engine.core.types import Row
from mioe_engine.presentation.table_spec import typeset_number
from mioe_engine.report.document import Figure
from mioe_ontologies.common.text import escape_control_characters

Styles = Mapping[str, Mapping[str, Any]]
"""Keyword arguments of `Axes.plot`, by series name."""

WIDTH_INCHES = 6.75
"""The text width of a two-column paper."""

# The Okabe-Ito palette without yellow, which has low contrast on paper, followed by three of Paul Tol's colors.
BLUE, VERMILION, BLACK = "#0072b2", "#d55e00", "#000000"
_COLORS = (
    BLUE,
    VERMILION,
    "#009e73",
    "#e69f00",
    "#cc79a7",
    "#56b4e9",
    BLACK,
    "#882255",
    "#999933",
    "#332288",
)
GRAY = "#777777"

_MARKERS = "osD^vPX<>p*"
_LINE_STYLES = ("-", "--", "-.", ":")
_FONT_FAMILY = "DejaVu Sans"
_MAX_LABEL_LENGTH = 44

_RC_PARAMS: dict[str, Any] = {
    "font.family": _FONT_FAMILY,
    "font.size": 7.5,
    "axes.titlesize": 8,
    "axes.titlelocation": "left",
    # A fixed position avoids measuring every axis for each title.
    "axes.titley": 1.0,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8e8e8",
    "grid.linewidth": 0.5,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "xtick.major.size": 2,
    "ytick.major.size": 2,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "figure.labelsize": 7.5,
    "lines.linewidth": 1.1,
    "lines.markersize": 4,
    "legend.frameon": False,
    "text.parse_math": False,
    # Publishers reject Type 3 fonts, which are the default.
    "pdf.fonttype": 42,
    "savefig.dpi": 300,
    "svg.hashsalt": "mioe",
}


def render_figure(figure: Figure) -> tuple[bytes, bytes]:
    """Return `figure` as PDF and as SVG. The bytes depend on neither the date nor the user's matplotlibrc."""
    pdf, svg = io.BytesIO(), io.BytesIO()
    with matplotlib.style.context(["default", _RC_PARAMS]):
        layout = ConstrainedLayoutEngine()
        canvas = Canvas(figsize=(WIDTH_INCHES, figure.height_inches), layout=layout)
        figure.draw(canvas)
        # Compute the layout once for both formats.
        layout.execute(canvas)
        canvas.set_layout_engine(None)
        canvas.savefig(pdf, format="pdf", metadata={"CreationDate": None})
        canvas.savefig(svg, format="svg", metadata={"Date": None})
    return pdf.getvalue(), svg.getvalue()


def format_label(text: str, max_length: int = _MAX_LABEL_LENGTH) -> str:
    """Transliterate the characters of `text` that the font lacks, and truncate the result to `max_length`."""
    runs = groupby(
        escape_control_characters(text), lambda character: ord(character) in _load_font_code_points()
    )
    text = "".join("".join(run) if in_font else anyascii("".join(run)) or "?" for in_font, run in runs)
    # Elide the middle, because labels often differ only in their suffix.
    return (
        text if len(text) <= max_length else f"{text[: max_length * 2 // 3]}…{text[-max_length // 3 + 2 :]}"
    )


@cache
def _load_font_code_points() -> frozenset[int]:
    return frozenset(font_manager.get_font(font_manager.findfont(_FONT_FAMILY)).get_charmap())


def assign_styles(names: Iterable[str]) -> dict[str, dict[str, Any]]:
    """Assign a color and a marker to each of `names`, so that no figure depends on color alone."""
    return {
        name: {"color": _COLORS[index % len(_COLORS)], "marker": _MARKERS[index % len(_MARKERS)]}
        for index, name in enumerate(dict.fromkeys(names))
    }


def assign_line_styles(
    series: Mapping[str, Sequence[Row]], method_styles: Styles
) -> dict[str, dict[str, Any]]:
    """Give each of `series` its method's style, with a different dash pattern for each series of one method."""
    methods = [rows[0]["method"] for rows in series.values()]
    return {
        name: {
            **method_styles[method],
            "linestyle": _LINE_STYLES[methods[:index].count(method) % len(_LINE_STYLES)],
        }
        for index, (name, method) in enumerate(zip(series, methods, strict=True))
    }


def get_values(rows: Iterable[Row], key: str) -> list[float]:
    """Return each row's value at `key`. A missing value is NaN, which matplotlib leaves as a gap."""
    return [nan if row.get(key) is None else row[key] for row in rows]


def split_into_chunks[T](items: Sequence[T], max_size: int) -> list[tuple[str, Sequence[T]]]:
    """Split `items` into equal chunks of at most `max_size`, each with a suffix for its figure's name."""
    chunk_count = ceil(len(items) / max_size)
    size = ceil(len(items) / max(1, chunk_count))
    return [
        (f"-{index + 1}" if chunk_count > 1 else "", items[index * size : (index + 1) * size])
        for index in range(chunk_count)
    ]


def compute_column_count(item_count: int, max_columns: int) -> int:
    """Return the column count of a grid with the minimum number of rows, all about equally full."""
    return ceil(item_count / ceil(item_count / max_columns))


def create_panels(canvas: Canvas, panel_count: int, column_count: int, **subplot_options: Any) -> list[Axes]:
    """Create a grid of `panel_count` axes, and return them in row-major order."""
    row_count = ceil(panel_count / column_count)
    grid = list(canvas.subplots(row_count, column_count, squeeze=False, **subplot_options).flat)
    for index in range(panel_count, len(grid)):
        grid[index].remove()
        if index >= column_count:
            grid[index - column_count].tick_params(labelbottom=True)
    return grid[:panel_count]


def set_tick_format(axis: Axis) -> None:
    """Format the ticks of `axis` like the scores in tables, without a leading zero."""
    axis.set_major_formatter(lambda value, _: typeset_number(f"{round(value, 6):zg}"))


def set_unit_range(axes: Axes, axis_name: str) -> None:
    """Set the axis "x" or "y" to the range from 0 to 1, with a margin for markers."""
    axes.set(**{f"{axis_name}lim": (-0.04, 1.04)})
    axis = getattr(axes, f"{axis_name}axis")
    axis.set_ticks([0, 0.25, 0.5, 0.75, 1])
    set_tick_format(axis)


def create_category_panels(canvas: Canvas, categories: Sequence[str], titles: Sequence[str]) -> list[Axes]:
    """Create one row of panels with `titles`, whose y axis lists `categories` from top to bottom."""
    grid = create_panels(canvas, len(titles), len(titles))
    for axes, title in zip(grid, titles, strict=True):
        axes.set(title=title, ylim=(len(categories) - 0.5, -0.5), yticks=[])
        axes.spines["left"].set_visible(False)
        axes.grid(visible=False, axis="y")
        for index in range(0, len(categories), 2):
            axes.axhspan(index - 0.5, index + 0.5, color="#f4f4f4", linewidth=0, zorder=0).set_in_layout(
                False
            )
    grid[0].set_yticks(range(len(categories)), [format_label(category) for category in categories])
    grid[0].tick_params(axis="y", length=0)
    return grid


def plot_points(axes: Axes, rows: Sequence[Row], keys_by_label: Mapping[str, str]) -> dict[str, Artist]:
    """Plot two scores of each row, with their intervals, on a category panel. Return the legend handles."""
    styles: list[dict[str, Any]] = [
        {"color": BLUE, "marker": "o"},
        {"color": VERMILION, "marker": "s", "markerfacecolor": "white"},
    ]
    handles: dict[str, Artist] = {}
    for (label, key), style, offset in zip(keys_by_label.items(), styles, (-0.19, 0.19), strict=True):
        positions = [index + offset for index in range(len(rows))]
        bounds = get_values(rows, f"{key}_low"), get_values(rows, f"{key}_high")
        axes.hlines(positions, *bounds, color=style["color"], linewidth=0.9, alpha=0.55)
        (handles[label],) = axes.plot(get_values(rows, key), positions, linestyle="", markersize=3.3, **style)
    return handles


def plot_interval_band(
    axes: Axes, x_values: Sequence[float], rows: Sequence[Row], score: str, color: str
) -> None:
    low, high = get_values(rows, f"{score}_low"), get_values(rows, f"{score}_high")
    axes.fill_between(x_values, low, high, color=color, alpha=0.12, linewidth=0)


def add_legend(canvas: Canvas, handles: Mapping[str, Artist]) -> None:
    labels = [format_label(name) for name in handles]
    canvas.legend(
        list(handles.values()),
        labels,
        loc="outside upper center",
        ncols=_count_legend_columns(labels),
        handlelength=2.4,
    )


def compute_legend_height(names: Iterable[str]) -> float:
    """Return the height in inches of a legend with `names`."""
    labels = [format_label(name) for name in dict.fromkeys(names)]
    return 0.1 + 0.16 * ceil(len(labels) / _count_legend_columns(labels))


def _count_legend_columns(labels: Sequence[str]) -> int:
    return compute_column_count(len(labels), 112 // (9 + max(map(len, labels))))
