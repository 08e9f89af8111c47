"""Attention for a batch of short spans, each of which is the end of its keys and values.

Every tensor is [span, key head, vector, head_dim]. The query heads that share a key head are flattened into the third
axis, so the keys need not be repeated.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

# The cuDNN backend is excluded, because it builds an execution plan for each new shape.
_SDPA_BACKENDS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


class ScoreOptions(NamedTuple):
    bias: Tensor
    """The additive mask: [span, 1, token × query head of a key head, key]."""
    scale: float
    soft_cap: float | None


def attend_spans(
    queries: Tensor,
    keys: Tensor,
    values: Tensor,
    new_keys: Tensor | None,
    new_values: Tensor | None,
    options: ScoreOptions,
) -> Tensor:
    """Return the attention output, in the shape of `queries`.

    If set, `new_keys` and `new_values` overwrite the end of `keys` and `values`, which receive no gradient.
    """
    if not _should_use_sdpa(queries, options):
        outputs: Tensor = _MatmulAttention.apply(queries, keys, values, new_keys, new_values, options)
        return outputs
    keys, values = _SuffixCopy.apply(keys, new_keys), _SuffixCopy.apply(values, new_values)
    with sdpa_kernel(_SDPA_BACKENDS):
        return scaled_dot_product_attention(queries, keys, values, options.bias, scale=options.scale)


def _should_use_sdpa(queries: Tensor, options: ScoreOptions) -> bool:
    """On a CPU, the fused kernel is three times slower for so few queries, and has gradients for every key."""
    return not queries.is_cpu and options.soft_cap is None


class _SuffixCopy(torch.autograd.Function):
    """Overwrites the last vectors of each span, without the two copies of the context that autograd would make."""

    @staticmethod
    def forward(ctx: Any, vectors: Tensor, new_vectors: Tensor | None) -> Tensor:
        ctx.new_count = _overwrite_suffix(vectors, new_vectors)
        return vectors

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, Tensor]:
        return None, gradient[:, :, -ctx.new_count :]


def _overwrite_suffix(vectors: Tensor, new_vectors: Tensor | None) -> int:
    """Copy `new_vectors` to the end of each span of `vectors`, and return their number for each span."""
    if new_vectors is None:
        return 0
    vectors[:, :, -new_vectors.shape[2] :] = new_vectors
    return new_vectors.shape[2]


class _MatmulAttention(torch.autograd.Function):
    """Computes in float32. No matmul has a transposed right operand, for which BLAS is slow on small matrices."""

    @staticmethod
    def forward(
        ctx: Any,
        queries: Tensor,
        keys: Tensor,
        values: Tensor,
        new_keys: Tensor | None,
        new_values: Tensor | None,
        options: ScoreOptions,
    ) -> Tensor:
        ctx.new_count = _overwrite_suffix(keys, new_keys)
        _overwrite_suffix(values, new_values)
        products = _multiply_transposed(queries, keys)
        ctx.scale, ctx.slopes = options.scale, None
        if options.soft_cap is None:
            scores = torch.add(
                options.bias, products, alpha=options.scale, out=products.new_empty(products.shape)
            )
        else:
            capped_scores = torch.tanh(products * (options.scale / options.soft_cap))
            scores, ctx.slopes = options.bias + capped_scores * options.soft_cap, 1 - capped_scores.square()
        weights = scores.softmax(-1)
        ctx.save_for_backward(queries, keys, values, weights)
        return (weights @ values.float()).to(queries.dtype)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        queries, keys, values, weights = ctx.saved_tensors
        weight_gradient = _multiply_transposed(gradient, values).contiguous()
        score_gradient = torch.ops.aten._softmax_backward_data(weight_gradient, weights, -1, weights.dtype)
        score_gradient *= ctx.scale if ctx.slopes is None else ctx.scale * ctx.slopes
        key_gradient = score_gradient[..., -ctx.new_count :].mT @ queries.float()
        value_gradient = weights[..., -ctx.new_count :].mT @ gradient.float()
        return score_gradient @ keys.float(), None, None, key_gradient, value_gradient, None


def _multiply_transposed(left: Tensor, right: Tensor) -> Tensor:
    """Return `left @ right.mT` in float32. `left` is the smaller operand, so it is the one that is copied."""
    return (right.float() @ left.mT.contiguous().float()).mT
