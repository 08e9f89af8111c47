from dataclasses import replace

import pytest

from mioe_engine.core.types import Pair
from mioe_engine.data.name_substitution import NONSENSE_NAME, mark_guessable_prompts, swap_names
from mioe_engine.data.tokenization import encode_prompts
from support.models import TEMPLATES, build_row, make_tokenizer

TOKENIZER = make_tokenizer(TEMPLATES, vocabulary_size=400)
CHAT_TEMPLATE = (
    "{% for message in messages %}<{{ message.role }}>{{ message.content }}{% endfor %}"
    "{% if add_generation_prompt %}<a>{% endif %}"
)


@pytest.mark.parametrize("template", ["So {subject} is a", "{subject} is a"])
@pytest.mark.parametrize("chat", [False, True])
def test_swap_names_equals_encoding_the_template_with_the_source_name(monkeypatch, template, chat):
    monkeypatch.setattr(TOKENIZER, "chat_template", CHAT_TEMPLATE)
    rows = [
        build_row("Po", template),
        build_row("Lake Titicaca", "Of {subject}"),
        build_row("Lake Titicaca", template),
    ]
    base, source, expected = encode_prompts(TOKENIZER, rows, chat)
    (pair,) = swap_names(TOKENIZER, [Pair(base, source, ())], chat)
    assert pair.base == replace(expected, subject="Po", answers=base.answers)


def test_mark_guessable_prompts_matches_each_answer_with_one_output_per_template():
    facts = [("Lyon", "France", 1), ("Bern", "Switzerland", 1), ("Metz", "France", 0), ("brie", "France", 1)]
    rows = [
        build_row(name, "So {subject} is in", relation="country", answers=[value]) for name, value, _ in facts
    ]
    prompts = [
        replace(prompt, answer_length=length)
        for prompt, (*_, length) in zip(encode_prompts(TOKENIZER, rows), facts, strict=True)
    ]
    outputs = {f"So {NONSENSE_NAME} is in": " France.", f"So {NONSENSE_NAME.lower()} is in": " Francesca"}
    requests = []

    def generate(nonsense_prompts):
        requests.extend(prompt.answers for prompt in nonsense_prompts)
        return [replace(prompt, output=outputs[prompt.text]) for prompt in nonsense_prompts]

    marked = mark_guessable_prompts(TOKENIZER, prompts, False, generate)
    assert [prompt.is_guessable for prompt in marked] == [True, False, None, False]
    assert requests == [("France", "Switzerland"), ("France",)]
