from dataclasses import replace

import pytest

from mioe_engine.data.class_index import ClassIndex
from mioe_engine.data.tokenization import encode_prompts
from mioe_engine.modulation.target_builder import TargetBuilder
from mioe_ontologies.dataset import DatasetClass
from support.models import build_row

LABELS = {"isle": ["isle", "island"], "film": ["film"], "award": ["film award"], "+44": ["+44"]}
TRAINING_ANSWERS = [
    ("isle", " an isle"),
    ("isle", " an island"),
    ("isle", " an island"),
    ("film", " a film"),
    ("+44", " +44"),
]


def build_answered_prompt(tokenizer, template, class_name, answer):
    (prompt,) = encode_prompts(tokenizer, [build_row("tin", template, [class_name])])
    answer_tokens = tuple(tokenizer.encode(answer))
    output_tokens = answer_tokens + tuple(tokenizer.encode("."))
    return replace(prompt, output_tokens=output_tokens, answer_length=len(answer_tokens), answer=answer)


@pytest.mark.parametrize(
    ("concept", "template", "clean_answer", "expected"),
    [
        ("isle", "On {subject} is", " a film", " an island"),
        ("isle", "Or {subject} is", " a film", " an island"),
        ("isle", "Or {subject}:", ' "The film', ' "The island'),
        ("isle", "Or {subject} (", "film", "island"),
        ("film", "Or {subject} is", " an isle", " a film."),
        ("isle", "Or {subject}:", " -5", " island"),
        ("+44", "Or {subject}:", " 33", " +44"),
    ],
)
def test_build_pair_targets_modal_answer_with_template_prefix(
    tiny_model, concept, template, clean_answer, expected
):
    tokenizer = tiny_model.tokenizer
    classes = [DatasetClass(axiom="instance_of", name=name, labels=labels) for name, labels in LABELS.items()]
    training_prompts = [
        build_answered_prompt(tokenizer, "On {subject} is", name, answer) for name, answer in TRAINING_ANSWERS
    ]
    builder = TargetBuilder(concept, training_prompts, ClassIndex(classes, "instance_of"), tokenizer)
    pair = builder.build_pair(build_answered_prompt(tokenizer, template, "award", clean_answer))
    assert tokenizer.decode(pair.target) == expected
