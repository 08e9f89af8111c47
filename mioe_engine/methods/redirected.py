"""Controls that move an activation as far as a fitted patch does, in another direction."""

from abc import abstractmethod

import torch
from torch import Tensor

from mioe_engine.core.types import Trial
from mioe_engine.methods.base import Method
from mioe_ontologies.errors import InputError


class RedirectedPatch(Method):
    """z + `scale` · `redirect_update`(`patch`(z, z') − z)."""

    scale: Tensor
    """Equalizes the mean update norm with the fitted trial's. It is 1 at a window's first layer: its input is clean."""

    def __init__(self, patch: Method, trial: Trial) -> None:
        super().__init__(patch.width, trial, patch.study)
        self.layer_index, self.patch = patch.layer_index, patch
        self.register_buffer("scale", torch.ones(()))

    @abstractmethod
    def redirect_update(self, update: Tensor) -> Tensor:
        """Return rows with the norms of the rows of `update`."""

    def forward(self, base: Tensor, source: Tensor) -> Tensor:
        return base + self.scale * self.redirect_update(self.patch(base, source) - base)

    @property
    def rank(self) -> int:
        return self.patch.rank


class Placebo(RedirectedPatch):
    """Permutes the update's coordinates and flips their signs: an orthogonal map, the same at every layer."""

    permutation: Tensor
    signs: Tensor

    def __init__(self, patch: Method, trial: Trial) -> None:
        super().__init__(patch, trial)
        generator = torch.Generator().manual_seed(self.study.seed)
        self.register_buffer("permutation", torch.randperm(self.width, generator=generator))
        self.register_buffer("signs", torch.randint(2, (self.width,), generator=generator) * 2.0 - 1)

    def redirect_update(self, update: Tensor) -> Tensor:
        return update[..., self.permutation] * self.signs


class LabelEmbedding(RedirectedPatch):
    """Moves along the input embedding of the source's class label."""

    directions: Tensor | None = None
    """A unit vector for each patched row, or one for all rows. `training.control_patches` sets it."""

    def redirect_update(self, update: Tensor) -> Tensor:
        if self.directions is None:
            raise InputError(
                f"The patch of {self.trial.name} depends on the source's class, so it cannot be applied to "
                "activations alone. Use a trial without the control label_embedding."
            )
        norms: Tensor = update.norm(dim=-1, keepdim=True)
        return norms * self.directions


def wrap_patch(patch: Method, trial: Trial) -> Method:
    """Return `patch` under the control of `trial`; unchanged if that is not one of `PATCH_CONTROLS`."""
    if not trial.fitted_trial:
        return patch
    return Placebo(patch, trial) if trial.control == "placebo" else LabelEmbedding(patch, trial)
