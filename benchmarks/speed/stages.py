"""Benchmarks of the filter and evaluation, against pyvene and against replay's matmuls alone."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from statistics import fmean

from mioe_engine import Study, Trial
from mioe_engine.core.types import Pair, Prompt
from mioe_engine.engines.base import Intervention
from mioe_engine.engines.factory import create_engine
from mioe_engine.inference.decoding import Decoder
from mioe_engine.inference.evaluation import evaluate_pairs, generate_answers
from mioe_engine.models.loading import LanguageModel
from mioe_engine.study.trial_grid import plan_trials
from mioe_engine.training.loop import create_patches

from .baseline import iter_baselines
from .models import DEFAULT_MODEL, load_benchmark_model
from .options import BaselinesOption, DatasetOption, ModelOption, ProfileOption, PromptsOption
from .output import print_paragraph
from .timing import MATMULS_ONLY, REPLAY, Job, JobFactory, compare_timings, restrict_to_matmuls
from .workloads import (
    ALL_PROMPT_SETS,
    AXIOM,
    Workload,
    build_filter_workload,
    build_pair_workload,
    format_token_counts,
)


def benchmark_filter(
    model: ModelOption = DEFAULT_MODEL,
    prompts: PromptsOption = ALL_PROMPT_SETS,
    count: int = 128,
    rounds: int = 1,
    against: BaselinesOption = "ravel,trimmed",
    profile: ProfileOption = True,
    dtype: str = "auto",
    device: str = "auto",
    dataset: DatasetOption = None,
) -> None:
    """Time the behavioral filter on --count prompts, with an empty cache. Baselines are extrapolated from one batch."""
    language_model, study = load_benchmark_model(model, dtype, device), Study()

    def create_replay_job(workload: Workload, batch: Sequence[Prompt]) -> Job:
        engine = create_engine(study, language_model, [language_model.info.layers // 2])
        decoder = Decoder(engine, study.max_answer_tokens)
        return Job(lambda: generate_answers(decoder, batch, workload.classes))

    for prompt_set in prompts.split(","):
        workload = build_filter_workload(language_model, prompt_set, dataset, count)
        print_paragraph(f"### Filter on {len(workload.prompts)} prompts: {prompt_set}")
        print_paragraph(
            f"Mean tokens: {fmean(len(prompt.tokens) for prompt in workload.prompts):.1f} per prompt."
        )
        job_factories = {
            name: baseline.create_filter_job for name, baseline in iter_baselines(against, workload, study)
        }
        replay_factory = partial(create_replay_job, workload)
        job_factories |= {REPLAY: replay_factory, MATMULS_ONLY: restrict_to_matmuls(replay_factory)}
        compare_timings(job_factories, [workload.prompts] * rounds, profile)


def benchmark_evaluation(
    model: ModelOption = DEFAULT_MODEL,
    prompts: PromptsOption = ALL_PROMPT_SETS,
    layers: str = "50%",
    rank: str = "64",
    count: int = 128,
    rounds: int = 1,
    against: BaselinesOption = "ravel,trimmed",
    profile: ProfileOption = True,
    dtype: str = "auto",
    device: str = "auto",
    dataset: DatasetOption = None,
) -> None:
    """Time the scoring of --count pairs with an untrained subspace. Baselines are extrapolated from one batch."""
    language_model = load_benchmark_model(model, dtype, device)
    study = Study(layers=layers, rank=rank, controls=False)

    def create_replay_factory(workload: Workload, trial: Trial) -> JobFactory:
        engine = create_engine(study, language_model, trial.layers)
        decoder = Decoder(engine, study.max_answer_tokens)
        patches = create_patches(trial, study, language_model.info)

        def create_job(pairs: Sequence[Pair]) -> Job:
            engine.prefetch_group_activations(pairs, [Intervention(patches, trial.site)])
            return Job(lambda: evaluate_pairs(decoder, trial, patches, pairs, workload.classes))

        return create_job

    for title, workload, trial in _iter_cases(language_model, study, prompts, dataset):
        batches = workload.sample_batches(rounds, count)
        print_paragraph(f"### Scoring {count} pairs: {title}")
        print_paragraph(f"{format_token_counts(list(chain(*batches)))}.")
        job_factories = {
            name: baseline.prepare_trial(trial).create_evaluation_job
            for name, baseline in iter_baselines(against, workload, study)
        }
        job_factories |= _build_replay_factories(partial(create_replay_factory, workload, trial))
        compare_timings(job_factories, batches, profile)


def _iter_cases(
    model: LanguageModel, study: Study, prompt_sets: str, dataset: Path | None
) -> Iterator[tuple[str, Workload, Trial]]:
    """Yield a title, a workload and a trial for each of the comma-separated `prompt_sets` and each trial of `study`."""
    for prompt_set in prompt_sets.split(","):
        workload = build_pair_workload(model, prompt_set, dataset)
        for trial in plan_trials(study, model.info, [AXIOM]):
            title = f"{prompt_set}, layer {trial.layers[0]} of {model.info.layers}, rank {trial.rank}"
            yield title, workload, trial


def _build_replay_factories(create_factory: Callable[[], JobFactory]) -> dict[str, JobFactory]:
    return {REPLAY: create_factory(), MATMULS_ONLY: restrict_to_matmuls(create_factory())}
