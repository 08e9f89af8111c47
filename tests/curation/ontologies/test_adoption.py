"""Previews, aliases and taxonomies of adopted classes, from the ontology to the export."""

from dataclasses import replace

import pytest

from mioe_curation.importing import import_paths
from mioe_curation.ontologies import Ontologies
from mioe_ontologies.dataset import FORMAT_VERSION, read_manifest, verify_dataset
from support.ontologies import FILLINGS_TURTLE, SHED
from support.workspaces import read_frozen_rows


@pytest.fixture
def ontologies(empty_workspace, write_file):
    import_paths(empty_workspace, [write_file("fillings.ttl", FILLINGS_TURTLE)])
    return Ontologies(empty_workspace)


def test_preview_stores_nothing_and_shows_exported_prompts(empty_workspace, ontologies):
    [preview] = ontologies.preview(["cheese filling"])
    assert empty_workspace.list_classes() == []
    assert preview.skipped == {"a grouping class": ["Other Filling"]}
    assert "1 of 2 subjects of cheese filling have their class in their name" in preview.warnings[0]

    [result] = ontologies.adopt(["cheese filling"])
    assert result.catalogue == preview.catalogue
    rows = read_frozen_rows(empty_workspace.freeze())
    exported = [(row["subject"], row["relation"], row["answers"]) for row in rows]
    assert [sample.relation for sample in preview.samples] == ["subclass_of", "origin"]
    for sample in preview.samples:
        assert (sample.subject, sample.relation, sample.answers) in exported
        assert sample.prompt[slice(*sample.span)].lower() == sample.subject


def test_original_name_is_an_alias_for_tables_and_later_adoptions(empty_workspace, ontologies, write_file):
    ontologies.adopt(["cheese filling"])
    table = "subject,class,axiom,texture\nCheddar Filling,cheese filling,subclass_of,hard\n"
    import_paths(empty_workspace, [write_file("textures.csv", table)])
    cheddar = empty_workspace.load_catalogue().subjects[0]
    empty_workspace.replace(cheddar, replace(cheddar, name="farmhouse cheddar"))
    ontologies.adopt(["cheese filling"], strip_suffix=False)
    assert {(fact.subject, fact.values[0].text) for fact in empty_workspace.facts() if fact.values} == {
        ("farmhouse cheddar", "England"),
        ("farmhouse cheddar", "hard"),
        ("goat cheese", "France"),
    }


def test_manifest_has_taxonomy_after_ontology_is_removed(empty_workspace, ontologies):
    ontologies.adopt(["cheese filling", "drink"])
    ontologies.adopt(["sandwich filling"], called="spread")
    ontologies.remove_files()
    empty_workspace.export(directory := empty_workspace.path / "export")
    manifest = read_manifest(directory)
    cheese, drink, _ = manifest.classes
    assert verify_dataset(directory, manifest) == manifest.hash
    assert (manifest.format_version, cheese.depth, drink.depth) == (FORMAT_VERSION, 2, 0)
    assert [(entry.name, entry.distance, entry.depth, entry.iri) for entry in cheese.ancestors] == [
        ("spread", 1, 1, SHED + "SandwichFilling"),
        ("food", 2, 0, SHED + "Food"),
    ]
    assert cheese.ancestors[0].labels == ("spread", "filling")
    assert [(entry.name, entry.declared_on) for entry in cheese.disjoint_with] == [
        ("drink", "food"),
        ("sandwich", "spread"),
    ]
    assert [entry.name for entry in drink.disjoint_with] == ["food"]
    assert [
        (entry.name, entry.domain, entry.range, entry.is_attribute)
        for entry in (*cheese.properties, *drink.properties)
    ] == [("origin", "food", ("country",), True), ("volume", "drink", ("decimal",), False)]


@pytest.mark.parametrize(
    ("file_name", "class_name", "expected_subject", "skipped_name"),
    [
        ("pizza.owl", "pizza topping", "mozzarella", "Spicy Topping"),
        ("uo.obo", "length unit", "furlong", "meter based unit"),
    ],
)
def test_preview_of_real_ontology(
    empty_workspace, real_data_directory, file_name, class_name, expected_subject, skipped_name
):
    import_paths(empty_workspace, [real_data_directory / "ontologies" / file_name])
    [preview] = Ontologies(empty_workspace).preview([class_name])
    assert expected_subject in [subject.name for subject in preview.catalogue.subjects]
    assert any(skipped_name in names for names in preview.skipped.values())
