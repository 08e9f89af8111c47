from itertools import combinations

import pytest

from mioe_engine.analysis.statistics.correlation import (
    compute_mantel_p_value,
    compute_permutation_p_value,
    compute_spearman,
)


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ([1, 2, 3, None], [9, 4, 1, 5], -1),
        ([1, 2, 3, 4], [1, 3, 2, 4], 0.8),
        ([1, 2, 3], [1, 2, None], None),
        ([1, 2, 3], [5, 5, 5], None),
    ],
)
def test_compute_spearman_requires_three_varying_observations(first, second, expected):
    assert compute_spearman(first, second) == pytest.approx(expected)


def test_permutation_p_value_approximates_exact_p_value():
    """Of the 24 orders of four values, 2 have |ρ| = 1."""
    assert compute_permutation_p_value([1, 2, 3, 4], [1, 2, 3, 4]) == pytest.approx(2 / 24, abs=0.02)


def test_mantel_p_value_permutes_names():
    """Of the 24 orders of four points on a line, 2 preserve all distances."""
    indices = list(combinations(range(4), 2))
    name_pairs = [(str(first), str(second)) for first, second in indices]
    distances = [second - first for first, second in indices]
    similarities = [-distance for distance in distances]
    assert compute_mantel_p_value(name_pairs, similarities, distances, seed=0) == pytest.approx(
        2 / 24, abs=0.02
    )
