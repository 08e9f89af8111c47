import json
import shlex
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from mioe_curation import Choice, Filter, Workspace
from mioe_curation.importing import TableOptions, import_paths, list_sources, prune_source, remove_source
from mioe_ontologies.errors import NotFoundError
from mioe_ontologies.model import Attribute, BenchmarkClass, Catalogue, Claim, Subject, Template, Value
from mioe_tui.cli.main import app

BOAT = "instance_of", "boat"
OLD_TABLE = "subject,class,port,hull\nAdda,boat,Leith,oak\nBea,baot,Cork,elm\nCyd,boat,Brest|Vigo,ash\n"
NEW_TABLE = "subject,class,port\nAda,boat,Leith\nBea,boat,Cork\nCyd,boat,Brest\n"


def get_contents(workspace):
    catalogue = workspace.load_catalogue()
    return (
        {entry.name for entry in catalogue.classes},
        {(entry.class_name, entry.name) for entry in catalogue.attributes},
        {(entry.class_name, entry.name) for entry in catalogue.subjects},
        {
            (fact.class_name, fact.subject, fact.attribute): [value.text for value in fact.values]
            for fact in workspace.facts()
            if fact.values
        },
    )


@pytest.fixture
def import_text(empty_workspace, write_file):
    return lambda content, name="fleet.csv": import_paths(empty_workspace, [write_file(name, content)])


@pytest.mark.parametrize("as_json", [False, True])
def test_import_command_lists_dropped_records_and_prints_removal_command(
    empty_workspace, write_file, as_json
):
    def run_import(content, *flags):
        path = write_file("my fleet's [b].csv", content)
        arguments = ["import", str(path), "-w", str(empty_workspace.path), *flags]
        return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout

    run_import(OLD_TABLE)
    if as_json:
        [dropped] = json.loads(run_import(NEW_TABLE, "--json"))["dropped"]
        assert [row["class_name"] for row in dropped["classes"]] == ["baot"]
        assert [row["subject"] for row in dropped["subjects"]] == ["Bea", "Adda"]
        assert [row["values"] for row in dropped["cleared"]] == [["Vigo"]]
        command = dropped["command"]
    else:
        *lines, command = run_import(NEW_TABLE).splitlines()
        expected_lines = {"  class baot", "  subject Adda (boat)", "  attribute hull (boat)"}
        assert {*expected_lines, "  value Cyd, hull (boat): ash", "  value Cyd, port (boat): Vigo"} <= {
            *lines
        }
    assert ("boat", "Adda") in get_contents(empty_workspace)[2]
    CliRunner().invoke(app, shlex.split(command)[1:], catch_exceptions=False)
    classes, attributes, subjects, _ = get_contents(empty_workspace)
    assert (classes, attributes) == ({"boat"}, {("boat", "port")})
    assert subjects == {("boat", "Ada"), ("boat", "Bea"), ("boat", "Cyd")}
    assert {template.class_name for template in empty_workspace.load_catalogue().templates} == {"boat"}
    assert json.loads(run_import(NEW_TABLE, "--json"))["dropped"] == []


def test_prune_source_keeps_records_of_other_sources(empty_workspace, import_text):
    import_text(OLD_TABLE)
    import_text("subject,class\nBea,baot\n", "names.csv")
    empty_workspace.store(Catalogue(claims=[Claim(*BOAT, "Adda", "hull", "wikidata", (Value("oak"),))]))
    import_text(NEW_TABLE)
    prune_source(empty_workspace, "fleet")
    _, attributes, subjects, values = get_contents(empty_workspace)
    assert attributes == {("boat", "port"), ("boat", "hull")}
    assert {("baot", "Bea"), ("boat", "Adda")} <= subjects
    assert [key for key in values if key[2] == "hull"] == [("boat", "Adda", "hull")]
    [fact] = empty_workspace.facts(Filter(subject="Adda", attribute="hull"))
    assert (fact.status, fact.sources) == ("unverified", ("wikidata",))
    assert [claim.raw for claim in empty_workspace.get_history(fact.id).claims] == ["oak", "", ""]


def test_prune_source_keeps_decided_fact_until_decision_is_undone(empty_workspace, import_text):
    import_text(OLD_TABLE)
    fact_filter = Filter(subject="Bea", attribute="hull")
    empty_workspace.resolve(fact_filter, Choice.from_source("table:fleet"))
    expected_facts = empty_workspace.facts(fact_filter)
    import_text(NEW_TABLE)
    dropped = prune_source(empty_workspace, "table:fleet")
    assert empty_workspace.facts(fact_filter) == expected_facts
    assert [record.kept_by for record in dropped.records if record.kept_by] == ["decision"] * 4
    empty_workspace.undo()
    prune_source(empty_workspace, "table:fleet")
    assert get_contents(empty_workspace)[0] == {"boat"}


def test_prune_source_keeps_records_that_curator_added_or_edited(empty_workspace, import_text):
    raft = "instance_of", "raft"
    empty_workspace.store(
        Catalogue([BenchmarkClass(*raft)], [Attribute(*raft, "port")], [], [Subject(*raft, "Kon")])
    )
    import_text(OLD_TABLE + "Kon,raft,Lima,\n")
    empty_workspace.add(Template("instance_of", "hull", "{subject} is built of", "boat", source="curator"))
    misspelled_class = BenchmarkClass("instance_of", "baot")
    empty_workspace.replace(misspelled_class, replace(misspelled_class, labels=("skiff",)))
    import_text(NEW_TABLE)
    prune_source(empty_workspace, "fleet")
    classes, attributes, subjects, values = get_contents(empty_workspace)
    assert classes == {"boat", "baot", "raft"}
    assert attributes == {("boat", "port"), ("boat", "hull"), ("raft", "port")}
    assert ("raft", "Kon") in subjects
    assert {key[0] for key in values} == {"boat"}


def test_remove_source_leaves_shared_records_until_last_source_is_removed(empty_workspace, import_text):
    import_text(NEW_TABLE)
    import_text("subject,class,port\nAda,boat,Oban\n", "survey.csv")
    remove_source(empty_workspace, "fleet")
    assert [source.name for source in list_sources(empty_workspace)] == ["table:survey"]
    assert get_contents(empty_workspace)[3] == {("boat", "Ada", "port"): ["Oban"]}
    remove_source(empty_workspace, "survey")
    assert empty_workspace.load_catalogue() == Catalogue()
    with pytest.raises(NotFoundError, match="mioe sources list"):
        prune_source(empty_workspace, "survey")


CELLS = st.dictionaries(
    st.tuples(*map(st.sampled_from, (["boat", "raft"], ["Ada", "Bea", "Cyd"], ["port", "hull"]))),
    st.sampled_from(["Leith", "Cork"]),
    min_size=1,
)


@settings(max_examples=5, deadline=None, derandomize=True)
@given(st.lists(CELLS, min_size=2, max_size=3))
def test_import_with_prune_leaves_exactly_last_version(tmp_path_factory, versions):
    directory = tmp_path_factory.mktemp("versions")
    workspace = Workspace.create_from_catalogue(directory / "workspace", Catalogue())
    for cells in versions:
        rows = "".join(f"{','.join(key)},{value}\n" for key, value in cells.items())
        (path := directory / "fleet.csv").write_text("class,subject,attribute,value\n" + rows)
        import_paths(workspace, [path], TableOptions(prune=True))
    assert get_contents(workspace) == (
        {key[0] for key in cells},
        {(key[0], key[2]) for key in cells},
        {key[:2] for key in cells},
        {key: [value] for key, value in cells.items()},
    )
