"""The columns of modulation tables. Members are the subjects of the steered class."""

from dataclasses import replace

from mioe_engine.presentation.table_spec import ColumnSpec

CONCEPT = ColumnSpec("concept", "Class", priority="key")
DIRECTION = ColumnSpec("direction", "Direction", priority="key")
LAYER = ColumnSpec("layer", "Layer", "count")
ALPHA = ColumnSpec(
    "alpha", "α", "general", help="The steering strength, in units of the distance between class means."
)
CONCEPT_COUNT = ColumnSpec("concepts", "Classes", "count")
_SELECTION_LABELS = {"kept": "facts kept", "chosen": "unconstrained"}
SELECTED = ColumnSpec(
    "chosen",
    "Selected",
    help="Selected on validation subjects: among the α that keep the facts, or among all.",
    compute_value=lambda row: [label for key, label in _SELECTION_LABELS.items() if row[key]],
)
SELECTION = ColumnSpec(
    "selection",
    "At α",
    priority="key",
    compute_value=lambda row: _SELECTION_LABELS["kept" if row["selection"] == "kept" else "chosen"],
)
CORRECT_PROMPTS = ColumnSpec(
    "known_prompts",
    "Correct",
    "count",
    "Training",
    help="Training prompts answered correctly. At 0, vectors are fitted on errors.",
    priority="low",
)
KEPT_COUNT = ColumnSpec(
    "kept_concepts", "Kept", "count", help="The number of classes for which some α keeps the facts."
)
USABLE_FRACTION = ColumnSpec(
    "usable", "Usable", "score", "Classes", help="The fraction of classes that have a usable range."
)

CONCEPT_RATE = ColumnSpec(
    "concept_rate", "Rate", "score", help="The fraction of non-members that are assigned the class."
)
PROBABILITY = ColumnSpec("probability", "Probability", "score", help="The class's mean probability for them.")
ISO = ColumnSpec("iso", "Iso", "score", help="The fraction of their attribute values that are preserved.")
MEMBER_RATE = ColumnSpec(
    "member_rate", "Member rate", "score", help="The fraction of members that keep the class."
)
EFFECT_COLUMNS = (CONCEPT_RATE, PROBABILITY, ISO)


def _build_group(group: str, *columns: ColumnSpec) -> tuple[ColumnSpec, ...]:
    return tuple(replace(column, group=group) for column in columns)


KEPT_COLUMNS = _build_group(
    "Facts kept",
    replace(ALPHA, key="kept_alpha", help="The best α of those whose validation Iso is at least min_iso."),
    replace(CONCEPT_RATE, key="kept_rate"),
    replace(ISO, key="kept_iso"),
)

RANGE_COLUMNS = (
    *KEPT_COLUMNS,
    *_build_group("Unconstrained", ALPHA, *EFFECT_COLUMNS),
    *_build_group(
        "Usable α",
        ColumnSpec(
            "usable_from", "From", "number", help="The start of the range with Rate and Iso above 0.5."
        ),
        ColumnSpec("usable_to", "To", "number", help="The end of the range with Rate and Iso above 0.5."),
    ),
    *_build_group(
        "Breaks at α",
        ColumnSpec("iso_breaks", "Iso", "number", help="The first α at which Iso is at most 0.5."),
        ColumnSpec(
            "concept_breaks", "Rate", "number", help="The first α past its peak at which Rate has halved."
        ),
    ),
)

PREDICTED = ColumnSpec(
    "predicted", "α*", "number", help="The median α at which the probe's prediction flips."
)
OBSERVED = ColumnSpec(
    "observed", "Flip α", "number", help="The median α at which the answer flips, if most answers do."
)
FLIP_RATE = ColumnSpec("flipped", "Flip rate", "score", help="The fraction of answers that flip at some α.")

THRESHOLD_COLUMNS = (
    *_build_group(
        "Non-members gain the class",
        *(PREDICTED, OBSERVED, FLIP_RATE),
        ColumnSpec(
            "correlation", "ρ", "signed", help="Spearman's correlation of α* and Flip α over prompts."
        ),
    ),
    *_build_group(
        "Monotone",
        ColumnSpec(
            "monotone", "To α", "score", help="The fraction of curves that rise up to the unconstrained α."
        ),
        ColumnSpec(
            "monotone_throughout", "All α", "score", help="The fraction of curves that rise over all α."
        ),
    ),
    *_build_group(
        "Members lose the class",
        replace(PREDICTED, key="predicted_off"),
        replace(OBSERVED, key="observed_off"),
        replace(FLIP_RATE, key="turned_off"),
    ),
)

NULLING_COLUMNS = (
    *_build_group(
        "Nulled",
        ColumnSpec("nulled_rate", "Rate", "score", help="The fraction of members that keep the class."),
        ColumnSpec("nulled_iso", "Iso", "score", help="The fraction of members' attribute values preserved."),
    ),
    *_build_group(
        "TCAV",
        ColumnSpec("tcav", "Members", "score", help="The fraction with a positive directional derivative."),
        ColumnSpec("tcav_others", "Others", "score", help="The same fraction among non-members."),
    ),
)

METRIC_COLUMNS = (*RANGE_COLUMNS, *THRESHOLD_COLUMNS, *NULLING_COLUMNS)
"""The measurements in a row of `ModulationResults.thresholds` or `ModulationResults.summary`."""

PROBE_COLUMNS = (
    ColumnSpec("accuracy", "Accuracy", "score", help="Balanced accuracy. Chance is 0.5."),
    ColumnSpec("auc", "AUC", "score", help="The area under the ROC curve. Chance is 0.5."),
)

CLOSER_IN = ColumnSpec("closer_in", "Closer in the")
SIMILARITY_COLUMNS = (
    ColumnSpec("first", "Class A", priority="key"),
    ColumnSpec("second", "Class B", priority="key"),
    ColumnSpec("similarity", "Cosine", "signed", help="The cosine similarity of the two concept vectors."),
    ColumnSpec("distance", "Distance", "count", help="The path length between the classes in the hierarchy."),
)
