"""Engine construction."""

import os
from collections.abc import Collection

from mioe_engine.config.study import Study
from mioe_engine.core.types import DEFAULT_SITE, Component
from mioe_engine.engines.base import Engine
from mioe_engine.engines.general_engine import GeneralEngine
from mioe_engine.engines.replay.engine import ReplayEngine
from mioe_engine.engines.routes import select_route
from mioe_engine.models.loading import LanguageModel
from mioe_engine.models.memory_budget import compute_memory_budget

# Replay keeps what a training step reads in a second cache, where a token needs a fraction of a slot's memory.
_SEGMENT_CACHE_FRACTION = 1 / 4
# For 16-bit matmuls on a CPU, oneDNN and torch each cache a kernel for up to 1,024 shapes, outside the memory budget.
# Every row count is a new shape. The variables are read at the first such matmul.
_KERNEL_CACHE_VARIABLES = ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY")
_MAX_CACHED_KERNELS = 16


def create_engine(
    study: Study,
    model: LanguageModel,
    layers: Collection[int],
    components: Collection[Component] = (DEFAULT_SITE.component,),
) -> Engine:
    """Create the engine that `study` selects. `layers` and `components` must include all that will be patched."""
    if model.device.type == "cpu" and study.memory_gb:
        for name in _KERNEL_CACHE_VARIABLES:
            os.environ.setdefault(name, str(_MAX_CACHED_KERNELS))
        # CPU weights can be memory-mapped, and are not resident until they are first read.
        for weight in model.network.parameters():
            weight.sum()
    engine_name = select_route(study, model.info, model.network.config).engine
    budget = compute_memory_budget(study, model.device)
    if engine_name == "pyvene":
        from mioe_engine.engines.pyvene_engine import PyveneEngine  # Importing pyvene is slow.

        return PyveneEngine(model, budget.activation_bytes + budget.cache_bytes)
    if engine_name == "general":
        return GeneralEngine(
            model, layers, budget.cache_bytes, components=components, activation_bytes=budget.activation_bytes
        )
    segment_bytes = int(budget.cache_bytes * _SEGMENT_CACHE_FRACTION)
    return ReplayEngine(
        model,
        layers,
        budget.cache_bytes - segment_bytes,
        components=components,
        segment_bytes=segment_bytes,
        spill_bytes=budget.spill_bytes,
        activation_bytes=budget.activation_bytes,
    )
