"""The base of the engines that run whole sequences in right-padded batches, which is right for any causal model.

A group's interventions run one after another, because one batch of whole sequences already fills the matmuls.
"""

from abc import abstractmethod
from collections.abc import Collection, Sequence
from typing import Any

import torch
from torch import Tensor

from mioe_engine.core.iteration import group_by
from mioe_engine.core.types import Pair, Tokens
from mioe_engine.engines.base import (
    Continuation,
    Engine,
    Intervention,
    NextLogits,
    list_teacher_forced_inputs,
)
from mioe_engine.engines.partial_forward import register_input_edit, select_rows

Location = tuple[int, int]
"""The index of a sequence in its batch, and a position in that sequence."""


class PaddedEngine(Engine):
    def compute_group_logits(self, pairs: Sequence[Pair], group: Sequence[Intervention]) -> Tensor:
        sequences = list_teacher_forced_inputs(pairs)
        locations = [
            (index, len(pair.base.tokens) - 1 + offset)
            for index, pair in enumerate(pairs)
            for offset in range(len(pair.target))
        ]
        row_count = _count_padded_rows(sequences)
        retained_blocks = sum(self.model.info.layers - min(patches) for patches, _ in group)
        retained_rows = row_count * retained_blocks if torch.is_grad_enabled() else row_count
        self._check_memory(
            len(group) * row_count, self._count_bytes(retained_rows, len(group) * len(locations))
        )
        return torch.stack(
            [
                self._compute_patched_logits(pairs, sequences, locations, intervention)
                for intervention in group
            ]
        )

    def create_group_decoder(self, pairs: Sequence[Pair], group: Sequence[Intervention]) -> NextLogits:
        def decode_intervention(intervention: Intervention, continuations: list[Continuation]) -> Tensor:
            merged, locations = _merge_prefixes(
                [(index, pairs[index].base.tokens + tokens) for index, tokens in continuations]
            )
            merged_pairs, sequences = [pairs[index] for index, _ in merged], [tokens for _, tokens in merged]
            return self._compute_patched_logits(merged_pairs, sequences, locations, intervention)

        @torch.no_grad()
        def compute_next_logits(continuations: Collection[Continuation]) -> Tensor:
            self._check_memory(len(continuations), self._count_bytes(0, len(continuations)))
            logits: dict[int, Tensor] = {}
            for member, items in group_by(
                enumerate(continuations), lambda item: item[1][0] // len(pairs)
            ).items():
                requests = {row: (index % len(pairs), tokens) for row, (index, tokens) in items}
                logits.update(
                    zip(requests, decode_intervention(group[member], list(requests.values())), strict=True)
                )
            return torch.stack([logits[row] for row in range(len(logits))])

        return compute_next_logits

    @torch.no_grad()
    def compute_final_states(self, sequences: Sequence[Tokens]) -> Tensor:
        merged, locations = _merge_prefixes([(0, tokens) for tokens in sequences])
        inputs = self._build_inputs([tokens for _, tokens in merged])
        rows, states = self._flatten_locations(inputs, locations), []

        def record_states(head_input: Tensor) -> Tensor:
            states.append(select_rows(head_input, rows))
            return head_input[:1, :1]

        with register_input_edit(self.model.network.get_output_embeddings(), record_states):
            self.model.network(**inputs)
        return states.pop()

    def compute_logits(self, states: Tensor) -> Tensor:
        # The model's own forward pass runs on one token, because it can transform the output of its head.
        with register_input_edit(self.model.network.get_output_embeddings(), lambda _: states[None]):
            logits: Tensor = self.model.network(**self._build_inputs([(0,)])).logits[0]
        return logits

    @abstractmethod
    def _compute_patched_logits(
        self,
        pairs: Sequence[Pair],
        sequences: list[Tokens],
        locations: list[Location],
        intervention: Intervention,
    ) -> Tensor:
        """Return the patched logits at `locations` of `sequences`, each of which extends the base of its pair."""

    def _build_inputs(self, sequences: Sequence[Tokens], logit_count: int = 0) -> dict[str, Any]:
        """Right-pad `sequences`, which preserves positions. Reject them if they and the logits exceed the memory."""
        row_count = _count_padded_rows(sequences)
        self._check_memory(row_count, self._count_bytes(row_count, logit_count))
        length = max(map(len, sequences))
        tokens = [sequence + (0,) * (length - len(sequence)) for sequence in sequences]
        mask = [[1] * len(sequence) + [0] * (length - len(sequence)) for sequence in sequences]
        create_tensor = self.model.create_index_tensor
        return {"input_ids": create_tensor(tokens), "attention_mask": create_tensor(mask), "use_cache": False}

    def _flatten_locations(self, inputs: dict[str, Any], locations: Sequence[Location]) -> Tensor:
        length = inputs["input_ids"].shape[1]
        return self.model.create_index_tensor([index * length + position for index, position in locations])


def _count_padded_rows(sequences: Sequence[Tokens]) -> int:
    return len(sequences) * max(map(len, sequences))


def _merge_prefixes(sequences: Sequence[Continuation]) -> tuple[list[Continuation], list[Location]]:
    """Drop each of `sequences` that is a prefix of another with the same index.

    Return the remaining sequences, and the location among them of the last token of each of `sequences`.
    """
    merged: list[Continuation] = []
    merged_indices = {}
    # In descending order, a prefix directly follows its extensions.
    for index, tokens in sorted(set(sequences), reverse=True):
        if not merged or (merged[-1][0], merged[-1][1][: len(tokens)]) != (index, tokens):
            merged.append((index, tokens))
        merged_indices[index, tokens] = len(merged) - 1
    return merged, [(merged_indices[index, tokens], len(tokens) - 1) for index, tokens in sequences]
