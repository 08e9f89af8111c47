"""The choice of pairs, facts and foils for entailment."""

from dataclasses import replace

import pytest

from mioe_engine.core.types import Pair
from mioe_engine.data.entailment_questions import QuestionBuilder, select_subject_pairs
from mioe_engine.data.tokenization import encode_prompts
from mioe_ontologies.dataset import DatasetClass
from support.models import TEMPLATES, build_row, make_tokenizer

TOKENIZER = make_tokenizer(TEMPLATES)
CLASSES = [DatasetClass(axiom="instance_of", name=name, labels=[name]) for name in ("lake", "opera")]


def build_prompt(subject, class_name, relation="instance_of", answers=(), output=None, split="entity_test"):
    row = build_row(subject, "On {subject}:", [class_name], relation, answers or [class_name], split=split)
    return replace(encode_prompts(TOKENIZER, [row])[0], answer=output or "", answer_length=int(bool(output)))


@pytest.mark.parametrize(
    ("source_countries", "expected_foil"),
    [(["Italy"], " Italy"), (["Bolivia", "Italy"], " Kenya"), (None, " Kenya")],
    ids=["other value", "shared value", "no value"],
)
def test_fact_probe_sets_known_value_against_a_false_one(source_countries, expected_foil):
    base, source = build_prompt("Titicaca", "lake"), build_prompt("Tosca", "opera")
    prompts = [
        *(base, source, build_prompt("Turkana", "lake", "country", ["Kenya"])),
        build_prompt("Titicaca", "lake", "country", ["Bolivia", "Peru"], output=" peru"),
        *(
            build_prompt(name, "lake", "outflow", [river])
            for name, river in (("Titicaca", "Desaguadero"), ("Tana", "Nile"))
        ),
        *([build_prompt("Tosca", "opera", "country", source_countries)] if source_countries else []),
    ]
    questions = QuestionBuilder(prompts, CLASSES, TOKENIZER, chat=False).build_questions(
        {7: Pair(base, source, ())}
    )
    (probe,) = [question.probe for question in questions if question.probe.kind == "attribute"]
    assert (probe.suffix, probe.base_answer, probe.source_answer) == (". Country:", " Peru", expected_foil)


def test_select_subject_pairs_takes_distinct_cause_pairs_of_one_split():
    lake, opera, other = (
        build_prompt("Tana", "lake"),
        build_prompt("Tosca", "opera"),
        build_prompt("Aida", "opera"),
    )
    bases = [
        replace(lake, split="entity_val"),
        replace(lake, relation="country"),
        lake,
        replace(lake, template="other"),
    ]
    pairs = [*(Pair(base, opera, ()) for base in bases), Pair(opera, lake, ()), Pair(lake, other, ())]
    assert list(select_subject_pairs(dict(enumerate(pairs)), "entity_test", 2)) == [2, 4]
