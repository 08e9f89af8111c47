from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mioe_engine.core.types import Pair
from mioe_engine.data.class_index import ClassIndex
from mioe_engine.data.pair_sampling import PairSampler
from mioe_engine.data.tokenization import encode_prompts
from mioe_ontologies.dataset import DatasetClass
from support.models import TEMPLATES, build_row, make_tokenizer

TOKENIZER = make_tokenizer([*TEMPLATES, " film award river stream city town"], vocabulary_size=400)
CLASS_INDEX = ClassIndex(
    [
        DatasetClass(axiom="instance_of", name="film", labels=["film"]),
        DatasetClass(axiom="instance_of", name="film award", labels=["film award"]),
        DatasetClass(axiom="instance_of", name="river", labels=["river", "stream"]),
        DatasetClass(axiom="instance_of", name="city", labels=["city", "town"], overlaps=["river"]),
        DatasetClass(axiom="instance_of", name="village", labels=["village", "Town"]),
    ],
    "instance_of",
)


def build_prompt(subject, class_name, template="So {subject} is", answer=None, **fields):
    """Return a prompt that the model answered correctly with `answer`, or incorrectly if that is None."""
    (prompt,) = encode_prompts(TOKENIZER, [build_row(subject, template, classes=[class_name], **fields)])
    if answer is None:
        return prompt
    tokens = tuple(TOKENIZER.encode(answer + "."))
    return replace(
        prompt, output=answer + ".", output_tokens=tokens, answer_length=len(tokens) - 1, answer=answer
    )


def sample_cause_targets(prompts):
    """Return the target text of every Cause pair, keyed by base subject, base template and source subject."""
    pairs = PairSampler(prompts, CLASS_INDEX, TOKENIZER, 0).sample_pairs("train", "cause", 100)
    return {
        (pair.base.subject, pair.base.template, pair.source.subject): TOKENIZER.decode(pair.target)
        for pair in pairs
    }


def test_pair_sampler_cause_target_is_model_answer_or_class_label():
    targets = sample_cause_targets(
        [
            build_prompt("Nile", "river", answer=" stream"),
            build_prompt("Nile", "river", "Now {subject} is"),
            build_prompt("Jaws", "film", answer=" film"),
            build_prompt("Jaws", "film", "Now {subject} is", answer=" film"),
        ]
    )
    assert targets == {
        ("Jaws", "So {subject} is", "Nile"): " stream",
        ("Jaws", "Now {subject} is", "Nile"): " river",
        ("Nile", "So {subject} is", "Jaws"): " film.",  # "film" is a prefix of "film award".
    }


def test_pair_sampler_excludes_conflicting_classes_and_filtered_subjects():
    subjects = [("Nile", "river"), ("Oslo", "city"), ("Eyam", "village")]
    prompts = [build_prompt(subject, name, answer=" " + name) for subject, name in subjects]
    prompts += [
        build_prompt("Jaws", "film"),
        build_prompt("Jaws", "film", "On {subject}", relation="context"),
    ]
    subject_pairs = {(base, source) for base, _, source in sample_cause_targets(prompts)}
    assert subject_pairs == {("Nile", "Eyam"), ("Eyam", "Nile")}


@given(st.lists(st.integers(2, 6), min_size=3, max_size=3), st.integers(1, 300), st.integers(0, 9))
def test_pair_sampler_returns_distinct_deterministic_balanced_pairs(sizes, count, seed):
    prompts = [
        build_prompt(f"{name}{index}", name, answer=" " + name)
        for name, size in zip(["film", "film award", "river"], sizes, strict=True)
        for index in range(size)
    ]
    pairs, repeated_pairs = (
        PairSampler(prompts, CLASS_INDEX, TOKENIZER, seed).sample_pairs("train", "cause", count)
        for _ in range(2)
    )
    assert pairs == repeated_pairs
    assert len(set(pairs)) == len(pairs) == min(count, sum(size * (sum(sizes) - size) for size in sizes))
    assert all(pair.base.classes != pair.source.classes for pair in pairs)
    class_counts = Counter(pair.base.classes for pair in pairs[:24]).values()
    assert max(class_counts) - min(class_counts) <= 1


def test_pair_sampler_accepts_only_labels_of_source_subject():
    narrower_labels = {"stream": ["Cam"], "film river": [], "town": []}
    classes = [
        DatasetClass(axiom="instance_of", name="river", labels=["river"], narrower_labels=narrower_labels),
        DatasetClass(axiom="instance_of", name="film", labels=["film"]),
        DatasetClass(axiom="instance_of", name="town", labels=["town"]),
    ]
    subjects = [("Nile", "river"), ("Cam", "river"), ("Jaws", "film"), ("Eyam", "town")]
    prompts = [build_prompt(subject, name, answer=" " + name) for subject, name in subjects]
    class_index = ClassIndex(classes, "instance_of")
    pairs = PairSampler(prompts, class_index, TOKENIZER, 0).sample_pairs("train", "cause", 100)
    assert {pair.source.subject: pair.accepted for pair in pairs if pair.base.subject == "Jaws"} == {
        "Nile": ("river",),
        "Cam": ("river", "stream"),
        "Eyam": ("town",),
    }
    assert {pair.source.subject for pair in pairs if pair.base.subject == "Eyam"} == {"Jaws"}
    assert class_index.get_matcher("cause", ("film",)).match_text("film river", finished=True).answer is None


def test_pair_sampler_accepts_target_value_only_in_unit_of_base_template():
    answers = {"Nile": ["1000", "3281"], "Cam": ["100", "328"]}
    classes = [
        DatasetClass(axiom="instance_of", name=labels[0], labels=labels) for labels in answers.values()
    ]
    prompts = [
        replace(
            build_prompt(subject, labels[0], template, " " + label, relation="size", answers=[label]),
            target="size",
        )
        for subject, labels in answers.items()
        for template, label in zip(["In m {subject} is", "In ft {subject} is"], labels, strict=True)
    ]
    pairs = PairSampler(prompts, ClassIndex(classes, "instance_of"), TOKENIZER, 0).sample_pairs(
        "train", "cause", 99
    )
    assert {(pair.base.text, pair.accepted) for pair in pairs if pair.base.subject == "Cam"} == {
        ("In m Cam is", ("1000",)),
        ("In ft Cam is", ("3281",)),
    }


def convert_pair(base, source, other_prompts):
    sampler = PairSampler([base, source, *other_prompts], CLASS_INDEX, TOKENIZER, 0)
    return sampler.convert_to_last_token_pair(Pair(base, source, (0,), base.answers))


@pytest.mark.parametrize("base_relation", ["instance_of", "genre"])
@pytest.mark.parametrize("source_relation", ["context", "mouth"])
def test_last_token_source_is_correct_target_prompt_of_same_subject_and_split(base_relation, source_relation):
    base = build_prompt("Jaws", "film", answer=" thing", relation=base_relation)
    source = build_prompt("Nile", "river", answer=" sea", relation=source_relation)
    ineligible_prompts = [
        build_prompt("Nile", "river", "Now {subject} is"),
        build_prompt("Nile", "river", "Then {subject} is", answer=" river", split="context_test"),
        build_prompt("Rhine", "river", answer=" river"),
    ]
    assert convert_pair(base, source, ineligible_prompts) is None
    expected = build_prompt("Nile", "river", answer=" river")
    assert convert_pair(base, source, [*ineligible_prompts, expected]) == Pair(
        base, expected, (0,), base.answers
    )


@pytest.mark.parametrize(("value", "is_retained"), [("Film", False), ("music", True)])
def test_last_token_pair_is_excluded_if_source_answer_is_iso_hit(value, is_retained):
    base = build_prompt("Oscar", "film award", answer=" " + value, relation="field", answers=[value])
    assert bool(convert_pair(base, build_prompt("Jaws", "film", answer=" film"), [])) == is_retained


def test_relabel_pair_targets_most_frequent_model_wording_of_template():
    jaws, paris = build_prompt("Jaws", "film", answer=" film"), build_prompt("Paris", "city", answer=" city")
    other_template = build_prompt("Jaws", "film", "Now {subject} is", answer=" film")
    rivers = [
        build_prompt("Nile", "river", answer=" river"),
        *(build_prompt(name, "river", answer=" a stream") for name in ("Ouse", "Wye")),
        *(build_prompt(name, "river", answer=" the river", split="entity_test") for name in "ABC"),
    ]
    sampler = PairSampler([jaws, paris, other_template, *rivers], CLASS_INDEX, TOKENIZER, 0)
    pairs = [
        sampler.relabel_pair(Pair(base, paris, ()), {("city",): ("river",)})
        for base in (jaws, other_template)
    ]
    assert [TOKENIZER.decode(pair.target) for pair in pairs] == [" a stream", " river"]
    assert pairs[0].accepted == ("river", "stream")
