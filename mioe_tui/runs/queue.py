"""The run queue. Each run is a directory and a detached process that waits for the earlier runs to end."""

import os
import shutil
import subprocess
import sys
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import psutil
from pydantic import BaseModel, ValidationError

from mioe_curation.paths import WorkspacePaths
from mioe_engine.config.study import Study
from mioe_engine.modulation.config import Modulation
from mioe_ontologies.common.atomic_write import write_file_atomically
from mioe_tui.operations.studies import resolve_dataset

RunState = Literal["queued", "running", "done", "failed", "cancelled", "interrupted"]

_SPEC_FILENAME = "ticket.json"
_STATUS_FILENAME = "status.json"
_EVENTS_FILENAME = "events.jsonl"
_LOG_FILENAME = "log.txt"

_ACTIVE_STATES = ("queued", "running")
_TERMINATE_TIMEOUT_SECONDS = 3
_LOG_TAIL_BYTES = 64_000


class RunSpec(BaseModel):
    """The specification of a run's latest attempt, written by the process that started it."""

    pid: int
    queued: float
    settings: dict[str, object]
    """The `Study` as plain data, so that stored runs still load after its fields change."""
    modulation: dict[str, object] | None = None
    """Set if the run is a modulation, which takes its model and data from `settings`."""


class RunStatus(BaseModel):
    """The status of a run's latest attempt, written by its worker process."""

    state: RunState = "queued"
    study_id: str | None = None
    """The ID of the study or modulation."""
    model: str | None = None
    started: float | None = None
    ended: float | None = None
    error: str = ""


@dataclass(frozen=True)
class Run:
    directory: Path
    spec: RunSpec
    status: RunStatus

    @classmethod
    def from_directory(cls, directory: Path) -> Run:
        spec = RunSpec.model_validate_json((directory / _SPEC_FILENAME).read_bytes())
        # Check the process first: if it exits between the two reads, it has already written its final status.
        is_alive = _find_process(directory, spec) is not None
        status = RunStatus.model_validate_json((directory / _STATUS_FILENAME).read_bytes())
        if not is_alive and status.state in _ACTIVE_STATES:
            status.state = "interrupted"
        return cls(directory, spec, status)

    @property
    def is_active(self) -> bool:
        return self.status.state in _ACTIVE_STATES

    @property
    def events_path(self) -> Path:
        return self.directory / _EVENTS_FILENAME

    def read_log(self) -> str:
        """Return the last `_LOG_TAIL_BYTES` of the output of all attempts."""
        with (self.directory / _LOG_FILENAME).open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - _LOG_TAIL_BYTES))
            return file.read().decode(errors="replace")

    def write_status(self, status: RunStatus) -> None:
        _write_record(self.directory / _STATUS_FILENAME, status)

    def cancel(self) -> None:
        """Terminate the worker process. Finished trials and checkpoints remain in the study directory."""
        if process := _find_process(self.directory, self.spec):
            with suppress(psutil.NoSuchProcess):
                process.terminate()
                try:
                    process.wait(_TERMINATE_TIMEOUT_SECONDS)
                except psutil.TimeoutExpired:
                    process.kill()
        status = Run.from_directory(self.directory).status
        if status.state not in ("done", "failed"):
            self.write_status(status.model_copy(update={"state": "cancelled", "ended": time.time()}))

    def resume(self) -> None:
        """Queue the run again with the same settings and dataset, unless it is active."""
        if not Run.from_directory(self.directory).is_active:
            _start_worker(self.directory, self.spec.settings, self.spec.modulation, self.status)

    def delete(self) -> None:
        """Delete the run's directory, unless the run is active. Its results are stored elsewhere and remain."""
        if not Run.from_directory(self.directory).is_active:
            shutil.rmtree(self.directory)


def list_runs(workspace: Path) -> list[Run]:
    """Return the runs in `workspace`, the most recently queued first."""
    runs = []
    for spec_path in WorkspacePaths(workspace).runs.glob(f"*/{_SPEC_FILENAME}"):
        with suppress(FileNotFoundError, ValidationError):  # Deleted concurrently, or not written by mioe.
            runs.append(Run.from_directory(spec_path.parent))
    return sorted(runs, key=lambda run: (run.spec.queued, run.directory), reverse=True)


def enqueue_run(workspace: Path, study: Study, modulation: Modulation | None = None) -> Run:
    """Queue `study`, or `modulation` if it is set, on a snapshot of the current data in `workspace`."""
    study = modulation.extend_study(study) if modulation else study
    settings = resolve_dataset(workspace, study).model_dump(mode="json")
    for key in ("model", "dataset"):  # The run may be resumed from another working directory.
        if settings[key] and Path(settings[key]).is_dir():
            settings[key] = str(Path(settings[key]).absolute())
    directory = WorkspacePaths(workspace.absolute()).runs / uuid.uuid4().hex[:12]
    directory.mkdir(parents=True)
    _start_worker(
        directory, settings, modulation.model_dump(mode="json") if modulation else None, RunStatus()
    )
    return Run.from_directory(directory)


def build_module_command(module: str, *arguments: object) -> list[str]:
    """Return a command that runs `module`. `-P` stops files in the working directory from shadowing libraries."""
    return [sys.executable, "-P", "-u", "-m", module, *map(str, arguments)]


def build_child_environment() -> dict[str, str]:
    """Return `os.environ` with defaults that select UTF-8 and suppress Hugging Face warnings and progress bars."""
    defaults = {"TRANSFORMERS_VERBOSITY": "error", "HF_HUB_DISABLE_PROGRESS_BARS": "1", "PYTHONUTF8": "1"}
    return defaults | dict(os.environ)


def _start_worker(
    directory: Path,
    settings: dict[str, object],
    modulation: dict[str, object] | None,
    previous_status: RunStatus,
) -> None:
    status = RunStatus(study_id=previous_status.study_id, model=previous_status.model)
    _write_record(directory / _STATUS_FILENAME, status)
    (directory / _EVENTS_FILENAME).write_bytes(b"")
    with (directory / _LOG_FILENAME).open("ab") as log_file:
        process = subprocess.Popen(
            build_module_command("mioe_tui.runs.worker", directory),
            stdin=subprocess.PIPE,
            stdout=log_file,
            stderr=log_file,
            env=build_child_environment(),
            start_new_session=True,
        )
    assert process.stdin
    with (
        process.stdin
    ):  # The worker blocks until stdin closes, so it reads the spec only after it is written.
        spec = RunSpec(pid=process.pid, queued=time.time(), settings=settings, modulation=modulation)
        _write_record(directory / _SPEC_FILENAME, spec)


def _find_process(directory: Path, spec: RunSpec) -> psutil.Process | None:
    """Return the worker process. Its command line must name `directory`, because `spec.pid` may have been reused."""
    with suppress(psutil.Error):
        process = psutil.Process(spec.pid)
        if any(argument.endswith(directory.name) for argument in process.cmdline()):
            return process
    return None


def _write_record(path: Path, record: BaseModel) -> None:
    with write_file_atomically(path) as temporary_path:
        temporary_path.write_text(record.model_dump_json(indent=1), encoding="utf-8")
