"""The inputs of `Method.fit_vectors`, and the losses that `fit_trials` records."""

from dataclasses import replace
from unittest.mock import patch

import pytest
import torch

from mioe_engine import Study, Trial
from mioe_engine.core.events import Checkpoint
from mioe_engine.data.tokenization import encode_prompts
from mioe_engine.data.trial_data import TrialData
from mioe_engine.engines.pyvene_engine import PyveneEngine
from mioe_engine.methods import METHODS
from mioe_engine.training.checkpointing import build_module_dict
from mioe_engine.training.loop import create_patches, create_trial_state, fit_trials
from mioe_engine.training.serialization import deserialize_training_state, serialize_training_state
from support.models import build_mixed_pairs, build_row

MDAS_TRIAL = Trial("instance_of", "mdas", (1,), 4, position="subject")
STUDY = Study(steps=4, batch_size=1)


@pytest.fixture(scope="module")
def engine(random_qwen3_model):
    return PyveneEngine(random_qwen3_model)


@pytest.fixture(scope="module")
def data(engine):
    cause_pair, pair = build_mixed_pairs(engine.model.tokenizer, 2)
    return TrialData([], [cause_pair, replace(pair, base=replace(pair.base, relation="height"))], {})


@pytest.fixture(scope="module")
def reference_run(engine, data):
    """The result of an uninterrupted fit, and its checkpoint after step 2."""
    messages, state = [], create_trial_state(MDAS_TRIAL, STUDY, engine.model.info)
    fit_trials(engine, [state], data, messages.append, checkpoint_seconds=0)
    return state.history, [message.snapshot for message in messages if isinstance(message, Checkpoint)][1]


def resume_trial(engine, data, snapshot):
    state = create_trial_state(MDAS_TRIAL, STUDY, engine.model.info, snapshot)
    fit_trials(engine, [state], data)
    assert state.resumed_steps == 2
    return state.history


def test_fit_trials_passes_every_subject_token_with_its_class(engine):
    tokenizer, network = engine.model.tokenizer, engine.model.network
    subjects = {"river": "the Nile", "metal": "tin"}
    prompts = encode_prompts(
        tokenizer, [build_row(subject, "So:{subject} is", [name]) for name, subject in subjects.items()]
    )
    with patch.object(METHODS["means"], "fit_vectors") as fit_vectors:
        trial = Trial("instance_of", "means", (2,), component="mlp", position="subject")
        fit_trials(engine, [create_trial_state(trial, STUDY, engine.model.info)], TrialData(prompts, [], {}))

    outputs, expected_classes, prefix_length = [], [], len(tokenizer.encode("So:"))
    with network.model.layers[2].mlp.register_forward_hook(
        lambda _, __, output: outputs.append(output[0, prefix_length:])
    ):
        for name, subject in subjects.items():
            network(torch.tensor([tokenizer.encode(f"So:{subject}")]))
            expected_classes += [name] * len(outputs[-1])
    vectors, classes = fit_vectors.call_args.args
    assert len(subjects) < len(classes)
    assert classes == expected_classes
    torch.testing.assert_close(vectors, torch.cat(outputs), atol=1e-4, rtol=0)


def test_fit_trials_records_none_for_kind_absent_from_batch(reference_run):
    result, _ = reference_run
    assert result.cause_losses.count(None) == result.iso_losses.count(None) == 2
    losses = [cause or iso for cause, iso in zip(result.cause_losses, result.iso_losses, strict=True)]
    assert losses == pytest.approx(result.losses)


def test_fit_trials_restores_kind_losses_from_checkpoint(engine, data, reference_run):
    expected, snapshot = reference_run
    actual = resume_trial(engine, data, snapshot)
    assert (actual.cause_losses, actual.iso_losses) == (expected.cause_losses, expected.iso_losses)


def test_fit_trials_resumes_checkpoint_without_kind_losses(engine, data, reference_run):
    expected, snapshot = reference_run
    patches = build_module_dict(create_patches(MDAS_TRIAL, STUDY, engine.model.info))
    state = deserialize_training_state(snapshot, patches, engine.model.device)
    del state["cause_losses"], state["iso_losses"], patches["1"].layer_index
    actual = resume_trial(engine, data, serialize_training_state(patches, state))
    assert actual.losses == expected.losses
    assert actual.cause_losses == [None, None, *expected.cause_losses[2:]]
    assert actual.iso_losses == [None, None, *expected.iso_losses[2:]]
