"""The section with the model's answers as a function of α: for the median class, and for each class."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from math import ceil
from textwrap import fill
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import NullLocator

from mioe_engine.core.types import Row
from mioe_engine.modulation import ModulationResults
from mioe_engine.report import plotting
from mioe_engine.report.document import Block, CsvFile, Figure
from mioe_engine.report.rows import filter_rows, group_by_key

DIRECTION_STYLES: dict[str, dict[str, Any]] = {
    "means": {"color": plotting.BLUE, "marker": "o", "linestyle": "-"},
    "probe": {"color": plotting.VERMILION, "marker": "s", "linestyle": "--", "markerfacecolor": "none"},
    "random": {"color": plotting.GRAY, "marker": "", "linestyle": ":"},
}

_PANEL_TITLES = {
    "concept_rate": "Rate: non-members assigned the class",
    "probability": "Probability of the class for non-members",
    "iso": "Iso: non-members’ attribute values preserved",
    "member_rate": "Member rate: members that keep the class",
}
_SCALE_CAPTION = "The α axis is linear from −1 to 1, and logarithmic outside that range."
_MAX_COLUMNS = 5
_MAX_PANELS = 35


def build_curve_blocks(results: ModulationResults) -> Iterator[Block]:
    rows, median_rows, threshold_rows = results.curves(), results.median_curves(), results.thresholds()
    for axiom, axiom_rows in group_by_key(rows, "axiom").items():
        rows_by_concept = group_by_key(axiom_rows, "concept")
        concepts = list(rows_by_concept)
        scope = f"the median class of {axiom}" if len(concepts) > 1 else concepts[0]
        yield Figure(
            f"curves-{axiom}",
            f"Answers against α for {scope}",
            f"Fractions of test prompts, along each direction. {_SCALE_CAPTION}",
            0.6 + 1.65 * ceil(len(_list_available_metrics(axiom_rows)) / 2),
            partial(_draw_metrics, filter_rows(median_rows, axiom=axiom)),
        )
        for suffix, chunk in plotting.split_into_chunks(concepts if len(concepts) > 1 else [], _MAX_PANELS):
            chunk_rows = {concept: rows_by_concept[concept] for concept in chunk}
            yield Figure(
                f"class-curves-{axiom}{suffix}",
                f"Answers against α for each class of {axiom}",
                "Thick lines give the fraction of non-member test subjects that are assigned the class. For the "
                "first direction, the large dots are the α values selected on validation data, and the triangle is "
                "the median α* at which the probe flips. If measured, the shaded area is Iso, and the thin line is "
                f"the fraction of members that keep the class. L gives the layer. {_SCALE_CAPTION}",
                0.8 + 1.05 * ceil(len(chunk) / _MAX_COLUMNS),
                partial(_draw_classes, chunk_rows, filter_rows(threshold_rows, axiom=axiom)),
            )
    yield CsvFile("curves", "Every point of every curve", rows)


def _list_available_metrics(rows: Sequence[Row]) -> list[str]:
    return [key for key in _PANEL_TITLES if any(row[key] is not None for row in rows)]


def set_alpha_scale(
    axes: Axes, axis_name: str, alphas: Sequence[float], *, sparse_ticks: bool = False
) -> None:
    """Give the axis "x" or "y" a symmetric log scale, because the spacing of `alphas` grows away from 0."""
    low, high = min(0, *alphas), max(1, *alphas)
    magnitudes: Sequence[float] = (0.5, 1, 2, 4, 8, 16, 32, 128, 512)
    if sparse_ticks:
        magnitudes = (1, 8, 64) if high >= 8 else (1, 4)
    ticks = sorted([0, *magnitudes, *(-magnitude for magnitude in magnitudes)])
    getattr(axes, f"set_{axis_name}scale")("symlog", linthresh=1, base=2, linscale=1)
    axis = getattr(axes, f"{axis_name}axis")
    axis.set_ticks([tick for tick in ticks if low <= tick <= high])
    plotting.set_tick_format(axis)
    axis.set_minor_locator(NullLocator())


def _draw_metrics(rows: Sequence[Row], canvas: Canvas) -> None:
    handles: dict[str, Artist] = {}
    metrics = _list_available_metrics(rows)
    grid = plotting.create_panels(canvas, len(metrics), 2, sharex=True, sharey=True)
    set_alpha_scale(grid[0], "x", plotting.get_values(rows, "alpha"))
    plotting.set_unit_range(grid[0], "y")
    for metric, axes in zip(metrics, grid, strict=True):
        for direction, points in group_by_key(rows, "direction").items():
            coordinates = (plotting.get_values(points, key) for key in ("alpha", metric))
            (handles[direction],) = axes.plot(*coordinates, markersize=2.8, **DIRECTION_STYLES[direction])
        axes.set_title(_PANEL_TITLES[metric])
    canvas.supxlabel("α")
    plotting.add_legend(canvas, handles)


def _draw_classes(
    rows_by_concept: Mapping[str, Sequence[Row]], threshold_rows: Sequence[Row], canvas: Canvas
) -> None:
    handles: dict[str, Artist] = {}
    column_count = plotting.compute_column_count(len(rows_by_concept), _MAX_COLUMNS)
    grid = plotting.create_panels(canvas, len(rows_by_concept), column_count, sharex=True, sharey=True)
    alphas = [row["alpha"] for rows in rows_by_concept.values() for row in rows]
    set_alpha_scale(grid[0], "x", alphas, sparse_ticks=True)
    grid[0].set(xlim=(min(alphas), max(alphas)), ylim=(-0.06, 1.06))
    grid[0].set_yticks([0, 0.5, 1], ["0", ".5", "1"])
    for (concept, rows), axes in zip(rows_by_concept.items(), grid, strict=True):
        handles |= _draw_class(rows, filter_rows(threshold_rows, concept=concept)[0], axes)
        axes.set_title(fill(plotting.format_label(concept), 24), fontsize=6.5, pad=2)
    canvas.supxlabel("α")
    plotting.add_legend(canvas, handles)


def _draw_class(rows: Sequence[Row], threshold_row: Row, axes: Axes) -> dict[str, Artist]:
    """Draw the curves of one class, and return the legend handles. `threshold_row` is for the first direction."""
    handles: dict[str, Artist] = {}
    first_direction_rows = filter_rows(rows, direction=threshold_row["direction"])
    alphas = plotting.get_values(first_direction_rows, "alpha")
    metrics = _list_available_metrics(first_direction_rows)
    for direction, points in group_by_key(rows, "direction").items():
        rates = plotting.get_values(points, "concept_rate")
        (handles[direction],) = axes.plot(alphas, rates, markersize=1.6, **DIRECTION_STYLES[direction])
    if "iso" in metrics:
        iso_scores = plotting.get_values(first_direction_rows, "iso")
        handles["Iso"] = axes.fill_between(alphas, iso_scores, color="#dcebf5", linewidth=0, zorder=0)
    if "member_rate" in metrics:
        member_rates = plotting.get_values(first_direction_rows, "member_rate")
        (handles["members"],) = axes.plot(alphas, member_rates, color=plotting.BLACK, linewidth=0.5)
    color = DIRECTION_STYLES[threshold_row["direction"]]["color"]
    (handles["unconstrained α"],) = axes.plot(
        threshold_row["alpha"],
        threshold_row["concept_rate"],
        "o",
        color=color,
        fillstyle="none",
        clip_on=False,
    )
    if threshold_row["kept_alpha"] is not None:
        (handles["facts kept"],) = axes.plot(
            threshold_row["kept_alpha"], threshold_row["kept_rate"], "o", color=color, clip_on=False
        )
    (handles["α*"],) = axes.plot(
        plotting.get_values([threshold_row], "predicted"), [0], "^", color=plotting.BLACK
    )
    axes.text(
        0.03, 0.5, f"L{threshold_row['layer']}", transform=axes.transAxes, fontsize=6.5, color="#444444"
    )
    return handles
