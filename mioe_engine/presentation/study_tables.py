"""The registry of study analyses. An entry in `STUDY_ANALYSES` appears in `mioe analyse`, the app and the report."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from mioe_engine.analysis.published_scores import CAVEAT, CITATION
from mioe_engine.analysis.results import Results
from mioe_engine.core.types import ALL_SETTINGS, KINDS, HeldOutPartition, Row
from mioe_engine.presentation import study_columns as columns
from mioe_engine.presentation.control_tables import DISTANCE_TABLE, FLOOR_TABLE, SELECTIVITY_TABLE
from mioe_engine.presentation.entailment_tables import ENTAILMENT_BREAKDOWNS
from mioe_engine.presentation.search_tables import DROPPED_ANALYSIS
from mioe_engine.presentation.table_spec import AXIOM, SETTING, AnalysisSpec, ColumnSpec, index_by_name

_SOURCE_VALUE_LABELS = {
    "same": "has the base's value",
    "different": "has another value",
    "absent": "lacks the attribute",
}

_CONFIGURATION_COLUMNS = (columns.METHOD, columns.LAYERS, columns.RANK)
_ISO_COLUMNS = (SETTING, replace(columns.ISO, priority="high"), columns.PAIR_COUNT)
_DIFFERENCE_COLUMNS = (SETTING, columns.FIRST_SCORE, columns.BASELINE_SCORE, *columns.DIFFERENCE_COLUMNS)
_DIFFERENCE_GROUPS = (AXIOM, columns.CONFIGURATION, columns.BASELINE)


def _compute_difference(
    results: Results, between: Sequence[str], part: HeldOutPartition = "test"
) -> list[Row]:
    first, second = between
    return results.difference(first, second, part)


def _format_training_pairs(row: Row) -> str:
    counts = row["training_pairs"], row["against_training_pairs"]
    return "" if None in counts else "{:,} against {:,} training pairs".format(*counts)


def _format_name_subgroup(row: Row) -> str:
    return f"{row['role']} {'reveals' if row['reveals'] else 'hides'} its class"


def _summarize_subjects(row: Row) -> str:
    first, *others = row["subjects"]
    return f"{first} +{len(others)}" if others else str(first)


def _format_answer_kind(row: Row) -> str:
    return "another class's label" if row["answer_classes"] else "other wrong answers"


def _list_latent_classes(sign: int, row: Row) -> list[str]:
    """Return the classes whose SVM weight on the latent of `row` has `sign`, the largest magnitude first."""
    names = [name for name, weight in zip(row["classes"], row["weights"], strict=True) if weight * sign > 0]
    return names[::sign]


_create_difference_spec = partial(
    AnalysisSpec,
    options=frozenset({"trials"}),
    columns=_DIFFERENCE_COLUMNS,
    group_by=_DIFFERENCE_GROUPS,
    settings=ALL_SETTINGS,
    legend="Difference: the method minus the baseline, on the pairs that both were scored on.",
)

_create_selected_spec = partial(
    AnalysisSpec,
    options=frozenset({"part", "trials"}),
    group_by=(AXIOM, columns.CONFIGURATION),
    selected_only=True,
    empty_message=columns.NOTHING_SELECTED,
)

STUDY_ANALYSES = index_by_name(
    AnalysisSpec(
        name="best",
        title="Best",
        topic="Methods",
        description="Each method's best configuration",
        compute_rows=Results.best,
        options=frozenset({"by", "trials"}),
        columns=(
            *_CONFIGURATION_COLUMNS,
            *(columns.SEEDS, columns.TRAINING_PAIRS, columns.PARAMETER_COUNT),
            *(columns.CANDIDATES, columns.VALIDATION_SCORE, columns.STABILITY),
            *(SETTING, *columns.SCORE_COLUMNS, columns.RESELECTED),
        ),
        group_by=(
            AXIOM,
            ColumnSpec("by", "Metric", compute_value=lambda row: f"best by validation {row['by'].title()}"),
        ),
        settings=ALL_SETTINGS,
        pivot_settings=True,
        legend="Test scores of the configurations selected on validation data.",
        empty_message=f"{columns.NOTHING_SELECTED} Selecting among several needs validation_pairs above 0.",
    ),
    SELECTIVITY_TABLE,
    ENTAILMENT_BREAKDOWNS["probe"],
    AnalysisSpec(
        name="layers",
        title="Profiles",
        topic="Layers",
        description="Each method's scores by layer",
        compute_rows=Results.layer_profiles,
        options=frozenset({"measures", "part", "trials"}),
        columns=(*_CONFIGURATION_COLUMNS, columns.SEEDS, SETTING, *columns.SCORE_COLUMNS),
        group_by=(AXIOM, ColumnSpec("series", "Series")),
        pivot_settings=True,
        legend="At each layer, the rank and other hyperparameters are selected on validation data.",
        empty_message=columns.NOTHING_SELECTED,
    ),
    AnalysisSpec(
        name="sites",
        title="Sites",
        topic="Layers",
        description="A layer by position map for each component",
        compute_rows=Results.site_map,
        options=frozenset({"measures", "part", "trials"}),
        columns=(
            *(ColumnSpec("series", "Method", priority="key"), columns.LAYERS, columns.POSITION),
            replace(columns.RANK, priority="low"),
            *(replace(column, interval_keys=()) for column in (columns.CAUSE, columns.ISO)),
            replace(columns.DISENTANGLE, priority="medium"),
        ),
        group_by=(AXIOM, columns.COMPONENT, SETTING),
        pivot_positions=True,
        legend="In each cell, the rank and other hyperparameters are selected on validation data. At the position "
        "last, sources are target prompts, so its pairs differ from the other positions'.",
        empty_message="No trial that patches a site has finished.",
    ),
    AnalysisSpec(
        name="plane",
        title="Pareto",
        topic="Methods",
        description="Cause against Iso, with sizes and the Pareto frontier",
        compute_rows=Results.plane,
        options=frozenset({"part", "trials"}),
        columns=(
            *(columns.METHOD, columns.LAYERS),
            ColumnSpec("size", "Size", "count", help="The rank times the number of layers."),
            *(replace(column, priority="high") for column in (columns.CAUSE, columns.ISO)),
            ColumnSpec(
                "frontier",
                "Frontier",
                help="Whether no configuration of its site dominates it on Cause and Iso.",
            ),
        ),
        group_by=(AXIOM, SETTING, columns.SITE_TAG),
        sort_key=lambda row: -(row["cause"] or 0),
        empty_message=columns.NOTHING_SELECTED,
    ),
    _create_selected_spec(
        name="graded",
        title="Graded",
        topic="Methods",
        description="Lenient hits, probability, logit difference and KL",
        compute_rows=Results.graded,
        columns=(*_CONFIGURATION_COLUMNS[:2], columns.KIND, *columns.GRADED_COLUMNS),
        group_by=(AXIOM, SETTING),
        settings=ALL_SETTINGS,
        include_controls=True,
    ),
    AnalysisSpec(
        name="losses",
        title="Losses",
        description="Training losses: in total, on Cause and on Iso",
        compute_rows=Results.losses,
        options=frozenset({"trials"}),
        columns=(
            *_CONFIGURATION_COLUMNS,
            ColumnSpec("steps", "Steps", "count", priority="low"),
            *(column for name in ("total", *KINDS) for column in columns.build_loss_columns(name)),
        ),
        legend="Means over the first and the last tenth of the steps. Cause and Iso: the cross-entropy per target "
        "token. Total: the weighted loss, plus any penalty.",
        empty_message="None of these trials was trained.",
    ),
    _create_selected_spec(
        name="latents",
        title="Latents",
        topic="Classes",
        description="The SAE latents that each class selected",
        compute_rows=Results.latents,
        options=frozenset({"trials"}),
        columns=(
            ColumnSpec("layer", "Layer", "general", priority="key"),
            ColumnSpec("latent", "Latent", "code", priority="key"),
            ColumnSpec("positive_classes", "For", compute_value=partial(_list_latent_classes, 1)),
            ColumnSpec("negative_classes", "Against", compute_value=partial(_list_latent_classes, -1)),
            ColumnSpec("seed", "Seed", "code", priority="low"),
        ),
        sort_key=lambda row: (row["seed"], row["layer"], -row["weights"][0]),
        legend="Latent: its index in the SAE. For and Against: the classes whose SVM gives it a positive or a "
        "negative weight.",
        empty_message="None of these trials has a record of selected latents. The methods sae and sae_restored "
        "store one.",
        omit_if_empty=True,
    ),
    DROPPED_ANALYSIS,
    _create_difference_spec(
        name="windows",
        title="Windows",
        topic="Layers",
        description="Windows against one layer of equal total rank",
        compute_rows=Results.windows,
        group_by=(*_DIFFERENCE_GROUPS, columns.BASELINE_CRITERION),
        empty_message="The study has no window with a single layer of the same total rank to compare it with. "
        "A window of 4 at rank 16 needs the same method at rank 64.",
    ),
    _create_difference_spec(
        name="paper",
        title="Paper's best",
        topic="Methods",
        description="Each method against the best of the paper's methods",
        compute_rows=Results.against_paper,
        columns=(*_DIFFERENCE_COLUMNS, replace(columns.RESELECTED, format="signed", group="Difference")),
        group_by=(
            *_DIFFERENCE_GROUPS,
            ColumnSpec("equal_training_pairs", "Training", compute_value=_format_training_pairs),
        ),
        empty_message="There is nothing to compare. This needs two methods, one of them the paper's (sae, dbm, "
        "mdbm, das or mdas), and validation pairs to select the baseline on.",
    ),
    _create_difference_spec(
        name="controls",
        title="Controls",
        description="Each method against itself under a control",
        compute_rows=Results.against_controls,
        empty_message="The study has no method under a control. Run it with, for example, "
        "--controls permuted_labels.",
    ),
    DISTANCE_TABLE,
    _create_difference_spec(
        name="difference",
        title="Differences",
        topic="Methods",
        description="The paired difference of any two configurations",
        compute_rows=_compute_difference,
        options=frozenset({"between", "part"}),
    ),
    AnalysisSpec(
        name="confusions",
        title="Confusions",
        description="The clean run's wrong answers for each class",
        compute_rows=Results.confusions,
        columns=(
            *(columns.CLASS, columns.ANSWER, columns.ANSWER_CLASSES, columns.PROMPT_FRACTION),
            *(
                replace(columns.PROMPT_COUNT, priority="low"),
                ColumnSpec("subjects", "Subjects", compute_value=_summarize_subjects),
            ),
        ),
        group_by=(
            AXIOM,
            ColumnSpec("answer_kind", "Kind", priority="low", compute_value=_format_answer_kind),
        ),
        max_rows=15,
        legend="Decoding stops at the first wrong token, so an answer may be truncated, and be a prefix of several "
        "labels. `mioe results --by pair` shows which classes a patch interchanges.",
        empty_message="The clean run outputs every subject's class.",
    ),
    _create_selected_spec(
        name="roles",
        title="Roles",
        topic="Classes",
        description="Each class as base and as source, and the gap",
        compute_rows=Results.role_gaps,
        columns=(
            columns.CLASS,
            *columns.build_role_columns("base"),
            *columns.build_role_columns("source"),
            columns.ROLE_GAP,
        ),
        group_by=(AXIOM, columns.CONFIGURATION, SETTING),
        sort_key=lambda row: -(row["base"] or 0),
        legend="The base is patched with the source's activation.",
    ),
    _create_selected_spec(
        name="ranks",
        title="Ranks",
        topic="Classes",
        description="Whether class rankings agree across roles and studies",
        compute_rows=Results.rank_correlations,
        options=frozenset({"others", "part", "trials"}),
        columns=(columns.METHOD, columns.LAYERS, SETTING, *columns.CORRELATION_COLUMNS),
        group_by=(AXIOM, columns.RANKINGS),
        legend="Classes are ranked by Disentangle.",
    ),
    _create_selected_spec(
        name="reciprocal",
        title="Reciprocal",
        topic="Classes",
        description="Reciprocal gaps, beside those of sampling noise",
        compute_rows=Results.reciprocal_gaps,
        options=frozenset({"minimum", "part", "trials"}),
        columns=(
            *(SETTING, columns.CLASS_PAIR_COUNT),
            *columns.build_gap_columns(noise=False),
            *columns.build_gap_columns(noise=True),
        ),
        legend="The gap is |D(A←B) − D(B←A)|, and brackets hold its quartiles. Noise alone: the gap with the "
        "direction labels permuted.",
    ),
    _create_selected_spec(
        name="pairs",
        title="Class pairs",
        topic="Classes",
        description="The reciprocal gap of each pair of classes",
        compute_rows=Results.reciprocal_pairs,
        options=frozenset({"minimum", "part", "trials"}),
        columns=(
            ColumnSpec("first_class", "A", priority="key"),
            ColumnSpec("second_class", "B", priority="key"),
            ColumnSpec(
                "forward", "D(A←B)", "score", help="Disentangle with A as the base and B as the source."
            ),
            ColumnSpec("backward", "D(B←A)", "score"),
            ColumnSpec("gap", "Gap", "score"),
        ),
        group_by=(AXIOM, columns.CONFIGURATION, SETTING),
        sort_key=lambda row: -row["gap"],
        legend="Small samples give large gaps by chance: `mioe analyse reciprocal` estimates how large.",
        empty_message="No two classes have enough examples in both directions. `mioe analyse reciprocal` gives "
        "the required test_pairs.",
    ),
    _create_selected_spec(
        name="names",
        title="Names",
        description="Subgroups by whether a name reveals its class",
        compute_rows=Results.by_name,
        columns=(
            ColumnSpec("reveals", "The name of the", priority="key", compute_value=_format_name_subgroup),
            *(SETTING, *columns.SCORE_COLUMNS, columns.PAIR_COUNT),
        ),
        pivot_settings=True,
        include_controls=True,
        legend="A name reveals its class if it contains the label, as Lake Como and swordfish do.",
    ),
    _create_selected_spec(
        name="values",
        title="Values",
        description="Iso by whether the source has the base's attribute value",
        compute_rows=Results.by_shared_value,
        columns=(
            ColumnSpec(
                "source_value",
                "The source",
                priority="key",
                compute_value=lambda row: _SOURCE_VALUE_LABELS[row["source_value"]],
            ),
            *_ISO_COLUMNS,
        ),
        pivot_settings=True,
        include_controls=True,
        legend="If the source has the base's value, copying it does not lower Iso.",
    ),
    _create_selected_spec(
        name="attributes",
        title="Attributes",
        description="Iso for each attribute",
        compute_rows=Results.by_attribute,
        columns=(columns.ATTRIBUTE, *_ISO_COLUMNS),
        sort_key=lambda row: row["iso"],
        pivot_settings=True,
    ),
    FLOOR_TABLE,
    AnalysisSpec(
        name="published",
        title="Published",
        topic="Studies",
        description="The paper's scores, if it studied this model",
        compute_rows=Results.published,
        columns=(
            replace(columns.METHOD, key="method", compute_value=None),
            *(columns.LAYERS, columns.RANK, SETTING, columns.DISENTANGLE),
        ),
        group_by=(
            AXIOM,
            ColumnSpec("model", "Model", compute_value=lambda row: f"{row['model']}, as published"),
        ),
        pivot_settings=True,
        legend=f"{CITATION}. {CAVEAT}",
        empty_message="The paper has scores only for the classes of Qwen3-4B and Qwen3-8B, at the default site.",
    ),
)
