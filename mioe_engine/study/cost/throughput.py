"""A short benchmark of a device's matrix multiplications. On a CPU it uses NumPy, so that torch is not imported."""

from collections.abc import Callable
from time import perf_counter

import numpy as np

from mioe_engine.models.device import supports_native_dtype

_ROW_COUNT = 256
_MATRIX_COUNT = 4
"""Enough distinct matrices that none stays in the CPU cache."""
_CPU_REPEATS, _ACCELERATOR_REPEATS = 3, 128
"""An idle accelerator takes a while to reach its full clock speed. The CPU has been busy with the checks."""
_NATIVE_HALF_SPEEDUP = 2
"""The assumed gain over float32 of a CPU's 16-bit instructions, which NumPy cannot use."""


def measure_throughput(width: int, dtype: str, device: str) -> float:
    """Return the best FLOPs per second of linear layers with `width` inputs, in `dtype` on `device`."""
    if device != "cpu":
        return _measure_accelerator(width, dtype, device)
    weights = np.ones((_MATRIX_COUNT, min(3 * width, 2**19 // width + 1), width), np.float32)
    inputs = np.ones((_ROW_COUNT, width), np.float32)
    throughput = _time_products(lambda: [inputs @ weight.T for weight in weights], weights.size, _CPU_REPEATS)
    is_faster = dtype != "float32" and supports_native_dtype(dtype, device)
    return throughput * _NATIVE_HALF_SPEEDUP if is_faster else throughput


def _measure_accelerator(width: int, dtype: str, device: str) -> float:
    import torch

    shape = (_MATRIX_COUNT, min(3 * width, 2**26 // width), width)
    weights = torch.ones(shape, dtype=getattr(torch, dtype), device=device)
    inputs = weights.new_ones(_ROW_COUNT, width)
    return _time_products(
        lambda: [inputs @ weight.T for weight in weights][-1][0, 0].item(),  # `item` synchronizes the device.
        weights.numel(),
        _ACCELERATOR_REPEATS,
    )


def _time_products(multiply: Callable[[], object], weight_count: int, repeat_count: int) -> float:
    durations = []
    for _ in range(repeat_count):
        start_time = perf_counter()
        multiply()
        durations.append(perf_counter() - start_time)
    return 2 * _ROW_COUNT * weight_count / min(durations)
