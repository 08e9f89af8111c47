"""Backward compatibility of released formats. Add a sample for each new version; never modify a sample."""

import lzma

import pytest

from mioe_curation import Filter, Workspace
from mioe_curation.export import graph_records
from mioe_curation.importing import import_paths
from mioe_curation.store import log_format
from mioe_db import schema_version
from mioe_ontologies.dataset import FORMAT_VERSION, SPLITS, read_manifest, read_split, verify_dataset
from mioe_ontologies.model import Catalogue
from support.paths import SAMPLES_DIRECTORY
from support.workspaces import add_claims, create_claim, get_fact_state, read_exported_rows, read_frozen_rows


def omit_identifiers(row):
    """Return `row` without the keys that dataset format 3 added."""
    provenance = {key: value for key, value in row["provenance"].items() if key != "references"}
    return {key: row[key] for key in row.keys() - {"qid", "pid", "answer_qids"}} | {"provenance": provenance}


def test_samples_exist_for_current_format_versions():
    assert (SAMPLES_DIRECTORY / f"workspace-{max(schema_version.list_migrations())}.duckdb.xz").is_file()
    assert (SAMPLES_DIRECTORY / f"dataset-{FORMAT_VERSION}").is_dir()
    assert (SAMPLES_DIRECTORY / f"decisions-{log_format.FORMAT_VERSION}.jsonl").is_file()
    assert (SAMPLES_DIRECTORY / f"graph-{graph_records.FORMAT_VERSION}.ttl.xz").is_file()


@pytest.mark.parametrize("sample", sorted(SAMPLES_DIRECTORY.glob("workspace-*")), ids=lambda path: path.name)
def test_stored_workspace_preserves_decisions_and_splits(sample, tmp_path, export_rows):
    (tmp_path / "workspace.duckdb").write_bytes(lzma.decompress(sample.read_bytes()))
    workspace = Workspace(tmp_path)
    version = int(sample.name.removeprefix("workspace-").partition(".")[0])
    assert (tmp_path / f"workspace.v{version}.backup").exists() == (
        version < max(schema_version.list_migrations())
    )
    rows = export_rows(workspace)
    assert list(map(omit_identifiers, rows)) == read_exported_rows(SAMPLES_DIRECTORY / "dataset-1")
    assert add_claims(workspace, create_claim("wikidata", "Arland", revision="8")).reopened == 0
    assert workspace.undo().fact_ids == (2,)
    assert list(map(get_fact_state, workspace.facts())) == [
        ("decided", ["Corland"]),
        ("conflict", []),
        ("conflict", []),
        ("agreed", ["Arland"]),
    ]


@pytest.mark.parametrize("sample", sorted(SAMPLES_DIRECTORY.glob("dataset-*")), ids=lambda path: path.name)
def test_stored_dataset_matches_manifest(sample):
    manifest = read_manifest(sample)
    assert manifest.hash == verify_dataset(sample, manifest)
    rows = [row | {"split": split} for split in SPLITS for row in read_split(sample, split).to_pylist()]
    assert rows == list(map(omit_identifiers, read_exported_rows(sample)))
    assert len(rows) == sum(manifest.rows.values()) > 0


def test_stored_frozen_dataset_has_the_hash_and_prompts_of_its_export():
    frozen_directory, export_directory = (
        SAMPLES_DIRECTORY / "frozen-dataset-4",
        SAMPLES_DIRECTORY / "dataset-4",
    )
    assert read_manifest(frozen_directory).hash == read_manifest(export_directory).hash
    frozen_prompts, exported_prompts = (
        sorted((row["split"], row["prompt"], row["answers"]) for row in rows)
        for rows in (read_frozen_rows(frozen_directory), read_exported_rows(export_directory))
    )
    assert frozen_prompts == exported_prompts != []


def test_stored_graph_and_decision_log_restore_the_stored_dataset(tmp_path, export_rows):
    workspace = Workspace.create_from_catalogue(tmp_path / "blank", Catalogue())
    import_paths(workspace, [SAMPLES_DIRECTORY / "graph-1.ttl.xz"])
    assert workspace.import_decisions(SAMPLES_DIRECTORY / "decisions-1.jsonl").added == 1
    assert export_rows(workspace) == read_exported_rows(SAMPLES_DIRECTORY / "dataset-3")
    (fact,) = workspace.facts(Filter(flagged=True))
    assert [(flag.author, flag.note) for flag in fact.flags] == [("sample", "Check against an atlas.")]
