"""`evaluate_pairs` on an engine with scripted outputs."""

from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch

from mioe_engine import Trial
from mioe_engine.core.types import Pair
from mioe_engine.data.class_index import ClassIndex
from mioe_engine.data.tokenization import encode_prompts
from mioe_engine.inference.decoding import Decoder
from mioe_engine.inference.evaluation import evaluate_pairs
from support.models import build_row, make_tokenizer

TOKENIZER = make_tokenizer([" a an French river film director in Europe long airport"], vocabulary_size=400)
# Apart from the scripted token, the logit of a token is its ID.
LOGITS = torch.arange(len(TOKENIZER)).float()


def evaluate_script(output, target, clean_output=" a film"):
    """Return the outcome of a Cause pair whose patched model generates `output`, and the number of logit rows."""
    script, requests = TOKENIZER.encode(output), []

    def compute_next_logits(continuations):
        requests.extend(continuations)
        return torch.stack([LOGITS + 1000 * (script[len(tokens)] == LOGITS) for _, tokens in continuations])

    model = SimpleNamespace(tokenizer=TOKENIZER, create_index_tensor=torch.tensor)
    engine = SimpleNamespace(model=model, create_group_decoder=lambda *_: compute_next_logits)
    (prompt,) = encode_prompts(TOKENIZER, [build_row("Jaws", "So {subject} is")])
    base = replace(prompt, output_tokens=tuple(TOKENIZER.encode(clean_output)))
    pair = Pair(base, prompt, tuple(TOKENIZER.encode(target)), ("river", "airport"))
    trial = Trial("instance_of", "full", (0,))
    (outcome,) = evaluate_pairs(Decoder(engine, 32), trial, {}, [pair], ClassIndex([], "instance_of"))
    return outcome, len(requests)


@pytest.mark.parametrize(
    ("output", "expected_output", "is_hit", "is_lenient_hit", "expected_row_count"),
    [
        (" a river.\n", " a river.", True, True, 3),
        (" a French river in Europe.", " a French river in", False, True, 4),
        (" a river director.\n", " a river director.", True, False, 4),
        (" film.\n", " film.", False, False, 3),
        (" long" * 20, " long" * 8, False, False, 9),
        ("\n" * 20, "\n" * 8, False, False, 9),
    ],
)
def test_evaluate_pairs_decodes_first_phrase(
    output, expected_output, is_hit, is_lenient_hit, expected_row_count
):
    outcome, row_count = evaluate_script(output, " a river")
    assert (outcome.output, bool(outcome.answer_length)) == (expected_output, is_hit)
    assert (outcome.is_lenient_hit, row_count) == (is_lenient_hit, expected_row_count)


@pytest.mark.parametrize(
    ("target", "clean_output", "target_word", "clean_word"),
    [
        (" a river", " a film.", " river", " film"),
        (" river", " a film.", " river", " film"),
        (" a river", " film.", " river", " film"),
        (" an airport", " a film.", " an", " a"),
        (" film director", " film.", " director", "."),
    ],
)
def test_logit_difference_compares_first_differing_tokens(target, clean_output, target_word, clean_word):
    outcome, _ = evaluate_script(" long long\n", target, clean_output)
    (target_token,), (clean_token,) = map(TOKENIZER.encode, (target_word, clean_word))
    assert outcome.graded_scores.logit_difference == target_token - clean_token
