"""Atomic writing and overwrite protection of the report's output directory."""

from pathlib import Path

import pytest

from mioe_engine.report.output_directory import write_files
from mioe_ontologies.errors import InputError

PREVIOUS_FILES = {"index.html": b"old", "tables/old.tex": b"old"}


def read_files(directory):
    paths = filter(Path.is_file, directory.rglob("*"))
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths}


def test_write_files_replaces_compiled_report(tmp_path):
    write_files(tmp_path / "out", PREVIOUS_FILES)
    (tmp_path / "out/report.aux").touch()
    (tmp_path / "out/report.pdf").touch()
    write_files(tmp_path / "out", {"index.html": b"new"})
    assert read_files(tmp_path).keys() == {"out/index.html", "out/report.json"}
    assert (tmp_path / "out/index.html").read_bytes() == b"new"


@pytest.mark.parametrize(
    ("has_report", "filename", "expected_problem"),
    [
        (True, "tables/mine.tex", "is not part of a report"),
        (True, "tables/old.tex", "has been edited"),
        (False, "index.html", "is not part of a report"),
        (False, "report.pdf", "is not part of a report"),
        (False, "report.json", "is not part of a report"),
    ],
)
def test_write_files_refuses_to_replace_user_file(tmp_path, has_report, filename, expected_problem):
    output_directory = tmp_path / "out"
    output_directory.mkdir()
    if has_report:
        write_files(output_directory, PREVIOUS_FILES)
    (output_directory / filename).write_text("{}")
    expected_files = read_files(tmp_path)
    with pytest.raises(InputError, match=f"{filename}, which {expected_problem}"):
        write_files(output_directory, {"index.html": b"new"})
    assert read_files(tmp_path) == expected_files


def test_write_files_rejects_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="working directory"):
        write_files(Path(), PREVIOUS_FILES)


def test_write_files_rejects_file_path(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="file is a file"):
        write_files(tmp_path / "file", PREVIOUS_FILES)


def test_write_files_failure_keeps_previous_report(tmp_path):
    write_files(tmp_path / "out", PREVIOUS_FILES)
    expected_files = read_files(tmp_path)
    with pytest.raises(FileExistsError):
        write_files(tmp_path / "out", {"index.html": b"new", "index.html/impossible": b""})
    assert read_files(tmp_path) == expected_files
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
