import subprocess
import sys

import pytest

from mioe_curation import Workspace
from mioe_curation.export import writer
from mioe_ontologies.common.atomic_write import create_temporary_directory
from mioe_ontologies.errors import InputError
from support.workspaces import add_claims, create_claim, create_small_catalogue, read_files


def test_export_bytes_are_independent_of_insertion_order(tmp_path):
    claims = [
        create_claim(source, "Arland", subject=f"Town{index}")
        for index in range(4)
        for source in ("wikidata", "infobox")
    ]
    for name, step in (("forward", 1), ("backward", -1)):
        catalogue = create_small_catalogue()
        for records in (catalogue.classes, catalogue.attributes, catalogue.templates, catalogue.subjects):
            records[:] = records[::step]
        workspace = Workspace.create_from_catalogue(tmp_path / name, catalogue)
        for source_claim in claims[::step]:
            add_claims(workspace, source_claim)
        workspace.export(tmp_path / f"{name}.out")
    assert read_files(tmp_path / "forward.out") == read_files(tmp_path / "backward.out")


@pytest.mark.parametrize("name", ["thesis.tex", "train.jsonl", "manifest.json", "README.md"])
def test_export_rejects_directory_with_foreign_file(workspace, tmp_path, name):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / name).write_text("{}")
    with pytest.raises(InputError, match=r"mine .*was not modified"):
        workspace.export(tmp_path / "mine")
    assert read_files(tmp_path / "mine") == {name: b"{}"}


def test_export_failure_preserves_previous_export(workspace, tmp_path, monkeypatch):
    workspace.export(output_directory := tmp_path / "exports" / "out")
    before = read_files(output_directory)
    add_claims(workspace, create_claim("wikidata", "Arland"))
    monkeypatch.setattr(writer, "write_parquet", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        workspace.export(output_directory)
    assert read_files(output_directory) == before
    assert list(output_directory.parent.iterdir()) == [output_directory]


def kill_export(workspace, output_directory, rename_count):
    """Export in a child process that is killed after `rename_count` directory renames."""
    script = """
import os, pathlib, sys
from mioe_curation import Workspace
rename, remaining = pathlib.Path.rename, int(sys.argv[3])
def rename_or_exit(*paths):
    global remaining
    if remaining:
        rename(*paths)
    if (remaining := remaining - 1) <= 0:
        os.kill(os.getpid(), 9)
pathlib.Path.rename = rename_or_exit
Workspace(sys.argv[1]).export(sys.argv[2])
"""
    command = [sys.executable, "-c", script, workspace.path, output_directory, str(rename_count)]
    assert subprocess.run(command).returncode == -9


@pytest.mark.parametrize("rename_count", [0, 1, 2])
def test_export_removes_leftovers_of_killed_export(workspace, tmp_path, rename_count):
    workspace.export(output_directory := tmp_path / "exports" / "out")
    before = read_files(output_directory)
    kill_export(workspace, output_directory, rename_count)
    assert list(output_directory.parent.glob(".out.*"))
    with pytest.raises(ZeroDivisionError):
        workspace.export(output_directory, progress=lambda *_: 1 / 0)
    assert read_files(output_directory) == before
    workspace.export(output_directory)
    assert list(output_directory.parent.iterdir()) == [output_directory]


def test_export_keeps_directories_of_running_export_and_user(workspace, tmp_path):
    output_directory = tmp_path / "exports" / "out"
    user_directories = [output_directory.with_name(name) for name in (".out.20240101", ".out.backup")]
    for directory in user_directories:
        directory.mkdir(parents=True)
    with create_temporary_directory(output_directory) as running_directory:
        workspace.export(output_directory)
        assert set(output_directory.parent.iterdir()) == {
            output_directory,
            running_directory,
            *user_directories,
        }
