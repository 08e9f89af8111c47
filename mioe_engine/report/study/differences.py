"""The sections with paired differences: against the paper's best method, against controls, and of windows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from mioe_engine.core.types import ALL_SETTINGS, BOTH_SETTINGS, Row
from mioe_engine.presentation import study_columns
from mioe_engine.presentation.table_spec import ColumnSpec
from mioe_engine.report import plotting
from mioe_engine.report.document import Block, Figure, Notice, Table
from mioe_engine.report.rows import filter_rows, pivot_column
from mioe_engine.report.study import forest_plot, layout
from mioe_engine.report.study.context import StudyContext

DISENTANGLE_DIFFERENCE = replace(study_columns.DISENTANGLE, format="signed")

_PAIRED_CAPTION = f"Both are scored on the same test pairs, in the same resamples. {layout.INTERVAL_CAPTION}"
_DIFFERENCE_GROUP = "Difference in Disentangle"
_DIFFERENCE_COLUMNS = layout.build_setting_columns(DISENTANGLE_DIFFERENCE, _DIFFERENCE_GROUP, ALL_SETTINGS)
_SCORE_COLUMNS = [
    pivot_column(column, BOTH_SETTINGS, group=column.group)
    for column in (study_columns.FIRST_SCORE, study_columns.BASELINE_SCORE)
]
_EXTRA_CSV_KEYS = [
    *("axiom", "trial", "against"),
    *(f"{BOTH_SETTINGS}_{score}{suffix}" for score in ("cause", "iso") for suffix in ("", "_low", "_high")),
]


def build_difference_blocks(study: StudyContext) -> Iterator[Block]:
    yield from _build_paper_blocks(study) if study.paper_difference_rows else _build_top_ranked_blocks(study)
    yield _build_control_block(_pivot_differences(study, study.results.against_controls()))


def _build_paper_blocks(study: StudyContext) -> Iterator[Block]:
    rows = _pivot_differences(study, study.paper_difference_rows)
    reselected_column = pivot_column(
        study_columns.RESELECTED,
        BOTH_SETTINGS,
        key=f"{BOTH_SETTINGS}_disentangle",
        format="signed",
        group=_DIFFERENCE_GROUP,
    )
    yield Table(
        "against-paper",
        "Each method minus the best of the paper’s methods",
        "The baseline is the paper’s method with the best validation score in this study: among all, and among "
        f"those with equal training pairs. {_PAIRED_CAPTION} Reselected repeats both selections in each resample.",
        [
            *layout.CONFIGURATION_COLUMNS,
            ColumnSpec("equal_training_pairs", "Equal pairs"),
            *(*_DIFFERENCE_COLUMNS, reselected_column),
        ],
        rows,
        group_key="comparison",
        extra_csv_keys=[*_EXTRA_CSV_KEYS, "training_pairs", "against_training_pairs"],
    )
    # A method's last baseline is the best one at any number of training pairs.
    last_rows = {row["trial"]: row for row in rows}
    plotted_rows = [last_rows[trial.name] for trial in study.method_trials if trial.name in last_rows]
    yield from _build_forest_plots("against-paper", "Each method minus the best of the paper’s", plotted_rows)


def _build_top_ranked_blocks(study: StudyContext) -> Iterator[Block]:
    best_trials = {trial.axiom: trial for trial in study.list_best_trials()}
    other_trials = [trial for trial in study.method_trials if trial != best_trials[trial.axiom]]
    if not other_trials:
        yield Notice("A comparison needs two selected methods.")
        return
    rows = _pivot_differences(
        study,
        [row for trial in other_trials for row in study.results.difference(trial, best_trials[trial.axiom])],
    )
    caption = _PAIRED_CAPTION
    if any(row["validation"] is None for row in study.best_by_axiom.values()):
        caption = f"With no validation data, the baseline is the first selected configuration in the plan. {caption}"
    title = "Each method minus the top-ranked configuration"
    columns = [*layout.CONFIGURATION_COLUMNS, *_DIFFERENCE_COLUMNS]
    yield Table("against-leader", title, caption, columns, rows, "comparison", _EXTRA_CSV_KEYS)
    yield from _build_forest_plots("against-leader", title, rows)


def _build_forest_plots(name: str, title: str, rows: Sequence[Row]) -> Iterator[Figure]:
    for file_name, group_name, site_rows in layout.group_by_site(rows, "against_"):
        for suffix, chunk in plotting.split_into_chunks(site_rows, forest_plot.MAX_ROWS):
            yield Figure(
                f"{name}-{file_name}{suffix}",
                f"{title}, for {group_name}",
                f"The baseline is {chunk[0]['against_name']}. Lines are paired {study_columns.CONFIDENCE_LEVEL} "
                "intervals on test data.",
                forest_plot.compute_height(chunk),
                partial(forest_plot.draw_forest_plot, chunk, is_difference=True),
            )


def _build_control_block(rows: list[Row]) -> Block:
    if not rows:
        return Notice(
            "No method was retrained with permuted labels, in a random model or with held-out classes. "
            "The setting controls = “all” adds these controls."
        )
    return Table(
        "against-controls",
        "Each method minus itself under a control",
        "A method that finds the model’s own representation should score much higher than with permuted labels or "
        "a random model, and than an update of equal norm in another direction (placebo and label_embedding). It "
        f"should score about the same with held-out classes. {_PAIRED_CAPTION}",
        [
            *(*layout.FULL_CONFIGURATION_COLUMNS, ColumnSpec("against_control", "Control")),
            *(*_SCORE_COLUMNS, *_DIFFERENCE_COLUMNS),
        ],
        rows,
        group_key="axiom",
        extra_csv_keys=_EXTRA_CSV_KEYS,
    )


def build_window_blocks(study: StudyContext) -> Iterator[Block]:
    rows = _pivot_differences(study, study.results.windows(), "baseline")
    if not rows:
        yield Notice(
            "No window is compared with one layer. That needs a window, and the same method at a single layer "
            "with the window’s total rank."
        )
        return
    baseline_group = "Baseline: one layer"
    yield Table(
        "windows",
        "Windows minus one layer of equal total rank",
        "Each window is compared with the best single layer, and with the best layer inside it (same depth), all "
        f"selected on validation data. A window’s rank is per layer. {_PAIRED_CAPTION}",
        [
            *layout.CONFIGURATION_COLUMNS,
            replace(study_columns.BASELINE_CRITERION, group=baseline_group),
            layout.bind_column(layout.LAYERS, "against_place", baseline_group),
            layout.bind_column(study_columns.RANK, "against_rank", baseline_group),
            *(*_SCORE_COLUMNS, *_DIFFERENCE_COLUMNS),
        ],
        rows,
        group_key="axiom",
        extra_csv_keys=_EXTRA_CSV_KEYS,
    )


def describe_baseline(study: StudyContext, row: Row) -> str:
    return layout.describe_configuration(filter_rows(study.summary_rows, trial=row["against"])[0])


def _pivot_differences(study: StudyContext, rows: Sequence[Row], *index_keys: str) -> list[Row]:
    """Return one row for each configuration, baseline and `index_keys`, with the baseline's display fields."""
    return [
        row
        | {"against_name": baseline, "against_place": layout.format_layers(row["against_layers"])}
        | {"comparison": f"{row['axiom']}, against {baseline}"}
        for row in study.sort_rows(
            layout.pivot_settings(layout.add_display_fields(rows), "against", *index_keys)
        )
        for baseline in [describe_baseline(study, row)]
    ]
