"""The analyses that check a score: selectivity, distances from clean activations, and the floor of Iso."""

from dataclasses import replace
from functools import partial

from mioe_engine.analysis.results import Results
from mioe_engine.core.types import ALL_SETTINGS, KINDS
from mioe_engine.presentation import study_columns as columns
from mioe_engine.presentation.table_spec import (
    AXIOM,
    SETTING,
    AnalysisSpec,
    ColumnSpec,
    create_interval_column,
)

_create_score_column = partial(ColumnSpec, format="score")
_create_distance_column = partial(ColumnSpec, format="number", group="Nearest clean activation")

_PERMUTED_COLUMNS = (
    _create_score_column("true_labels", "True", help="Disentangle with the true labels."),
    _create_score_column("permuted_labels", "Perm.", help="Disentangle with permuted labels."),
    columns.SELECTIVITY,
)
_HELD_OUT_COLUMNS = (
    *(_create_score_column(f"held_out_{kind}", kind.title(), priority="low") for kind in KINDS),
    replace(columns.HELD_OUT, title=columns.DISENTANGLE.title),
    _create_score_column("held_out_no_op", "No-op", help="Disentangle without a patch."),
    _create_score_column(
        "held_out_trained",
        "Seen",
        help="Disentangle of the patch that was fitted on every class, on the same pairs.",
    ),
)

SELECTIVITY_TABLE = AnalysisSpec(
    name="selectivity",
    title="Selectivity",
    description="Each method on permuted labels and on held-out classes",
    compute_rows=Results.selectivity,
    options=frozenset({"part", "trials"}),
    columns=(
        *(columns.METHOD, columns.LAYERS),
        *(replace(column, group="Permuted labels") for column in _PERMUTED_COLUMNS),
        *(replace(column, group="Held-out") for column in _HELD_OUT_COLUMNS),
    ),
    group_by=(AXIOM, SETTING),
    settings=ALL_SETTINGS,
    selected_only=True,
    format_notice=columns.format_controls_notice,
    empty_message=columns.NOTHING_SELECTED,
)

DISTANCE_TABLE = AnalysisSpec(
    name="distances",
    title="Distances",
    description="How far patched activations are from clean ones",
    compute_rows=Results.distances,
    options=frozenset({"trials"}),
    columns=(
        *(columns.METHOD, columns.LAYERS),
        ColumnSpec("layer", "At", "general", priority="key"),
        ColumnSpec(
            "relative_update", "Update", "number", help="Its norm, over that of the clean activation."
        ),
        _create_distance_column("patched_distance", "Patched"),
        _create_distance_column("clean_distance", "Clean"),
        _create_distance_column(
            "distance_ratio",
            "Ratio",
            help="Patched over Clean. Above 1, patched activations are further out.",
        ),
    ),
    selected_only=True,
    include_controls=True,
    legend="Mean Euclidean distances from a sample of test activations to the nearest training activation.",
    empty_message="None of these trials has distances. A study from mioe 0.4 or earlier has none.",
    omit_if_empty=True,
)

FLOOR_TABLE = AnalysisSpec(
    name="floor",
    title="Floor",
    description="Iso without the prompts that a nonsense name also gets",
    compute_rows=Results.iso_floor,
    options=frozenset({"part", "trials"}),
    columns=(
        *(columns.METHOD, columns.LAYERS, columns.ISO),
        create_interval_column(
            "iso_floor", "Floor", help="Iso with a nonsense name in place of the base's.", priority="medium"
        ),
        create_interval_column(
            "unguessable_iso", "Iso without", help="Iso without the prompts that the nonsense name gets."
        ),
        columns.PAIR_COUNT,
    ),
    group_by=(AXIOM, SETTING),
    settings=ALL_SETTINGS,
    selected_only=True,
    include_controls=True,
    empty_message="No attribute prompt was tested with a nonsense name. A study from mioe 0.4 or earlier has none.",
    omit_if_empty=True,
)
