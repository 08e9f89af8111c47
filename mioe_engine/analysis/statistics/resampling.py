"""Cluster-robust Poisson resampling of a score over its subjects.

A resample weights each subject by a Poisson count, which applies to both the base and the source role. With the
template weights held fixed, a score is a sum over pairs, so all resamples of all trials are one matrix product.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from mioe_engine.analysis.statistics.confidence import RESAMPLES, compute_satterthwaite_correction
from mioe_engine.analysis.statistics.design import Design, compact_codes, sum_by_group
from mioe_engine.analysis.statistics.template_resampling import TemplateVariance, estimate_template_variance
from mioe_engine.core.scores import FloatArray, IndexArray, compute_template_weights
from mioe_engine.core.types import KINDS, Score


@dataclass(frozen=True)
class VarianceEstimate:
    """One score in one setting, for each row of hits. `variance` is NaN if there is only one subject."""

    value: FloatArray
    variance: FloatArray
    satterthwaite_denominator: FloatArray
    """Half the variance of `variance`. The degrees of freedom are `variance`² divided by this."""
    errors: FloatArray
    """The deviation of each resample from `value`."""
    example_count: int
    subject_count: int
    templates: TemplateVariance

    def compute_corrected_errors(self) -> FloatArray:
        """Return the errors that are due to subjects and to templates, each with its t correction."""
        corrections = compute_satterthwaite_correction(self.variance, self.satterthwaite_denominator)
        return self.errors * corrections[: len(self.errors), None] + self.templates.compute_excess_errors()

    def average_with(self, other: VarianceEstimate) -> VarianceEstimate:
        """Average the estimates of two settings. They share no subject, so their errors are independent."""
        return VarianceEstimate(
            (self.value + other.value) / 2,
            (self.variance + other.variance) / 4,
            (self.satterthwaite_denominator + other.satterthwaite_denominator) / 16,
            (self.errors + other.errors) / 2,
            self.example_count + other.example_count,
            self.subject_count + other.subject_count,
            self.templates.average_with(other.templates),
        )


@dataclass(frozen=True)
class _Influence:
    """Each subject's contribution to the error of a score, for each row of hits."""

    value: FloatArray
    as_base: FloatArray
    as_source: FloatArray
    dyads: FloatArray
    """The contribution of each two subjects that occur together in a pair."""

    def average_with(self, other: _Influence) -> _Influence:
        field_pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return _Influence(*((left + right) / 2 for left, right in field_pairs))


def estimate_variances(
    design: Design, hits: FloatArray, resampled_rows: int
) -> dict[Score, VarianceEstimate]:
    """Estimate each score on the pairs of one setting. Only the first `resampled_rows` of `hits` get `errors`."""
    subjects, indices = np.unique([design.base, design.source], return_inverse=True)
    base, source = indices.reshape(2, -1)
    dyad = compact_codes(np.minimum(base, source) * len(subjects) + np.maximum(base, source))
    influences: dict[Score, tuple[Design, _Influence]] = {}
    templates: dict[Score, TemplateVariance] = {}
    for kind_index, kind in enumerate(KINDS):
        if (mask := design.kind == kind_index).any():
            weights = compute_template_weights(design.template[mask], design.kind[mask])
            by_base, by_source, by_dyad = _compute_residuals(design[mask], hits[:, mask], weights)
            influence = _Influence(
                hits[:, mask] @ weights,
                sum_by_group(by_base, base[mask], len(subjects)),
                sum_by_group(by_source, source[mask], len(subjects)),
                sum_by_group(by_dyad, dyad[mask], int(dyad.max()) + 1),
            )
            influences[kind] = design[mask], influence
            templates[kind] = estimate_template_variance(design[mask], hits[:, mask], weights, resampled_rows)
    if len(influences) == len(KINDS):
        influences["disentangle"] = design, influences["cause"][1].average_with(influences["iso"][1])
        templates["disentangle"] = templates["cause"].average_with(templates["iso"])
    counts = np.array([_sample_centered_counts(subject) for subject in subjects.tolist()], np.float64)
    return {
        score: _estimate_variance(score_design, influence, templates[score], counts, resampled_rows)
        for score, (score_design, influence) in influences.items()
    }


def _compute_residuals(
    design: Design, hits: FloatArray, weights: FloatArray
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return each pair's contribution to the error of its base, its source and its dyad.

    A study's classes are fixed and only their subjects are sampled, so class means are subtracted. A subject's
    leverage on its class mean shrinks its residual. That is corrected with the jackknife factor for bases, of which
    a class may have only two, and with Bell and McCaffrey's factor for sources and dyads.
    """
    bases = _Strata(design.base_class, design.base, weights)
    sources = _Strata(design.source_class, design.source, weights)
    base_residuals = bases.center_hits(hits)
    residuals = sources.center_hits(base_residuals) * weights
    dyad = design.base * (design.source.max() + 1) + design.source
    return (
        base_residuals
        * (weights * np.sqrt(1 - 1 / bases.subject_counts) / bases.compute_leverage_complement(design.base)),
        residuals / np.sqrt(sources.compute_leverage_complement(design.source)),
        residuals / np.sqrt(sources.compute_leverage_complement(dyad)),
    )


class _Strata:
    """The classes of one role. The only subject of a class is centered on the grand mean instead."""

    def __init__(self, classes: IndexArray, subjects: IndexArray, weights: FloatArray) -> None:
        sizes = _count_subjects_per_class(classes, subjects)
        self._classes, self._weights, self._is_singleton = classes, weights, sizes[classes] == 1
        self._stratum_weights = np.where(self._is_singleton, 1.0, np.bincount(classes, weights)[classes])
        self.subject_counts = np.where(self._is_singleton, sizes.sum(), sizes[classes])

    def center_hits(self, hits: FloatArray) -> FloatArray:
        class_count = int(self._classes.max()) + 1
        sums = sum_by_group(hits * self._weights, self._classes, class_count)[:, self._classes]
        sums[:, self._is_singleton] = (hits @ self._weights)[:, None]
        return hits - sums / self._stratum_weights

    def compute_leverage_complement(self, groups: IndexArray) -> FloatArray:
        """Return, for each pair, the fraction of its stratum's weight outside its group; NaN if that is 0."""
        groups = compact_codes(groups)
        complement = 1 - np.bincount(groups, self._weights)[groups] / self._stratum_weights
        return np.where(complement > 1e-9, complement, np.nan)


def _count_subjects_per_class(classes: IndexArray, subjects: IndexArray) -> IndexArray:
    return np.bincount(classes[np.unique(subjects, return_index=True)[1]])


def _estimate_variance(
    design: Design,
    influence: _Influence,
    templates: TemplateVariance,
    counts: FloatArray,
    resampled_rows: int,
) -> VarianceEstimate:
    by_subject = influence.as_base + influence.as_source
    subject_variance, base_variance, source_variance, dyad_variance = (
        np.einsum("ij,ij->i", terms, terms)
        for terms in (by_subject, influence.as_base, influence.as_source, influence.dyads)
    )
    # A pair belongs to two subjects, so resampling counts its noise twice, and one copy is subtracted.
    # The lower bound prevents overcorrection in a small sample.
    variance = np.maximum(subject_variance - dyad_variance, np.minimum(base_variance, dyad_variance))
    errors = by_subject[:resampled_rows] @ counts
    errors *= np.sqrt(variance[:resampled_rows] / np.maximum(errors.var(axis=1), 1e-30))[:, None]
    denominator = base_variance**2 / _count_degrees_of_freedom(design.base_class, design.base)
    denominator += source_variance**2 / _count_degrees_of_freedom(design.source_class, design.source)
    subject_count = len(np.union1d(design.base, design.source))
    return VarianceEstimate(
        influence.value, variance, denominator, errors, len(design), subject_count, templates
    )


def _count_degrees_of_freedom(classes: IndexArray, subjects: IndexArray) -> int:
    """Return the number of `subjects` minus the number of means that they were centered on, at least 1."""
    sizes = _count_subjects_per_class(classes, subjects)
    return max(1, int(sizes.sum() - (sizes > 1).sum() - (sizes == 1).any()))


@lru_cache(maxsize=2**14)
def _sample_centered_counts(subject: int) -> NDArray[np.int8]:
    """Return the Poisson count minus 1 for each resample. `subject` seeds the RNG, so all analyses agree."""
    return np.random.default_rng(subject).poisson(1.0, RESAMPLES).astype(np.int8) - np.int8(1)
