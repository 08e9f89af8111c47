"""The part of a score's error that is due to the sampled template families.

Families are clusters within fixed strata. Each resample weights them by normal draws (a wild bootstrap), because
resampling five clusters with replacement gives too few distinct samples.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from mioe_engine.analysis.statistics.confidence import (
    RESAMPLES,
    compute_satterthwaite_correction,
    compute_t_correction,
)
from mioe_engine.analysis.statistics.design import Design, compact_codes, sum_by_group
from mioe_engine.core.scores import FloatArray, IndexArray

_MAX_NOISE_CORRECTION = 1.25
"""The t correction for seven families. Fewer often agree by chance, so only part of their noise is subtracted."""


@dataclass(frozen=True)
class TemplateVariance:
    """One score in one setting, or a mean of such scores, for each row of hits. With one family, all are 0."""

    variances: FloatArray
    """Each averaged score's contribution to the variance, estimated from its families: [score, row]."""
    degrees_of_freedom: FloatArray
    """One for each averaged score."""
    noise: FloatArray
    """The part of the sum of `variances` that resampling subjects already counts."""
    errors: FloatArray
    """The deviation of each resample. Its expected variance is the sum of `variances`."""
    family_count: int
    """The smallest count among the averaged scores."""

    def average_with(self, other: TemplateVariance) -> TemplateVariance:
        """Average two scores that share no family, so that their errors are independent."""
        return TemplateVariance(
            np.concatenate([self.variances, other.variances]) / 4,
            np.concatenate([self.degrees_of_freedom, other.degrees_of_freedom]),
            (self.noise + other.noise) / 4,
            (self.errors + other.errors) / 2,
            min(self.family_count, other.family_count),
        )

    def compute_excess_errors(self) -> FloatArray:
        """Return `errors`, scaled to the variance in excess of `noise`, with a t correction.

        Satterthwaite's degrees of freedom undercover when a score with few families has a low estimate by chance,
        so each variance is weighted by its own correction. The mean of those corrections is the upper bound.
        """
        degrees = self.degrees_of_freedom[:, None]
        variance = np.maximum(self.variances.sum(axis=0), 1e-30)
        corrected = self.variances * compute_t_correction(degrees) ** 2
        corrections = np.minimum(
            compute_satterthwaite_correction(corrected.sum(axis=0), (corrected**2 / degrees).sum(axis=0)),
            np.sqrt(corrected.sum(axis=0) / variance),
        )
        offsets = np.minimum(corrections, _MAX_NOISE_CORRECTION) * self.noise / variance
        scales = np.sqrt(corrections * np.maximum(corrections - offsets, 0))
        errors: FloatArray = self.errors * scales[: len(self.errors), None]
        return errors


def estimate_template_variance(
    design: Design, hits: FloatArray, weights: FloatArray, resampled_rows: int
) -> TemplateVariance:
    """Analyse the scores `hits @ weights` of one setting and kind. Only the first `resampled_rows` get `errors`."""
    clusters = _Clusters(design, weights)
    residuals, mean_errors = clusters.center_hits(hits)
    influences = sum_by_group(residuals, clusters.family, len(clusters.codes))
    # Centering removes the error of each stratum's mean from the residuals, so its noise is added back.
    noise = clusters.compute_noise(residuals) + clusters.compute_noise(mean_errors)
    draws = np.array([_sample_family_draws(code) for code in clusters.codes.tolist()], np.float64)
    return TemplateVariance(
        _sum_products(influences, influences)[None],
        np.array([clusters.degrees_of_freedom]),
        np.maximum(noise, 0),
        influences[:resampled_rows] @ draws,
        len(clusters.codes),
    )


class _Clusters:
    """The families of `design` within their strata. A stratum with one family contributes nothing."""

    def __init__(self, design: Design, weights: FloatArray) -> None:
        self.codes, first_indices, self.family = np.unique(
            design.family, return_index=True, return_inverse=True
        )
        strata = _stratify_families(design, self.family, first_indices)
        self._design, self._stratum, sizes = design, strata[self.family], np.bincount(strata)
        stratum_weights = np.bincount(self._stratum, weights)
        self._pair_leverages = weights / stratum_weights[self._stratum]
        leverages = np.bincount(self.family, self._pair_leverages)
        square_sums = np.bincount(strata, leverages**2)
        # The weight that centering on the stratum's mean takes from each family's squared effect.
        overlaps = 2 * leverages - square_sums[strata]
        self._overlaps = overlaps[self.family]
        # Centering shrinks the families' effects. For m families of equal weight, the correction is m / (m - 1).
        shrunk_sums = np.bincount(strata, leverages**2 * (1 - overlaps))
        corrections = np.divide(square_sums, shrunk_sums, out=np.zeros(len(sizes)), where=sizes > 1)
        self._scales = weights * np.sqrt(corrections[self._stratum])
        # The degrees of freedom follow from the design: an estimate from strata of two families would be too low.
        variances = (square_sums * stratum_weights**2)[sizes > 1]
        denominator = (variances**2 / (sizes[sizes > 1] - 1)).sum()
        self.degrees_of_freedom = variances.sum() ** 2 / denominator if denominator else 1.0

    def center_hits(self, hits: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return each pair's residual from its stratum's mean, and the standard error of that mean, both weighted."""
        stratum, leverages = self._stratum, self._pair_leverages
        square_sums = np.bincount(stratum, leverages**2)
        residuals = hits - sum_by_group(hits * leverages, stratum, len(square_sums))[:, stratum]
        variances = sum_by_group(residuals**2 * leverages, stratum, len(square_sums))
        variances *= square_sums / np.maximum(1 - square_sums, 1e-9)
        return residuals * self._scales, np.sqrt(variances)[:, stratum] * self._scales

    def compute_noise(self, values: FloatArray) -> FloatArray:
        """Return the variance between families that `values` give if only pairs with a common subject covary."""
        # Both roles count a pair's own noise, so one copy is subtracted.
        noise: FloatArray = -(values**2 @ (1 - self._overlaps))
        for subjects in (self._design.base, self._design.source):
            by_family, by_stratum = (
                compact_codes(subjects * len(self.codes) + groups) for groups in (self.family, self._stratum)
            )
            family_sums = sum_by_group(values, by_family, int(by_family.max()) + 1)
            stratum_sums, overlap_sums = (
                sum_by_group(terms, by_stratum, int(by_stratum.max()) + 1)
                for terms in (values, values * self._overlaps)
            )
            noise += _sum_products(family_sums, family_sums) - _sum_products(stratum_sums, overlap_sums)
        return noise


def _stratify_families(design: Design, family: IndexArray, first_indices: IndexArray) -> IndexArray:
    """Return each family's stratum: its relation; if it is alone there, its base class; else one for all the rest.

    An attribute's only family cannot be told from the attribute, so their variances are both counted.
    """
    relations, classes = design.relation[first_indices], design.base_class[first_indices]
    has_one_class = np.bincount(family, design.base_class != classes[family]) == 0
    strata = np.zeros_like(relations)
    for keys, is_eligible in ((relations, np.ones_like(has_one_class)), (classes, has_one_class)):
        is_open = is_eligible & (strata == 0)
        is_grouped = is_open & (np.bincount(keys, is_open)[keys] > 1)
        strata[is_grouped] = strata.max() + 1 + keys[is_grouped]
    return compact_codes(strata)


def _sum_products(left: FloatArray, right: FloatArray) -> FloatArray:
    sums: FloatArray = np.einsum("ij,ij->i", left, right)
    return sums


@lru_cache(maxsize=2**12)
def _sample_family_draws(family: int) -> NDArray[np.float32]:
    """Return a standard normal draw for each resample. `family` seeds the RNG, so all analyses agree."""
    return np.random.default_rng([family, 1]).standard_normal(RESAMPLES, np.float32)
