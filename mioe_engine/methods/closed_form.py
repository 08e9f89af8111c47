"""Subspaces that are computed in closed form from clean activations, without backpropagation through the model."""

from collections.abc import Sequence

import torch
from torch import Tensor

from mioe_engine.core.iteration import group_by
from mioe_engine.methods.shared_fits import share_fit
from mioe_engine.methods.subspace import MDAS, Subspace


class DifferenceInMeans(Subspace, name="means"):
    """Interchanges the span of the differences between the class means."""

    def fit_vectors(self, vectors: Tensor, classes: Sequence[str]) -> None:
        self.basis.data = compute_principal_axes(compute_class_means(vectors, classes))


class PCA(Subspace, name="pca"):
    """Interchanges the top principal components. It does not use the class labels."""

    def fit_vectors(self, vectors: Tensor, classes: Sequence[str]) -> None:
        self.basis.data = compute_principal_axes(vectors)[: self.rank]


class MDASFromMeans(MDAS, name="mdas_means"):
    """MDAS, initialized with the principal axes of the class means."""

    def fit_vectors(self, vectors: Tensor, classes: Sequence[str]) -> None:
        self.basis.data = build_initial_basis(compute_class_means(vectors, classes), self.rank)


def build_initial_basis(means: Tensor, rank: int) -> Tensor:
    """Return `rank` orthonormal rows: the principal axes of `means`, followed by random rows if more are needed."""
    rows = torch.cat([compute_principal_axes(means).cpu(), torch.randn(rank, means.shape[1])])[:rank]
    basis: Tensor = torch.linalg.qr(rows.T).Q.T
    return basis.contiguous().to(means.device)


def compute_class_means(vectors: Tensor, classes: Sequence[str]) -> Tensor:
    """Return the mean of `vectors` for each class, in order of first appearance in `classes`."""
    indices_by_class = group_by(range(len(classes)), classes.__getitem__)
    return torch.stack([vectors[indices].mean(0) for indices in indices_by_class.values()])


@share_fit
def compute_principal_axes(points: Tensor) -> Tensor:
    """Return orthonormal rows that span the centered `points`, in order of decreasing variance."""
    centered_points = points.cpu().double() - points.cpu().double().mean(0)
    _, singular_values, axes = torch.linalg.svd(centered_points, full_matrices=False)
    nonzero_axes: Tensor = axes[singular_values > 1e-6 * singular_values[0]]
    return nonzero_axes.float().to(points.device)
