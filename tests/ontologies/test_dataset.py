"""Reading an exported dataset that other programs have modified."""

import json

import pytest

from mioe_curation.importing import import_paths
from mioe_engine.config.study import Study
from mioe_engine.data.dataset_sampling import sample_dataset
from mioe_ontologies.errors import InputError


@pytest.fixture
def dataset_directory(workspace, tmp_path):
    rows = "".join(f"{name}é{index},{name}\n" for name in ("boat", "raft") for index in range(10))
    (table_path := tmp_path / "t.csv").write_text("subject,class\n" + rows, encoding="utf-8")
    import_paths(workspace, [table_path])
    workspace.export(tmp_path / "dataset")
    return tmp_path / "dataset"


def test_dataset_rows_ignore_crlf_and_byte_order_mark(dataset_directory):
    rows = sample_dataset(dataset_directory, Study()).rows
    texts = {path: path.read_text(encoding="utf-8") for path in dataset_directory.glob("*.json*")}
    for encoding in ("utf-8-sig", "utf-16"):
        for path, text in texts.items():
            path.write_bytes((text + "\n").replace("\n", "\r\n").encode(encoding))
        assert sample_dataset(dataset_directory, Study()).rows == rows


def test_inconsistent_dataset_is_rejected(dataset_directory):
    for name, old, new, message in (
        ("train.jsonl", '"instance_of"', '"Instance_of"', "Instance_of class '\\w+', which manifest.json"),
        ("manifest.json", '"raft"', '"rafts"', "class 'raft', which manifest.json does not list"),
        ("train.jsonl", '"answers":', '"answers": [null], "was":', "row without 'answers'"),
    ):
        original_text = (dataset_directory / name).read_text(encoding="utf-8")
        (dataset_directory / name).write_text(original_text.replace(old, new), encoding="utf-8")
        with pytest.raises(InputError, match=message):
            sample_dataset(dataset_directory, Study())
        (dataset_directory / name).write_text(original_text, encoding="utf-8")

    (dataset_directory / "entity_val.jsonl").unlink()
    with pytest.raises(InputError, match=r"entity_val\.jsonl cannot be opened"):
        sample_dataset(dataset_directory, Study(validation_pairs=0))
    (dataset_directory / "manifest.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(InputError, match="from a newer mioe"):
        sample_dataset(dataset_directory, Study())


@pytest.mark.parametrize(
    ("name", "edit_text", "expected"),
    [
        ("entity_test.jsonl", lambda text: text.partition("\n")[2], "entity_test.jsonl changed"),
        ("train.jsonl", lambda text: text.replace('"answers":["', '"answers":["x","'), "train.jsonl changed"),
        ("manifest.json", lambda text: text.replace('"labels": [', '"labels": ["x",'), "classes changed"),
    ],
)
def test_edited_dataset_is_rejected_until_hash_is_cleared(dataset_directory, name, edit_text, expected):
    original_hash = sample_dataset(dataset_directory, Study()).dataset_hash
    path, manifest_path = dataset_directory / name, dataset_directory / "manifest.json"
    path.write_text(edit_text(path.read_text(encoding="utf-8")), encoding="utf-8")
    with pytest.raises(InputError, match=expected):
        sample_dataset(dataset_directory, Study())
    manifest_path.write_bytes(manifest_path.read_bytes().replace(original_hash.encode(), b""))
    assert sample_dataset(dataset_directory, Study()).dataset_hash not in ("", original_hash)
