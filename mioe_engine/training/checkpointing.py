"""Time-based checkpoints of the trials that train together, and resumption from a checkpoint."""

import time
from collections.abc import Mapping
from contextlib import suppress

import torch
from torch import nn

from mioe_engine.core.events import Checkpoint, Event, MessageCallback
from mioe_engine.methods.base import Method
from mioe_engine.storage import checkpoint_store
from mioe_engine.training.serialization import (
    SerializationError,
    deserialize_training_state,
    serialize_training_state,
)
from mioe_engine.training.trainer import TrialOptimizer
from mioe_engine.training.trial_state import LossHistory, TrialState, list_active_states

_MAX_TIME_FRACTION = 0.01
_MAX_BYTES_PER_SECOND = 2e6


def build_module_dict(patches: Mapping[int, Method]) -> nn.ModuleDict:
    return nn.ModuleDict({str(layer): patch for layer, patch in patches.items()})


def load_checkpoint(state: TrialState, snapshot: bytes) -> None:
    """Restore the newly created `state` from `snapshot`, unless that is unusable."""
    with suppress(SerializationError):
        device = torch.device(state.model.device)
        saved_state = deserialize_training_state(snapshot, build_module_dict(state.patches), device)
        losses = saved_state["losses"]
        state.history = LossHistory(
            losses,
            # An older checkpoint has only the total loss.
            cause_losses=saved_state.get("cause_losses", [None] * len(losses)),
            iso_losses=saved_state.get("iso_losses", [None] * len(losses)),
            training_pairs=saved_state["training_pairs"],
        )
        state.saved_state, state.resumed_steps = saved_state, len(losses)
        state.seconds += saved_state["seconds"]


class Checkpointer:
    """Sends one checkpoint per trial of `optimizers`, all at the same step, so that they also resume together.

    Without `interval_seconds`, the interval satisfies `_MAX_TIME_FRACTION` and `_MAX_BYTES_PER_SECOND` for the group.
    """

    def __init__(
        self,
        optimizers: Mapping[TrialState, TrialOptimizer],
        send_message: MessageCallback,
        interval_seconds: float | None,
    ) -> None:
        self._optimizers, self._send_message = optimizers, send_message
        self._interval_seconds = interval_seconds
        self._saved_steps = {state: state.completed_steps for state in optimizers}
        """The step of each trial's latest checkpoint. A trial that cannot be serialized is removed."""
        self._schedule_next_save(save_seconds=0)

    @property
    def is_due(self) -> bool:
        return time.perf_counter() >= self._next_save_time

    def save_checkpoints(self) -> None:
        """Send a checkpoint of each trial that has advanced. Warn once about one that cannot be serialized."""
        start_time = time.perf_counter()
        for state in list_active_states(self._saved_steps):
            if state.completed_steps > self._saved_steps[state]:
                self._save_checkpoint(state)
        self._schedule_next_save(time.perf_counter() - start_time)

    def _save_checkpoint(self, state: TrialState) -> None:
        # These keys are part of the checkpoint format. The batch order is derived from the seed.
        saved_state = vars(state.history) | self._optimizers[state].get_state()
        saved_state |= {"random": state.rng_states, "seconds": state.seconds}
        try:
            snapshot = serialize_training_state(build_module_dict(state.patches), saved_state)
        except SerializationError as error:
            del self._saved_steps[state]
            warning = f"Checkpoints are disabled for trial {state.trial.name}: {error}."
            self._send_message(Event("note", 0, 1, note=warning))
            return
        self._saved_steps[state] = state.completed_steps
        self._send_message(Checkpoint(state.trial, snapshot))

    def _schedule_next_save(self, save_seconds: float) -> None:
        default_interval = max(
            checkpoint_store.MIN_SAVE_INTERVAL_SECONDS,
            save_seconds / _MAX_TIME_FRACTION,
            sum(state.memory_bytes for state in self._saved_steps) / _MAX_BYTES_PER_SECOND,
        )
        interval = default_interval if self._interval_seconds is None else self._interval_seconds
        self._next_save_time = time.perf_counter() + interval
