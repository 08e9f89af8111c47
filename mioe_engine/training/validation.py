"""The validation score by which `search = "halving"` compares partly trained trials."""

from collections.abc import Sequence
from statistics import fmean

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from mioe_engine.core.iteration import group_by
from mioe_engine.core.scores import compute_macro_mean, round_score
from mioe_engine.core.types import Pair
from mioe_engine.data.trial_data import TrialData
from mioe_engine.engines.base import Engine, map_batches
from mioe_engine.training.trial_state import TrialState

# A pass holds one logit per trial, target token and vocabulary entry.
_TRIAL_PAIRS_PER_PASS = 256


@torch.no_grad()
def compute_validation_probabilities(
    engine: Engine, states: Sequence[TrialState], data: TrialData
) -> list[float | None]:
    """Return each trial's probability of the validation targets, averaged as the hits are for Disentangle.

    Unlike hits, it separates trials that change no answer yet, and it needs no decoding. None without validation pairs.
    """
    pairs = [pair for pair in data.held_out_pairs.values() if pair.base.split.endswith("_val")]
    if not pairs:
        return [None] * len(states)
    group = [state.intervention for state in states]

    def score_batch(rows: slice) -> Sequence[Tensor]:
        batch = pairs[rows]
        targets = engine.model.create_index_tensor([token for pair in batch for token in pair.target])
        losses = [
            cross_entropy(logits.float(), targets, reduction="none")
            for logits in engine.compute_group_logits(batch, group)
        ]
        pair_losses = torch.stack(losses).cpu().split([len(pair.target) for pair in batch], dim=1)
        return [(-token_losses.sum(1)).exp().nan_to_num(0) for token_losses in pair_losses]

    batch_size = max(1, _TRIAL_PAIRS_PER_PASS // len(states))
    probabilities = torch.stack(list(map_batches(score_batch, len(pairs), batch_size)), dim=1)
    return [_average_probabilities(pairs, row) for row in probabilities.tolist()]


def _average_probabilities(pairs: Sequence[Pair], probabilities: Sequence[float]) -> float:
    """Average within each base template, then within each setting and kind, and then over those."""
    cells = group_by(
        zip(pairs, probabilities, strict=True), lambda item: (item[0].base.split, item[0].base.kind)
    )
    return round_score(
        fmean(
            compute_macro_mean([((pair.base.relation, pair.base.template), value) for pair, value in cell])
            for cell in cells.values()
        )
    )
