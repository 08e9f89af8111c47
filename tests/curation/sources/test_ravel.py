import json
from collections import Counter

import pytest

from mioe_curation import Filter
from mioe_curation.accepted_answers import list_accepted_answers
from mioe_curation.sources.ravel import EXAMPLES, build_merge_notes, is_ravel_file, read_ravel
from mioe_ontologies.errors import InputError
from support.workspaces import add_claims, create_claim

FILES = {
    "ravel_town_entity_attributes.json": {
        "Town0": {"Country": "Bor, Republic of", "Language": "Arlish,Borish", "Timezone": "Europe/Lisbon"},
        "Aldby": {"Country": "", "Language": "Arlish", "Timezone": "Asia/Kathmandu"},
    },
    "ravel_town_attribute_to_prompts.json": {"Language": ['{"town": "%s", "100%": "']},
    "wikipedia_town_entity_prompts.json": {
        "The gates of %s": {"split": "val", "entity": "Aldby"},
        "A day in %s": {"split": "train", "entity": None},
    },
}


@pytest.fixture
def ravel_directory(tmp_path):
    (directory := tmp_path / "ravel").mkdir()
    for name, content in FILES.items():
        (directory / name).write_text(json.dumps(content))
    return directory


def test_read_ravel_converts_cells_to_accepted_answers(ravel_directory):
    assert all(map(is_ravel_file, ravel_directory.iterdir()))
    answers = {
        (ravel_claim.subject, ravel_claim.attribute): list_accepted_answers("text", ravel_claim.values)
        for ravel_claim in read_ravel(ravel_directory).claims
    }
    assert answers["Town0", "country"] == ["Bor, Republic of"]
    assert answers["Town0", "language"] == ["Arlish", "Borish"]
    assert answers["Aldby", "country"] == []
    assert {"Europe/Lisbon", "UTC+0", "+01:00"} <= set(answers["Town0", "timezone"])
    assert "+05:45" in answers["Aldby", "timezone"]
    assert "+5" not in answers["Aldby", "timezone"]


def test_read_ravel_type_merges_with_class_of_same_name(workspace, ravel_directory, export_rows):
    add_claims(workspace, create_claim("wikidata", "Arland"))
    [note] = build_merge_notes(read_ravel(ravel_directory), workspace.load_catalogue())
    assert "town (2 subjects) was merged" in note
    assert build_merge_notes(read_ravel(ravel_directory), read_ravel(ravel_directory)) == []
    assert workspace.store(read_ravel(ravel_directory)).classes == 0
    assert [(fact.subject, fact.attribute) for fact in workspace.facts(Filter("conflict"))] == [
        ("Town0", "country")
    ]
    rows = export_rows(workspace)
    assert {row["subject"] for row in rows if row["prompt"].startswith("The gates")} == {"Aldby"}
    assert sum(row["prompt"].startswith("A day in") for row in rows) == 11
    assert '{"town": "Aldby", "100%": "' in {row["prompt"] for row in rows}


def test_export_uses_type_list_templates_only_for_ravel_subjects(workspace, ravel_directory, export_rows):
    def get_target_templates(subject):
        rows = export_rows(workspace)
        return {
            row["template"] for row in rows if (row["subject"], row["relation"]) == (subject, "instance_of")
        }

    before = get_target_templates("Town0")
    workspace.store(read_ravel(ravel_directory))
    assert get_target_templates("Town0") == before != set()
    assert {"Nobel laureate" in template for template in get_target_templates("Aldby")} == {True}


@pytest.mark.parametrize("content", [None, "{", "[]", '{"Language": ["no slot"]}', '{"Language": [1]}'])
def test_read_ravel_invalid_file_reports_file_name(ravel_directory, content):
    path = ravel_directory / "ravel_town_attribute_to_prompts.json"
    path.unlink() if content is None else path.write_text(content)
    with pytest.raises(InputError, match=path.name):
        read_ravel(ravel_directory)


def test_read_ravel_real_directory_has_expected_subjects(real_data_directory):
    catalogue = read_ravel(real_data_directory / "ravel")
    assert Counter(subject.class_name for subject in catalogue.subjects) == {
        "city": 3552,
        "Nobel laureate": 928,
        "occupation": 799,
        "physical object": 563,
        "verb": 986,
    }
    values = {
        (ravel_claim.subject, ravel_claim.attribute): {value.text for value in ravel_claim.values}
        for ravel_claim in catalogue.claims
    }
    assert values["Marie Curie", "award year"] == {"1903", "1911"}
    examples = {name.lower() for names in EXAMPLES for name in names}
    assert examples.isdisjoint(subject.name.lower() for subject in catalogue.subjects)
