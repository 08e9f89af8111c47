"""The entailment section: a figure and a table of rates, and their breakdowns."""

from collections.abc import Iterator, Sequence
from functools import partial

from matplotlib.figure import Figure as Canvas

from mioe_engine.analysis.entailment import pivot_probes
from mioe_engine.core.iteration import group_by
from mioe_engine.core.types import Row, format_layer_range
from mioe_engine.presentation import entailment_tables as tables
from mioe_engine.presentation.study_columns import CONFIDENCE_LEVEL, format_method
from mioe_engine.report import plotting
from mioe_engine.report.document import Block, CsvFile, Figure, Notice, collect_notices
from mioe_engine.report.generic_sections import build_generic_block
from mioe_engine.report.study import forest_plot
from mioe_engine.report.study.context import StudyContext

_PANEL_TITLES = {
    "class": "Class",
    "superclass": "Superclass",
    "disjoint": "Disjoint",
    "domain": "Domain",
    "attribute": "Facts",
    "joint": "Joint",
}


def build_entailment_blocks(study: StudyContext) -> Iterator[Block]:
    results = study.results
    if not (rows := study.sort_rows(results.entailment())):
        yield Notice(tables.NOT_RUN_MESSAGE)
        return
    yield (
        "A held-out subject is patched once after a neutral prefix, and the model then chooses between two answers "
        "to questions that no method was trained on. A pair is valid if the clean base and the clean source each "
        "prefer their own answer."
    )
    yield from collect_notices(rows)
    matrix_rows = pivot_probes(rows)
    for axiom, axiom_rows in group_by(matrix_rows, lambda row: row["axiom"]).items():
        for suffix, chunk in plotting.split_into_chunks(axiom_rows, forest_plot.MAX_ROWS):
            yield Figure(
                f"entailment-{axiom}{suffix}",
                f"Entailment for {axiom}",
                "The fraction of valid pairs on which the patched model prefers the entailed answer, with "
                f"{CONFIDENCE_LEVEL} intervals. Facts: they are kept. Joint: the class changes and the facts are kept. "
                f"Controls are gray. {tables.CONTROL_LEGEND}",
                forest_plot.compute_height(chunk) - 0.2,
                partial(_draw_rates, chunk),
            )
    yield build_generic_block("entailment-rates", tables.RATE_MATRIX, matrix_rows)
    yield CsvFile("entailment", "Each rate with its recovered fraction and valid pairs", rows)
    for name, spec in tables.ENTAILMENT_BREAKDOWNS.items():
        if name != "probe":
            trials = results.chosen() if spec.selected_only else results.trials
            breakdown_rows = study.sort_rows(spec.get_rows(results, trials=trials))
            yield from collect_notices(breakdown_rows)
            if name == "example" and breakdown_rows:
                yield CsvFile("entailment-examples", spec.description, breakdown_rows)
            elif breakdown_rows:
                yield build_generic_block(f"entailment-by-{name}", spec, breakdown_rows)


def _draw_rates(rows: Sequence[Row], canvas: Canvas) -> None:
    labels = [f"{format_method(row)} · {format_layer_range(row['layers'])}" for row in rows]
    grid = plotting.create_category_panels(canvas, labels, list(_PANEL_TITLES.values()))
    colors = [plotting.GRAY if row["is_control"] else plotting.BLUE for row in rows]
    for axes, probe in zip(grid, _PANEL_TITLES, strict=True):
        rates, lows, highs = (
            plotting.get_values(rows, f"{probe}_rate{suffix}") for suffix in ("", "_low", "_high")
        )
        axes.hlines(range(len(rows)), lows, highs, colors=colors, linewidth=0.9, alpha=0.55)
        axes.scatter(rates, range(len(rows)), s=11, c=colors, zorder=3)
        axes.set(xlim=(-0.08, 1.08), xticks=[0, 0.5, 1])
        plotting.set_tick_format(axes.xaxis)
    for tick_label, row in zip(grid[0].get_yticklabels(), rows, strict=True):
        if row["is_control"]:
            tick_label.set_color(plotting.GRAY)
