"""Which trials can share passes through the model, and their division into groups. It imports no torch."""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

from mioe_engine.config.method_traits import get_method_traits
from mioe_engine.core.iteration import group_by
from mioe_engine.core.types import Trial
from mioe_engine.data.trial_data import get_data_key

DEFAULT_TRIALS_PER_PASS = 8
"""Larger groups save little more time per trial, and delay the first results."""


def get_batch_key(trial: Trial) -> Hashable:
    """Trials with equal keys are fitted together: they train on the same batches, or they share an autoencoder."""
    if is_trained(trial):
        return get_data_key(trial), frozenset(get_method_traits(trial.method).trains_on), trial.seed
    return replace(trial, variant=tuple((key, value) for key, value in trial.variant if key != "C"))


def is_trained(trial: Trial) -> bool:
    """Return whether `trial` trains through the model."""
    return bool(get_method_traits(trial.method).trains_on) and not trial.fitted_trial


def group_trials(
    trials: Sequence[Trial], trials_per_pass: int | None = None, worker_count: int = 1
) -> Iterator[list[Trial]]:
    """Divide `trials` into groups of at most `trials_per_pass` that have one `get_data_key`.

    Trials with one `get_batch_key` are separated only if they exceed a group. A group has at most one worker's
    fraction of the remaining trials, so groups shrink towards the end, and the workers finish at about the same time.
    """
    remaining_count = len(trials)
    for data_trials in group_by(trials, get_data_key).values():
        # Adjacent layers share the most blocks, and the autoencoders of one layer are cached.
        ordered = sorted(data_trials, key=lambda trial: (not is_trained(trial), trial.layers))
        batch_sets = list(group_by(ordered, get_batch_key).values())[::-1]
        while batch_sets:
            size = min(trials_per_pass or DEFAULT_TRIALS_PER_PASS, math.ceil(remaining_count / worker_count))
            group = batch_sets.pop()
            if len(group) > size:
                batch_sets.append(group[size:])
                group = group[:size]
            while batch_sets and len(group) + len(batch_sets[-1]) <= size:
                group += batch_sets.pop()
            remaining_count -= len(group)
            yield group
