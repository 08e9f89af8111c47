"""The permutation null for reciprocal gaps: hits that do not depend on which class of a pair is the base."""

from statistics import NormalDist

import numpy as np

from mioe_engine.analysis.statistics.design import Design, compact_codes, sum_by_group
from mioe_engine.core.scores import FloatArray, IndexArray
from mioe_engine.core.types import KINDS

_PERMUTATION_COUNT = 200
_MAX_SUBJECT_VARIANCE = 0.99


def sample_null_hits(
    design: Design, class_pair: IndexArray, is_backward: IndexArray, hits: FloatArray
) -> FloatArray:
    """Return one row per permutation of `hits` across both directions, within each class pair and kind.

    Examples that share a subject are correlated, which increases the noise. So each example draws a latent score
    with a random effect per subject, whose variance is estimated from `hits`, and the highest scores get the hits.
    """
    rng = np.random.default_rng(0)
    role_subjects = compact_codes(design.base), compact_codes(design.source)
    covariances = _estimate_latent_covariances(
        hits, 2 * class_pair + is_backward, design.kind, *role_subjects
    )
    latent_scores = rng.standard_normal((_PERMUTATION_COUNT, len(design)))
    latent_scores *= np.sqrt(1 - covariances.sum(axis=0).diagonal())[design.kind]
    for covariance, subjects in zip(covariances, role_subjects, strict=True):
        shape = _PERMUTATION_COUNT, subjects.max() + 1
        effects = rng.multivariate_normal(np.zeros(len(KINDS)), covariance, shape)
        latent_scores += effects[:, subjects, design.kind]
    stratum = len(KINDS) * class_pair + design.kind
    # Sort by stratum, then by latent score.
    order = np.argsort(stratum * (np.ptp(latent_scores) + 1) + latent_scores, axis=1)
    null_hits = np.empty_like(latent_scores)
    np.put_along_axis(null_hits, order, hits[np.lexsort((hits, stratum))], axis=1)
    return null_hits


def _estimate_latent_covariances(
    hits: FloatArray, direction: IndexArray, kind: IndexArray, base: IndexArray, source: IndexArray
) -> FloatArray:
    """Return the covariance matrix of a subject's Cause and Iso effects, for the base and the source role."""
    cell = len(KINDS) * direction + kind
    kind_one_hot = np.eye(len(KINDS))[:, kind]
    residuals = hits - (np.bincount(cell, hits) / np.bincount(cell))[cell]

    def sum_squared_differences(*shared_keys: IndexArray) -> FloatArray:
        """Return the sum and the count, over all two examples with equal `direction` and `shared_keys`."""
        groups = np.unique([direction, *shared_keys], axis=1, return_inverse=True)[1].ravel()
        sizes, sums, squares = (
            sum_by_group(kind_one_hot * residuals**power, groups, groups.max() + 1) for power in range(3)
        )
        return np.array([sizes @ squares.T + squares @ sizes.T - 2 * sums @ sums.T, sizes @ sizes.T])

    both_shared = sum_squared_differences(base, source)
    one_shared = np.array([sum_squared_differences(base), sum_squared_differences(source)]) - both_shared
    none_shared = sum_squared_differences() - one_shared.sum(axis=0) - both_shared
    baseline = none_shared[0] / np.maximum(none_shared[1], 1)
    scale = np.sqrt(np.maximum(baseline.diagonal(), 1e-9))
    sums, counts = one_shared[:, 0], one_shared[:, 1]
    correlations = (baseline * counts - sums) / np.maximum(counts, 1) / np.outer(scale, scale)
    rates = kind_one_hot @ hits / kind_one_hot.sum(axis=1)
    latent_correlations = np.vectorize(_compute_tetrachoric_correlation)(correlations, rates[:, None], rates)
    # The estimates may be inconsistent, so project them onto the nearest positive semidefinite matrices.
    eigenvalues, eigenvectors = np.linalg.eigh(latent_correlations)
    covariances: FloatArray = (eigenvectors * np.maximum(eigenvalues, 0)[:, None]) @ eigenvectors.mT
    max_variance = float(covariances.sum(axis=0).diagonal().max())
    return covariances / max(1.0, max_variance / _MAX_SUBJECT_VARIANCE)


def _compute_tetrachoric_correlation(hit_correlation: float, *rates: float) -> float:
    """Return the correlation of two normal variables whose thresholded hits, at `rates`, have `hit_correlation`."""
    probabilities = np.clip(rates, 0.01, 0.99)
    first, second = map(NormalDist().inv_cdf, probabilities)
    angles, step = np.linspace(0, np.copysign(1.5, hit_correlation), 100, retstep=True)
    exponents = (2 * first * second * np.sin(angles) - first**2 - second**2) / (2 * np.cos(angles) ** 2)
    covariances = np.append(0, np.cumsum(np.exp(exponents[:-1]))) * abs(step) / (2 * np.pi)
    hit_covariance = abs(hit_correlation) * np.sqrt(np.prod(probabilities * (1 - probabilities)))
    return float(np.sin(np.interp(hit_covariance, covariances, angles)))
