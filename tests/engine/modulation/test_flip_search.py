import pytest
from hypothesis import given
from hypothesis import strategies as st

from mioe_engine.modulation.flip_search import bisect_flips, find_flip_interval

ALPHAS = [-1000, -2, 0, 0.25, 1, 1000]


@given(st.lists(st.floats(-999, 999), min_size=1, max_size=6))
def test_bisect_flips_finds_each_threshold_in_shared_batches(thresholds):
    def has_flipped(threshold, alpha):
        return alpha >= threshold if threshold >= 0 else alpha <= threshold

    def check_flips(alphas):
        batches.append(alphas)
        return [has_flipped(thresholds[index], alpha) for index, alpha in alphas.items()]

    batches = []
    intervals = {
        index: find_flip_interval(
            "other" if threshold >= 0 else "member",
            ALPHAS,
            [has_flipped(threshold, alpha) == (threshold >= 0) for alpha in ALPHAS],
        )
        for index, threshold in enumerate(thresholds)
    }
    flips = bisect_flips(intervals, check_flips)
    assert list(flips.values()) == pytest.approx(thresholds, rel=0.01, abs=0.0101)
    assert len(batches) <= 16  # 1000 / 2**16 < 0.02
