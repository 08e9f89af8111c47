"""Division of the available memory between the activation cache and the forward and backward passes."""

import shutil
import tempfile
from dataclasses import dataclass
from typing import TYPE_CHECKING

import psutil

from mioe_engine.config.study import Study
from mioe_engine.models.device import GIGABYTE, get_free_bytes
from mioe_ontologies.errors import ConfigError

if TYPE_CHECKING:
    import torch

# Without `memory_gb` or `cache_gb`, a quarter of the free memory is left for other processes.
_DEFAULT_FREE_MEMORY_FRACTION = 3 / 4
_DEFAULT_CACHE_FRACTION = 2 / 3
_MAX_CACHE_FRACTION = 0.9
_CUDA_CONTEXT_BYTES = 6 * 10**8
# Library code becomes resident only when it first runs.
_NONRESIDENT_CODE_BYTES = 5 * 10**7


@dataclass(frozen=True)
class MemoryBudget:
    """Memory limits, in bytes."""

    cache_bytes: int
    activation_bytes: int
    """For the activations of one pass, and for the patches and their optimizer state."""
    spill_bytes: int
    """Disk space for entries that are evicted from the cache."""


def compute_memory_budget(study: Study, device: torch.device | str, unloaded_bytes: int = 0) -> MemoryBudget:
    """Divide the free memory of `device`, after subtracting `unloaded_bytes` for weights that are not loaded yet."""
    unloaded_bytes += study.sae_memory_bytes
    free_bytes = max(0, get_free_bytes(device) - unloaded_bytes)
    if study.memory_gb:
        used_bytes = _get_used_bytes(device) + unloaded_bytes
        if used_bytes >= study.memory_gb * GIGABYTE:
            raise ConfigError(
                f"The model{', its SAEs' if study.sae_memory_bytes else ''} and its libraries need "
                f"{used_bytes / GIGABYTE:.1f} GB, but memory_gb is "
                f"{study.memory_gb:g}. Increase memory_gb, or use --dtype bfloat16 or a smaller model."
            )
        free_bytes = min(free_bytes, int(study.memory_gb * GIGABYTE) - used_bytes)
    elif not study.cache_gb:
        free_bytes = int(free_bytes * _DEFAULT_FREE_MEMORY_FRACTION)
    requested_bytes = study.cache_gb * GIGABYTE if study.cache_gb else free_bytes * _DEFAULT_CACHE_FRACTION
    cache_bytes = int(min(requested_bytes, free_bytes * _MAX_CACHE_FRACTION))
    return MemoryBudget(cache_bytes, free_bytes - cache_bytes, _compute_spill_bytes(study, device))


def _compute_spill_bytes(study: Study, device: torch.device | str) -> int:
    if study.spill_gb is not None:
        return int(study.spill_gb * GIGABYTE)
    # One token of Qwen3-8B costs 16 GFLOP to recompute or 155 kB to read. On a GPU, recomputing should be faster.
    return 0 if str(device).startswith("cuda") else shutil.disk_usage(tempfile.gettempdir()).free // 2


def _get_used_bytes(device: torch.device | str) -> int:
    if not str(device).startswith(("cuda", "mps")):
        return int(psutil.Process().memory_info().rss) + _NONRESIDENT_CODE_BYTES
    import torch

    if str(device).startswith("mps"):
        return torch.mps.driver_allocated_memory()
    return torch.cuda.memory_allocated(device) + _CUDA_CONTEXT_BYTES
