"""The registry of modulation tables. An entry in `MODULATION_ANALYSES` appears in `--show`, the app and the report."""

from dataclasses import replace
from functools import partial

from mioe_engine.analysis.probe_outcomes import PROBE_SCORES
from mioe_engine.modulation.results import ModulationResults
from mioe_engine.presentation import entailment_tables
from mioe_engine.presentation import modulation_columns as columns
from mioe_engine.presentation.study_columns import (
    ATTRIBUTE,
    CLASS_COUNT,
    CLASS_PAIR_COUNT,
    P_VALUE,
    ROLE,
    SPEARMAN,
)
from mioe_engine.presentation.table_spec import AXIOM, AnalysisSpec, ColumnSpec, index_by_name

_SUBJECT_COLUMNS = (ROLE, ColumnSpec("subject", "Subject", priority="key"))
_DIRECTION_HEADING = replace(columns.DIRECTION, compute_value=lambda row: f"{row['direction']} direction")
_CURVE_GROUPS = (
    AXIOM,
    columns.CONCEPT,
    _DIRECTION_HEADING,
    ColumnSpec("layer", columns.LAYER.title, compute_value=lambda row: f"layer {row['layer']}"),
)
_PROBE = ColumnSpec("probe", "Probe", priority="key")
_NO_ENTAILMENT_MESSAGE = (
    "No entailment probe was scored. It needs `mioe modulate --entailment`, and a test subject of the class that the "
    "model classifies correctly."
)

_create_spec = partial(AnalysisSpec, topic="Modulation")
_create_concept_spec = partial(_create_spec, options=frozenset({"concept"}))

MODULATION_ANALYSES = index_by_name(
    _create_concept_spec(
        name="curves",
        title="Curves",
        description="The model's answers at each α",
        compute_rows=ModulationResults.curves,
        columns=(columns.ALPHA, *columns.EFFECT_COLUMNS, columns.MEMBER_RATE, columns.SELECTED),
        group_by=_CURVE_GROUPS,
    ),
    _create_concept_spec(
        name="thresholds",
        title="Thresholds",
        description="Predicted and observed thresholds of each class",
        compute_rows=ModulationResults.thresholds,
        columns=(
            columns.CONCEPT,
            columns.DIRECTION,
            columns.LAYER,
            *columns.METRIC_COLUMNS,
            columns.CORRECT_PROMPTS,
        ),
    ),
    _create_spec(
        name="summary",
        title="Medians",
        description="Each threshold's median over the classes",
        compute_rows=ModulationResults.summary,
        columns=(
            *(columns.DIRECTION, columns.CONCEPT_COUNT, columns.KEPT_COUNT),
            replace(columns.LAYER, format="general"),
            *(*columns.METRIC_COLUMNS, columns.USABLE_FRACTION),
        ),
    ),
    _create_concept_spec(
        name="entailment",
        title="Entailment",
        description="Whether the consequences of the class follow steering",
        compute_rows=ModulationResults.entailment,
        columns=(
            *(_PROBE, columns.DIRECTION),
            *(entailment_tables.RATE, entailment_tables.RECOVERED, entailment_tables.VALID_PAIRS),
        ),
        group_by=(AXIOM, columns.SELECTION),
        sort_key=lambda row: list(PROBE_SCORES).index(row["probe"]),
        legend="The base is a steered non-member, and the source is a member of the class.",
        empty_message=_NO_ENTAILMENT_MESSAGE,
    ),
    _create_concept_spec(
        name="questions",
        title="Questions",
        description="Each valid entailment question, with its log-odds",
        compute_rows=ModulationResults.questions,
        columns=entailment_tables.ENTAILMENT_BREAKDOWNS["example"].columns,
        group_by=(AXIOM, columns.CONCEPT, _DIRECTION_HEADING, columns.SELECTION, _PROBE),
        max_rows=3,
        empty_message=_NO_ENTAILMENT_MESSAGE,
    ),
    _create_concept_spec(
        name="validation",
        title="Validation",
        description="Each layer and α tried on validation subjects",
        compute_rows=ModulationResults.validation,
        columns=(columns.LAYER, columns.ALPHA, *columns.EFFECT_COLUMNS, columns.SELECTED),
        group_by=(AXIOM, columns.CONCEPT, _DIRECTION_HEADING),
    ),
    _create_concept_spec(
        name="flips",
        title="Flips",
        description="The predicted and observed threshold of each prompt",
        compute_rows=ModulationResults.flips,
        columns=(
            *_SUBJECT_COLUMNS,
            replace(columns.PREDICTED, group="", help="The α at which the probe's prediction flips."),
            replace(columns.OBSERVED, group="", help="The α at which the model's answer flips."),
        ),
        group_by=_CURVE_GROUPS,
    ),
    _create_concept_spec(
        name="examples",
        title="Examples",
        description="The answer to each prompt at each α",
        compute_rows=ModulationResults.examples,
        columns=(
            *(*_SUBJECT_COLUMNS, replace(ATTRIBUTE, title="Relation"), columns.ALPHA),
            *(
                ColumnSpec("output", "Output"),
                ColumnSpec("hit", "Hit"),
                replace(columns.PROBABILITY, help=""),
            ),
        ),
        group_by=_CURVE_GROUPS,
    ),
    _create_concept_spec(
        name="probes",
        title="Probes",
        description="How well each direction classifies test subjects",
        compute_rows=ModulationResults.probes,
        columns=(replace(columns.LAYER, priority="key"), columns.DIRECTION, *columns.PROBE_COLUMNS),
        empty_message="There were no test subjects to evaluate the vectors on.",
    ),
    _create_spec(
        name="taxonomy",
        title="Taxonomy",
        description="Vector similarity against distance in the hierarchy",
        compute_rows=ModulationResults.taxonomy,
        columns=(columns.LAYER, CLASS_COUNT, replace(CLASS_PAIR_COUNT, key="pairs"), SPEARMAN, P_VALUE),
        legend="A negative correlation means that the model agrees with the hierarchy.",
    ),
    _create_concept_spec(
        name="similarities",
        title="Similarities",
        description="The cosine similarity of each pair of concept vectors",
        compute_rows=ModulationResults.similarities,
        columns=columns.SIMILARITY_COLUMNS,
    ),
    _create_concept_spec(
        name="disagreements",
        title="Disagreements",
        description="Class pairs on which model and hierarchy disagree most",
        compute_rows=ModulationResults.disagreements,
        columns=(columns.CLOSER_IN, *columns.SIMILARITY_COLUMNS),
        empty_message="The model and the hierarchy disagree on no class pair.",
    ),
)
