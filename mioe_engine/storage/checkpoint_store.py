"""Checkpoints, attempt counts and failure records of the trials that have no result yet."""

from collections.abc import Iterable
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from mioe_engine.core.events import Checkpoint, Failure
from mioe_engine.core.types import Trial
from mioe_ontologies.common.atomic_write import remove_temporary_files, write_file_atomically
from mioe_ontologies.errors import InputError

MIN_SAVE_INTERVAL_SECONDS = 2.0
"""The default minimum interval between two saves of work in progress."""

_FAILURE_ADAPTER = TypeAdapter(Failure)


class CheckpointStore:
    """The `checkpoints` and `failures` subdirectories of `study_directory`."""

    def __init__(self, study_directory: Path) -> None:
        self._study_directory = study_directory

    def read_checkpoint(self, trial: Trial) -> bytes | None:
        path = self._get_checkpoint_path(trial)
        return path.read_bytes() if path.is_file() else None

    def write_checkpoint(self, checkpoint: Checkpoint) -> None:
        with write_file_atomically(self._get_checkpoint_path(checkpoint.trial)) as temporary_path:
            temporary_path.write_bytes(checkpoint.snapshot)

    def count_attempts(self, trial: Trial) -> int:
        """Return how many times `trial` was started without producing a result or a failure."""
        path = self._get_attempts_path(trial)
        return path.stat().st_size if path.is_file() else 0

    def record_attempt(self, trial: Trial) -> None:
        path = self._get_attempts_path(trial)
        path.parent.mkdir(exist_ok=True)
        with path.open("ab") as file:
            file.write(b"|")

    def clear_attempts(self, trial: Trial) -> None:
        """Delete the attempt count and any failure of `trial`, after an attempt that succeeded."""
        self._get_attempts_path(trial).unlink(missing_ok=True)
        self._get_failure_path(trial).unlink(missing_ok=True)

    def read_failures(self, trials: Iterable[Trial]) -> dict[Trial, Failure]:
        failures = {}
        for trial in trials:
            path = self._get_failure_path(trial)
            try:
                failures[trial] = _FAILURE_ADAPTER.validate_json(path.read_bytes())
            except FileNotFoundError:
                continue
            except ValidationError as error:
                raise InputError(f"{path} is damaged. Delete it.") from error
        return failures

    def write_failure(self, trial: Trial, failure: Failure) -> None:
        with write_file_atomically(self._get_failure_path(trial)) as temporary_path:
            temporary_path.write_bytes(_FAILURE_ADAPTER.dump_json(failure, indent=1))
        self._get_attempts_path(trial).unlink(missing_ok=True)
        if failure.kind == "diverged":  # The checkpoint may include the step that diverged.
            self._get_checkpoint_path(trial).unlink(missing_ok=True)

    def delete_trial_state(self, trial: Trial) -> None:
        self._get_checkpoint_path(trial).unlink(missing_ok=True)
        self.clear_attempts(trial)

    def remove_stale_files(self, finished_trials: Iterable[Trial]) -> None:
        """Remove the state of `finished_trials` and any temporary files, which a killed run can leave behind."""
        for trial in finished_trials:
            self.delete_trial_state(trial)
        for subdirectory in filter(Path.is_dir, self._study_directory.iterdir()):
            remove_temporary_files(subdirectory)

    def _get_checkpoint_path(self, trial: Trial) -> Path:
        return self._study_directory / "checkpoints" / f"{trial.name}.safetensors"

    def _get_attempts_path(self, trial: Trial) -> Path:
        return self._study_directory / "checkpoints" / f"{trial.name}.attempts"

    def _get_failure_path(self, trial: Trial) -> Path:
        return self._study_directory / "failures" / f"{trial.name}.json"
