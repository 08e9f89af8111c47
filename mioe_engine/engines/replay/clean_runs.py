"""The clean-run activations that replay starts from, read from its two caches or computed on demand."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple, Self

from torch import Tensor

from mioe_engine.core.iteration import group_by
from mioe_engine.core.types import Pair, Position, Tokens
from mioe_engine.engines.base import Intervention
from mioe_engine.engines.partial_forward import HookPoint
from mioe_engine.engines.replay.prefix_cache import PrefixCache
from mioe_engine.engines.segment_cache import CacheKey, SegmentCache, split_segments
from mioe_engine.engines.sites import (
    Request,
    Segment,
    get_patch_points,
    get_resume_layer,
    list_resume_points,
    select_source_tokens,
    select_suffix,
)


class Suffix(NamedTuple):
    """The replayed tokens of one sequence."""

    base: Segment
    site_start: int
    """The position of the sequence's first patched token."""
    source: Segment | None
    """The source's token for each patched token of `base`, which are its first. None if there is none."""

    @classmethod
    def from_pair(cls, pair: Pair, position: Position, continuation: Tokens, skipped_count: int = 0) -> Self:
        """Select the base of `pair` and `continuation` from the site on, without the first `skipped_count` tokens."""
        positions, source = pair.base.get_positions(position), None
        if skipped_count < len(positions):
            source_tokens, source_positions = select_source_tokens(pair, position)
            source = Segment(source_tokens, source_positions[skipped_count:])
        return cls(
            select_suffix(pair.base.tokens + continuation, positions.start + skipped_count),
            positions.start,
            source,
        )

    @property
    def tokens(self) -> Tokens:
        return self.base.tokens[self.base.positions[0] :]


class SuffixIndices(NamedTuple):
    prefix_slots: list[int]
    """The slots of the tokens before the first patched token."""
    base_rows: range
    source_rows: range


class ReplayInputs(NamedTuple):
    """What the replay of some suffixes needs from the clean runs."""

    indices: Mapping[Suffix, SuffixIndices]
    bases: Mapping[HookPoint, Tensor]
    """The activations from which the interventions resume."""
    sources: Mapping[HookPoint, Tensor]


class CleanRuns:
    def __init__(
        self, cache: PrefixCache, segment_bytes: int, source_block_count: int, block_count: int
    ) -> None:
        """Sources and answers run through `source_block_count` of the model's `block_count` blocks.

        A `SegmentCache` of `segment_bytes` holds only the activations that a step reads, which are a small part of a
        slot. `cache` then needs to keep only the tokens before the sites.
        """
        self.cache, self._segment_cache = cache, SegmentCache(segment_bytes)
        self._source_block_count, self._block_count = source_block_count, block_count

    def read_segments(self, point: HookPoint, segments: Sequence[Segment]) -> Tensor:
        """Return the concatenated activations of `segments` at `point`. This frees the scratch slots."""
        sequences = [segment.tokens for segment in segments]
        self.cache.release_slots()
        self.cache.reserve_slots(sequences)
        slots = self._fill_slots(sequences, max(self._source_block_count, point.layer + 1))
        return self._gather_segments([point], segments, slots)[:, 0]

    def load_inputs(
        self, suffixes: Iterable[Suffix], group: Collection[Intervention], scratch_count: int = 0
    ) -> ReplayInputs:
        """Return the inputs of `suffixes` for every one of `group`, and reserve `scratch_count` more scratch slots."""
        distinct_suffixes = list(dict.fromkeys(suffixes))
        prefixes = [suffix.base.tokens[: suffix.site_start] for suffix in distinct_suffixes]
        resume_layers = list(map(get_resume_layer, group))
        bases = Request(list_resume_points(resume_layers), [suffix.base for suffix in distinct_suffixes])
        sources = Request(
            tuple(sorted({point for intervention in group for point in get_patch_points(intervention)})),
            [suffix.source for suffix in distinct_suffixes if suffix.source],
        )
        # Other groups rarely decode the same tokens, so a decoding step's clean run stops at the block that it needs.
        block_count = self._source_block_count if sources.segments else max(resume_layers) + 1
        prefix_slots: list[list[int]] = []

        def compute_segments(keys: list[CacheKey]) -> Mapping[CacheKey, Tensor]:
            sequences = list(dict.fromkeys(segment.tokens for _, segment in keys))
            self.cache.reserve_slots(prefixes + sequences, scratch_count)
            prefix_slots.extend(self.cache.fill_slots(prefixes, self._block_count))
            slots = self._fill_slots(sequences, block_count)
            activations: dict[CacheKey, Tensor] = {}
            for points, point_keys in group_by(keys, lambda key: key[0]).items():
                rows = self._gather_segments(points, [segment for _, segment in point_keys], slots)
                activations |= split_segments(point_keys, rows)
            return activations

        # Only decoding uses scratch slots. It reads each segment once, so caching them would only evict others.
        segment_cache = SegmentCache(0) if scratch_count else self._segment_cache
        base_outputs, source_outputs = segment_cache.get_activations([bases, sources], compute_segments)
        base_rows = _list_row_ranges(bases.segments)
        source_rows = _list_row_ranges(suffix.source for suffix in distinct_suffixes)
        indices = map(SuffixIndices, prefix_slots, base_rows, source_rows, strict=True)
        return ReplayInputs(dict(zip(distinct_suffixes, indices, strict=True)), base_outputs, source_outputs)

    def _fill_slots(self, sequences: list[Tokens], block_count: int) -> dict[Tokens, list[int]]:
        return dict(zip(sequences, self.cache.fill_slots(sequences, block_count), strict=True))

    def _gather_segments(
        self, points: Sequence[HookPoint], segments: Sequence[Segment], slots: Mapping[Tokens, list[int]]
    ) -> Tensor:
        return self.cache.get_outputs(
            points, [slots[tokens][position] for tokens, positions in segments for position in positions]
        )


def _list_row_ranges(segments: Iterable[Segment | None]) -> list[range]:
    """Return the rows of each of `segments` in their concatenation."""
    ends = accumulate((len(segment.positions) if segment else 0 for segment in segments), initial=0)
    return [range(start, end) for start, end in pairwise(ends)]
