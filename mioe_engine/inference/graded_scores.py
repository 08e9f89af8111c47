"""Logit difference, probability and KL divergence of a pair's target, from the logits that decoding computes.

All three are teacher-forced: each target token is scored after the target tokens before it.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import batched

import torch
from torch import Tensor

from mioe_engine.core.types import Pair, Tokens
from mioe_engine.data.answer_matching import ARTICLES, normalize_text
from mioe_engine.engines.base import Engine, NextLogits, map_batches

CleanStates = dict[Tokens, Tensor]
"""The clean run's final hidden state after each token sequence. Its size does not depend on the vocabulary."""

_ROWS_PER_CHUNK = 64
"""Bounds the temporary tensors, each of which has one float32 value per row and vocabulary entry."""


@dataclass(frozen=True, slots=True)
class GradedScores:
    """A score is None if it is undefined for the pair, or not finite."""

    probability: float | None
    """The product of the probabilities of the target's tokens."""
    logit_difference: float | None
    """Cause: the target's logit minus that of the base's clean answer, at the first token where they differ.

    Iso: the logit of a target token minus the highest other logit, for the token where that is least.
    """
    kl: float | None
    """Iso only: KL(clean ‖ patched) of the next-token distributions in nats, summed over the target's tokens."""


def add_clean_states(engine: Engine, pairs: Sequence[Pair], clean_states: CleanStates) -> None:
    """Add the states that predict each target token of the Iso `pairs`, unless `clean_states` has them."""
    sequences = sorted(
        {
            sequence
            for pair in pairs
            if pair.base.kind == "iso"
            for length in range(len(pair.target))
            if (sequence := pair.base.tokens + pair.target[:length]) not in clean_states
        }
    )
    states = map_batches(lambda rows: engine.compute_final_states(sequences[rows]).cpu(), len(sequences))
    clean_states.update(zip(sequences, states, strict=True))


class TargetScorer:
    """Wraps the decoder of `pairs`, and scores their targets during greedy decoding.

    A target needs rows of its own only after the greedy output has left it. `clean_states` is None if
    `compute_logits` is itself the clean run.
    """

    def __init__(
        self,
        engine: Engine,
        pairs: Sequence[Pair],
        compute_logits: NextLogits,
        clean_states: CleanStates | None,
    ) -> None:
        self._engine, self._pairs = engine, pairs
        self._compute_logits, self._clean_states = compute_logits, clean_states
        self._step = 0
        self._contrasts = [self._find_contrast(pair) if pair.base.kind == "cause" else None for pair in pairs]
        self._log_probabilities = [0.0] * len(pairs)
        self._differences: list[list[float]] = [[] for _ in pairs]
        self._divergences = [0.0] * len(pairs)

    def compute_next_logits(self, requests: Collection[tuple[int, Tokens]]) -> Tensor:
        """Return the logits of `requests`, as a `NextLogits`, and score the next token of every target."""
        prefixes = {
            row: pair.target[: self._step]
            for row, pair in enumerate(self._pairs)
            if self._step < len(pair.target)
        }
        all_requests = list(dict.fromkeys([*requests, *prefixes.items()]))
        logits = self._compute_logits(all_requests)
        indices = {request: index for index, request in enumerate(all_requests)}
        for kind, score_tokens in (("cause", self._score_cause_tokens), ("iso", self._score_iso_tokens)):
            rows = [row for row in prefixes if self._pairs[row].base.kind == kind]
            rows.sort(
                key=lambda row: self._pairs[row].base.tokens
            )  # Equal bases then share their clean logits.
            for chunk in batched(rows, _ROWS_PER_CHUNK, strict=False):
                chunk_logits = self._select_rows(logits, [indices[row, prefixes[row]] for row in chunk])
                log_probabilities = chunk_logits.float().log_softmax(-1)
                targets = self._engine.model.create_index_tensor(
                    [self._pairs[row].target[self._step] for row in chunk]
                )[:, None]
                for row, value in zip(
                    chunk, log_probabilities.gather(1, targets)[:, 0].tolist(), strict=True
                ):
                    self._log_probabilities[row] += value
                score_tokens(chunk, log_probabilities, targets)
        self._step += 1
        return logits[: len(requests)]

    def finish_scores(self) -> list[GradedScores]:
        """Score the target tokens beyond the longest greedy output, and return each pair's scores."""
        while any(self._step < len(pair.target) for pair in self._pairs):
            self.compute_next_logits([])
        return [
            GradedScores(
                _keep_finite(math.exp(log_probability)),
                _keep_finite(min(differences, default=math.nan)),
                _keep_finite(divergence) if pair.base.kind == "iso" else None,
            )
            for pair, log_probability, differences, divergence in zip(
                self._pairs, self._log_probabilities, self._differences, self._divergences, strict=True
            )
        ]

    def _score_cause_tokens(self, rows: Sequence[int], log_probabilities: Tensor, targets: Tensor) -> None:
        base_tokens = {
            index: contrast[1]
            for index, row in enumerate(rows)
            if (contrast := self._contrasts[row]) and contrast[0] == self._step
        }
        indices, tokens = list(base_tokens), list(base_tokens.values())
        differences = log_probabilities.gather(1, targets)[indices, 0] - log_probabilities[indices, tokens]
        for index, difference in zip(indices, differences.tolist(), strict=True):
            self._differences[rows[index]].append(difference)

    def _score_iso_tokens(self, rows: Sequence[int], log_probabilities: Tensor, targets: Tensor) -> None:
        """Add the divergence and the margin of each row. This overwrites `log_probabilities` at `targets`."""
        if self._clean_states is not None:
            divergences = self._compute_divergences(rows, log_probabilities, self._clean_states)
            for row, divergence in zip(rows, divergences.tolist(), strict=True):
                self._divergences[row] += divergence
        margins = log_probabilities.gather(1, targets)[:, 0]
        margins -= log_probabilities.scatter_(1, targets, -math.inf).amax(-1)
        for row, margin in zip(rows, margins.tolist(), strict=True):
            self._differences[row].append(margin)

    def _compute_divergences(
        self, rows: Sequence[int], log_probabilities: Tensor, clean_states: CleanStates
    ) -> Tensor:
        sequences = [self._pairs[row].base.tokens + self._pairs[row].target[: self._step] for row in rows]
        distinct_sequences = list(dict.fromkeys(sequences))
        states = torch.stack([clean_states[sequence] for sequence in distinct_sequences])
        clean = self._engine.compute_logits(states.to(log_probabilities.device)).float().log_softmax(-1)
        indices = list(map(distinct_sequences.index, sequences))
        terms = self._select_rows(clean, indices).sub_(log_probabilities)
        return terms.mul_(self._select_rows(clean.exp_(), indices)).sum(-1).clamp(min=0)

    def _select_rows(self, tensor: Tensor, rows: Sequence[int]) -> Tensor:
        """On a CPU, this is faster than `tensor[rows]`, because it copies whole rows."""
        return tensor.index_select(0, self._engine.model.create_index_tensor(rows))

    def _find_contrast(self, pair: Pair) -> tuple[int, int] | None:
        """Return the first index where the base's clean output differs from the target, and its token there.

        If only one of the two has an article, the output takes the target's wording, so that labels are compared.
        """
        target, output = pair.target, pair.base.output_tokens
        target_start, output_start = map(self._count_article_tokens, (target, output))
        if target_start != output_start:
            output = target[:target_start] + output[output_start:]
        return next(
            ((index, token) for index, token in enumerate(output[: len(target)]) if token != target[index]),
            None,
        )

    def _count_article_tokens(self, tokens: Tokens) -> int:
        """Return 1 if the first of `tokens` is an article and the second starts a new word, else 0."""
        decode = self._engine.model.tokenizer.decode
        return int(
            normalize_text(decode(tokens[:1]) + " ") in ARTICLES
            and normalize_text(decode(tokens[:2])).startswith(ARTICLES)
        )


def _keep_finite(value: float) -> float | None:
    return value if math.isfinite(value) else None
