import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pytest

from mioe_curation import Choice, Workspace
from mioe_db import database
from mioe_ontologies.errors import InputError
from support.workspaces import (
    add_claims,
    add_conflict,
    create_claim,
    create_small_catalogue,
    get_fact_state,
    read_exported_rows,
    read_files,
    read_frozen_rows,
)


def execute_sql(path, sql):
    with duckdb.connect(path) as connection:
        return connection.execute(sql).fetchall()


def start_subprocess(workspace, script):
    preamble = (
        "import sys, time\nfrom mioe_curation import Choice, Workspace\nworkspace = Workspace(sys.argv[1])\n"
    )
    command = [sys.executable, "-u", "-c", preamble + script, workspace.path]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


@pytest.mark.parametrize("has_wal", [False, True])
def test_newer_schema_version_is_rejected_without_writes(workspace, has_wal):
    pragma = "PRAGMA disable_checkpoint_on_shutdown; " if has_wal else ""
    execute_sql(workspace.path / "workspace.duckdb", f"{pragma}INSERT INTO migrations VALUES (900, 'future')")
    before = read_files(workspace.path)
    assert ("workspace.duckdb.wal" in before) == has_wal
    for operation in (
        lambda: Workspace(workspace.path),
        lambda: add_conflict(workspace),
        workspace.count_facts_by_status,
    ):
        with pytest.raises(InputError, match="format 900, from a newer mioe"):
            operation()
        assert read_files(workspace.path) == before


def test_workspace_rejects_invalid_directory_or_database(workspace, tmp_path):
    with pytest.raises(InputError, match="mioe init"):
        Workspace(tmp_path)
    with pytest.raises(InputError, match="already a workspace"):
        Workspace.create_from_catalogue(workspace.path, create_small_catalogue())
    execute_sql(tmp_path / "workspace.duckdb", "CREATE TABLE mine (x INTEGER)")
    with pytest.raises(InputError, match="not a mioe workspace"):
        Workspace(tmp_path)
    (tmp_path / "workspace.duckdb").write_text("a,b\n" * 5000)
    with pytest.raises(InputError, match="cannot be opened"):
        Workspace(tmp_path)


def test_write_is_atomic_when_disk_is_full(workspace):
    script = """
import resource, signal
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
for max_bytes, source in ((20_000, "infobox"), (10, "wikidata")):  # Only the log fits; nothing fits.
    resource.setrlimit(resource.RLIMIT_FSIZE, (max_bytes, -1))
    try:
        print(workspace.resolve(1, Choice("use", source)).action)
    except Exception as error:
        print(type(error).__name__, "free disk space" in str(error))
"""
    add_conflict(workspace)
    with start_subprocess(workspace, script) as process:
        assert process.stdout.read() == "use\nInputError True\n"
    assert get_fact_state(workspace.get_fact(1)) == ("decided", ["Borland"])


def test_workspace_path_rejects_only_question_mark(template_workspace, tmp_path):
    with pytest.raises(InputError, match="question mark"):
        Workspace.create_from_catalogue(tmp_path / "why?" / "workspace", create_small_catalogue())
    assert not (tmp_path / "why?").exists()
    workspace = Workspace(shutil.copytree(template_workspace, tmp_path / "a&b=c*[d]{e}%20#'\";--\x1b é.gz"))
    add_conflict(workspace)
    assert workspace.export(workspace.path / "*?'.gz").subjects == 20
    assert len(read_frozen_rows(workspace.freeze())) == len(read_exported_rows(workspace.path / "*?'.gz")) > 0


@pytest.mark.parametrize("last_id", [0, 256 * 36_028_797_018_960_000])
def test_claim_ids_are_consecutive(workspace, last_id):
    """The first release skipped 2**55 IDs per store, which overflowed after 256 stores."""
    add_conflict(workspace)
    execute_sql(
        database_path := workspace.path / "workspace.duckdb", f"UPDATE claims SET id = id + {last_id}"
    )
    add_claims(workspace, create_claim("wikidata", "Borland"))
    assert execute_sql(database_path, "SELECT id FROM claims ORDER BY id") == [
        (last_id + 1,),
        (last_id + 2,),
        (last_id + 3,),
    ]
    assert get_fact_state(workspace.get_fact(1)) == ("agreed", ["Borland"])


def test_transaction_rolls_back_nested_operations(workspace):
    with pytest.raises(InputError), workspace.transaction():  # noqa: PT012
        workspace.set_setting("contact", "me")
        add_conflict(workspace)
        workspace.resolve(9, Choice.from_all_sources())
    assert (workspace.get_setting("contact"), workspace.facts()) == (None, [])


def test_workspace_supports_concurrent_threads(workspace):
    def add_and_count_claims(index):
        add_claims(Workspace(workspace.path), create_claim("wikidata", "Arland", subject=f"Town{index}"))
        return workspace.count_facts_by_status()["unverified"]

    with ThreadPoolExecutor(4) as pool:
        assert max(pool.map(add_and_count_claims, range(8))) == 8
    assert [fact.id for fact in workspace.facts()] == list(range(1, 9))


def test_file_lock_is_released_after_operation_or_sigkill(workspace, monkeypatch):
    add_conflict(workspace)
    script = """
with workspace.transaction():
    print("locked"); input(); time.sleep(0.2)
    workspace.resolve(1, Choice("both"))
input()
with workspace._database.connect():
    workspace.resolve(1, Choice("use", "infobox"))
    with workspace.transaction():
        workspace.resolve(1, Choice.exclude()); print("uncommitted"); input()
"""
    with start_subprocess(workspace, script) as process:
        assert process.stdout.readline() == "locked\n"
        with monkeypatch.context() as patch:
            patch.setattr(database, "LOCK_TIMEOUT_SECONDS", 0.05)
            with pytest.raises(InputError, match="in use by another process"):
                workspace.get_fact(1)
        print(file=process.stdin, flush=True)
        assert get_fact_state(workspace.get_fact(1)) == ("decided", ["Arland", "Borland"])
        print(file=process.stdin, flush=True)
        assert process.stdout.readline() == "uncommitted\n"
        process.kill()
    assert get_fact_state(workspace.get_fact(1)) == ("decided", ["Borland"])


def test_workspace_creation_failure_leaves_no_files(tmp_path):
    catalogue = create_small_catalogue()
    catalogue.classes.pop()
    with pytest.raises(InputError, match="class 'river'"):
        Workspace.create_from_catalogue(tmp_path, catalogue)
    assert list(tmp_path.iterdir()) == []
    assert list(read_files(Workspace.create_from_catalogue(tmp_path, create_small_catalogue()).path)) == [
        "workspace.duckdb"
    ]


def test_workspace_creation_on_full_disk_is_complete_or_leaves_no_files(tmp_path):
    script = """
import pathlib, resource, signal, sys
from mioe_curation import Workspace
from mioe_ontologies.errors import InputError
from mioe_ontologies.model import BenchmarkClass, Catalogue, Subject
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
catalogue = Catalogue([BenchmarkClass("instance_of", "town")], subjects=[Subject("instance_of", "town", "A")])
for max_kilobytes in (1, 100, 600, 1000, 1500, 2000, 100_000):
    resource.setrlimit(resource.RLIMIT_FSIZE, (max_kilobytes * 1000, -1))
    directory = pathlib.Path(sys.argv[1], str(max_kilobytes))
    try:
        outcome = len(Workspace.create_from_catalogue(directory, catalogue).list_subjects())
    except InputError as error:
        outcome = str(error).startswith(f"No workspace was created in {directory}. Check the free disk space")
    print(outcome, *(path.name for path in directory.iterdir()))
"""
    result = subprocess.run([sys.executable, "-c", script, tmp_path], capture_output=True, text=True)
    assert (set(result.stdout.splitlines()), result.stderr) == ({"True", "1 workspace.duckdb"}, "")
