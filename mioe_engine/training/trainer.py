"""One optimizer step for each trial of a group, in shared passes through the model."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from mioe_engine.core.types import KINDS, Pair
from mioe_engine.engines.base import Engine, map_batches
from mioe_engine.models.device import copy_to_device
from mioe_engine.training.trial_state import TrialState, list_active_states


class TrialOptimizer:
    """The optimizer and the schedule of one trial. It restores them from `state.saved_state`, if that is set."""

    def __init__(self, state: TrialState, step_count: int) -> None:
        self._state, self.step_count = state, step_count
        # `patch.train()` can normalize parameters. A resumed patch must not be normalized twice.
        restored_values = {
            parameter: parameter.detach().clone()
            for patch in state.patches.values()
            for parameter in patch.parameters()
            if state.saved_state
        }
        groups = [group for patch in state.patches.values() for group in patch.train().parameter_groups()]
        for parameter, value in restored_values.items():
            parameter.data = value
        self._optimizer = torch.optim.AdamW(groups, weight_decay=0.0)
        is_linear = state.study.schedule == "linear"
        self._scheduler = torch.optim.lr_scheduler.LambdaLR(
            self._optimizer, lambda step: 1 - step / step_count if is_linear else 1.0
        )
        if state.saved_state:
            self._optimizer.load_state_dict(state.saved_state["optimiser"])
            self._scheduler.load_state_dict(state.saved_state["schedule"])

    @property
    def parameters(self) -> list[Tensor]:
        groups = self._optimizer.param_groups
        return [parameter for group in groups for parameter in group["params"] if parameter.requires_grad]

    def get_state(self) -> dict[str, Any]:
        # These keys are part of the checkpoint format.
        return {"optimiser": self._optimizer.state_dict(), "schedule": self._scheduler.state_dict()}

    def clear_gradients(self) -> None:
        for group in self._optimizer.param_groups:
            for parameter in group["params"]:
                parameter.grad = None

    @torch.no_grad()
    def apply_gradients(self) -> None:
        self._optimizer.step()
        self._scheduler.step()
        for patch in self._state.patches.values():
            patch.after_step(min(1.0, self._scheduler.last_epoch / max(1, self.step_count - 1)))


class Trainer:
    """Trains the patches of `states` by backpropagating the target tokens' cross-entropy through the frozen model.

    `pair_count` is the size of an epoch. An exception in a trial's own code sets its `failure`, and is not raised.
    """

    def __init__(self, engine: Engine, states: Sequence[TrialState], pair_count: int) -> None:
        self._engine, self._trials_per_pass = engine, len(states)
        self.optimizers: dict[TrialState, TrialOptimizer] = {}
        for state in list_active_states(states):
            with state.activate():
                self.optimizers[state] = TrialOptimizer(state, state.study.count_training_steps(pair_count))
            if state.saved_state:
                state.rng_states, state.saved_state = state.saved_state["random"], None

    def run_step(self, batch: Sequence[Pair], states: Sequence[TrialState] | None = None) -> Tensor:
        """Run one optimizer step for each of `states`, which defaults to all.

        If they do not fit in one pass, use several. If one trial does not fit, use micro-batches.
        Return three values per trial, on the device: the loss, and the mean cross-entropy of the Cause and of the Iso
        target tokens, without `iso_weight` or a penalty. A kind that is not in `batch` has 0.
        """
        states = list(self.optimizers) if states is None else states

        def run_trials(indices: slice) -> list[Tensor]:
            group = states[indices]
            for state in group:
                self.optimizers[state].clear_gradients()
            self._trials_per_pass = indices.stop - indices.start
            if len(group) > 1:
                return [self._run_pass(group, batch, slice(None))]
            losses = map_batches(lambda rows: [self._run_pass(group, batch, rows)], len(batch), len(batch))
            return [torch.stack(list(losses)).sum(0)]

        losses = torch.cat(list(map_batches(run_trials, len(states), self._trials_per_pass)))
        for state in list_active_states(states):
            with state.activate():
                self.optimizers[state].apply_gradients()
        return losses

    def _run_pass(self, states: Sequence[TrialState], batch: Sequence[Pair], rows: slice) -> Tensor:
        """Add the gradients of the pairs `batch[rows]`, and return their part of the values of `run_step`."""
        pairs, model = batch[rows], self._engine.model
        targets = model.create_index_tensor([token for pair in pairs for token in pair.target])
        weights = copy_to_device(_build_token_weights(states, batch, pairs), targets.device)
        logits = self._engine.compute_group_logits(pairs, [state.intervention for state in states])
        losses, logit_gradients = _compute_cross_entropies(logits.detach(), targets, weights)
        outputs, output_gradients = [logits], [logit_gradients]
        for index, state in enumerate(states):
            if (penalty := _compute_penalty(state, batch, pairs)) is not None:
                losses[index, 0] += penalty.detach()
                outputs.append(penalty)
                output_gradients.append(torch.ones_like(penalty))
        self._accumulate_gradients(list_active_states(states), outputs, output_gradients)
        return losses

    def _accumulate_gradients(
        self, states: Sequence[TrialState], outputs: Sequence[Tensor], output_gradients: Sequence[Tensor]
    ) -> None:
        """Add the gradients atomically, so that a backward pass can be retried after a memory error."""
        if not states:
            return
        parameters = [parameter for state in states for parameter in self.optimizers[state].parameters]
        roots = {
            output: gradient
            for output, gradient in zip(outputs, output_gradients, strict=True)
            if output.requires_grad
        }
        gradients = torch.autograd.grad(list(roots), parameters, list(roots.values()), allow_unused=True)
        leaves = {
            parameter: gradient
            for parameter, gradient in zip(parameters, gradients, strict=True)
            if gradient is not None
        }
        torch.autograd.backward(list(leaves), list(leaves.values()))


def _build_token_weights(
    states: Sequence[TrialState], batch: Sequence[Pair], pairs: Sequence[Pair]
) -> Tensor:
    """Return the weight of each target token of `pairs` in the values of `run_step`: [trial, token, value]."""
    token_counts = Counter(pair.base.kind for pair in batch for _ in pair.target)
    counts = [token_counts[kind] for kind in KINDS]
    coefficients = [
        [[1 / total, 1 / max(1, counts[0]), 0], [iso_weight / total, 0, 1 / max(1, counts[1])]]
        for iso_weight in (state.study.iso_weight for state in states)
        for total in [counts[0] + iso_weight * counts[1]]
    ]
    kind_indices = [int(pair.base.kind == "iso") for pair in pairs for _ in pair.target]
    return torch.tensor(coefficients, dtype=torch.float32)[:, kind_indices]


def _compute_cross_entropies(logits: Tensor, targets: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
    """Return each trial's weighted sums of cross-entropies, and the gradient of the first sum for `logits`.

    Autograd would allocate three tensors of the size of `logits`. This allocates one.
    """
    log_probabilities = logits.log_softmax(-1, dtype=torch.float32)
    indices, loss_weights = targets[None, :, None].expand(len(logits), -1, -1), weights[..., :1]
    losses = -(log_probabilities.gather(-1, indices) * weights).sum(1)
    gradients = log_probabilities.exp_().mul_(loss_weights).scatter_add_(-1, indices, -loss_weights)
    return losses, gradients.to(logits.dtype)


def _compute_penalty(state: TrialState, batch: Sequence[Pair], pairs: Sequence[Pair]) -> Tensor | None:
    """Return the part of the penalty of `state` for `pairs`, by their patched tokens. None if there is none."""
    if not state.failure:
        with state.activate():
            penalty = sum(patch.penalty() for patch in state.patches.values())
            if isinstance(penalty, Tensor) or penalty:
                if len(pairs) < len(batch):
                    pair_tokens, batch_tokens = (
                        sum(len(pair.base.get_positions(state.trial.position)) for pair in part)
                        for part in (pairs, batch)
                    )
                    penalty = penalty * pair_tokens / batch_tokens
                return torch.as_tensor(penalty).reshape(())
    return None
