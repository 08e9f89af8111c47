"""The check that a model can be replayed: its tokens interact only through attention that `PackedBatch` implements."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from torch import Tensor, nn

from mioe_engine.engines.block_stack import (
    TRACE_LENGTH,
    BlockTrace,
    find_blocks,
    get_hidden_states,
    is_plain_stack,
    trace_blocks,
)
from mioe_engine.engines.replay.cpu_linear import use_cpu_linear
from mioe_engine.engines.replay.packed_attention import (
    AttentionCall,
    UnsupportedModelError,
    use_packed_attention,
)


@dataclass(frozen=True)
class ReplayLayout:
    traces: list[BlockTrace]
    key_shape: tuple[int, int]
    """The number of key-value heads, and the head dimension."""
    query_head_count: int


def trace_replay_layout(network: Any) -> ReplayLayout:
    """Trace `network`, which can be on the meta device. Raise `UnsupportedModelError` if replay would be wrong."""
    if any(isinstance(module, nn.Conv1d) for module in network.get_decoder().modules()):
        raise UnsupportedModelError("it has recurrent or convolutional layers")
    if not network.is_backend_compatible():
        raise UnsupportedModelError("transformers does not declare its attention replaceable")
    recorder = _AttentionRecorder()
    # The trace must show whether the model accepts the transposed outputs of `use_cpu_linear`.
    with (
        use_packed_attention(network),
        use_cpu_linear(find_blocks(network)[1][0], is_forced=network.device.type == "meta"),
    ):
        traces = trace_blocks(network, packed_batch=recorder)
    if [call.layer for call in recorder.calls] != list(range(len(traces))):
        raise UnsupportedModelError("not every block has exactly one standard attention layer")
    if not is_plain_stack(network, traces) or any(map(_shares_state, traces)):
        raise UnsupportedModelError("its blocks exchange more than the residual stream")
    shapes = {tensor.shape for call in recorder.calls for tensor in (call.key, call.value)}
    _, head_count, token_count, head_width = shapes.pop()
    if shapes or token_count != TRACE_LENGTH:
        raise UnsupportedModelError("its keys and values do not all have the same shape")
    return ReplayLayout(traces, (head_count, head_width), max(call.query.shape[1] for call in recorder.calls))


def _shares_state(trace: BlockTrace) -> bool:
    """Return whether a block receives a mutable mapping, or returns tensors besides its hidden states."""
    output = trace.call.output
    extra_outputs = () if output is get_hidden_states(output) else output[1:]
    return any(isinstance(value, Mapping) for value in trace.call.arguments) or any(
        value is not None for value in extra_outputs
    )


class _AttentionRecorder:
    """Takes the place of a `PackedBatch` in a traced pass."""

    def __init__(self) -> None:
        self.calls: list[AttentionCall] = []

    def compute_attention(self, call: AttentionCall) -> Tensor:
        self.calls.append(call)
        return call.value.new_zeros(1, call.query.shape[2], call.query.shape[1], call.value.shape[3])
