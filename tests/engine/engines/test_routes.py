"""Route selection from a model's configuration, and the work that each route skips."""

from dataclasses import replace

import pytest
import torch

from mioe_engine import Study
from mioe_engine.core.types import Site
from mioe_engine.engines.base import Intervention
from mioe_engine.engines.factory import create_engine
from mioe_engine.engines.general_engine import GeneralEngine
from mioe_engine.engines.replay.engine import ReplayEngine
from mioe_engine.engines.routes import select_route
from mioe_ontologies.errors import ConfigError, InputError
from support import hooks
from support.families import create_family_model, get_family_model, get_tokenizer
from support.models import LARGE_CACHE_BYTES, build_mixed_pairs

PAIRS = build_mixed_pairs(get_tokenizer(), 3)


def swap_vectors(base, source):
    return source


def select_model_route(model, **settings):
    return select_route(Study(**settings), model.info, model.network.config)


@pytest.mark.parametrize(
    ("family", "overrides", "expected_reason"),
    [
        ("qwen3_5_text", {}, "recurrent"),
        ("gpt_oss", {}, "option 's_aux'"),
        ("gemma4_text", {}, "does not accept packed attention"),
        ("gemma4_text", {"num_kv_shared_layers": 0}, "more than the residual stream"),
        (
            "llama4_text",
            {"intermediate_size_mlp": 8, "intermediate_size": 8, "num_key_value_heads": 2},
            "packed attention",
        ),
        ("gemma3_text", {"use_bidirectional_attention": True}, "causal mask"),
    ],
    ids=str,
)
def test_select_route_names_obstacle_to_replay(family, overrides, expected_reason):
    model = get_family_model(family, **overrides)
    route = select_model_route(model)
    assert route.engine == "general"
    assert expected_reason in route.description
    with pytest.raises(ConfigError, match=f"engine is 'replay'.*{expected_reason}.*--engine general"):
        select_model_route(model, engine="replay")


@pytest.mark.parametrize("engine", ["replay", "general", "pyvene"])
def test_select_route_uses_requested_engine(engine):
    assert select_model_route(get_family_model("llama"), engine=engine).engine == engine


@pytest.mark.parametrize("settings", [{"component": "mlp"}, {"also": {"component": "mlp"}}], ids=str)
def test_select_route_rejects_sublayer_that_adds_residual_stream(settings):
    with pytest.raises(ConfigError, match=r"component is 'mlp'.*transformer\.h\.0.*--component residual"):
        select_model_route(get_family_model("bloom"), **settings)


def test_general_engine_resumes_blocks_that_return_tuples():
    model = get_family_model("bloom")
    actual = create_engine(Study(cache_gb=0.01), model, [1]).compute_target_logits(PAIRS, {1: swap_vectors})
    torch.testing.assert_close(actual, hooks.compute_target_logits(model.network, PAIRS, {1: swap_vectors}))


def test_replay_engine_refuses_unimplemented_attention_option():
    with pytest.raises(InputError, match=r"option 's_aux'.*--engine general"):
        ReplayEngine(get_family_model("gpt_oss"), [1], LARGE_CACHE_BYTES)


@pytest.mark.parametrize(
    ("family", "site", "expected_layers"),
    [
        ("qwen3_5_text", Site(), [3]),
        ("qwen3_5_text", Site("mlp"), [2, 3]),
        ("gemma4_text", Site(), [0, 1, 2, 3]),  # Block 2 reuses the keys and values of block 0.
    ],
    ids=str,
)
def test_general_engine_after_prefetch_runs_only_required_blocks(family, site, expected_layers):
    model = get_family_model(family)
    engine = GeneralEngine(model, [2], LARGE_CACHE_BYTES, components=[site.component])
    engine.prefetch_group_activations(PAIRS, [Intervention({2: swap_vectors}, site)])
    row_counts = hooks.count_rows_by_layer(
        model, lambda: engine.compute_target_logits(PAIRS, {2: swap_vectors}, site)
    )
    padded_count = len(PAIRS) * max(len(pair.base.tokens + pair.target) - 1 for pair in PAIRS)
    assert row_counts == [padded_count if layer in expected_layers else 0 for layer in range(4)]


@pytest.mark.parametrize("site", [Site(), Site("attention", "subject")], ids=str)
def test_replay_step_reads_no_tensor_values(site):
    """A meta tensor raises an error where a CUDA tensor would synchronize."""
    model = create_family_model("gemma2")
    model = replace(model, network=model.network.to("meta"), info=replace(model.info, device="meta"))
    engine = ReplayEngine(model, [1], LARGE_CACHE_BYTES, components=[site.component], segment_bytes=10**6)
    weight = torch.ones(32, device="meta", requires_grad=True)
    engine.compute_target_logits(PAIRS, {1: lambda base, source: source * weight}, site).sum().backward()
    assert weight.grad.shape == (32,)
