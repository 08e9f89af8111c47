"""Interleaved timing of implementations, and measurement of their matmul time."""

import resource
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from .output import print_paragraph, print_table

REPLAY, MATMULS_ONLY = "replay", "replay, matmuls only"
_MATMUL_OPERATORS = {"mm", "addmm", "bmm", "baddbmm"}


@dataclass
class Stopwatch:
    """Accumulates elapsed time. With `profile`, it also accumulates the time in matmuls, excluding fused attention."""

    profile: bool = False
    seconds: float = 0.0
    matmul_seconds: float = 0.0

    @contextmanager
    def measure(self, scale_factor: float = 1.0) -> Iterator[None]:
        with torch.profiler.profile() if self.profile else nullcontext() as profiler:
            start_time = _read_clock()
            yield
            self.seconds += scale_factor * (_read_clock() - start_time)
        if profiler:
            events = [
                event for event in profiler.events() if event.name.partition("::")[2] in _MATMUL_OPERATORS
            ]
            device_microseconds = sum(event.self_device_time_total for event in events)
            cpu_microseconds = sum(event.self_cpu_time_total for event in events)
            self.matmul_seconds += scale_factor * (device_microseconds or cpu_microseconds) / 1e6


@dataclass(frozen=True)
class Job:
    function: Callable[..., Any]
    scale_factor: float = 1.0
    """The size of the full task divided by the size of the sample that `function` processes."""

    def measure(self, profile: bool = False) -> Stopwatch:
        stopwatch = Stopwatch(profile)
        with stopwatch.measure(self.scale_factor):
            self.function()
        return stopwatch

    def measure_matmul_fraction(self) -> float:
        stopwatch = self.measure(profile=True)
        return stopwatch.matmul_seconds / stopwatch.seconds


JobFactory = Callable[[Any], Job]
"""Sets up one implementation for a list of prompts or pairs. Only the returned job is timed."""


def measure_seconds(function: Callable[[], object]) -> float:
    return Job(function).measure().seconds


def _read_clock() -> float:
    if torch.accelerator.is_available():
        torch.accelerator.synchronize()
    return time.perf_counter()


def get_peak_bytes(device: torch.device) -> int:
    """Return this process's peak reserved memory if `device` is CUDA, and otherwise its peak resident size."""
    if device.type == "cuda":
        return torch.cuda.max_memory_reserved(device)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


class MatmulRecorder(TorchDispatchMode):
    """Records every matmul, so that they can be rerun without the operations between them.

    Weights are the original tensors, so they are read from main memory as before. Activations with the same shape and
    layout share one tensor, so they stay in the CPU cache, as newly computed activations would.
    """

    def __init__(self) -> None:
        super().__init__()
        self.calls: list[tuple[Any, Any, Any]] = []
        self._activation_addresses: set[int] = set()
        self._shared_activations: dict[object, Tensor] = {}

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if operation.overloadpacket.__name__ in _MATMUL_OPERATORS:
            self.calls.append((operation, *tree_map_only(Tensor, self._deduplicate_operand, (args, kwargs))))
        result = operation(*args, **kwargs)
        self._activation_addresses |= _get_storage_addresses(result) - _get_storage_addresses((args, kwargs))
        return result

    def _deduplicate_operand(self, tensor: Tensor) -> Tensor:
        if self._activation_addresses.isdisjoint(_get_storage_addresses(tensor)):
            return tensor
        return self._shared_activations.setdefault((tensor.shape, tensor.stride(), tensor.dtype), tensor)

    @torch.no_grad()
    def rerun_matmuls(self) -> None:
        for operation, args, kwargs in self.calls:
            operation(*args, **kwargs)


def _get_storage_addresses(values: object) -> set[int]:
    tensors = (leaf for leaf in tree_leaves(values) if isinstance(leaf, Tensor) and not leaf.is_mkldnn)
    return {tensor.untyped_storage().data_ptr() for tensor in tensors}


def restrict_to_matmuls(job_factory: JobFactory) -> JobFactory:
    """Wrap `job_factory` so that jobs run only their matmuls. No other factory may share a cache that they fill."""

    def create_job(items: Any) -> Job:
        job = job_factory(items)
        with MatmulRecorder() as recorder:
            job.function()
        return Job(recorder.rerun_matmuls, job.scale_factor)

    return create_job


def add_warmup(job_factory: JobFactory) -> JobFactory:
    """Run each job once untimed. cuDNN builds a plan for each new shape, a cost that a long trial amortizes."""

    def create_job(items: Any) -> Job:
        job = job_factory(items)
        job.function()
        return job

    return create_job


def scale_jobs(job_factory: JobFactory, scale_factor: float) -> JobFactory:
    return lambda items: replace(job_factory(items), scale_factor=scale_factor)


def time_interleaved(
    job_factories: Mapping[str, JobFactory], rounds: Iterable[Any]
) -> dict[str, list[float]]:
    """Return each implementation's seconds in each round. Interleaving exposes all of them to the same system load."""
    timings = defaultdict(list)
    for items in rounds:
        for name, job_factory in job_factories.items():
            timings[name].append(job_factory(items).measure().seconds)
    return timings


def compare_timings(
    job_factories: Mapping[str, JobFactory], rounds: Sequence[Sequence[Any]], profile: bool = True
) -> None:
    """Print each implementation's time and its ratio to `REPLAY`, after a warm-up on two items."""
    time_interleaved(job_factories, [rounds[0][:2]])
    timings = time_interleaved(job_factories, rounds)

    def compute_median_ratio(numerator: str, denominator: str) -> float:
        pairs = zip(timings[numerator], timings[denominator], strict=True)
        return statistics.median(left / right for left, right in pairs)

    rows = []
    for name, durations in timings.items():
        row = {
            "": name,
            "Seconds": f"{statistics.median(durations):.3f}",
            "Range": f"{min(durations):.3f}–{max(durations):.3f}",
            "× replay": f"{compute_median_ratio(name, REPLAY):.2f}",
        }
        if profile and name != MATMULS_ONLY:
            row["Time in matmuls"] = f"{job_factories[name](rounds[0]).measure_matmul_fraction():.0%}"
        rows.append(row)
    print_table(rows)
    if MATMULS_ONLY in timings:
        print_paragraph(
            f"Replay takes {compute_median_ratio(REPLAY, MATMULS_ONLY):.2f}× the time of its matmuls."
        )
