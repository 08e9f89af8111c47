import pytest
from hypothesis import given
from hypothesis import strategies as st

from mioe_ontologies.dataset import AXIOMS
from mioe_ontologies.grammar.markers import fill_template
from mioe_ontologies.model import Attribute, BenchmarkClass, Catalogue, Template, Value
from mioe_ontologies.template_families import compute_family
from mioe_ontologies.template_generation import (
    add_generated_templates,
    generate_attribute_templates,
    generate_target_templates,
)


def assert_valid_templates(texts):
    assert len(set(texts)) == 12
    assert len({compute_family("relation", text) for text in texts}) >= 4
    for text in texts:
        assert text.count("{subject}") == 1
        assert text == text.strip()
        assert not text.startswith("{subject}")


def list_prompts(label, value_type="item", value_lists=(), subject=("wren", "a")):
    attribute = Attribute("subclass_of", "bird", label, value_type)
    return [fill_template(text, *subject)[0] for text in generate_attribute_templates(attribute, value_lists)]


@pytest.mark.parametrize("is_topic", [False, True])
@pytest.mark.parametrize("axiom", AXIOMS)
def test_target_templates_exclude_subject_names(axiom, is_topic):
    benchmark_class = BenchmarkClass(axiom, "thing", is_topic=is_topic)
    texts = list(generate_target_templates(benchmark_class, {"helvetica", "fedora", "sonnets"}))
    assert_valid_templates(texts)
    prompts = "".join(fill_template(text, "wren", "a")[0] for text in texts).casefold()
    assert [word for word in ("helvetica", "fedora", "sonnets", "{", "<") if word in prompts] == []
    assert ("kind of" in prompts) == (axiom == "subclass_of" and not is_topic)


def test_target_template_examples_have_articles():
    text = next(generate_target_templates(BenchmarkClass("subclass_of", "tool"), set()))
    assert fill_template(text, "tongs", "plural")[0] == (
        "Stilton is a kind of cheese. A fedora is a kind of hat. A chisel is a kind of hand tool. Tongs are a kind of"
    )


@given(
    st.lists(
        st.sampled_from(
            ["{subject}", "{", "}", "<is>", "(s)", "_", "in", "of", "has", "is", "made", "größe"]
        ),
        min_size=1,
    ).map(" ".join),
    st.sampled_from(["item", "date", "quantity"]),
)
def test_attribute_templates_are_valid_for_arbitrary_names(name, value_type):
    assert_valid_templates(generate_attribute_templates(Attribute("instance_of", "town", name, value_type)))


@pytest.mark.parametrize(
    ("label", "value_type", "expected"),
    [
        ("colour", "item", "the colour of the wren is"),
        ("country of origin", "item", "the country of origin of the wren is"),
        ("hasNestSite", "item", "the nest site of the wren is"),
        ("Wing_Shape", "item", "the wing shape of the wren is"),
        ("has parts", "item", "one part of the wren is"),
        ("narrower term", "item", "one subtopic of the wren is"),
        ("predators", "item", "one predator of the wren is"),
        ("eggs", "quantity", "the number of eggs of the wren is"),
        ("award received", "item", "the award received by the wren is"),
        ("part of", "item", "a wren is part of"),
        ("isPreyOf", "item", "a wren is the prey of"),
        ("member of", "item", "a wren is a member of"),
        ("member of flock", "item", "a wren is a member of the flock"),
        ("is ingredient of", "item", "a wren is an ingredient of"),
        ("locatedIn", "item", "a wren is located in"),
        ("discovered by", "item", "a wren was discovered by"),
        ("described", "date", "a wren was described in"),
        ("died", "date", "a wren died in"),
        ("found in habitat", "item", "a wren is found in the habitat"),
        ("similar to", "item", "a wren is similar to"),
        ("near", "item", "a wren is near"),
        ("eats", "item", "a wren eats"),
        ("belong to", "item", "a wren belongs to"),
        ("negatively regulates", "item", "a wren negatively regulates"),
        ("shares nest with", "item", "a wren shares a nest with"),
        ("has been seen in", "item", "a wren has been seen in"),
        ("branch perched on", "item", "the 'branch perched on' value for the wren is"),
    ],
)
def test_attribute_templates_follow_meaning_of_label(label, value_type, expected):
    assert f"It is well known that {expected}" in list_prompts(label, value_type)


@pytest.mark.parametrize(
    ("label", "expected"),
    [("carries", "tongs carry"), ("member of", "tongs are members of"), ("maker", "the maker of tongs is")],
)
def test_attribute_templates_agree_with_plural_subject(label, expected):
    assert f"It is well known that {expected}" in list_prompts(label, subject=("tongs", "plural"))


def test_attribute_templates_follow_values():
    assert "One call of the wren is" in list_prompts("call", value_lists=[(Value("trill"), Value("chirp"))])
    assert "Yes or no: a wren has a crest.\nAnswer:" in list_prompts(
        "has crest", value_lists=[(Value("No"),)]
    )


@pytest.mark.parametrize("name", ["part of", "location", "occupation", "length", "director"])
def test_new_class_gets_no_wording_of_another_domain(bundled_catalogue, name):
    attributes = [Attribute(axiom, "gadget", name) for axiom in AXIOMS]
    new = add_generated_templates(Catalogue(attributes=attributes), bundled_catalogue)
    shared = [
        record
        for record in bundled_catalogue.templates
        if (record.relation, record.class_name) == (name, None)
    ]
    assert len(new.templates) == 24
    text = " ".join(template.text for template in new.templates + shared)
    assert [
        word for word in ("branch", "takes place", "works in", "kilometres", "directed") if word in text
    ] == []


@pytest.mark.parametrize(
    ("axiom", "is_topic"), [*((axiom, False) for axiom in AXIOMS), ("subclass_of", True)]
)
def test_target_templates_are_twelve_families(axiom, is_topic):
    texts = generate_target_templates(BenchmarkClass(axiom, "gear", is_topic=is_topic), set())
    assert len({compute_family(axiom, text) for text in texts}) == 12


def test_attribute_with_one_template_family_gets_generated_templates():
    existing = Catalogue(
        templates=[Template("subclass_of", "diet", f"{index}: {{subject}} eats") for index in range(6)]
    )
    new = Catalogue(attributes=[Attribute("subclass_of", "bird", "diet")])
    assert len(add_generated_templates(new, existing).templates) == 12
