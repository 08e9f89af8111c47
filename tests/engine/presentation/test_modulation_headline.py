from types import SimpleNamespace

import pytest

from mioe_engine.modulation import open_modulation
from mioe_engine.presentation.modulation_headline import list_headlines
from support.paths import SAMPLES_DIRECTORY

MEANS_ROW = {"axiom": "instance_of", "direction": "means", "concepts": 3, "prompts": 32, "min_iso": 0.8}
MEANS_ROW |= {"kept_concepts": 2, "kept_alpha": 1.25, "kept_rate": 0.25, "kept_iso": 0.875}
MEANS_ROW |= {"alpha": 3, "concept_rate": 0.75, "iso": 0.5}
RANDOM_ROW = MEANS_ROW | {"direction": "random", "kept_rate": 0, "concept_rate": 0.125}


@pytest.mark.parametrize(
    ("overrides", "expected_value", "expected_text"),
    [
        (
            {},
            "0.250",
            "only 2 of the 3 classes reach): rate 0.250 and Iso 0.875 at α = 1.25, where a random direction has "
            "rate 0.000.",
        ),
        (
            {"kept_concepts": 0, "kept_rate": None},
            "",
            "No α keeps the facts (validation Iso of at least 0.8).",
        ),
    ],
)
def test_headline_reports_kept_rate_beside_controls(overrides, expected_value, expected_text):
    concepts = [SimpleNamespace(axiom="instance_of", concept=name) for name in ("city", "lake", "river")]
    record = SimpleNamespace(settings={"direction": ["random", "means"]}, concepts=concepts)
    (headline,) = list_headlines(
        SimpleNamespace(record=record, summary=lambda: [MEANS_ROW | overrides, RANDOM_ROW])
    )
    assert headline.value == expected_value
    assert expected_text in headline.text
    assert headline.text.endswith(
        "rate 0.750 and Iso 0.500 at α = 3, where a random direction has rate 0.125."
    )


def test_headline_of_format_1_is_empty_and_keeps_unconstrained_rate():
    (headline,) = list_headlines(open_modulation(SAMPLES_DIRECTORY / "modulation-1"))
    assert headline.value == ""
    assert "Iso was not measured on validation subjects" in headline.text
    assert "Unconstrained: rate 1.000" in headline.text
