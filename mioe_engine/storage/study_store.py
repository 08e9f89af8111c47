"""Reader and writer of a study directory (JSON, Parquet and safetensors). All writes are atomic."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import ClassVar

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pydantic import BaseModel, Field

from mioe_engine.core.published_sae import PublishedSAE
from mioe_engine.core.types import LayerDistances, Pair, Prompt, Row, Trial
from mioe_engine.storage.artifacts import (
    ArtifactStore,
    RunMetadata,
    convert_table_to_rows,
    read_rows,
    read_table,
)
from mioe_ontologies.common.atomic_write import write_directory_atomically, write_file_atomically

FORMAT_VERSION = 5

_RECORD_FILENAME = "study.json"


class StudyRecord(RunMetadata):
    """The contents of `study.json`."""

    create_command: ClassVar[str] = "`mioe run` or `mioe demo`"
    list_command: ClassVar[str] = "`mioe studies`"

    format_version: int = FORMAT_VERSION
    provenance: dict[str, int]
    """The number of dataset facts with each status."""
    trials: list[Trial]
    too_long: int
    """The number of prompts dropped for exceeding `max_prompt_tokens`."""
    saes: list[PublishedSAE] = Field(default=[])
    """The published SAEs that the trials use. Their weights are not stored in the study."""
    sae_notes: list[str] = Field(default=[])
    control_notes: list[str] = Field(default=[])
    """Why controls that the study has by default could not run."""

    @property
    def notes(self) -> list[str]:
        return super().notes + self.sae_notes + self.control_notes


class TrialRecord(BaseModel):
    """The contents of `trial.json`."""

    rank: int
    """The number of dimensions or features interchanged; for a window, the maximum over its layers."""
    losses: list[float]
    seconds: float
    training_pairs: int | None = None
    """The number of pairs trained on, including repeats. None in format version 1."""
    cause_losses: list[float | None] = []
    """The loss on each step's Cause pairs; None for a step without any. Empty before format version 4."""
    iso_losses: list[float | None] = []
    """The same for Iso pairs, before `iso_weight` is applied."""
    parameter_count: int | None = None
    """The number of values in the parameters of all of the trial's patches. None before format version 5."""
    distances: list[LayerDistances] = []
    """One entry per patched layer. Empty without a patch, and before format version 5."""


class StudyStore:
    """The files of the study in the directory `path`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.record = open_study_artifacts(path.parent).read_record(path)

    @classmethod
    def create(
        cls, path: Path, record: StudyRecord, prompts: Sequence[Prompt], pairs: Sequence[Pair]
    ) -> StudyStore:
        row_indices = {id(prompt): index for index, prompt in enumerate(prompts)}
        pair_columns = {
            "base": [row_indices[id(pair.base)] for pair in pairs],
            "source": [row_indices[id(pair.source)] for pair in pairs],
            "target": [pair.target for pair in pairs],
            "accepted": [pair.accepted for pair in pairs],
            "target_text": [pair.target_text for pair in pairs],
        }
        with write_directory_atomically(path) as temporary_directory:
            (temporary_directory / _RECORD_FILENAME).write_text(
                record.model_dump_json(indent=1), encoding="utf-8"
            )
            write_prompts(temporary_directory / "prompts.parquet", prompts)
            pq.write_table(pa.table(pair_columns), temporary_directory / "pairs.parquet")
        return cls(path)

    def relocate_saes(self, sae_directory: Path, saes: Sequence[PublishedSAE]) -> None:
        """Record that the study's SAEs are now `saes`, under `sae_directory`."""
        if self.record.saes != list(saes):
            settings = self.record.settings | {"sae": str(sae_directory)}
            self.record = self.record.model_copy(update={"saes": list(saes), "settings": settings})
            with write_file_atomically(self.path / _RECORD_FILENAME) as temporary_path:
                temporary_path.write_text(self.record.model_dump_json(indent=1), encoding="utf-8")

    def read_prompts(self) -> list[Prompt]:
        return read_prompts(self.path / "prompts.parquet")

    def read_pairs(self, prompts: Sequence[Prompt]) -> list[Pair]:
        return _convert_table_to_pairs(read_table(self.path / "pairs.parquet"), prompts)

    def read_held_out_pairs(self) -> dict[int, Pair]:
        """Read the validation and test pairs, keyed by row index in pairs.parquet.

        Scoring needs only these, and they are a small fraction of a large study.
        """
        prompt_table, pair_table = (
            read_table(self.path / f"{name}.parquet") for name in ("prompts", "pairs")
        )
        pair_indices = pc.indices_nonzero(
            pc.not_equal(prompt_table["split"].take(pair_table["base"]), "train")
        )
        pair_table = pair_table.take(pair_indices)
        prompt_indices = sorted({*pair_table["base"].to_pylist(), *pair_table["source"].to_pylist()})
        prompt_rows = convert_table_to_rows(prompt_table.take(prompt_indices))
        prompts = {index: Prompt(**row) for index, row in zip(prompt_indices, prompt_rows, strict=True)}
        return dict(zip(pair_indices.to_pylist(), _convert_table_to_pairs(pair_table, prompts), strict=True))

    def write_trial(
        self,
        trial: Trial,
        record: TrialRecord,
        outcomes: Mapping[str, object],
        weights: bytes,
        latents: Sequence[Row] = (),
    ) -> None:
        """Store the result of `trial`.

        `outcomes` has the columns `pair` (a row index of pairs.parquet), `output` and `hit`, and from format
        version 4 `lenient_hit`, `probability`, `logit_difference` and `kl`. Two optional columns override those of
        the pair: `accepted` under a control that changes the answers, and `source` at the position `last`.
        `latents` has the `layer`, `latent`, `classes` and `weights` of each SAE latent that the trial selected.
        """
        with write_directory_atomically(self._get_trial_path(trial)) as temporary_directory:
            (temporary_directory / "trial.json").write_text(record.model_dump_json(), encoding="utf-8")
            pq.write_table(pa.table(outcomes), temporary_directory / "outcomes.parquet")
            (temporary_directory / "weights.safetensors").write_bytes(weights)
            if latents:
                pq.write_table(pa.Table.from_pylist(list(latents)), temporary_directory / "latents.parquet")

    def list_finished_trials(self) -> list[Trial]:
        return [trial for trial in self.record.trials if self._get_trial_path(trial).is_dir()]

    def read_trial_record(self, trial: Trial) -> TrialRecord:
        return TrialRecord.model_validate_json((self._get_trial_path(trial) / "trial.json").read_bytes())

    def read_outcomes(self, trial: Trial) -> list[Row]:
        return convert_table_to_rows(self.read_outcome_table(trial))

    def read_outcome_table(self, trial: Trial) -> pa.Table:
        return read_table(self._get_trial_path(trial) / "outcomes.parquet")

    def read_latents(self, trial: Trial) -> list[Row]:
        path = self._get_trial_path(trial) / "latents.parquet"
        return read_table(path).to_pylist() if path.exists() else []

    def read_weights(self, trial: Trial) -> bytes:
        return (self._get_trial_path(trial) / "weights.safetensors").read_bytes()

    def _get_trial_path(self, trial: Trial) -> Path:
        return self.path / "trials" / trial.name


def open_study_artifacts(studies_directory: Path | str) -> ArtifactStore[StudyRecord]:
    return ArtifactStore(Path(studies_directory), _RECORD_FILENAME, StudyRecord)


def list_studies(studies: Path | str) -> list[Path]:
    """Return the study directories under `studies`: the one run last, then the rest from newest to oldest."""
    return open_study_artifacts(studies).list_paths()


def find_study(studies: Path | str, name: str | None = None) -> Path:
    """Resolve `name` (an ID, an ID prefix or a directory) under `studies`. The default is the study run last."""
    return open_study_artifacts(studies).find_path(name)


def read_prompts(path: Path) -> list[Prompt]:
    return [Prompt(**row) for row in read_rows(path)]


def write_prompts(path: Path, prompts: Sequence[Prompt]) -> None:
    columns = {field.name: [getattr(prompt, field.name) for prompt in prompts] for field in fields(Prompt)}
    pq.write_table(pa.table(columns), path)


def _convert_table_to_pairs(table: pa.Table, prompts: Sequence[Prompt] | Mapping[int, Prompt]) -> list[Pair]:
    return [
        Pair(base=prompts[row.pop("base")], source=prompts[row.pop("source")], **row)
        for row in convert_table_to_rows(table)
    ]
