"""Each method beside its twins: the same configuration trained on permuted labels, or without some classes."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from mioe_engine.analysis.intervals import bootstrap_contrasts, build_estimate_fields
from mioe_engine.analysis.measures import GRADED_MEASURES, GradedMeasure
from mioe_engine.analysis.statistics.bootstrap import Estimates
from mioe_engine.analysis.study_reader import StudyReader
from mioe_engine.analysis.summary import summarize_scores
from mioe_engine.core.types import ALL_SETTINGS, KINDS, SETTINGS, Control, HeldOutPartition, Row, Trial

_NO_OP_DISENTANGLE = 0.5
"""Exact on any pairs: a base passed the filter, and no answer is correct for both it and its source."""

_SUMMARY_KEYS = [
    *(name + suffix for name in ("selectivity", "held_out") for suffix in ("", "_low", "_high")),
    "controls_not_run",
]


def compute_selectivity(
    reader: StudyReader, part: HeldOutPartition = "test", trials: Iterable[Trial] | None = None
) -> list[Row]:
    """Return each method's Disentangle minus that on permuted labels, and its Disentangle on held-out classes.

    Each comparison has a paired interval, over the pairs and seeds that both sides have.
    """
    return [
        reader.build_row_prefix(configuration, part, setting) | fields
        for configuration in reader.chosen(trials)
        if not configuration.is_control
        for setting, fields in _build_twin_fields(reader, configuration, part).items()
    ]


def summarize_with_selectivity(
    reader: StudyReader,
    part: HeldOutPartition = "test",
    trials: Iterable[Trial] | None = None,
    settings: Sequence[str] = SETTINGS,
    measures: Sequence[GradedMeasure] = GRADED_MEASURES,
) -> list[Row]:
    """Return one row per configuration and setting: the mean scores over its seeds, with 95% intervals.

    Rows also have the `selectivity`, `held_out` and `controls_not_run` of `selectivity()`.
    `measures` selects the lenient and graded scores, each of which takes as long to resample as the hits.
    """
    configurations = reader.list_configurations(trials)
    rows = summarize_scores(reader, part, configurations, settings, measures)
    twin_fields = {trial.name: _build_twin_fields(reader, trial, part) for trial in configurations}
    return [
        row | {key: twin_fields[row["trial"]][row["setting"]][key] for key in _SUMMARY_KEYS} for row in rows
    ]


def _build_twin_fields(reader: StudyReader, configuration: Trial, part: HeldOutPartition) -> dict[str, Row]:
    """Return the fields that compare `configuration` with its twins, for each setting."""
    permuted = _compare_with_twin(reader, configuration, "permuted_labels", part)
    held_out = _compare_with_twin(reader, configuration, "held_out_classes", part)
    # A method that sees no training pair has no labels to permute.
    is_trained = reader.describe_trial(configuration)["training_pairs"] != 0
    not_run = ["permuted_labels"] if is_trained and not permuted else []
    not_run += [] if held_out else ["held_out_classes"]
    rows = {}
    for setting in ALL_SETTINGS:
        row: Row = {}
        for comparison, keys, prefix in (
            (permuted, ("true_labels", "permuted_labels", "selectivity"), "permuted"),
            (held_out, ("held_out_trained", "held_out", "held_out_gap"), "held_out"),
        ):
            method, twin, difference = comparison or ({}, {}, {})
            for key, estimates in zip(keys, (method, twin, difference), strict=True):
                row |= build_estimate_fields(key, estimates.get((setting, "disentangle")))
            by_kind = {kind: twin.get((setting, kind)) for kind in KINDS}
            for kind, estimate in by_kind.items():
                row |= build_estimate_fields(f"{prefix}_{kind}", estimate)
            row[f"{prefix}_pairs"] = sum(estimate.example_count for estimate in by_kind.values() if estimate)
        rows[setting] = row | {
            "held_out_no_op": None if row["held_out"] is None else _NO_OP_DISENTANGLE,
            "controls_not_run": [] if configuration.is_control else not_run,
        }
    return rows


def _compare_with_twin(
    reader: StudyReader, configuration: Trial, control: Control, part: HeldOutPartition
) -> list[Estimates] | None:
    """Estimate `configuration`, its twin under `control`, and their difference. None if they share no seed."""
    twin = replace(configuration, control=control)
    twin_trials = [
        trial
        for trial in reader.configurations.get(twin, ())
        if replace(trial, control=None) in reader.configurations[configuration]
    ]
    if not twin_trials:
        return None
    method_trials = [replace(trial, control=None) for trial in twin_trials]
    return bootstrap_contrasts(
        reader,
        [(configuration,), (twin,), (configuration, twin)],
        part,
        reader.outcomes.build_scored_mask(method_trials + twin_trials, part),
        seed_trials={configuration: method_trials, twin: twin_trials},
    )
