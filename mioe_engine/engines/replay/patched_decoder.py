"""Incremental decoding of patched prompts. Each replayed token keeps its keys and values in a scratch slot."""

from collections import ChainMap
from collections.abc import Callable, Collection, Sequence

import torch
from torch import Tensor

from mioe_engine.core.iteration import group_by
from mioe_engine.core.types import Pair
from mioe_engine.engines.base import Continuation, Intervention
from mioe_engine.engines.replay.clean_runs import CleanRuns, ReplayInputs, Suffix
from mioe_engine.engines.replay.group_pass import Member, sort_by_resume_layer
from mioe_engine.engines.replay.packed_attention import PackedBatch, TokenSpan

ReplayFunction = Callable[[Sequence[Member], ReplayInputs, PackedBatch, list[int]], Tensor]
"""See `replay_members`."""


class PatchedDecoder:
    """Implements `NextLogits`. A token's key is its `Continuation` index, and the tokens from the site through it."""

    def __init__(
        self,
        clean_runs: CleanRuns,
        replay: ReplayFunction,
        pairs: Sequence[Pair],
        group: Sequence[Intervention],
    ) -> None:
        self._clean_runs, self._replay, self._pairs, self._group = clean_runs, replay, pairs, group
        self._slots: dict[Continuation, int] = {}
        self._scratch_generation: int | None = None

    @torch.no_grad()
    def __call__(self, continuations: Collection[Continuation]) -> Tensor:
        pool = self._clean_runs.cache.pool
        if self._scratch_generation != pool.scratch_generation:  # Another call has freed the slots.
            self._clean_runs.cache.release_slots()
            self._slots, self._scratch_generation = {}, pool.scratch_generation
        requests = group_by(continuations, lambda continuation: continuation[0] // len(self._pairs))
        rows: dict[Continuation, int] = {}
        logit_rows: dict[Continuation, int] = {}
        members, context_keys = [], []
        for member_index in filter(requests.__contains__, sort_by_resume_layer(self._group)):
            intervention, member_suffixes = self._group[member_index], []
            position = intervention.site.position
            for index, continuation in requests[member_index]:
                pair = self._pairs[index % len(self._pairs)]
                tokens = pair.base.tokens[pair.base.get_positions(position).start :] + continuation
                keys = [(index, tokens[: end + 1]) for end in range(len(tokens))]
                if keys[-1] not in rows:
                    # The last token runs even if it has a slot, because scratch slots hold no hidden states.
                    context_count = sum(key in self._slots or key in rows for key in keys[:-1])
                    member_suffixes.append(Suffix.from_pair(pair, position, continuation, context_count))
                    context_keys.append(keys[:context_count])
                    rows |= {key: row for row, key in enumerate(keys[context_count:], len(rows))}
                logit_rows[index, continuation] = rows[keys[-1]]
            members.append(Member(intervention, member_suffixes))
        suffixes = [suffix for member in members for suffix in member.suffixes]
        inputs = self._clean_runs.load_inputs(
            suffixes, [member.intervention for member in members], len(rows)
        )
        new_slots = dict(zip(rows, pool.allocate_scratch_slots(len(rows)), strict=True))
        slots = ChainMap(new_slots, self._slots)
        spans = [
            TokenSpan(inputs.indices[suffix].prefix_slots + [slots[key] for key in keys], suffix.tokens)
            for suffix, keys in zip(suffixes, context_keys, strict=True)
        ]
        batch = PackedBatch.from_spans(spans, pool.kv_cache, list(new_slots.values()))
        logits = self._replay(members, inputs, batch, [logit_rows[request] for request in continuations])
        self._slots |= new_slots
        return logits
