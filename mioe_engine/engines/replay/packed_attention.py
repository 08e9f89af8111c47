"""Variable-length attention over concatenated token spans, each of which attends to its cached keys and values.

The decoder layers of transformers receive one unpadded sequence. Only attention needs the span boundaries, so it is
replaced through `AttentionInterface`. Each layer's mask is the model's own mask function, applied to the tokens'
positions in their sequences.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, repeat
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from transformers import AttentionInterface, AttentionMaskInterface

from mioe_engine.core.types import Tokens
from mioe_engine.engines.replay.cpu_linear import count_padding_rows
from mioe_engine.engines.replay.span_attention import ScoreOptions, attend_spans
from mioe_engine.models.device import copy_to_device
from mioe_ontologies.errors import InputError

PADDING_SLOT = 0
"""A cache slot that contains zeros and is always masked."""

_ATTENTION_IMPLEMENTATION = "mioe_packed"
# The mask function includes the window. The others are passed through from the model's arguments, and have no effect.
_REDUNDANT_OPTIONS = {"sliding_window", "position_ids", "return_dict"}
# A causal mask hides a key at this position from every query.
_PADDING_POSITION = 2**30
# On a CPU, a softmax over fewer keys is not vectorized.
_MIN_KEY_COUNT = 16
# Reading a span's context costs about as much as this many of its queries.
_CONTEXT_COST = 6
_MAX_SPLIT_LENGTH = 32

MaskFunction = Callable[[int, int, Tensor, Tensor], Tensor]
"""Maps a batch index, a head index, query positions and key positions to whether each query attends to each key."""


class UnsupportedModelError(InputError):
    def __init__(self, reason: str) -> None:
        super().__init__(f"The replay engine does not support this model: {reason}. Use --engine general.")
        self.reason = reason


@dataclass(frozen=True, slots=True)
class AttentionCall:
    """The arguments of one layer's attention. Each tensor is [1, head, token, head_dim]."""

    layer: int
    query: Tensor
    key: Tensor
    value: Tensor
    mask_function: MaskFunction
    scale: float
    soft_cap: float | None


class TokenSpan(NamedTuple):
    """Consecutive tokens of one sequence."""

    context_slots: Sequence[int]
    """The cache slots of all tokens before the span."""
    tokens: Tokens


class _SpanLayout(NamedTuple):
    """Spans, padded to equal lengths. The first axis of each array is the span."""

    tokens: np.ndarray
    token_mask: np.ndarray
    key_slots: np.ndarray
    """The slots of a span's context, followed by one for each of its tokens."""
    key_positions: np.ndarray


class PackedBatch:
    def __init__(self, layout: _SpanLayout, kv_cache: Sequence[Tensor], writes_cache: bool) -> None:
        """Precompute the indices and the positions of `layout`. Use `from_spans` to create a batch."""
        self._layout, self._kv_cache = layout, kv_cache
        tokens, token_mask, key_slots, key_positions = layout
        reference, (span_count, span_length) = kv_cache[0], tokens.shape
        head_count, head_width = reference.shape[2:]

        def to_tensor(array: np.ndarray) -> Tensor:
            return copy_to_device(torch.from_numpy(array), reference.device)

        self.token_count = int(token_mask.sum())
        self._padding_count = count_padding_rows(self.token_count, reference)
        # Rows after the last token are padding. They repeat the first token, and are never read.
        spans, offsets = np.pad(token_mask.nonzero(), [(0, 0), (0, self._padding_count)])
        self._tokens = to_tensor(tokens[spans, offsets])
        self._positions = to_tensor(key_positions[spans, offsets - span_length])
        # A span is padded with its own last token, because even a masked NaN of another span would spread.
        span_rows, heads = token_mask.cumsum().reshape(span_count, 1, span_length) - 1, np.arange(head_count)
        self._pad_indices = to_tensor((span_rows * head_count + heads[:, None]).ravel())
        """For each span, key head and token, an index into the pass's vectors as [row × key head]."""
        self._unpad_indices = to_tensor(
            ((spans[:, None] * head_count + heads) * span_length + offsets[:, None]).ravel()
        )
        self._token_mask = to_tensor(token_mask)[:, :, None]
        self._key_positions = to_tensor(key_positions)[:, None]
        self._attention_biases: dict[tuple[MaskFunction, int, torch.dtype], Tensor] = {}
        self._write_slots = to_tensor(key_slots[:, -span_length:][token_mask]) if writes_cache else None
        # Indices into a layer's cache as [vector, head_dim], in the order [key or value, span, head, key].
        slot_vectors = torch.arange(2 * head_count, device=reference.device).view(2, 1, -1, 1)
        self._read_indices = (
            (to_tensor(key_slots * 2 * head_count)[:, None] + slot_vectors).flatten(1).unbind()
        )
        self._span_shape = span_count, head_count, -1, head_width
        # Without gradients, all layers reuse two buffers. Page faults would dominate the cost of new ones.
        self._buffers: list[Tensor | None] = [None, None]

    @classmethod
    def from_spans(
        cls, spans: Sequence[TokenSpan], kv_cache: Sequence[Tensor], write_slots: Sequence[int] | None = None
    ) -> Self:
        """Pack `spans`.

        `kv_cache` is [slot, key or value, head, head_dim] for each layer. `write_slots`, if set, has a slot for each
        packed token. New keys and values are then stored before any is read, so a span's context can include the
        tokens of an earlier span.
        """
        if write_slots is not None:
            spans = list(_split_spans(spans, write_slots))
        lengths = np.array([len(span.tokens) for span in spans])[:, None]
        context_lengths = np.array([len(span.context_slots) for span in spans])[:, None]
        offsets = np.arange(lengths.max())
        context_offsets = np.arange(max(int(context_lengths.max()), _MIN_KEY_COUNT - len(offsets), 1))
        token_mask, context_mask = offsets < lengths, context_offsets < context_lengths
        key_slots = [
            _fill_mask(context_mask, chain.from_iterable(span.context_slots for span in spans)),
            _fill_mask(token_mask, write_slots or repeat(PADDING_SLOT, int(lengths.sum()))),
        ]
        key_positions = [
            np.where(context_mask, context_offsets, _PADDING_POSITION),
            context_lengths + offsets,
        ]
        tokens = _fill_mask(token_mask, chain.from_iterable(span.tokens for span in spans))
        layout = _SpanLayout(tokens, token_mask, np.hstack(key_slots), np.hstack(key_positions))
        return cls(layout, kv_cache, write_slots is not None)

    def count_attention_bytes(self, query_head_count: int) -> int:
        """Return the memory of one layer's gathered keys and values, padded queries and attention weights."""
        key_count, slot = int(self._layout.key_slots.shape[1]), self._kv_cache[0][0]
        query_bytes = query_head_count * (key_count + slot.shape[-1]) * torch.float32.itemsize
        return self._layout.key_slots.size * slot.nbytes + self._layout.tokens.size * query_bytes

    def select_first_tokens(self, token_count: int) -> Self:
        """Return the batch of the first spans, which must have exactly `token_count` tokens."""
        span_count = self._layout.token_mask.sum(1).cumsum().searchsorted(token_count) + 1
        layout = _SpanLayout(*(array[:span_count] for array in self._layout))
        return type(self)(layout, self._kv_cache, self._write_slots is not None)

    def pad_rows(self, rows: Tensor | None) -> Tensor | None:
        """Extend `rows`, which has one for each token, to the rows of the pass."""
        if rows is None or not self._padding_count:
            return rows
        return torch.cat([rows, rows[:1].detach().expand(self._padding_count, -1)])

    def build_model_inputs(self) -> dict[str, Any]:
        """Return the model's arguments for this batch. They are valid inside `use_packed_attention`."""
        return build_row_inputs(self._tokens, self._positions) | {"packed_batch": self}

    def compute_attention(self, call: AttentionCall) -> Tensor:
        """Return the attention output, [1, token, head, head_dim]."""
        query, key, value = (tensor.transpose(1, 2) for tensor in (call.query, call.key, call.value))
        cache = self._kv_cache[call.layer]
        cached_vectors = cache.view(-1, cache.shape[-1])
        new_keys = new_values = None
        if self._write_slots is None:
            new_keys, new_values = self._pad_spans(key), self._pad_spans(value)
        else:
            cache.index_copy_(0, self._write_slots, torch.stack([key, value], 2)[0, : self.token_count])
        gathered = [
            torch.index_select(cached_vectors, 0, indices, out=buffer)
            for indices, buffer in zip(self._read_indices, self._buffers, strict=True)
        ]
        if self._write_slots is not None:
            self._buffers = [*gathered]
        keys, values = (tensor.view(self._span_shape) for tensor in gathered)
        bias = self._get_attention_bias(call.mask_function, query.shape[2] // key.shape[2], query.dtype)
        options = ScoreOptions(bias, call.scale, call.soft_cap)
        outputs = attend_spans(self._pad_spans(query), keys, values, new_keys, new_values, options)
        rows: Tensor = _Gather.apply(outputs, self._unpad_indices, self._pad_indices, query.shape)
        return rows

    def _get_attention_bias(self, mask_function: MaskFunction, group_size: int, dtype: torch.dtype) -> Tensor:
        """Return the additive mask, [span, 1, query token × `group_size`, key token]."""
        key = mask_function, group_size, dtype
        if key not in self._attention_biases:
            key_positions = self._key_positions
            is_visible = mask_function(0, 0, key_positions.mT[:, -self._token_mask.shape[1] :], key_positions)
            # A padding query sees only the first key, which is in the context and has no gradient.
            is_first_key = torch.arange(key_positions.shape[2], device=key_positions.device) == 0
            is_visible = torch.where(self._token_mask, is_visible, is_first_key)
            bias = torch.zeros_like(is_visible, dtype=dtype).masked_fill_(~is_visible, -torch.inf)
            self._attention_biases[key] = bias.repeat_interleave(group_size, dim=1)[:, None]
        return self._attention_biases[key]

    def _pad_spans(self, rows: Tensor) -> Tensor:
        """Convert `rows` from [1, row, head, head_dim] to [span, key head, token × head of that key head, head_dim]."""
        spans: Tensor = _Gather.apply(rows, self._pad_indices, self._unpad_indices, self._span_shape)
        return spans


class _Gather(torch.autograd.Function):
    """Converts between packed rows and padded spans. `inverse_indices` undoes `indices`, except for padding.

    Padding affects no token, so the backward pass can also gather. Autograd would scatter, which is slower.
    """

    @staticmethod
    def forward(
        ctx: Any, inputs: Tensor, indices: Tensor, inverse_indices: Tensor, shape: Sequence[int]
    ) -> Tensor:
        ctx.arguments = inverse_indices, len(indices), inputs.shape
        return _gather_vectors(inputs, indices, len(inverse_indices), shape)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        return _gather_vectors(gradient, *ctx.arguments), None, None, None


def _gather_vectors(inputs: Tensor, indices: Tensor, vector_count: int, shape: Sequence[int]) -> Tensor:
    return inputs.reshape(vector_count, -1).index_select(0, indices).view(shape)


def _split_spans(spans: Sequence[TokenSpan], write_slots: Sequence[int]) -> Iterator[TokenSpan]:
    """Split `spans` at the length that minimizes the cost of attention, which pads all of them to the longest."""
    lengths, candidates = np.array([len(span.tokens) for span in spans]), np.arange(1, _MAX_SPLIT_LENGTH + 1)
    costs = np.ceil(lengths[:, None] / candidates).sum(0) * (_CONTEXT_COST + candidates)
    max_length, row = int(candidates[costs.argmin()]), 0
    for context_slots, tokens in spans:
        for start in range(0, len(tokens), max_length):
            yield TokenSpan(
                [*context_slots, *write_slots[row : row + start]], tokens[start : start + max_length]
            )
        row += len(tokens)


def _fill_mask(mask: np.ndarray, values: Iterable[int]) -> np.ndarray:
    """Return an array with `values` where `mask` is true, and elsewhere zero, which is also `PADDING_SLOT`."""
    array = np.zeros(mask.shape, dtype=np.int64)
    array[mask] = np.fromiter(values, dtype=np.int64)
    return array


def build_row_inputs(tokens: Tensor, positions: Tensor) -> dict[str, Any]:
    """Return a model's arguments for one sequence of `tokens` at arbitrary `positions`."""
    # Without a padding mask, transformers searches the positions for sequence boundaries, which synchronizes a GPU.
    padding_mask = torch.ones_like(tokens)[None]
    return {
        "input_ids": tokens[None],
        "position_ids": positions[None],
        "attention_mask": padding_mask,
        "use_cache": False,
    }


@contextmanager
def use_packed_attention(network: Any) -> Iterator[None]:
    """Replace the attention of `network` until the context exits, so that every other pass is a standard one."""
    config = network.config.get_text_config()
    standard_implementation, config._attn_implementation = (
        config._attn_implementation,
        _ATTENTION_IMPLEMENTATION,
    )
    try:
        yield
    finally:
        config._attn_implementation = standard_implementation


def _get_mask_function(
    mask_function: MaskFunction, allow_is_causal_skip: bool = False, **kwargs: Any
) -> MaskFunction:
    """Return `mask_function` in place of a mask. The model passes it on to the attention of the layers that use it."""
    # transformers allows the skip only for a causal mask with no overlay.
    if not allow_is_causal_skip:
        raise UnsupportedModelError("its attention mask is not a standard causal mask")
    return mask_function


def _run_packed_attention(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: object,
    *,
    packed_batch: PackedBatch | None = None,
    scaling: float | None = None,
    softcap: float | None = None,
    **options: Any,
) -> tuple[Tensor, None]:
    """Run packed attention. Raise `UnsupportedModelError` if any other option is set, so that none is ignored."""
    for name, option in options.items():
        if name not in _REDUNDANT_OPTIONS and (isinstance(option, Tensor) or option):
            raise UnsupportedModelError(f"its attention uses the option {name!r}")
    if packed_batch is None or not callable(attention_mask):
        raise UnsupportedModelError("its blocks do not pass their arguments on to their attention")
    scale = query.shape[-1] ** -0.5 if scaling is None else scaling
    call = AttentionCall(module.layer_idx, query, key, value, attention_mask, scale, softcap)
    return packed_batch.compute_attention(call), None


AttentionInterface.register(_ATTENTION_IMPLEMENTATION, _run_packed_attention)
AttentionMaskInterface.register(_ATTENTION_IMPLEMENTATION, _get_mask_function)
