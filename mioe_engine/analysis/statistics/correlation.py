"""Spearman's rank correlation and its permutation tests.

`scipy.stats` is imported inside the functions, because importing it would slow down every `mioe results`.
"""

from collections.abc import Sequence

import numpy as np

from mioe_engine.core.scores import FloatArray

_PERMUTATION_COUNT = 999
_MIN_OBSERVATIONS = 3


def compute_spearman(first: Sequence[float | None], second: Sequence[float | None]) -> float | None:
    """Return Spearman's ρ over the indices where both `first` and `second` have a value.

    Return None if there are fewer than 3 such indices, or if either sequence is constant over them.
    """
    observations = [pair for pair in zip(first, second, strict=True) if None not in pair]
    columns = list(zip(*observations, strict=True))
    if len(observations) < _MIN_OBSERVATIONS or any(len(set(column)) == 1 for column in columns):
        return None
    from scipy.stats import spearmanr

    return float(spearmanr(*columns).statistic)


def compute_centered_ranks(values: Sequence[float]) -> FloatArray:
    """Return the ranks of `values` minus the mean rank. Tied values get the average of their ranks."""
    from scipy.stats import rankdata

    return np.asarray(rankdata(values) - (len(values) + 1) / 2)


def compute_permutation_p_value(first: Sequence[float], second: Sequence[float]) -> float:
    """Return the two-sided p-value of Spearman's ρ, from permutations of `second` with a fixed seed.

    The asymptotic p-value of SciPy is unreliable for short sequences.
    """
    first_ranks, second_ranks = compute_centered_ranks(first), compute_centered_ranks(second)
    permuted = np.random.default_rng(0).permuted(np.tile(second_ranks, (_PERMUTATION_COUNT, 1)), axis=1)
    extreme_count = np.count_nonzero(np.abs(permuted @ first_ranks) >= abs(second_ranks @ first_ranks))
    return float((1 + extreme_count) / (1 + _PERMUTATION_COUNT))


def compute_mantel_p_value(
    name_pairs: Sequence[tuple[str, str]],
    similarities: Sequence[float],
    distances: Sequence[float],
    seed: int,
) -> float:
    """Return the two-sided Mantel p-value of the rank correlation between `similarities` and `distances`.

    Both have one value per entry of `name_pairs`. Pairs that share a name are not independent, so the test
    permutes the names, not the pairs.
    """
    names = sorted({name for pair in name_pairs for name in pair})
    indices = {name: index for index, name in enumerate(names)}
    first, second = np.array([[indices[name] for name in pair] for pair in name_pairs]).T
    similarity_ranks, distance_ranks = compute_centered_ranks(similarities), np.zeros((len(names),) * 2)
    distance_ranks[first, second] = distance_ranks[second, first] = compute_centered_ranks(distances)
    rng = np.random.default_rng(seed)
    orders = [np.arange(len(names)), *(rng.permutation(len(names)) for _ in range(_PERMUTATION_COUNT))]
    statistics = np.abs([similarity_ranks @ distance_ranks[order[first], order[second]] for order in orders])
    return float(np.mean(statistics >= statistics[0]))
