"""Forced choices between whole answers, in branches that share one clean or patched prefix."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import takewhile
from statistics import fmean

import torch
from torch.nn.functional import normalize

from mioe_engine.core.iteration import group_by
from mioe_engine.core.types import DEFAULT_SITE, Pair, Prompt, Row, Site, Tokens, Trial
from mioe_engine.data.entailment_questions import Question
from mioe_engine.data.probes import CONTENT_FREE_PREFIXES, Probe
from mioe_engine.data.tokenization import encode_continuation, encode_prompts
from mioe_engine.data.trial_data import Classes
from mioe_engine.engines.base import Continuation, Engine, NextLogits, Patches, map_batches

_PREFIXES_PER_BATCH = 16
_WORD = "a"
"""Stands for the subject when a suffix is tokenized, so that no token spans the end of a name."""


def add_clean_log_odds(engine: Engine, questions: Sequence[Question], chat: bool = False) -> list[Question]:
    """Return `questions` with their `prior` and the log-odds of the clean runs, which decide their validity."""
    if not questions:
        return []
    # Only the text of a content-free prefix matters. Its last character stands for the subject.
    template: Row = {"axiom": questions[0].base.axiom, "split": "train", "subject": "", "classes": ()}
    template |= {"relation": "", "template": "", "answers": ()}
    rows = [template | {"prompt": text, "span": (len(text) - 1, len(text))} for text in CONTENT_FREE_PREFIXES]
    content_free = encode_prompts(engine.model.tokenizer, rows, chat)
    requests = [
        (prompt, question.probe)
        for question in questions
        for prompt in (question.base, question.reference, *content_free)
    ]
    log_odds = _compute_log_odds(engine, requests, engine.create_clean_decoder)
    scored_questions = []
    for question in questions:
        prior = fmean(log_odds[prompt, question.probe] for prompt in content_free)
        base, reference = (
            log_odds[prompt, question.probe] - prior for prompt in (question.base, question.reference)
        )
        scored_questions.append(
            replace(question, prior=prior, base_log_odds=base, reference_log_odds=reference)
        )
    return scored_questions


def compute_patched_log_odds(
    engine: Engine, questions: Sequence[Question], patches: Patches, site: Site = DEFAULT_SITE
) -> list[float]:
    """Return the log-odds of each of `questions`, from `add_clean_log_odds`, with `patches` applied at `site`.

    Each distinct base and source is patched once. A patch can ignore its source, as a steering vector does.
    """
    requests = [(Pair(question.base, question.source, ()), question.probe) for question in questions]
    create_decoder = partial(engine.create_patched_decoder, patches=patches, site=site)
    log_odds = _compute_log_odds(engine, requests, create_decoder)
    return [log_odds[request] - question.prior for request, question in zip(requests, questions, strict=True)]


@torch.no_grad()
def _compute_log_odds[Prefix: (Prompt, Pair)](
    engine: Engine,
    requests: Sequence[tuple[Prefix, Probe]],
    create_decoder: Callable[[list[Prefix]], NextLogits],
) -> dict[tuple[Prefix, Probe], float]:
    """Return log P(`source_answer`) − log P(`base_answer`) for each prefix and probe of `requests`."""
    groups = list(group_by(dict.fromkeys(requests), lambda request: request[0]).items())
    list_terms = cache(partial(_list_terms, engine))

    def score_batch(rows: slice) -> list[tuple[tuple[Prefix, Probe], float]]:
        indexed = [(index, request) for index, (_, group) in enumerate(groups[rows]) for request in group]
        terms = [
            (request, (index, context), token, sign)
            for index, request in indexed
            for context, token, sign in list_terms(request[1])
        ]
        log_odds = {request: 0.0 for _, request in indexed}
        if terms:
            decoder = create_decoder([prefix for prefix, _ in groups[rows]])
            values = _compute_log_probabilities(engine, decoder, [term[1:3] for term in terms])
            for (request, _, _, sign), value in zip(terms, values, strict=True):
                log_odds[request] += sign * value
        return list(log_odds.items())

    return dict(map_batches(score_batch, len(groups), _PREFIXES_PER_BATCH))


def _list_terms(engine: Engine, probe: Probe) -> list[tuple[Tokens, int, int]]:
    """Return the context, token and sign of each log-probability in the log-odds. Common first tokens cancel."""
    sequences = [
        encode_continuation(engine.model.tokenizer, _WORD, probe.suffix + answer)
        for answer in (probe.source_answer, probe.base_answer)
    ]
    start = len(list(takewhile(lambda tokens: tokens[0] == tokens[1], zip(*sequences, strict=False))))
    return [
        (tokens[:index], tokens[index], sign)
        for tokens, sign in zip(sequences, (1, -1), strict=True)
        for index in range(start, len(tokens))
    ]


def _compute_log_probabilities(
    engine: Engine, compute_logits: NextLogits, requests: Sequence[tuple[Continuation, int]]
) -> list[float]:
    """Return the log-probability of each token of `requests` after its continuation."""
    # With the longest continuations first, the tokens of a branch form one span.
    continuations = sorted({continuation for continuation, _ in requests}, reverse=True)
    indices = {continuation: index for index, continuation in enumerate(continuations)}
    logits = compute_logits(continuations).float()
    rows = engine.model.create_index_tensor([indices[continuation] for continuation, _ in requests])
    tokens = engine.model.create_index_tensor([token for _, token in requests])
    return (logits[rows, tokens] - logits.logsumexp(-1)[rows]).tolist()


def compute_class_similarities(
    engine: Engine, questions: Sequence[Question], class_prompts: Mapping[Classes, list[Prompt]], trial: Trial
) -> list[float | None]:
    """Return the cosine of the class vectors of each question's base and reference, averaged over `trial.layers`.

    A class vector is the mean activation of its `class_prompts`, minus the mean over classes.
    """
    prompts = [prompt for group in class_prompts.values() for prompt in group]
    layer_vectors = []
    for layer in trial.layers:
        activations = engine.get_activations(prompts, layer, Site(trial.component))
        means = torch.stack(
            [rows.mean(0) for rows in activations.split(list(map(len, class_prompts.values())))]
        )
        layer_vectors.append(normalize(means - means.mean(0)))
    vectors = dict(zip(class_prompts, torch.cat(layer_vectors, dim=1).cpu(), strict=True))
    return [
        float(vectors[base] @ vectors[reference]) / len(trial.layers)
        if vectors.keys() >= {base, reference}
        else None
        for base, reference in ((question.base.classes, question.reference.classes) for question in questions)
    ]
