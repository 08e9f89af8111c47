"""Selection of a concept's layer and α on validation subjects, with and without a bound on Iso."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from mioe_engine.core.types import Pair
from mioe_engine.modulation.alpha_sweep import AlphaSweep
from mioe_engine.modulation.config import DEFAULT_ALPHAS
from mioe_engine.modulation.types import Candidate, Direction

_MIN_ALPHA_COUNT = DEFAULT_ALPHAS.index(4.0) + 1
_MAX_ALPHAS_AFTER_BEST = 6
_MIN_PROBABILITY_RATIO = 0.9


@dataclass(frozen=True)
class AlphaSearch:
    """Evaluates candidates on the validation `target_pairs` and `iso_pairs` of non-members."""

    sweep: AlphaSweep
    target_pairs: Sequence[Pair]
    iso_pairs: Sequence[Pair]

    def select_layer(self, layers: Sequence[int]) -> tuple[int, list[Candidate]]:
        """Return the best of `layers` for the first direction, and every candidate that was evaluated.

        Only candidates that keep the facts count, unless none of those changes an answer to the concept.
        """
        first_direction, *other_directions = self.sweep.modulation.fitted_directions
        candidates = [entry for layer in layers for entry in self._search_alphas(first_direction, layer)]
        kept_candidates = [entry for entry in candidates if entry.concept_rate and self._keeps_facts(entry)]
        layer = select_candidate(kept_candidates or candidates).layer
        for direction in other_directions:
            candidates += self._search_alphas(direction, layer)
        return layer, candidates

    def select_alphas(
        self, candidates: Sequence[Candidate], layer: int, *, keep_facts: bool
    ) -> dict[Direction, float]:
        """Return the best α at `layer` of each direction that has one. The control takes the first direction's."""
        modulation, alphas = self.sweep.modulation, {}
        for direction in modulation.direction:
            key = (modulation.fitted_directions[0] if direction == "random" else direction, layer)
            if eligible_candidates := [
                entry
                for entry in candidates
                if (entry.direction, entry.layer) == key and (not keep_facts or self._keeps_facts(entry))
            ]:
                alphas[direction] = select_candidate(eligible_candidates).alpha
        return alphas

    def _keeps_facts(self, candidate: Candidate) -> bool:
        return candidate.iso is not None and candidate.iso >= self.sweep.modulation.min_iso

    def _search_alphas(self, direction: Direction, layer: int) -> list[Candidate]:
        """Return the candidates in ascending order of α. Iso is measured up to the first α that loses the facts."""
        candidates = self._search_target_alphas(direction, layer)
        for candidate in candidates if self.iso_pairs else ():
            (outcomes,) = self.sweep.evaluate_alphas(
                self.iso_pairs, layer, direction, [candidate.alpha]
            ).values()
            candidate.iso = fmean(outcome.hit for outcome in outcomes)
            if not self._keeps_facts(candidate):
                break
        return candidates

    def _search_target_alphas(self, direction: Direction, layer: int) -> list[Candidate]:
        """Evaluate the configured positive α values, or by default `DEFAULT_ALPHAS` in order with early stopping."""

        def evaluate_candidates(alphas: Sequence[float]) -> list[Candidate]:
            return [
                Candidate(
                    direction=direction,
                    layer=layer,
                    alpha=alpha,
                    concept_rate=fmean(outcome.hit for outcome in outcomes),
                    probability=fmean(outcome.probability for outcome in outcomes),
                )
                for alpha, outcomes in self.sweep.evaluate_alphas(
                    self.target_pairs, layer, direction, alphas
                ).items()
            ]

        if configured_alphas := self.sweep.modulation.alphas:
            return evaluate_candidates(sorted({alpha for alpha in configured_alphas if alpha > 0}))
        candidates = evaluate_candidates(DEFAULT_ALPHAS[:_MIN_ALPHA_COUNT])
        for alpha_index in range(_MIN_ALPHA_COUNT, len(DEFAULT_ALPHAS)):
            best_candidate = select_candidate(candidates)
            if (
                candidates[-1].probability <= best_candidate.probability / 2
                or alpha_index > candidates.index(best_candidate) + _MAX_ALPHAS_AFTER_BEST
            ):
                break
            candidates += evaluate_candidates([DEFAULT_ALPHAS[alpha_index]])
        return candidates


def select_candidate(candidates: Sequence[Candidate]) -> Candidate:
    """Rank `candidates` by concept rate, then probability, and return the near-best one with the smallest α.

    A smaller α disturbs the model's other answers less.
    """
    top_candidate = max(candidates, key=lambda candidate: (candidate.concept_rate, candidate.probability))
    near_best = [
        candidate
        for candidate in candidates
        if (candidate.layer, candidate.concept_rate) == (top_candidate.layer, top_candidate.concept_rate)
        and candidate.probability >= _MIN_PROBABILITY_RATIO * top_candidate.probability
    ]
    return min(near_best, key=lambda candidate: candidate.alpha)
