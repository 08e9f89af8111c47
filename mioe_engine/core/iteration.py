"""Order-preserving grouping and round-robin iteration."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any


def group_by[T, K: Hashable](items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    """Group `items` by `key`, in order of first occurrence. Unlike `itertools.groupby`, it needs no sorting."""
    groups: dict[K, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def group_by_keys(rows: Iterable[dict[str, Any]], *keys: str) -> dict[tuple[Any, ...], list[dict[str, Any]]]:
    """Group `rows` by the tuple of their values for `keys`."""
    return group_by(rows, lambda row: tuple(row[key] for key in keys))


def iter_round_robin[T](streams: list[Iterator[T]]) -> Iterator[T]:
    """Yield one item from each of `streams` per round, until all are exhausted."""
    while streams:
        active_streams = []
        for stream in streams:
            for item in islice(stream, 1):
                active_streams.append(stream)
                yield item
        streams = active_streams


def select_evenly[T](items: Sequence[T], max_count: int) -> list[T]:
    """Return up to `max_count` of `items`, at evenly spaced indices."""
    count = min(max_count, len(items))
    return [items[index * len(items) // count] for index in range(count)]
