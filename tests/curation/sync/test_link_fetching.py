"""Containers and redirects, from the loopback servers and from the same data in files."""

import json
from xml.sax.saxutils import escape

import pytest

from mioe_curation import Choice, Filter
from mioe_curation.importing import import_paths
from mioe_curation.sources.wikidata.containment import MAX_DEPTH
from mioe_ontologies.model import Attribute, BenchmarkClass, Catalogue, Subject
from support import wikibase
from support.fake_wikimedia import build_year_snak, snapshot_workspace
from support.servers import FAULTS, TIMEOUTS, FakeWikipediaApi, run_oxigraph
from support.wikibase import build_entity, build_item_snak, build_statement

POET, MERGED_COUNTY = "Q5", "Q49"
QIDS = {
    title: f"Q{number}"
    for number, title in enumerate(
        [
            *("Nordia", "Sudia", "Old Empire", "Wessen", "Harl County", "Moor County", "Tarn", "Ulby"),
            *("Border Hills", "Lost Quay", "Vane", "Tarn Mill", "Loop East", "Loop West", "Acme"),
            *(f"Level {depth}" for depth in range(MAX_DEPTH + 2)),
        ],
        50,
    )
}
ENDED = {"P582": build_year_snak(1950)}
STATEMENTS = {
    "Nordia": {"P17": QIDS["Nordia"]},
    "Old Empire": {"P576": build_year_snak(1918)},
    "Wessen": {"P17": [QIDS["Nordia"], QIDS["Old Empire"]]},
    "Harl County": {"P131": QIDS["Wessen"]},
    "Tarn": {
        "P131": [QIDS["Harl County"], build_statement(QIDS["Moor County"], **ENDED)],
        "P17": build_statement(QIDS["Sudia"], **ENDED),
    },
    "Ulby": {"P131": [MERGED_COUNTY, build_statement(QIDS["Moor County"], P518=build_item_snak("Q9"))]},
    "Border Hills": {"P17": [QIDS["Nordia"], QIDS["Sudia"]]},
    "Lost Quay": {"P576": build_year_snak(1950), "P17": build_statement(QIDS["Sudia"], **ENDED)},
    "Loop East": {"P131": QIDS["Loop West"]},
    "Loop West": {"P131": QIDS["Loop East"]},
    "Acme": {"P17": QIDS["Nordia"]},
    **{f"Level {depth}": {"P131": QIDS[f"Level {depth + 1}"]} for depth in range(MAX_DEPTH + 1)},
}
REDIRECTS = {
    "Tarnmouth": "Tarn",
    "Harlshire": "Harl County",
    "Tarn Docks": "Tarn#Docks",
    "Tarn Mill": "Tarn",
    "Pinnacle Holdings": "Acme",
}
# The attribute, Wikidata's value, the infobox's link, and the expected status.
CASES = {
    "town and county": ("birthplace", "Tarn", "Harl County", "agreed"),
    "county and town": ("birthplace", "Harl County", "Tarn", "agreed"),
    "town and country": ("birthplace", "Tarn", "Nordia", "agreed"),
    "merged county": ("birthplace", "Ulby", "Harl County", "agreed"),
    "two towns": ("birthplace", "Tarn", "Ulby", "conflict"),
    "former county": ("birthplace", "Tarn", "Moor County", "conflict"),
    "partial county": ("birthplace", "Ulby", "Moor County", "conflict"),
    "former country": ("birthplace", "Tarn", "Sudia", "conflict"),
    "dissolved country": ("birthplace", "Tarn", "Old Empire", "conflict"),
    "dissolved town": ("birthplace", "Lost Quay", "Sudia", "conflict"),
    "two countries": ("birthplace", "Border Hills", "Sudia", "conflict"),
    "cycle": ("birthplace", "Loop East", "Vane", "conflict"),
    "redirect": ("birthplace", "Tarn", "Tarnmouth", "agreed"),
    "redirect to container": ("birthplace", "Tarn", "Harlshire", "agreed"),
    "redirect to town": ("birthplace", "Wessen", "Tarnmouth", "agreed"),
    "redirect to other town": ("birthplace", "Ulby", "Tarnmouth", "conflict"),
    "redirect to section": ("birthplace", "Tarn", "Tarn Docks", "conflict"),
    "redirect with own item": ("birthplace", "Tarn", "Tarn Mill", "conflict"),
    "company redirect": ("publisher", "Acme", "Pinnacle Holdings", "agreed"),
    "company and country": ("publisher", "Acme", "Nordia", "conflict"),
    "maximum depth": ("birthplace", "Level 0", f"Level {MAX_DEPTH}", "agreed"),
    "past maximum depth": ("birthplace", "Level 0", f"Level {MAX_DEPTH + 1}", "conflict"),
}
EXPECTED_STATUSES = {name: case[3] for name, case in CASES.items()}
PIDS, FIELDS = (
    {"birthplace": "P19", "publisher": "P123"},
    {"birthplace": "birth_place", "publisher": "publisher"},
)

LOCATIONS = [
    build_entity(qid, title, title=title, **STATEMENTS.get(title, {})) for title, qid in QIDS.items()
]
POETS = [
    build_entity(
        f"Q{1000 + index}", name, title=name.capitalize(), P31=POET, **{PIDS[attribute]: QIDS[value]}
    )
    for index, (name, (attribute, value, _, _)) in enumerate(CASES.items())
]
PAGES = {
    name.capitalize(): f"{{{{Infobox person\n| {FIELDS[attribute]} = [[{link}]]\n}}}}"
    for name, (attribute, _, link, _) in CASES.items()
}


@pytest.fixture(scope="module")
def location_app():
    turtle = "".join(map(wikibase.serialize_entity, [*LOCATIONS, *POETS]))
    merge = wikibase.serialize_redirect(MERGED_COUNTY, QIDS["Harl County"])
    with run_oxigraph(turtle=wikibase.PREFIXES + turtle + merge) as app:
        yield app


@pytest.fixture
def services(fake_services, location_app):
    fake_services.sparql.app, fake_services.wikipedia.app = location_app, FakeWikipediaApi(PAGES, REDIRECTS)
    return fake_services


@pytest.fixture
def workspace(create_workspace):
    return create_workspace(
        catalogue=Catalogue(
            [BenchmarkClass("instance_of", "poet", qid=POET)],
            [
                Attribute("instance_of", "poet", name, "item", pid, False, (FIELDS[name],))
                for name, pid in PIDS.items()
            ],
            subjects=[Subject("instance_of", "poet", name, wikipedia=name.capitalize()) for name in CASES],
        )
    )


@pytest.fixture
def offline_files(write_file):
    def write_dump(name, texts_by_title):
        pages = "".join(
            f"<page><title>{title}</title><ns>0</ns><revision><text>{escape(text)}</text></revision></page>"
            for title, text in texts_by_title.items()
        )
        return write_file(name, f"<mediawiki>{pages}</mediawiki>")

    locations = {entity["id"]: entity for entity in LOCATIONS}
    locations[MERGED_COUNTY] = locations[QIDS["Harl County"]]
    return {
        "poets": write_file("poets.json", json.dumps(POETS)),
        "pages": write_dump("pages.xml", PAGES),
        "locations": write_file("locations.json", json.dumps({"entities": locations})),
        "redirects": write_dump(
            "redirects.xml", {title: f"#REDIRECT [[{to}]]" for title, to in REDIRECTS.items()}
        ),
    }


def get_statuses(workspace):
    return {
        fact.subject: fact.status for fact in workspace.facts() if fact.attribute == CASES[fact.subject][0]
    }


def is_container_query(request):
    return "p:P131" in request.query


def is_redirect_request(request):
    return request.fields["prop"] == "pageprops"


def test_sync_compares_locations_by_containers_and_redirects(services, workspace):
    assert services.run_sync(workspace, subjects=0).failures == []
    assert get_statuses(workspace) == EXPECTED_STATUSES

    (fact,) = workspace.facts(Filter(subject="redirect", attribute="birthplace"))
    for claim in fact.claims:
        assert [container.text for container in claim.values[0].containers] == [
            "Harl County",
            "Wessen",
            "Nordia",
        ]
    assert services.run_sync(workspace, subjects=0, refresh=True).counts["claims"] == 0


def test_sync_failed_lookups_keep_known_containers_and_redirects(services, workspace):
    services.run_sync(workspace, subjects=0)
    expected_snapshot = snapshot_workspace(workspace)
    # Only the second level of the chain fails.
    services.sparql.fault = lambda request, app: (
        TIMEOUTS["500 out of memory"](request, app)
        if is_container_query(request) and f"wd:{QIDS['Level 2']} " in request.query
        else None
    )
    services.wikipedia.fault = lambda request, app: (
        FAULTS["503"](request, app) if is_redirect_request(request) else None
    )
    report = services.run_sync(workspace, subjects=0, refresh=True)

    assert [failure.split()[1] for failure in report.failures] == ["redirects", "containers"]
    assert snapshot_workspace(workspace) == expected_snapshot


def test_sync_adds_lookups_to_stored_claims_without_reopening_decisions(services, workspace):
    services.sparql.fault = lambda request, app: (
        FAULTS["503"](request, app) if is_container_query(request) else None
    )
    services.wikipedia.fault = lambda request, app: (
        FAULTS["503"](request, app) if is_redirect_request(request) else None
    )
    services.run_sync(workspace, subjects=0)
    assert set(get_statuses(workspace).values()) == {"conflict"}
    decided_names = ("county and town", "redirect")
    workspace.resolve(
        [workspace.facts(Filter(subject=name, attribute="birthplace"))[0].id for name in decided_names],
        Choice.from_source("infobox"),
    )

    services.sparql.fault = services.wikipedia.fault = None
    services.run_sync(workspace, subjects=0, sources=["wikipedia"])
    report = services.run_sync(workspace, subjects=0, sources=["wikidata"])
    assert (report.failures, report.counts["reopened"]) == ([], 0)
    assert get_statuses(workspace) == EXPECTED_STATUSES | dict.fromkeys(decided_names, "decided")


def test_sync_removes_redirect_that_became_article(services, workspace):
    services.run_sync(workspace, subjects=0)
    del services.wikipedia.app.redirects["Pinnacle Holdings"]
    services.wikipedia.app.pages["Pinnacle Holdings"] = "Another company."
    services.run_sync(workspace, subjects=0, refresh=True)
    assert get_statuses(workspace) == EXPECTED_STATUSES | {"company redirect": "conflict"}


@pytest.mark.parametrize("step", [1, -1], ids=["subjects first", "lookups first"])
def test_import_gives_same_statuses_as_sync_in_any_order(workspace, offline_files, step):
    for path in list(offline_files.values())[::step]:
        import_paths(workspace, [path])
    assert get_statuses(workspace) == EXPECTED_STATUSES


def test_import_reads_containers_from_table(workspace, offline_files, write_file):
    tarn, county, nordia = QIDS["Tarn"], QIDS["Harl County"], QIDS["Nordia"]
    labels = write_file(
        "labels.csv", "qid,label,enwiki\n" + "".join(f"{qid},{name},{name}\n" for name, qid in QIDS.items())
    )
    containers = write_file("containers.csv", f"qid,P131,P17\n{tarn},{county},\n{county},,{nordia}\n")
    import_paths(workspace, [offline_files["poets"], offline_files["pages"], labels, containers])
    agreed_names = {name for name, status in get_statuses(workspace).items() if status == "agreed"}
    assert agreed_names == {"town and county", "county and town", "town and country"}


def test_import_reads_containers_of_entities_stored_by_earlier_release(workspace, offline_files):
    import_paths(workspace, [offline_files["locations"], offline_files["redirects"]])
    with workspace.transaction() as connection:
        connection.execute("DELETE FROM wikidata_containers")
    import_paths(workspace, [offline_files["poets"], offline_files["pages"]])
    assert get_statuses(workspace) == EXPECTED_STATUSES
