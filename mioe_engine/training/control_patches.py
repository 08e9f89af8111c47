"""Creation and use of the patches of `PATCH_CONTROLS`, which reuse the patches of a fitted trial."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import normalize

from mioe_engine.core.iteration import group_by, select_evenly
from mioe_engine.core.types import Pair, Prompt, Trial
from mioe_engine.data.class_index import ClassIndex
from mioe_engine.data.tokenization import tokenize_texts
from mioe_engine.engines.base import Engine, map_batches
from mioe_engine.inference.distances import trace_patches
from mioe_engine.methods.base import Method
from mioe_engine.methods.redirected import LabelEmbedding, wrap_patch
from mioe_engine.models.loading import LanguageModel

MethodPatches = Mapping[int, Method]

_CALIBRATION_PAIRS = 64


class LabelBinder:
    """Gives `LabelEmbedding` patches the direction of a source's class. Other patches are returned unchanged."""

    def __init__(self, model: LanguageModel, classes: ClassIndex) -> None:
        self._model, self._classes = model, classes
        self._directions: dict[str, Tensor] = {}

    def group_sources(
        self, patches: MethodPatches, sources: Sequence[Prompt]
    ) -> Iterator[tuple[MethodPatches, list[int]]]:
        """Yield patches, each with the indices of the `sources` to which they apply."""
        if not needs_labels(patches):
            yield patches, list(range(len(sources)))
            return
        for name, indices in group_by(range(len(sources)), lambda index: sources[index].classes[0]).items():
            yield self._bind_classes(patches, [name]), indices

    def bind_pairs(self, patches: MethodPatches, pairs: Sequence[Pair]) -> MethodPatches:
        """Return the patches for a pass that patches exactly `pairs`, in order."""
        if not needs_labels(patches):
            return patches
        position = next(iter(patches.values())).trial.position
        names = [pair.source.classes[0] for pair in pairs for _ in pair.base.get_positions(position)]
        return self._bind_classes(patches, names)

    def _bind_classes(self, patches: MethodPatches, names: Sequence[str]) -> MethodPatches:
        self._directions = self._directions or self._compute_directions()
        bound_patches = {layer: copy.copy(patch) for layer, patch in patches.items()}
        for patch in bound_patches.values():
            patch.directions = torch.stack([self._directions[name] for name in names])
        return bound_patches

    def _compute_directions(self) -> dict[str, Tensor]:
        """Return each class's mean input embedding over its first label's tokens, centered and normalized."""
        names, weight = self._classes.names, self._model.network.get_input_embeddings().weight
        labels = [f" {self._classes.get_labels([name])[0]}" for name in names]
        embeddings = torch.stack(
            [weight[tokens].float().mean(0) for tokens, _ in tokenize_texts(self._model.tokenizer, labels)]
        )
        return dict(zip(names, normalize(embeddings - embeddings.mean(0)), strict=True))


def needs_labels(patches: MethodPatches) -> bool:
    """Return whether `patches` depend on the source's class, so that a pass needs a `LabelBinder`."""
    return any(isinstance(patch, LabelEmbedding) for patch in patches.values())


@torch.no_grad()
def create_control_patches(
    engine: Engine, trial: Trial, fitted_patches: MethodPatches, pairs: Sequence[Pair], binder: LabelBinder
) -> dict[int, Method]:
    """Return the patches of `trial`, with the mean update norm of `fitted_patches` on `pairs` at each layer."""
    patches = {
        layer: wrap_patch(patch, trial).to(engine.model.device).eval()
        for layer, patch in fitted_patches.items()
    }
    sample = select_evenly(pairs, _CALIBRATION_PAIRS)

    def calibrate_batch(rows: slice) -> list[None]:
        traces = trace_patches(engine, sample[rows], fitted_patches, trial.site)
        calibrators = {
            layer: partial(_calibrate_patch, patch, traces[layer].update_norms.mean())
            for layer, patch in binder.bind_pairs(patches, sample[rows]).items()
        }
        engine.compute_target_logits(sample[rows], calibrators, trial.site)
        return [None]

    if len(patches) > 1:
        next(map_batches(calibrate_batch, len(sample)))  # The first batch that fits in memory is enough.
    return patches


def _calibrate_patch(patch: Method, expected_norm: Tensor, base: Tensor, source: Tensor) -> Tensor:
    """Set `patch.scale` so that the mean update norm of this batch is `expected_norm`, and apply `patch`."""
    scale = patch.get_buffer("scale").fill_(1)
    if actual_norm := (patch(base, source) - base).norm(dim=-1).mean():
        scale.copy_(expected_norm / actual_norm)
    patched: Tensor = patch(base, source)
    return patched
