"""The sections with scores on subgroups of the test data, and the accuracy of the clean run."""

from collections.abc import Iterator, Sequence

from mioe_engine.analysis.subgroups import SOURCE_VALUES
from mioe_engine.core.types import PROMPT_KIND_NAMES, SETTINGS, Row, Trial
from mioe_engine.presentation import study_columns
from mioe_engine.presentation.table_spec import AXIOM, ColumnSpec
from mioe_engine.report.document import Block, CsvFile, Table
from mioe_engine.report.rows import group_by_key, pivot_column, pivot_rows
from mioe_engine.report.study import layout
from mioe_engine.report.study.context import StudyContext, get_location
from mioe_engine.report.study.layout import CONFIGURATION_COLUMNS, add_display_fields

_NAME_SUBGROUPS = {True: "revealing", False: "other"}
_MAX_CONFUSIONS_PER_AXIOM = 20
_CELL_CAPTION = (
    f"{layout.INTERVAL_CAPTION} A cell is empty without examples, and has no interval with one subject."
)


def build_subgroup_blocks(study: StudyContext) -> Iterator[Block]:
    trials = _list_compared_trials(study)
    name_rows = study.results.by_name(trials=trials)
    labeled_rows = [
        row
        | {"naming": _NAME_SUBGROUPS[row["reveals"]], "split": f"{row['axiom']}, by the {row['role']}’s name"}
        for row in add_display_fields(name_rows)
    ]
    yield Table(
        "names",
        "Disentangle by whether the name reveals the class",
        "A name such as Lake Como leaks the class through its spelling. Test pairs are grouped by the base’s name, "
        f"and separately by the source’s. {_CELL_CAPTION}",
        [
            *CONFIGURATION_COLUMNS,
            *_build_subgroup_columns(study_columns.DISENTANGLE, [*_NAME_SUBGROUPS.values()]),
        ],
        pivot_rows(labeled_rows, ["trial", "role"], "setting", "naming"),
        group_key="split",
        extra_csv_keys=["axiom", "role", "trial"],
    )
    yield CsvFile("names-in-full", "Cause, Iso and example counts for each name subgroup", name_rows)
    value_rows = add_display_fields(study.results.by_shared_value(trials=trials))
    yield Table(
        "shared-values",
        "Iso by the source’s value of the attribute",
        "If the source has the same value as the base, even a full-vector interchange preserves Iso. Absent: the "
        f"source lacks the attribute. Scores are on test data. {_CELL_CAPTION}",
        [*CONFIGURATION_COLUMNS, *_build_subgroup_columns(study_columns.ISO, SOURCE_VALUES)],
        pivot_rows(value_rows, ["trial"], "setting", "source_value"),
        group_key="axiom",
        extra_csv_keys=[
            "trial",
            *layout.prefix_with_settings(*(f"{value}_iso_examples" for value in SOURCE_VALUES)),
        ],
    )
    # A study with a target has few attributes, and its purpose is to compare the methods on them.
    attribute_rows = study.results.by_attribute(trials=None if study.target else study.list_best_trials())
    if rows := layout.pivot_settings(add_display_fields(attribute_rows), "relation"):
        count_column = layout.bind_column(study_columns.PAIR_COUNT, "iso_examples")
        yield Table(
            "attributes",
            "Iso by attribute",
            f"Scores are on test data, and n counts their pairs. {_CELL_CAPTION}",
            [
                *(study_columns.ATTRIBUTE, *CONFIGURATION_COLUMNS),
                *layout.repeat_for_settings(study_columns.ISO, count_column),
            ],
            sorted(rows, key=lambda row: (row["axiom"], row["relation"].casefold())),
            group_key="axiom",
            extra_csv_keys=["trial"],
            is_collapsible=True,
        )


def _build_subgroup_columns(score_column: ColumnSpec, subgroups: Sequence[str]) -> list[ColumnSpec]:
    return [
        pivot_column(score_column, f"{setting}_{subgroup}", title=subgroup.title(), group=setting.title())
        for setting in SETTINGS
        for subgroup in subgroups
    ]


def _list_compared_trials(study: StudyContext) -> list[Trial]:
    """Return the featured methods, and as a baseline the method `full` at each top-ranked configuration's location."""
    best_locations = {get_location(trial) for trial in study.list_best_trials()}
    return [
        trial
        for trial in study.featured_trials
        if not trial.is_control or (trial.method == "full" and get_location(trial) in best_locations)
    ] or study.featured_trials


def build_accuracy_blocks(study: StudyContext) -> Iterator[Block]:
    too_long_count = study.results.record.too_long
    yield Table(
        "accuracy",
        "The clean run’s accuracy",
        "Before filtering: only correctly answered prompts become bases. Micro is the fraction of prompts, and "
        f"Macro is the mean of that fraction over classes. Guessable: {study_columns.GUESSABLE.help}"
        + (f" Another {too_long_count:,} were skipped as too long." if too_long_count else ""),
        [
            AXIOM,
            *_build_accuracy_columns(study_columns.MICRO_ACCURACY, study_columns.MACRO_ACCURACY),
            pivot_column(study_columns.GUESSABLE, "attribute"),
        ],
        pivot_rows(study.results.accuracy(), ["axiom"], "asked"),
    )
    yield Table(
        "accuracy-by-class",
        "The clean run’s accuracy by class",
        "Micro is the fraction of prompts. The scores of a class with low accuracy are based on few pairs, or none.",
        [study_columns.CLASS, *_build_accuracy_columns(study_columns.MICRO_ACCURACY)],
        pivot_rows(study.results.accuracy(by_class=True), ["axiom", "class"], "asked"),
        group_key="axiom",
        is_collapsible=True,
    )
    yield from _build_confusion_blocks(study.results.confusions())


def _build_accuracy_columns(*accuracy_columns: ColumnSpec) -> list[ColumnSpec]:
    return [
        pivot_column(column, prompt_kind)
        for prompt_kind in PROMPT_KIND_NAMES.values()
        for column in (study_columns.PROMPT_COUNT, study_columns.CORRECT_COUNT, *accuracy_columns)
    ]


def _build_confusion_blocks(rows: list[Row]) -> Iterator[Block]:
    if label_rows := [row for row in rows if row["answer_classes"]]:
        yield Table(
            "confusions",
            "Classes that the clean run confuses",
            f"The most frequent wrong answers that are another class’s label, up to {_MAX_CONFUSIONS_PER_AXIOM} for "
            "each axiom, as fractions of the class’s target prompts. Decoding stops at the first wrong token, so an "
            "answer may be a prefix of several labels.",
            [
                *(study_columns.CLASS, study_columns.ANSWER),
                layout.bind_column(study_columns.ANSWER_CLASSES, "taken_for"),
                *(study_columns.PROMPT_COUNT, study_columns.PROMPT_FRACTION),
            ],
            [
                row | {"taken_for": ", ".join(row["answer_classes"])}
                for axiom_rows in group_by_key(label_rows, "axiom").values()
                for row in axiom_rows[:_MAX_CONFUSIONS_PER_AXIOM]
            ],
            group_key="axiom",
            is_collapsible=True,
        )
    if rows:
        yield CsvFile("wrong-answers", "Every wrong answer, with its subjects", rows)
