"""The α sweep of one concept: the model's answers along each direction, and the α at which each one flips."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

import torch
from torch import Tensor

from mioe_engine.core.types import Pair
from mioe_engine.engines.base import Engine
from mioe_engine.modulation.concept_vectors import ConceptVectors, collect_activations
from mioe_engine.modulation.config import Modulation
from mioe_engine.modulation.flip_search import FLIPPED_HITS, bisect_flips, find_flip_interval
from mioe_engine.modulation.steering import Outcome, Steering
from mioe_engine.modulation.types import Candidate, Direction, Role, Trace


@dataclass(frozen=True)
class AlphaSweep:
    engine: Engine
    steering: Steering
    vectors: ConceptVectors
    modulation: Modulation
    concept: str
    report_progress: Callable[[], None]
    """Called before each batch of α values."""

    def list_test_alphas(self, layer: int, candidates: Sequence[Candidate]) -> list[float]:
        """Return 0 and the configured α values, or by default ± each α of the `candidates` at `layer`."""
        searched_alphas = [
            sign * candidate.alpha for candidate in candidates if candidate.layer == layer for sign in (1, -1)
        ]
        return sorted({0.0, *(self.modulation.alphas or searched_alphas)})

    def compute_traces(
        self, pairs_by_role: Mapping[Role, Sequence[Pair]], layer: int, alphas: Sequence[float]
    ) -> list[Trace]:
        role_pairs = [(role, pair) for role, pairs in pairs_by_role.items() for pair in pairs]
        swept_pairs = [pair for role, pair in role_pairs if role != "member_iso"]
        target_pairs = [pair for _, pair in role_pairs if pair.base.kind == "cause"]
        member_pairs = [pair for role, pair in role_pairs if role in ("member", "member_iso")]
        concept, held_offset = self.vectors.get_concept(self.concept, layer), self._compute_held_offset(layer)
        clean_activations = collect_activations(
            self.engine, [pair.base for _, pair in role_pairs], [layer], self.vectors.site
        )
        activations = dict(
            zip((pair for _, pair in role_pairs), clean_activations[layer] + held_offset, strict=True)
        )
        gradients = dict(
            zip(target_pairs, self.steering.compute_gradients(target_pairs, layer, held_offset), strict=True)
        )
        baseline_outcomes = self.evaluate_alphas(swept_pairs, layer, "means", [0.0])
        nonzero_alphas = [alpha for alpha in alphas if alpha]

        traces = []
        for direction in dict.fromkeys(self.modulation.direction):
            step = self._compute_step(layer, direction)
            outcomes = self.evaluate_alphas(swept_pairs, layer, direction, nonzero_alphas) | baseline_outcomes
            curves = dict(
                zip(swept_pairs, zip(*(outcomes[alpha] for alpha in alphas), strict=True), strict=True)
            )
            hits = {pair: tuple(outcome.hit for outcome in curve) for pair, curve in curves.items()}
            intervals = {
                (role, pair): interval
                for role, pair in role_pairs
                if role in FLIPPED_HITS and (interval := find_flip_interval(role, alphas, hits[pair]))
            }
            flips = bisect_flips(intervals, partial(self._test_flips, layer, direction))
            nulled_outcomes = {}
            if member_pairs:
                offsets = held_offset + concept.compute_nulling_offsets(
                    torch.stack([activations[pair] for pair in member_pairs]),
                    self.vectors.step(self.concept, layer, direction),
                )
                nulled_outcomes = dict(
                    zip(
                        member_pairs,
                        self.steering.compute_outcomes(member_pairs, layer, offsets),
                        strict=True,
                    )
                )
            for role, pair in role_pairs:
                curve, is_target = curves.get(pair, ()), pair in gradients
                has_threshold = is_target and direction != "random"
                traces.append(
                    Trace(
                        axiom=pair.base.axiom,
                        concept=self.concept,
                        direction=direction,
                        role=role,
                        subject=pair.base.subject,
                        classes=pair.base.classes,
                        relation=pair.base.relation,
                        prompt=pair.base.text,
                        span=pair.base.span,
                        hits=hits.get(pair, ()),
                        probabilities=tuple(outcome.probability for outcome in curve),
                        outputs=tuple(outcome.output for outcome in curve),
                        predicted=concept.compute_threshold(activations[pair], step)
                        if has_threshold
                        else None,
                        sensitivity=float(gradients[pair] @ step) if is_target else None,
                        nulled=nulled_outcomes[pair].hit if pair in nulled_outcomes else None,
                        flip=flips.get((role, pair)),
                    )
                )
        return traces

    def evaluate_alphas(
        self, pairs: Sequence[Pair], layer: int, direction: Direction, alphas: Sequence[float]
    ) -> dict[float, list[Outcome]]:
        """Return the outcomes of `pairs` at each of `alphas`, which must be distinct."""
        offsets = self.compute_offsets(layer, direction, alphas).repeat_interleave(len(pairs), 0)
        outcomes = iter(self.steering.compute_outcomes([*pairs] * len(alphas), layer, offsets))
        return {alpha: list(islice(outcomes, len(pairs))) for alpha in alphas}

    def compute_offsets(self, layer: int, direction: Direction, alphas: Sequence[float]) -> Tensor:
        """Return one row for each of `alphas`: the vector that is added at the site, with the held classes."""
        self.report_progress()
        step = self._compute_step(layer, direction)
        return self._compute_held_offset(layer) + torch.outer(torch.tensor(alphas), step)

    def _test_flips(
        self, layer: int, direction: Direction, alphas: Mapping[tuple[Role, Pair], float]
    ) -> list[bool]:
        """Return whether the answer to each pair has flipped at its own α."""
        offsets = self.compute_offsets(layer, direction, list(alphas.values()))
        outcomes = self.steering.compute_outcomes([pair for _, pair in alphas], layer, offsets)
        return [
            outcome.hit == FLIPPED_HITS[role] for (role, _), outcome in zip(alphas, outcomes, strict=True)
        ]

    def _compute_step(self, layer: int, direction: Direction) -> Tensor:
        concepts = self.modulation.concept if self.modulation.together else [self.concept]
        return self.vectors.compute_offset({name.casefold(): 1.0 for name in concepts}, layer, direction)

    def _compute_held_offset(self, layer: int) -> Tensor:
        return self.vectors.compute_offset(self.modulation.hold, layer, self.modulation.fitted_directions[0])
