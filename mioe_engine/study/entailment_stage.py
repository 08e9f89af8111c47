"""The entailment stage: score probes under the stored patches of finished trials, so that nothing is retrained."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import partial
from itertools import batched
from typing import Any

from mioe_engine.analysis.study_reader import StudyReader
from mioe_engine.config.study import Study
from mioe_engine.core.events import Event, Failure, ProgressCallback, ignore_progress
from mioe_engine.core.iteration import group_by
from mioe_engine.core.types import Control, HeldOutPartition, Row, Trial
from mioe_engine.data.entailment_questions import Question, QuestionBuilder, select_subject_pairs
from mioe_engine.data.trial_data import StudyData
from mioe_engine.execution.entailment_tasks import run_clean_probes, run_patched_probes
from mioe_engine.execution.executor import Executor, Task
from mioe_engine.execution.model_runner import ModelRunner
from mioe_engine.storage.entailment_store import EntailmentStore
from mioe_engine.study.filter_stage import report_notes
from mioe_ontologies.dataset import Axiom
from mioe_ontologies.errors import InputError

_PAIRS_PER_CLEAN_TASK = 32
_LAST_POSITION_NOTE = (
    "Entailment skips the trials at position last, which patch a question and not its subject."
)


@dataclass(frozen=True)
class _QuestionSet:
    """The questions that some trials share. A training control changes the pairs, the answers or the model."""

    axiom: Axiom
    part: HeldOutPartition
    pair_count: int
    control: Control | None

    @property
    def id(self) -> str:
        return ".".join(filter(None, [self.axiom, self.part, f"pairs{self.pair_count}", self.control]))


def run_entailment(
    study: Study,
    reader: StudyReader,
    open_executor: Callable[[list[Trial]], AbstractContextManager[Executor]],
    read_study_data: Callable[[Any], StudyData],
    progress: ProgressCallback,
) -> None:
    """Score the trials of `reader` that `study` asks for and that have no stored scores.

    `open_executor` takes the trials that will be scored, and `read_study_data` a tokenizer.
    """
    if any(trial.position == "last" for trial in reader.trials):
        report_notes([_LAST_POSITION_NOTE], progress)
    store, planned = EntailmentStore(reader.path), list(_iter_planned_trials(study, reader))
    store.update_plan(
        {
            part: {trial.name: question_set.id for question_set, trial in items}
            for part, items in group_by(planned, lambda item: item[0].part).items()
        }
    )
    pending = [item for item in planned if not store.has_table(item[0].id, item[1])]
    if not pending:
        return
    with open_executor([trial for _, trial in pending]) as executor:
        (tokenizer,) = executor.run_required_tasks([ModelRunner.load_tokenizer], progress)
        stage = _EntailmentStage(study, reader, executor, read_study_data(tokenizer), progress)
        # A worker holds one model at a time, so the trials on a random model come last.
        for items in group_by(pending, lambda item: item[1].uses_random_model).values():
            for question_set, trial in dict(items).items():
                stage.store_clean_runs(question_set, trial)
            stage.store_outcomes(items)


def _iter_planned_trials(study: Study, reader: StudyReader) -> Iterator[tuple[_QuestionSet, Trial]]:
    """Yield every trial with validation questions, and those that validation selects with test questions.

    If nothing is selected in an axiom, as when it has only baselines, all its trials get test questions.
    """
    trials = [trial for trial in reader.trials if trial.position != "last"]
    selected_axioms = {trial.axiom for trial in reader.selected.intersection(trials)}
    for trial in sorted(trials, key=lambda trial: trial.uses_random_model):
        control = (trial.fitted_trial or trial).control
        if trial in reader.selected or trial.axiom not in selected_axioms:
            yield _QuestionSet(trial.axiom, "test", study.entailment_pairs, control), trial
        if study.entailment_validation_pairs:
            yield _QuestionSet(trial.axiom, "val", study.entailment_validation_pairs, control), trial


class _EntailmentStage:
    def __init__(
        self,
        study: Study,
        reader: StudyReader,
        executor: Executor,
        data: StudyData,
        progress: ProgressCallback,
    ) -> None:
        self._reader, self._executor, self._data, self._progress = reader, executor, data, progress
        self._store = EntailmentStore(reader.path)
        self._builders = {
            axiom: QuestionBuilder(prompts, data.classes, data.tokenizer, study.chat)
            for axiom, prompts in group_by(data.prompts, lambda prompt: prompt.axiom).items()
        }

    def store_clean_runs(self, question_set: _QuestionSet, trial: Trial) -> None:
        """Build `question_set` from the pairs of `trial`, and store its clean runs unless they are stored."""
        if self._store.has_table(question_set.id):
            return
        # A method must not change the pairs of a set that it shares with others, as name_swap would.
        builder, data = self._builders[trial.axiom], self._data.get_trial_data(replace(trial, method="none"))
        pairs = select_subject_pairs(
            data.held_out_pairs, f"entity_{question_set.part}", question_set.pair_count
        )
        chunks = list(batched(pairs, _PAIRS_PER_CLEAN_TASK, strict=False))

        def create_task(rows: tuple[int, ...]) -> Task[list[Question]]:
            questions = builder.build_questions({row: pairs[row] for row in rows}, data.permutation)
            return partial(run_clean_probes, trial=trial, questions=questions)

        results = dict(self._run_tasks(f"entailment clean runs {question_set.id}", chunks, create_task))
        rows: list[Row] = []
        for questions in map(results.__getitem__, chunks):
            if isinstance(questions, Failure):
                raise InputError(questions.cause)
            rows += map(builder.convert_to_row, questions)
        self._store.write_table(rows, question_set.id)

    def store_outcomes(self, items: Sequence[tuple[_QuestionSet, Trial]]) -> None:
        """Score each trial of `items` on its set of questions, and store the outcomes as it finishes."""

        def create_task(item: tuple[_QuestionSet, Trial]) -> Task[list[Row] | Failure]:
            question_set, trial = item
            builder = self._builders[trial.axiom]
            return partial(
                run_patched_probes,
                trial=trial,
                weights=self._reader.store.read_weights(trial),
                questions=list(
                    map(builder.convert_from_row, self._store.read_table(question_set.id).to_pylist())
                ),
                class_prompts=builder.list_class_prompts(),
            )

        for (question_set, trial), rows in self._run_tasks("entailment", items, create_task):
            if isinstance(rows, Failure):
                report_notes([f"Entailment failed for {trial.name}. {rows.cause}"], self._progress)
            else:
                self._store.write_table(rows, question_set.id, trial)

    def _run_tasks[Item, T](
        self, stage: str, items: Sequence[Item], create_task: Callable[[Item], Task[T]]
    ) -> Iterator[tuple[Item, T | Failure]]:
        self._progress(Event(stage, 0, len(items)))
        for done_count, result in enumerate(self._executor.run_tasks(items, create_task, ignore_progress), 1):
            yield result
            self._progress(Event(stage, done_count, len(items)))
