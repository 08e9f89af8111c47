"""Cache eviction and spilling, which may cost time but must not change results."""

import errno
import io
import tempfile

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from mioe_engine.engines.base import Intervention
from mioe_engine.engines.replay.engine import ReplayEngine
from support.hooks import compute_target_logits, count_processed_tokens
from support.models import (
    LARGE_CACHE_BYTES,
    SLOT_BYTES,
    build_mixed_pairs,
    create_active_patches,
    load_test_model,
)

OPERATIONS = st.sampled_from(["logits", "activations", "clean", "patched"])


@settings(max_examples=25)
@given(
    st.lists(st.tuples(st.lists(st.integers(0, 19), min_size=1, max_size=2), OPERATIONS), max_size=8),
    st.sampled_from([0, 40, 5000]),
)
@torch.no_grad()
def test_prefix_cache_eviction_and_spill_preserve_outputs(random_qwen3_model, calls, spill_slot_count):
    pairs, patches = (
        build_mixed_pairs(random_qwen3_model.tokenizer, 20),
        create_active_patches(random_qwen3_model, "das", (1,)),
    )

    def run_operation(engine, batch, operation):
        if operation == "logits":
            return engine.compute_target_logits(batch, patches)
        if operation == "activations":
            engine.prefetch_group_activations(pairs[:5], [Intervention(patches)])
            return engine.get_activations([pair.source for pair in batch], 1)
        if operation == "clean":
            compute_logits = engine.create_clean_decoder([pair.base for pair in batch])
        else:
            compute_logits = engine.create_patched_decoder(batch, patches)
        return torch.cat(
            [compute_logits([(row, (7,) * step) for row in range(len(batch))]) for step in range(3)]
        )

    small_engine = ReplayEngine(
        random_qwen3_model, (1,), 220 * SLOT_BYTES, spill_bytes=spill_slot_count * SLOT_BYTES
    )
    large_engine = ReplayEngine(random_qwen3_model, (1,), LARGE_CACHE_BYTES)
    for indices, operation in calls:
        batch = [pairs[index] for index in indices]
        expected = run_operation(large_engine, batch, operation)
        torch.testing.assert_close(run_operation(small_engine, batch, operation), expected, atol=1e-4, rtol=0)


class FullDiskFile(io.BytesIO):
    def write(self, data):
        raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize("disk_state", ["available", "disabled", "full"])
def test_prefix_cache_recomputes_evicted_tokens_unless_spilled(
    random_qwen3_model, monkeypatch, disk_state, dtype
):
    model = load_test_model(random_qwen3_model.info.name, dtype)
    pairs, patches = build_mixed_pairs(model.tokenizer, 20), create_active_patches(model, "das", (1,))
    cache_bytes = 120 * SLOT_BYTES * model.network.dtype.itemsize // 4
    spill_bytes = 0 if disk_state == "disabled" else LARGE_CACHE_BYTES
    engine = ReplayEngine(model, (1,), cache_bytes, spill_bytes=spill_bytes)
    if disk_state == "full":
        monkeypatch.setattr(tempfile, "TemporaryFile", lambda **kwargs: FullDiskFile())
    epoch_logits = []

    def run_epoch():
        epoch_logits.append(torch.cat([engine.compute_target_logits([pair], patches) for pair in pairs]))

    assert count_processed_tokens(model, run_epoch) > 120
    assert (count_processed_tokens(model, run_epoch) == 0) == (disk_state == "available")
    torch.testing.assert_close(*epoch_logits, atol=1e-4 if dtype == "float32" else 0.2, rtol=0)


def test_prefix_cache_retains_recently_used_prompt(random_qwen3_model):
    pairs, patches = (
        build_mixed_pairs(random_qwen3_model.tokenizer, 20),
        create_active_patches(random_qwen3_model, "das", (1,)),
    )
    engine = ReplayEngine(random_qwen3_model, (1,), 150 * SLOT_BYTES)
    engine.compute_target_logits(pairs[:1], patches)
    for pair in pairs[1:]:
        engine.compute_target_logits([pair], patches)
        assert (
            count_processed_tokens(
                random_qwen3_model, lambda: engine.compute_target_logits(pairs[:1], patches)
            )
            == 0
        )


def test_prefix_cache_splits_buffers_at_element_limit(random_qwen3_model, monkeypatch):
    max_elements = 120 * 2 * 2 * 16  # One layer's keys and values for 120 slots.
    monkeypatch.setattr("mioe_engine.engines.replay.slot_pool._MAX_TENSOR_ELEMENTS", max_elements)
    model = random_qwen3_model
    engine = ReplayEngine(model, (0, 1, 2), LARGE_CACHE_BYTES, spill_bytes=LARGE_CACHE_BYTES)
    pool = engine._clean_runs.cache.pool
    tensors = [*pool.kv_cache, *pool.outputs.values()]
    assert max(tensor.untyped_storage().nbytes() for tensor in tensors) == 4 * max_elements
    pairs, patches = build_mixed_pairs(model.tokenizer, 6), create_active_patches(model, "das", (1,))
    actual = torch.cat([engine.compute_target_logits([pair], patches) for pair in pairs * 2])
    expected = compute_target_logits(model.network, pairs, patches).repeat(2, 1)
    torch.testing.assert_close(actual, expected, atol=1e-4, rtol=0)
