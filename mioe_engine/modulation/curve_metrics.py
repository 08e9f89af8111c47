"""Metrics of α curves that test the modulation theorem: thresholds, monotonicity and the usable range."""

import math
from collections.abc import Iterable, Sequence
from itertools import accumulate, groupby
from statistics import fmean, median

from mioe_engine.analysis.statistics.correlation import compute_spearman
from mioe_engine.core.types import Row
from mioe_engine.modulation.flip_search import find_flip_interval
from mioe_engine.modulation.types import Direction, Role, SweptConcept, Trace

_PROBABILITY_TOLERANCE = 0.01
"""A change in probability up to this size counts as no change."""

_MAJORITY = 0.5

_KEPT_KEYS = {"alpha": "kept_alpha", "concept_rate": "kept_rate", "iso": "kept_iso"}
"""Maps the keys of a curve's point to their names at the α that keeps the facts."""


class Curve:
    """The traces of one concept along one direction."""

    def __init__(self, swept_concept: SweptConcept, direction: Direction, traces: Sequence[Trace]) -> None:
        self.swept_concept, self.direction, self.traces = swept_concept, direction, traces
        self.row_prefix = {
            "axiom": swept_concept.axiom,
            "concept": swept_concept.concept,
            "layer": swept_concept.layer,
            "direction": direction,
        }
        self._zero_index = swept_concept.alphas.index(0)
        self._selected_index = swept_concept.alphas.index(swept_concept.chosen[direction])

    def compute_points(self) -> list[Row]:
        non_members, members = self._filter_traces("other"), self._filter_traces("member")
        iso_traces = self._filter_traces("iso")
        return [
            self.row_prefix
            | {
                "alpha": alpha,
                "concept_rate": compute_mean(trace.hits[index] for trace in non_members),
                "probability": compute_mean(trace.probabilities[index] for trace in non_members),
                "iso": compute_mean(trace.hits[index] for trace in iso_traces),
                "member_rate": compute_mean(trace.hits[index] for trace in members),
                "member_probability": compute_mean(trace.probabilities[index] for trace in members),
                "chosen": index == self._selected_index,
                "kept": alpha == self.swept_concept.kept.get(self.direction),
                "prompts": len(non_members),
                "iso_prompts": len(iso_traces),
                "member_prompts": len(members),
            }
            for index, alpha in enumerate(self.swept_concept.alphas)
        ]

    def compute_thresholds(self) -> Row:
        points = self.compute_points()
        non_members, members = self._filter_traces("other"), self._filter_traces("member")
        positive_points = points[self._zero_index + 1 :]
        zero_to_selected = slice(self._zero_index, self._selected_index + 1)
        usable_from, usable_to = _find_usable_range(positive_points)
        on_alphas = list(map(self.find_flip_alpha, non_members))
        off_alphas = list(map(self.find_flip_alpha, members))
        kept_point = next((point for point in points if point["kept"]), {})
        return (
            self.row_prefix
            | {"min_iso": self.swept_concept.min_iso}
            | {name: kept_point.get(key) for key, name in _KEPT_KEYS.items()}
            | {
                key: points[self._selected_index][key]
                for key in ("alpha", "concept_rate", "probability", "iso", "prompts")
            }
            | {
                "known_prompts": self.swept_concept.known_prompts,
                "predicted": compute_median(trace.predicted for trace in non_members),
                "observed": _compute_median_flip(on_alphas),
                "flipped": compute_mean(alpha is not None for alpha in on_alphas),
                "correlation": compute_spearman([trace.predicted for trace in non_members], on_alphas),
                "monotone": compute_mean(
                    is_monotonic(trace.probabilities[zero_to_selected]) for trace in non_members
                ),
                "monotone_throughout": compute_mean(
                    is_monotonic(trace.probabilities) for trace in non_members
                ),
                "usable_from": usable_from,
                "usable_to": usable_to,
                "iso_breaks": _find_iso_breakdown(positive_points),
                "concept_breaks": _find_concept_breakdown(positive_points),
                "predicted_off": compute_median(trace.predicted for trace in members),
                "observed_off": _compute_median_flip(off_alphas),
                "turned_off": (
                    compute_mean(alpha is not None for alpha in off_alphas) if self._zero_index else None
                ),
                "nulled_rate": compute_mean(trace.nulled for trace in members),
                "nulled_iso": compute_mean(trace.nulled for trace in self._filter_traces("member_iso")),
                "tcav": _compute_tcav(members),
                "tcav_others": _compute_tcav(non_members),
            }
        )

    def find_flip_alpha(self, trace: Trace) -> float | None:
        """Return the α nearest to 0 at which a non-member's answer becomes the concept, or a member's stops being it.

        Format 1 has no bisected α, and gives the midpoint of the two swept values around the flip.
        """
        if trace.flip is not None:
            return trace.flip
        interval = find_flip_interval(trace.role, self.swept_concept.alphas, trace.hits)
        return fmean(interval) if interval else None

    def _filter_traces(self, role: Role) -> list[Trace]:
        return [trace for trace in self.traces if trace.role == role]


def is_monotonic(probabilities: Sequence[float]) -> bool:
    """Return whether `probabilities` stays at its running maximum and ends above its start, within tolerance."""
    peaks = accumulate(probabilities, max)
    drops = (peak - probability for probability, peak in zip(probabilities, peaks, strict=True))
    return max(drops) <= _PROBABILITY_TOLERANCE < probabilities[-1] - probabilities[0]


def compute_mean(values: Iterable[float | None]) -> float | None:
    """Return the mean of the `values` that are not None, or None if there are none."""
    numbers = [value for value in values if value is not None]
    return fmean(numbers) if numbers else None


def compute_median(values: Iterable[float | None]) -> float | None:
    """Return the median of the `values` that are not None, or None if there are none."""
    numbers = [value for value in values if value is not None]
    return median(numbers) if numbers else None


def _find_usable_range(points: Sequence[Row]) -> tuple[float | None, float | None]:
    """Return the bounds of the longest α interval in which the concept rate and Iso both exceed 0.5."""
    runs = groupby(points, lambda point: point["concept_rate"] > _MAJORITY and _is_iso_preserved(point))
    longest_run = max((list(run) for is_usable, run in runs if is_usable), key=len, default=None)
    return (longest_run[0]["alpha"], longest_run[-1]["alpha"]) if longest_run else (None, None)


def _find_iso_breakdown(points: Sequence[Row]) -> float | None:
    """Return the first α at which Iso is measured and is at most 0.5."""
    return next(
        (point["alpha"] for point in points if point["iso_prompts"] and not _is_iso_preserved(point)), None
    )


def _find_concept_breakdown(points: Sequence[Row]) -> float | None:
    """Return the first α after the peak at which the concept rate is at most half of the peak."""
    rates = [point["concept_rate"] for point in points]
    peak = max(rates)
    after_peak = points[rates.index(peak) :]
    return next((point["alpha"] for point in after_peak if peak and point["concept_rate"] <= peak / 2), None)


def _compute_median_flip(flip_alphas: Sequence[float | None]) -> float | None:
    """Return the median of `flip_alphas`. None counts as infinite, so the result is None unless a majority flips."""
    magnitude = compute_median(math.inf if alpha is None else abs(alpha) for alpha in flip_alphas)
    if magnitude in (None, math.inf):
        return None
    return math.copysign(magnitude or 0, sum(alpha or 0 for alpha in flip_alphas))


def _is_iso_preserved(point: Row) -> bool:
    return bool((point["iso"] or 0) > _MAJORITY)


def _compute_tcav(traces: Sequence[Trace]) -> float | None:
    return compute_mean((trace.sensitivity or 0) > 0 for trace in traces)
