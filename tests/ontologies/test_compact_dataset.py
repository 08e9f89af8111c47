"""One dataset in memory, frozen and exported."""

import gzip
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mioe_curation import Workspace
from mioe_engine.config.study import Study
from mioe_engine.data.dataset_sampling import sample_dataset
from mioe_ontologies.compact_dataset import QUESTIONS_FILENAME
from mioe_ontologies.dataset import hash_file
from mioe_ontologies.errors import InputError
from support.synthetic_model import create_synthetic_workspace
from support.workspaces import add_claims, create_claim, read_exported_rows, read_files, read_frozen_rows


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """The same data in memory, frozen and exported."""
    directory = tmp_path_factory.mktemp("sources")
    workspace = create_synthetic_workspace(directory / "ws")
    workspace.export(directory / "export")
    return workspace.load_dataset(), workspace.freeze(), directory / "export"


@settings(max_examples=12)
@given(
    seed=st.integers(0, 99),
    max_subjects=st.integers(3, 9),
    max_templates=st.integers(1, 6),
    validation_pairs=st.integers(0, 1),
    target=st.sampled_from([None, "Colour"]),
)
def test_sample_dataset_is_independent_of_storage(sources, **study_settings):
    in_memory, frozen, exported = (sample_dataset(source, Study(**study_settings)) for source in sources)
    assert in_memory == frozen == exported


def test_frozen_dataset_has_exported_rows_and_no_release_files(sources):
    _, frozen_directory, export_directory = sources
    assert read_files(frozen_directory).keys() == {"manifest.json", QUESTIONS_FILENAME}
    rows = read_frozen_rows(frozen_directory)
    exported_rows = [{key: row[key] for key in rows[0]} for row in read_exported_rows(export_directory)]
    assert sorted(rows, key=json.dumps) == sorted(exported_rows, key=json.dumps)


def test_load_dataset_follows_edits_after_freeze(workspace: Workspace):
    frozen_name = workspace.freeze().name
    assert workspace.load_dataset().manifest.hash.startswith(frozen_name)
    add_claims(workspace, create_claim("wikidata", "Arland"))
    dataset = workspace.load_dataset()
    assert not dataset.manifest.hash.startswith(frozen_name)
    assert ("Arland",) in {question.answers for question in dataset.questions}


def test_edited_frozen_dataset_is_rejected(workspace):
    path = workspace.freeze() / QUESTIONS_FILENAME
    path.write_bytes(gzip.compress(gzip.decompress(path.read_bytes()).replace(b"Town1", b"City1")))
    with pytest.raises(InputError, match=r"frozen dataset .* changed after it was written"):
        sample_dataset(path.parent, Study())


def test_edited_export_cannot_keep_its_hash_by_updating_file_hashes(workspace, tmp_path):
    workspace.export(tmp_path / "out")
    split_path, manifest_path = tmp_path / "out" / "train.jsonl", tmp_path / "out" / "manifest.json"
    original_hash = hash_file(split_path)
    split_path.write_bytes(split_path.read_bytes().partition(b"\n")[2])
    manifest_path.write_text(manifest_path.read_text().replace(original_hash, hash_file(split_path)))
    with pytest.raises(InputError, match="changed after the export"):
        sample_dataset(tmp_path / "out", Study())
