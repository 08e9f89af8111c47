"""The sections with the main scores, the paper's published scores, and model selection."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from mioe_engine.analysis.published_scores import CAVEAT, CITATION
from mioe_engine.analysis.site_labels import get_row_site
from mioe_engine.analysis.statistics.bootstrap import RESAMPLES
from mioe_engine.core.types import BOTH_SETTINGS, DEFAULT_SITE, SCORES, SETTINGS, Row
from mioe_engine.presentation import study_columns
from mioe_engine.presentation.table_spec import ColumnSpec
from mioe_engine.report import plotting
from mioe_engine.report.document import Block, CsvFile, Figure, Notice, Table
from mioe_engine.report.rows import filter_rows, group_by_key, pivot_rows
from mioe_engine.report.study import forest_plot, layout
from mioe_engine.report.study.context import StudyContext
from mioe_engine.report.study.layout import INTERVAL_CAPTION, pivot_settings, prefix_with_settings

_CONTROL_DESCRIPTIONS = {
    "none": "patches nothing",
    "full": "is a full-vector interchange",
    "random": "interchanges a random subspace of the same rank",
    "sae_reconstruction": "only passes the base through the autoencoder",
    "name_swap": "puts the source’s name in the text of the base prompt",
    "permuted_labels": "trains and scores Cause on another class’s label",
    "random_model": "trains on the same pairs in a randomly initialized model",
    "held_out_classes": "scores on sources whose class was held out from training",
    "placebo": "makes an update of the fitted patch’s norm in another subspace",
    "label_embedding": "makes an update of that norm along the embedding of the source’s label",
}
_TWIN_CAPTION = " ".join(f"{column.title}: {column.help}" for column in study_columns.TWIN_COLUMNS.values())
_INTERVAL_KEYS = [key for column in layout.SCORE_COLUMNS for key in column.interval_keys]
_COUNT_KEYS = prefix_with_settings("cause_examples", "iso_examples", "subjects")
_SEED_SD_KEYS = prefix_with_settings(*(f"{score}_sd" for score in SCORES))


def build_score_blocks(study: StudyContext) -> Iterator[Block]:
    rows_by_trial = {row["trial"]: row for row in pivot_settings(study.summary_rows)}
    featured_rows = [rows_by_trial[trial.name] for trial in study.featured_trials]
    rows = [row | {"strong": study.is_best(row)} for row in featured_rows]
    used_names = {row[key] for row in rows for key in ("method", "control")}
    controls = "; ".join(
        f"{name} {text}" for name, text in _CONTROL_DESCRIPTIONS.items() if name in used_names
    )
    selection_caption = (
        "Each method’s configuration was selected on validation data. " if study.method_trials else ""
    )
    yield Table(
        "scores",
        "Scores on test data",
        f"{selection_caption}Dis. is Disentangle. Hits are averaged within each base template, then over templates "
        f"and seeds. Pairs counts the pairs seen in training. {_TWIN_CAPTION} {INTERVAL_CAPTION} Bold marks each "
        "axiom’s top-ranked configuration." + (f" Controls: {controls}." if controls else ""),
        [
            *layout.CONFIGURATION_COLUMNS,
            *layout.TRAINING_COLUMNS,
            *layout.SCORE_COLUMNS,
            *layout.TWIN_COLUMNS,
        ],
        rows,
        group_key="axiom",
        extra_csv_keys=[
            "trial",
            "method",
            "component",
            "position",
            "control",
            "variant",
            "parameter_count",
            *_COUNT_KEYS,
            *_SEED_SD_KEYS,
        ],
    )
    for axiom, axiom_rows in group_by_key(rows, "axiom").items():
        for suffix, chunk in plotting.split_into_chunks(axiom_rows, forest_plot.MAX_ROWS):
            yield Figure(
                f"scores-{axiom}{suffix}",
                f"Test scores for {axiom}",
                f"Lines are {study_columns.CONFIDENCE_LEVEL} intervals. L gives the patched layers and k the rank, "
                "controls are labeled in gray, and the dashed line is the score of a no-op patch.",
                forest_plot.compute_height(chunk),
                partial(forest_plot.draw_forest_plot, chunk),
            )
    yield from _build_published_blocks(study)


def build_graded_blocks(study: StudyContext) -> Iterator[Block]:
    rows = layout.add_display_fields(study.results.graded(trials=study.featured_trials))
    if all(row["lenient_hit"] is None for row in rows):
        return
    definitions = " ".join(f"{column.title}: {column.help}" for column in study_columns.GRADED_COLUMNS)
    for setting in SETTINGS:
        yield Table(
            f"graded-{setting}",
            f"Lenient and graded scores on {setting.title()} test data",
            f"{definitions} Values are averaged as hits are. {INTERVAL_CAPTION}".replace("'", "’"),
            [*layout.CONFIGURATION_COLUMNS, *study_columns.GRADED_COLUMNS],
            sorted(
                (
                    row | {"pairs": f"{row['axiom']}, {row['kind'].title()} pairs"}
                    for row in filter_rows(rows, setting=setting)
                ),
                key=lambda row: row["pairs"],
            ),
            group_key="pairs",
            extra_csv_keys=["trial", "kind", "examples"],
            is_collapsible=True,
        )


def _build_published_blocks(study: StudyContext) -> Iterator[Block]:
    study_rows = {
        (row["axiom"], row["method"], len(row["layers"])): row
        for row in pivot_settings(study.selected_rows)
        if study.results.get_configuration(row["trial"]) in study.method_trials
        and get_row_site(row) == DEFAULT_SITE
    }
    rows = [
        study_rows.get((row["axiom"], row["method"], row["window"]), {})
        | {key: row[key] for key in ("axiom", "method", "window")}
        | {"paper_place": layout.format_layers(row["layers"]), "paper_dataset": "different"}
        | {f"paper_{setting}": row.get(f"{setting}_disentangle") for setting in SETTINGS}
        for row in pivot_rows(study.results.published(), ["axiom", "method", "window"], "setting")
    ]
    if not rows:
        return
    paper_group, study_group = "Paper (a different dataset)", "This study"
    yield Table(
        "paper",
        "Disentangle beside the paper’s, on a different dataset",
        f"The paper is {CITATION}, with the same model. {CAVEAT} {INTERVAL_CAPTION}",
        [
            *(layout.METHOD_NAME, ColumnSpec("window", "Window", "count")),
            replace(layout.LAYERS, group=study_group),
            *layout.build_setting_columns(study_columns.DISENTANGLE, study_group),
            layout.bind_column(layout.LAYERS, "paper_place", paper_group),
            *(ColumnSpec(f"paper_{setting}", setting.title(), "score", paper_group) for setting in SETTINGS),
        ],
        rows,
        group_key="axiom",
        extra_csv_keys=["trial", "paper_dataset"],
    )


def build_selection_blocks(study: StudyContext) -> Iterator[Block]:
    if rows := _filter_tuned_rows(study, study.selected_rows):
        yield _build_selection_table("disentangle", rows)
        cause_rows = layout.add_display_fields(study.results.best("cause"))
        yield _build_selection_table("cause", _filter_tuned_rows(study, cause_rows))
    else:
        yield Notice(
            "No selection was made: each method has one configuration, or there is no validation data."
        )
    validation_scores = {
        row["trial"]: row["disentangle"]
        for row in study.results.summary("val", settings=[BOTH_SETTINGS], measures=())
    }
    yield Table(
        "configurations",
        "Every configuration",
        "Disentangle on validation data, as the mean of both settings, and scores on test data. Bold rows were "
        f"selected. Selecting by test score would bias that score upward. {INTERVAL_CAPTION}",
        [
            *(*layout.FULL_CONFIGURATION_COLUMNS, layout.SEEDS, study_columns.PARAMETER_COUNT),
            study_columns.VALIDATION_SCORE,
            *(replace(column, interval_keys=()) for column in layout.SETTING_SCORE_COLUMNS),
            layout.MEAN_DISENTANGLE,
        ],
        [
            row
            | {
                "validation": validation_scores[row["trial"]],
                "strong": row["selected"] and not row["is_control"],
            }
            for row in study.sort_rows(pivot_settings(study.summary_rows))
        ],
        group_key="axiom",
        extra_csv_keys=[
            "trial",
            "method",
            "component",
            "position",
            "control",
            "selected",
            "training_pairs",
            *_INTERVAL_KEYS,
            *_COUNT_KEYS,
        ],
        is_collapsible=True,
    )
    yield CsvFile("trials", "Test scores of each trial and seed", study.results.scores())


def _filter_tuned_rows(study: StudyContext, selected_rows: list[Row]) -> list[Row]:
    """Return the rows, over both settings, of the methods that had several candidate configurations."""
    rows = filter_rows(selected_rows, setting=BOTH_SETTINGS, is_control=False)
    return study.sort_rows(row for row in rows if row["candidates"] > 1)


def _build_selection_table(metric: str, rows: list[Row]) -> Table:
    test_columns = (*study_columns.SCORE_COLUMNS, replace(study_columns.RESELECTED, key=metric))
    return Table(
        f"best-by-{metric}",
        f"Each method’s best configuration by {metric.title()}",
        f"Score is the mean {metric.title()} on validation data, which is the selection metric. Stable is the "
        f"fraction of {RESAMPLES:,} resamples with the same selection. {INTERVAL_CAPTION} Reselected repeats the "
        "selection in each resample, so its interval includes the variance of selection.",
        [
            *layout.FULL_CONFIGURATION_COLUMNS,
            *(study_columns.CANDIDATES, study_columns.VALIDATION_SCORE, study_columns.STABILITY),
            *(replace(column, group="Test, both settings") for column in test_columns),
        ],
        rows,
        group_key="axiom",
        extra_csv_keys=["trial", "method"],
    )
