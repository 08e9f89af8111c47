"""Cause, Iso and Disentangle. As in the paper, hits are averaged within each base template, then over templates."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mioe_engine.core.types import KINDS, Pair

FloatArray = NDArray[np.float64]
IndexArray = NDArray[np.intp]

DECIMALS = 12


@dataclass(frozen=True)
class Scores:
    """A score with no examples is None, never 0."""

    cause: float | None
    iso: float | None
    disentangle: float | None
    cause_examples: int
    iso_examples: int

    @classmethod
    def from_rates(cls, rates: Iterable[float], example_counts: Iterable[int]) -> Scores:
        """Build the scores from `rates` and `example_counts`, each in the order Cause, Iso."""
        (cause, iso), (cause_count, iso_count) = rates, map(int, example_counts)
        disentangle = round_score((cause + iso) / 2) if cause_count and iso_count else None
        return cls(
            round_score(cause) if cause_count else None,
            round_score(iso) if iso_count else None,
            disentangle,
            cause_count,
            iso_count,
        )


NO_SCORES = Scores(None, None, None, 0, 0)


def score_outcomes(outcomes: Iterable[tuple[Pair, bool]]) -> Scores:
    """Aggregate `outcomes`, which are `(pair, is_hit)` tuples."""
    outcomes = list(outcomes)
    hits = [
        [((pair.base.relation, pair.base.template), hit) for pair, hit in outcomes if pair.base.kind == kind]
        for kind in KINDS
    ]
    return Scores.from_rates(map(compute_macro_mean, hits), map(len, hits))


def compute_macro_mean(hits: Sequence[tuple[Hashable, float]]) -> float:
    """Average `hits`, which are `(group, is_hit)` tuples, within each group and then over groups."""
    groups = factorize_keys(group for group, _ in hits)
    return float(compute_template_weights(groups, np.zeros_like(groups)) @ [hit for _, hit in hits])


def compute_template_weights(templates: IndexArray, cells: IndexArray) -> FloatArray:
    """Return each example's weight in its cell's score. `templates` and `cells` hold one index per example.

    The weights of a cell sum to 1, and its templates have equal total weight.
    """
    _, first_indices, inverse, sizes = np.unique(
        cells * (templates.max(initial=0) + 1) + templates,
        return_index=True,
        return_inverse=True,
        return_counts=True,
    )
    weights: FloatArray = 1 / (sizes[inverse] * np.bincount(cells[first_indices])[cells])
    return weights


def factorize_keys(keys: Iterable[Hashable]) -> IndexArray:
    """Encode `keys` as integers from 0, in order of first occurrence."""
    codes: dict[Hashable, int] = {}
    return np.fromiter((codes.setdefault(key, len(codes)) for key in keys), np.intp)


def round_score(value: float) -> float:
    """Round `value` to `DECIMALS` places, so that equal scores compare equal and all hits give exactly 1."""
    return round(float(value), DECIMALS) + 0.0
