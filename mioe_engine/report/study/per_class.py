"""The sections with each class's scores as base and as source, and the reciprocal gaps of class pairs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from matplotlib.artist import Artist
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import MaxNLocator

from mioe_engine.analysis.reciprocal import DEFAULT_MIN_EXAMPLES
from mioe_engine.core.types import ROLES, SETTINGS, Row
from mioe_engine.presentation import study_columns
from mioe_engine.presentation.table_spec import SETTING, ColumnSpec
from mioe_engine.report import plotting
from mioe_engine.report.document import Block, CsvFile, Figure, Notice, Table, collect_notices
from mioe_engine.report.rows import filter_rows, group_by_key
from mioe_engine.report.study import layout
from mioe_engine.report.study.context import StudyContext

_MAX_CLASSES_PER_FIGURE = 56
_NO_METHOD_NOTICE = Notice(
    "No method is selected: the finished trials are controls, or have no validation scores."
)


def build_role_blocks(study: StudyContext) -> Iterator[Block]:
    if not study.best_by_axiom:
        yield _NO_METHOD_NOTICE
        return
    all_rows = study.results.role_gaps(trials=study.method_trials)
    score_keys = layout.prefix_with_settings(*ROLES)
    for axiom, best_row in study.best_by_axiom.items():
        rows = layout.pivot_settings(filter_rows(all_rows, trial=best_row["trial"]), "class")
        plotted_rows = [row for row in rows if any(row[key] is not None for key in score_keys)]
        plotted_rows.sort(key=lambda row: (row["entity_base"] is None, -(row["entity_base"] or 0)))
        caption = (
            f"Test Disentangle of {layout.describe_configuration(best_row)}, on the pairs that have the class in "
            "that role."
        )
        for suffix, chunk in plotting.split_into_chunks(plotted_rows, _MAX_CLASSES_PER_FIGURE):
            yield Figure(
                f"classes-{axiom}{suffix}",
                f"Each class of {axiom} as base and as source",
                f"{caption} Classes are sorted by their Entity score as base. Lines are "
                f"{study_columns.CONFIDENCE_LEVEL} intervals; a marker without one is based on a single subject. "
                "Scores without examples are omitted.",
                0.95 + min(0.2 * len(chunk), 1.5 + 0.11 * len(chunk)),
                partial(_draw_roles, chunk),
            )
        yield Table(
            f"classes-{axiom}",
            f"The classes of {axiom}",
            f"{caption} The gap is base minus source, and n counts the pairs in each role. {layout.INTERVAL_CAPTION}",
            [study_columns.CLASS, *layout.repeat_for_settings(*_build_role_columns())],
            rows,
            extra_csv_keys=[
                "trial",
                *layout.prefix_with_settings("base_cause", "base_iso", "source_cause", "source_iso"),
            ],
            is_collapsible=True,
        )
    yield CsvFile("classes", "The same scores for every method", all_rows)
    correlations = layout.add_display_fields(study.results.rank_correlations(trials=study.method_trials))
    yield from collect_notices(correlations)
    if any(row["spearman"] is not None for row in correlations):
        yield Table(
            "role-rankings",
            "Rank correlation of the classes across the two roles",
            "Spearman’s ρ between the classes’ test Disentangle as base and as source.",
            [*layout.CONFIGURATION_COLUMNS, *layout.repeat_for_settings(*study_columns.CORRELATION_COLUMNS)],
            layout.pivot_settings(correlations),
            group_key="axiom",
            extra_csv_keys=["trial"],
        )


def _build_role_columns() -> Iterator[ColumnSpec]:
    """Yield Disentangle and the pair count of each role. The role becomes the title, as the group is the setting."""
    for role in ROLES:
        *_, score_column, count_column = study_columns.build_role_columns(role)
        yield replace(score_column, title=score_column.group)
        yield count_column
    yield study_columns.ROLE_GAP


def _draw_roles(rows: Sequence[Row], canvas: Canvas) -> None:
    handles: dict[str, Artist] = {}
    titles = [setting.title() for setting in SETTINGS]
    grid = plotting.create_category_panels(canvas, [row["class"] for row in rows], titles)
    for setting, axes in zip(SETTINGS, grid, strict=True):
        axes.axvline(0.5, color=plotting.GRAY, linewidth=0.7, linestyle="--", zorder=1)
        handles |= plotting.plot_points(axes, rows, {f"As {role}": f"{setting}_{role}" for role in ROLES})
        plotting.set_unit_range(axes, "x")
        axes.set_xlabel("Disentangle")
    plotting.add_legend(canvas, handles)


def build_reciprocal_blocks(study: StudyContext) -> Iterator[Block]:
    if not study.best_by_axiom:
        yield _NO_METHOD_NOTICE
        return
    all_rows = layout.add_display_fields(study.results.reciprocal_gaps(trials=study.method_trials))
    yield from collect_notices(all_rows)
    rows = [row for row in all_rows if row["class_pairs"]]
    if not rows:
        return
    yield Table(
        "reciprocal",
        "Reciprocal gaps against sampling noise",
        f"The gap is |D(A←B) − D(B←A)| in test Disentangle, over the class pairs with at least {DEFAULT_MIN_EXAMPLES} "
        "Cause and as many Iso examples in each direction. Brackets hold the quartiles. Noise alone is the null "
        "distribution, from the same examples with the direction labels permuted.",
        [
            *(*layout.CONFIGURATION_COLUMNS[:2], SETTING, study_columns.CLASS_PAIR_COUNT),
            *study_columns.build_gap_columns(noise=False),
            *study_columns.build_gap_columns(noise=True),
        ],
        rows,
        group_key="axiom",
        extra_csv_keys=["trial"],
    )
    pair_rows = study.results.reciprocal_pairs(trials=study.method_trials)
    for axiom, axiom_rows in group_by_key(filter(study.is_best, rows), "axiom").items():
        yield Figure(
            f"reciprocal-{axiom}",
            f"Reciprocal gaps for {axiom}",
            f"The test gaps of {layout.describe_configuration(axiom_rows[0])}. Only the excess of the observed mean "
            "over the null mean is evidence that direction matters.",
            2.2,
            partial(_draw_gap_histograms, axiom_rows, filter_rows(pair_rows, trial=axiom_rows[0]["trial"])),
        )
    yield CsvFile("reciprocal-pairs", "Both directions of each class pair", pair_rows)


def _draw_gap_histograms(summary_rows: Sequence[Row], pair_rows: Sequence[Row], canvas: Canvas) -> None:
    handles: dict[str, Artist] = {}
    grid = plotting.create_panels(canvas, len(summary_rows), len(summary_rows), sharey=True)
    for row, axes in zip(summary_rows, grid, strict=True):
        gaps = plotting.get_values(filter_rows(pair_rows, setting=row["setting"]), "gap")
        axes.hist(gaps, bins=20, range=(0, 1), color="#b9d7ea", edgecolor="white", linewidth=0.5)
        handles["Observed mean"] = axes.axvline(row["mean"], color=plotting.BLUE)
        handles["Mean from noise alone"] = axes.axvline(
            row["noise_mean"], color=plotting.VERMILION, linestyle="--"
        )
        axes.set(title=row["setting"].title(), xlabel="Gap in Disentangle")
        axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
        plotting.set_unit_range(axes, "x")
    grid[0].set_ylabel("Class pairs")
    plotting.add_legend(canvas, handles)
