"""Measurement of a study's time, peak memory and cost estimate, each in a subprocess."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from transformers.utils.logging import disable_progress_bar

from mioe_engine import CostEstimate, Event, Results, Study, estimate, open_study, plan_study, run_study
from mioe_engine.models.device import GIGABYTE

from .output import print_table
from .timing import get_peak_bytes

LOADING, FILTER, TRAINING, EVALUATION = STAGES = "Loading", "Filter", "Training", "Evaluation"


@dataclass(frozen=True)
class StudyMeasurement:
    results: Results
    stage_seconds: Counter[str]
    peak_bytes: int
    estimate: CostEstimate


def print_estimates(measurements: Mapping[str, StudyMeasurement]) -> None:
    def format_comparison(estimated: float, actual: float, digits: int) -> str:
        return f"{estimated:.{digits}f} / {actual:.{digits}f} ({estimated / actual - 1:+.0%})"

    rows = [
        {
            "Estimated / actual": name,
            "Seconds": format_comparison(measurement.estimate.seconds, measurement.stage_seconds.total(), 0),
            "Peak, GB": format_comparison(
                measurement.estimate.memory_bytes / GIGABYTE, measurement.peak_bytes / GIGABYTE, 2
            ),
        }
        for name, measurement in measurements.items()
    ]
    print_table(rows)


@contextmanager
def measure_study(study: Study) -> Iterator[StudyMeasurement]:
    """Run `study` in a temporary directory, which exists until the context exits."""
    plan = plan_study(study)
    cost_estimate = run_in_subprocess(_estimate_study, study)
    with TemporaryDirectory() as studies_directory:
        stage_seconds, peak_bytes = run_in_subprocess(_run_timed_study, study, studies_directory)
        results = open_study(Path(studies_directory, plan.id))
        yield StudyMeasurement(results, stage_seconds, peak_bytes, cost_estimate)


def run_in_subprocess(function: Callable[..., Any], *args: Any) -> Any:
    """Call `function` in a new process, so that memory measurements cover only that call."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def _estimate_study(study: Study) -> CostEstimate:
    return estimate(plan_study(study))


def _run_timed_study(study: Study, studies_directory: str) -> tuple[Counter[str], int]:
    """Return the seconds of each stage, and the peak memory in bytes."""
    disable_progress_bar()
    plan = plan_study(study)
    timestamps = [(LOADING, time.perf_counter())]
    run_study(
        plan,
        studies_directory,
        lambda event: timestamps.append((_get_stage_after(event), time.perf_counter())),
    )
    stage_seconds: Counter[str] = Counter()
    for (stage, start_time), (_, end_time) in pairwise([*timestamps, ("", time.perf_counter())]):
        stage_seconds[stage] += end_time - start_time
    return stage_seconds, get_peak_bytes(torch.device(plan.model.device))


def _get_stage_after(event: Event) -> str:
    action = event.stage.split()[0]
    if action == "load":
        return FILTER if event.done else LOADING
    return {"filter": FILTER, "score": EVALUATION}.get(action, TRAINING)
