"""Scores and paired differences of a study's configurations, with their confidence intervals."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from mioe_engine.analysis.measures import GRADED_KEYS, GRADED_MEASURES, GradedMeasure, Measure
from mioe_engine.analysis.selection import Criterion
from mioe_engine.analysis.statistics.bootstrap import (
    RESAMPLES,
    BootstrapEstimate,
    Estimates,
    Term,
    ValueRange,
    bootstrap_statistics,
)
from mioe_engine.analysis.statistics.design import Mask
from mioe_engine.analysis.study_reader import StudyReader
from mioe_engine.core.iteration import group_by
from mioe_engine.core.scores import FloatArray
from mioe_engine.core.types import ALL_SETTINGS, KINDS, SCORES, SETTINGS, HeldOutPartition, Row, Score, Trial

Contrast = tuple[Trial, ...]
"""One configuration; or two, of which the second is subtracted on their common pairs."""

_VALUE_RANGES: dict[Measure, ValueRange] = {"logit_difference": "real", "kl": "positive"}


def bootstrap_contrasts(
    reader: StudyReader,
    contrasts: Sequence[Contrast],
    part: HeldOutPartition,
    pair_mask: Mask | bool = True,
    measure: Measure = "hit",
    seed_trials: Mapping[Trial, Sequence[Trial]] | None = None,
) -> list[Estimates]:
    """Estimate the mean `measure` of each of `contrasts` on the pairs of `part` within `pair_mask`.

    `seed_trials` has the trials of each configuration that are averaged. The default is all finished ones.
    """
    outcomes, seed_trials = reader.outcomes, seed_trials or reader.configurations
    masks = {
        contrast: outcomes.build_scored_mask(
            (trial for term in contrast for trial in seed_trials[term]), part, measure
        )
        & pair_mask
        for contrast in contrasts
    }
    results: dict[Contrast, Estimates] = {contrast: {} for contrast in contrasts}
    scored_contrasts = (contrast for contrast, mask in masks.items() if mask.any())
    # Contrasts with the same mask share one matrix product.
    for batch in group_by(scored_contrasts, lambda contrast: np.packbits(masks[contrast]).tobytes()).values():
        design = outcomes.design[masks[batch[0]]]
        statistics = [
            [
                Term(term.name, outcomes.get_values(seed_trials[term], design.pair, measure), sign)
                for term, sign in zip(contrast, (1, -1), strict=False)
            ]
            for contrast in batch
        ]
        results.update(zip(batch, bootstrap_statistics(design, statistics), strict=True))
    value_range = _VALUE_RANGES.get(measure, "unit")
    for contrast, estimates in results.items():
        is_exact = measure == "hit" and all(
            term.method == "none" and term.control is None for term in contrast
        )
        results[contrast] = {
            key: replace(estimate, is_exact=is_exact, value_range=value_range)
            for key, estimate in estimates.items()
        }
    return [results[contrast] for contrast in contrasts]


def bootstrap_configurations(
    reader: StudyReader,
    configurations: Sequence[Trial],
    part: HeldOutPartition,
    pair_mask: Mask | bool = True,
) -> list[Estimates]:
    return bootstrap_contrasts(
        reader, [(configuration,) for configuration in configurations], part, pair_mask
    )


def build_score_fields(
    estimates: Estimates, setting: str, scores: Sequence[Score] = SCORES, *, include_sd: bool = True
) -> Row:
    """Return the values, interval bounds and example counts of `scores` in `setting`, as row fields."""
    by_score = {score: estimates.get((setting, score)) for score in scores}
    row: Row = {}
    for score, estimate in by_score.items():
        row |= build_estimate_fields(score, estimate)
        if include_sd:
            row[f"{score}_sd"] = estimate and estimate.seed_sd
    row |= {
        f"{kind}_examples": estimate.example_count if (estimate := by_score[kind]) else 0
        for kind in KINDS
        if kind in by_score
    }
    row |= {
        f"{kind}_families": estimate.family_count if (estimate := by_score[kind]) else 0
        for kind in KINDS
        if kind in by_score
    }
    subject_counts = [estimate.subject_count for estimate in by_score.values() if estimate]
    return row | {"subjects": max(subject_counts, default=0)}


def bootstrap_graded_fields(
    reader: StudyReader,
    contrasts: Sequence[Contrast],
    part: HeldOutPartition,
    pair_mask: Mask | bool = True,
    measures: Sequence[GradedMeasure] = GRADED_MEASURES,
) -> list[dict[str, Row]]:
    """Return, for each of `contrasts` and each setting, the means and interval bounds of `measures` as row fields."""
    results: list[dict[str, Row]] = [{setting: {} for setting in ALL_SETTINGS} for _ in contrasts]
    for measure in measures:
        all_estimates = bootstrap_contrasts(reader, contrasts, part, pair_mask, measure)
        for rows, estimates in zip(results, all_estimates, strict=True):
            for setting, (score, key) in product(rows, GRADED_KEYS[measure].items()):
                rows[setting] |= build_estimate_fields(key, estimates.get((setting, score)))
    return results


def build_estimate_fields(key: str, estimate: BootstrapEstimate | None) -> Row:
    low, high = estimate.compute_interval() if estimate else (None, None)
    return {key: estimate and estimate.value, f"{key}_low": low, f"{key}_high": high}


def select_per_resample(
    reader: StudyReader, candidates: Sequence[Trial], by: Criterion = "disentangle"
) -> list[Trial]:
    """Return the best of `candidates` in each resample of the validation data."""
    if len(candidates) == 1:
        return [candidates[0]] * RESAMPLES
    contrasts = [(trial,) for trial in candidates]
    seed_trials = {trial: reader.list_selection_trials(trial) for trial in candidates}
    scores = [
        _compute_resampled_scores(estimates, by)
        for estimates in bootstrap_contrasts(reader, contrasts, "val", seed_trials=seed_trials)
    ]
    return [candidates[index] for index in np.argmax(scores, axis=0)]


def _compute_resampled_scores(estimates: Estimates, by: Criterion) -> FloatArray:
    scores = [
        np.zeros(RESAMPLES) + estimate.value + (0 if estimate.errors is None else estimate.errors)
        for setting in SETTINGS
        if (estimate := estimates.get((setting, by)))
    ]
    return np.mean(scores, axis=0) if scores else np.full(RESAMPLES, -np.inf)


def bootstrap_selection(
    reader: StudyReader,
    contrast: Contrast,
    selections: Sequence[Sequence[Trial]],
    by: Criterion = "disentangle",
) -> tuple[float, dict[str, Row]]:
    """Score each resample's selection on that resample's test data.

    `selections` has one result of `select_per_resample` per term of `contrast`. Return the fraction of resamples
    that select `contrast`, and for each setting the interval that includes the variance of the selection.
    """
    resamples = group_by(enumerate(zip(*selections, strict=True)), lambda item: item[1])
    original, *alternatives = bootstrap_contrasts(reader, [contrast, *resamples], "test")
    intervals = {}
    for setting in ALL_SETTINGS:
        low = high = None
        errors = np.full(RESAMPLES, np.nan)
        if estimate := original.get((setting, by)):
            for items, estimates in zip(resamples.values(), alternatives, strict=True):
                if (alternative := estimates.get((setting, by))) and alternative.errors is not None:
                    indices = [index for index, _ in items]
                    errors[indices] = alternative.value - estimate.value + alternative.errors[indices]
            low, high = replace(
                estimate, errors=None if np.isnan(errors).any() else errors
            ).compute_interval()
        intervals[setting] = {"reselected_low": low, "reselected_high": high}
    return len(resamples.get(contrast, [])) / RESAMPLES, intervals
