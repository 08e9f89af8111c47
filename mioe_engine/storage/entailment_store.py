"""The `entailment` directory of a study. It is added after the trials, and all writes are atomic.

Each set of questions has a subdirectory. It holds their clean runs, and one file for each trial that was scored on
them.
"""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import TypeAdapter, ValidationError

from mioe_engine.core.types import HeldOutPartition, Row, Trial
from mioe_engine.storage.artifacts import read_table
from mioe_ontologies.common.atomic_write import remove_temporary_files, write_file_atomically
from mioe_ontologies.errors import InputError

EntailmentPlan = dict[HeldOutPartition, dict[str, str]]
"""For each partition, the ID of the question set of each trial to be scored, by trial name."""

_PLAN_ADAPTER = TypeAdapter(EntailmentPlan)
QUESTION_SCHEMA = pa.schema(
    {"pair": pa.int64(), "probe": pa.string(), "depth": pa.int64(), "should_flip": pa.bool_()}
    | {
        f"{role}_{name}": column_type
        for role in ("base", "source", "reference")
        for name, column_type in (("subject", pa.string()), ("classes", pa.list_(pa.string())))
    }
    | {"distance": pa.int64(), "base_prompt": pa.string(), "base_span": pa.list_(pa.int64())}
    | dict.fromkeys(("suffix", "source_answer", "base_answer"), pa.string())
    | dict.fromkeys(("prior", "base_log_odds", "reference_log_odds"), pa.float64())
    | {"is_valid": pa.bool_()}
)
OUTCOME_SCHEMA = pa.schema({"log_odds": pa.float64(), "hit": pa.bool_(), "similarity": pa.float64()})


class EntailmentStore:
    def __init__(self, study_directory: Path) -> None:
        self.path = study_directory / "entailment"
        self._plan_path = self.path / "plan.json"

    def read_plan(self) -> EntailmentPlan:
        """Return the plan, which is empty if entailment was never run."""
        if not self._plan_path.is_file():
            return {}
        try:
            return _PLAN_ADAPTER.validate_json(self._plan_path.read_bytes())
        except ValidationError as error:
            raise InputError(
                f"{self._plan_path} is damaged. Delete it, and rerun the study with --entailment."
            ) from error

    def update_plan(self, plan: EntailmentPlan) -> None:
        """Replace the partitions of the stored plan that `plan` has, and delete the files that a kill left."""
        for directory in (self.path, *self.path.glob("*/")):
            remove_temporary_files(directory)
        with write_file_atomically(self._plan_path) as temporary_path:
            temporary_path.write_bytes(_PLAN_ADAPTER.dump_json(self.read_plan() | plan, indent=1))

    def has_table(self, set_id: str, trial: Trial | None = None) -> bool:
        return self._get_table_path(set_id, trial).is_file()

    def read_table(self, set_id: str, trial: Trial | None = None) -> pa.Table:
        """Return the outcomes of `trial`, or without one the questions. Both have one row for each question."""
        return read_table(self._get_table_path(set_id, trial))

    def write_table(self, rows: Sequence[Row], set_id: str, trial: Trial | None = None) -> None:
        table = pa.Table.from_pylist(list(rows), OUTCOME_SCHEMA if trial else QUESTION_SCHEMA)
        with write_file_atomically(self._get_table_path(set_id, trial)) as temporary_path:
            pq.write_table(table, temporary_path)

    def _get_table_path(self, set_id: str, trial: Trial | None) -> Path:
        return self.path / set_id / f"{trial.name if trial else 'questions'}.parquet"
