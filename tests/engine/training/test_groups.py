"""Trials that train in shared passes, compared with the same trials trained alone."""

import sys
from dataclasses import replace
from unittest.mock import patch

import pytest
import torch

from mioe_engine import Study, Trial, load_methods
from mioe_engine.core.events import Checkpoint
from mioe_engine.data.trial_data import TrialData
from mioe_engine.engines.base import BatchTooLargeError
from mioe_engine.engines.replay.engine import ReplayEngine
from mioe_engine.methods import METHODS
from mioe_engine.methods.subspace import MDAS
from mioe_engine.training.loop import create_trial_state, fit_trials
from mioe_engine.training.validation import compute_validation_probabilities
from support.hooks import compute_patched_logits
from support.models import LARGE_CACHE_BYTES, build_mixed_pairs
from support.resume_helpers import write_stateful_method

STUDY = Study(steps=4, batch_size=4, learning_rate=0.05)
# The method `stateful` uses dropout, so its losses depend on the RNG state.
TRIALS = [
    Trial("instance_of", "stateful", (2,)),
    Trial("instance_of", "stateful", (0, 1), variant=(("learning_rate", 0.01),)),
    Trial("instance_of", "mdas", (1,), 4, (("steps", 3), ("iso_weight", 3)), component="mlp"),
    Trial("instance_of", "mdbm", (1,), variant=(("mdbm_l1", 0.01),), position="subject"),
]


@pytest.fixture(scope="module", autouse=True)
def custom_methods(tmp_path_factory):
    with patch.dict(METHODS), patch.object(sys, "path", sys.path.copy()):
        load_methods(write_stateful_method(tmp_path_factory.mktemp("methods")))

        class DivergingMethod(MDAS, name="diverges"):
            def after_step(self, progress):
                self.basis.fill_(torch.nan)

        class RaisingMethod(MDAS, name="raises"):
            def forward(self, base, source):
                raise KeyError(torch.rand(1))

        yield
    sys.modules.pop("method_helpers", None)


@pytest.fixture(scope="module")
def engine(random_qwen3_model):
    return ReplayEngine(random_qwen3_model, range(3), LARGE_CACHE_BYTES, components=("residual", "mlp"))


@pytest.fixture(scope="module")
def data(engine):
    pairs = [
        replace(pair, base=replace(pair.base, relation="height")) if index % 2 else pair
        for index, pair in enumerate(build_mixed_pairs(engine.model.tokenizer, 7))
    ]
    return TrialData([], pairs, {})


def train_group(engine, data, trials, checkpoints=None):
    """Return the trained states, and each trial's checkpoint after each step."""
    messages = []
    states = [
        create_trial_state(trial, STUDY, engine.model.info, (checkpoints or {}).get(trial))
        for trial in trials
    ]
    fit_trials(engine, states, data, messages.append, checkpoint_seconds=0)
    saved = [message for message in messages if isinstance(message, Checkpoint)]
    return states, {trial: [item.snapshot for item in saved if item.trial == trial] for trial in trials}


@pytest.fixture(scope="module")
def solo_runs(engine, data):
    return [train_group(engine, data, [trial]) for trial in TRIALS]


def assert_matches_solo_runs(states, solo_runs):
    for actual, ([expected], _) in zip(states, solo_runs, strict=True):
        assert not actual.failure
        assert len(set(expected.history.losses)) == expected.study.steps
        for key, values in vars(expected.history).items():
            assert getattr(actual.history, key) == pytest.approx(values, abs=1e-4)


def test_fit_trials_in_shared_passes_matches_solo_runs(engine, data, solo_runs):
    rng_state = torch.get_rng_state()
    with patch.object(engine, "compute_group_logits", wraps=engine.compute_group_logits) as compute_logits:
        states, _ = train_group(engine, data, TRIALS)
    assert [len(call.args[1]) for call in compute_logits.call_args_list] == [4, 4, 4, 3]
    assert_matches_solo_runs(states, solo_runs)
    assert torch.get_rng_state().equal(rng_state)


def test_fit_trials_resumed_at_different_steps_matches_solo_runs(engine, data, solo_runs):
    steps = [2, 0, 3, 1]
    checkpoints = {
        trial: snapshots[trial][step - 1]
        for trial, step, (_, snapshots) in zip(TRIALS, steps, solo_runs, strict=True)
        if step
    }
    states, _ = train_group(engine, data, TRIALS, checkpoints)
    assert [state.resumed_steps for state in states] == steps
    assert_matches_solo_runs(states, solo_runs)


def test_fit_trials_isolates_diverging_and_raising_trials(engine, data, solo_runs):
    faulty_trials = [Trial("instance_of", method, (0,), 4) for method in ("diverges", "raises")]
    (diverging, raising, *states), snapshots = train_group(engine, data, faulty_trials + TRIALS)
    assert (diverging.failure.kind, raising.failure.kind) == ("diverged", "error")
    assert "the loss is nan at step 2" in diverging.failure.cause
    assert [len(snapshots[trial]) for trial in faulty_trials] == [1, 0]
    assert_matches_solo_runs(states, solo_runs)


def test_fit_trials_splits_group_that_exceeds_memory_once(engine, data, solo_runs):
    compute_logits, group_sizes = engine.compute_group_logits, []

    def compute_logits_of_small_group(pairs, group):
        group_sizes.append(len(group))
        if len(group) > 2:
            raise BatchTooLargeError("too large")
        return compute_logits(pairs, group)

    with patch.object(engine, "compute_group_logits", compute_logits_of_small_group):
        states, _ = train_group(engine, data, TRIALS)
    assert group_sizes == [4, 2, 2, 2, 2, 2, 2, 2, 1]
    assert_matches_solo_runs(states, solo_runs)


def test_fit_trials_divides_elapsed_time_among_trials_by_depth(engine, data):
    trials = [Trial("instance_of", "mdas", (layer,), 4) for layer in (0, 2)]
    states = [create_trial_state(trial, STUDY, engine.model.info) for trial in trials]
    for state in states:
        state.seconds = 0

    def count_passes():
        return float(compute_logits.call_count)

    with (
        patch.object(engine, "compute_group_logits", wraps=engine.compute_group_logits) as compute_logits,
        patch("time.perf_counter", count_passes),
    ):
        fit_trials(engine, states, data)
    depths = [engine.model.info.layers, engine.model.info.layers - 2]
    assert [state.seconds for state in states] == pytest.approx([4 * depth / sum(depths) for depth in depths])


def test_validation_probability_matches_hooks_and_ignores_test_pairs(engine, data):
    splits = ["entity_val"] * 3 + ["entity_test"] * 4
    pairs = [
        replace(pair, base=replace(pair.base, split=split), target=pair.target[:2])
        for pair, split in zip(data.training_pairs, splits, strict=True)
    ]
    states = [
        create_trial_state(Trial("instance_of", "mdas", (layer,), 16), STUDY, engine.model.info)
        for layer in (0, 2)
    ]
    expected = []
    for state in states:
        probabilities = [
            compute_patched_logits(engine.model.network, pair, state.patches, pair.target[:-1])[
                -len(pair.target) :
            ]
            .softmax(-1)[range(len(pair.target)), pair.target]
            .prod()
            .item()
            for pair in pairs[:3]
        ]
        expected.append(((probabilities[0] + probabilities[2]) / 2 + probabilities[1]) / 2)
    actual = compute_validation_probabilities(engine, states, TrialData([], [], dict(enumerate(pairs))))
    assert actual == pytest.approx(expected, rel=1e-3)
