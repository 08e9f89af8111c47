"""The entailment tables: the registered analysis `entailment`, and its breakdowns."""

from dataclasses import replace
from functools import partial

from mioe_engine.analysis import entailment
from mioe_engine.core.types import Row
from mioe_engine.presentation import study_columns as columns
from mioe_engine.presentation.table_spec import AXIOM, AnalysisSpec, ColumnSpec, create_interval_column

PROBE_DEFINITIONS = {
    "class": "takes the source's class",
    "attribute": "keeps its own facts",
    "joint": "takes the class and keeps its facts in one patched state",
    "consequences": "follows superclass, disjoint and domain, on average",
    "superclass": "takes the source's superclasses",
    "disjoint": "leaves a class that is disjoint with the source's",
    "domain": "takes the properties of the source's class",
    "shared_superclass": "keeps a superclass that both have",
}
PROBE_TITLES = {probe: probe.title() for probe in PROBE_DEFINITIONS} | {
    "attribute": "Facts",
    "consequences": "Conseq.",
    "superclass": "Super.",
    "shared_superclass": "Shared",
}
NOT_RUN_MESSAGE = (
    "Entailment was not run for these trials. Rerun the study with entailment on (--entailment), which retrains "
    "nothing. It scores the selected configurations on test data; validation data needs entailment_validation_pairs."
)
CONTROL_LEGEND = (
    "Compare with full, which swaps the whole vector at the same site. Under permuted labels, the entailed answers "
    "are those of the class that was taught."
)

RATE = create_interval_column(
    "rate", "Rate", help="The fraction of valid pairs on which the patched model prefers the entailed answer."
)
RECOVERED = create_interval_column(
    "recovered",
    "Recovered",
    help="The fraction of the log-odds gap between the two clean runs that lies towards the entailed answer.",
    priority="medium",
)
VALID_PAIRS = ColumnSpec(
    "valid_pairs",
    "Valid",
    "count",
    help="The pairs whose clean base and source each prefer their own answer.",
)
_PAIRS = ColumnSpec("pairs", "Asked", "count", priority="low")
_PROBE = ColumnSpec("probe", "Probe", priority="key")
_CONFIGURATION_COLUMNS = (columns.METHOD, columns.LAYERS, replace(columns.RANK, priority="low"))
_SCORE_COLUMNS = (RATE, RECOVERED, VALID_PAIRS, _PAIRS)


def build_rate_column(probe: str) -> ColumnSpec:
    """Return the column of `probe` in a row that has the scores of several probes."""
    help_text = f"How often the base {PROBE_DEFINITIONS[probe]}."
    return create_interval_column(f"{probe}_rate", PROBE_TITLES[probe], help=help_text, priority="medium")


def list_answers(example: Row) -> list[str]:
    """Return the entailed answer of `example`, then the other."""
    answers = [example["source_answer"].strip(), example["base_answer"].strip()]
    return answers if example["should_flip"] else answers[::-1]


def _format_question(example: Row) -> str:
    return f"{example['suffix'].lstrip('. ')} {' / '.join(list_answers(example))}"


def _describe_probe(row: Row) -> str:
    return f"{row['probe']} ({PROBE_DEFINITIONS[row['probe']]})"


_create_spec = partial(
    AnalysisSpec,
    name="entailment",
    title="Entailment",
    topic="Methods",
    options=frozenset({"part", "trials"}),
    empty_message=NOT_RUN_MESSAGE,
)

ENTAILMENT_BREAKDOWNS = {
    "probe": _create_spec(
        description="Whether untrained consequences follow a patch",
        compute_rows=entailment.summarize_entailment,
        columns=(*_CONFIGURATION_COLUMNS, *_SCORE_COLUMNS),
        group_by=(AXIOM, replace(_PROBE, compute_value=_describe_probe)),
        legend=f"{CONTROL_LEGEND} For details, add --by depth, class, distance or example.",
    ),
    "depth": _create_spec(
        description="Superclass probes by depth",
        compute_rows=entailment.score_entailment_by_depth,
        columns=(
            *_CONFIGURATION_COLUMNS,
            ColumnSpec(
                "depth", "Depth", "count", help="The number of edges above the class.", priority="key"
            ),
            *_SCORE_COLUMNS,
        ),
        empty_message="There is no superclass probe: entailment was not run, or the classes have no superclasses.",
    ),
    "class": _create_spec(
        description="Entailment for each class",
        compute_rows=entailment.score_entailment_by_class,
        columns=(
            columns.CLASS,
            *(replace(build_rate_column(probe), group="Rate") for probe in entailment.CLASS_TABLE_PROBES),
            replace(VALID_PAIRS, key="consequences_valid_pairs", help="The valid pairs of consequences."),
        ),
        group_by=(
            AXIOM,
            columns.CONFIGURATION,
            replace(columns.ROLE, compute_value=lambda row: f"as {row['role']}"),
        ),
        selected_only=True,
    ),
    "distance": _create_spec(
        description="Taxonomic distance against vector similarity",
        compute_rows=entailment.regress_entailment_on_distance,
        columns=(
            *_CONFIGURATION_COLUMNS[:2],
            ColumnSpec("predictor", "Predictor", priority="key"),
            create_interval_column(
                "alone",
                "Alone",
                "signed",
                help="The change in rate per standard deviation of the predictor.",
                priority="medium",
            ),
            create_interval_column(
                "adjusted", "Adjusted", "signed", help="The same with the other predictor held fixed."
            ),
            ColumnSpec(
                "correlation", "r", "signed", help="The correlation of the predictors.", priority="low"
            ),
            replace(columns.CLASS_COUNT, priority="low"),
        ),
        group_by=(AXIOM, _PROBE),
        legend="Distance: the edges between the two classes in the taxonomy. Similarity: the cosine of their mean "
        "activations at the patched layers. These intervals are over classes.",
        selected_only=True,
    ),
    "example": _create_spec(
        description="Each valid question, with its log-odds",
        compute_rows=entailment.list_entailment_examples,
        columns=(
            ColumnSpec("base_subject", "Base", priority="key"),
            ColumnSpec("source_subject", "Source", priority="key"),
            ColumnSpec("question", "Entailed / other answer", compute_value=_format_question),
            *(
                ColumnSpec(f"{run}log_odds", title, "number", "Log-odds", priority="low")
                for run, title in (("base_", "Base"), ("reference_", "Source"), ("", "Patched"))
            ),
            ColumnSpec("hit", "Hit"),
        ),
        group_by=(AXIOM, columns.CONFIGURATION, _PROBE),
        max_rows=5,
        legend="Log-odds: the source's answer over the base's, minus the same for a subject with no class.",
        selected_only=True,
    ),
}
"""The tables of `mioe analyse entailment --by`. The first is the default."""

RATE_MATRIX = _create_spec(
    description="The rate of each probe",
    compute_rows=lambda results, **options: entailment.pivot_probes(results.entailment(**options)),
    columns=(*_CONFIGURATION_COLUMNS[:2], *map(build_rate_column, PROBE_DEFINITIONS)),
    legend=CONTROL_LEGEND,
)
"""The default table with one row for each configuration, as the app and the report display it."""
