import random
import time
from email.utils import formatdate
from itertools import count

import pytest

from mioe_curation import Filter
from mioe_ontologies.model import BenchmarkClass
from support.fake_wikimedia import (
    EXPECTED_WIKIDATA_VALUES,
    ISLE,
    TOWN,
    build_catalogue,
    build_turtle,
    get_claimed_values,
    snapshot_workspace,
)
from support.servers import FAULTS, TIMEOUTS, Response, build_json_response, create_random_fault, run_oxigraph

INITIAL_SUBJECTS = [("Brill", "Brill Town"), ("Corve", "Corve")]
FULL_SYNC_OPTIONS = {"classes": ["town", "tool"], "add": [ISLE, "Q11"], "subjects": 4}


def create_one_time_fault(response):
    call_counter = count()
    return lambda request, app: response if next(call_counter) == 0 else None


def is_statement_query(qid, request):
    return (
        "?statement ?key ?value" in request.query
        and "p:P17," in request.query
        and f"wd:{qid} " in request.query
    )


def test_sync_with_faults_and_interruptions_matches_fault_free_sync(fake_services, create_workspace):
    fake_services.run_sync(expected_workspace := create_workspace(*INITIAL_SUBJECTS), **FULL_SYNC_OPTIONS)
    request_count = len(fake_services.sparql.requests)

    workspace, interruption_count = create_workspace(*INITIAL_SUBJECTS), 0
    random_fault = fake_services.wikipedia.fault = create_random_fault(random.Random(0), 0.3)
    while True:
        call_counter = count()
        fake_services.sparql.fault = lambda *call, call_counter=call_counter: (
            random_fault(*call) if next(call_counter) < 35 else Response(status=500)
        )
        if not fake_services.run_sync(workspace, **FULL_SYNC_OPTIONS).failures:
            break
        interruption_count += 1
        assert interruption_count < request_count
        missing = {(fact.subject, fact.attribute) for fact in workspace.facts(Filter(status="missing"))}
        assert missing <= {
            (fact.subject, fact.attribute) for fact in expected_workspace.facts(Filter(status="missing"))
        }
    assert interruption_count >= 2
    assert snapshot_workspace(workspace) == snapshot_workspace(expected_workspace)


@pytest.mark.parametrize("fault_name", FAULTS)
def test_sync_persistent_fault_stores_no_claim(fake_services, create_workspace, fault_name):
    fake_services.sparql.fault = lambda request, app: (
        FAULTS[fault_name](request, app) if "?key" in request.query else None
    )
    report = fake_services.run_sync(workspace := create_workspace(*INITIAL_SUBJECTS), subjects=0)
    assert "failed 9 times" in report.failures[0]
    assert report.notes == ["Subjects not fetched because of a failure: 2 (Brill, Corve)."]
    assert {claim.source for fact in workspace.facts() for claim in fact.claims} == {"model"}


@pytest.mark.parametrize("timeout_name", TIMEOUTS)
def test_sync_shrinks_timed_out_query_without_repeating_it(fake_services, create_workspace, timeout_name):
    def time_out_large_queries(request, app):
        ranks_entire_class = "ORDER BY DESC(?weight)" in request.query
        if ranks_entire_class or (
            is_statement_query("Q100", request) and is_statement_query("Q101", request)
        ):
            timed_out_queries.append(request.query)
            return TIMEOUTS[timeout_name](request, app)
        return None

    timed_out_queries, fake_services.sparql.fault = [], time_out_large_queries
    assert fake_services.run_sync(workspace := create_workspace(), classes=["town"]).failures == []
    assert get_claimed_values(workspace) == EXPECTED_WIKIDATA_VALUES
    assert len(timed_out_queries) == len(set(timed_out_queries)) > 0


@pytest.mark.parametrize("raw_dump", [False, True])
def test_sync_sampling_fallback_selects_same_subjects_with_bounded_queries(
    fake_services, create_workspace, raw_dump
):
    with run_oxigraph(turtle=build_turtle(raw_dump)) as fake_services.sparql.app:
        fake_services.run_sync(expected_workspace := create_workspace(), subjects=4)
        fake_services.sparql.requests.clear()
        fake_services.sparql.fault = lambda request, app: (
            Response(status=504) if "ORDER BY DESC(?weight)" in request.query else None
        )
        assert fake_services.run_sync(workspace := create_workspace(), subjects=4).failures == []
    assert snapshot_workspace(workspace) == snapshot_workspace(expected_workspace)

    queries = [request.query for request in fake_services.sparql.requests]
    assert sum("ORDER BY DESC(?weight)" in query for query in queries) == 2, "expected one timeout per class"
    id_query = next(query for query in queries if "LIMIT 2000" in query)
    assert id_query.index("VALUES ?sitelinks") < id_query.index("wdt:P31 wd:Q10")
    assert not any(keyword in id_query for keyword in ("FILTER", "ORDER BY", "OPTIONAL", "{ SELECT"))


def test_sync_sampling_second_fallback_narrows_sitelink_range(fake_services, create_workspace):
    fake_services.sparql.fault = lambda request, app: (
        Response(status=504) if "DESC(?weight)" in request.query or "LIMIT 2000" in request.query else None
    )
    assert fake_services.run_sync(workspace := create_workspace(), classes=["town"]).failures == []
    assert get_claimed_values(workspace) == EXPECTED_WIKIDATA_VALUES
    first_query = next(
        request.query for request in fake_services.sparql.requests if request.query.endswith("LIMIT 200")
    )
    assert " 101 100 }" in first_query


def test_sync_sampling_timeout_still_fetches_existing_subjects(fake_services, create_workspace):
    catalogue = build_catalogue(*INITIAL_SUBJECTS)
    catalogue.classes += [BenchmarkClass("instance_of", f"big town {index}", qid=TOWN) for index in range(3)]
    fake_services.sparql.fault = lambda request, app: (
        Response(status=504) if "SELECT ?item ?class" in request.query else None
    )
    report = fake_services.run_sync(workspace := create_workspace(catalogue=catalogue), axiom="instance_of")

    assert get_claimed_values(workspace) == {
        name: EXPECTED_WIKIDATA_VALUES[name] for name in ("Brill", "Corve")
    }
    assert set(get_claimed_values(workspace, "infobox")) == {"Brill", "Corve"}
    assert ["sampling failed" in failure for failure in report.failures] == [True, True, True, False]
    assert "'town' has fewer than 30 subjects: sampling stopped" in report.failures[-1]


def test_sync_reports_timed_out_subject_and_fetches_it_on_next_run(fake_services, create_workspace):
    fake_services.sparql.fault = lambda request, app: (
        TIMEOUTS["504 with JSON"](request, app) if is_statement_query("Q102", request) else None
    )
    report = fake_services.run_sync(workspace := create_workspace(), classes=["town"])
    assert report.failures == ["Subjects for which a query timed out: 1 (Corve)."]
    assert set(get_claimed_values(workspace)) == set(EXPECTED_WIKIDATA_VALUES) - {"Corve"}

    fake_services.sparql.fault = None
    fake_services.run_sync(workspace, classes=["town"])
    assert get_claimed_values(workspace) == EXPECTED_WIKIDATA_VALUES


def test_sync_retries_timed_out_query_of_minimum_size(fake_services, create_workspace):
    fake_services.sparql.fault = create_one_time_fault(Response(status=504))
    assert fake_services.run_sync(create_workspace(), subjects=0).failures == []


def test_sync_reports_unresponsive_server_as_timeout(fake_services, create_workspace):
    fake_services.sparql.fault = lambda request, app: Response(delay_seconds=0.5)
    assert "timed out" in fake_services.run_sync(create_workspace(), timeout=0.1).failures[0]


@pytest.mark.parametrize("header_format", ["seconds", "date"])
def test_sync_honors_retry_after(fake_services, create_workspace, header_format):
    workspace, retry_time = create_workspace(), int(time.time()) + 2
    header = 1 if header_format == "seconds" else formatdate(retry_time, usegmt=True)
    fake_services.sparql.fault = create_one_time_fault(Response(status=429, headers={"Retry-After": header}))
    assert fake_services.run_sync(workspace, subjects=0).failures == []
    first, second = fake_services.sparql.requests[:2]
    assert second.received_at >= (first.received_at + 1 if header_format == "seconds" else retry_time)


def test_sync_long_retry_after_aborts_current_and_next_run(fake_services, create_workspace):
    fake_services.sparql.fault = create_one_time_fault(Response(status=429, headers={"Retry-After": 7200}))
    workspace = create_workspace()
    for refresh in (False, True):
        assert "120 minutes" in fake_services.run_sync(workspace, refresh=refresh).failures[0]
    assert len(fake_services.sparql.requests) == 1


def test_sync_retries_after_maxlag(fake_services, create_workspace):
    maxlag_response = build_json_response(
        {"error": {"code": "maxlag", "info": "Waiting for a replica"}}, headers={"Retry-After": 0}
    )
    fake_services.wikipedia.fault = create_one_time_fault(maxlag_response)
    report = fake_services.run_sync(workspace := create_workspace(), classes=["town"])
    assert (report.failures, report.counts["retries"]) == ([], 1)
    assert set(get_claimed_values(workspace, "infobox")) == {"Arden", "Brill", "Corve"}


def test_sync_stores_wikidata_claims_when_wikipedia_fails(fake_services, create_workspace):
    fake_services.wikipedia.fault = FAULTS["503"]
    report = fake_services.run_sync(workspace := create_workspace())
    assert len(report.failures) == 1
    assert (get_claimed_values(workspace), get_claimed_values(workspace, "infobox")) == (
        EXPECTED_WIKIDATA_VALUES,
        {},
    )


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (Response(b"<html>Log in</html>"), "not JSON"),
        (build_json_response({"hello": 1}), "did not return SPARQL results"),
        (Response(b"Unauthorized User-Agent", 403), "HTTP 403 Unauthorized User-Agent"),
        (Response(status=301, headers={"Location": "/moved"}), "redirects to /moved"),
    ],
)
def test_sync_reports_invalid_endpoint(fake_services, create_workspace, response, message):
    fake_services.sparql.fault = lambda request, app: response
    assert message in fake_services.run_sync(create_workspace()).failures[0]
    assert len(fake_services.sparql.requests) <= 3


def test_sync_empty_graph_fails_without_storing_missing_values(fake_services, create_workspace, sparql_app):
    with run_oxigraph() as fake_services.sparql.app:
        report = fake_services.run_sync(workspace := create_workspace(*INITIAL_SUBJECTS))
    assert "contains no Wikidata statements" in report.failures[0]
    assert get_claimed_values(workspace) == {}
    fake_services.sparql.app = sparql_app
    assert fake_services.run_sync(workspace, subjects=0).failures == []


def test_sync_refetches_corrupt_cache_entries(fake_services, create_workspace):
    fake_services.run_sync(workspace := create_workspace(), classes=["town"])
    for path in (workspace.path / "cache").iterdir():
        path.write_bytes(path.read_bytes()[:20])
    report = fake_services.run_sync(workspace, classes=["town"])
    assert (report.failures, report.counts["claims"], get_claimed_values(workspace)) == (
        [],
        0,
        EXPECTED_WIKIDATA_VALUES,
    )
