from dataclasses import replace

import pytest

from mioe_curation import Choice
from mioe_curation.store.editing import apply_edit_provenance, compute_template_id
from mioe_ontologies.errors import InputError, NotFoundError
from mioe_ontologies.model import Attribute, BenchmarkClass, Catalogue, Subject, Template
from support.workspaces import AXIOM, add_claims, add_conflict, create_claim, get_fact_state

TOWN = BenchmarkClass(AXIOM, "town")
TOWN0 = Subject(AXIOM, "town", "Town0")
COUNTRY = Attribute(AXIOM, "town", "country", "item")


def test_replace_with_new_name_preserves_dependent_records(workspace, export_rows):
    add_conflict(workspace)
    workspace.resolve(1, Choice.from_source("wikidata"))
    workspace.add(BenchmarkClass(AXIOM, "port", parents=("town",)))
    before = [(row["split"], row["template"]) for row in export_rows(workspace, "country")]

    workspace.replace(TOWN0, replace(TOWN0, name="Aldby"))
    workspace.replace(COUNTRY, replace(COUNTRY, name="nation"))
    workspace.replace(TOWN, replace(TOWN, name="city"))

    rows = export_rows(workspace, "nation")
    assert [(row["split"], row["template"]) for row in rows] == before != []
    assert {(row["subject"], *row["classes"], *row["answers"]) for row in rows} == {
        ("Aldby", "city", "Arland")
    }
    assert BenchmarkClass(AXIOM, "port", parents=("city",)) in workspace.load_catalogue().classes


def test_replace_template_text_preserves_split(workspace, export_rows):
    held_out_template = next(
        row["template"] for row in export_rows(workspace, AXIOM) if row["split"] == "context_val"
    )
    workspace.replace(Template(AXIOM, AXIOM, held_out_template), Template(AXIOM, AXIOM, "What is {subject}?"))
    rows = export_rows(workspace, AXIOM)
    assert {row["template"] for row in rows if row["split"] == "context_val"} == {"What is {subject}?"}


def test_replace_attribute_type_reassesses_facts(workspace):
    add_claims(workspace, create_claim("wikidata", "1928"), create_claim("infobox", "1928-09-25"))
    assert workspace.get_fact(1).status == "conflict"
    workspace.replace(COUNTRY, replace(COUNTRY, type="date"))
    assert get_fact_state(workspace.get_fact(1)) == ("agreed", ["1928-09-25"])


def test_removed_subject_is_restored_by_import_only(workspace):
    add_conflict(workspace)
    workspace.resolve(1, Choice.exclude())
    workspace.remove(TOWN0)
    workspace.store(
        Catalogue(subjects=[replace(TOWN0, source="wikidata")], claims=[create_claim("infobox", "Arland")])
    )
    assert workspace.list_subjects(search="town0") == workspace.facts() == []
    assert workspace.undo() is None

    add_claims(workspace, create_claim("table:t", "Corland"))
    (fact,) = workspace.facts()
    assert (*get_fact_state(fact), len(fact.claims)) == ("unverified", ["Corland"], 1)


def test_remove_class_preserves_other_classes(workspace):
    add_conflict(workspace)
    add_claims(workspace, create_claim("wikidata", "Arland", subject="River0", class_name="river"))
    workspace.replace(TOWN, replace(TOWN, parents=("place",)))
    workspace.add(BenchmarkClass(AXIOM, "port", parents=("town",)))
    workspace.remove(TOWN)
    assert [(row.name, row.parents, row.subjects) for row in workspace.list_classes()] == [
        ("port", ["place"], 0),
        ("river", [], 10),
    ]
    assert [fact.subject for fact in workspace.facts()] == ["River0"]
    assert {template.relation for template in workspace.list_templates(AXIOM, "river")} == {
        AXIOM,
        "context",
        "country",
        "length",
    }


def test_invalid_edit_leaves_catalogue_unchanged(workspace):
    before = workspace.load_catalogue()
    template = before.templates[0]
    for operation, message in (
        (lambda: workspace.add(TOWN), "already exists"),
        (lambda: workspace.replace(TOWN0, replace(TOWN0, name="Town1")), "already exists"),
        (lambda: workspace.replace(TOWN0, replace(TOWN0, class_name="river")), "cannot move"),
        (lambda: workspace.replace(template, replace(template, text="No slot")), "exactly once"),
        (lambda: workspace.remove(replace(TOWN0, name="Nowhere")), "not in the workspace"),
    ):
        with pytest.raises(InputError, match=message):
            operation()
    assert workspace.load_catalogue() == before


@pytest.mark.parametrize(
    ("text", "credit", "expected"),
    [
        ("New {subject}", None, "curator"),
        ("New {subject}", "A page", "wikipedia"),
        ("Old {subject}", None, "wikipedia"),
    ],
)
def test_apply_edit_provenance_attributes_uncredited_text_to_curator(text, credit, expected):
    old = Template(AXIOM, "context", "Old {subject}", source="wikipedia", credit=credit)
    assert apply_edit_provenance(old, replace(old, text=text)).source == expected


def test_find_templates_resolves_stable_ids(workspace):
    removed, template = workspace.load_catalogue().templates[:2]
    workspace.remove(removed)
    assert workspace.find_templates([compute_template_id(template)] * 2) == [template]
    with pytest.raises(NotFoundError, match=compute_template_id(removed)):
        workspace.find_templates([compute_template_id(removed)])
