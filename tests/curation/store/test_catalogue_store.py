import pytest

from mioe_curation import Filter
from mioe_db.queries import claims
from mioe_ontologies.errors import InputError
from mioe_ontologies.model import Attribute, BenchmarkClass, Catalogue, Subject, Template
from support.workspaces import AXIOM, add_claims, create_claim, create_small_catalogue, get_fact_state


def test_store_supersedes_claim_and_keeps_history(workspace):
    assert add_claims(workspace, create_claim("wikidata", "Arland", revision="1")).claims == 1
    assert add_claims(workspace, create_claim("wikidata", "Arland", revision="1")).claims == 0
    add_claims(workspace, create_claim("wikidata", "Borland", revision="2"))
    add_claims(workspace, create_claim("wikidata", "Arland", revision="1"))
    (fact,) = workspace.facts()
    assert get_fact_state(fact) == ("unverified", ["Arland"])
    assert len(fact.claims) == 1
    assert [stored_claim.revision for stored_claim in workspace.get_history(fact.id).claims] == [
        "1",
        "2",
        "1",
    ]


def test_store_assesses_facts_across_chunks(workspace, monkeypatch):
    monkeypatch.setattr(claims, "_CHUNK_SIZE", 4)
    infobox_texts = ["Ärland\n東", "Borland", ""] * 3
    add_claims(
        workspace,
        *(create_claim("wikidata", "Ärland\n東", subject=f"Town{index}") for index in range(9)),
        *(create_claim("infobox", text, subject=f"Town{index}") for index, text in enumerate(infobox_texts)),
    )
    expected = [("agreed", ["Ärland\n東"]), ("conflict", []), ("unverified", ["Ärland\n東"])]
    assert list(map(get_fact_state, workspace.facts())) == expected * 3


def test_missing_status_requires_empty_claim(workspace):
    add_claims(workspace, create_claim("wikidata"))
    assert [(fact.subject, fact.attribute) for fact in workspace.facts(Filter("missing"))] == [
        ("Town0", "country")
    ]


def test_store_keeps_existing_fields_and_fills_null_fields(workspace):
    before = workspace.load_catalogue()
    workspace.store(create_small_catalogue())
    assert workspace.load_catalogue() == before
    insert_counts = workspace.store(
        Catalogue(
            classes=[BenchmarkClass(AXIOM, "town", ("burgh", "borough"), qid="Q1")],
            attributes=[Attribute(AXIOM, "town", "country", "text", pid="P17", inverse=True)],
            subjects=[Subject(AXIOM, "town", "Town0", "Q2", source="wikidata")],
            claims=[create_claim("table:t", "Ann", subject="Newtown", attribute="mayor")],
        )
    )
    assert (insert_counts.classes, insert_counts.attributes, insert_counts.subjects) == (0, 1, 1)
    after = workspace.load_catalogue()
    assert BenchmarkClass(AXIOM, "town", ("borough", "burgh"), qid="Q1") in after.classes
    assert Attribute(AXIOM, "town", "country", "item", pid="P17", inverse=True) in after.attributes
    assert Subject(AXIOM, "town", "Town0", "Q2") in after.subjects
    assert Subject(AXIOM, "town", "Newtown", source="table:t") in after.subjects


@pytest.mark.parametrize(
    ("invalid_records", "message"),
    [
        ({"claims": [create_claim("wikidata", "x", class_name="moon")]}, "no instance_of class 'moon'"),
        ({"subjects": [Subject(AXIOM, "town", " ")]}, "blank"),
        ({"templates": [Template(AXIOM, AXIOM, "{subject} and {subject}")]}, "exactly once"),
        ({"attributes": [Attribute(AXIOM, "town", "context")]}, "Rename"),
        ({"subjects": [Subject(AXIOM, "town", "A\ud800")]}, "not valid Unicode"),
        ({"claims": [create_claim("wikidata", "A\ud800")]}, "not valid Unicode"),
    ],
)
def test_store_rolls_back_on_invalid_record(workspace, invalid_records, message):
    before = workspace.load_catalogue()
    with pytest.raises(InputError, match=message):
        workspace.store(Catalogue(classes=[BenchmarkClass(AXIOM, "lake")], **invalid_records))
    assert workspace.load_catalogue() == before
