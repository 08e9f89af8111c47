"""Distributed alignment search: interchange a learned subspace."""

from typing import Self

import torch
from torch import Tensor, nn

from mioe_engine.config.study import Study
from mioe_engine.core.types import Trial
from mioe_engine.methods.base import Method


class Subspace(Method):
    """Base class for methods that interchange a subspace: z + WᵀW (z' − z), where W is the orthonormal `basis`."""

    takes_rank = True

    def __init__(self, width: int, trial: Trial, study: Study) -> None:
        super().__init__(width, trial, study)
        self.basis = nn.Parameter(nn.init.orthogonal_(torch.empty(trial.rank or width, width)).contiguous())

    def forward(self, base: Tensor, source: Tensor) -> Tensor:
        coordinates = (source - base) @ self.basis.T
        if self.training:
            # Only W's span matters, and its projector is Wᵀ(WWᵀ)⁻¹W. At WWᵀ = I, 2I − WWᵀ has the same value and
            # gradient as that inverse. It costs rank × width per pair, whereas a solve costs rank² × width.
            coordinates = 2 * coordinates - coordinates @ self.basis @ self.basis.T
        return base + coordinates @ self.basis

    def train(self, mode: bool = True) -> Self:
        if mode:
            # A subclass may have fitted rows that are not orthonormal.
            self.basis.data = orthonormalize_rows(self.basis.data).contiguous()
        return super().train(mode)

    @property
    def rank(self) -> int:
        return len(self.basis)

    def after_step(self, progress: float) -> None:
        # This preserves the span, and keeps WWᵀ so close to the identity that the Cholesky factorization cannot fail.
        self.basis.copy_(orthonormalize_rows(self.basis))


class DAS(Subspace, name="das"):
    """Trained on Cause pairs."""


class MDAS(Subspace, name="mdas"):
    """Trained on Cause and Iso pairs."""


def orthonormalize_rows(rows: Tensor) -> Tensor:
    """Return an orthonormal basis with the same span as `rows`, computed by Cholesky factorization."""
    cholesky_factor, _ = torch.linalg.cholesky_ex(rows @ rows.T)
    basis: Tensor = torch.linalg.solve_triangular(cholesky_factor, rows, upper=False)
    return basis
