"""A forest plot of Cause, Iso and Disentangle, with one row for each configuration."""

from collections.abc import Sequence

from matplotlib.artist import Artist
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import MaxNLocator

from mioe_engine.core.types import SCORES, SETTINGS, Row
from mioe_engine.report import plotting
from mioe_engine.report.study.layout import format_site

MAX_ROWS = 40


def compute_height(rows: Sequence[Row]) -> float:
    """Return the height in inches of a forest plot of `rows`."""
    return 0.85 + 0.19 * len(rows)


def draw_forest_plot(rows: Sequence[Row], canvas: Canvas, *, is_difference: bool = False) -> None:
    """Draw `rows`, which come from `pivot_settings`. With `is_difference`, the reference line is at 0."""
    handles: dict[str, Artist] = {}
    labels = [f"{row['name']} · {format_site(row)}" for row in rows]
    grid = plotting.create_category_panels(canvas, labels, [score.title() for score in SCORES])
    for axes, score in zip(grid, SCORES, strict=True):
        handles |= plotting.plot_points(
            axes, rows, {setting.title(): f"{setting}_{score}" for setting in SETTINGS}
        )
        if is_difference:
            axes.xaxis.set_major_locator(MaxNLocator(4))
            plotting.set_tick_format(axes.xaxis)
        else:
            plotting.set_unit_range(axes, "x")
        if is_difference or score == "disentangle":
            axes.axvline(
                0 if is_difference else 0.5, color=plotting.GRAY, linewidth=0.7, linestyle="--", zorder=1
            )
    for tick_label, row in zip(grid[0].get_yticklabels(), rows, strict=True):
        if row["muted"]:
            tick_label.set_color(plotting.GRAY)
    plotting.add_legend(canvas, handles)
