"""The check of an engine against a standard forward pass, in each dtype."""

import pytest
import torch

from mioe_engine import Study
from mioe_engine.engines.factory import create_engine
from mioe_engine.engines.replay import packed_attention
from mioe_engine.engines.replay.span_attention import ScoreOptions
from mioe_engine.engines.verification import emulate_float32
from mioe_ontologies.errors import InputError
from support.families import create_family_model, get_family_model, get_tokenizer
from support.models import build_mixed_pairs

PROMPTS = [pair.base for pair in build_mixed_pairs(get_tokenizer(), 3)]


def verify_model(model):
    create_engine(Study(cache_gb=0.01), model, [1]).verify_logits(PROMPTS)


@pytest.mark.parametrize("family", ["gpt2", "gemma3", "qwen3_moe", "qwen3_5_text", "mamba"])
def test_verify_logits_accepts_right_architecture_in_bfloat16(family):
    verify_model(get_family_model(family, "bfloat16"))


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "float16"])
def test_verify_logits_rejects_dropped_soft_cap(monkeypatch, dtype):
    # This cap changes the logits by less than 1%, which is less than rounding does in bfloat16.
    model = create_family_model("gemma2", dtype, attn_logit_softcapping=20.0)
    verify_model(model)
    monkeypatch.setattr(
        packed_attention, "ScoreOptions", lambda bias, scale, _: ScoreOptions(bias, scale, None)
    )
    with pytest.raises(InputError, match=r"logits differ .* by 0\.\d\d% in float32.*--engine general"):
        verify_model(model)


def test_verify_logits_rejects_block_that_mixes_tokens_outside_attention():
    model = create_family_model("llama", "bfloat16")
    model.network.model.layers[2].mlp.register_forward_hook(
        lambda _, __, output: output + 0.01 * output.cumsum(1)
    )
    with pytest.raises(InputError, match="logits differ"):
        verify_model(model)


def test_verify_logits_rejects_float16_overflow():
    model = create_family_model("llama", "float16")
    model.network.model.layers[0].mlp.down_proj.weight *= 1e5
    with pytest.raises(InputError, match=r"not finite in float16.*--dtype float32"):
        verify_model(model)


def test_emulate_float32_matches_converted_model_without_changing_weights(monkeypatch):
    monkeypatch.setattr("mioe_engine.engines.verification._WEIGHT_CHUNK_SIZE", 1000)
    network, tokens = create_family_model("gpt_neox", "bfloat16").network, torch.tensor([PROMPTS[0].tokens])
    with emulate_float32():
        actual = network(tokens).logits
    assert {weight.dtype for weight in network.parameters()} == {torch.bfloat16}
    torch.testing.assert_close(actual, network.float()(tokens).logits)
