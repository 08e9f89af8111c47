from dataclasses import replace

from mioe_engine.core.scores import score_outcomes
from mioe_engine.core.types import Pair
from mioe_engine.data.tokenization import encode_prompts
from support.models import TEMPLATES, build_row, make_tokenizer


def test_score_outcomes_weights_templates_equally():
    (frequent,) = encode_prompts(make_tokenizer(TEMPLATES), [build_row("Nile", "So {subject} is")])
    rare = replace(frequent, template="Now {subject} is")
    scores = score_outcomes([(Pair(frequent, frequent, ()), True)] * 3 + [(Pair(rare, rare, ()), False)])
    assert (scores.cause, scores.iso, scores.disentangle) == (0.5, None, None)
