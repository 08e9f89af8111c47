"""The validation scores of partly trained trials, and the trials that a search dropped."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter, ValidationError

from mioe_engine.core.types import Trial
from mioe_ontologies.common.atomic_write import write_file_atomically
from mioe_ontologies.errors import InputError


@dataclass(frozen=True)
class RungScore:
    """A trial's validation probability after `step` training steps. None if it has no validation pair."""

    step: int
    probability: float | None


@dataclass(frozen=True)
class Drop:
    """Why a trial was dropped: the validation score that its configuration had after `step` training steps."""

    configuration: str
    """The name of the trial that was compared. The dropped trial is that one, or a repeat or a control of it."""
    step: int
    criterion: Literal["probability", "disentangle"]
    validation: float | None

    @property
    def description(self) -> str:
        score = "" if self.validation is None else f", with validation {self.criterion} {self.validation:.3f}"
        return f"was dropped at step {self.step:,}{score}"


_SCORES_ADAPTER = TypeAdapter(dict[int, RungScore])
_DROPS_ADAPTER = TypeAdapter(dict[str, Drop])


class SearchStore:
    """The `search` subdirectory of `study_directory`."""

    def __init__(self, study_directory: Path) -> None:
        self._directory = study_directory / "search"
        self._drops_path = self._directory / "dropped.json"

    def read_rung_scores(self, trial: Trial) -> dict[int, RungScore]:
        """Return the scores of `trial` by rung index."""
        return _read_mapping(self._directory / f"{trial.name}.json", _SCORES_ADAPTER)

    def write_rung_score(self, trial: Trial, rung: int, score: RungScore) -> None:
        scores = self.read_rung_scores(trial) | {rung: score}
        with write_file_atomically(self._directory / f"{trial.name}.json") as temporary_path:
            temporary_path.write_bytes(_SCORES_ADAPTER.dump_json(scores, indent=1))

    def read_drops(self, trials: Iterable[Trial]) -> dict[Trial, Drop]:
        drops = _read_mapping(self._drops_path, _DROPS_ADAPTER)
        return {trial: drops[trial.name] for trial in trials if trial.name in drops} if drops else {}

    def write_drops(self, drops: Mapping[Trial, Drop]) -> None:
        drops_by_name = {trial.name: drop for trial, drop in drops.items()}
        with write_file_atomically(self._drops_path) as temporary_path:
            temporary_path.write_bytes(_DROPS_ADAPTER.dump_json(drops_by_name, indent=1))


def _read_mapping[K, V](path: Path, adapter: TypeAdapter[dict[K, V]]) -> dict[K, V]:
    try:
        return adapter.validate_json(path.read_bytes())
    except FileNotFoundError:
        return {}
    except ValidationError as error:
        raise InputError(f"{path} is damaged. Delete it, and rerun the study.") from error
