"""Entry points of the study pipeline: run or resume a study, and rescore a stored trial."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from mioe_engine.analysis.results import Results
from mioe_engine.config.study import Study
from mioe_engine.core.events import ProgressCallback, ignore_progress
from mioe_engine.core.iteration import group_by
from mioe_engine.core.scores import Scores, score_outcomes
from mioe_engine.core.types import Prompt, Trial
from mioe_engine.data.name_substitution import mark_guessable_prompts
from mioe_engine.data.pair_sampling import sample_pairs
from mioe_engine.data.prompt_checks import PromptChecks, check_prompts
from mioe_engine.data.trial_data import StudyData, select_runnable_trials
from mioe_engine.execution.executor import Executor, LocalExecutor
from mioe_engine.execution.model_runner import ModelRunner
from mioe_engine.execution.ray_cluster import RayCluster
from mioe_engine.models.description import resolve_stored_model
from mioe_engine.storage.answer_cache import AnswerCache
from mioe_engine.storage.artifacts import get_package_versions
from mioe_engine.storage.checkpoint_store import MIN_SAVE_INTERVAL_SECONDS, CheckpointStore
from mioe_engine.storage.search_store import SearchStore
from mioe_engine.storage.study_store import StudyRecord, StudyStore, open_study_artifacts
from mioe_engine.study.entailment_stage import run_entailment
from mioe_engine.study.filter_stage import DEFAULT_CHUNK_SIZE, filter_prompts, prepare_prompts, report_notes
from mioe_engine.study.plan import StudyPlan, plan_study, refresh_custom_methods
from mioe_engine.study.trial_stage import run_trials
from mioe_engine.training.trial_state import TrialState
from mioe_engine.training.weights import load_patches
from mioe_ontologies.errors import InputError


def run_study(
    study: Study | StudyPlan,
    studies: Path | str,
    progress: ProgressCallback = ignore_progress,
    *,
    ray: str | None = None,
    checkpoint_seconds: float | None = None,
    report_failures: bool = True,
    filter_chunk_size: int = DEFAULT_CHUNK_SIZE,
) -> Results:
    """Run `study` in a subdirectory of `studies`, resuming from any results and checkpoints stored there.

    `ray` is the address of a Ray cluster that runs the tasks; a plan is then rebuilt for its workers.
    `checkpoint_seconds` is the interval between checkpoints, and `filter_chunk_size` the number of prompts per
    filter task. Failed trials are in `Results.failures`. With `report_failures` they also cause a warning, or an
    `InputError` if no trial finished.
    """
    artifacts = open_study_artifacts(studies)
    with ExitStack() as stack:
        cluster = None if ray is None else stack.enter_context(RayCluster(ray, progress))
        plan = _build_plan(study, studies, cluster)
        report_notes(plan.notes + plan.sae_notes, progress)
        path = stack.enter_context(artifacts.lock(plan.id))
        if plan.study.sae and path.exists():
            StudyStore(path).relocate_saes(plan.study.sae, plan.study.published_saes)
        finished_steps = _recover_finished_trials(path)
        resumed_steps = sum(finished_steps.values())
        trials = StudyStore(path).record.trials if path.exists() else plan.trials
        unfinished = [trial for trial in trials if trial not in finished_steps]
        if len(unfinished) > len(SearchStore(path).read_drops(unfinished)):
            if plan.engine != "replay":
                report_notes([plan.route.description], progress)
            with _open_executor(plan, unfinished, cluster, checkpoint_seconds) as executor:
                executor.broadcast_data(
                    _prepare_study_data(plan, path, executor, progress, checkpoint_seconds, filter_chunk_size)
                )
                artifacts.mark_latest(plan.id)
                resumed_steps += run_trials(executor, StudyStore(path), plan.study, finished_steps, progress)
        artifacts.mark_latest(plan.id)
        results = Results(StudyStore(path), resumed_steps)
        if plan.study.entailment:
            open_executor = partial(_open_executor, plan, cluster=cluster)
            run_entailment(plan.study, results, open_executor, partial(_read_study_data, path), progress)
    if report_failures and results.failures:
        if not results.trials:
            raise InputError(results.failure_summary)
        warnings.warn(results.failure_summary, RuntimeWarning, stacklevel=2)
    return results


def rescore(
    results: Results, trial: Trial, *, engine: str = "auto", device: str = "auto"
) -> dict[str, Scores]:
    """Score a stored `trial` on each held-out split, with the model, revision and dtype that it was fitted on."""
    record = results.record
    study = Study.model_validate(record.settings | {"engine": engine})
    model = resolve_stored_model(record.model, device)
    state = TrialState(trial, study, model)
    state.patches = load_patches(results, trial, model.device)
    runner = ModelRunner(study, model, record.classes, [trial])
    runner.study_data = _read_study_data(results.path, runner.load_tokenizer(ignore_progress))
    pairs = runner.study_data.get_trial_data(trial).held_out_pairs.values()
    completions = runner.generate_patched(ignore_progress, [state])[trial]
    if state.failure:
        raise InputError(state.failure.cause)
    outcomes = [
        (pair, bool(completion.answer_length)) for pair, completion in zip(pairs, completions, strict=True)
    ]
    outcomes_by_split = group_by(outcomes, lambda outcome: outcome[0].base.split)
    return {split: score_outcomes(split_outcomes) for split, split_outcomes in outcomes_by_split.items()}


@contextmanager
def _open_executor(
    plan: StudyPlan,
    trials: Sequence[Trial],
    cluster: RayCluster | None,
    checkpoint_seconds: float | None = None,
) -> Iterator[Executor]:
    """Yield an executor whose engines can run `trials`. Their memory is released on exit."""
    runner = ModelRunner(plan.study, plan.model, plan.sample.classes, trials, checkpoint_seconds)
    with closing(cluster.create_executor(runner) if cluster else LocalExecutor(runner)) as executor:
        yield executor


def _build_plan(study: Study | StudyPlan, studies: Path | str, cluster: RayCluster | None) -> StudyPlan:
    if cluster:
        settings = study.study if isinstance(study, StudyPlan) else study
        return plan_study(settings, cluster.describe_model, studies=studies, get_route=cluster.get_route)
    return (
        refresh_custom_methods(study) if isinstance(study, StudyPlan) else plan_study(study, studies=studies)
    )


def _recover_finished_trials(path: Path) -> dict[Trial, int]:
    """Remove the stale files of a killed run from `path`, and return the step count of each finished trial."""
    if not path.exists():
        return {}
    store = StudyStore(path)
    finished_trials = store.list_finished_trials()
    CheckpointStore(path).remove_stale_files(finished_trials)
    return {trial: len(store.read_trial_record(trial).losses) for trial in finished_trials}


def _prepare_study_data(
    plan: StudyPlan,
    path: Path,
    executor: Executor,
    progress: ProgressCallback,
    checkpoint_seconds: float | None,
    chunk_size: int,
) -> StudyData:
    """Read the prompts and pairs from `path`. If it does not exist, run the filter and create it."""

    def verify_engine(prompts: list[Prompt]) -> None:
        list(executor.run_required_tasks([partial(ModelRunner.verify_engine, prompts=prompts)], progress))

    def generate_unpatched(prompts: list[Prompt]) -> list[Prompt]:
        task = partial(ModelRunner.generate_unpatched, prompts=prompts)
        (answered_prompts,) = executor.run_required_tasks([task], ignore_progress)
        return answered_prompts

    study, sample = plan.study, plan.sample
    (tokenizer,) = executor.run_required_tasks([ModelRunner.load_tokenizer], progress)
    answer_cache = AnswerCache(path.parent, study, plan.model, plan.engine, sample.classes)
    flush_seconds = (
        MIN_SAVE_INTERVAL_SECONDS
        if checkpoint_seconds is None
        else min(checkpoint_seconds, MIN_SAVE_INTERVAL_SECONDS)
    )
    # Opened for an existing study too, to delete a journal left by a kill just after the study was created.
    with answer_cache.open_journal(plan.id, flush_seconds) as append_to_journal:
        if path.exists():
            return _read_study_data(path, tokenizer)
        prompt_checks = check_prompts(tokenizer, study, sample)
        report_notes(prompt_checks.notes, progress)
        prompts, too_long_count = prepare_prompts(study, sample, tokenizer, verify_engine, answer_cache)
        prompts = filter_prompts(executor, prompts, plan.model.name, append_to_journal, progress, chunk_size)
        prompts = mark_guessable_prompts(tokenizer, prompts, study.chat, generate_unpatched)
        study_data = StudyData(prompts, [], sample.classes, tokenizer, study.seed, study.chat)
        study_data.pairs = sample_pairs(study_data.samplers, study, plan.model.name)
        trials, control_notes = select_runnable_trials(study, plan.trials, study_data)
        report_notes(control_notes, progress)
        record = _build_record(plan, trials, too_long_count, prompt_checks, control_notes)
        StudyStore.create(path, record, prompts, study_data.pairs)
        return study_data


def _read_study_data(path: Path, tokenizer: Any) -> StudyData:
    store = StudyStore(path)
    prompts, record = store.read_prompts(), store.record
    seed, chat = record.settings["seed"], record.settings.get("chat", False)
    has_validation_classes = record.format_version >= 5
    return StudyData(
        prompts, store.read_pairs(prompts), record.classes, tokenizer, seed, chat, has_validation_classes
    )


def _build_record(
    plan: StudyPlan,
    trials: list[Trial],
    too_long_count: int,
    prompt_checks: PromptChecks,
    control_notes: list[str],
) -> StudyRecord:
    return StudyRecord(
        id=plan.id,
        created=datetime.now(UTC),
        model=plan.model,
        engine=plan.engine,
        route=plan.route.description,
        dataset_hash=plan.sample.dataset_hash,
        provenance=plan.sample.provenance,
        settings=plan.study.model_dump(mode="json", exclude={"dataset"}),
        versions=get_package_versions(),
        classes=plan.sample.classes,
        prompt_checks=prompt_checks,
        trials=trials,
        too_long=too_long_count,
        saes=list(plan.study.published_saes),
        sae_notes=plan.sae_notes,
        control_notes=control_notes,
    )
