from collections import defaultdict

import pytest

from mioe_curation import Workspace
from mioe_engine import Study
from mioe_engine.data.dataset_sampling import sample_dataset
from mioe_ontologies.model import Template
from support.workspaces import AXIOM, create_small_catalogue


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    """A dataset whose target has 20 families of four templates each."""
    catalogue = create_small_catalogue(5)
    catalogue.templates = [
        Template(AXIOM, AXIOM, f"Copy {copy}: {{subject}} word{index}")
        for index in range(20)
        for copy in range(4)
    ]
    return Workspace.create_from_catalogue(tmp_path_factory.mktemp("families"), catalogue).freeze()


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, {"train": 7, "context_val": 2, "context_test": 5}),
        ({"seed": 1, "max_templates": 12}, {"train": 5, "context_val": 2, "context_test": 5}),
        ({"max_templates": 3, "validation_pairs": 0}, {"train": 2, "context_test": 1}),
    ],
)
def test_sampled_target_templates_have_distinct_families(dataset, settings, expected):
    templates = defaultdict(set)
    for row in sample_dataset(dataset, Study(**settings)).rows[AXIOM]:
        if not row["split"].startswith("entity"):
            templates[row["split"]].add(row["template"])
    assert {split: len(texts) for split, texts in templates.items()} == expected
    assert len({text.split()[-1] for texts in templates.values() for text in texts}) == sum(expected.values())
