"""Immutable, content-addressed datasets in a workspace, and their garbage collection."""

import hashlib
import json
import shutil
import time
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from mioe_curation.export.selection import ExportOptions, select_rows
from mioe_curation.paths import WorkspacePaths
from mioe_curation.types import ProgressCallback
from mioe_db.queries import export_rows
from mioe_db.sql import Connection
from mioe_ontologies.common.atomic_write import (
    commit_directory,
    create_temporary_directory,
    remove_abandoned_directories,
)
from mioe_ontologies.compact_dataset import CompactDataset, is_frozen_dataset
from mioe_ontologies.dataset import FORMAT_VERSION, MANIFEST_FILENAME, read_manifest, write_manifest

GRACE_SECONDS = 24 * 60 * 60

_INDEX_DIRECTORY = ".frozen"
_TEMPORARY_NAME = "export"
_HASH_PREFIX_LENGTH = 16


def freeze_dataset(
    connection: Connection,
    paths: WorkspacePaths,
    options: ExportOptions,
    provisional: bool,
    progress: ProgressCallback,
) -> Path:
    """Write the dataset that `options` selects to a directory named by its content hash, and return that directory.

    A marker file flags a `provisional` dataset for pruning.
    """
    index_file, is_new = _get_index_file(connection, paths, options), False
    if not (directory := _find_indexed_dataset(paths, index_file)):
        progress("Exporting", 0, 1)
        dataset = select_rows(connection, options).dataset
        directory = paths.datasets / dataset.manifest.hash[:_HASH_PREFIX_LENGTH]
        is_new = not directory.exists()
        index_file.parent.mkdir(parents=True, exist_ok=True)
        with create_temporary_directory(paths.datasets / _TEMPORARY_NAME) as temporary_directory:
            dataset.write_questions(temporary_directory)
            write_manifest(temporary_directory, dataset.manifest)
            if not _is_complete(directory):
                commit_directory(temporary_directory, directory, replace=True)
        index_file.write_text(directory.name)
        progress("Exporting", 1, 1)

    marker_file = index_file.with_name(f"{directory.name}.provisional")
    if not provisional:
        marker_file.unlink(missing_ok=True)
    elif is_new or marker_file.exists():
        marker_file.touch()
    _prune_datasets(paths)
    return directory


def load_dataset(connection: Connection, paths: WorkspacePaths, options: ExportOptions) -> CompactDataset:
    """Return the dataset that `freeze_dataset` would write. It is read if it is frozen already, and otherwise built."""
    is_indexed = (paths.datasets / _INDEX_DIRECTORY).is_dir()
    if is_indexed and (
        directory := _find_indexed_dataset(paths, _get_index_file(connection, paths, options))
    ):
        return CompactDataset.from_directory(directory, read_manifest(directory))
    return select_rows(connection, options).dataset


def _get_index_file(connection: Connection, paths: WorkspacePaths, options: ExportOptions) -> Path:
    """Return the file that names the frozen dataset of the current data, so that it is not built twice."""
    cache_key = f"{version('mioe')} {FORMAT_VERSION} {options} {export_rows.compute_fingerprint(connection)}"
    return paths.datasets / _INDEX_DIRECTORY / hashlib.sha256(cache_key.encode()).hexdigest()


def _find_indexed_dataset(paths: WorkspacePaths, index_file: Path) -> Path | None:
    if index_file.is_file() and _is_complete(directory := paths.datasets / index_file.read_text()):
        return directory
    return None


def _is_complete(directory: Path) -> bool:
    return is_frozen_dataset(directory) and (directory / MANIFEST_FILENAME).is_file()


def _prune_datasets(paths: WorkspacePaths) -> None:
    """Delete expired provisional datasets that no record references, and the leftovers of killed freezes."""
    remove_abandoned_directories(paths.datasets / _TEMPORARY_NAME)
    for temporary_directory in _list_expired_paths(paths.datasets, f".{_TEMPORARY_NAME}[.-]*"):
        shutil.rmtree(temporary_directory, ignore_errors=True)
    marker_files = _list_expired_paths(paths.datasets / _INDEX_DIRECTORY, "*.provisional")
    try:
        referenced_names = _read_referenced_datasets(paths) if marker_files else set()
    except OSError, ValueError, LookupError, TypeError, RecursionError:
        return  # A damaged or unreadable record may reference any dataset.
    for marker_file in marker_files:
        if marker_file.stem not in referenced_names:
            shutil.rmtree(paths.datasets / marker_file.stem, ignore_errors=True)
            marker_file.unlink(missing_ok=True)


def _read_referenced_datasets(paths: WorkspacePaths) -> set[str]:
    """Return the directory names of the datasets that studies, modulations and queued runs reference."""
    names = set()
    for root, filename in (
        (paths.studies, "study.json"),
        (paths.modulations, "modulation.json"),
        (paths.runs, "ticket.json"),
    ):
        # `iterdir` raises on an unreadable directory, which `glob` would skip.
        for directory in root.iterdir() if root.exists() else ():
            with suppress(FileNotFoundError, NotADirectoryError):
                record = json.loads((directory / filename).read_bytes())
                if root == paths.runs:
                    names.add(Path(record["settings"]["dataset"]).name)
                else:
                    names.add(record["dataset_hash"][:_HASH_PREFIX_LENGTH])
    return names


def _list_expired_paths(directory: Path, pattern: str) -> list[Path]:
    """Return the paths in `directory` that match `pattern` and are older than `GRACE_SECONDS`."""
    expired_paths = []
    for path in directory.glob(pattern):
        with suppress(FileNotFoundError):  # A concurrent freeze may have deleted it.
            if time.time() - path.stat().st_mtime > GRACE_SECONDS:
                expired_paths.append(path)
    return expired_paths
