"""The activations that a patch at a site reads and writes. The replay engine and the general engine share this."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from mioe_engine.core.types import Component, Pair, Position, Prompt, Tokens
from mioe_engine.engines.base import Intervention, Patch, apply_patch
from mioe_engine.engines.partial_forward import HookPoint, select_rows


class Segment(NamedTuple):
    """Selected tokens of one sequence."""

    tokens: Tokens
    positions: tuple[int, ...]


class Request(NamedTuple):
    """The clean activations of each of `segments` at each of `points`."""

    points: tuple[HookPoint, ...]
    segments: Sequence[Segment]


class PatchedRows(NamedTuple):
    """The rows of a pass that one patch replaces, as indices into its flattened tokens, and a source for each."""

    patch: Patch
    rows: Tensor
    source: Tensor


def get_resume_layer(intervention: Intervention) -> int:
    return HookPoint(min(intervention.patches), intervention.site.component).resume_layer


def list_cached_points(
    layers: Collection[int], components: Collection[Component], last_layer: int
) -> list[HookPoint]:
    """Return the hook points that patches read or resume from, and the last block's output."""
    sources = {HookPoint(layer, component) for layer in layers for component in components}
    resume_layers = {point.resume_layer for point in sources}
    return sorted(sources | {HookPoint(layer) for layer in {*resume_layers, last_layer} if layer >= 0})


def select_site_tokens(prompt: Prompt, position: Position) -> Segment:
    positions = prompt.get_positions(position)
    return Segment(prompt.tokens[: positions.stop], tuple(positions))


def select_source_tokens(pair: Pair, position: Position) -> Segment:
    """Return the source's token for each patched token of the base."""
    positions = pair.get_source_positions(position)
    return Segment(pair.source.tokens[: positions[-1] + 1], tuple(positions))


def select_suffix(tokens: Tokens, start: int) -> Segment:
    return Segment(tokens, tuple(range(start, len(tokens))))


def list_resume_points(resume_layers: Iterable[int]) -> tuple[HookPoint, ...]:
    return tuple(HookPoint(layer) for layer in sorted(set(resume_layers)) if layer >= 0)


def get_patch_points(intervention: Intervention) -> dict[HookPoint, Patch]:
    patches, site = intervention
    return {HookPoint(layer, site.component): patches[layer] for layer in sorted(patches)}


def patch_rows(patched_rows: Sequence[PatchedRows], activations: Tensor) -> Tensor:
    """Apply patches to disjoint rows of `activations`. With its first argument bound, this is an `Edit`."""
    rows = torch.cat([item.rows for item in patched_rows])
    patched = [
        apply_patch(item.patch, select_rows(activations, item.rows), item.source) for item in patched_rows
    ]
    return activations.flatten(0, 1).index_copy(0, rows, torch.cat(patched)).view(activations.shape)
