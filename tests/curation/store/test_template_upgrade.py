from collections import Counter
from dataclasses import replace

import pytest

from mioe_curation import Workspace
from mioe_curation.store import template_upgrade
from mioe_db.queries.splits import read_assignments
from mioe_ontologies.model import Attribute, BenchmarkClass, Catalogue, Subject, Template

AXIOM = "subclass_of"
BRANCH = Template(AXIOM, "part of", "It is well known that {subject} is a branch of")
TARGET = Template(
    AXIOM,
    AXIOM,
    "What is a ruby? A gem. What is a frog? An amphibian. What is winter? A season. What is {subject}?",
)
GENERATED = Template(AXIOM, "maker", "The maker of {subject} is", "gear", source="generated")
OWN_TEMPLATES = [
    replace(TARGET, class_name="gear", source="curator"),
    Template(AXIOM, AXIOM, "From a user's catalogue: {subject} is"),
]


@pytest.fixture
def old_workspace(tmp_path, monkeypatch, bundled_catalogue):
    monkeypatch.setattr(template_upgrade, "load_catalogue", lambda: bundled_catalogue)
    catalogue = Catalogue(
        [BenchmarkClass(AXIOM, name) for name in ("academic discipline", "gear", "music")],
        [
            Attribute(AXIOM, "academic discipline", "part of"),
            Attribute(AXIOM, "gear", "part of"),
            Attribute(AXIOM, "gear", "maker"),
        ],
        [BRANCH, TARGET, GENERATED, *OWN_TEMPLATES],
        [Subject(AXIOM, "music", "blues"), Subject(AXIOM, "gear", "cog")],
    )
    workspace = Workspace.create_from_catalogue(tmp_path / "old", catalogue)
    with workspace.transaction() as connection:
        connection.execute("UPDATE splits SET part = 'val' WHERE kind = 'template'")
    return workspace


def read_partitions(workspace):
    with workspace.connect() as connection:
        return {text: partition for (_, text), partition in read_assignments(connection, "template").items()}


def test_upgrade_replaces_only_mioe_templates_and_keeps_partitions(old_workspace):
    before = old_workspace.load_catalogue()
    preview = old_workspace.upgrade_templates(dry_run=True)
    assert old_workspace.load_catalogue() == before
    assert old_workspace.upgrade_templates() == preview

    successors = [
        replace(
            BRANCH,
            text="It is well known that {a} {subject} {is|are} a branch of",
            class_name="academic discipline",
        ),
        replace(TARGET, text=TARGET.text.replace("is {subject}", "{is|are} {a} {subject}")),
        replace(GENERATED, text="The maker of {the} {subject} is"),
    ]
    after, partitions = old_workspace.load_catalogue(), read_partitions(old_workspace)
    gear_templates = [
        record for record in after.templates if (record.class_name, record.relation) == ("gear", "part of")
    ]
    assert set(after.templates) == {*successors, *OWN_TEMPLATES, *gear_templates}
    assert {partitions[template.text] for template in successors} == {"val"}
    assert "Fact: {a} {subject} {is|are} part of" in [template.text for template in gear_templates]
    assert [subject.form for subject in after.subjects] == [None, "the"]
    assert old_workspace.upgrade_templates().is_empty


def test_upgrade_keeps_corrected_form_and_template_whose_partition_would_change(old_workspace):
    old_workspace.set_subject_forms(AXIOM, "music", ["blues"], "bare")
    old_workspace.add(Template(AXIOM, "context", "The maker of {the} {subject} is", source="curator"))
    assert read_partitions(old_workspace)["The maker of {the} {subject} is"] == "train"
    old_workspace.upgrade_templates()
    catalogue = old_workspace.load_catalogue()
    assert GENERATED in catalogue.templates
    assert catalogue.subjects[1].form == "bare"
    assert GENERATED in old_workspace.upgrade_templates(dry_run=True, resplit=True).replacements


def test_resplit_adds_families_and_fills_every_partition(old_workspace):
    subject_partitions = [subject.part for subject in old_workspace.list_subjects()]
    old_workspace.upgrade_templates(resplit=True)
    partitions, templates = read_partitions(old_workspace), old_workspace.load_catalogue().templates
    for class_name, relation, min_test_count in (
        (None, AXIOM, 5),
        ("gear", "maker", 1),
        ("gear", "part of", 1),
    ):
        counts = Counter(
            partitions[record.text]
            for record in templates
            if (record.class_name, record.relation) == (class_name, relation)
        )
        assert counts >= Counter(train=1, val=1, test=min_test_count)
    assert set(OWN_TEMPLATES) <= set(templates)
    assert [subject.part for subject in old_workspace.list_subjects()] == subject_partitions
    assert old_workspace.upgrade_templates(resplit=True).additions == []
    assert read_partitions(old_workspace) == partitions
