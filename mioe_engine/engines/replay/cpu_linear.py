"""Faster linear layers for a frozen model on a CPU, for passes with few rows.

`use_cpu_linear` replaces `forward` on `nn.Linear` instances, by setting an instance attribute that shadows the
method. It removes the attribute on exit. The class, its subclasses and module hooks are unaffected. The override is
not reentrant or thread-safe, and computes no gradient for the weights.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, pad

from mioe_engine.models.device import supports_native_dtype

# From this row count, the standard operand order is equally fast. MKL has other kernels for Intel's CPUs.
_STANDARD_ORDER_MIN_ROWS = 48 if "Intel" in torch.cpu.get_capabilities().get("cpu_name", "") else 512
# BLAS processes rows in tiles of this size, and is slow on a partial tile.
_TILE_ROWS = 16
# The number of weights to convert to float32 at once, so that they stay in the CPU cache.
_WEIGHT_CHUNK_SIZE = 2**21


@contextmanager
def use_cpu_linear(*networks: nn.Module, is_forced: bool = False) -> Iterator[None]:
    """Replace `forward` on each `nn.Linear` instance in `networks` until the context exits.

    Unless `is_forced`, this does nothing on a device where it would not be faster. The backward pass of a forward
    pass in the context uses the same operand order, even after the exit.
    """
    is_enabled = is_forced or (networks and _should_override_linear(next(networks[0].parameters())))
    layers = [
        module
        for network in networks
        if is_enabled
        for module in network.modules()
        if type(module) is nn.Linear
    ]
    for layer in layers:
        vars(layer)["forward"] = partial(_apply_linear, layer)
    try:
        yield
    finally:
        for layer in layers:
            vars(layer).pop("forward", None)


def count_padding_rows(row_count: int, reference: Tensor) -> int:
    """Return how many rows to append to a pass of `row_count` rows, so that its matmuls need no padding.

    `reference` is any tensor with the dtype and device of the pass.
    """
    is_weight_first = _should_override_linear(reference) and not _prefers_standard_order(
        row_count, reference.dtype
    )
    return -row_count % _TILE_ROWS if is_weight_first and row_count > _TILE_ROWS // 2 else 0


def _prefers_standard_order(row_count: int, dtype: torch.dtype) -> bool:
    return dtype == torch.float32 and row_count >= _STANDARD_ORDER_MIN_ROWS


def _should_override_linear(weight: Tensor) -> bool:
    if weight.dtype == torch.float32:
        return weight.is_cpu and torch.get_num_threads() > 1
    return weight.is_cpu and not supports_native_dtype(weight.dtype, weight.device)


def _apply_linear(layer: nn.Linear, inputs: Tensor) -> Tensor:
    if _prefers_standard_order(inputs.numel() // layer.in_features, inputs.dtype):
        return linear(inputs, layer.weight, layer.bias)
    outputs: Tensor = _WeightFirstMatmul.apply(inputs, layer.weight)
    return outputs if layer.bias is None else outputs + layer.bias


class _WeightFirstMatmul(torch.autograd.Function):
    """A matmul whose backward pass also takes the weight first. Autograd's default uses the slow operand order."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor) -> Tensor:
        ctx.weight = weight
        return _multiply_weight_first(weight, inputs)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return _multiply_weight_first(ctx.weight.T, gradient), None


def _multiply_weight_first(weight: Tensor, inputs: Tensor) -> Tensor:
    """Compute `inputs @ weight.T` as `(weight @ inputs.T).T`, so that threads partition `weight`, not the few rows."""
    columns = inputs.reshape(-1, weight.shape[1]).T
    row_count = columns.shape[1]
    is_decoding_step = row_count <= _TILE_ROWS // 2 and weight.is_contiguous()
    if row_count % _TILE_ROWS and not is_decoding_step:
        columns = pad(columns, (0, -row_count % _TILE_ROWS))
    if weight.dtype == torch.float32:
        product = weight @ columns
    else:
        # Converting to float32 in chunks is several times faster than emulating the 16-bit dtype.
        columns, chunks = (
            columns.float(),
            weight.split(max(_TILE_ROWS, _WEIGHT_CHUNK_SIZE // weight.shape[1])),
        )
        product = torch.cat([(chunk.float() @ columns).to(weight.dtype) for chunk in chunks])
    return product[:, :row_count].T.unflatten(0, inputs.shape[:-1]) if inputs.ndim > 1 else product[:, 0]
