"""Latency of the app's start and of the Review screen."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.workspace import generate_catalogue
from mioe_curation import Filter, Workspace
from mioe_engine import load_study
from mioe_tui.runs.event_log import EventLogReader
from mioe_tui.runs.queue import Run, enqueue_run

from .timing import KEY_REPEAT_SECONDS, launch_app, print_durations


def _time_startup(workspace_directory: Path, pattern: str) -> list[float]:
    seconds = []
    for _ in range(5):
        start_time = time.perf_counter()
        with launch_app(workspace_directory) as time_keys:
            time_keys(b"", pattern)
            seconds.append(time.perf_counter() - start_time)
    return seconds


def _time_review_key(
    workspace: Workspace, key: bytes, press_count: int, interval_seconds: float
) -> list[float]:
    """Time each press of `key` until the next conflict's ID is displayed."""
    first_id, *next_ids = workspace.list_fact_ids(Filter("conflict"))
    seconds = []
    with launch_app(workspace.path) as time_keys:
        time_keys(b"", "instance_of")
        time_keys(b"2", f"#{first_id} ")
        for fact_id in next_ids[:press_count]:
            seconds.append(time_keys(key, f"#{fact_id} "))
            time.sleep(max(0, interval_seconds - seconds[-1]))
    return seconds


@contextmanager
def _train_in_background(workspace: Workspace, model: str) -> Iterator[None]:
    """Queue a study of `model`, and enter the block after its first training step."""
    limits = {"max_templates": 2, "max_attributes": 1, "max_subjects": 12, "steps": 100_000}
    run = enqueue_run(workspace.path, load_study(model=model, classes="city,country,river", **limits))
    event_log = EventLogReader(run.events_path)
    try:
        while not event_log.losses:
            if not Run.from_directory(run.directory).is_active:
                raise RuntimeError(f"The study of {model} ended before training:\n{run.read_log()}")
            time.sleep(0.2)
            event_log.read_new_events()
        yield
        event_log.read_new_events()
        print(
            f"The run is {Run.from_directory(run.directory).status.state}, at step {max(event_log.losses)}.\n"
        )
    finally:
        run.cancel()


def benchmark_app(model: str | None = None, conflicts: int = 101_000, presses: int = 200) -> None:
    """Time the app's start and the Review screen's keys. With --model, time only the keys, while it trains."""
    durations = {}
    with TemporaryDirectory() as directory:
        workspace = Workspace.create(Path(directory, "workspace"))
        if not model:
            durations["Start without a workspace"] = _time_startup(Path(directory), "Run the demo")
            durations["Start with the catalogue"] = _time_startup(workspace.path, "instance_of")
        workspace.store(generate_catalogue(conflicts, conflict_fraction=1))
        if not model:
            durations[f"Start with {conflicts:,} conflicts"] = _time_startup(workspace.path, "instance_of")
        with _train_in_background(workspace, model) if model else nullcontext():
            durations["Save a decision"] = _time_review_key(workspace, b"w", presses, 2 * KEY_REPEAT_SECONDS)
            durations["Scroll"] = _time_review_key(workspace, b"j", presses, KEY_REPEAT_SECONDS)
    print_durations(durations)
