"""Task scheduling and retries on a Ray cluster. Workers return all outputs, so no shared file system is needed."""

import time
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from mioe_engine.core.events import Event, Failure, MessageCallback, ProgressCallback
from mioe_engine.data.trial_data import StudyData
from mioe_engine.execution.executor import AffinityKey, Executor, Task
from mioe_engine.execution.model_runner import ModelRunner
from mioe_engine.execution.ray_worker import RayWorker, serialize_custom_methods
from mioe_engine.storage.artifacts import get_package_versions
from mioe_ontologies.errors import InputError

_MAX_WORKER_FAILURES = 3
"""Worker exits after which a task fails; also startup failures after which a worker is excluded."""
_NODE_TIMEOUT_SECONDS = 300
"""How long to wait when the cluster has no suitable node."""
_POLL_INTERVAL_SECONDS = 1.0


@dataclass(frozen=True)
class WorkerResources:
    """The resources of one worker: a GPU and an equal fraction of its node's CPUs, or a whole CPU node."""

    node_id: str
    hostname: str
    gpu_index: int | None
    cpu_count: int

    @property
    def actor_options(self) -> dict[str, Any]:
        return {
            "num_cpus": self.cpu_count,
            "num_gpus": int(self.gpu_index is not None),
            "scheduling_strategy": NodeAffinitySchedulingStrategy(self.node_id, soft=False),
        }


def list_worker_resources(use_gpus: bool | None) -> list[WorkerResources]:
    """Return one entry per GPU or per CPU node. With `use_gpus=None`, use GPUs if the cluster has any."""
    gpu_workers, cpu_workers = [], []
    for node in ray.nodes():  # type: ignore[no-untyped-call]
        if not node["Alive"]:
            continue
        location = node["NodeID"], node["NodeManagerHostname"]
        cpu_count, gpu_count = (int(node["Resources"].get(kind, 0)) for kind in ("CPU", "GPU"))
        gpu_workers += [
            WorkerResources(*location, index, cpu_count // gpu_count) for index in range(gpu_count)
        ]
        if cpu_count:
            cpu_workers.append(WorkerResources(*location, None, cpu_count))
    return gpu_workers if use_gpus or (use_gpus is None and gpu_workers) else cpu_workers


def wait_for_worker_resources(use_gpus: bool | None, progress: ProgressCallback) -> list[WorkerResources]:
    """Poll `list_worker_resources` until it is not empty. Raises `InputError` after `_NODE_TIMEOUT_SECONDS`."""
    deadline = time.monotonic() + _NODE_TIMEOUT_SECONDS
    resource_name = "GPU" if use_gpus else "CPU"
    while not (resources := list_worker_resources(use_gpus)):
        if time.monotonic() > deadline:
            raise InputError(
                f"Timed out after {_NODE_TIMEOUT_SECONDS} s waiting for a Ray node with a {resource_name}. Add one "
                "with `ray start --address`, and rerun the command to resume."
            )
        progress(Event(f"wait for a Ray node with a {resource_name}", 0, 1))
        time.sleep(_POLL_INTERVAL_SECONDS)
    return resources


def summarize_ray_error(error: RayError) -> str:
    """Return the whole message of a wrapped `InputError`; otherwise the last line, which names the cause."""
    root_error = error.cause if isinstance(error, RayTaskError) else error
    message = str(root_error)
    return message if isinstance(root_error, InputError) else message.strip().rpartition("\n")[2]


@dataclass
class _WorkerHandle:
    actor: Any
    pending_call: Any
    """The object reference of the awaited reply. None while the worker is idle."""
    task_index: int | None = None
    affinity_key: Hashable = None
    """The key of the worker's most recent task."""
    has_study_data: bool = False


class RayExecutor(Executor):
    """Runs one actor per `WorkerResources`. Dead actors are replaced, and nodes that join get their own."""

    def __init__(self, runner: ModelRunner, progress: ProgressCallback) -> None:
        self._use_gpus, self._progress = runner.model.device != "cpu", progress
        methods = serialize_custom_methods(runner.trials)
        self._setup_arguments = ray.put(runner), ray.put(methods), get_package_versions()
        self._study_data_ref: Any = None
        self._workers: dict[WorkerResources, _WorkerHandle] = {}
        self._startup_failure_counts: Counter[WorkerResources] = Counter()
        self._exclusion_reasons: dict[WorkerResources, str] = {}

    def close(self) -> None:
        while self._workers:
            ray.kill(self._workers.popitem()[1].actor)

    def count_workers(self) -> int:
        return max(1, len(set(list_worker_resources(self._use_gpus)) - self._exclusion_reasons.keys()))

    def broadcast_data(self, study_data: StudyData) -> None:
        self._study_data_ref = ray.put(study_data)

    def run_tasks[Item, T](
        self,
        items: Sequence[Item],
        create_task: Callable[[Item], Task[T]],
        on_message: MessageCallback,
        affinity_key: AffinityKey[Item] = id,
    ) -> Iterator[tuple[Item, T | Failure]]:
        pending_indices, failure_counts = list(range(len(items))), Counter[int]()
        keys = [affinity_key(item) for item in items]
        while pending_indices or any(worker.task_index is not None for worker in self._workers.values()):
            self._start_missing_workers()
            for worker in self._workers.values():
                if pending_indices and worker.pending_call is None:
                    # Tasks with this worker's key come first, and tasks with another worker's key last.
                    priorities = {other.affinity_key: 1 for other in self._workers.values()}
                    priorities[worker.affinity_key] = -1
                    worker.task_index = min(pending_indices, key=lambda index: priorities.get(keys[index], 0))
                    worker.affinity_key = keys[worker.task_index]
                    pending_indices.remove(worker.task_index)
                    self._submit_task(worker, create_task(items[worker.task_index]))
            for resources, worker in self._wait_for_replies():
                task_index = worker.task_index
                try:
                    reply = ray.get(worker.pending_call)
                except RayError as error:
                    self._remove_worker(resources, error)
                    if task_index is None:
                        continue
                    if resources not in self._exclusion_reasons:
                        failure_counts[task_index] += 1
                    if failure_counts[task_index] < _MAX_WORKER_FAILURES:
                        pending_indices.insert(0, task_index)
                    else:
                        cause = (
                            f"The task's Ray worker exited {_MAX_WORKER_FAILURES} times, possibly out of memory. "
                            "Reduce memory_gb."
                        )
                        yield items[task_index], Failure("lost", cause, str(error))
                    continue
                if task_index is None:
                    worker.pending_call = None
                    continue
                for message in reply.messages:
                    on_message(message)
                if reply.is_done:
                    worker.pending_call = worker.task_index = None
                    yield items[task_index], reply.result
                else:
                    worker.pending_call = worker.actor.poll_task.remote()

    def _submit_task(self, worker: _WorkerHandle, task: Task[Any]) -> None:
        study_data_ref = None if worker.has_study_data else self._study_data_ref
        worker.pending_call = worker.actor.submit_task.remote(task, study_data_ref)
        worker.has_study_data = self._study_data_ref is not None

    def _wait_for_replies(self) -> list[tuple[WorkerResources, _WorkerHandle]]:
        """Wait up to `_POLL_INTERVAL_SECONDS` for one reply, and return every worker whose reply is ready."""
        calls = [worker.pending_call for worker in self._workers.values() if worker.pending_call is not None]
        ray.wait(calls, timeout=_POLL_INTERVAL_SECONDS)
        ready_calls, _ = ray.wait(calls, num_returns=len(calls), timeout=0)
        return [
            (resources, worker)
            for resources, worker in self._workers.items()
            if worker.pending_call is not None and worker.pending_call in ready_calls
        ]

    def _start_missing_workers(self) -> None:
        if self._workers:
            available = list_worker_resources(self._use_gpus)
        else:
            available = wait_for_worker_resources(self._use_gpus, self._progress)
        for resources in available:
            if resources not in self._workers and resources not in self._exclusion_reasons:
                actor: Any = ray.remote(RayWorker).options(**resources.actor_options).remote()
                self._workers[resources] = _WorkerHandle(actor, actor.set_up.remote(*self._setup_arguments))
        if not self._workers:
            reason = self._exclusion_reasons[available[0]]
            raise InputError(f"No worker of the Ray cluster can run the study. {reason}")

    def _remove_worker(self, resources: WorkerResources, error: RayError) -> None:
        """Kill the worker on `resources`, and exclude it if it raised or repeatedly failed to start.

        A task that raises indicates a faulty machine, because errors of the trial are returned as a `Failure`.
        """
        worker = self._workers.pop(resources)
        ray.kill(worker.actor)
        if worker.task_index is None:
            self._startup_failure_counts[resources] += 1
        if isinstance(error, RayTaskError) or self._startup_failure_counts[resources] >= _MAX_WORKER_FAILURES:
            reason = self._exclusion_reasons[resources] = (
                f"On {resources.hostname}: {summarize_ray_error(error)}"
            )
            self._progress(Event("note", 0, 1, note=f"A Ray worker was excluded. {reason}"))
        elif worker.task_index is not None:
            self._progress(
                Event("note", 0, 1, note=f"A Ray worker on {resources.hostname} exited unexpectedly.")
            )
