"""Cache of clean-run activations, computed once for each distinct token prefix."""

from collections.abc import Collection, Iterable, Sequence
from functools import partial

import torch
from torch import Tensor

from mioe_engine.core.types import Tokens
from mioe_engine.engines.base import BatchTooLargeError
from mioe_engine.engines.partial_forward import HookPoint
from mioe_engine.engines.replay.packed_attention import PackedBatch, TokenSpan
from mioe_engine.engines.replay.packed_forward import PackedForward
from mioe_engine.engines.replay.slot_pool import SlotPool, TrieNode

# A CPU is fastest when a pass fits in its cache. An accelerator is fastest with few, large passes.
_TOKENS_PER_CPU_PASS = 384
_TOKENS_PER_ACCELERATOR_PASS = 2048
# Evicted nodes remain in the trie, so the trie is reset when they far outnumber the slots.
_MAX_NODES_PER_SLOT = 16


class PrefixCache:
    """A token trie. Each node has its keys, values and selected activations, which are computed on demand."""

    def __init__(self, forward: PackedForward, pool: SlotPool) -> None:
        self._model, self._forward, self.pool = forward.model, forward, pool
        self._root, self._node_count = TrieNode(), 0
        self._tokens_per_pass = (
            _TOKENS_PER_CPU_PASS if self._model.device.type == "cpu" else _TOKENS_PER_ACCELERATOR_PASS
        )

    def release_slots(self) -> None:
        """Free the scratch slots. This can also invalidate every other slot returned before."""
        self.pool.free_scratch_slots()
        if self._node_count > _MAX_NODES_PER_SLOT * self.pool.capacity + self.pool.disk_capacity:
            self._root, self._node_count = TrieNode(), 0
            self.pool.reset_slots()

    def reserve_slots(self, sequences: Iterable[Tokens], scratch_count: int = 0) -> None:
        """Ensure capacity for `sequences` and `scratch_count` more scratch slots. Other sequences can be evicted."""
        nodes = dict.fromkeys(
            node for tokens in dict.fromkeys(sequences) for node in self._insert_path(tokens)
        )
        required_count = len(nodes) + self.pool.scratch_count + scratch_count
        if required_count > self.pool.capacity:
            raise BatchTooLargeError(
                f"A batch needs {required_count} cached tokens; the cache capacity is {self.pool.capacity}. "
                "Increase cache_gb or memory_gb."
            )
        # The reverse order makes a prefix more recently used than its descendants.
        self.pool.evict_slots(reversed(nodes), required_count)

    def fill_slots(self, sequences: Iterable[Tokens], block_count: int) -> list[list[int]]:
        """Run the uncached tokens of `sequences` through the first `block_count` blocks. Return each token's slot."""
        sequence_slots = []
        spans: list[TokenSpan] = []
        pending_nodes: dict[TrieNode, None] = {}
        for tokens in sequences:
            nodes = self._insert_path(tokens)
            first_uncached = len(nodes)
            for index, node in enumerate(nodes):
                if not node.slot:
                    self.pool.allocate_slot(node, block_count)
                if node.block_count < block_count and node not in pending_nodes:
                    first_uncached = min(first_uncached, index)
            slots = [node.slot for node in nodes]
            if first_uncached < len(slots):
                spans.append(TokenSpan(slots[:first_uncached], tokens[first_uncached:]))
            pending_nodes |= dict.fromkeys(nodes[first_uncached:])
            sequence_slots.append(slots)
            if len(pending_nodes) >= self._tokens_per_pass:
                self._run_clean_pass(spans, pending_nodes, block_count)
                spans, pending_nodes = [], {}
        if pending_nodes:
            self._run_clean_pass(spans, pending_nodes, block_count)
        return sequence_slots

    def get_outputs(self, points: Sequence[HookPoint], slots: Sequence[int]) -> Tensor:
        """Return the activations of `slots`: [slot, point, width]."""
        indices = self._model.create_index_tensor(slots)
        return torch.stack([self.pool.outputs[point].index_select(0, indices) for point in points], 1)

    def _insert_path(self, tokens: Tokens) -> list[TrieNode]:
        """Return the node of each of `tokens`, creating any that is missing."""
        path, node = [], self._root
        for token in tokens:
            if token not in node.children:
                node.children[token] = TrieNode()
                self._node_count += 1
            path.append(node := node.children[token])
        return path

    @torch.no_grad()
    def _run_clean_pass(self, spans: list[TokenSpan], nodes: Collection[TrieNode], block_count: int) -> None:
        slots = [node.slot for node in nodes]
        batch, slot_indices = (
            PackedBatch.from_spans(spans, self.pool.kv_cache, slots),
            self._model.create_index_tensor(slots),
        )

        def store_rows(buffer: Tensor, activations: Tensor) -> Tensor:
            buffer.index_copy_(0, slot_indices, activations[0, : len(slots)])
            return activations

        edits = {point: partial(store_rows, buffer) for point, buffer in self.pool.outputs.items()}
        self._forward.run_blocks(batch, -1, None, edits, block_count - 1)
        for node in nodes:
            node.block_count = max(node.block_count, block_count)
