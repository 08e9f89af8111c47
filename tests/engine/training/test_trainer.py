"""Gradient accumulation over micro-batches, compared with a full batch."""

from dataclasses import replace
from statistics import fmean

import pytest
import torch
from torch.nn.functional import cross_entropy

from mioe_engine import Study
from mioe_engine.engines.base import BatchTooLargeError, Intervention
from mioe_engine.engines.pyvene_engine import PyveneEngine
from mioe_engine.engines.replay.engine import ReplayEngine
from mioe_engine.training.trainer import Trainer
from mioe_engine.training.trial_state import TrialState
from support.hooks import compute_patched_logits
from support.models import LARGE_CACHE_BYTES, SLOT_BYTES, build_mixed_pairs, create_active_patches

LAYERS = (1, 2)


def create_trainer(engine, patches, step_count):
    trial = next(iter(patches.values())).trial
    state = TrialState(trial, Study(iso_weight=3, steps=step_count), engine.model.info)
    state.patches = patches
    return Trainer(engine, [state], pair_count=0)


def run_three_steps(engine, method):
    """Return the losses of three steps, the last step's gradients, and the maximum micro-batch size."""
    pairs = [
        replace(pair, base=replace(pair.base, relation="height")) if index % 2 else pair
        for index, pair in enumerate(build_mixed_pairs(engine.model.tokenizer, 9))
    ]
    patches = create_active_patches(engine.model, method, LAYERS)
    trainer = create_trainer(engine, patches, 3)
    batch_sizes = []
    with patches[1].register_forward_hook(lambda _, __, output: batch_sizes.append(len(output))):
        losses = torch.stack([trainer.run_step(pairs) for _ in range(3)])
    gradients = [parameter.grad.flatten() for patch in patches.values() for parameter in patch.parameters()]
    return losses, torch.cat(gradients), max(batch_sizes)


@pytest.mark.parametrize("method", ["mdas", "dbm", "oblique"])
@pytest.mark.parametrize(
    "create_limited_engine",
    [
        lambda model: ReplayEngine(model, LAYERS, LARGE_CACHE_BYTES, activation_bytes=1_200_000),
        lambda model: ReplayEngine(model, LAYERS, 200 * SLOT_BYTES),
        lambda model: PyveneEngine(model, activation_bytes=4_000_000),
    ],
    ids=["activations", "cache", "pyvene"],
)
def test_trainer_micro_batches_match_full_batch(random_qwen3_model, method, create_limited_engine):
    *expected, full_batch_size = run_three_steps(
        ReplayEngine(random_qwen3_model, LAYERS, LARGE_CACHE_BYTES), method
    )
    *actual, micro_batch_size = run_three_steps(create_limited_engine(random_qwen3_model), method)
    assert micro_batch_size < full_batch_size == 9
    torch.testing.assert_close(actual, expected, atol=1e-4, rtol=1e-3)


def test_trainer_retries_with_half_batch_after_backward_out_of_memory(random_qwen3_model):
    def raise_out_of_memory(gradient):
        raise torch.OutOfMemoryError

    class FailingBackwardEngine(ReplayEngine):
        def compute_group_logits(self, pairs, group):
            ((patches, site),) = group

            def apply_first_patch(base, source):
                patched = patches[1](base, source)
                if len(pairs) > 3:
                    # The hook runs after the second patch's gradient is computed, which must not be added twice.
                    patched.register_hook(raise_out_of_memory)
                return patched

            return super().compute_group_logits(
                pairs, [Intervention({**patches, 1: apply_first_patch}, site)]
            )

    expected = run_three_steps(ReplayEngine(random_qwen3_model, LAYERS, LARGE_CACHE_BYTES), "mdas")
    actual = run_three_steps(FailingBackwardEngine(random_qwen3_model, LAYERS, LARGE_CACHE_BYTES), "mdas")
    torch.testing.assert_close(actual, expected, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize(
    ("cache_bytes", "activation_bytes", "message"),
    [
        (10, None, "capacity is 0. Increase cache_gb"),
        (LARGE_CACHE_BYTES, 10, "limit is 5e-09 GB. Increase memory_gb"),
    ],
)
def test_trainer_raises_when_single_pair_exceeds_memory(
    random_qwen3_model, cache_bytes, activation_bytes, message
):
    with pytest.raises(BatchTooLargeError, match=message):
        run_three_steps(
            ReplayEngine(random_qwen3_model, LAYERS, cache_bytes, activation_bytes=activation_bytes), "mdas"
        )


@pytest.mark.parametrize("relations", [("instance_of", "height", "height"), ("instance_of",) * 3])
def test_trainer_returns_unweighted_cross_entropy_of_each_kind(random_qwen3_model, relations):
    pairs = [
        replace(pair, base=replace(pair.base, relation=relation))
        for pair, relation in zip(build_mixed_pairs(random_qwen3_model.tokenizer, 3), relations, strict=True)
    ]
    patches = create_active_patches(random_qwen3_model, "dbm", LAYERS)
    token_losses = {"cause": [], "iso": []}
    for pair in pairs:
        logits = compute_patched_logits(random_qwen3_model.network, pair, patches, pair.target[:-1])
        token_losses[pair.base.kind] += cross_entropy(
            logits[-len(pair.target) :], torch.tensor(pair.target), reduction="none"
        ).tolist()
    cause, iso = token_losses.values()
    penalty = sum(patch.penalty() for patch in patches.values()).item()
    total = (sum(cause) + 3 * sum(iso)) / (len(cause) + 3 * len(iso)) + penalty

    trainer = create_trainer(PyveneEngine(random_qwen3_model), patches, 1)
    assert trainer.run_step(pairs)[0].tolist() == pytest.approx(
        [total, fmean(cause), fmean(iso or [0])], abs=1e-4
    )


def test_trainer_gradients_match_autograd_through_hooks(random_qwen3_model):
    cause_pair, pair = build_mixed_pairs(random_qwen3_model.tokenizer, 2)
    pairs = [cause_pair, replace(pair, base=replace(pair.base, relation="height"))]
    patches = create_active_patches(random_qwen3_model, "dbm", LAYERS)
    cause, iso = (
        cross_entropy(
            compute_patched_logits(random_qwen3_model.network, pair, patches, pair.target[:-1])[
                -len(pair.target) :
            ],
            torch.tensor(pair.target),
            reduction="sum",
        )
        for pair in pairs
    )
    loss = (cause + 3 * iso) / (1 + 3 * 2) + sum(patch.penalty() for patch in patches.values())
    parameters = [patch.logits for patch in patches.values()]
    expected = torch.autograd.grad(loss, parameters)
    create_trainer(ReplayEngine(random_qwen3_model, LAYERS, LARGE_CACHE_BYTES), patches, 1).run_step(pairs)
    torch.testing.assert_close([parameter.grad for parameter in parameters], expected, atol=1e-5, rtol=1e-3)
