from dataclasses import replace

import pytest

from mioe_curation import Choice
from mioe_curation.comparison_rules import ComparisonRules
from mioe_ontologies.errors import InputError
from mioe_ontologies.model import Attribute, Catalogue
from support.workspaces import AXIOM, add_claims, add_conflict, create_claim, get_fact_state

COUNTRY = Attribute(AXIOM, "town", "country", "item")
LENGTH = Attribute(AXIOM, "river", "length", "quantity")


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, "closed"),
        ({"type": "date"}, "single"),
        ({"pid": "P57"}, "closed"),
        ({"pid": "P106"}, "open"),
        ({"pid": "P36"}, "single"),
        ({"pid": "P36", "inverse": True}, "open"),
        ({"pid": "P106", "cardinality": "single"}, "single"),
    ],
)
def test_cardinality_defaults_by_pid_then_type(fields, expected):
    assert ComparisonRules.from_attribute(replace(COUNTRY, **fields)).cardinality == expected


def test_changing_cardinality_reassesses_facts_and_keeps_decisions(workspace):
    add_conflict(workspace, "Town0")
    add_conflict(workspace, "Town1")
    workspace.resolve(2, Choice.from_source("infobox"))
    workspace.replace(COUNTRY, open_country := replace(COUNTRY, cardinality="open"))
    assert list(map(get_fact_state, workspace.facts())) == [
        ("unverified", ["Arland"]),
        ("decided", ["Borland"]),
    ]
    workspace.replace(open_country, COUNTRY)
    assert [fact.status for fact in workspace.facts()] == ["conflict", "decided"]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"tolerance": 0.001}, "agreed"),
        ({"pid": "P2043"}, "agreed"),
        ({"pid": "P2043", "tolerance": 0}, "conflict"),
    ],
)
def test_merging_attribute_settings_reassesses_facts(workspace, fields, expected):
    key = {"class_name": "river", "subject": "River0", "attribute": "length"}
    add_claims(
        workspace, create_claim("wikidata", "81234 m", **key), create_claim("infobox", "81237 m", **key)
    )
    assert workspace.get_fact(1).status == "conflict"
    workspace.store(Catalogue(attributes=[replace(LENGTH, **fields)]))
    assert workspace.get_fact(1).status == expected


@pytest.mark.parametrize(
    "fields", [{"cardinality": "many"}, {"tolerance": -0.1}, {"tolerance": 5}, {"tolerance": float("nan")}]
)
def test_invalid_attribute_settings_change_nothing(workspace, fields):
    with pytest.raises(InputError, match=f"'length' of 'river' has the {next(iter(fields))}"):
        workspace.replace(LENGTH, replace(LENGTH, **fields))
    assert LENGTH in workspace.load_catalogue().attributes
