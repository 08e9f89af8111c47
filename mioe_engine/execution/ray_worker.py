"""The Ray actor that hosts one `ModelRunner`."""

import sys
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from ray import cloudpickle

from mioe_engine.core.events import Message
from mioe_engine.core.types import Trial
from mioe_engine.data.trial_data import StudyData
from mioe_engine.execution.executor import Task
from mioe_engine.execution.model_runner import ModelRunner
from mioe_engine.methods import METHODS
from mioe_engine.methods.custom.code_hash import is_custom_method, is_installed_module
from mioe_engine.methods.published.sae_files import require_sae_files
from mioe_engine.models.description import resolve_stored_model
from mioe_engine.storage.artifacts import get_package_versions
from mioe_ontologies.errors import InputError

_POLL_TIMEOUT_SECONDS = 0.25


@dataclass(frozen=True)
class TaskReply:
    messages: list[Message]
    is_done: bool
    result: Any


class RayWorker:
    """Runs each task in a background thread, so that its progress and checkpoints can be polled meanwhile."""

    def __init__(self) -> None:
        self._thread_pool = ThreadPoolExecutor(1)
        self._messages: SimpleQueue[Message] = SimpleQueue()
        self._task_future: Future[Any] = Future()

    def set_up(self, runner: ModelRunner, serialized_methods: bytes, head_versions: dict[str, str]) -> None:
        """Register the custom methods. Raises unless this node has the study's model, SAEs and `head_versions`."""
        for package, worker_version in get_package_versions().items():
            # The local version label is ignored: a head node without GPUs may have torch's `+cpu` build.
            if worker_version.partition("+")[0] != head_versions[package].partition("+")[0]:
                raise InputError(
                    f"The node has {package} {worker_version}. Install {head_versions[package]}, the version on "
                    "the head node."
                )
        resolve_stored_model(runner.model, runner.model.device)
        for sae in runner.published_saes:
            require_sae_files(sae)
        METHODS.update(cloudpickle.loads(serialized_methods))
        self._runner = runner

    def submit_task(self, task: Task[Any], study_data: StudyData | None) -> TaskReply:
        if study_data is not None:
            self._runner.study_data = study_data
        self._task_future = self._thread_pool.submit(task, self._runner, self._messages.put)
        return self.poll_task()

    def poll_task(self) -> TaskReply:
        is_done = bool(wait([self._task_future], _POLL_TIMEOUT_SECONDS).done)
        messages = [self._messages.get() for _ in range(self._messages.qsize())]
        return TaskReply(messages, is_done, self._task_future.result() if is_done else None)


def serialize_custom_methods(trials: Iterable[Trial]) -> bytes:
    """Pickle the custom methods of `trials` by value, including what they reference in other user modules."""
    methods = {
        trial.method: METHODS[trial.method] for trial in trials if is_custom_method(METHODS[trial.method])
    }
    registered_names = cloudpickle.list_registry_pickle_by_value()  # type: ignore[no-untyped-call]
    user_modules = [
        module
        for name, module in list(sys.modules.items())
        if not is_installed_module(name)
        and name not in registered_names
        and getattr(module, "__name__", None) == name
        if (filename := getattr(module, "__file__", None)) and "site-packages" not in Path(filename).parts
    ]
    for module in user_modules:
        cloudpickle.register_pickle_by_value(module)  # type: ignore[no-untyped-call]
    try:
        return bytes(cloudpickle.dumps(methods))  # type: ignore[no-untyped-call]
    except Exception as error:
        raise InputError(
            f"Cannot serialize the custom methods ({', '.join(methods)}) for Ray's workers: {error}. "
            "Create such objects inside the method, or install it as a package on every node."
        ) from error
    finally:
        for module in user_modules:
            cloudpickle.unregister_pickle_by_value(module)  # type: ignore[no-untyped-call]
