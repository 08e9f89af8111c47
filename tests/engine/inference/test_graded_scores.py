"""`evaluate_pairs` against plain hooks on the unmodified model."""

from dataclasses import astuple, replace

import pytest
import torch

from mioe_engine import Study, Trial
from mioe_engine.data.class_index import ClassIndex
from mioe_engine.engines.factory import create_engine
from mioe_engine.inference.decoding import Decoder
from mioe_engine.inference.evaluation import evaluate_group, evaluate_pairs
from support import hooks
from support.families import get_family_model
from support.models import build_mixed_pairs, create_active_patches

CLASSES = ClassIndex([], "instance_of")
OTHER_TOKEN = 90


def create_trial_engine(model, trial, engine="replay"):
    return create_engine(Study(engine=engine, cache_gb=0.01), model, trial.layers, [trial.component])


def build_pairs(model, patches, site):
    """Return pairs whose targets follow the greedy output for 0 to 2 tokens, and share those with the base's answer."""
    pairs = []
    for index, pair in enumerate(build_mixed_pairs(model.tokenizer, 6)):
        prefix = ()
        for _ in range(index % 3):
            prefix += (
                hooks.compute_patched_logits(model.network, pair, patches, prefix, site)[-1].argmax().item(),
            )
        relation = "colour" if index % 2 else "instance_of"
        base = replace(pair.base, relation=relation, output_tokens=(*prefix, OTHER_TOKEN))
        pairs.append(replace(pair, base=base, target=prefix + pair.target, accepted=("thing",)))
    return pairs


@pytest.mark.parametrize(
    ("family", "engine", "trial"),
    [
        ("gemma2", "replay", Trial("instance_of", "das", (1, 2))),
        ("qwen3", "replay", Trial("instance_of", "full", (1,), component="mlp", position="subject")),
        ("qwen3", "replay", Trial("instance_of", "none", (1,))),
        ("gemma2", "general", Trial("instance_of", "das", (1,), position="last")),
    ],
)
@torch.no_grad()
def test_evaluate_pairs_graded_scores_equal_hooks(family, engine, trial):
    model = get_family_model(family)
    patches = create_active_patches(model, trial.method, trial.layers)
    pairs = build_pairs(model, patches, trial.site)
    outcomes = evaluate_pairs(
        Decoder(create_trial_engine(model, trial, engine), 6), trial, patches, pairs, CLASSES
    )
    for index, (pair, outcome) in enumerate(zip(pairs, outcomes, strict=True)):
        logits, clean_logits = (
            hooks.compute_target_logits(model.network, [pair], applied, trial.site).double()
            for applied in (patches, {})
        )
        patched, clean = logits.softmax(-1), clean_logits.softmax(-1)
        target = list(enumerate(pair.target))
        if pair.base.kind == "cause":
            difference, kl = logits[index % 3, pair.target[index % 3]] - logits[index % 3, OTHER_TOKEN], None
        else:
            difference = min(
                logits[step, token] - logits[step, torch.arange(logits.shape[1]) != token].max()
                for step, token in target
            )
            kl = pytest.approx((clean * (clean / patched).log()).sum().item(), abs=1e-4)
        scores = outcome.graded_scores
        probability = torch.stack([patched[step, token] for step, token in target]).prod().item()
        assert scores.probability == pytest.approx(probability, rel=1e-4, abs=0)
        assert (scores.logit_difference, scores.kl) == (pytest.approx(difference.item(), abs=1e-4), kl)


def test_evaluate_pairs_computes_clean_states_once(monkeypatch):
    model, trial, clean_states = get_family_model("qwen3"), Trial("instance_of", "full", (1,)), {}
    patches = create_active_patches(model, "full", (1,))
    decoder, pairs = Decoder(create_trial_engine(model, trial), 6), build_pairs(model, patches, trial.site)
    expected = evaluate_pairs(decoder, trial, patches, pairs, CLASSES, clean_states=clean_states)
    assert {state.shape for state in clean_states.values()} == {(model.info.width,)}
    monkeypatch.setattr(decoder.engine, "compute_final_states", None)
    actual = evaluate_pairs(decoder, trial, patches, pairs, CLASSES, clean_states=clean_states)
    assert actual[1].graded_scores.kl == pytest.approx(expected[1].graded_scores.kl, abs=1e-5)


def test_evaluate_group_equals_evaluating_each_trial(monkeypatch):
    monkeypatch.setattr("mioe_engine.inference.evaluation._PAIRS_PER_BATCH", 10)  # It splits a pair's trials.
    model = get_family_model("qwen3")
    trials = [
        Trial("instance_of", "das", (2,)),
        Trial("instance_of", "none", (1,)),
        Trial("instance_of", "full", (0, 1), position="subject"),
        Trial("instance_of", "dbm", (1,), component="mlp"),
    ]
    group = {trial: create_active_patches(model, trial.method, trial.layers) for trial in trials}
    pairs = build_pairs(model, group[trials[0]], trials[0].site)
    decoder = Decoder(create_engine(Study(cache_gb=0.01), model, range(3), ["residual", "mlp"]), 6)
    outcomes = evaluate_group(decoder, group, pairs, CLASSES)
    assert len({tuple(outcome.output for outcome in outcomes[trial]) for trial in trials}) == len(trials)
    for trial, patches in group.items():
        for actual, expected in zip(
            outcomes[trial], evaluate_pairs(decoder, trial, patches, pairs, CLASSES), strict=True
        ):
            assert actual.output == expected.output
            assert astuple(actual.graded_scores) == pytest.approx(astuple(expected.graded_scores), abs=1e-4)
