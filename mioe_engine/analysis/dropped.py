"""The configurations that a search dropped on validation data."""

from dataclasses import asdict

from mioe_engine.analysis.study_reader import StudyReader
from mioe_engine.core.iteration import group_by
from mioe_engine.core.types import Row


def list_dropped_configurations(reader: StudyReader) -> list[Row]:
    """Return one row per configuration with dropped trials: its `step` and `validation` score, and their names."""
    planned_trials = {trial.name: trial for trial in reader.record.trials}
    rows = []
    for name, trials in group_by(reader.dropped, lambda trial: reader.dropped[trial].configuration).items():
        configuration = planned_trials[name]
        rows.append(
            asdict(reader.dropped[trials[0]])
            | {
                key: getattr(configuration, key)
                for key in ("axiom", "method", "component", "position", "rank")
            }
            | {"layers": list(configuration.layers), "variant": dict(configuration.variant), "control": None}
            | {"trials": [trial.name for trial in trials]}
        )
    return rows
