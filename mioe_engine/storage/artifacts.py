"""Storage shared by studies and modulations: content IDs, versioned records and the directory that holds them."""

import errno
import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, ClassVar

import pyarrow as pa
import pyarrow.parquet as pq
from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from mioe_engine.core.types import ModelInfo, Row
from mioe_engine.data.prompt_checks import PromptChecks
from mioe_ontologies.common.atomic_write import remove_temporary_files
from mioe_ontologies.common.garbage_collection import pause_garbage_collection
from mioe_ontologies.dataset import DatasetClass
from mioe_ontologies.errors import FormatVersionError, InputError, NotFoundError

_LATEST = "latest"
_PACKAGES = ("mioe", "torch", "transformers", "pyvene")
_DISK_FULL_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class RunMetadata(BaseModel):
    """Fields common to `study.json` and `modulation.json`."""

    create_command: ClassVar[str]
    """The command that creates such a run, as error messages quote it."""
    list_command: ClassVar[str]
    """The command that lists such runs, as error messages quote it."""

    format_version: int
    """Subclasses set the default to the newest version that they can read."""
    id: str
    created: datetime
    model: ModelInfo
    engine: str
    route: str | None = None
    """What `engine` skips, and why it was selected. None in runs that were stored without it."""
    dataset_hash: str
    settings: dict[str, Any]
    """Unvalidated, so that a run still opens after the configuration schema changes."""
    versions: dict[str, str]
    classes: list[DatasetClass]
    prompt_checks: PromptChecks | None = None
    """None in runs that were stored without them."""

    @property
    def notes(self) -> list[str]:
        """The warnings to show with this run's results."""
        return self.prompt_checks.notes if self.prompt_checks else []


@dataclass(frozen=True)
class ArtifactStore[Record: RunMetadata]:
    """A directory with one subdirectory per run, named by the run's ID and holding `record_filename`."""

    root: Path
    record_filename: str
    record_type: type[Record]

    @property
    def artifact_name(self) -> str:
        """`study` or `modulation`."""
        return Path(self.record_filename).stem

    def list_paths(self) -> list[Path]:
        """Return the run directories: the one marked latest, then the rest from newest to oldest."""
        marker_path = self.root / _LATEST
        latest_id = marker_path.read_text(encoding="utf-8") if marker_path.is_file() else None
        record_paths = sorted(
            self.root.glob(f"[!.]*/{self.record_filename}"),
            key=lambda path: (path.parent.name != latest_id, -path.stat().st_mtime),
        )
        return [path.parent for path in record_paths]

    def list_records(self) -> dict[Path, Record]:
        """Return the records by run directory, in `list_paths` order. Unreadable records are skipped."""
        records = {}
        for path in self.list_paths():
            with suppress(InputError, OSError):
                records[path] = self.read_record(path)
        return records

    def find_path(self, name: str | None = None) -> Path:
        """Resolve `name`, which is an ID, an ID prefix or a directory. None and `latest` select the latest run."""
        if name and (Path(name) / self.record_filename).is_file():
            return Path(name)
        paths = self.list_paths()
        if not paths:
            raise NotFoundError(
                f"{self.root} contains no {self.artifact_name}. Create one with {self.record_type.create_command}."
            )
        if not name or name == _LATEST:
            return paths[0]
        matches = [path for path in paths if path.name.startswith(name)]
        if len(matches) == 1:
            return matches[0]
        choices = f"Choose from {', '.join(path.name for path in matches or paths)}."
        if matches:
            raise InputError(f"More than one {self.artifact_name} ID starts with {name!r}. {choices}")
        raise NotFoundError(f"There is no {self.artifact_name} {name!r} in {self.root}. {choices}")

    def read_record(self, path: Path) -> Record:
        """Read and validate the record in the run directory `path`."""
        record_path = path / self.record_filename
        if not record_path.is_file():
            raise NotFoundError(
                f"{path} is not a {self.artifact_name}: it has no {self.record_filename}. "
                f"Create one with {self.record_type.create_command}."
            )
        try:
            record = self.record_type.model_validate_json(record_path.read_bytes())
        except ValidationError as error:
            raise InputError(f"{record_path} is damaged, or from a newer mioe.\n{error}") from error
        max_version = self.record_type.model_fields["format_version"].default
        if record.format_version > max_version:
            raise FormatVersionError(
                f"{record_path} has format_version {record.format_version}, from a newer mioe; this release "
                f"reads up to {max_version}. Upgrade mioe."
            )
        return record

    @contextmanager
    def lock(self, run_id: str) -> Iterator[Path]:
        """Hold the write lock of `run_id` and yield its directory, which may not exist yet.

        Temporary directories that a killed writer left for `run_id` are removed first. Raises `InputError` if
        another process holds the lock, or if the disk fills up inside the block.
        """
        try:
            self.root.mkdir(parents=True, exist_ok=True)
            with ExitStack() as stack:
                try:
                    stack.enter_context(FileLock(self.root / f".{run_id}.lock", blocking=False))
                except Timeout as error:
                    raise InputError(
                        f"{self.artifact_name.title()} {run_id} is running already, in another process. Wait for "
                        f"it to finish; {self.record_type.list_command} lists what is stored."
                    ) from error
                remove_temporary_files(self.root, run_id)
                yield self.root / run_id
        except OSError as error:
            if error.errno not in _DISK_FULL_ERRNOS:
                raise
            raise InputError(
                f"Cannot write {self.artifact_name} {run_id} to {self.root}: {os.strerror(error.errno)}. "
                "Stored results are intact. Free disk space and rerun the command."
            ) from error

    def mark_latest(self, run_id: str) -> None:
        (self.root / _LATEST).write_text(run_id, encoding="utf-8")


def compute_content_id(*inputs: object) -> str:
    """Hash the JSON-serializable `inputs` that determine a result, so that a rerun finds the same directory."""
    return hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()[:12]


def get_model_identity(model: ModelInfo) -> dict[str, Any]:
    """Return the fields of `model` that affect results: all of them, with the device index removed."""
    return asdict(model) | {"device": model.device.partition(":")[0]}


def get_package_versions() -> dict[str, str]:
    return {package: version(package) for package in _PACKAGES}


def read_table(path: Path) -> pa.Table:
    try:
        with pq.ParquetFile(path) as file:
            return file.read()
    except pa.ArrowInvalid as error:
        raise InputError(
            f"{path} is damaged: {error}. Delete its directory and rerun the command."
        ) from error


def read_rows(path: Path) -> list[Row]:
    return convert_table_to_rows(read_table(path))


@pause_garbage_collection()
def convert_table_to_rows(table: pa.Table) -> list[Row]:
    """Return one dict per row of `table`, with list values as tuples."""
    columns = [
        [values if values is None else tuple(values) for values in column.to_pylist()]
        if pa.types.is_list(column.type)
        else column.to_pylist()
        for column in table.columns
    ]
    names = table.column_names
    return [dict(zip(names, values, strict=True)) for values in zip(*columns, strict=True)]
