import gzip
import json

import pytest

from mioe_curation import Filter
from mioe_curation.importing.format_detection import InputFile, detect_format
from mioe_curation.sources.wikidata.label_tables import is_label_table
from mioe_curation.sources.wikidata.offline_import import merge_offline_records, read_offline_records
from mioe_curation.sources.wikipedia import Page
from mioe_ontologies.errors import InputError
from mioe_ontologies.model import BenchmarkClass
from support import fake_wikimedia
from support.fake_wikimedia import (
    EXPECTED_WIKIDATA_VALUES,
    NORDIA,
    PAGES,
    REFERENCED_ENTITIES,
    TOWN,
    TOWNS,
    get_claimed_values,
    snapshot_workspace,
)
from support.wikibase import build_entity

ARDEN = TOWNS[0]


@pytest.fixture
def write_entities(write_file):
    def write_content(content, name="entities.json"):
        if isinstance(content, list):
            content = json.dumps({"entities": {document["id"]: document for document in content}})
        return write_file(name, content)

    return write_content


def import_records(workspace, **sources):
    records = read_offline_records(**sources)
    with workspace.transaction() as connection:
        merge_result = merge_offline_records(connection, records, workspace.load_catalogue())
        workspace.store(merge_result.catalogue)
    return merge_result


def build_label_rows(*rows):
    return [(f"labels.csv, line {line_number}", row) for line_number, row in enumerate(rows, 2)]


def test_offline_import_claims_match_sparql_claims(fake_services, create_workspace, write_entities):
    def collect_claims(workspace):
        facts = workspace.facts(Filter(class_name="town"))
        return {
            (fact.subject, fact.attribute, claim.values, claim.raw, claim.revision, claim.reference)
            for fact in facts
            for claim in fact.claims
        }

    redirect = json.dumps(
        {
            "entities": {
                fake_wikimedia.MERGED: next(
                    document for document in REFERENCED_ENTITIES if document["id"] == NORDIA
                )
            }
        }
    )
    import_records(
        offline_workspace := create_workspace(),
        entity_paths=[write_entities(fake_wikimedia.ENTITIES), write_entities(redirect, "merged.json")],
    )
    fake_services.run_sync(synced_workspace := create_workspace(), sources=["wikidata"])

    assert get_claimed_values(offline_workspace) == EXPECTED_WIKIDATA_VALUES
    assert collect_claims(offline_workspace) == collect_claims(synced_workspace)
    assert get_claimed_values(offline_workspace, class_name="tool") == {}, (
        "offline files must yield no inverse claims"
    )


def test_offline_import_is_independent_of_order(create_workspace, write_entities):
    steps = [
        {"entity_paths": [write_entities([ARDEN, build_entity("Q108", "Ings", P31="Q9", P17=NORDIA)])]},
        {"label_rows": build_label_rows({"qid": NORDIA, "label": "Nordia"}, {"child": "Q9", "parent": TOWN})},
        {"pages": [Page("Arden", PAGES["Arden"])]},
    ]
    import_records(expected_workspace := create_workspace(), **(steps[0] | steps[1] | steps[2]))
    assert [
        (fact.subject, fact.status) for fact in expected_workspace.facts(Filter(attribute="country"))
    ] == [
        ("Arden", "agreed"),
        ("Ings", "unverified"),
    ]
    for order in (steps, steps[::-1], steps[1:] + steps[:1]):
        workspace = create_workspace()
        for step in order:
            import_records(workspace, **step)
        assert get_claimed_values(workspace) == get_claimed_values(expected_workspace)
        assert workspace.count_facts_by_status() == expected_workspace.count_facts_by_status()
        assert workspace.load_catalogue().templates == expected_workspace.load_catalogue().templates


def test_offline_import_reports_unmatched_and_unlabeled_records(create_workspace, write_entities):
    pages = [Page("Arden", PAGES["Arden"]), Page("Wick", "")]
    merge_result = import_records(
        workspace := create_workspace(),
        entity_paths=[write_entities([ARDEN, build_entity("Q7", "x", P31="Q8")])],
        pages=pages,
    )
    assert merge_result.counts == {
        "entities": 2,
        "pages": 2,
        "entities_without_class": 1,
        "pages_without_subject": 1,
    }
    assert [note.rpartition(": ")[2] for note in merge_result.notes] == ["1 (Q7).", "1 (Wick).", "1 (Q20)."]
    assert workspace.facts(Filter(attribute="country"))[0].status == "unverified"


def test_offline_import_matches_by_title_and_names_duplicate_by_title(create_workspace, write_entities):
    same_name_entities = [
        build_entity("Q500", "Ardenne", title="Ardenne, Sudia", P31=TOWN),
        build_entity("Q501", "Ardenne", P31=TOWN),
    ]
    import_records(
        workspace := create_workspace(("Ardenne", "arden")),
        entity_paths=[write_entities([*same_name_entities, ARDEN])],
    )
    assert [(subject.name, subject.qid) for subject in workspace.list_subjects()] == [
        ("Ardenne", "Q100"),
        ("Ardenne, Sudia", "Q500"),
    ]


def test_offline_import_links_subject_named_by_alias(create_workspace, write_entities):
    entities = [
        build_entity("Q500", "Kelby", aliases=["Kelbie"], P31=TOWN),
        build_entity("Q501", "Orton", aliases=["Orton Magna", "Orton Parva"], P31=TOWN),
        build_entity("Q502", "Ludd", aliases=["Lud Town"], P31=TOWN),
    ]
    workspace = create_workspace(
        ("Kelbie", None), ("Orton Magna", None), ("Orton Parva", None), ("Lud Town", "Lud")
    )
    import_records(workspace, entity_paths=[write_entities(entities)])
    assert {subject.name: subject.qid for subject in workspace.list_subjects() if subject.qid} == {
        "Kelbie": "Q500",
        "Orton": "Q501",
        "Ludd": "Q502",
    }


def test_offline_import_follows_redirects_of_subject_titles(create_workspace):
    redirects = {"A": "Old Arden", "Old Arden": "Arden", "B": "Arden#Port", "C": "D", "D": "C"}
    pages = [Page(title, "", redirect=target) for title, target in redirects.items()]
    workspace = create_workspace(*((title, title) for title in "ABC"))
    merge_result = import_records(workspace, pages=[*pages, Page("Arden", PAGES["Arden"])])
    assert set(get_claimed_values(workspace, "infobox")) == {"A"}
    assert merge_result.counts == {"pages": 1, "redirects": 4}


def test_offline_import_assigns_nearest_class_within_max_depth(create_workspace, write_entities):
    catalogue = fake_wikimedia.build_catalogue()
    catalogue.classes.append(BenchmarkClass("instance_of", "state", qid="Q6"))
    edges = [("Q1", TOWN), ("Q1", "Q2"), ("Q2", "Q6"), ("Q3", "Q4"), ("Q4", "Q3")]
    edges += [("Q40", "Q41"), ("Q41", "Q42"), ("Q42", "Q43"), ("Q43", TOWN)]
    class_qid_by_name = {"Near": "Q1", "Loop": "Q3", "Three up": "Q41", "Four up": "Q40"}
    import_records(
        workspace := create_workspace(catalogue=catalogue),
        entity_paths=[
            write_entities(
                [build_entity(f"Q7{qid[1:]}", name, P31=qid) for name, qid in class_qid_by_name.items()]
            )
        ],
        label_rows=build_label_rows(*({"child": child, "parent": parent} for child, parent in edges)),
    )
    assert [(subject.class_name, subject.name) for subject in workspace.list_subjects()] == [
        ("town", "Near"),
        ("town", "Three up"),
    ]


def test_offline_import_after_sync_preserves_synced_claims(fake_services, create_workspace, write_entities):
    outdated_entity = build_entity("Q100", "Arden", title="Arden", P31=TOWN, P17="Q21")
    import_records(
        workspace := create_workspace(),
        entity_paths=[write_entities([outdated_entity])],
        pages=[Page("Arden", PAGES["Brill"])],
    )
    fake_services.run_sync(workspace, subjects=0)
    before = snapshot_workspace(workspace)
    import_records(workspace, label_rows=build_label_rows({"qid": "Q21", "label": "Sudia"}))
    assert get_claimed_values(workspace) == {"Arden": EXPECTED_WIKIDATA_VALUES["Arden"]}
    assert snapshot_workspace(workspace) == before


ARDEN_JSON, BRILL_JSON = json.dumps(ARDEN), json.dumps(TOWNS[1])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("list.json", f"[{ARDEN_JSON}, {BRILL_JSON}]"),
        ("indented.json", json.dumps([ARDEN, TOWNS[1]], indent=2)),
        ("dump.json", f"[\n{ARDEN_JSON},\n{BRILL_JSON}\n]\n"),
        ("dump.json.gz", gzip.compress(f"[\n{ARDEN_JSON},\n{BRILL_JSON}\n]\n".encode())),
        ("lines.jsonl", f"\ufeff{ARDEN_JSON}\r\n\r\n{BRILL_JSON}\r\n"),
        ("by_id.json", f'{{"Q100": {ARDEN_JSON}, "Q101": {BRILL_JSON}}}'),
        (
            "reply.json",
            f'{{"entities": {{"Q100": {ARDEN_JSON}, "Q101": {BRILL_JSON}, "Q9": {{"id": "Q9", "missing": ""}}}}}}',
        ),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_read_offline_records_returns_same_records_for_every_layout(write_entities, name, content):
    assert detect_format(InputFile(path := write_entities(content, name), is_explicit=False)) == "entities"
    assert read_offline_records([path]) == read_offline_records([write_entities(TOWNS[:2])])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (ARDEN_JSON[:-40], "not valid JSON: .* at line 1"),
        (f"{ARDEN_JSON}\n{BRILL_JSON}\n{ARDEN_JSON[:50]}\n", "not valid JSON: .* at line 3"),
        ('{"entities": {}}', "contains no Wikidata entity"),
        ("[1]", "not a Wikidata entity"),
        (ARDEN_JSON.replace('"normal"', '"best"'), "Q100 is malformed"),
        (ARDEN_JSON.replace("+1204-04-13", "soon"), "Q100 is malformed"),
        (ARDEN_JSON.replace('"+12"', '"1e999999999"'), "Q100 is malformed"),
        ("[" * 100_000, "not valid JSON"),
        (ARDEN_JSON.encode() + b"\xe9 ", "not UTF-8"),
    ],
    ids=range(9),
)
def test_read_offline_records_invalid_file_reports_name_and_cause(write_entities, content, message):
    with pytest.raises(InputError, match=f"entities.json.* {message}"):
        read_offline_records([write_entities(content)])


def test_label_tables_are_detected_parsed_and_validated():
    assert is_label_table(["QID", "Label", "source"])
    assert is_label_table(["item", "itemLabel"])
    assert not is_label_table(["subject", "class", "qid", "label"])
    rows = build_label_rows(
        {"item": "http://www.wikidata.org/entity/Q1", "itemLabel": "Q1"},
        {"qid": " q2", "label": "b", "aliases": "c|d"},
    )
    assert [row[2:5] for row in read_offline_records(label_rows=rows).terms] == [
        ("Q1", "", []),
        ("Q2", "b", ["c", "d"]),
    ]
    with pytest.raises(InputError, match=r"labels.csv, line 2: 'Berlin' is not a Wikidata ID"):
        read_offline_records(label_rows=build_label_rows({"qid": "Berlin", "label": "Q64"}))
