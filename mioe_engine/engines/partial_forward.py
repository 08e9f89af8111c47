"""A model's own forward pass, started above a block or stopped after one, with edits to its activations.

The embeddings, each block's arguments and the logits all come from the model's code. A block is skipped by setting an
instance attribute that shadows its `forward` method for one pass, so a pass is not reentrant or thread-safe.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, NamedTuple, NoReturn

from torch import Tensor, nn
from torch.utils.hooks import RemovableHandle

from mioe_engine.core.types import Component
from mioe_engine.engines.block_stack import BlockTrace, get_hidden_states, list_component_paths

Edit = Callable[[Tensor], Tensor]
"""Maps activations, [sequence, token, width], to their replacement."""


class HookPoint(NamedTuple):
    layer: int
    component: Component = "residual"

    @property
    def resume_layer(self) -> int:
        """The highest block whose unedited output suffices to edit this point, or -1 if there is none."""
        return self.layer if self.component == "residual" else self.layer - 1


class PartialForward:
    def __init__(self, network: Any, traces: list[BlockTrace], components: Collection[Component]) -> None:
        """`traces` is the result of `trace_blocks`. Only `components` and the residual stream can be edited."""
        self.network = network
        self.blocks = [trace.call.module for trace in traces]
        self._output_lengths = [
            None if isinstance(trace.call.output, Tensor) else len(trace.call.output) for trace in traces
        ]
        self._modules = {
            HookPoint(layer, component): network.get_submodule(path)
            for component in {"residual", *components}
            for layer, path in enumerate(list_component_paths(network, component, traces))
        }

    def run_lower_blocks(
        self, inputs: Mapping[str, Any], edits: Mapping[HookPoint, Edit], block_count: int
    ) -> Tensor:
        """Run the model on `inputs`, stop after `block_count` blocks, and return the last one's output."""
        outputs = []

        def stop_forward_pass(output: Tensor) -> NoReturn:
            outputs.append(output)
            raise _StopForwardPass

        with (
            self._register_edits(edits),
            register_output_edit(self.blocks[block_count - 1], stop_forward_pass),
            suppress(_StopForwardPass),
        ):
            self.network(**inputs)
        return outputs.pop()

    @contextmanager
    def resume_forward(
        self, layer: int, output: Tensor | None, edits: Mapping[HookPoint, Edit]
    ) -> Iterator[None]:
        """Make the model start from `output` of block `layer`, and apply `edits`. If `layer` is -1, all blocks run."""
        skipped_blocks = self.blocks[: layer + 1]
        for block, length in zip(skipped_blocks, self._output_lengths, strict=False):
            result = output if length is None else (output, *[None] * (length - 1))
            vars(block)["forward"] = lambda *args, _result=result, **kwargs: _result
        try:
            with self._register_edits(edits):
                yield
        finally:
            for block in skipped_blocks:
                del vars(block)["forward"]

    def _register_edits(self, edits: Mapping[HookPoint, Edit]) -> ExitStack:
        stack = ExitStack()
        for point, edit in edits.items():
            stack.enter_context(register_output_edit(self._modules[point], edit))
        return stack


def register_output_edit(module: nn.Module, edit: Edit) -> RemovableHandle:
    """Apply `edit` to the hidden states that `module` returns, until the returned context exits."""

    def edit_output(module: nn.Module, args: Any, output: Any) -> Any:
        hidden_states = edit(get_hidden_states(output))
        return hidden_states if isinstance(output, Tensor) else (hidden_states, *output[1:])

    return module.register_forward_hook(edit_output)


def register_input_edit(module: nn.Module, edit: Edit) -> RemovableHandle:
    """Apply `edit` to the first argument of `module`, until the returned context exits."""
    return module.register_forward_pre_hook(lambda module, args: (edit(args[0]), *args[1:]))


def register_logit_rows(network: Any, rows: Tensor) -> RemovableHandle:
    """Make `network` return logits of shape [1, len(rows), vocabulary]. `rows` index its flattened tokens."""
    return register_input_edit(
        network.get_output_embeddings(), lambda states: select_rows(states, rows)[None]
    )


def select_rows(activations: Tensor, rows: Tensor) -> Tensor:
    """Return `rows` of `activations`, which is flattened from [sequence, token, width] to [row, width]."""
    return activations.flatten(0, 1).index_select(0, rows)


class _StopForwardPass(Exception):
    """Control flow: the remaining blocks are not needed."""
