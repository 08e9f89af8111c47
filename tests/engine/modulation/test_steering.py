"""Activation addition, compared with pyvene and with plain forward hooks."""

from dataclasses import replace

import pytest
import torch

from mioe_engine import Site
from mioe_engine.data.class_index import ClassIndex
from mioe_engine.engines.pyvene_engine import PyveneEngine, pyvene
from mioe_engine.engines.replay.engine import ReplayEngine
from mioe_engine.inference.decoding import Decoder
from mioe_engine.modulation.concept_vectors import collect_activations
from mioe_engine.modulation.lab.top_answers import TopKAnswers
from mioe_engine.modulation.steering import Steering, create_additive_patch
from support.hooks import compute_patched_logits
from support.models import build_mixed_pairs

EMPTY_CLASS_INDEX = ClassIndex([], "instance_of")


@pytest.fixture(scope="module")
def engine(tiny_model):
    return ReplayEngine(tiny_model, range(4), 10**7)


@pytest.fixture(scope="module")
def pairs(tiny_model):
    return [replace(pair, source=pair.base) for pair in build_mixed_pairs(tiny_model.tokenizer)]


@pytest.fixture(scope="module")
def offsets(pairs):
    return torch.randn(len(pairs), 32, generator=torch.Generator().manual_seed(0))


def compute_pyvene_logits(model, prompt, layer, offset):
    site = {"layer": layer, "component": f"model.layers[{layer}].output"}
    config = pyvene.IntervenableConfig([site | {"intervention": pyvene.AdditionIntervention(embed_dim=32)}])
    _, output = pyvene.IntervenableModel(config, model.network)(
        {"input_ids": model.create_index_tensor([prompt.tokens])},
        unit_locations={"base": prompt.site},
        source_representations=offset,
    )
    return output.logits[0, -1]


def compute_hook_logits(model, pair, offset, continuation):
    return compute_patched_logits(model.network, pair, create_additive_patch(offset, 1), continuation)


def compute_log_probability(model, pair, offset):
    logits = compute_hook_logits(model, pair, offset, pair.target[:-1])[-len(pair.target) :]
    return logits.log_softmax(-1)[range(len(pair.target)), pair.target].sum()


@pytest.mark.parametrize("layer", [0, 2, 3])
def test_additive_patch_matches_pyvene_addition(tiny_model, engine, pairs, offsets, layer):
    def compute_logits(offsets):
        return engine.compute_target_logits(
            [replace(pair, target=(0,)) for pair in pairs], create_additive_patch(offsets, layer)
        )

    clean_logits = torch.stack(
        [
            tiny_model.network(tiny_model.create_index_tensor([pair.base.tokens])).logits[0, -1]
            for pair in pairs
        ]
    )
    assert (compute_logits(0 * offsets) - clean_logits).abs().max() < 1e-4
    expected = torch.stack(
        [
            compute_pyvene_logits(tiny_model, pair.base, layer, offset)
            for pair, offset in zip(pairs, offsets, strict=True)
        ]
    )
    assert (expected - clean_logits).abs().max() > 0.1
    assert (compute_logits(offsets) - expected).abs().max() < 1e-4


@pytest.mark.parametrize("use_pyvene", [False, True])
def test_steering_probabilities_and_gradients_match_hooks(tiny_model, engine, pairs, offsets, use_pyvene):
    steering = Steering(PyveneEngine(tiny_model) if use_pyvene else engine, EMPTY_CLASS_INDEX, 3)
    expected = [
        compute_log_probability(tiny_model, pair, offset).exp().item()
        for pair, offset in zip(pairs, offsets, strict=True)
    ]
    actual = [outcome.probability for outcome in steering.compute_outcomes(pairs, 1, offsets)]
    assert actual == pytest.approx(expected, 1e-3)
    for pair, gradient in zip(pairs, steering.compute_gradients(pairs, 1, offsets[0]), strict=True):
        offset = offsets[0].clone().requires_grad_()
        compute_log_probability(tiny_model, pair, offset).backward()
        assert torch.allclose(gradient, offset.grad, atol=1e-4)


def test_steering_adds_pair_offset_to_every_subject_token(tiny_model, pairs, offsets):
    site, engine, network = Site("mlp", "subject"), PyveneEngine(tiny_model), tiny_model.network
    steering = Steering(engine, EMPTY_CLASS_INDEX, 1, site)
    outcomes = steering.compute_outcomes(pairs, 1, offsets)
    mean_activations = collect_activations(engine, [pair.base for pair in pairs], [1], site)[1]
    for pair, offset, outcome, mean_activation in zip(
        pairs, offsets, outcomes, mean_activations, strict=True
    ):

        def add_offset(module, inputs, output, prompt=pair.base, offset=offset, expected=mean_activation):
            subject_rows = output[0, prompt.subject_start : prompt.site + 1]
            torch.testing.assert_close(subject_rows.mean(0), expected, atol=1e-4, rtol=0)
            subject_rows += offset

        with network.model.layers[1].mlp.register_forward_hook(add_offset):
            logits = network(torch.tensor([pair.base.tokens + pair.target[:-1]])).logits[
                0, -len(pair.target) :
            ]
        expected = logits.softmax(-1)[range(len(pair.target)), pair.target].prod().item()
        assert outcome.probability == pytest.approx(expected, 1e-3)


@pytest.mark.parametrize("common_prefix_length", [0, 1, 3])
def test_compute_outcomes_matches_greedy_decoding(tiny_model, engine, pairs, offsets, common_prefix_length):
    decoder, test_pairs, expected = Decoder(engine, 4), [], []
    for index, (pair, offset) in enumerate(zip(pairs, offsets, strict=True)):
        greedy_tokens = ()
        for _ in range(4):
            greedy_tokens += (int(compute_hook_logits(tiny_model, pair, offset, greedy_tokens)[-1].argmax()),)
        accepted = (tiny_model.tokenizer.decode(greedy_tokens[:3]) + ("wrong" if index % 2 else ""),)
        test_pairs.append(
            replace(pair, target=(*greedy_tokens[:common_prefix_length], 50), accepted=accepted)
        )
        matcher = EMPTY_CLASS_INDEX.get_matcher("cause", accepted)
        (completion,) = decoder.decode_completions(
            engine.create_patched_decoder([pair], create_additive_patch(offset, 1)), [matcher]
        )
        expected.append((bool(completion.answer_length), completion.text))
    assert {hit for hit, _ in expected} == {True, False}
    outcomes = Steering(engine, EMPTY_CLASS_INDEX, 4).compute_outcomes(test_pairs, 1, offsets)
    assert [(outcome.hit, outcome.output) for outcome in outcomes] == expected


def test_top_k_answers_join_article_with_next_token(tiny_model, pairs, offsets, monkeypatch):
    prompt, (article,) = pairs[0].base, tiny_model.tokenizer.encode(" a")
    bias = torch.zeros(len(tiny_model.tokenizer)).index_fill(0, torch.tensor(article), 9)
    monkeypatch.setattr(tiny_model.network.lm_head, "bias", torch.nn.Parameter(bias, requires_grad=False))
    top_answers = TopKAnswers(ReplayEngine(tiny_model, range(4), 10**7), prompt)
    answers, _ = top_answers.compute_patched_answers(prompt, create_additive_patch(offsets[0], 1))
    distributions = compute_hook_logits(tiny_model, pairs[0], offsets[0], (article,))[-2:].softmax(-1)
    assert answers[0].text == "a" + tiny_model.tokenizer.decode([distributions[1].argmax()])
    assert answers[0].probability == pytest.approx(
        float(distributions[0, article] * distributions[1].max()), 1e-3
    )
    assert "a" not in [answer.text for answer in answers]
