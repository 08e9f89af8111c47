from pathlib import Path

import pytest

from mioe_ontologies.common.atomic_write import write_directory_atomically, write_file_atomically
from support.workspaces import read_files


@pytest.fixture
def target(tmp_path):
    (tmp_path / "target").mkdir()
    (tmp_path / "target" / "old").write_bytes(b"old")
    return tmp_path / "target"


def write_new_directory(target, replace):
    with write_directory_atomically(target, replace=replace) as temporary_directory:
        (temporary_directory / "new").write_bytes(b"new")


def test_write_directory_replaces_non_empty_target_only_with_replace(target):
    with pytest.raises(OSError, match="not empty"):
        write_new_directory(target, replace=False)
    assert read_files(target) == {"old": b"old"}
    write_new_directory(target, replace=True)
    assert read_files(target) == {"new": b"new"}
    assert list(target.parent.iterdir()) == [target]


def test_write_directory_restores_target_when_interrupted_between_renames(target, monkeypatch):
    rename = Path.rename

    def interrupt_final_rename(source, destination):
        if (source / "new").exists():
            raise KeyboardInterrupt
        return rename(source, destination)

    monkeypatch.setattr(Path, "rename", interrupt_final_rename)
    with pytest.raises(KeyboardInterrupt):
        write_new_directory(target, replace=True)
    assert read_files(target) == {"old": b"old"}
    assert list(target.parent.iterdir()) == [target]


def test_write_file_keeps_target_on_exception(target):
    with pytest.raises(ZeroDivisionError), write_file_atomically(target / "old") as temporary_path:  # noqa: PT012
        temporary_path.write_bytes(b"partial")
        raise ZeroDivisionError
    assert read_files(target) == {"old": b"old"}
