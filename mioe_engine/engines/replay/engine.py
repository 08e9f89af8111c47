"""The replay engine. A patch changes nothing before its site or below its layer, so only the remainder is rerun."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from copy import copy
from itertools import chain
from statistics import fmean

import torch
from torch import Tensor

from mioe_engine.core.types import DEFAULT_SITE, Component, Pair, Position, Prompt, Site, Tokens
from mioe_engine.engines.base import BatchTooLargeError, Engine, Intervention, NextLogits, map_batches
from mioe_engine.engines.partial_forward import HookPoint
from mioe_engine.engines.replay.clean_runs import CleanRuns, ReplayInputs, Suffix
from mioe_engine.engines.replay.compatibility import trace_replay_layout
from mioe_engine.engines.replay.group_pass import Member, replay_members, sort_by_resume_layer
from mioe_engine.engines.replay.packed_attention import PackedBatch, TokenSpan
from mioe_engine.engines.replay.packed_forward import PackedForward
from mioe_engine.engines.replay.patched_decoder import PatchedDecoder
from mioe_engine.engines.replay.prefix_cache import PrefixCache
from mioe_engine.engines.replay.slot_pool import SlotPool
from mioe_engine.engines.sites import list_cached_points, select_site_tokens, select_suffix
from mioe_engine.engines.verification import verify_engine
from mioe_engine.models.loading import LanguageModel


class ReplayEngine(Engine):
    def __init__(
        self,
        model: LanguageModel,
        layers: Collection[int],
        cache_bytes: int,
        *,
        components: Collection[Component] = (DEFAULT_SITE.component,),
        segment_bytes: int = 0,
        spill_bytes: int = 0,
        activation_bytes: int | None = None,
    ) -> None:
        """Create an engine that patches `components` at `layers`.

        Its prefix cache uses `cache_bytes` of memory and `spill_bytes` of disk. For `segment_bytes`, see `CleanRuns`.
        """
        super().__init__(model, activation_bytes)
        self._layout = trace_replay_layout(model.network)
        self._forward = PackedForward(model, self._layout.traces, components)
        self._last_layer = model.info.layers - 1
        self._verified_point = HookPoint(min(layers), min(components))
        # Sources and answers run only through the highest patched block, which suffices for every trial of the study.
        self._source_block_count = max(layers) + 1
        self._points = list_cached_points(layers, components, self._last_layer)
        self._clean_runs = self._create_clean_runs(cache_bytes, spill_bytes, segment_bytes)

    def get_activations(self, prompts: Sequence[Prompt], layer: int, site: Site = DEFAULT_SITE) -> Tensor:
        def collect_batch(batch: slice) -> list[Tensor]:
            segments = [select_site_tokens(prompt, site.position) for prompt in prompts[batch]]
            return [self._clean_runs.read_segments(HookPoint(layer, site.component), segments)]

        return torch.cat(list(map_batches(collect_batch, len(prompts)))).float()

    def compute_final_states(self, sequences: Sequence[Tokens]) -> Tensor:
        segments = [select_suffix(tokens, len(tokens) - 1) for tokens in sequences]
        return self._clean_runs.read_segments(HookPoint(self._last_layer), segments)

    def compute_logits(self, states: Tensor) -> Tensor:
        return self._forward.compute_logits(states)

    def prefetch_group_activations(self, pairs: Sequence[Pair], group: Sequence[Intervention]) -> None:
        """Fill the cache for `pairs` in large passes, which is faster than a small pass at every step."""
        with suppress(BatchTooLargeError):
            self._load_target_inputs(pairs, group)

    def compute_group_logits(self, pairs: Sequence[Pair], group: Sequence[Intervention]) -> Tensor:
        suffixes, inputs = self._load_target_inputs(pairs, group)
        members, spans, logit_rows, end = [], [], [list[int]() for _ in group], 0
        for index in sort_by_resume_layer(group):
            members.append(Member(group[index], suffixes[group[index].site.position]))
            for pair, suffix in zip(pairs, members[-1].suffixes, strict=True):
                spans.append(TokenSpan(inputs.indices[suffix].prefix_slots, suffix.tokens))
                end += len(suffix.base.positions)
                logit_rows[index] += range(end - len(pair.target), end)
        batch = PackedBatch.from_spans(spans, self._clean_runs.cache.pool.kv_cache)
        logits = self._replay_members(members, inputs, batch, list(chain(*logit_rows)))
        return logits.reshape(len(group), -1, logits.shape[-1])

    def create_group_decoder(self, pairs: Sequence[Pair], group: Sequence[Intervention]) -> NextLogits:
        return PatchedDecoder(self._clean_runs, self._replay_members, pairs, group)

    def verify_logits(self, prompts: Sequence[Prompt]) -> None:
        def create_empty_copy() -> ReplayEngine:
            engine, slot_count = copy(self), 1 + sum(len(prompt.tokens) for prompt in prompts)
            engine._clean_runs = self._create_clean_runs(slot_count * self._clean_runs.cache.pool.slot_bytes)
            return engine

        verify_engine(self, create_empty_copy, prompts, self._verified_point, "--engine general")

    def _create_clean_runs(self, cache_bytes: int, spill_bytes: int = 0, segment_bytes: int = 0) -> CleanRuns:
        pool = SlotPool(self.model, self._layout.key_shape, self._points, cache_bytes, spill_bytes)
        cache = PrefixCache(self._forward, pool)
        return CleanRuns(cache, segment_bytes, self._source_block_count, self.model.info.layers)

    def _load_target_inputs(
        self, pairs: Sequence[Pair], group: Sequence[Intervention]
    ) -> tuple[dict[Position, list[Suffix]], ReplayInputs]:
        """Return the teacher-forced suffixes of `pairs` for each position that `group` patches, and their inputs."""
        self._clean_runs.cache.release_slots()
        positions = dict.fromkeys(site.position for _, site in group)
        suffixes = {position: _list_target_suffixes(pairs, position) for position in positions}
        return suffixes, self._clean_runs.load_inputs(chain(*suffixes.values()), group)

    def _replay_members(
        self, members: Sequence[Member], inputs: ReplayInputs, batch: PackedBatch, logit_rows: list[int]
    ) -> Tensor:
        attention_bytes = batch.count_attention_bytes(self._layout.query_head_count)
        block_bytes = self._count_bytes(batch.token_count, 0) + attention_bytes
        # In training, all members have the same pairs, and so about the same part of each block's rows.
        block_counts = [self.model.info.layers - min(member.intervention.patches) for member in members]
        retained_blocks = fmean(block_counts) if torch.is_grad_enabled() else 1
        self._check_memory(
            batch.token_count, retained_blocks * block_bytes + self._count_bytes(0, len(logit_rows))
        )
        return replay_members(self._forward, members, inputs, batch, logit_rows)


def _list_target_suffixes(pairs: Sequence[Pair], position: Position) -> list[Suffix]:
    return [Suffix.from_pair(pair, position, pair.target[:-1]) for pair in pairs]
