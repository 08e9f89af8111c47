"""The task that fits and scores a group of trials in shared passes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import partial

from mioe_engine.core.events import Event, Failure, Message, MessageCallback, TrialReport
from mioe_engine.core.iteration import group_by
from mioe_engine.core.types import UNPATCHED_METHODS, LayerDistances, Row, Trial
from mioe_engine.execution.model_runner import ModelRunner
from mioe_engine.execution.trial_groups import get_batch_key
from mioe_engine.inference.distances import measure_distances
from mioe_engine.inference.evaluation import PairOutcome
from mioe_engine.inference.graded_scores import GradedScores
from mioe_engine.methods.custom.validation import wrap_user_errors
from mioe_engine.methods.sae import list_selected_latents
from mioe_engine.storage.search_store import RungScore
from mioe_engine.storage.study_store import TrialRecord
from mioe_engine.training.control_patches import LabelBinder, create_control_patches
from mioe_engine.training.failures import classify_failure
from mioe_engine.training.loop import create_trial_state, fit_trials
from mioe_engine.training.trial_state import TrialState, list_active_states, record_seconds
from mioe_engine.training.validation import compute_validation_probabilities
from mioe_engine.training.weights import deserialize_patches, serialize_patches
from mioe_ontologies.errors import InputError


@dataclass(frozen=True)
class TrialResult:
    """The outputs of a finished trial, ready to store."""

    record: TrialRecord
    outcomes: dict[str, object]
    weights: bytes
    latents: list[Row]


@dataclass(frozen=True)
class GroupTask:
    """A `Task` that sends a `TrialReport` for each trial, with its `TrialResult`, `RungScore` or `Failure`."""

    snapshots: Mapping[Trial, bytes | None]
    """Each trial's checkpoint, or the weights of its `fitted_trial`. The trials have one `get_data_key`."""
    step_fraction: float = 1.0
    """Below 1, the trials stop after this fraction of their steps, and are scored only on validation data."""

    def __call__(self, runner: ModelRunner, send_message: MessageCallback) -> Failure | None:
        """Return a `Failure` for an error that cannot be attributed to one trial. Some trials then have no report.

        Errors of `send_message`, such as a full disk, are raised.
        """
        if not self.snapshots:
            return None
        trial = next(iter(self.snapshots))
        operation = f"Method {trial.method!r}" if len(self.snapshots) == 1 else "Their shared pass"
        run = _GroupRun(self, runner, send_message)
        try:
            with wrap_user_errors(operation):
                run.run_trials()
                return None
        except InputError as error:
            failure = classify_failure(error, operation)
        if run.send_error:
            raise run.send_error
        del run  # It references the engine.
        runner.release_engine()  # The error may have left the activation cache inconsistent.
        return failure


class _GroupRun:
    def __init__(self, task: GroupTask, runner: ModelRunner, send_message: MessageCallback) -> None:
        self._task, self._runner, self._send = task, runner, send_message
        trial = next(iter(task.snapshots))
        self._engine = runner.get_engine(send_message, trial.uses_random_model)
        self._data = runner.study_data.get_trial_data(trial)
        self._unreported: list[TrialState] = []
        self.send_error: Exception | None = None

    def run_trials(self) -> None:
        """Run the trials in subsets whose patches fit the memory budget, or all at once with `trials_per_pass`."""
        study, states = self._runner.study, list[TrialState]()
        for trial, snapshot in self._task.snapshots.items():
            states.append(self._create_state(trial, snapshot))
            sizes = [state.memory_bytes for state in states]
            # The next trial's size is unknown until it is created.
            if not study.trials_per_pass and sum(sizes) + max(sizes) > self._engine.max_pass_bytes:
                self._run_states(states)
                states = []
        self._run_states(states)

    def _create_state(self, trial: Trial, snapshot: bytes | None) -> TrialState:
        study, model = self._runner.study, self._engine.model
        if not (trial.fitted_trial and snapshot):
            return create_trial_state(trial, study, model.info, snapshot)
        state = TrialState(trial, study, model.info)
        with record_seconds([state]), state.activate():
            patches = deserialize_patches(snapshot, trial.fitted_trial, study, model.info)
            binder = LabelBinder(model, self._runner.get_class_index(trial.axiom))
            pairs = self._data.training_pairs
            state.patches = create_control_patches(self._engine, trial, patches, pairs, binder)
        return state

    def _run_states(self, states: Sequence[TrialState]) -> None:
        checkpoint_seconds, step_fraction = self._runner.checkpoint_seconds, self._task.step_fraction
        self._unreported = list(states)
        unfitted = [state for state in states if not state.trial.fitted_trial]
        for group in group_by(unfitted, lambda state: get_batch_key(state.trial)).values():
            fit_trials(self._engine, group, self._data, self._send_message, checkpoint_seconds, step_fraction)
        if active_states := list_active_states(states):
            (self._validate_trials if step_fraction < 1 else self._score_trials)(active_states)
        self._report_failures()

    def _validate_trials(self, states: Sequence[TrialState]) -> None:
        for state in states:
            state.reset_rng()
        probabilities = compute_validation_probabilities(self._engine, states, self._data)
        for state, probability in zip(states, probabilities, strict=True):
            if not state.failure:
                self._send_report(state, RungScore(state.completed_steps, probability))

    def _score_trials(self, states: Sequence[TrialState]) -> None:
        with record_seconds(states):
            outcomes = self._runner.generate_patched(self._send_message, states)
        for state in list_active_states(states):
            with record_seconds([state]), state.activate():
                result = self._build_trial_result(state, outcomes[state.trial])
            if not state.failure:
                result.record.seconds = state.seconds
                self._send_report(state, result)

    def _build_trial_result(self, state: TrialState, outcomes: Sequence[PairOutcome]) -> TrialResult:
        patches = state.patches.values()
        record = TrialRecord(
            rank=max(patch.rank for patch in patches),
            seconds=state.seconds,
            parameter_count=sum(parameter.numel() for patch in patches for parameter in patch.parameters()),
            distances=self._measure_distances(state),
            **vars(state.history),
        )
        return TrialResult(
            record,
            self._build_outcome_columns(state.trial, outcomes),
            serialize_patches(state.patches),
            list_selected_latents(state.patches),
        )

    def _measure_distances(self, state: TrialState) -> list[LayerDistances]:
        trial = state.trial
        if trial.method in UNPATCHED_METHODS:
            return []
        binder = LabelBinder(self._engine.model, self._runner.get_class_index(trial.axiom))
        pairs = [pair for pair in self._data.held_out_pairs.values() if pair.base.split.endswith("_test")]
        # Every control has the same neighbors as its method.
        training_pairs = self._runner.study_data.get_trial_data(trial.primary).training_pairs
        get_patches = partial(binder.bind_pairs, state.patches)
        return measure_distances(self._engine, trial, get_patches, pairs, training_pairs)

    def _build_outcome_columns(self, trial: Trial, outcomes: Sequence[PairOutcome]) -> dict[str, object]:
        """Return the columns that `StudyStore.write_trial` describes."""
        pairs, study_data = self._data.held_out_pairs, self._runner.study_data
        columns: dict[str, object] = {
            "pair": list(pairs),
            "output": [outcome.output for outcome in outcomes],
            "hit": [bool(outcome.answer_length) for outcome in outcomes],
            "lenient_hit": [outcome.is_lenient_hit for outcome in outcomes],
        }
        for field in fields(GradedScores):
            columns[field.name] = [getattr(outcome.graded_scores, field.name) for outcome in outcomes]
        if trial.control == "permuted_labels":
            columns["accepted"] = [pair.accepted for pair in pairs.values()]
        if trial.method == "name_swap":
            columns["kl"] = [None] * len(pairs)  # It was computed against the clean run of the edited prompt.
        if trial.position == "last":
            columns["source"] = [study_data.get_prompt_index(pair.source) for pair in pairs.values()]
        return columns

    def _send_report(self, state: TrialState, result: TrialResult | RungScore | Failure) -> None:
        self._unreported.remove(state)
        self._send_message(TrialReport(state.trial, result, state.resumed_steps))

    def _report_failures(self) -> None:
        while failed := next((state for state in self._unreported if state.failure), None):
            assert failed.failure
            self._send_report(failed, failed.failure)

    def _send_message(self, message: Message) -> None:
        """Send `message`, after any new failures, which would otherwise wait for the rest of the group."""
        self._report_failures()
        if isinstance(message, Event) and message.trial not in (None, *(s.trial for s in self._unreported)):
            return  # A trial that fails while it is scored stays in its pass.
        try:
            self._send(message)
        except Exception as error:
            self.send_error = error
            raise
