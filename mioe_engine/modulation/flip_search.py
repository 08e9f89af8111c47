"""The α at which an answer flips: an interval from the swept values, narrowed by bisection."""

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from statistics import fmean

from mioe_engine.modulation.types import Role

Interval = tuple[float, float]
"""An α at which the answer has not flipped, and one further from 0 at which it has."""

FLIPPED_HITS: dict[Role, bool] = {"other": True, "member": False}
"""For each role of a target prompt, whether a flipped answer is the concept."""

FLIP_TOLERANCE = 0.01
"""The maximum error of a bisected α: absolute up to |α| = 1, and relative above it."""


def find_flip_interval(role: Role, alphas: Sequence[float], hits: Sequence[bool]) -> Interval | None:
    """Return the consecutive `alphas` around the flip nearest to 0, or None if there is no flip.

    Non-members are searched at positive α, and members at negative α. A flip at 0 has the interval (0, 0).
    """
    points, zero_index = list(zip(alphas, hits, strict=True)), alphas.index(0)
    points = points[zero_index:] if role == "other" else points[zero_index::-1]
    intervals = pairwise([points[0], *points])
    return next(((start, end) for (start, _), (end, hit) in intervals if hit == FLIPPED_HITS[role]), None)


def bisect_flips[Key](
    intervals: Mapping[Key, Interval], test_flips: Callable[[dict[Key, float]], Sequence[bool]]
) -> dict[Key, float]:
    """Return, for each of `intervals`, an α within `FLIP_TOLERANCE` of a flip.

    `test_flips` receives one α per unfinished interval, and returns whether each answer has flipped at its α.
    """
    intervals = dict(intervals)
    while midpoints := {
        key: (start + end) / 2
        for key, (start, end) in intervals.items()
        if abs(end - start) / 2 > FLIP_TOLERANCE * max(1, abs(start))
    }:
        for (key, midpoint), has_flipped in zip(midpoints.items(), test_flips(midpoints), strict=True):
            start, end = intervals[key]
            intervals[key] = (start, midpoint) if has_flipped else (midpoint, end)
    return {key: fmean(interval) for key, interval in intervals.items()}
