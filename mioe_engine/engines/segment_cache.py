"""LRU cache of clean activations at selected hook points and tokens."""

from collections import OrderedDict
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import chain

import torch
from torch import Tensor

from mioe_engine.engines.partial_forward import HookPoint
from mioe_engine.engines.sites import Request, Segment

CacheKey = tuple[tuple[HookPoint, ...], Segment]
"""An entry is [position, point, width]. It has all points of a request, so a group needs one lookup for a segment."""


class SegmentCache:
    def __init__(self, capacity_bytes: int) -> None:
        self.capacity_bytes = capacity_bytes
        self._entries: OrderedDict[CacheKey, Tensor] = OrderedDict()
        self._used_bytes = 0

    def get_activations(
        self,
        requests: Sequence[Request],
        compute: Callable[[list[CacheKey]], Mapping[CacheKey, Tensor]],
    ) -> list[dict[HookPoint, Tensor]]:
        """Return, for each of `requests`, the concatenated activations of its segments at each of its points.

        `compute` receives the missing keys, and is called even if there are none. See `split_segments` for its result.
        """
        request_keys = [
            [(points, segment) for segment in segments if points] for points, segments in requests
        ]
        keys = dict.fromkeys(chain(*request_keys))
        missing_keys = [key for key in keys if key not in self._entries]
        for key, activations in compute(missing_keys).items():
            self._entries[key] = activations
            self._used_bytes += activations.nbytes
        results = list(map(self._concatenate_entries, request_keys))
        for key in keys:
            self._entries.move_to_end(key)
        while self._used_bytes > self.capacity_bytes:
            self._used_bytes -= self._entries.popitem(last=False)[1].nbytes
        return results

    def _concatenate_entries(self, keys: Sequence[CacheKey]) -> dict[HookPoint, Tensor]:
        if not keys:
            return {}
        return dict(zip(keys[0][0], torch.cat([self._entries[key] for key in keys]).unbind(1), strict=True))


def split_segments(keys: Collection[CacheKey], rows: Tensor) -> dict[CacheKey, Tensor]:
    """Split `rows` into an entry for each of `keys`. Each is a copy, so that its eviction frees its memory."""
    sizes = [len(segment.positions) for _, segment in keys]
    return dict(zip(keys, torch.ops.aten.split_with_sizes_copy(rows, sizes), strict=True))
