"""Branches that share a patched prefix, against one plain forward pass with hooks for each answer."""

from dataclasses import replace
from itertools import pairwise
from statistics import fmean

import pytest
import torch

from mioe_engine import Site, Study
from mioe_engine.core.types import Pair
from mioe_engine.data.entailment_questions import Question
from mioe_engine.data.probes import CONTENT_FREE_PREFIXES, Probe
from mioe_engine.data.tokenization import encode_prompts
from mioe_engine.engines.factory import create_engine
from mioe_engine.inference.probe_scoring import add_clean_log_odds, compute_patched_log_odds
from support import hooks
from support.models import SUBJECTS, build_row, create_active_patches

LAYERS = (1, 2)
PROBES = [
    Probe("class", ". It is", " a planet", " a mountain"),
    Probe("superclass", ". It is", " a planet kind", " a planet"),
    Probe("attribute", ". Mars:", " one", " much longer opening"),
]


def create_test_engine(model, name="replay", component="residual"):
    return create_engine(Study(engine=name, cache_gb=0.01, spill_gb=0), model, LAYERS, [component])


def build_questions(tokenizer, probes=PROBES):
    prompts = encode_prompts(
        tokenizer, [build_row(subject, "All about {subject}") for subject in SUBJECTS[:3]]
    )
    return [Question(probe, base, source, source) for base, source in pairwise(prompts) for probe in probes]


@torch.no_grad()
def compute_hooked_log_odds(model, pair, probe, patches, site):
    suffix = tuple(model.tokenizer.encode(probe.suffix))
    totals = []
    for answer in (probe.source_answer, probe.base_answer):
        tokens = tuple(model.tokenizer.encode(answer))
        logits = hooks.compute_patched_logits(model.network, pair, patches, suffix + tokens[:-1], site)
        totals.append(float(logits[-len(tokens) :].log_softmax(-1)[range(len(tokens)), tokens].sum()))
    return totals[0] - totals[1]


@pytest.mark.parametrize(
    ("engine_name", "site"),
    [
        ("replay", Site()),
        ("replay", Site("mlp", "subject")),
        ("general", Site("attention")),
        ("pyvene", Site("residual", "subject")),
    ],
    ids=str,
)
def test_log_odds_equal_plain_hooks(random_qwen3_model, engine_name, site):
    model = random_qwen3_model
    engine = create_test_engine(model, engine_name, site.component)
    patches = create_active_patches(model, "mdas", LAYERS)

    questions = add_clean_log_odds(engine, build_questions(model.tokenizer))
    patched = compute_patched_log_odds(engine, questions, patches, site)

    content_free = [
        replace(questions[0].base, tokens=tuple(model.tokenizer.encode(text)))
        for text in CONTENT_FREE_PREFIXES
    ]
    # Each probe once, on alternating pairs.
    for question, actual in list(zip(questions, patched, strict=True))[::2]:

        def compute_expected(base, patches, question=question):
            return compute_hooked_log_odds(
                model, Pair(base, question.source, ()), question.probe, patches, site
            )

        prior = fmean(compute_expected(prompt, {}) for prompt in content_free)
        runs = [(question.base, {}), (question.source, {}), (question.base, patches)]
        expected = [compute_expected(*run) - prior for run in runs]
        assert [question.base_log_odds, question.reference_log_odds, actual] == pytest.approx(
            expected, abs=1e-4
        )
    assert patched != pytest.approx([question.base_log_odds for question in questions], abs=1e-2)


def test_branch_costs_only_its_own_tokens(random_qwen3_model):
    model = random_qwen3_model
    patches = create_active_patches(model, "mdas", LAYERS)

    def count_rows(probes):
        engine = create_test_engine(model)
        questions = build_questions(model.tokenizer, probes)[: len(probes)]
        return hooks.count_rows_by_layer(model, lambda: compute_patched_log_odds(engine, questions, patches))

    def list_branch_prefixes(probe):
        sequences = [
            model.tokenizer.encode(probe.suffix + answer)
            for answer in (probe.source_answer, probe.base_answer)
        ]
        return {tuple(tokens[:length]) for tokens in sequences for length in range(1, len(tokens))}

    first, _, second = PROBES
    own_count = len(list_branch_prefixes(second) - list_branch_prefixes(first))
    # The last block is above the patches, and runs no source.
    assert count_rows([first, second])[-1] - count_rows([first])[-1] == own_count
