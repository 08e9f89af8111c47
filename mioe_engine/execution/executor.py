"""The `Executor` interface, which runs tasks on `ModelRunner`s, and its in-process implementation."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence

from mioe_engine.core.events import Event, Failure, Message, MessageCallback, ProgressCallback
from mioe_engine.data.trial_data import StudyData
from mioe_engine.execution.model_runner import ModelRunner
from mioe_ontologies.errors import InputError

type Task[T] = Callable[[ModelRunner, MessageCallback], T]
type AffinityKey[Item] = Callable[[Item], Hashable]
"""Items with equal keys run faster consecutively on one worker."""


class Executor(ABC):
    @abstractmethod
    def broadcast_data(self, study_data: StudyData) -> None:
        """Send `study_data` to every worker. Each worker receives it before its next task."""

    @abstractmethod
    def run_tasks[Item, T](
        self,
        items: Sequence[Item],
        create_task: Callable[[Item], Task[T]],
        on_message: MessageCallback,
        affinity_key: AffinityKey[Item] = id,
    ) -> Iterator[tuple[Item, T | Failure]]:
        """Run one task per item, and yield `(item, result)` in completion order.

        `create_task` is called just before the task starts, and again if its worker exits.
        """

    @abstractmethod
    def count_workers(self) -> int:
        """Return the number of tasks that can run at once."""

    @abstractmethod
    def close(self) -> None:
        """Stop any worker processes, and release the model."""

    def run_required_tasks[T](self, tasks: Sequence[Task[T]], progress: ProgressCallback) -> Iterator[T]:
        """Yield the results of `tasks` in completion order. Raises `InputError` on the first `Failure`."""

        def forward_event(message: Message) -> None:
            if isinstance(message, Event):
                progress(message)

        for _, result in self.run_tasks(tasks, lambda task: task, forward_event):
            if isinstance(result, Failure):
                raise InputError(result.cause)
            yield result


class LocalExecutor(Executor):
    """Runs tasks sequentially in this process."""

    def __init__(self, runner: ModelRunner) -> None:
        self._runner = runner

    def broadcast_data(self, study_data: StudyData) -> None:
        self._runner.study_data = study_data

    def run_tasks[Item, T](
        self,
        items: Sequence[Item],
        create_task: Callable[[Item], Task[T]],
        on_message: MessageCallback,
        affinity_key: AffinityKey[Item] = id,
    ) -> Iterator[tuple[Item, T]]:
        for item in items:
            yield item, create_task(item)(self._runner, on_message)

    def count_workers(self) -> int:
        return 1

    def close(self) -> None:
        del self._runner
