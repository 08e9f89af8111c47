"""Fitting the patches of trials that read the same batches: `Method.fit_vectors`, followed by the training loop."""

import math
import random
from collections.abc import Iterator, Mapping, Sequence
from itertools import batched, islice

import torch

from mioe_engine.config.study import Study
from mioe_engine.core.events import Event, MessageCallback, ProgressCallback, ignore_progress
from mioe_engine.core.types import ModelInfo, Pair, Trial
from mioe_engine.data.trial_data import TrialData
from mioe_engine.engines.base import Engine
from mioe_engine.methods import METHODS
from mioe_engine.methods.base import Method
from mioe_engine.methods.custom.validation import validate_patch
from mioe_engine.methods.redirected import wrap_patch
from mioe_engine.training.checkpointing import Checkpointer, build_module_dict, load_checkpoint
from mioe_engine.training.failures import DivergedError
from mioe_engine.training.trainer import Trainer
from mioe_engine.training.trial_state import TrialState, list_active_states, record_seconds

_PAIRS_PER_PREFETCH = 512


def create_patches(trial: Trial, study: Study, model: ModelInfo) -> dict[int, Method]:
    """Create an unfitted patch per layer of `trial`. Initialization runs on the CPU, so it is device-independent."""
    method = METHODS[trial.method]
    return {
        layer: wrap_patch(method.create_for_layer(layer, model.width, trial, study), trial)
        .to(model.device)
        .eval()
        for layer in trial.layers
    }


def create_trial_state(
    trial: Trial, study: Study, model: ModelInfo, checkpoint: bytes | None = None
) -> TrialState:
    """Return the state of `trial` with unfitted patches, or as `checkpoint` has it."""
    state = TrialState(trial, study, model)
    with record_seconds([state]), state.activate():
        state.patches = create_patches(trial, state.study, model)
        if checkpoint is not None:
            load_checkpoint(state, checkpoint)
    return state


def fit_trials(
    engine: Engine,
    states: Sequence[TrialState],
    data: TrialData,
    send_message: MessageCallback = ignore_progress,
    checkpoint_seconds: float | None = None,
    step_fraction: float = 1.0,
) -> None:
    """Fit the patches of `states`, which must have one `get_batch_key`, to `data`.

    With a `step_fraction` below 1, stop after that fraction of each trial's steps, and send a checkpoint.
    """
    for state in list_active_states(states):
        if METHODS[state.trial.method].fits_vectors and not state.saved_state:
            with record_seconds([state]):
                _fit_vectors(engine, state, data, send_message)
    if not (kinds := METHODS[states[0].trial.method].trains_on):
        return
    pairs = data.get_training_pairs(kinds)
    with record_seconds(states):
        trainer = Trainer(engine, states, len(pairs))
    checkpointer = Checkpointer(trainer.optimizers, send_message, checkpoint_seconds)
    stop_steps = {
        state: math.ceil(step_fraction * optimizer.step_count)
        for state, optimizer in trainer.optimizers.items()
    }
    for group in _run_steps(engine, trainer, _iter_batches(pairs, states[0].study), stop_steps):
        for state in list_active_states(group):
            step_count, loss = trainer.optimizers[state].step_count, state.history.losses[-1]
            send_message(Event("train", state.completed_steps, step_count, state.trial, loss))
        if checkpointer.is_due:
            checkpointer.save_checkpoints()
    if step_fraction < 1:
        checkpointer.save_checkpoints()
    for state in list_active_states(states):
        with state.activate():
            build_module_dict(state.patches).eval().zero_grad()


def _fit_vectors(engine: Engine, state: TrialState, data: TrialData, progress: ProgressCallback) -> None:
    trial, targets_only = state.trial, METHODS[state.trial.method].targets_only
    prompts = [prompt for prompt in data.prompts if prompt.kind == "cause" or not targets_only]
    classes = [prompt.classes[0] for prompt in prompts for _ in prompt.get_positions(trial.position)]
    for index, (layer, patch) in enumerate(state.patches.items()):
        progress(Event("fit", index, len(state.patches), trial))
        vectors = engine.get_activations(prompts, layer, trial.site)
        with state.activate():
            patch.fit_vectors(vectors, classes.copy())
            validate_patch(patch)
        if state.failure:
            return


def _run_steps(
    engine: Engine, trainer: Trainer, batches: Iterator[list[Pair]], stop_steps: Mapping[TrialState, int]
) -> Iterator[list[TrialState]]:
    """Train each trial up to its stop step. Yield the trials that advanced each time that losses are read.

    A trial that resumed at a later step than the others joins them when they reach it.
    """
    batch_index = 0
    while pending := [s for s in list_active_states(stop_steps) if s.completed_steps < stop_steps[s]]:
        start = min(state.completed_steps for state in pending)
        group = [state for state in pending if state.completed_steps == start]
        # The group is constant until a trial joins or stops.
        stop = min(stop_steps[state] if state in group else state.completed_steps for state in pending)
        stop = min(stop, start + max(1, _PAIRS_PER_PREFETCH // group[0].study.batch_size))
        next_batches, batch_index = list(islice(batches, start - batch_index, stop - batch_index)), stop
        with record_seconds(group):
            engine.prefetch_group_activations(
                [pair for batch in next_batches for pair in batch], [state.intervention for state in group]
            )
        # Reading a loss synchronizes with the GPU. Deferring it lets the CPU prepare the next step meanwhile.
        steps_per_read = len(next_batches) if engine.model.device.type == "cuda" else 1
        for read_batches in batched(next_batches, steps_per_read, strict=False):
            if not (group := list_active_states(group)):
                break
            with record_seconds(group):
                losses = torch.stack([trainer.run_step(batch, group) for batch in read_batches], 1).tolist()
            for state, state_losses in zip(group, losses, strict=True):
                with state.activate():
                    for batch, step_losses in zip(read_batches, state_losses, strict=True):
                        _record_step(state, batch, *step_losses)
            yield group


def _record_step(
    state: TrialState, batch: Sequence[Pair], loss: float, cause_loss: float, iso_loss: float
) -> None:
    history, kinds = state.history, {pair.base.kind for pair in batch}
    history.losses.append(loss)
    if not math.isfinite(loss):
        raise DivergedError(f"the loss is {loss} at step {len(history.losses):,}")
    history.cause_losses.append(cause_loss if "cause" in kinds else None)
    history.iso_losses.append(iso_loss if "iso" in kinds else None)
    history.training_pairs += len(batch)


def _iter_batches(pairs: Sequence[Pair], study: Study) -> Iterator[list[Pair]]:
    """Yield batches of `pairs` indefinitely, reshuffling for each epoch."""
    rng = random.Random(study.seed)
    while pairs:
        shuffled_pairs = rng.sample(pairs, len(pairs))
        for start in range(0, len(shuffled_pairs), study.batch_size):
            yield shuffled_pairs[start : start + study.batch_size]
