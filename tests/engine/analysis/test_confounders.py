import pytest

from mioe_engine.analysis.confounders import is_class_revealed


@pytest.mark.parametrize(
    ("name", "label", "expected"),
    [
        ("Lake Como", "lake", True),
        ("swordfish", "fish", True),
        ("Mount Everest", "mountain", True),
        ("Academy Awards", "film award", True),
        ("UNIVERSITY of Ulm", "university", True),
        ("Everest", "mountain", False),
        ("Fisher", "fish", False),
        ("Stuttgart", "art", False),
        ("Bank of Japan", "type of sport", False),
    ],
)
def test_is_class_revealed_matches_last_word_of_label(name, label, expected):
    assert is_class_revealed(name, [label]) == expected
