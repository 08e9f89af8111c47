"""Oblique projection: separate directions for reading the class and for writing it."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from mioe_engine.config.study import Study
from mioe_engine.core.types import Trial
from mioe_engine.methods.base import Method
from mioe_engine.methods.closed_form import build_initial_basis, compute_class_means
from mioe_engine.methods.shared_fits import share_fit

_SHRINKAGE = 3.0
"""Added to the covariance's eigenvalues, in units of their mean."""
_INITIAL_GAIN = 0.1


class Oblique(Method, name="oblique"):
    """z + WᵀR (z' − z), with read matrix R and write matrix W. An L2 penalty keeps the update small.

    It is initialized to `_INITIAL_GAIN` times an interchange of the class means' span, read along the classes' linear
    discriminants.
    """

    read: Tensor
    whitening: Tensor

    def __init__(self, width: int, trial: Trial, study: Study) -> None:
        super().__init__(width, trial, study)
        self.write = nn.Parameter(torch.zeros(self.rank, width))
        self.register_buffer("read", torch.zeros(self.rank, width))
        # R is trained in whitened coordinates, so that a few high-variance dimensions do not dominate its updates.
        # Each update is added to `read`, so the saved patch does not need the width² whitening matrix.
        self.step = nn.Parameter(torch.zeros(self.rank, width))
        self.register_buffer("whitening", torch.eye(width), persistent=False)
        # The mean of ‖update‖² / ‖z' − z‖² in the last training pass. Checkpoints store it under this name.
        self._size: Tensor | float = 0.0

    def forward(self, base: Tensor, source: Tensor) -> Tensor:
        difference = source - base
        read_matrix = self.read + self.step @ self.whitening if self.training else self.read
        update = difference @ read_matrix.T @ self.write
        if self.training:
            self._size = (
                update.square().sum(-1) / difference.detach().square().sum(-1).clamp(min=1e-12)
            ).mean()
        return base + update

    def penalty(self) -> Tensor | float:
        return self.study.oblique_l2 * self._size

    def after_step(self, progress: float) -> None:
        self.read += self.step @ self.whitening
        self.step.zero_()

    @torch.no_grad()
    def fit_vectors(self, vectors: Tensor, classes: Sequence[str]) -> None:
        scales, axes = _compute_scaled_axes(vectors).cpu().split([1, self.width])
        self.whitening.copy_(axes / scales @ axes.T)
        basis = build_initial_basis(compute_class_means(vectors, classes) @ self.whitening, self.rank)
        self.read.copy_(basis @ self.whitening)
        self.write.copy_(_INITIAL_GAIN * basis @ (axes * scales @ axes.T).to(basis.device))


@share_fit
def _compute_scaled_axes(vectors: Tensor) -> Tensor:
    """Return a row of shrunk standard deviations, above the covariance's eigenvectors as columns."""
    variances, axes = torch.linalg.eigh(vectors.T.cov(correction=0).cpu())
    scales = ((variances.clamp(min=0) / variances.mean() + _SHRINKAGE) / (1 + _SHRINKAGE)).sqrt()
    return torch.cat([scales[None], axes])
