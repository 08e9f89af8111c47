"""The tables of `mioe results`: scores by configuration, by class and by class pair, and clean-run accuracy."""

from dataclasses import replace
from math import inf

from mioe_engine.analysis.results import Results
from mioe_engine.core.types import ALL_SETTINGS
from mioe_engine.presentation import study_columns as columns
from mioe_engine.presentation.table_spec import AXIOM, SETTING, AnalysisSpec, ColumnSpec

SUMMARY_TABLE = AnalysisSpec(
    name="scores",
    title="Scores",
    topic="Methods",
    description="Each configuration's scores",
    compute_rows=Results.summary,
    options=frozenset({"part", "trials"}),
    columns=(
        columns.METHOD,
        columns.LAYERS,
        columns.RANK,
        replace(columns.SEEDS, priority="medium"),
        columns.PARAMETER_COUNT,
        SETTING,
        *columns.SCORE_COLUMNS,
        *(replace(column, priority="medium") for column in columns.TWIN_COLUMNS.values()),
        columns.LENIENT_DISENTANGLE,
    ),
    format_notice=columns.format_controls_notice,
    settings=ALL_SETTINGS,
    pivot_settings=True,
    empty_message="No trial has finished.",
)

CLASS_TABLE = replace(
    SUMMARY_TABLE,
    name="classes",
    title="Classes",
    topic="Classes",
    description="Each class's scores as base and as source",
    compute_rows=Results.by_class,
    columns=(columns.CLASS, columns.ROLE, SETTING, *columns.SCORE_COLUMNS),
    group_by=(AXIOM, columns.CONFIGURATION),
)

CLASS_PAIR_TABLE = replace(
    CLASS_TABLE,
    name="class-pairs",
    title="Class pairs",
    description="The scores of each base class and source class",
    compute_rows=Results.class_pairs,
    columns=(
        ColumnSpec("base_class", "Base", priority="key"),
        ColumnSpec("source_class", "Source", priority="key"),
        *(SETTING, *columns.SCORE_COLUMNS, columns.PAIR_COUNT),
    ),
    sort_key=lambda row: inf if row["disentangle"] is None else row["disentangle"],
)

ACCURACY_TABLE = AnalysisSpec(
    name="accuracy",
    title="Accuracy",
    description="The clean run's accuracy, before filtering",
    compute_rows=Results.accuracy,
    columns=(
        *(columns.CLASS, ColumnSpec("asked", "Kind", priority="key")),
        *(columns.PROMPT_COUNT, columns.CORRECT_COUNT, columns.MICRO_ACCURACY, columns.MACRO_ACCURACY),
        columns.GUESSABLE,
    ),
)
