"""A range of the model's blocks, run on a `PackedBatch` with replay's attention and operators."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext

import torch
from torch import Tensor, nn

from mioe_engine.core.types import Component
from mioe_engine.engines.block_stack import BlockTrace
from mioe_engine.engines.partial_forward import (
    Edit,
    HookPoint,
    PartialForward,
    register_input_edit,
    register_logit_rows,
    register_output_edit,
)
from mioe_engine.engines.replay.cpu_linear import use_cpu_linear
from mioe_engine.engines.replay.fused_operators import FusedOperators
from mioe_engine.engines.replay.packed_attention import PackedBatch, build_row_inputs, use_packed_attention
from mioe_engine.models.loading import LanguageModel

# With more rows, making the logits contiguous costs more than `use_cpu_linear` saves.
_CPU_LINEAR_MAX_LOGIT_ROWS = 64


class PackedForward:
    """Each pass starts from `states`, the output of block `layer` for each token. For `layer` -1, `states` is None."""

    def __init__(
        self, model: LanguageModel, traces: list[BlockTrace], components: Collection[Component]
    ) -> None:
        self.model, self._last_layer = model, model.info.layers - 1
        self._forward = PartialForward(model.network, traces, components)
        self._fused_operators = FusedOperators(self._forward.blocks)
        self._last_mlp = traces[-1].find_sublayer("mlp")

    def run_blocks(
        self,
        batch: PackedBatch,
        layer: int,
        states: Tensor | None,
        edits: Mapping[HookPoint, Edit],
        stop_layer: int,
    ) -> Tensor:
        """Return the output of block `stop_layer` for each token of `batch`."""
        blocks = self._forward.blocks[layer + 1 : stop_layer + 1]
        with self._resume_forward(layer, batch.pad_rows(states), edits, blocks):
            output = self._forward.run_lower_blocks(batch.build_model_inputs(), {}, stop_layer + 1)
        return output.squeeze(0)[: batch.token_count]

    def run_to_logits(
        self,
        batch: PackedBatch,
        layer: int,
        states: Tensor | None,
        edits: Mapping[HookPoint, Edit],
        logit_rows: list[int],
    ) -> Tensor:
        """Return the logits of the tokens of `batch` at `logit_rows`."""
        network, rows = self.model.network, self.model.create_index_tensor(logit_rows)
        # A patch in the last block reads rows that have no logits.
        last_mlp = None if any(point.layer == self._last_layer for point in edits) else self._last_mlp
        modules = self._forward.blocks[layer + 1 :] + self._list_cpu_linear_heads(len(rows))
        with (
            _restrict_rows(last_mlp.module, rows) if last_mlp else nullcontext(),
            self._resume_forward(layer, batch.pad_rows(states), edits, modules),
            register_logit_rows(network, rows),
        ):
            logits: Tensor = network(**batch.build_model_inputs()).logits
        return logits.squeeze(0).contiguous()

    def compute_logits(self, states: Tensor) -> Tensor:
        """Map outputs of the last block to logits."""
        zeros = states.new_zeros(len(states), dtype=torch.long)
        with self._resume_forward(self._last_layer, states, {}, self._list_cpu_linear_heads(len(states))):
            logits: Tensor = self.model.network(**build_row_inputs(zeros, zeros)).logits
        return logits.squeeze(0).contiguous()

    @contextmanager
    def _resume_forward(
        self,
        layer: int,
        states: Tensor | None,
        edits: Mapping[HookPoint, Edit],
        linear_modules: Sequence[nn.Module],
    ) -> Iterator[None]:
        with (
            use_packed_attention(self.model.network),
            use_cpu_linear(*linear_modules),
            self._fused_operators.override_operators(),
            self._forward.resume_forward(layer, None if states is None else states[None], edits),
        ):
            yield

    def _list_cpu_linear_heads(self, row_count: int) -> list[nn.Module]:
        return [self.model.network.get_output_embeddings()] if row_count <= _CPU_LINEAR_MAX_LOGIT_ROWS else []


@contextmanager
def _restrict_rows(mlp: nn.Module, rows: Tensor) -> Iterator[None]:
    """Run `mlp` only on `rows`, and output zeros for the other rows, which are unused after the last block."""
    full_inputs: list[Tensor] = []

    def select_rows(inputs: Tensor) -> Tensor:
        full_inputs.append(inputs)
        return inputs.index_select(1, rows)

    def scatter_rows(output: Tensor) -> Tensor:
        return torch.zeros_like(full_inputs[0]).index_copy(1, rows, output)

    with register_input_edit(mlp, select_rows), register_output_edit(mlp, scatter_rows):
        yield
