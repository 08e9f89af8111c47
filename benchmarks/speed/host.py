"""The host's share of a training step, which limits a GPU. It is measured on the meta device, without a GPU."""

from collections import Counter
from statistics import median

from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from mioe_engine import Study
from mioe_engine.engines.replay.engine import ReplayEngine
from mioe_engine.study.trial_grid import plan_trials

from .models import load_benchmark_model
from .options import DatasetOption, ModelOption
from .output import print_paragraph, print_table
from .timing import time_interleaved
from .training_step import EIGHT_LAYERS, SOLO_REPLAY, create_replay_factory
from .workloads import AXIOM, CATALOGUE, build_pair_workload, format_token_counts

_CACHE_BYTES = 2**33


class OperatorCounter(TorchDispatchMode):
    """Counts the operators that read or create a tensor on the meta device."""

    def __init__(self) -> None:
        super().__init__()
        self.counts: Counter[str] = Counter()

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = operation(*args, **kwargs or {})
        if any(isinstance(leaf, Tensor) and leaf.is_meta for leaf in tree_leaves((args, result))):
            self.counts["views" if operation.is_view else "kernels"] += 1
        return result


def benchmark_host(
    model: ModelOption = "shape:Qwen3-8B",
    layers: str = EIGHT_LAYERS,
    rank: int = 2048,
    batch_size: int = 128,
    rounds: int = 3,
    dataset: DatasetOption = None,
) -> None:
    """Count the operators and time the host for each trial's step, alone and in one shared pass.

    A meta tensor has no values, so a step that synchronized to read one would raise an error.
    """
    workload = build_pair_workload(load_benchmark_model(model, "bfloat16", "meta"), CATALOGUE, dataset)
    study = Study(layers=layers, rank=rank, controls=False)
    trials, batches = (
        plan_trials(study, workload.model.info, [AXIOM]),
        workload.sample_batches(rounds, batch_size),
    )
    print_paragraph(f"### Host cost per trial, on {batch_size} pairs. {format_token_counts(batches[0])}.")
    engine = ReplayEngine(
        workload.model, [trial.layers[0] for trial in trials], _CACHE_BYTES, segment_bytes=_CACHE_BYTES
    )
    job_factories = {
        SOLO_REPLAY: create_replay_factory(engine, study, trials, is_shared=False),
        f"replay, {len(trials)} trials a pass": create_replay_factory(engine, study, trials),
    }
    time_interleaved(job_factories, batches[:1])  # Warm-up.
    rows = []
    for name, durations in time_interleaved(job_factories, batches).items():
        job = job_factories[name](batches[0])
        with OperatorCounter() as counter:
            job.function()
        rows.append(
            {
                "": name,
                "Operators": f"{counter.counts.total() / len(trials):,.0f}",
                "Without views": f"{counter.counts['kernels'] / len(trials):,.0f}",
                "Host time, ms": f"{1000 * median(durations) / len(trials):,.1f}",
            }
        )
    print_table(rows)
