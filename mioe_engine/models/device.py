"""Device, dtype and default model selection. torch is imported only where the machine may have an accelerator."""

import logging
import os
import sys
from functools import cache
from importlib.metadata import version
from itertools import filterfalse
from pathlib import Path
from typing import TYPE_CHECKING

from mioe_engine.models.host_memory import read_host_memory
from mioe_ontologies.errors import ConfigError

if TYPE_CHECKING:
    import torch

type Device = torch.device | str

GIGABYTE = 10**9

# Accelerator memory that each model needs for its weights, its activation cache and its gradients.
_QWEN3_REQUIRED_GB = {"Qwen/Qwen3-8B": 38, "Qwen/Qwen3-4B": 20, "Qwen/Qwen3-1.7B": 10}
_SMALLEST_QWEN3 = "Qwen/Qwen3-0.6B"
_CPU_FEATURES = {"bfloat16": ("avx512_bf16", "amx_bf16"), "float16": ("avx512_fp16", "amx_fp16")}
_CPU_INFO_PATH = Path("/proc/cpuinfo")
_GPU_DRIVER_PATHS = ("/dev/nvidiactl", "/proc/driver/nvidia", "/dev/nvmap", "/dev/dxg", "/dev/kfd")
"""On Linux, one of these exists if there is a driver for NVIDIA, Jetson, WSL or AMD GPUs."""
_CUDA_REMEDY = "Check that the card is free, and that this build of torch supports the card and its driver"

_logger = logging.getLogger(__name__)


def select_device(name: str) -> str:
    """Return the device `name`. "auto" selects the first usable CUDA device, then MPS, then the CPU."""
    if name == "cpu":
        return name
    cuda_names, other_names = _list_cuda_names(), ["mps", "cpu"] if _has_mps() else ["cpu"]
    if name == "auto":
        if note := explain_cuda_fallback():
            _log_once(note)
        return next(filterfalse(_probe_cuda_device, cuda_names), other_names[0])
    resolved_name = "cuda:0" if name == "cuda" else name
    if resolved_name not in cuda_names + other_names:
        raise ConfigError(
            f"This machine has no device {name!r}. Set device to one of: {', '.join(cuda_names + other_names)}."
        )
    if resolved_name in cuda_names and (cause := _probe_cuda_device(resolved_name)):
        raise ConfigError(
            f"device is {name!r}, which torch {version('torch')} cannot use: {cause}. {_CUDA_REMEDY}, "
            "or set device to cpu."
        )
    return resolved_name


def explain_cuda_fallback() -> str | None:
    """Return why "auto" selects the CPU on a machine with CUDA devices. None if it has none, or one is usable."""
    cuda_names = _list_cuda_names()
    if not cuda_names or not all(map(_probe_cuda_device, cuda_names)):
        return None
    return (
        f"Using the CPU, because torch {version('torch')} cannot use {cuda_names[0]}: "
        f"{_probe_cuda_device(cuda_names[0])}. {_CUDA_REMEDY}."
    )


def _list_cuda_names() -> list[str]:
    if sys.platform == "linux" and not any(map(os.path.exists, _GPU_DRIVER_PATHS)):
        return []
    import torch

    return [f"cuda:{index}" for index in range(torch.cuda.device_count())]


def _has_mps() -> bool:
    if sys.platform != "darwin":
        return False
    import torch

    return torch.backends.mps.is_available()


def _probe_cuda_device(name: str) -> str | None:
    """Run a kernel on the device `name`, and return the error message if that fails.

    `device_count` asks NVML, which also counts a card that is too old, is busy or has an outdated driver.
    """
    import torch

    try:
        torch.ones(1, device=name).add(1).item()
    except (RuntimeError, AssertionError, torch.cuda.DeferredCudaCallError) as error:
        return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
    return None


@cache
def _log_once(message: str) -> None:
    _logger.warning(message)


def select_dtype(name: str, device: Device) -> str:
    """Resolve the dtype "auto" to bfloat16 if `device` supports it natively, and otherwise to float32.

    Emulated bfloat16 is several times slower than float32.
    """
    if name != "auto":
        return name
    return "bfloat16" if supports_native_dtype("bfloat16", device) else "float32"


@cache
def supports_native_dtype(dtype: torch.dtype | str, device: Device) -> bool:
    """Return whether `device` multiplies in `dtype` without emulation."""
    name, device_type = str(dtype).removeprefix("torch."), get_device_type(device)
    if name not in _CPU_FEATURES:
        return True
    if device_type == "cpu" and _CPU_INFO_PATH.is_file():
        return not set(_CPU_INFO_PATH.read_text().split()).isdisjoint(_CPU_FEATURES[name])
    import torch

    if device_type == "cuda":
        return name == "float16" or torch.cuda.is_bf16_supported(including_emulation=False)
    if device_type == "mps":
        return name == "float16" or torch.backends.mps.is_macos_or_newer(14, 0)
    return any(torch.cpu.get_capabilities().get(feature) for feature in _CPU_FEATURES[name])


def get_device_type(device: Device) -> str:
    return str(device).partition(":")[0]


def select_default_model(device: Device) -> str:
    """Return the largest Qwen3 that fits the free memory. A CPU gets the smallest, because its limit is time."""
    free_bytes = 0 if get_device_type(device) == "cpu" else get_free_bytes(device)
    return next(
        (name for name, required_gb in _QWEN3_REQUIRED_GB.items() if free_bytes >= required_gb * GIGABYTE),
        _SMALLEST_QWEN3,
    )


def copy_to_device(tensor: torch.Tensor, device: torch.device) -> torch.Tensor:
    """Copy the CPU `tensor` to `device`. A CUDA copy is non-blocking, so it does not wait for queued kernels."""
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor.to(device)


def get_free_bytes(device: Device) -> int:
    if get_device_type(device) not in ("cuda", "mps"):
        return read_host_memory().free_bytes
    import torch

    if get_device_type(device) == "mps":  # MPS shares the host's memory with other processes.
        unused_bytes = torch.mps.recommended_max_memory() - torch.mps.driver_allocated_memory()
        return min(read_host_memory().free_bytes, unused_bytes)
    # Memory that torch has reserved but not allocated, such as a previous study's cache, is reusable.
    reusable_bytes = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return torch.cuda.mem_get_info(device)[0] + reusable_bytes


def get_total_bytes(device: Device) -> int:
    """Return the memory that `device` has for this process if no other process uses it."""
    if get_device_type(device) not in ("cuda", "mps"):
        return read_host_memory().limit_bytes
    import torch

    is_mps = get_device_type(device) == "mps"
    return torch.mps.recommended_max_memory() if is_mps else torch.cuda.mem_get_info(device)[1]
