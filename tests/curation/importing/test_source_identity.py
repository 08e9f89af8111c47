import os
import shutil

import openpyxl
import pytest

from mioe_curation import Workspace
from mioe_curation.importing import AmbiguousSourceError, TableOptions, import_paths, list_sources
from mioe_curation.importing.source_identity import TableFile
from mioe_curation.importing.table_import import TableImport
from mioe_curation.sources.tables.reader import read_tables
from mioe_ontologies.errors import InputError
from mioe_ontologies.model import Catalogue

HEADER = "subject,class,port\n"
FLEET = HEADER + "Ada,boat,Leith\nBea,boat,Cork\nCyd,boat,Brest\n"
EDITED_FLEET = FLEET.replace("Brest", "Vigo")
EXTENDED_FLEET = FLEET + "Dot,boat,Kiel\n"
LARGE_FLEET = HEADER + "".join(f"Hull {index},boat,Quay {index}\n" for index in range(30))
EDITED_LARGE_FLEET = LARGE_FLEET.replace("Quay 7\n", "Vigo\n")


def get_statuses(workspace):
    return {fact.subject: fact.status for fact in workspace.facts()}


def get_values(workspace):
    return {fact.subject: [value.text for value in fact.values] for fact in workspace.facts()}


def get_state(workspace):
    return workspace.load_catalogue(), workspace.facts(), list_sources(workspace)


def list_source_names(workspace):
    return [source.name for source in list_sources(workspace)]


@pytest.fixture
def import_file(empty_workspace, write_file):
    def write_and_import(name, content, **options):
        return import_paths(empty_workspace, [write_file(name, content)], TableOptions(**options))

    return write_and_import


@pytest.fixture(scope="module")
def shared_workspace(tmp_path_factory):
    return Workspace.create_from_catalogue(tmp_path_factory.mktemp("workspace"), Catalogue())


@pytest.fixture
def identify_second_file(shared_workspace, write_file):
    """Identify two files in turn without storing their facts, which is much faster than two imports."""

    def identify_files(old_name, old_content, new_name, new_content):
        with shared_workspace.connect() as connection:
            connection.execute("DELETE FROM table_sources")
            table_import = TableImport(shared_workspace, connection, TableOptions(), [])
            for name, content in ((old_name, old_content), (new_name, new_content)):
                path = write_file(name, content)
                table_import.read_files(
                    [TableFile(path, read_tables(path, lambda keys: "subject" in keys), True)]
                )
        return table_import.report.sources[1].status

    return identify_files


@pytest.mark.parametrize(
    ("old_name", "new_name"),
    [
        ("fleet.csv", "fleet.csv"),
        ("fleet.csv", "fleet.txt"),
        ("fleet.csv", "fleet (1).csv"),
        ("fleet.csv", "Copy of fleet.csv"),
        ("fleet.csv", "FleetFinal.csv"),
        ("fleet_v9.csv", "fleet_v10.csv"),
        ("fleet-2026-12-30.csv", "fleet-2027-01-04.csv"),
        ("ann/fleet.csv", "fleet.rev2.csv"),
        ("v1/fleet.csv", "v2/fleet.csv"),
        ("backup/fleet.csv", "fleet.csv"),
    ],
)
def test_read_files_identifies_new_version_by_name(identify_second_file, old_name, new_name):
    assert identify_second_file(old_name, FLEET, new_name, EDITED_FLEET) == "version"


def test_import_workbook_replaces_csv_of_same_stem(empty_workspace, import_file, write_file):
    import_file("fleet.csv", FLEET)
    workbook = openpyxl.Workbook()
    for line in EDITED_FLEET.splitlines():
        workbook.active.append(line.split(","))
    workbook.save(path := write_file("fleet.xlsx", b""))
    import_paths(empty_workspace, [path])
    assert set(get_statuses(empty_workspace).values()) == {"unverified"}
    assert get_values(empty_workspace)["Cyd"] == ["Vigo"]


@pytest.mark.parametrize(
    ("new_name", "old_content", "new_content"),
    [("elsewhere/fleet.csv", FLEET, EDITED_FLEET), ("ann/register.csv", LARGE_FLEET, EDITED_LARGE_FLEET)],
    ids=["moved", "renamed"],
)
def test_import_moved_and_edited_file_is_new_version(
    empty_workspace, import_file, write_file, new_name, old_content, new_content
):
    import_file("ann/fleet.csv", old_content)
    write_file("ann/fleet.csv", "").unlink()
    import_file(new_name, new_content)
    assert list_source_names(empty_workspace) == ["table:fleet"]
    assert ["Vigo"] in get_values(empty_workspace).values()


@pytest.mark.parametrize(
    ("new_name", "old_content", "new_content"),
    [
        ("ben/fleet.csv", FLEET, EDITED_FLEET),
        ("ben/fleet_final.csv", FLEET, EDITED_FLEET),
        ("ann/fleet2.csv", FLEET, EDITED_FLEET),
        ("ann/register.csv", FLEET, EXTENDED_FLEET),
        ("ann/register.csv", FLEET, HEADER + "".join(FLEET.splitlines(keepends=True)[:0:-1])),
        ("ann/register.csv", LARGE_FLEET, EDITED_LARGE_FLEET),
    ],
    ids=["same name", "marker", "longer name", "extended", "reordered", "near copy"],
)
def test_read_files_rejects_ambiguous_table(identify_second_file, new_name, old_content, new_content):
    with pytest.raises(AmbiguousSourceError):
        identify_second_file("ann/fleet.csv", old_content, new_name, new_content)


@pytest.mark.parametrize("new_version", [True, False])
def test_import_ambiguous_table_changes_nothing_until_option_settles_it(
    empty_workspace, import_file, new_version
):
    import_file("ann/fleet.csv", FLEET)
    expected_state = get_state(empty_workspace)
    with pytest.raises(AmbiguousSourceError, match=r"table:fleet.*--new-version.*--new-source"):
        import_file("ben/fleet.csv", EDITED_FLEET)
    assert get_state(empty_workspace) == expected_state
    import_file("ben/fleet.csv", EDITED_FLEET, new_version=new_version)
    expected_statuses = ["unverified"] * 3 if new_version else ["agreed", "agreed", "conflict"]
    assert list(get_statuses(empty_workspace).values()) == expected_statuses
    expected_state = get_state(empty_workspace)
    import_file("ben/fleet.csv", EDITED_FLEET)
    assert get_state(empty_workspace) == expected_state


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("survey.csv", EDITED_FLEET),
        ("survey.csv", HEADER + "Ada,boat,Leith\n"),
        ("ben/fleet.csv", HEADER + "Ada,boat,Oban\n"),
        ("ben/fleet.csv", HEADER + "Dot,boat,Kiel\n"),
        ("ann/fleet++.csv", EDITED_FLEET),
    ],
    ids=["cross-check", "spot check", "other values", "other subjects", "symbols in name"],
)
def test_read_files_identifies_independent_table(identify_second_file, name, content):
    assert identify_second_file("ann/fleet.csv", FLEET, name, content) == "new"


def test_import_edit_of_one_of_two_files_with_same_name_updates_its_source(empty_workspace, import_file):
    import_file("ann/fleet.csv", FLEET)
    import_file("ben/fleet.csv", EDITED_FLEET, new_version=False)
    with pytest.raises(AmbiguousSourceError, match="--source NAME"):
        import_file("fleet_v2.csv", EXTENDED_FLEET)
    import_file("ben/fleet.csv", FLEET)
    assert list_source_names(empty_workspace) == ["table:ben/fleet", "table:fleet"]
    assert set(get_statuses(empty_workspace).values()) == {"agreed"}


def test_import_source_option_names_and_replaces_source(empty_workspace, import_file, write_file):
    import_file("export.csv", FLEET, source="Harbour")
    import_file("other.csv", HEADER + "Ada,boat,Oban\n", source="table:harbour")
    assert list_source_names(empty_workspace) == ["table:Harbour"]
    assert get_values(empty_workspace)["Ada"] == ["Oban"]
    with pytest.raises(InputError, match="a copy cannot verify"):
        import_file("third.csv", HEADER + "Ada,boat,Oban\n", source="third")
    with pytest.raises(InputError, match="names one table"):
        import_paths(empty_workspace, [write_file("a.csv", FLEET).parent], TableOptions(source="all"))


def test_import_outdated_version_changes_nothing_unless_it_is_restored(empty_workspace, import_file):
    import_file("fleet.csv", FLEET)
    import_file("fleet_v3.csv", EDITED_FLEET)
    expected_state = get_state(empty_workspace)
    assert import_file("fleet.csv", FLEET).tables.sources[0].status == "outdated"
    with pytest.raises(AmbiguousSourceError, match="older than"):
        import_file("fleet_v2.csv", EXTENDED_FLEET)
    assert get_state(empty_workspace) == expected_state
    import_file("fleet.csv", FLEET, source="fleet")
    assert get_values(empty_workspace)["Cyd"] == ["Brest"]


def test_import_reverted_edit_restores_values(empty_workspace, import_file):
    for content in (FLEET, EDITED_FLEET, FLEET):
        import_file("fleet.csv", content)
    assert get_values(empty_workspace)["Cyd"] == ["Brest"]


def test_import_moved_file_is_tracked_at_new_path(empty_workspace, import_file, write_file):
    import_file("fleet.csv", FLEET)
    new_path = shutil.move(write_file("fleet.csv", FLEET), write_file("other/register.csv", ""))
    import_paths(empty_workspace, [new_path])
    import_file("other/register.csv", HEADER + "Ada,boat,Oban\n")
    assert get_values(empty_workspace)["Ada"] == ["Oban"]


@pytest.mark.parametrize("is_directory", [True, False])
def test_import_several_versions_together_keeps_newest(empty_workspace, write_file, is_directory):
    paths = [
        write_file("fleet_v10.csv", EDITED_FLEET),
        write_file("fleet_v2.csv", FLEET.replace("Ada", "Adda")),
        write_file("old/fleet.csv", FLEET),
        write_file("survey.csv", HEADER + "Bea,boat,Cork\n"),
    ]
    arguments = [paths[0].parent] if is_directory else paths
    [dropped] = import_paths(empty_workspace, arguments).tables.dropped
    assert [record.subject for record in dropped.records] == ["Adda", "Adda"]
    assert [subject for subject, status in get_statuses(empty_workspace).items() if status == "agreed"] == [
        "Bea"
    ]
    assert get_values(empty_workspace)["Cyd"] == ["Vigo"]
    expected_state = get_state(empty_workspace)
    import_paths(empty_workspace, arguments)
    assert get_state(empty_workspace) == expected_state


def test_import_two_formats_together_keeps_last_modified(empty_workspace, write_file):
    paths = [write_file("fleet.csv", EDITED_FLEET), write_file("fleet.tsv", FLEET.replace(",", "\t"))]
    os.utime(paths[1], (1, 1))
    import_paths(empty_workspace, paths)
    assert get_values(empty_workspace)["Cyd"] == ["Vigo"]


def test_import_directory_with_renamed_near_copy_stops(empty_workspace, write_file):
    write_file("fleet.csv", LARGE_FLEET)
    directory = write_file("register.csv", EDITED_LARGE_FLEET).parent
    with pytest.raises(AmbiguousSourceError, match=r"register\.csv may be a new version of table:fleet"):
        import_paths(empty_workspace, [directory])
    assert list_sources(empty_workspace) == []


def test_import_recognizes_source_of_earlier_release(empty_workspace, import_file):
    import_file("fleet.csv", EXTENDED_FLEET)
    with empty_workspace.transaction() as connection:
        connection.execute("UPDATE table_sources SET path = NULL, position = 0; DELETE FROM table_records")
    [dropped] = import_file("elsewhere/fleet.csv", EDITED_FLEET, prune=True).tables.dropped
    assert (dropped.source, {record.subject for record in dropped.records}) == ("table:fleet", {"Dot"})
    assert get_values(empty_workspace) == {"Ada": ["Leith"], "Bea": ["Cork"], "Cyd": ["Vigo"]}
