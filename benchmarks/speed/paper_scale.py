"""Benchmarks at the paper's sizes: Qwen3-4B's memory, and a Qwen3-8B trial on a GPU. Each exits with 1 above a limit.

Random weights would fail the filter, so these use the dataset's answers and fit trials without a study directory.
"""

import gc
import math
import time
from dataclasses import replace
from itertools import chain

import torch
import typer

from mioe_engine import Study, Trial
from mioe_engine.core.events import Event, ProgressCallback, ignore_progress
from mioe_engine.core.types import METHOD_NAMES
from mioe_engine.data.pair_sampling import sample_pairs
from mioe_engine.data.trial_data import TrialData, build_trial_data
from mioe_engine.engines.base import Engine, Intervention
from mioe_engine.engines.factory import create_engine
from mioe_engine.engines.pyvene_engine import PyveneEngine
from mioe_engine.inference.decoding import Decoder
from mioe_engine.inference.evaluation import evaluate_pairs
from mioe_engine.models.device import GIGABYTE
from mioe_engine.study.trial_grid import plan_trials
from mioe_engine.training.loop import create_patches, create_trial_state, fit_trials

from .models import load_benchmark_model
from .options import BaselinesOption, DatasetOption, ModelOption
from .output import print_paragraph, print_table
from .peers import LayerSkippingBaseline
from .timing import get_peak_bytes, measure_seconds
from .training_step import EIGHT_LAYERS, compare_step_timings, raise_on_failure
from .workloads import (
    AXIOM,
    CATALOGUE,
    Workload,
    build_pair_workload,
    build_workload,
    format_token_counts,
    load_sample,
)

_MAX_RELATIVE_ERROR = 1e-4
_PROGRESS_SECONDS = 20


def benchmark_memory(
    model: ModelOption = "shape:Qwen3-4B",
    rank: int = 2048,
    batch_size: int = 4,
    largest_batch: int = 128,
    memory_gb: float = 20,
    device: str = "auto",
) -> None:
    """Measure peak memory in bfloat16: two steps of each method, then one --largest-batch step through all layers."""
    workload = build_pair_workload(load_benchmark_model(model, "bfloat16", device), "few-shot", None)
    settings = {"steps": 2, "batch_size": batch_size, "sae_expansion": 4, "svm_c": 1, "memory_gb": memory_gb}
    study = Study(preset="paper", method=METHOD_NAMES, layers="50%", rank=rank, controls=False, **settings)
    cases = [(trial, study) for trial in plan_trials(study, workload.model.info, [AXIOM])]
    large_batch_study = study.model_copy(update={"steps": 1, "batch_size": largest_batch})
    cases.append((Trial(AXIOM, "mdas", (0, 1, 2, 3), rank // 4), large_batch_study))
    engine = create_engine(study, workload.model, {layer for trial, _ in cases for layer in trial.layers})
    rows = []
    for trial, trial_study in cases:
        (pairs,) = workload.sample_batches(1, trial_study.batch_size)
        data = TrialData(workload.prompts[:32], pairs, dict(enumerate(pairs[:batch_size])))
        elapsed_seconds = _time_trial(engine, trial, trial_study, data, workload)
        peak_gb = get_peak_bytes(workload.model.device) / GIGABYTE
        row = {"Trial": trial.name, "Batch": trial_study.batch_size, "Seconds": f"{elapsed_seconds:.1f}"}
        rows.append(row | {"Cumulative peak, GB": f"{peak_gb:.1f}"})
    print_table(rows)
    _exit_unless_passed([_check_limit("Peak memory, GB", peak_gb, memory_gb)])


def benchmark_gpu(
    model: ModelOption = "shape:Qwen3-8B",
    compared_on: ModelOption = "shape:Qwen3-0.6B",
    layer: int = 17,
    sweep_layers: str = EIGHT_LAYERS,
    rank: int = 2048,
    steps: int | None = None,
    pairs: int | None = None,
    minutes: float = 3,
    memory_gb: float = 40,
    against: BaselinesOption = "",
    device: str = "cuda",
    dataset: DatasetOption = None,
) -> None:
    """Compare replay with pyvene in float32, then time a paper-sized MDAS trial and a sweep's step in bfloat16.

    For a smoke test, shorten the trial with --steps, and with --pairs for each kind and split.
    """
    errors = _measure_engine_errors(
        build_pair_workload(load_benchmark_model(compared_on, "float32", device), CATALOGUE, dataset)
    )
    checks = [
        _check_limit(f"Relative error of {name}", error, _MAX_RELATIVE_ERROR)
        for name, error in errors.items()
    ]
    overrides = {"steps": steps} if steps else {}
    overrides |= dict.fromkeys(("train_pairs", "validation_pairs", "test_pairs"), pairs) if pairs else {}
    study = Study(preset="paper", method="mdas", layers=layer, rank=rank, memory_gb=memory_gb, **overrides)
    trial, sample = Trial(AXIOM, "mdas", (layer,), rank), load_sample(dataset, "paper")
    _release_memory()
    workload = build_workload(
        load_benchmark_model(model, "bfloat16", device), sample.rows[AXIOM], sample.classes
    )
    prompts = [prompt for prompt in workload.prompts if len(prompt.tokens) <= study.max_prompt_tokens]
    workload = replace(workload, prompts=prompts).assume_correct_answers()
    sampler = workload.create_sampler()
    data = build_trial_data(trial, sample_pairs({AXIOM: sampler}, study, model), sampler, study.seed)
    print_paragraph(
        f"{trial.name}: {study.count_training_steps(len(data.training_pairs)):,} steps "
        f"with batch size {study.batch_size} on "
        f"{len(data.training_pairs):,} pairs, then scoring of {len(data.held_out_pairs):,} pairs, from an empty cache. "
        f"{format_token_counts(data.training_pairs)}."
    )
    elapsed_seconds = _time_trial(
        create_engine(study, workload.model, [layer]),
        trial,
        study,
        data,
        workload,
        _create_progress_printer(),
    )
    checks.append(_check_limit("Trial time, minutes", elapsed_seconds / 60, minutes))
    checks.append(
        _check_limit("Peak memory, GB", get_peak_bytes(workload.model.device) / GIGABYTE, memory_gb)
    )
    _release_memory()
    sweep = Study(layers=sweep_layers, rank=rank, controls=False, cache_gb=4)
    trials = plan_trials(sweep, workload.model.info, [AXIOM])
    peers = {
        LayerSkippingBaseline.title: LayerSkippingBaseline(workload.model, sweep, trials).create_training_job
    }
    batches = workload.sample_batches(3, min(study.batch_size, pairs or study.batch_size))
    compare_step_timings(CATALOGUE, workload, sweep, trials, batches, against, peers, profile=True)
    _exit_unless_passed(checks)


def _measure_engine_errors(workload: Workload) -> dict[str, float]:
    """Return the error of replay's logits and gradients relative to pyvene's, for a shared pass of two trials."""
    model, study = workload.model, Study(cache_gb=1)
    middle_layer = model.info.layers // 2
    windows, (pairs,) = [(middle_layer - 1, middle_layer), (0,)], workload.sample_batches(1, 16)
    trials = [Trial(AXIOM, "mdas", layers, model.info.width // 4) for layers in windows]
    group = [Intervention(create_patches(trial, study, model.info), trial.site) for trial in trials]
    patches = [patch for intervention in group for patch in intervention.patches.values()]
    parameters = list(chain.from_iterable(patch.train().parameters() for patch in patches))
    targets = model.create_index_tensor([token for pair in pairs for token in pair.target] * len(group))

    def compute_outputs(engine: Engine) -> dict[str, torch.Tensor]:
        logits = engine.compute_group_logits(pairs, group).flatten(0, 1)
        gradients = torch.autograd.grad(torch.nn.functional.cross_entropy(logits, targets), parameters)
        return {"logits": logits.detach(), "gradients": torch.cat(gradients)}

    expected = compute_outputs(PyveneEngine(model))
    actual = compute_outputs(create_engine(study, model, set(chain(*windows))))
    return {name: float((actual[name] - expected[name]).norm() / expected[name].norm()) for name in expected}


def _time_trial(
    engine: Engine,
    trial: Trial,
    study: Study,
    data: TrialData,
    workload: Workload,
    progress: ProgressCallback = ignore_progress,
) -> float:
    def run_trial() -> None:
        state = create_trial_state(trial, study, engine.model.info)
        fit_trials(engine, [state], data, progress)
        raise_on_failure([state])
        decoder, pairs = Decoder(engine, study.max_answer_tokens), list(data.held_out_pairs.values())
        evaluate_pairs(decoder, trial, state.patches, pairs, workload.classes, progress)

    return measure_seconds(run_trial)


def _create_progress_printer() -> ProgressCallback:
    """Return a callback that prints the first event of each stage, and then one every `_PROGRESS_SECONDS`."""
    start_time, print_times = time.perf_counter(), {}

    def print_progress(event: Event) -> None:
        seconds = time.perf_counter() - start_time
        if seconds - print_times.get(event.stage, -math.inf) >= _PROGRESS_SECONDS:
            print_times[event.stage] = seconds
            print_paragraph(f"{seconds:.1f} s: {event.stage} {event.done:,} of {event.total:,}")

    return print_progress


def _release_memory() -> None:
    gc.collect()
    if torch.cuda.is_available():
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()


def _check_limit(name: str, value: float, limit: float) -> bool:
    """Print `value` immediately, so that an interrupted run keeps it. Return whether it is within `limit`."""
    is_passed = value <= limit
    print_table(
        [
            {
                "": name,
                "Measured": f"{value:.3g}",
                "Limit": f"{limit:g}",
                "Passed": "yes" if is_passed else "NO",
            }
        ]
    )
    return is_passed


def _exit_unless_passed(checks: list[bool]) -> None:
    if not all(checks):
        raise typer.Exit(1)
