"""The state that a trial keeps to itself while it shares passes through the model with other trials."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import torch
from torch import Tensor

from mioe_engine.config.study import Study
from mioe_engine.core.events import Failure
from mioe_engine.core.types import ModelInfo, Trial
from mioe_engine.engines.base import Intervention
from mioe_engine.methods.base import Method
from mioe_engine.methods.custom.validation import wrap_user_errors
from mioe_engine.training.failures import DivergedError, classify_failure, is_memory_error
from mioe_ontologies.errors import InputError

# A parameter, its gradient and AdamW's two moments.
_TENSORS_PER_PARAMETER = 4


@dataclass
class LossHistory:
    losses: list[float] = field(default_factory=list)
    """The loss of each optimizer step."""
    cause_losses: list[float | None] = field(default_factory=list)
    """The mean cross-entropy of each step's Cause target tokens. None if there were none, or it was not recorded."""
    iso_losses: list[float | None] = field(default_factory=list)
    training_pairs: int = 0


class TrialState:
    """A trial's patches, RNG state, losses, duration and failure. `patches` is empty until it is assigned."""

    def __init__(self, trial: Trial, study: Study, model: ModelInfo) -> None:
        self.trial, self.study, self.model = trial, study.apply_trial_overrides(trial), model
        self.patches: dict[int, Method] = {}
        self.history = LossHistory()
        self.failure: Failure | None = None
        self.seconds = 0.0
        """Includes the checkpointed part of previous attempts."""
        self.saved_state: dict[str, Any] | None = None
        """The training state of a loaded checkpoint, until training resumes from it."""
        self.resumed_steps = 0
        device = torch.device(model.device)
        self._generators = [torch.default_generator]
        if device.type == "cuda":
            torch.cuda.init()
            self._generators.append(torch.cuda.default_generators[device.index])
        self.reset_rng()

    @property
    def completed_steps(self) -> int:
        return len(self.history.losses)

    @property
    def intervention(self) -> Intervention:
        """The patches, each wrapped in `activate`. After a failure, they return the base, so a pass can finish."""
        return Intervention(
            {layer: partial(self._apply_patch, layer) for layer in self.patches}, self.trial.site
        )

    @property
    def memory_bytes(self) -> int:
        """The size of the patches while they are fitted."""
        return sum(
            _TENSORS_PER_PARAMETER * sum(parameter.nbytes for parameter in patch.parameters())
            + sum(buffer.nbytes for buffer in patch.buffers())
            for patch in self.patches.values()
        )

    def reset_rng(self) -> None:
        self.rng_states = [
            torch.Generator(generator.device).manual_seed(self.study.seed).get_state()
            for generator in self._generators
        ]

    @contextmanager
    def activate(self) -> Iterator[None]:
        """Run this trial's code with its own state in torch's default RNGs, and store an exception in `failure`.

        A memory error propagates, because the other trials of the group may have caused it.
        """
        outer_states = self._swap_rng_states(self.rng_states)
        try:
            yield
        except Exception as error:
            if is_memory_error(error):
                raise
            self._record_error(error)
        finally:
            self.rng_states = self._swap_rng_states(outer_states)

    def _record_error(self, error: Exception) -> None:
        operation = f"Method {self.trial.method!r}"
        try:
            with wrap_user_errors(operation):
                raise error
        except InputError as wrapped_error:
            self.failure = self.failure or classify_failure(wrapped_error, operation)

    def _swap_rng_states(self, rng_states: Sequence[Tensor]) -> list[Tensor]:
        previous_states = [generator.get_state() for generator in self._generators]
        for generator, rng_state in zip(self._generators, rng_states, strict=True):
            generator.set_state(rng_state)
        return previous_states

    def _apply_patch(self, layer: int, base: Tensor, source: Tensor) -> Tensor:
        if not self.failure:
            with self.activate():
                patched: Tensor = self.patches[layer](base, source)
                # Non-finite vectors would be scored as ordinary misses. In training, the loss reveals them.
                if not torch.is_grad_enabled() and not patched.isfinite().all():
                    raise DivergedError("its patched vectors are not finite")
                return patched
        return base


def list_active_states(states: Iterable[TrialState]) -> list[TrialState]:
    return [state for state in states if not state.failure]


@contextmanager
def record_seconds(states: Sequence[TrialState]) -> Iterator[None]:
    """Divide the block's duration among `states`, in proportion to the blocks that each replays."""
    start_time = time.perf_counter()
    yield
    seconds = time.perf_counter() - start_time
    depths = [state.model.layers - state.trial.layers[0] for state in states]
    for state, depth in zip(states, depths, strict=True):
        state.seconds += seconds * depth / sum(depths)
