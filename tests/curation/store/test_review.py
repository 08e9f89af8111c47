from dataclasses import replace

import pytest

from mioe_curation import Choice, Filter, Workspace
from mioe_ontologies.errors import InputError
from mioe_ontologies.model import Subject, Value
from support.workspaces import AXIOM, add_claims, add_conflict, create_claim, get_fact_state


@pytest.mark.parametrize(
    ("choice", "values"),
    [
        (Choice.from_source("wikidata"), ["Arland"]),
        (Choice.from_source("Infobox"), ["Borland"]),
        (Choice.from_all_sources(), ["Arland", "Borland"]),
        (Choice.from_values("Corland", "An atlas"), ["Corland"]),
        (Choice.exclude(), []),
    ],
)
def test_resolve_updates_export_and_is_undoable_after_reopen(workspace, export_rows, choice, values):
    add_conflict(workspace)
    workspace.resolve(1, choice)
    assert get_fact_state(workspace.get_fact(1)) == ("decided", values)
    rows = export_rows(workspace, "country", verified_only=True)
    assert {answer for row in rows for answer in row["answers"]} == set(values)
    assert Workspace(workspace.path).undo().fact_ids == (1,)
    assert get_fact_state(workspace.get_fact(1)) == ("conflict", [])
    (decision,) = workspace.get_history(1).decisions
    assert decision.undone_at >= decision.made_at
    assert workspace.undo() is None


def test_undo_restores_previous_decision(workspace):
    add_conflict(workspace)
    workspace.resolve(1, Choice.from_source("wikidata"))
    workspace.resolve(1, Choice.exclude())
    workspace.undo()
    assert get_fact_state(workspace.get_fact(1)) == ("decided", ["Arland"])


def test_resolve_filter_decides_applicable_facts_as_one_batch(workspace):
    add_conflict(workspace, "Town0")
    add_conflict(workspace, "Town1")
    add_claims(
        workspace,
        create_claim("wikidata", "Arland", subject="Town2"),
        create_claim("table:t", "Corland", subject="Town2"),
    )
    conflict_filter, choice = Filter("conflict"), Choice.from_source("infobox")
    assert workspace.count_resolvable(conflict_filter, choice) == 2
    assert workspace.resolve(conflict_filter, choice).fact_ids == (1, 2)
    assert [fact.subject for fact in workspace.facts(conflict_filter)] == ["Town2"]
    workspace.undo()
    assert workspace.count_facts_by_status()["conflict"] == 3


def test_store_reopens_only_decisions_with_changed_evidence(workspace):
    for subject in ("Town0", "Town1", "Town2"):
        add_conflict(workspace, subject)
    workspace.resolve([1, 2, 3], Choice.from_source("infobox"))
    insert_counts = add_claims(
        workspace,
        create_claim("wikidata", Value("Arland", ("AR",)), subject="Town0", revision="9", raw="new markup"),
        create_claim("wordnet", subject="Town0"),
        create_claim("infobox", "Corland", subject="Town1"),
        create_claim("infobox", "Arland", subject="Town2"),
    )
    assert insert_counts.reopened == 1
    assert [(*get_fact_state(fact), fact.reopened) for fact in workspace.facts()] == [
        ("decided", ["Borland"], False),
        ("conflict", [], True),
        ("agreed", ["Arland"], False),
    ]


def test_export_omits_excluded_fact_after_new_claim(workspace, export_rows):
    add_claims(workspace, create_claim("wikidata", "Arland"))
    workspace.resolve(1, Choice.exclude())
    add_claims(workspace, create_claim("infobox", "Arland"))
    assert workspace.get_fact(1).reopened
    assert export_rows(workspace, "country") == []


def test_resolve_stale_fact_reopens_conflict(workspace):
    add_conflict(workspace)
    stale_fact = workspace.get_fact(1)
    add_claims(workspace, create_claim("infobox", "Corland"))
    workspace.resolve(stale_fact, Choice.from_source("infobox"))
    assert get_fact_state(workspace.get_fact(1)) == ("conflict", [])


def test_set_value_creates_fact_without_claims(workspace):
    workspace.set_value(Subject(AXIOM, "town", "Town3"), "founded", "1204", "The charter")
    add_claims(workspace, create_claim("wikidata", subject="Town3", attribute="founded"))
    (fact,) = workspace.facts()
    assert (*get_fact_state(fact), fact.sources) == ("decided", ["1204"], ("curator",))
    assert workspace.get_history(fact.id).decisions[0].reference == "The charter"


def test_invalid_decision_is_not_logged(workspace):
    add_conflict(workspace)
    town = Subject(AXIOM, "town", "Town0")
    for operation, message in (
        (lambda: workspace.resolve([1, 7], Choice.from_all_sources()), "no fact 7"),
        (lambda: workspace.resolve(10**30, Choice.from_all_sources()), "no fact 1000"),
        (lambda: workspace.resolve(1, Choice.from_source("wordnet")), "Use wikidata or infobox"),
        (lambda: workspace.resolve(Filter("missing"), Choice.from_all_sources()), "nothing was decided"),
        (lambda: workspace.set_value(town, "founded", "01/02/1904", "A book"), "YYYY-MM-DD"),
        (lambda: workspace.set_value(town, "founded", "1904", " "), "needs a reference"),
        (lambda: workspace.set_value(town, "mayor", "Ann", "A book"), "not in the workspace"),
    ):
        with pytest.raises(InputError, match=message):
            operation()
    assert workspace.list_recent_decisions() == []
    assert len(workspace.facts()) == 1


def test_facts_supports_pagination_filters_and_search(workspace):
    names = [f"Far{index:04}" for index in range(2500)]
    add_claims(workspace, *(create_claim("wikidata", "Arland", subject=name) for name in names))
    add_claims(
        workspace,
        *(
            create_claim("infobox", Value("Bor%land", ("Old B",)), subject=names[index])
            for index in (3, 4, 2400)
        ),
    )

    def list_ids(limit=None, after=0, **filter_fields):
        return [fact.id for fact in workspace.facts(Filter(**filter_fields), limit=limit, after=after)]

    assert list_ids(2, status="conflict") == [4, 5]
    assert list_ids(2, after=4, status="conflict") == [5, 2401]
    assert list_ids(source="infobox") == list_ids(search="r%L") == list_ids(search="old b") == [4, 5, 2401]
    assert workspace.list_fact_ids(Filter("conflict")) == [4, 5, 2401]
    assert workspace.facts(limit=3, claims=False) == [
        replace(fact, claims=()) for fact in workspace.facts(limit=3)
    ]
    assert list_ids(subject="far0007", class_name="TOWN") == [8]
    assert list_ids(search="aliases") == list_ids(attribute="length") == list_ids(ids=()) == []
    assert workspace.count_facts_by_status(Filter(search="far240"))["unverified"] == 9


def test_list_classes_reports_coverage_and_status_counts(workspace):
    add_conflict(workspace, "Town0")
    add_conflict(workspace, "Town1")
    add_claims(workspace, create_claim("wikidata", "1204", attribute="founded"))
    add_claims(workspace, create_claim("wikidata", Value("", qid="Q9"), subject="Town2"))
    workspace.resolve(1, Choice.from_all_sources())
    river, town = workspace.list_classes()
    assert town.filled == {"country": 1, "founded": 1, "population": 0}
    assert (town.coverage, town.statuses["decided"], town.templates) == (2 / 30, 1, 25)
    assert river.coverage == 0


def test_resolve_with_wrong_expected_count_decides_nothing(workspace):
    add_conflict(workspace, "Town0")
    add_conflict(workspace, "Town1")
    with pytest.raises(InputError, match="2 facts match, but expected_count is 1"):
        workspace.resolve(Filter("conflict"), Choice.from_all_sources(), expected_count=1)
    assert workspace.list_recent_decisions() == []
    assert workspace.resolve(Filter("conflict"), Choice.from_all_sources(), expected_count=2).fact_ids == (
        1,
        2,
    )
