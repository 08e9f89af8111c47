"""Every engine at every site on each model family, compared with forward hooks on unbatched prompts."""

from itertools import cycle

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn.functional import cross_entropy

from mioe_engine import Study
from mioe_engine.core.types import COMPONENTS, SITES, Pair, Site
from mioe_engine.engines.base import Intervention
from mioe_engine.engines.factory import create_engine
from mioe_engine.engines.replay import span_attention
from support import hooks
from support.families import FAMILIES, GENERAL_FAMILIES, create_family_model, get_family_model, get_tokenizer
from support.models import build_mixed_pairs

pytestmark = pytest.mark.usefixtures("two_torch_threads")

ENGINES = ["replay", "general", "pyvene"]
LAYER_RANGES = [(0,), (1, 2), (2,), (0, 1, 2, 3)]
TOLERANCE = {"atol": 1e-4, "rtol": 0}


@pytest.fixture(scope="module")
def pairs():
    """Pairs whose base has the longer name and the shorter name, with more tokens than any window."""
    mixed_pairs = build_mixed_pairs(get_tokenizer(), 3)
    pairs = [mixed_pairs[2], Pair(mixed_pairs[2].source, mixed_pairs[1].base, (40, 41))]
    name_differences = [
        len(pair.base.get_positions("subject")) - len(pair.source.get_positions("subject")) for pair in pairs
    ]
    assert min(name_differences) < 0 < max(name_differences)
    return pairs


def create_test_engine(model, engine_name):
    return create_engine(Study(engine=engine_name, cache_gb=0.01), model, range(4), COMPONENTS)


def create_patches(layers):
    """Return nonlinear patches that depend on both of their inputs, and their weights."""
    weights = (
        torch.randn(len(layers), 64, 32, generator=torch.Generator().manual_seed(0)).div(8).requires_grad_()
    )
    patches = {
        layer: lambda base, source, index=index: (
            source + (torch.cat([base, source], -1) @ weights[index]).tanh()
        )
        for index, layer in enumerate(layers)
    }
    return patches, weights


def compute_gradients(group_logits, pairs, weights):
    """Return the gradient of the sum of the interventions' losses for each of `weights`."""
    targets = torch.tensor([token for pair in pairs for token in pair.target])
    return torch.autograd.grad(sum(cross_entropy(logits, targets) for logits in group_logits), weights)


def create_group(layer_ranges, sites):
    """Return an intervention for each of `sites`, and the weights of each."""
    patches, weights = zip(
        *(create_patches(layers) for _, layers in zip(sites, cycle(layer_ranges))), strict=True
    )
    return list(map(Intervention, patches, sites, strict=True)), weights


def assert_engines_match_hooks(engines, pairs, layer_ranges, sites):
    group, weights = create_group(layer_ranges, sites)
    expected = torch.stack(
        [hooks.compute_target_logits(engines[0].model.network, pairs, *item) for item in group]
    )
    expected_gradients = compute_gradients(expected, pairs, weights)
    assert all(gradient.abs().max() > 1e-3 for gradient in expected_gradients)
    for engine in engines:
        actual = engine.compute_group_logits(pairs, group)
        torch.testing.assert_close(
            (actual, compute_gradients(actual, pairs, weights)),
            (expected, expected_gradients),
            **TOLERANCE,
            msg=f"{type(engine).__name__}: {{}}".format,
        )


@pytest.mark.parametrize("family", FAMILIES)
def test_default_engine_matches_hooks_for_group_of_every_site(family, pairs):
    engine = create_test_engine(get_family_model(family), "auto")
    assert type(engine).__name__ == ("GeneralEngine" if family in GENERAL_FAMILIES else "ReplayEngine")
    assert_engines_match_hooks([engine], pairs, LAYER_RANGES, SITES)


def test_all_engines_match_hooks_for_group_of_every_site(pairs):
    engines = [create_test_engine(get_family_model("gemma3"), name) for name in ENGINES]
    assert_engines_match_hooks(engines, pairs, [(2, 3), (0,), (3,), (0, 1)], SITES)


@pytest.mark.parametrize("family", ["gpt2", "gemma2", "gpt_oss"])
def test_pyvene_engine_matches_hooks_on_sublayers(family, pairs):
    engine = create_test_engine(get_family_model(family), "pyvene")
    assert_engines_match_hooks(
        [engine], pairs, [(1, 2)], [Site("mlp", "subject"), Site("attention", "subject")]
    )


def test_replay_engine_matches_hooks_with_accelerator_attention(pairs, monkeypatch):
    monkeypatch.setattr(span_attention, "_should_use_sdpa", lambda queries, options: True)
    engine = create_test_engine(get_family_model("mistral"), "replay")
    assert_engines_match_hooks([engine], pairs, [(1,), (0, 1)], [Site(), Site("attention", "subject")])


@pytest.mark.parametrize("family", ["qwen3", "qwen3_moe", "gemma2"])
@pytest.mark.parametrize("nan_index", [0, 1])
def test_replay_engine_confines_nan_to_its_intervention(family, nan_index, pairs):
    engine = create_test_engine(get_family_model(family), "replay")
    group, weights = create_group([(0,), (1, 2), (1,)], [Site(), Site(position="subject"), Site()])
    other_indices = [index for index in range(3) if index != nan_index]

    def run_group():
        logits = engine.compute_group_logits(pairs, group)
        gradients = compute_gradients(logits, pairs, weights)
        decode = engine.create_group_decoder(pairs, group)
        decode([(index, ()) for index in range(6)])
        next_logits = decode([(index, (7,) * (1 + index % 2)) for index in range(6)]).unflatten(0, (3, 2))
        return list(zip(logits, gradients, next_logits, strict=True))

    expected = run_group()
    weights[nan_index].data.fill_(torch.nan)
    actual = run_group()
    assert all(tensor.isnan().all() for tensor in actual[nan_index])
    for index in other_indices:
        torch.testing.assert_close(actual[index], expected[index], **TOLERANCE)


@pytest.mark.parametrize(
    ("family", "overrides"),
    [
        ("gemma2", {"attn_logit_softcapping": None}),
        ("gemma2", {"final_logit_softcapping": None}),
        *[(family, {"sliding_window": 1000}) for family in FAMILIES if "sliding_window" in FAMILIES[family]],
    ],
    ids=str,
)
def test_family_model_logits_depend_on_cap_and_window(family, overrides, pairs):
    with_feature, without_feature = (
        hooks.compute_target_logits(model.network, pairs, {})
        for model in (get_family_model(family), create_family_model(family, **overrides))
    )
    assert (with_feature - without_feature).abs().max() > 0.01


@pytest.mark.parametrize("engine_name", ENGINES)
def test_get_activations_returns_row_for_each_site_token(engine_name, pairs):
    model, prompts = get_family_model("olmo3"), [pair.base for pair in pairs]
    engine = create_test_engine(model, engine_name)
    for site in SITES:
        expected = [hooks.compute_clean_activation(model.network, prompt, 2, site) for prompt in prompts]
        torch.testing.assert_close(engine.get_activations(prompts, 2, site), torch.cat(expected), **TOLERANCE)


@pytest.fixture(scope="module", params=ENGINES)
def gemma2_engine(request):
    return create_test_engine(get_family_model("gemma2"), request.param)


CONTINUATIONS = st.tuples(st.integers(0, 5), st.lists(st.integers(7, 8), max_size=3).map(tuple))


@settings(max_examples=8)
@given(
    st.lists(
        st.tuples(st.lists(CONTINUATIONS, min_size=1, max_size=6), st.booleans()), min_size=2, max_size=3
    ),
    st.lists(st.sampled_from(SITES), min_size=1, max_size=3),
    st.permutations([*LAYER_RANGES, (3,)]),
)
@torch.no_grad()
def test_decoders_match_hooks_for_any_continuations(gemma2_engine, pairs, calls, sites, layer_ranges):
    group, _ = create_group(layer_ranges, sites)
    compute_patched = gemma2_engine.create_group_decoder(pairs, group)
    compute_clean = gemma2_engine.create_clean_decoder([pair.base for pair in pairs] * len(group))

    def assert_matches_hooks(actual, continuations, group):
        expected = [
            hooks.compute_patched_logits(
                gemma2_engine.model.network, pairs[index % 2], patches, tokens, site
            )[-1]
            for index, tokens in continuations
            for patches, site in [group[index // 2]]
        ]
        torch.testing.assert_close(actual, torch.stack(expected), **TOLERANCE)

    for continuations, is_interleaved in calls:
        continuations = [(index % (2 * len(group)), tokens) for index, tokens in continuations]
        assert_matches_hooks(compute_patched(continuations), continuations, group)
        if is_interleaved:
            assert_matches_hooks(compute_clean(continuations), continuations, [Intervention({})] * len(group))
