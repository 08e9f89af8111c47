import gzip
import json
import threading
from dataclasses import astuple
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from typer.testing import CliRunner

from mioe_curation.importing import import_paths, import_schema_org
from mioe_curation.ontologies import Ontologies
from mioe_curation.sources.wikidata.label_tables import load_terms
from mioe_curation.sources.wikidata.types import Term
from mioe_ontologies.errors import InputError
from mioe_ontologies.model import Attribute, BenchmarkClass, Catalogue
from mioe_tui.cli.main import app
from support.ontologies import PREFIXES, WINDS_AND_NEWSPAPERS_TURTLE

TABLE = "subject,class,colour\nAda,boat,red\nBea,boat,blue\n"


def build_statements(pid, qid):
    value = {"type": "wikibase-entityid", "value": {"entity-type": "item", "id": qid}}
    return [{"rank": "normal", "mainsnak": {"snaktype": "value", "property": pid, "datavalue": value}}]


ULM = {
    "type": "item",
    "id": "Q3012",
    "labels": {"en": {"language": "en", "value": "Ulm"}},
    "sitelinks": {"enwiki": {"site": "enwiki", "title": "Ulm"}},
    "claims": {"P31": build_statements("P31", "Q515"), "P17": build_statements("P17", "Q183")},
}


def get_statuses(workspace):
    return {fact.subject: fact.status for fact in workspace.facts()}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_import_paths_mixed_directory_is_idempotent_and_reports_skipped_files(
    empty_workspace, write_file, encoding
):
    city = "instance_of", "city"
    country = Attribute(*city, "country", "item", "P17", infobox_fields=("country",))
    empty_workspace.store(Catalogue([BenchmarkClass(*city, qid="Q515")], [country]))
    files = {
        "boats.csv": TABLE,
        "deep/own.ttl.gz": gzip.compress(WINDS_AND_NEWSPAPERS_TURTLE.encode(encoding)),
        "Q3012.json": json.dumps({"entities": {"Q3012": ULM}}),
        "labels.tsv": "qid\tlabel\nQ183\tGermany\n",
        "Ulm.wikitext": "{{Infobox settlement|country=[[Germany]]}}",
        ".hidden.csv": "subject,class\n,\n,x,y",
        "LICENSE": "MIT",
        "index.tsv": "id\tlabel\n1\tfirst\n",
        "settings.json": '{\n"theme": "dark"\n}',
    }
    encoded_files = {
        name: text.encode(encoding) if isinstance(text, str) else text for name, text in files.items()
    }
    [directory, *_] = [write_file(name, content).parent for name, content in encoded_files.items()]
    report = import_paths(empty_workspace, [directory])
    assert sorted(file.kind for file in report.files) == ["entities", "facts", "labels", "ontology", "pages"]
    assert [Path(path).name for path in report.skipped] == ["LICENSE", "index.tsv", "settings.json"]
    assert get_statuses(empty_workspace) == {"Ada": "unverified", "Bea": "unverified", "Ulm": "agreed"}
    assert {template.relation for template in empty_workspace.list_templates("instance_of", "boat")} == {
        "instance_of",
        "colour",
    }

    before = empty_workspace.load_catalogue(), empty_workspace.facts()
    second_report = import_paths(empty_workspace, [directory.parent])
    assert (any(astuple(second_report.stored)), second_report.new_ontology_count) == (False, 0)
    assert (empty_workspace.load_catalogue(), empty_workspace.facts()) == before


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("z.csv", "subject;class;x\na;c;01/02/2024\n"),
        ("z.csv", "subject,class\n"),
        ("z.csv", "a,b\n1,2\n"),
        ("z.ttl", ""),
        ("z.pdf", "%PDF"),
        ("z.wikitext", "<!DOCTYPE html>\n<html>"),
        ("z.json", '{"parse": {"title": "A", "wikitext": "\\ud800"}}'),
    ],
)
def test_import_paths_with_one_invalid_file_imports_nothing(empty_workspace, write_file, name, content):
    paths = [
        write_file("a.ttl", WINDS_AND_NEWSPAPERS_TURTLE),
        write_file("b.csv", TABLE),
        write_file(name, content),
    ]
    with pytest.raises(InputError, match=name):
        import_paths(empty_workspace, paths)
    assert (empty_workspace.load_catalogue(), Ontologies(empty_workspace).files) == (Catalogue(), [])


def test_import_paths_rejects_path_without_supported_files(empty_workspace, write_file):
    directory = write_file("README.md", "Hello").parent
    with pytest.raises(InputError, match="nothing to import"):
        import_paths(empty_workspace, [directory])
    with pytest.raises(InputError, match="not a file or a directory"):
        import_paths(empty_workspace, [directory / "absent.csv"])


def test_import_paths_duplicate_table_does_not_verify_itself(empty_workspace, write_file):
    import_paths(empty_workspace, [write_file("boats.csv", TABLE)])
    import_paths(empty_workspace, [write_file("boats (1).tsv", TABLE.replace(",", "\t"))])
    assert get_statuses(empty_workspace) == {"Ada": "unverified", "Bea": "unverified"}
    import_paths(empty_workspace, [write_file("survey.csv", TABLE.replace("blue", "green"))])
    assert get_statuses(empty_workspace) == {"Ada": "agreed", "Bea": "conflict"}
    import_paths(empty_workspace, [write_file("boats.csv", TABLE.replace("blue", "Green"))])
    assert get_statuses(empty_workspace) == {"Ada": "agreed", "Bea": "agreed"}


def test_import_paths_same_name_in_two_directories_creates_two_sources(empty_workspace, write_file):
    import_paths(
        empty_workspace,
        [write_file("a/boats.csv", TABLE), write_file("b/boats.csv", TABLE.replace("blue", "green"))],
    )
    assert get_statuses(empty_workspace) == {"Ada": "agreed", "Bea": "conflict"}


def test_import_paths_multiple_tables_share_spellings_and_class_list(empty_workspace, write_file):
    paths = [write_file("a.csv", TABLE), write_file("b.csv", "Subject,Class,COLOUR\nada,Boat,red\n")]
    import_paths(empty_workspace, [*paths, write_file("c.csv", "subject,class\nCy,raft\n")])
    assert get_statuses(empty_workspace) == {"Ada": "agreed", "Bea": "unverified"}
    assert any(
        "Some categories: boat," in template.text
        for template in empty_workspace.list_templates("instance_of", "raft")
    )


def test_import_paths_detects_long_table_with_language_column_as_facts(empty_workspace, write_file):
    row = {"subject": "Ada", "class": "boat", "attribute": "colour", "language": "en", "value": "red"}
    assert [
        file.kind for file in import_paths(empty_workspace, [write_file("a.jsonl", json.dumps(row))]).files
    ] == ["facts"]


def test_import_paths_reads_verbose_query_service_labels(empty_workspace, write_file):
    verbose_tsv = (
        "?item\t?itemLabel\t?itemAltLabel\t?enwiki\n<http://www.wikidata.org/entity/Q72>\t"
        '"Zürich"@en\t"Zurich, Zuerich"@en\t<https://en.wikipedia.org/wiki/Z%C3%BCrich>\nSource: a query\n'
    )
    import_paths(empty_workspace, [write_file("query.tsv", verbose_tsv)])
    with empty_workspace.connect() as connection:
        assert load_terms(connection, ["Q72"]) == {
            "Q72": Term("Q72", "Zürich", ("Zuerich", "Zurich"), "Zürich")
        }


def test_import_paths_replaces_ontology_from_same_path(empty_workspace, write_file):
    import_paths(empty_workspace, [write_file("a.ttl", PREFIXES + ":Old a owl:Class .")])
    import_paths(empty_workspace, [write_file("other/a.ttl", PREFIXES + ":Other a owl:Class .")])
    import_paths(empty_workspace, [write_file("a.ttl", PREFIXES + ":New a owl:Class .")])
    assert [entry.name for entry in Ontologies(empty_workspace).search_classes()] == ["new", "other"]


def test_import_paths_reads_real_directories(empty_workspace, real_data_directory):
    report = import_paths(
        empty_workspace, [real_data_directory / "ravel", real_data_directory / "wikipedia" / "pairs"]
    )
    assert [Path(path).name for path in report.skipped] == ["LICENSE", "SOURCES.md", "index.tsv"]
    assert (report.stored.classes, report.counts["entities"]) == (5, 24)


@pytest.fixture
def run_cli(empty_workspace):
    def run_command(*arguments):
        return (
            CliRunner()
            .invoke(app, ["-w", str(empty_workspace.path), *map(str, arguments)], catch_exceptions=False)
            .stdout
        )

    return run_command


def test_cli_imports_ontology_adopts_class_and_edits_templates(run_cli, write_file):
    counts = json.loads(run_cli("import", write_file("own.ttl", WINDS_AND_NEWSPAPERS_TURTLE), "--json"))
    assert (counts["classes"], counts["subclass_edges"], counts["individuals"]) == (2, 0, 20)
    assert "own.ttl" in run_cli("ontology", "list")
    assert "local wind" in run_cli("ontology", "classes", "wind")
    assert "Bora: Croatia" in run_cli("ontology", "show", "wind")
    [row] = json.loads(run_cli("adopt", "wind", "--json"))
    assert (row["name"], row["subjects"], row["attributes"]) == ("local wind", 10, ["country"])

    def list_template_ids():
        rows = json.loads(run_cli("templates", "list", "local wind", "--relation", "country", "--json"))
        return {row["text"]: row["id"] for row in rows}

    (_, first_id), (_, second_id), *other_templates = list_template_ids().items()
    run_cli("templates", "edit", first_id, r"[b]Wind: {subject}\nBlows in: ")
    run_cli("templates", "remove", second_id)
    run_cli("templates", "add", "local wind", "The {subject} blows in", "--relation", "country")
    assert list_template_ids().keys() == {
        *dict(other_templates),
        "[b]Wind: {subject}\nBlows in:",
        "The {subject} blows in",
    }
    with pytest.raises(InputError, match="exactly once"):
        run_cli("templates", "edit", other_templates[0][1], "No slot")
    assert other_templates[0][0] in list_template_ids()


@pytest.fixture
def release_server_url():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = WINDS_AND_NEWSPAPERS_TURTLE.encode()
            self.send_response(404 if self.path == "/absent" else 200)
            self.send_header("Content-Length", str(len(body) + (self.path == "/cut")))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_schema_org_command_imports_release_once(run_cli, release_server_url):
    runs = [
        json.loads(run_cli("schema-org", "--url", f"{release_server_url}/whole", "--json")) for _ in range(2)
    ]
    assert [(run["classes"], run["added"]["ontologies"]) for run in runs] == [(2, 1), (2, 0)]


def test_import_schema_org_failed_download_imports_nothing(empty_workspace, release_server_url, write_file):
    local = write_file("a.ttl", WINDS_AND_NEWSPAPERS_TURTLE).as_uri()
    for url, message in (
        (f"{release_server_url}/cut", "truncated"),
        (f"{release_server_url}/absent", "404"),
        (local, "not an http"),
    ):
        with pytest.raises(InputError, match=message):
            import_schema_org(empty_workspace, url)
    assert Ontologies(empty_workspace).files == []
