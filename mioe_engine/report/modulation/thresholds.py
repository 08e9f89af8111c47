"""The sections with each class's steering effects, its predicted and observed thresholds, and nulling."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from matplotlib.artist import Artist
from matplotlib.figure import Figure as Canvas

from mioe_engine.core.types import Row
from mioe_engine.modulation import ModulationResults
from mioe_engine.modulation.flip_search import FLIP_TOLERANCE
from mioe_engine.presentation import modulation_columns
from mioe_engine.report import plotting
from mioe_engine.report.document import Block, Figure, Table
from mioe_engine.report.modulation.curves import DIRECTION_STYLES, set_alpha_scale
from mioe_engine.report.rows import group_by_key

_BISECTION_CAPTION = f"Flip α is found by bisection, to within {FLIP_TOLERANCE:.0%} of max(1, |α|)."
_GRID_CAPTION = "Flip α is the midpoint of two consecutive α values, so its resolution is that of the α grid."

_TABLES = {
    "effects": (
        "Effects of steering",
        "The layer and α were selected on validation data; the random direction uses those of the first direction. "
        "An α keeps the facts if validation Iso is at least min_iso there and at every smaller α. "
        "Rate is the fraction of non-member test subjects that are assigned the class. In the usable range, Rate and "
        "Iso both exceed .5. Iso breaks where it is at most .5, and Rate where it falls to half of its peak.",
        modulation_columns.RANGE_COLUMNS,
    ),
    "thresholds": (
        "Predicted and observed thresholds",
        "α* is where the probe flips, and Flip α is where the model’s answer flips, as medians over test prompts; "
        "there is no median unless most answers flip. {resolution} Flip rate is the fraction of answers "
        "that flip at some α, and ρ is Spearman’s correlation of α* and Flip α. Monotone is the fraction of prompts "
        "for which the probability of the class only rises: up to the unconstrained α, and over all α.",
        modulation_columns.THRESHOLD_COLUMNS,
    ),
    "nulling": (
        "Nulling and sensitivity",
        "With the direction nulled, Rate is the fraction of member test subjects that keep the class, and Iso the "
        "fraction of their attribute values that are preserved. TCAV is the fraction of prompts on which the "
        "direction raises the probability of the class.",
        modulation_columns.NULLING_COLUMNS,
    ),
}
"""The title, caption and columns of each table, by name."""


def build_metric_blocks(table_name: str, results: ModulationResults) -> Iterator[Block]:
    """Yield the table `table_name` for the median class, if there are several classes, and for each class."""
    title, caption, columns = _TABLES[table_name]
    resolution = _GRID_CAPTION if results.record.format_version == 1 else _BISECTION_CAPTION
    caption = caption.format(resolution=resolution)
    rows = _mute_controls(results.thresholds())
    if len(results.record.concepts) > 1:
        median_caption = f"Each cell is the median over the classes that have a value. {caption}"
        median_columns = [modulation_columns.DIRECTION, modulation_columns.CONCEPT_COUNT, *columns]
        if table_name == "effects":
            median_caption += (
                " Kept is the number of classes for which some α keeps the facts, and the last column is the fraction "
                "that have a usable range."
            )
            median_columns.insert(2, modulation_columns.KEPT_COUNT)
            median_columns.append(modulation_columns.USABLE_FRACTION)
        median_rows = _mute_controls(results.summary())
        yield Table(
            table_name,
            f"{title}: the median class",
            median_caption,
            median_columns,
            median_rows,
            group_key="axiom",
        )
    if table_name == "thresholds":
        yield from _build_threshold_figure(rows, resolution)
    yield Table(
        f"{table_name}-by-class",
        f"{title}: each class",
        f"{caption} A cell is empty if no α met its condition, or there were no prompts to measure it on.",
        [modulation_columns.CONCEPT, modulation_columns.LAYER, modulation_columns.DIRECTION, *columns],
        rows,
        group_key="axiom",
        extra_csv_keys=["prompts", "known_prompts"],
        is_collapsible=True,
    )


def _mute_controls(rows: Sequence[Row]) -> list[Row]:
    return [row | {"muted": row["direction"] == "random"} for row in rows]


def _build_threshold_figure(rows: Sequence[Row], resolution: str) -> Iterator[Figure]:
    """Yield the scatter plot of observed against predicted thresholds, if several classes have both."""
    plotted_rows = [row for row in rows if None not in (row["predicted"], row["observed"])]
    if len(group_by_key(plotted_rows, "concept")) > 1:
        yield Figure(
            "thresholds",
            "Observed against predicted thresholds",
            "Each marker is a class’s median over test prompts; a class is omitted unless most of its answers flip. "
            f"Above the dashed line, the model needs a larger α than the theorem’s α*. {resolution}",
            3.1,
            partial(_draw_thresholds, plotted_rows),
        )


def _draw_thresholds(rows: Sequence[Row], canvas: Canvas) -> None:
    handles: dict[str, Artist] = {}
    rows_by_axiom = group_by_key(rows, "axiom")
    alphas = [1.15 * row[key] for row in rows for key in ("predicted", "observed")]
    limits = min(0, *alphas), max(1.15, *alphas)
    grid = plotting.create_panels(canvas, len(rows_by_axiom), len(rows_by_axiom))
    for (axiom, axiom_rows), axes in zip(rows_by_axiom.items(), grid, strict=True):
        for axis_name in "xy":
            set_alpha_scale(axes, axis_name, alphas)
        axes.plot(limits, limits, color=plotting.GRAY, linewidth=0.7, linestyle="--")
        for direction, points in group_by_key(axiom_rows, "direction").items():
            style: dict[str, Any] = {
                **DIRECTION_STYLES[direction],
                "linestyle": "",
                "markerfacecolor": "none",
            }
            coordinates = (plotting.get_values(points, key) for key in ("predicted", "observed"))
            (handles[direction],) = axes.plot(*coordinates, **style)
        axes.set(title=axiom, xlabel="Predicted α*", ylabel="Observed flip α", xlim=limits, ylim=limits)
    plotting.add_legend(canvas, handles)
