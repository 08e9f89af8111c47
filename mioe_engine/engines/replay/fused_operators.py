"""Equivalents of two standard operators, which transformers composes from many passes over the activations.

An operator is replaced only if both versions agree on random inputs, so a family's variant keeps its own code.
"""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import rms_norm

_ROTARY_FUNCTION = "apply_rotary_pos_emb"


class FusedOperators:
    def __init__(self, blocks: list[nn.Module]) -> None:
        """Find the RMS normalizations of `blocks`, and the rotary embedding in the Python module that defines them."""
        self._overrides: list[tuple[dict[str, Any], str, Callable[..., Any]]] = [
            (vars(module), "forward", partial(_apply_rms_norm, module.get_parameter("weight"), epsilon))
            for block in blocks
            for module in block.modules()
            if (epsilon := _find_rms_norm_epsilon(module))
        ]
        namespace = vars(sys.modules[type(blocks[0]).__module__])
        if (rotary := namespace.get(_ROTARY_FUNCTION)) and _is_standard_rotary(rotary):
            self._overrides.append((namespace, _ROTARY_FUNCTION, partial(_apply_rotary, rotary)))

    @contextmanager
    def override_operators(self) -> Iterator[None]:
        """Replace the operators until the context exits. Like `use_cpu_linear`, this is not thread-safe."""
        originals = [namespace.get(name) for namespace, name, _ in self._overrides]
        for namespace, name, function in self._overrides:
            namespace[name] = function
        try:
            yield
        finally:
            for (namespace, name, _), original in zip(self._overrides, originals, strict=True):
                if original is None:
                    del namespace[name]
                else:
                    namespace[name] = original


def _create_probe(*shape: int) -> Tensor:
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape)), device="cpu")


def _has_equal_outputs(reference: Callable[[], Tensor], replacement: Callable[[], Tensor]) -> bool:
    try:
        return torch.allclose(replacement(), reference(), atol=1e-5)
    # A variant can also take other arguments or shapes.
    except RuntimeError, TypeError, IndexError, ValueError:
        return False


def _find_rms_norm_epsilon(module: nn.Module) -> float | None:
    """Return the epsilon of `module` if it computes `rms_norm` with its own weight, and otherwise None."""
    epsilon: float | None = getattr(module, "variance_epsilon", None)
    weight = getattr(module, "weight", None)
    if not isinstance(epsilon, float) or not isinstance(weight, nn.Parameter) or weight.ndim != 1:
        return None
    # The epsilon matters in the second row.
    inputs = _create_probe(2, len(weight)) * torch.tensor([[1], [epsilon**0.5]])
    random_weight = _create_probe(len(weight))
    is_standard = _has_equal_outputs(
        lambda: torch.func.functional_call(module, {"weight": random_weight}, inputs),
        lambda: _apply_rms_norm(random_weight, epsilon, inputs),
    )
    return epsilon if is_standard else None


def _apply_rms_norm(weight: Tensor, epsilon: float, inputs: Tensor) -> Tensor:
    # torch has a fused kernel only for accelerators, where 16 bits are the default. `_RMSNorm` is faster on a CPU.
    if inputs.dtype != torch.float32:
        return rms_norm(inputs, weight.shape, weight.to(inputs.dtype), epsilon)
    outputs: Tensor = _RMSNorm.apply(inputs, weight, epsilon)
    return outputs


class _RMSNorm(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, epsilon: float) -> Tensor:
        norms = torch.linalg.vector_norm(inputs, dim=-1, keepdim=True)
        factors: Tensor = norms.square_().div_(len(weight)).add_(epsilon).rsqrt_()
        ctx.save_for_backward(inputs, weight, factors)
        return (inputs * factors).mul_(weight)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        inputs, weight, factors = ctx.saved_tensors
        gradient = gradient * weight
        projections = (gradient * inputs).sum(-1, keepdim=True).mul_(factors.square())
        return gradient.addcmul_(inputs, projections, value=-1 / len(weight)).mul_(factors), None, None


def _is_standard_rotary(rotary: Callable[..., Any]) -> bool:
    inputs = _create_probe(1, 4, 3, 8), _create_probe(1, 2, 3, 8), *_create_probe(2, 1, 3, 8)
    return _has_equal_outputs(
        lambda: torch.cat(rotary(*inputs), 1), lambda: torch.cat(_apply_rotary(rotary, *inputs), 1)
    )


def _apply_rotary(original: Callable[..., Any], *args: Tensor, **kwargs: Any) -> Any:
    """Rotate queries and keys, [1, head, token, head_dim]. Any other call goes to `original`."""
    match args:
        case query, key, cos, sin if not kwargs and query.ndim == 4 and cos.shape == (1, *query.shape[2:]):
            return _Rotary.apply(query, cos, sin), _Rotary.apply(key, cos, sin)
    return original(*args, **kwargs)


class _Rotary(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
        ctx.cos, ctx.sin_halves = cos, sin.chunk(2, -1)
        return _rotate_halves(inputs, cos, ctx.sin_halves, sign=1)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return _rotate_halves(gradient, ctx.cos, ctx.sin_halves[::-1], sign=-1), None, None


def _rotate_halves(inputs: Tensor, cos: Tensor, sin_halves: Sequence[Tensor], sign: int) -> Tensor:
    outputs = inputs * cos
    (first, second), (first_output, second_output) = inputs.chunk(2, -1), outputs.chunk(2, -1)
    first_output.addcmul_(second, sin_halves[0], value=-sign)
    second_output.addcmul_(first, sin_halves[1], value=sign)
    return outputs
