import pytest

from mioe_ontologies.template_families import compute_family


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Oslo is in Norway. {A} {subject} {is|are} in", "We know that {subject} is in"),
        ("So {subject} is a kind of", "So the {subject} are one Type of"),
        ("Q: What is {subject}? A:", "Question: Where is {subject}?\nAnswer:"),
        ("Name: {subject}\nColour:", '{"name": "{subject}", "colour": "'),
        ("So {subject} is located in", "Name: {subject}\nLocated in:"),
        ("ant - insect, {subject} -", "ant → insect, {subject} →"),
        ("ant: insect; {subject}:", '{"ant": "insect", "{subject}": "'),
        ("Über {subject} heißt es", "Von {subject}  HEISST es"),
    ],
)
def test_compute_family_joins_near_copies(first, second):
    assert compute_family("relation", first) == compute_family("relation", second)


def test_compute_family_separates_different_continuations():
    suffixes = [
        " is",
        " is a kind of",
        " is an example of",
        ":",
        " |",
        " (",
        "? A:",
        "\nType:",
        "是",
        "\t",
        "",
    ]
    texts = [*(f"See {{subject}}{suffix}" for suffix in suffixes), "Other {subject}"]
    assert len({compute_family("relation", text) for text in texts}) == len(texts)


def test_compute_family_keeps_context_templates_apart():
    assert compute_family("context", "We saw {subject}.") != compute_family("context", "They met {subject}.")
