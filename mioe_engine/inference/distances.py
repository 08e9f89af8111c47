"""How far a patch moves activations, and how far the results are from clean activations."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from mioe_engine.core.iteration import select_evenly
from mioe_engine.core.types import LayerDistances, Pair, Site, Trial
from mioe_engine.engines.base import Engine, Patches, map_batches

_MEASURED_PAIRS = 64
_REFERENCE_PAIRS = 256


class PatchTrace(NamedTuple):
    """The rows that one patch returned, and the distance of each from its input."""

    outputs: Tensor
    update_norms: Tensor


@torch.no_grad()
def trace_patches(
    engine: Engine, pairs: Sequence[Pair], patches: Patches, site: Site
) -> dict[int, PatchTrace]:
    """Apply `patches` to `pairs`, and return the trace of each layer."""
    traces = {}

    def apply_traced_patch(layer: int, base: Tensor, source: Tensor) -> Tensor:
        patched = patches[layer](base, source)
        traces[layer] = PatchTrace(patched, (patched - base).norm(dim=-1))
        return patched

    if len(patches) == 1 and site.position != "subject":  # Both inputs are clean, so no block has to run.
        (layer,) = patches
        base, source = ([pair.base for pair in pairs], [pair.source for pair in pairs])
        apply_traced_patch(
            layer, *(engine.get_activations(prompts, layer, site) for prompts in (base, source))
        )
    else:
        engine.compute_target_logits(
            pairs, {layer: partial(apply_traced_patch, layer) for layer in patches}, site
        )
    return traces


def measure_distances(
    engine: Engine,
    trial: Trial,
    get_patches: Callable[[Sequence[Pair]], Patches],
    pairs: Sequence[Pair],
    training_pairs: Sequence[Pair],
) -> list[LayerDistances]:
    """Measure each layer of `trial` on a sample of `pairs`. A sample of `training_pairs` gives the clean neighbors."""
    sample = select_evenly(pairs, _MEASURED_PAIRS)
    references = list(
        dict.fromkeys(
            prompt
            for pair in select_evenly(training_pairs, _REFERENCE_PAIRS)
            for prompt in (pair.base, pair.source)
        )
    )
    if not (sample and references):
        return []
    batch_traces = list(
        map_batches(
            lambda rows: [trace_patches(engine, sample[rows], get_patches(sample[rows]), trial.site)],
            len(sample),
        )
    )
    distances = []
    for layer in trial.layers:
        neighbors = engine.get_activations(references, layer, trial.site)
        clean = engine.get_activations([pair.base for pair in sample], layer, trial.site)
        patched, update_norms = map(torch.cat, zip(*(traces[layer] for traces in batch_traces), strict=True))
        values = (
            clean.norm(dim=-1),
            update_norms,
            *(_compute_nearest_distances(vectors, neighbors) for vectors in (patched, clean)),
        )
        means = torch.stack([value.mean() for value in values])
        if not means.isfinite().all():  # JSON cannot store it.
            return []
        distances.append(LayerDistances(layer, *means.tolist()))
    return distances


def _compute_nearest_distances(vectors: Tensor, neighbors: Tensor) -> Tensor:
    # cdist expands the square, which would cancel the digits of a large common mean.
    mean = neighbors.mean(0)
    return torch.cdist(vectors - mean, neighbors - mean).amin(-1)
