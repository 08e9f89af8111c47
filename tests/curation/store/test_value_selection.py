import pytest

from mioe_curation import Choice, Filter
from mioe_ontologies.errors import InputError
from mioe_ontologies.model import Value
from support.workspaces import add_claims, add_conflict, create_claim, get_fact_state


@pytest.fixture
def overlap(workspace):
    add_claims(
        workspace,
        create_claim("wikidata", Value("Arland", ("Arlandia",), "Q5"), "Old Empire", Value("", qid="Q6")),
        create_claim("infobox", "Arland", "Borland, Republic of"),
    )
    return workspace.get_fact(1)


def list_country_answers(rows):
    return {answer for row in rows if row["relation"] == "country" for answer in row["answers"]}


def test_export_omits_unverified_values_until_kept(workspace, overlap, export_rows):
    assert get_fact_state(overlap) == ("agreed", ["Arland"])
    assert [value.text for value in overlap.unverified_values] == ["Old Empire", "Borland, Republic of"]
    assert list_country_answers(export_rows(workspace)) == {"Arland", "Arlandia"}
    workspace.resolve(1, Choice.keep("Arland,Old Empire"))
    assert list_country_answers(export_rows(workspace)) == {"Arland", "Arlandia", "Old Empire"}
    workspace.undo()
    assert workspace.get_fact(1) == overlap


@pytest.mark.parametrize(
    ("texts", "expected_values", "expected_sources"),
    [
        ("Borland, Republic of", ["Borland, Republic of"], {"infobox"}),
        ("old empire,Borland, Republic of", ["Borland, Republic of", "Old Empire"], {"wikidata", "infobox"}),
        (["Q5", "Arland"], ["Arland"], {"wikidata", "infobox"}),
    ],
)
def test_keep_selects_values_by_text_or_qid(workspace, overlap, texts, expected_values, expected_sources):
    workspace.resolve(overlap, Choice.keep(texts))
    fact = workspace.get_fact(1)
    assert (fact.status, fact.unverified_values) == ("decided", ())
    assert (sorted(value.text for value in fact.values), set(fact.sources)) == (
        expected_values,
        expected_sources,
    )


@pytest.mark.parametrize("texts", ["Corland", "Arland,Corland", "Q6"])
def test_keep_unknown_value_lists_choices_and_decides_nothing(workspace, overlap, texts):
    with pytest.raises(InputError, match="Keep some of 'Arland', 'Old Empire', 'Borland, Republic of'"):
        workspace.resolve(1, Choice.keep(texts))
    assert workspace.get_fact(1) == overlap


def test_bulk_keep_skips_facts_without_value(workspace):
    add_conflict(workspace)
    add_claims(
        workspace, *(create_claim(source, source, subject="Town1") for source in ("wikidata", "infobox"))
    )
    assert workspace.resolve(Filter("conflict"), Choice.keep("Borland")).fact_ids == (1,)


@pytest.mark.parametrize(("kept", "expected"), [("Arland", "agreed"), ("Arland,Old Empire", "conflict")])
def test_partial_agreement_never_overrides_different_decision(workspace, overlap, kept, expected):
    workspace.resolve(1, Choice.keep(kept))
    add_claims(workspace, create_claim("infobox", "Arland", "Corland"))
    assert workspace.get_fact(1).status == expected
