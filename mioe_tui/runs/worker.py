"""The worker process of one run: `python -m mioe_tui.runs.worker DIRECTORY`. Its output is the run's log."""

import os
import sys
import time
import traceback
from pathlib import Path
from typing import BinaryIO

import mioe_engine
from mioe_curation.paths import WorkspacePaths
from mioe_engine.config.study import Study
from mioe_engine.core.events import Event, ProgressCallback
from mioe_engine.core.types import Trial
from mioe_engine.modulation.config import Modulation
from mioe_ontologies.errors import InputError
from mioe_tui.operations.modulations import run_workspace_modulation
from mioe_tui.runs.event_log import encode_event
from mioe_tui.runs.queue import Run, RunStatus, list_runs

_POLL_INTERVAL_SECONDS = 0.5
_NICENESS = 10


def main(run_directory: Path) -> None:
    sys.stdin.read()  # The parent closes stdin after it has written the run's spec.
    run, workspace = Run.from_directory(run_directory), run_directory.parent.parent
    while any(other.is_active and other.spec.queued < run.spec.queued for other in list_runs(workspace)):
        time.sleep(_POLL_INTERVAL_SECONDS)
    if hasattr(os, "nice"):
        os.nice(_NICENESS)
    status = run.status.model_copy(update={"state": "running", "started": time.time()})
    run.write_status(status)
    execute_run = _execute_modulation if run.spec.modulation else _execute_study
    try:
        with run.events_path.open("ab", buffering=0) as events_file:
            execute_run(run, status, workspace, _create_event_recorder(events_file))
        status.state = "done"
    except (InputError, OSError) as error:
        status.state, status.error = "failed", str(error)
    except Exception as error:
        traceback.print_exc()
        status.state, status.error = "failed", f"{type(error).__name__}: {error}"
    _log_message(f"failed: {status.error}" if status.error else "done")
    status.ended = time.time()
    run.write_status(status)


def _execute_study(run: Run, status: RunStatus, workspace: Path, progress: ProgressCallback) -> None:
    _log_message("validate the study")
    studies_directory = WorkspacePaths(workspace).studies
    plan = mioe_engine.plan_study(Study.model_validate(run.spec.settings), studies=studies_directory)
    status.study_id, status.model = plan.id, plan.model.name
    run.write_status(status)
    execution = f"{plan.model.dtype} on {plan.model.device}, {plan.engine} engine"
    _log_message(f"study {plan.id}: {len(plan.trials)} trials, {execution}")
    results = mioe_engine.run_study(plan, studies_directory, progress, report_failures=False)
    if results.resumed_steps:
        _log_message(f"reused {results.resumed_steps:,} training steps from earlier attempts")
    if results.failures:
        raise InputError(results.failure_summary)


def _execute_modulation(run: Run, status: RunStatus, workspace: Path, progress: ProgressCallback) -> None:
    _log_message("validate the modulation")
    study, modulation = (
        Study.model_validate(run.spec.settings),
        Modulation.model_validate(run.spec.modulation),
    )
    results = run_workspace_modulation(workspace, study, modulation, progress)
    status.study_id, status.model = results.id, results.record.model.name
    for skipped_concept in results.record.skipped:
        _log_message(f"skipped {skipped_concept.concept}: {skipped_concept.reason}")


def _create_event_recorder(events_file: BinaryIO) -> ProgressCallback:
    """Return a callback that appends each event to `events_file`, and logs notes and changes of stage."""
    logged_labels: dict[Trial | None, str] = {}

    def record_event(event: Event) -> None:
        events_file.write(encode_event(event))
        if event.note:
            _log_message(event.note)
        elif event.stage != "trials" and event.label != logged_labels.get(event.trial):
            logged_labels[event.trial] = event.label
            _log_message(event.label)

    return record_event


def _log_message(message: str) -> None:
    print(time.strftime("%H:%M:%S"), message)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
