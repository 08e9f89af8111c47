"""The table of the trials that a search dropped."""

from mioe_engine.analysis.dropped import list_dropped_configurations
from mioe_engine.presentation import study_columns as columns
from mioe_engine.presentation.table_spec import AnalysisSpec, ColumnSpec

DROPPED_ANALYSIS = AnalysisSpec(
    name="dropped",
    title="Dropped",
    topic="Layers",
    description="The configurations that were dropped on validation data",
    compute_rows=list_dropped_configurations,
    columns=(
        columns.METHOD,
        columns.LAYERS,
        columns.RANK,
        ColumnSpec("step", "Step", "count", help="The training step at which it was compared."),
        ColumnSpec("validation", "Validation", "score", help="Its score on validation pairs at that step."),
        ColumnSpec(
            "criterion",
            "Criterion",
            help="The kind of that score. `probability` is the mean probability of the target answer.",
        ),
        ColumnSpec(
            "trials",
            "Trials",
            "count",
            help="The number of dropped trials, with seeds and controls. They have no test scores.",
            compute_value=lambda row: len(row["trials"]),
        ),
    ),
    sort_key=lambda row: (row["method"], -row["step"], -(row["validation"] or 0)),
    empty_message="No trial of this study was dropped.",
    omit_if_empty=True,
)
