import pytest

from mioe_ontologies.common.word_matching import contains_class_label


@pytest.mark.parametrize(
    ("name", "expected"),
    [("Heathrow Airport", True), ("Air Field 2", True), ("Airportal", False), ("Orly", False)],
)
def test_contains_class_label_matches_whole_words(name, expected):
    assert contains_class_label(name, ["airport", "air field"]) is expected
