"""95% confidence intervals for scores and paired differences. benchmarks/coverage.py measures their coverage."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal
from zlib import crc32

import numpy as np

from mioe_engine.analysis.statistics.confidence import (
    CONFIDENCE,
    RESAMPLES,
    TAIL_PROBABILITY,
    compute_t_correction,
)
from mioe_engine.analysis.statistics.design import Design
from mioe_engine.analysis.statistics.resampling import VarianceEstimate, estimate_variances
from mioe_engine.core.scores import FloatArray, round_score
from mioe_engine.core.types import BOTH_SETTINGS, SCORES, SETTINGS, Score

__all__ = [
    "CONFIDENCE",
    "RESAMPLES",
    "BootstrapEstimate",
    "Estimates",
    "Term",
    "ValueRange",
    "bootstrap_statistics",
]

ValueRange = Literal["unit", "positive", "real"]

_QUANTILE_INDICES = [round(TAIL_PROBABILITY * RESAMPLES), -1 - round(TAIL_PROBABILITY * RESAMPLES)]


@dataclass(frozen=True)
class Term:
    """One configuration in a score or a difference."""

    name: str
    hits: FloatArray
    """One row per seed and one column per pair."""
    sign: int = 1


@dataclass(frozen=True)
class BootstrapEstimate:
    value: float
    errors: FloatArray | None
    """The deviation of each resample from `value`. None if there is only one subject to resample."""
    seed_sd: float | None
    example_count: int
    subject_count: int
    family_count: int
    """The number of template families; for a mean of scores, the smallest. With 1, the template counts as fixed."""
    is_rate: bool
    """False for a difference."""
    is_exact: bool = False
    """True if no other sample could give another value: the `none` method, on prompts that passed the filter."""
    value_range: ValueRange = "unit"
    """The range of one pair's value. A hit and a probability are in the unit interval."""

    def compute_interval(self) -> tuple[float | None, float | None]:
        if self.is_exact:
            return self.value, self.value
        if self.errors is None:
            return None, None
        errors = np.sort(self.errors)[_QUANTILE_INDICES]
        if self.value_range != "unit":
            # The distribution of a positive mean is skewed, so the errors are applied to its logarithm.
            is_skewed = self.value_range == "positive" and self.is_rate and self.value > 0
            low, high = self.value * np.exp(errors / self.value) if is_skewed else self.value + errors
            return round_score(low), round_score(high)
        if errors[1] - errors[0] < 1e-9:
            # If all examples agree, so do all resamples. Use the exact binomial bound for zero exceptions.
            bounds = self.value + np.array([-1, 1]) * (1 - TAIL_PROBABILITY ** (1 / self.example_count))
        elif self.is_rate and 0 < self.value < 1:
            # The distribution of a rate near 0 or 1 is skewed, so the errors are applied to its log odds.
            log_odds = np.log(self.value / (1 - self.value)) + errors / (self.value * (1 - self.value))
            bounds = (1 + np.tanh(log_odds / 2)) / 2
        else:
            bounds = self.value + errors
        return round_score(max(bounds[0], 0 if self.is_rate else -1)), round_score(min(bounds[1], 1))


Estimates = dict[tuple[str, Score], BootstrapEstimate]
"""Keyed by setting and score. A score with no examples is omitted."""

_SeedEffect = tuple[slice, FloatArray]
"""The rows that hold each seed's deviation from a term's mean, and the term's seed noise in each resample."""


def bootstrap_statistics(design: Design, statistics: Sequence[Sequence[Term]]) -> list[Estimates]:
    """Estimate each of `statistics`, which is a sum of one term for a score or two for a paired difference."""
    rows = [sum(term.sign * term.hits.mean(axis=0) for term in terms) for terms in statistics]
    seed_effects: list[list[_SeedEffect]] = [[] for _ in statistics]
    for terms, effects in zip(statistics, seed_effects, strict=True):
        for term in terms:
            if len(term.hits) > 1:
                seed_rows = slice(len(rows), len(rows) + len(term.hits))
                effects.append((seed_rows, term.sign * _sample_seed_noise(term.name)))
                rows.extend(term.hits - term.hits.mean(axis=0))
    hits = np.array(rows)
    variances: dict[tuple[str, Score], VarianceEstimate] = {
        (setting, score): variance
        for setting_index, setting in enumerate(SETTINGS)
        for mask in [design.setting == setting_index]
        for score, variance in estimate_variances(design[mask], hits[:, mask], len(statistics)).items()
    }
    for score in SCORES:
        if all((setting, score) in variances for setting in SETTINGS):
            variances[BOTH_SETTINGS, score] = variances["entity", score].average_with(
                variances["context", score]
            )
    errors = {key: variance.compute_corrected_errors() for key, variance in variances.items()}
    return [
        {
            key: _build_estimate(variance, row, errors[key][row], seed_effects[row], is_rate=len(terms) == 1)
            for key, variance in variances.items()
        }
        for row, terms in enumerate(statistics)
    ]


def _build_estimate(
    sampling: VarianceEstimate,
    row: int,
    errors: FloatArray,
    seed_effects: list[_SeedEffect],
    *,
    is_rate: bool,
) -> BootstrapEstimate:
    seed_degrees_of_freedom = sum(rows.stop - rows.start - 1 for rows, _ in seed_effects)
    seed_sd = None
    for rows, noise in seed_effects:
        seed_count = rows.stop - rows.start
        seed_variance = (sampling.value[rows] ** 2).sum() / (seed_count - 1)
        seed_sd = round_score(seed_variance**0.5) if is_rate else None
        # Resampling already counts the part of the between-seed variance that is due to the sampled pairs.
        excess_variance = (
            max(0.0, seed_variance - sampling.variance[rows].sum() / (seed_count - 1)) / seed_count
        )
        errors += noise * excess_variance**0.5 * compute_t_correction(seed_degrees_of_freedom)
    return BootstrapEstimate(
        round_score(sampling.value[row]),
        None if np.isnan(sampling.variance[row]) else errors,
        seed_sd,
        sampling.example_count,
        sampling.subject_count,
        sampling.templates.family_count,
        is_rate,
    )


def _sample_seed_noise(configuration_name: str) -> FloatArray:
    """Return `RESAMPLES` standard normal draws that model between-seed variance.

    `configuration_name` seeds the RNG, so validation and test use the same draws and configurations are independent.
    """
    return np.random.default_rng(crc32(configuration_name.encode())).standard_normal(RESAMPLES)
