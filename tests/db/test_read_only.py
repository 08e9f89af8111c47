"""Read-only workspaces. Each test runs in a child process without root's permission to write any file."""

import lzma
import os
import shutil
import subprocess
import sys

import duckdb
import pytest

from mioe_curation import Workspace
from support.paths import SAMPLES_DIRECTORY
from support.workspaces import add_conflict, read_files

SCRIPT = """
from mioe_curation import Choice, Workspace
from mioe_ontologies.errors import InputError
workspace = Workspace("read-only")
print(len(workspace.list_classes()), len(workspace.facts()))
workspace.export("out")
try:
    workspace.resolve(1, Choice.exclude())
except InputError as error:
    print(error)
"""


@pytest.mark.parametrize(
    ("variant", "file_mode", "directory_mode"),
    [("current", 0o444, 0o777), ("wal", 0o666, 0o555), ("old", 0o444, 0o555)],
)
def test_read_only_workspace_lists_and_exports(workspace, tmp_path, variant, file_mode, directory_mode):
    add_conflict(workspace)
    directory = shutil.copytree(workspace.path, tmp_path / "read-only")
    database_path = directory / "workspace.duckdb"
    if variant == "old":
        database_path.write_bytes(lzma.decompress((SAMPLES_DIRECTORY / "workspace-1.duckdb.xz").read_bytes()))
    elif variant == "wal":
        with duckdb.connect(database_path) as connection:
            connection.execute("PRAGMA disable_checkpoint_on_shutdown; UPDATE classes SET labels = ['new']")
    writable_copy = Workspace(shutil.copytree(directory, tmp_path / "copy"))
    writable_copy.export(tmp_path / "expected")
    before = read_files(directory)
    for path in directory.iterdir():
        path.chmod(file_mode)
    directory.chmod(directory_mode)

    (temporary_directory := tmp_path / "tmp").mkdir()
    command = ["env", f"TMPDIR={temporary_directory}", sys.executable, "-c", SCRIPT]
    if os.geteuid() == 0:
        command = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override", *command]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.stdout.startswith(
        f"2 {len(writable_copy.facts())}\n{database_path.resolve()} is read-only"
    ), result.stderr
    assert read_files(tmp_path / "out") == read_files(tmp_path / "expected")
    assert read_files(directory) == before
    assert list(temporary_directory.iterdir()) == []
