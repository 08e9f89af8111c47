"""The benchmark of a training step, in a sweep of layers."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer
from torch import Tensor

from mioe_engine import Study, Trial
from mioe_engine.core.types import Pair
from mioe_engine.engines.base import Engine
from mioe_engine.engines.factory import create_engine
from mioe_engine.engines.routes import select_route
from mioe_engine.study.trial_grid import plan_trials
from mioe_engine.training.loop import create_trial_state
from mioe_engine.training.trainer import Trainer
from mioe_engine.training.trial_state import TrialState

from .baseline import iter_baselines
from .models import DEFAULT_MODEL, load_benchmark_model
from .options import BaselinesOption, DatasetOption, ModelOption, ProfileOption, PromptsOption
from .output import print_paragraph
from .peers import LayerSkippingBaseline, create_lens_job, start_lens_worker
from .timing import (
    MATMULS_ONLY,
    REPLAY,
    Job,
    JobFactory,
    add_warmup,
    compare_timings,
    restrict_to_matmuls,
    scale_jobs,
)
from .workloads import ALL_PROMPT_SETS, AXIOM, Workload, build_pair_workload, format_token_counts

EIGHT_LAYERS = "6%,19%,31%,44%,56%,69%,81%,94%"
"""The middle of each eighth of the model."""
SOLO_REPLAY = "replay, one trial a pass"


def benchmark_step(
    model: ModelOption = DEFAULT_MODEL,
    prompts: PromptsOption = ALL_PROMPT_SETS,
    layers: str = EIGHT_LAYERS,
    rank: int = 64,
    batch_size: int = 16,
    rounds: int = 3,
    against: BaselinesOption = "",
    skipping: Annotated[bool, typer.Option(help="Time the baseline that skips lower layers.")] = True,
    lens_python: Annotated[
        Path | None,
        typer.Option(help="The interpreter of an environment with TransformerLens, to time `fit_das`."),
    ] = None,
    profile: ProfileOption = True,
    dtype: str = "auto",
    device: str = "auto",
    dataset: DatasetOption = None,
) -> None:
    """Time one DAS training step at each of --layers, and print the seconds per trial."""
    language_model = load_benchmark_model(model, dtype, device)
    study = Study(layers=layers, rank=rank, controls=False)
    trials = plan_trials(study, language_model.info, [AXIOM])
    with ExitStack() as stack:
        peers: dict[str, JobFactory] = {}
        if lens_python:
            send_request = stack.enter_context(start_lens_worker(lens_python, model))
            create_job = partial(
                create_lens_job, send_request, create_engine(study, language_model, trials[0].layers), trials
            )
            peers["TransformerLens, `fit_das`"] = partial(create_job, False)
            peers["and with a key-value cache"] = partial(create_job, True)
        if skipping:
            peers[LayerSkippingBaseline.title] = LayerSkippingBaseline(
                language_model, study, trials
            ).create_training_job
        for prompt_set in prompts.split(","):
            workload = build_pair_workload(language_model, prompt_set, dataset)
            batches = workload.sample_batches(rounds, batch_size)
            compare_step_timings(prompt_set, workload, study, trials, batches, against, peers, profile)


def compare_step_timings(
    title: str,
    workload: Workload,
    study: Study,
    trials: Sequence[Trial],
    batches: list[list[Pair]],
    pyvene_names: str,
    peers: Mapping[str, JobFactory],
    profile: bool,
) -> None:
    """Print the seconds per trial of a step of `trials`. Each job of `peers` runs a step of every trial."""
    model, layers = workload.model, [trial.layers[0] for trial in trials]
    print_paragraph(
        f"### Training step on {len(batches[0])} pairs: {title}, layers {layers}, rank {trials[0].rank}"
    )
    print_paragraph(f"{format_token_counts(list(chain(*batches)))}.")
    print_paragraph(select_route(study, model.info, model.network.config).description)
    job_factories = {
        name: partial(baseline.create_sweep_job, trials)
        for name, baseline in iter_baselines(pyvene_names, workload, study)
    }
    job_factories |= peers
    engine = create_engine(study, model, layers)
    if len(trials) > 1:
        job_factories[SOLO_REPLAY] = create_replay_factory(engine, study, trials, is_shared=False)
    job_factories[REPLAY] = create_replay_factory(engine, study, trials)
    job_factories[MATMULS_ONLY] = restrict_to_matmuls(job_factories[REPLAY])
    if model.device.type == "cuda":
        job_factories = {name: add_warmup(job_factory) for name, job_factory in job_factories.items()}
    compare_timings(
        {name: scale_jobs(factory, 1 / len(trials)) for name, factory in job_factories.items()},
        batches,
        profile,
    )


def create_replay_factory(
    engine: Engine, study: Study, trials: Sequence[Trial], is_shared: bool = True
) -> JobFactory:
    """Return a factory of jobs that run one step of each of `trials`, after the cache is filled."""
    states = [create_trial_state(trial, study, engine.model.info) for trial in trials]
    trainer, groups = (
        Trainer(engine, states, pair_count=1),
        [states] if is_shared else [[state] for state in states],
    )

    def run_steps(pairs: Sequence[Pair]) -> list[Tensor]:
        losses = [trainer.run_step(pairs, group) for group in groups]
        raise_on_failure(states)
        return losses

    def create_job(pairs: Sequence[Pair]) -> Job:
        engine.prefetch_group_activations(pairs, [state.intervention for state in states])
        return Job(lambda: run_steps(pairs))

    return create_job


def raise_on_failure(states: Sequence[TrialState]) -> None:
    """A failed trial skips its work, which would shorten a measurement."""
    for state in states:
        if state.failure:
            raise RuntimeError(f"{state.trial.name} failed. {state.failure.details}")
