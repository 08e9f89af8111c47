import json

import pytest

from mioe_curation import Choice
from mioe_curation.export import snapshots
from mioe_ontologies.compact_dataset import QUESTIONS_FILENAME
from mioe_ontologies.dataset import read_manifest
from support.workspaces import add_conflict, read_files


def test_freeze_returns_content_addressed_dataset(workspace):
    add_conflict(workspace)
    first_directory = workspace.freeze()
    before, stages = read_files(first_directory), []
    assert workspace.freeze(progress=lambda *stage: stages.append(stage)) == first_directory
    assert stages == []
    workspace.resolve(1, Choice.from_all_sources())
    assert workspace.freeze() != first_directory
    workspace.undo()
    (first_directory / QUESTIONS_FILENAME).unlink()
    assert workspace.freeze() == first_directory
    assert read_files(first_directory) == before


def freeze_variant(workspace, value, provisional=True):
    workspace.resolve(1, Choice.from_values(value, "A book"))
    return workspace.freeze(provisional=provisional)


def write_record(path, text):
    path.parent.mkdir(parents=True)
    path.write_text(text)


def test_freeze_prunes_only_expired_unreferenced_provisional_datasets(workspace, monkeypatch):
    add_conflict(workspace)
    names = ("unused", "study", "modulation", "run", "permanent", "promoted")
    datasets = {}
    for name in names:
        datasets[name] = freeze_variant(workspace, name, provisional=name != "permanent")
        if name in ("permanent", "promoted"):
            assert workspace.freeze() == workspace.freeze(provisional=True) == datasets[name]
    for name, root in (("study", workspace.paths.studies), ("modulation", workspace.paths.modulations)):
        record = {"dataset_hash": read_manifest(datasets[name]).hash, "id": datasets["unused"].name}
        write_record(root / "a" / f"{name}.json", json.dumps(record))
    (workspace.paths.studies / "latest").write_text("a")
    ticket = {"settings": {"dataset": str(datasets["run"])}}
    write_record(workspace.paths.runs / "a" / "ticket.json", json.dumps(ticket))
    (temporary_directory := workspace.paths.datasets / ".export.0123abcd").mkdir()
    workspace.freeze()
    assert all(directory.is_dir() for directory in datasets.values())
    assert not temporary_directory.exists()

    monkeypatch.setattr(snapshots, "GRACE_SECONDS", -1)
    workspace.freeze()
    assert [name for name, directory in datasets.items() if not directory.exists()] == ["unused"]


@pytest.mark.parametrize("text", ["", '{"dataset_hash": "01', "{}", "[]", '{"dataset_hash": null}', None])
def test_freeze_skips_pruning_when_record_is_unreadable(workspace, monkeypatch, text):
    add_conflict(workspace)
    dataset = freeze_variant(workspace, "provisional")
    record_path = workspace.paths.studies / "a" / "study.json"
    if text is None:
        record_path.mkdir(parents=True)
    else:
        write_record(record_path, text)
    monkeypatch.setattr(snapshots, "GRACE_SECONDS", -1)
    freeze_variant(workspace, "permanent", provisional=False)
    assert dataset.is_dir()
