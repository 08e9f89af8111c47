"""The replay engine, compared with the pyvene engine."""

import pytest
import torch
from torch.nn.functional import cross_entropy

from mioe_engine.core.types import METHOD_NAMES, PAPER_METHODS, Pair
from mioe_engine.engines.base import BatchTooLargeError, Intervention
from mioe_engine.engines.general_engine import GeneralEngine
from mioe_engine.engines.pyvene_engine import PyveneEngine
from mioe_engine.engines.replay.engine import ReplayEngine
from support import hooks
from support.models import (
    LARGE_CACHE_BYTES,
    build_mixed_pairs,
    create_active_patches,
    load_test_model,
)

pytestmark = pytest.mark.usefixtures("two_torch_threads")


@pytest.fixture(scope="module")
def smollm2():
    return load_test_model("HuggingFaceTB/SmolLM2-135M")


def compute_logits_and_gradients(engine, pairs, patches):
    logits = engine.compute_target_logits(pairs, patches)
    parameters = [parameter for patch in patches.values() for parameter in patch.parameters()]
    loss = cross_entropy(logits, torch.tensor([token for pair in pairs for token in pair.target]))
    return [logits, *(torch.autograd.grad(loss, parameters) if parameters else ())]


def assert_engines_match(model, method, layers, pair_count=7):
    pairs, patches = (
        build_mixed_pairs(model.tokenizer, pair_count),
        create_active_patches(model, method, layers),
    )
    actual_tensors = compute_logits_and_gradients(
        ReplayEngine(model, layers, LARGE_CACHE_BYTES), pairs, patches
    )
    expected_tensors = compute_logits_and_gradients(PyveneEngine(model), pairs, patches)
    for actual, expected in zip(actual_tensors, expected_tensors, strict=True):
        # An absolute tolerance alone would accept any small gradient, so a relative tolerance also applies.
        magnitude = expected.abs().max().item()
        assert (actual - expected).abs().max() <= min(1e-4, magnitude / 1000)


@pytest.mark.parametrize("layers", [(0,), (1,), (3,), (0, 1), (2, 3), (0, 1, 2, 3)], ids=str)
@pytest.mark.parametrize("method", METHOD_NAMES)
def test_replay_matches_pyvene_on_qwen3(random_qwen3_model, method, layers):
    assert_engines_match(random_qwen3_model, method, layers)


@pytest.mark.parametrize("layers", [(0,), (29,), (12, 13, 14, 15)], ids=str)
@pytest.mark.parametrize(
    "method",
    [
        pytest.param(method, marks=() if method == "mdas" else pytest.mark.slow)
        for method in (*PAPER_METHODS, "none", "full", "random")
    ],
)
def test_replay_matches_pyvene_on_smollm2(smollm2, method, layers):
    assert_engines_match(smollm2, method, layers, pair_count=3)


def test_replay_after_prefetch_runs_only_suffix_above_each_patched_layer(random_qwen3_model, monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 1)  # More threads add padding rows.
    prompt = build_mixed_pairs(random_qwen3_model.tokenizer)[3].base
    pairs = [Pair(prompt, prompt, (5,))]
    group = [Intervention(create_active_patches(random_qwen3_model, "das", (layer,))) for layer in (2, 1, 2)]
    engine = ReplayEngine(random_qwen3_model, (1, 2), LARGE_CACHE_BYTES)
    engine.prefetch_group_activations(pairs, group)
    block_calls = []
    with hooks.get_module(engine.model.network, 3, "mlp").register_forward_pre_hook(
        lambda module, inputs: block_calls.append(module)
    ):
        row_counts = hooks.count_rows_by_layer(
            random_qwen3_model, lambda: engine.compute_group_logits(pairs, group)
        )
    suffix_length = len(prompt.tokens) - prompt.site
    assert (row_counts, len(block_calls)) == ([0, 0, suffix_length, 3 * suffix_length], 1)


@pytest.mark.parametrize("engine_class", [ReplayEngine, GeneralEngine])
def test_group_over_memory_limit_is_rejected_before_any_patch(random_qwen3_model, engine_class):
    engine = engine_class(random_qwen3_model, (1,), LARGE_CACHE_BYTES, activation_bytes=4 * 10**6)
    pairs, calls = build_mixed_pairs(random_qwen3_model.tokenizer, 2), []
    group = [Intervention({1: lambda base, source: calls.append(base) or source})]
    engine.compute_group_logits(pairs, group)
    with pytest.raises(BatchTooLargeError, match="memory_gb"):
        engine.compute_group_logits(pairs, group * 40)
    assert len(calls) == 1


@torch.no_grad()
def test_patched_decoder_matches_hooks_for_branches_of_unequal_lengths(random_qwen3_model):
    """One long branch among short ones is split into several spans."""
    pairs, patches = build_mixed_pairs(random_qwen3_model.tokenizer, 1), {1: lambda base, source: source}
    long_branch = tuple(range(50, 90))
    branches = [long_branch, *[(*long_branch[:length], 7) for length in range(0, 40, 5)]]
    decode = ReplayEngine(random_qwen3_model, (1,), LARGE_CACHE_BYTES).create_patched_decoder(pairs, patches)
    expected = [
        hooks.compute_patched_logits(random_qwen3_model.network, pairs[0], patches, branch)[-1]
        for branch in branches
    ]
    actual = decode([(0, branch) for branch in branches])
    torch.testing.assert_close(actual, torch.stack(expected), atol=1e-4, rtol=0)
