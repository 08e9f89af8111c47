"""Runtime as FLOPs divided by measured throughput, and peak memory as a sum. No model weights are loaded."""

import math
import sys
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mioe_engine.core.types import ModelInfo, Trial
from mioe_engine.models.check_tokenizer import load_check_tokenizer
from mioe_engine.models.memory_budget import compute_memory_budget
from mioe_engine.models.standard_config import ModelShape, read_standard_config
from mioe_engine.storage.entailment_store import EntailmentStore
from mioe_engine.storage.search_store import SearchStore
from mioe_engine.storage.study_store import StudyStore
from mioe_engine.study.cost.schedule import forecast_schedule
from mioe_engine.study.cost.throughput import measure_throughput
from mioe_engine.study.cost.workload import Workload, WorkloadCounter
from mioe_engine.study.plan import StudyPlan

_MATMUL_TIME_FRACTION = 0.6
"""The approximate fraction of a study's runtime that is spent in matrix multiplications, on a CPU."""
_PROCESS_BYTES = 1e9
"""The approximate memory of the interpreter, the libraries and the prompts."""
_TORCH_BYTES = 7 * 10**8
"""The part of `_PROCESS_BYTES` that importing torch and transformers adds."""


@dataclass(frozen=True)
class CostEstimate:
    """A rough forecast. It omits fitting the methods themselves, and recomputing evicted activations."""

    seconds: float
    memory_bytes: int
    """The peak on the study's device."""
    flops: float = 0
    """The floating-point operations in the model's linear layers and in published SAEs."""


def estimate(plan: StudyPlan, studies: Path | str | None = None, *, tokenizer: Any = None) -> CostEstimate:
    """Roughly estimate the cost of running `plan`. Trials already finished under `studies` are not counted.

    `tokenizer` is the model's, if it is loaded already.
    """
    finished: Collection[Trial] = ()
    dropped: Collection[Trial] = ()
    has_entailment = False
    if studies and (path := Path(studies, plan.id)).is_dir():
        finished, dropped = (
            set(StudyStore(path).list_finished_trials()),
            SearchStore(path).read_drops(plan.trials),
        )
        has_entailment = bool(EntailmentStore(path).read_plan())
    trials = [trial for trial in plan.trials if trial not in finished and trial not in dropped]
    needs_entailment = plan.study.entailment and bool(trials or not has_entailment)
    if not (trials or needs_entailment):
        return CostEstimate(0.0, 0)
    model = plan.model
    tokenizer = tokenizer or load_check_tokenizer(model, plan.study.chat)
    counter = WorkloadCounter(plan, forecast_schedule(plan, dropped), tokenizer)
    if trials:
        counter.add_clean_runs(include_filter=not finished)
        counter.add_trials(trials)
    if needs_entailment:
        counter.add_entailment()
    workload = counter.workload
    config = read_standard_config(model.name, model.revision)
    shape = config.compute_shape() if config else trace_model_shape(model, plan.engine)
    flops = 2 * workload.block_tokens * shape.block_parameter_count
    flops += 2 * (workload.head_tokens * shape.head_parameter_count + workload.sae_latents * model.width)
    seconds = flops / (_MATMUL_TIME_FRACTION * measure_throughput(model.width, model.dtype, model.device))
    return CostEstimate(seconds, _sum_memory_bytes(plan, trials, shape, workload), flops)


def trace_model_shape(model: ModelInfo, engine: str) -> ModelShape:
    """Return the shape of any `model`, from a network on the meta device. This imports torch."""
    from mioe_engine.engines.block_stack import create_meta_network, measure_block_size
    from mioe_engine.engines.replay.compatibility import trace_replay_layout
    from mioe_engine.models.config import load_model_config

    network = create_meta_network(load_model_config(model.name, model.revision))
    return ModelShape(
        network.num_parameters(),
        network.get_output_embeddings().weight.numel(),
        *measure_block_size(network),
        key_width=math.prod(trace_replay_layout(network).key_shape) if engine == "replay" else 0,
    )


def _sum_memory_bytes(plan: StudyPlan, trials: list[Trial], shape: ModelShape, workload: Workload) -> int:
    """Sum the memory of the process, the weights, published SAEs, one training batch's activations and the cache."""
    model = plan.model
    item_bytes = 4 if model.dtype == "float32" else 2
    weight_bytes = item_bytes * shape.parameter_count
    library_bytes = 0 if "torch" in sys.modules else _TORCH_BYTES
    budget = compute_memory_budget(plan.study, model.device, weight_bytes + library_bytes)
    activation_bytes = min(
        budget.activation_bytes, workload.peak_block_tokens * shape.block_activation_width * item_bytes
    )
    token_size = model.width  # Each engine caches at least one vector for each token.
    if plan.engine == "replay":
        # A patch of a sublayer also needs its block's input.
        points = {(layer, trial.component) for trial in trials for layer in trial.layers}
        vector_count = sum(1 if component == "residual" else 2 for _, component in points)
        token_size += 2 * model.layers * shape.key_width + vector_count * model.width
    cache_bytes = min(budget.cache_bytes, workload.cached_tokens * token_size * item_bytes)
    if plan.engine == "replay" and model.device != "cpu":  # Only a CPU commits the cache's pages lazily.
        cache_bytes = budget.cache_bytes
    return int(_PROCESS_BYTES + weight_bytes + plan.study.sae_memory_bytes + activation_bytes + cache_bytes)
