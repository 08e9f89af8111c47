"""The trial stage: dispatch groups of trials to an executor, and store their checkpoints, results and failures."""

from collections.abc import Mapping, Sequence

from mioe_engine.analysis.study_reader import StudyReader
from mioe_engine.config.study import Study
from mioe_engine.core.events import Checkpoint, Event, Failure, Message, ProgressCallback, TrialReport
from mioe_engine.core.types import Trial
from mioe_engine.execution.executor import Executor, Task
from mioe_engine.execution.group_task import GroupTask, TrialResult
from mioe_engine.execution.trial_groups import get_batch_key, group_trials
from mioe_engine.storage.checkpoint_store import CheckpointStore
from mioe_engine.storage.search_store import Drop, RungScore, SearchStore
from mioe_engine.storage.study_store import StudyStore
from mioe_engine.study.search import RUNG_FRACTIONS, SearchState, plan_round

_MAX_ATTEMPTS_AT_NORMAL_PRIORITY = 2
"""A trial interrupted this often runs alone and last, so that repeated OOM kills cannot block the other trials."""


def run_trials(
    executor: Executor,
    store: StudyStore,
    study: Study,
    step_counts: Mapping[Trial, int],
    progress: ProgressCallback,
) -> int:
    """Run the trials of `store` except the finished ones, whose `step_counts` are given.

    Return the number of training steps restored from the checkpoints of earlier attempts.
    """
    stage = _TrialStage(executor, store, study, SearchState(dict(step_counts)), progress)
    stage.run_rounds()
    return sum(stage.resumed_steps.values())


class _TrialStage:
    def __init__(
        self,
        executor: Executor,
        store: StudyStore,
        study: Study,
        state: SearchState,
        progress: ProgressCallback,
    ) -> None:
        self._executor, self._store, self._study, self._progress = executor, store, study, progress
        self._trials, self._state = store.record.trials, state
        self._checkpoint_store, self._search_store = CheckpointStore(store.path), SearchStore(store.path)
        self._drops = self._search_store.read_drops(self._trials)
        if study.search == "halving":
            state.rung_scores = {trial: self._search_store.read_rung_scores(trial) for trial in self._trials}
        self._rung: int | None = None
        self._unreported: set[Trial] = set()
        """The trials of the current round that have no report yet."""
        self.resumed_steps: dict[Trial, int] = {}

    def run_rounds(self) -> None:
        self._report_progress()
        while True:
            if self._study.replicate == "selected":
                self._state.validation = StudyReader(self._store).validation_scores
            trials, self._rung, drops = plan_round(self._study, self._trials, self._state)
            self._store_drops(drops)
            if not trials:
                break
            self._unreported = set(trials)
            self._run_groups(self._schedule_groups(trials))
            # The failure of a shared pass, or of its worker, can be due to any one trial or to their number.
            self._run_groups([[trial] for trial in trials if trial in self._unreported])
        for trial in self._trials:
            if trial.fitted_trial and self._state.is_pending(trial) and trial not in self._drops:
                cause = f"It reuses the patches of {trial.fitted_trial.name}, which failed."
                self._store_report(TrialReport(trial, Failure("error", cause, "")))

    def _schedule_groups(self, trials: Sequence[Trial]) -> list[list[Trial]]:
        attempts = {trial: self._checkpoint_store.count_attempts(trial) for trial in trials}
        regular = [trial for trial in trials if attempts[trial] < _MAX_ATTEMPTS_AT_NORMAL_PRIORITY]
        interrupted = [trial for trial in trials if attempts[trial] >= _MAX_ATTEMPTS_AT_NORMAL_PRIORITY]
        groups = group_trials(regular, self._study.trials_per_pass, self._executor.count_workers())
        return [*groups, *([trial] for trial in sorted(interrupted, key=attempts.__getitem__))]

    def _run_groups(self, groups: Sequence[list[Trial]]) -> None:
        for group, failure in self._executor.run_tasks(
            groups, self._create_task, self._handle_message, lambda group: get_batch_key(group[0])
        ):
            if failure and len(group) > 1:
                note = f"{len(group)} trials resume one at a time. {failure.cause}"
                self._progress(Event("note", 0, 1, note=note))
            elif failure and group[0] in self._unreported:
                self._store_report(TrialReport(group[0], failure))

    def _create_task(self, group: Sequence[Trial]) -> Task[Failure | None]:
        trials = [trial for trial in group if trial in self._unreported]
        for trial in trials:
            self._checkpoint_store.record_attempt(trial)
        snapshots = {
            trial: self._store.read_weights(trial.fitted_trial)
            if trial.fitted_trial
            else self._checkpoint_store.read_checkpoint(trial)
            for trial in trials
        }
        return GroupTask(snapshots, 1.0 if self._rung is None else RUNG_FRACTIONS[self._rung])

    def _handle_message(self, message: Message) -> None:
        if isinstance(message, Checkpoint):
            self._checkpoint_store.write_checkpoint(message)
        elif isinstance(message, TrialReport):
            self._store_report(message)
        else:
            self._progress(message)

    def _store_report(self, report: TrialReport) -> None:
        trial, result, note = report.trial, report.result, ""
        self._unreported.discard(trial)
        # A later report of the trial restores only the checkpoint of its rung.
        self.resumed_steps.setdefault(trial, report.resumed_steps)
        if isinstance(result, TrialResult):
            self._store.write_trial(trial, result.record, result.outcomes, result.weights, result.latents)
            self._checkpoint_store.delete_trial_state(trial)
            self._state.step_counts[trial] = len(result.record.losses)
        elif isinstance(result, RungScore) and self._rung is not None:
            self._search_store.write_rung_score(trial, self._rung, result)
            self._checkpoint_store.clear_attempts(trial)
            self._state.rung_scores[trial][self._rung] = result
        elif isinstance(result, Failure):
            self._checkpoint_store.write_failure(trial, result)
            self._state.failed.add(trial)
            note = f"{trial.name} failed. {result.cause}"
        self._report_progress(trial, note)

    def _store_drops(self, drops: dict[Trial, Drop]) -> None:
        if drops == self._drops:
            return
        new_drops = {trial: drop for trial, drop in drops.items() if trial not in self._drops}
        for trial in new_drops:
            self._checkpoint_store.delete_trial_state(trial)
        self._search_store.write_drops(drops)
        self._drops = drops
        self._report_progress()
        for trial, drop in new_drops.items():
            if drop.configuration == trial.name:
                self._progress(Event("note", 0, 1, note=f"{trial.name} {drop.description}."))

    def _report_progress(self, trial: Trial | None = None, note: str = "") -> None:
        done_count = len(self._state.step_counts) + len(self._state.failed) + len(self._drops)
        self._progress(Event("trials", done_count, len(self._trials), trial, note=note))
