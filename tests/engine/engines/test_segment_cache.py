"""The engines that use a `SegmentCache`, under eviction."""

import pytest
import torch

from mioe_engine.core.types import COMPONENTS, Site
from mioe_engine.engines.base import Intervention
from mioe_engine.engines.general_engine import GeneralEngine
from mioe_engine.engines.replay.engine import ReplayEngine
from support import hooks
from support.models import SLOT_BYTES, build_mixed_pairs, create_active_patches, load_test_model

requires_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="CUDA is not available")
ROW_BYTES = 32 * 4


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=requires_cuda)])
def test_small_segment_cache_preserves_logits_and_gradients(random_qwen3_model, device):
    model = load_test_model(random_qwen3_model.info.name, device=device)
    pairs, capacity_bytes = build_mixed_pairs(model.tokenizer, 4), 60 * ROW_BYTES
    engines = [
        ReplayEngine(model, range(4), 500 * SLOT_BYTES, components=COMPONENTS, segment_bytes=capacity_bytes),
        GeneralEngine(model, range(4), capacity_bytes, components=COMPONENTS),
    ]
    for layers, site in [((1,), Site()), ((1, 2), Site("mlp", "subject")), ((1,), Site(position="last"))]:
        patches = create_active_patches(model, "das", layers)

        def add_gradient(logits, patches=patches):
            return logits, torch.autograd.grad(logits.logsumexp(-1).mean(), patches[1].basis)

        for batch in (pairs[:2], pairs[1:]):
            expected = add_gradient(hooks.compute_target_logits(model.network, batch, patches, site))
            for engine in engines:
                actual = add_gradient(engine.compute_target_logits(batch, patches, site))
                torch.testing.assert_close(actual, expected, atol=1e-4, rtol=0)


def test_segment_cache_avoids_recomputation_when_full_prompts_exceed_prefix_cache(random_qwen3_model):
    model = random_qwen3_model
    pairs, patches = build_mixed_pairs(model.tokenizer, 20), create_active_patches(model, "das", (1,))

    def count_third_epoch_tokens(engine):
        def run_epoch():
            for pair in pairs:
                engine.prefetch_group_activations([pair], [Intervention(patches)])

        return [hooks.count_processed_tokens(model, run_epoch) for _ in range(3)][-1]

    assert (
        count_third_epoch_tokens(ReplayEngine(model, (1,), 180 * SLOT_BYTES, segment_bytes=60 * SLOT_BYTES))
        == 0
    )
    assert count_third_epoch_tokens(ReplayEngine(model, (1,), 240 * SLOT_BYTES)) > 0
