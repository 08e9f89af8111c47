"""End-to-end study benchmarks: time and scores against pyvene, scaling, and the accuracy of the cost estimate."""

import random
from collections import Counter
from itertools import chain
from pathlib import Path
from statistics import fmean
from typing import Any

import torch

from mioe_engine import Results, Study
from mioe_engine.core.iteration import group_by
from mioe_engine.core.scores import score_outcomes
from mioe_engine.data.class_index import ClassIndex
from mioe_engine.models.device import GIGABYTE
from mioe_engine.models.loading import LanguageModel

from .baseline import EVALUATION_BATCH_SIZE, Baseline, iter_baselines
from .models import DEFAULT_MODEL, SMALL_MODEL, load_benchmark_model
from .options import BaselinesOption, DatasetOption, ModelOption
from .output import print_paragraph, print_table
from .study_measurement import EVALUATION, FILTER, LOADING, STAGES, TRAINING, measure_study, print_estimates
from .timing import REPLAY
from .workloads import AXIOM, Workload, load_sample, resolve_dataset, select_evenly_spaced, split_batches

_SCALED_SETTINGS = ("steps", "train_pairs", "validation_pairs", "test_pairs")


def benchmark_study(
    model: ModelOption = DEFAULT_MODEL,
    classes: int = 5,
    layers: str = "14%,29%,43%,57%,71%,86%",
    against: BaselinesOption = "ravel,trimmed",
    batches: int = 2,
    device: str = "auto",
    dataset: DatasetOption = None,
) -> None:
    """Time a default study on --classes classes, with steps and pairs scaled by their fraction of the subjects.

    Baselines are extrapolated from --batches batches of each stage.
    """
    with resolve_dataset(dataset) as dataset_directory:
        subject_counts = _count_subjects(dataset_directory)
        class_names = select_evenly_spaced(sorted(subject_counts), classes)
        fraction = sum(subject_counts[name] for name in class_names) / subject_counts.total()
        settings = {key: round(fraction * getattr(Study(), key)) for key in _SCALED_SETTINGS}
        study = _build_study(model, device, dataset_directory, classes=class_names, layers=layers, **settings)
        with measure_study(study) as measurement:
            results, language_model = measurement.results, load_benchmark_model(model, device=device)
            _print_study_summary(results)
            workload = _build_study_workload(language_model, results)
            timings = {
                title: _extrapolate_stages(baseline, results, study, batches)
                | {LOADING: measurement.stage_seconds[LOADING]}
                for title, baseline in iter_baselines(against, workload, study)
            }
    rows = []
    for title, timing in (timings | {REPLAY: measurement.stage_seconds}).items():
        total_seconds = sum(timing[stage] for stage in STAGES)
        row = {"Seconds": title} | {stage: f"{timing[stage]:,.0f}" for stage in STAGES}
        row["Total"] = f"{total_seconds:,.0f}"
        row["× replay"] = f"{total_seconds / measurement.stage_seconds.total():.1f}"
        if "matmul_fraction" in timing:
            row["Step time in matmuls"] = f"{timing['matmul_fraction']:.0%}"
        rows.append(row)
    print_table(rows)
    print_paragraph(
        f"Replay ran the full study. Baselines are extrapolated from {batches} batches of each stage."
    )
    print_estimates({"study": measurement})


def _extrapolate_stages(
    baseline: Baseline, results: Results, study: Study, batch_count: int
) -> dict[str, float]:
    """Return the seconds of each stage of `baseline`, and the `matmul_fraction` of a training step."""
    training_pairs = [pair for pair in results.pairs if pair.base.split == "train"]
    held_out_pairs = [pair for pair in results.pairs if pair.base.split != "train"]
    rng, trials = random.Random(0), results.trials
    baseline.prepare_trial(trials[0]).run_step(training_pairs[:2])  # Warm-up.
    step_seconds = []
    # The cost of a backward pass depends on the layer, so steps are timed at evenly spaced layers.
    for trial in select_evenly_spaced(trials, batch_count):
        job = baseline.prepare_trial(trial).create_training_job(rng.sample(training_pairs, study.batch_size))
        step_seconds.append(job.measure().seconds)

    filter_prompts = [prompt for prompt in results.prompts if prompt.kind]
    return {
        "matmul_fraction": job.measure_matmul_fraction(),
        FILTER: baseline.create_filter_job(filter_prompts, batch_count).measure().seconds,
        TRAINING: fmean(step_seconds) * sum(len(results.get_losses(trial)) for trial in trials),
        EVALUATION: baseline.create_evaluation_job(held_out_pairs, batch_count).measure().seconds
        * len(trials),
    }


def compare_scores(
    model: ModelOption = DEFAULT_MODEL,
    classes: str = "city,country,river,company",
    layer: str = "40%",
    steps: int = 20,
    batch_size: int = 16,
    test_pairs: int = 32,
    against: BaselinesOption = "trimmed",
    device: str = "auto",
    dataset: DatasetOption = None,
) -> None:
    """Compare the scores of one short MDAS trial in replay and pyvene, with the same initial subspace and pairs."""
    settings = {"max_subjects": 20, "max_attributes": 2, "max_templates": 4, "validation_pairs": 0}
    settings |= {"steps": steps, "batch_size": batch_size, "train_pairs": steps * batch_size // 2}
    settings |= {"classes": classes, "layers": layer, "test_pairs": test_pairs, "learning_rate": 1e-2}
    with resolve_dataset(dataset) as dataset_directory:
        study = _build_study(model, device, dataset_directory, **settings)
        with measure_study(study) as measurement:
            results, language_model = measurement.results, load_benchmark_model(model, device=device)
            _print_study_summary(results)
            for title, baseline in iter_baselines(
                against, _build_study_workload(language_model, results), study
            ):
                _print_score_comparison(title, baseline.prepare_trial(results.trials[0]), results, study)
    print_estimates({"trial": measurement})


def _print_score_comparison(title: str, baseline: Baseline, results: Results, study: Study) -> None:
    """Train `baseline` on the pairs of `results`, and print its scores next to replay's intervals."""
    pairs_by_split = group_by(results.pairs, lambda pair: pair.base.split)
    training_pairs = random.Random(study.seed).sample(pairs_by_split["train"], len(pairs_by_split["train"]))
    scheduler = torch.optim.lr_scheduler.LinearLR(baseline.operator.optimizer, 1.0, 0.0, study.steps)
    for batch in split_batches(training_pairs, study.batch_size):
        baseline.run_step(batch)
        scheduler.step()
    rows = []
    for replay_scores in results.summary():
        pairs = pairs_by_split[f"{replay_scores['setting']}_test"]
        hits = chain.from_iterable(
            map(baseline.compute_patched_hits, split_batches(pairs, EVALUATION_BATCH_SIZE))
        )
        baseline_scores = vars(score_outcomes(zip(pairs, hits, strict=True)))
        for metric in ("cause", "iso", "disentangle"):
            low, high = replay_scores[f"{metric}_low"], replay_scores[f"{metric}_high"]
            rows.append(
                {
                    "": f"{replay_scores['setting']} {metric}".title(),
                    "replay (95%)": f"{replay_scores[metric]:.2f} ({low:.2f}–{high:.2f})",
                    title: f"{baseline_scores[metric]:.2f}",
                    "In interval": "yes" if low <= baseline_scores[metric] <= high else "NO",
                }
            )
    print_table(rows)


def benchmark_scaling(
    model: ModelOption = SMALL_MODEL,
    subjects: int = 3,
    factor: int = 10,
    memory_gb: float = 2.0,
    device: str = "auto",
    dataset: DatasetOption = None,
) -> None:
    """Run one trial with --subjects per class, then with --factor times the subjects, steps and pairs."""
    sizes = {"max_subjects": subjects, "steps": 6, "train_pairs": 96, "validation_pairs": 8, "test_pairs": 16}
    rows, measurements = [], {}
    with resolve_dataset(dataset) as dataset_directory:
        classes = [
            name for name, count in _count_subjects(dataset_directory).items() if count >= factor * subjects
        ]
        for multiplier in (1, factor):
            settings = {key: multiplier * size for key, size in sizes.items()}
            settings |= {"classes": classes, "max_attributes": 4, "memory_gb": memory_gb}
            with measure_study(_build_study(model, device, dataset_directory, **settings)) as measurement:
                prompts = measurement.results.prompts
            measurements[f"{multiplier}× the subjects"] = measurement
            elapsed_seconds = measurement.stage_seconds.total() - measurement.stage_seconds[LOADING]
            rows.append(
                {
                    "Subjects": len({prompt.subject for prompt in prompts}),
                    "Prompts": len(prompts),
                    "Seconds after loading": round(elapsed_seconds, 2),
                    "Peak, GB": f"{measurement.peak_bytes / GIGABYTE:.2f}",
                }
            )
    print_paragraph(f"### {factor} times the subjects, on {model}, with memory_gb = {memory_gb:g}")
    print_table(rows)
    print_paragraph(
        f"Time ratio: {rows[1]['Seconds after loading'] / rows[0]['Seconds after loading']:.1f}×."
    )
    print_estimates(measurements)


def _build_study(model: str, device: str, dataset: Path, **settings: Any) -> Study:
    return Study(model=model, device=device, dataset=dataset, axiom=AXIOM, controls=False, **settings)


def _count_subjects(dataset: Path) -> Counter[str]:
    """Return the number of subjects in each class."""
    memberships = {(row["classes"][0], row["subject"]) for row in load_sample(dataset).rows[AXIOM]}
    return Counter(class_name for class_name, _ in sorted(memberships))


def _build_study_workload(model: LanguageModel, results: Results) -> Workload:
    return Workload(model, results.prompts, ClassIndex(results.record.classes, AXIOM))


def _print_study_summary(results: Results) -> None:
    settings, layers = results.record.settings, [trial.layers[0] for trial in results.trials]
    prompt_count = sum(bool(prompt.kind) for prompt in results.prompts)
    held_out_count = sum(pair.base.split != "train" for pair in results.pairs)
    print_paragraph(f"### MDAS at layers {layers}, on {', '.join(settings['classes'])}")
    print_paragraph(
        f"{prompt_count:,} prompts to filter. Each trial runs {settings['steps']} steps of "
        f"{settings['batch_size']} pairs, and scores {held_out_count} pairs."
    )
