"""The columns of study tables, and the definitions of the scores."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import PurePath

from mioe_engine.analysis.site_labels import add_site_tag, format_site_tag, get_row_site
from mioe_engine.analysis.statistics.bootstrap import CONFIDENCE
from mioe_engine.core.types import KINDS, SETTINGS, Role, Row, format_layer_range
from mioe_engine.presentation.table_spec import ColumnSpec, create_interval_column

CONFIDENCE_LEVEL = f"{CONFIDENCE:.0%}"
INTERVAL_LEGEND = (
    f"Brackets: {CONFIDENCE_LEVEL} bootstrap intervals over subjects, seeds and any sampled templates."
)
SETTING_LEGEND = "Entity: held-out subjects. Context: held-out templates. Both: their mean."
GRADED_LEGEND = "`mioe analyse graded` has lenient scores, probabilities, logit differences and KL."
SITE_LEGEND = "@: the patched component and position, unless they are residual and subject_last."

NOTHING_SELECTED = (
    "No configuration is selected: that needs validation pairs and a finished non-control trial."
)

_TWIN_SCORE_NAMES = {"permuted_labels": "selectivity", "held_out_classes": "the held-out score"}
_VARIANT_ABBREVIATIONS = {"learning_rate": "lr", "iso_weight": "iso", "dbm_l1": "l1", "mdbm_l1": "l1"}


def get_score_definitions(target: str | None = None) -> dict[str, str]:
    """Return the definition of each score, for a study that moves the attribute `target` or else the class."""
    return {
        "cause": f"How often the patched model outputs the source's {target or 'class'}.",
        "iso": "How often it still outputs the base's other attribute values.",
        "disentangle": "Disentangle, the mean of Cause and Iso. A no-op patch scores 0.5.",
    }


def format_method(row: Row) -> str:
    """Return the method with its site, its hyperparameters, its seed if the row has one, and its control."""
    words = [add_site_tag(row["method"], get_row_site(row))]
    words += [f"{_VARIANT_ABBREVIATIONS.get(key, key)}={value:g}" for key, value in row["variant"].items()]
    words += [f"seed={row['seed']}"] if "seed" in row else []
    words += [f"({row['control'].replace('_', ' ')})"] if row["control"] else []
    return " ".join(words)


def format_configuration(row: Row) -> str:
    return f"{format_method(row)} at {format_layer_range(row['layers'])}, rank {row['rank']}"


def format_graded_scores(example: Row) -> str:
    """Return the lenient hit and the graded scores that a row of `Results.examples` has."""
    lenient = {True: "lenient hit", False: "lenient miss", None: ""}[example["lenient_hit"]]
    scores = [
        f"{name} {column.format_value(example)}"
        for name, column in (("probability", PROBABILITY), ("logit difference", LOGIT_DIFFERENCE), ("KL", KL))
        if example[column.key] is not None
    ]
    return ", ".join(filter(None, [lenient, *scores]))


def format_controls_notice(rows: Sequence[Row]) -> str:
    """Say which of selectivity and the held-out score the selected `rows` lack, and which controls give them."""
    rows = [row for row in rows if row.get("selected", True) and "controls_not_run" in row]
    controls = [name for name in TWIN_COLUMNS if any(name in row["controls_not_run"] for row in rows)]
    if not controls:
        return ""
    is_partial = any(row[TWIN_COLUMNS[name].key] is not None for row in rows for name in controls)
    scores = " and ".join(_TWIN_SCORE_NAMES[name] for name in controls)
    return f"Not run{' for some methods' if is_partial else ''}: {scores} (controls {', '.join(controls)})."


def format_family_notice(rows: Sequence[Row]) -> str:
    """Name the scores in `rows` that rest on one template family, whose intervals cannot cover other templates."""
    names = [
        f"{setting.title()} {kind.title()}"
        for setting in SETTINGS
        for kind in KINDS
        if any(row.get("setting") == setting and row.get(f"{kind}_families") == 1 for row in rows)
    ]
    return (
        f"One template family, so intervals do not cover other wording: {', '.join(names)}." if names else ""
    )


def _explain_missing_twin(control: str, row: Row) -> str:
    return "not run" if control in row.get("controls_not_run", ()) else ""


def _format_baseline(row: Row) -> str:
    return f"minus {row['against_label']} at {format_layer_range(row['against_layers'])}, rank {row['against_rank']}"


def _format_rankings(row: Row) -> str:
    if row["across"] == "roles":
        return "as base and as source"
    return f"as {row['role']}, with {PurePath(row['other_model']).name} ({row['other_study']})"


def _count_pairs(row: Row) -> int:
    return int(row.get("cause_examples", 0) + row["iso_examples"])


# Configuration
METHOD = ColumnSpec("label", "Method", priority="key", compute_value=format_method)
LAYERS = ColumnSpec(
    "layers", "Layers", priority="key", compute_value=lambda row: format_layer_range(row["layers"])
)
RANK = ColumnSpec("rank", "Rank", "count", priority="key")
SITE_TAG = ColumnSpec(
    "site", "Site", priority="low", compute_value=lambda row: format_site_tag(get_row_site(row))
)
COMPONENT = ColumnSpec("component", "Component", priority="key")
POSITION = ColumnSpec("position", "Position", priority="key")
CONFIGURATION = ColumnSpec("trial", "Configuration", priority="key", compute_value=format_configuration)
SEEDS = ColumnSpec(
    "seeds",
    "Seeds",
    "count",
    help="The number of seeds that a score is the mean of.",
    compute_value=lambda row: len(row["seeds"]) if len(row["seeds"]) > 1 else None,
)
TRAINING_PAIRS = ColumnSpec("training_pairs", "Pairs", "count", help="The number of pairs seen in training.")
PARAMETER_COUNT = ColumnSpec(
    "parameter_count",
    "Parameters",
    "count",
    help="The number of parameters of all layers' patches.",
    priority="low",
    compute_value=lambda row: row["parameter_count"] or None,
)

# Scores
_DEFINITIONS = get_score_definitions()
CAUSE = create_interval_column("cause", "Cause", help=_DEFINITIONS["cause"], priority="medium")
ISO = create_interval_column("iso", "Iso", help=_DEFINITIONS["iso"], priority="medium")
DISENTANGLE = create_interval_column("disentangle", "Dis.", help=_DEFINITIONS["disentangle"])
SCORE_COLUMNS = (CAUSE, ISO, DISENTANGLE)
PAIR_COUNT = ColumnSpec(
    "examples", "n", "count", help="The number of pairs scored.", compute_value=_count_pairs
)

# Twins
SELECTIVITY = create_interval_column(
    "selectivity",
    "Select.",
    "signed",
    help="Selectivity, or Disentangle minus that of the method trained on permuted labels.",
    explain_missing=partial(_explain_missing_twin, "permuted_labels"),
)
HELD_OUT = create_interval_column(
    "held_out",
    "Held-out",
    help="Disentangle on source classes that the patch was not fitted on. A no-op patch scores 0.5.",
    explain_missing=partial(_explain_missing_twin, "held_out_classes"),
)
TWIN_COLUMNS = {"permuted_labels": SELECTIVITY, "held_out_classes": HELD_OUT}
"""The score that each control gives."""

# Lenient and graded scores
KIND = ColumnSpec("kind", "Pairs", priority="key", compute_value=lambda row: row["kind"].title())
STRICT_HIT = create_interval_column(
    "hit",
    "Strict",
    help="How often the output starts with an accepted answer.",
    priority="medium",
)
LENIENT_HIT = create_interval_column(
    "lenient_hit",
    "Lenient",
    help="How often its first phrase ends with one: “a French river” is a river, “a film director” is no film.",
    priority="medium",
)
PROBABILITY = create_interval_column(
    "probability", "Prob.", help="The probability of all tokens of the expected answer."
)
LOGIT_DIFFERENCE = create_interval_column(
    "logit_difference",
    "Logit diff.",
    "number",
    help="Cause: the source's answer minus the base's, at the first token where they differ. Iso: the answer's "
    "least margin over any other token.",
)
KL = create_interval_column(
    "kl", "KL", "number", help="The divergence from the clean run in nats, summed over the answer's tokens."
)
GRADED_COLUMNS = (STRICT_HIT, LENIENT_HIT, PROBABILITY, LOGIT_DIFFERENCE, KL)
LENIENT_DISENTANGLE = ColumnSpec(
    "lenient_disentangle",
    "Lenient",
    "score",
    help="Disentangle if modifiers may precede an answer, as in “a French river”.",
    priority="low",
)

# Model selection
CANDIDATES = ColumnSpec(
    "candidates", "Tried", "count", "Validation", help="The number of candidate configurations."
)
VALIDATION_SCORE = ColumnSpec(
    "validation", "Score", "score", "Validation", help="The selection metric, on validation data."
)
STABILITY = ColumnSpec(
    "chosen_share",
    "Stable",
    "score",
    "Validation",
    help="The fraction of bootstrap resamples with the same selection.",
)
RESELECTED = create_interval_column(
    "reselected", "Reselected", help="The interval when selection is repeated in each resample."
)

# Paired differences
BASELINE = ColumnSpec("against", "Baseline", priority="key", compute_value=_format_baseline)
BASELINE_CRITERION = ColumnSpec("baseline", "Criterion")
FIRST_SCORE = ColumnSpec("first_disentangle", "Method", "score", "Disentangle")
BASELINE_SCORE = ColumnSpec("against_disentangle", "Baseline", "score", "Disentangle")
DIFFERENCE_COLUMNS = tuple(
    replace(column, format="signed", group="Difference", help="") for column in (DISENTANGLE, CAUSE, ISO)
)

# Classes
CLASS = ColumnSpec("class", "Class", priority="key")
ROLE = ColumnSpec("role", "Role", priority="key")
ROLE_GAP = ColumnSpec("gap", "Gap", "signed", help="Disentangle as the base minus Disentangle as the source.")
RANKINGS = ColumnSpec("across", "Rankings", priority="key", compute_value=_format_rankings)
CLASS_COUNT = ColumnSpec("classes", "Classes", "count")
SPEARMAN = ColumnSpec("spearman", "ρ", "signed", help="Spearman's rank correlation.")
P_VALUE = ColumnSpec("p_value", "p", "p_value", help="The p-value of a permutation test.")
CORRELATION_COLUMNS = (CLASS_COUNT, SPEARMAN, P_VALUE)
CLASS_PAIR_COUNT = ColumnSpec("class_pairs", "Class pairs", "count")

# Subgroups and the clean run
ATTRIBUTE = ColumnSpec("relation", "Attribute", priority="key")
ANSWER = ColumnSpec("answer", "Answer", priority="key")
ANSWER_CLASSES = ColumnSpec("answer_classes", "A label of")
PROMPT_COUNT = ColumnSpec("prompts", "Prompts", "count")
PROMPT_FRACTION = ColumnSpec(
    "share", "Fraction", "score", help="The fraction of the class's target prompts with this answer."
)
CORRECT_COUNT = ColumnSpec("kept", "Correct", "count")
MICRO_ACCURACY = ColumnSpec("micro", "Micro", "score")
MACRO_ACCURACY = ColumnSpec("macro", "Macro", "score")
GUESSABLE = ColumnSpec(
    "guessable",
    "Guessable",
    "score",
    help="The fraction of the correct prompts that are also correct with a nonsense name.",
    priority="low",
)


def build_loss_columns(name: str) -> tuple[ColumnSpec, ...]:
    """Return the columns of the first and the last value of the loss `name`: total, cause or iso."""
    return tuple(
        ColumnSpec(f"{stage}_{name}_loss", stage.title(), "score", name.title())
        for stage in ("first", "last")
    )


def build_role_columns(role: Role) -> tuple[ColumnSpec, ...]:
    """Return the columns of a class's Cause, Iso, Disentangle and pair count in `role`."""
    group = f"As {role}"
    return (
        ColumnSpec(f"{role}_cause", CAUSE.title, "score", group, help=CAUSE.help, priority="low"),
        ColumnSpec(f"{role}_iso", ISO.title, "score", group, help=ISO.help, priority="low"),
        create_interval_column(role, DISENTANGLE.title, group=group, help=DISENTANGLE.help),
        replace(PAIR_COUNT, key=f"{role}_examples", group=group, compute_value=None),
    )


def build_gap_columns(*, noise: bool) -> tuple[ColumnSpec, ...]:
    """Return the summary statistics of the reciprocal gaps: observed, or with `noise` under the null hypothesis."""
    prefix, group = ("noise_", "Noise alone") if noise else ("", "Observed")
    return (
        ColumnSpec(f"{prefix}mean", "Mean", "score", group),
        ColumnSpec(f"{prefix}median", "Median", "score", group, (f"{prefix}q1", f"{prefix}q3")),
        ColumnSpec(f"{prefix}share_02", "≥ .2", "score", group),
        ColumnSpec(f"{prefix}share_04", "≥ .4", "score", group),
    )
