"""Synthetic labeled vectors."""

import torch


def create_clusters(sample_count, width, scale=1.0):
    """Return non-negative vectors from three overlapping clusters, and the class name of each."""
    generator = torch.Generator().manual_seed(0)
    labels = torch.arange(sample_count) % 3
    centers, noise = (torch.randn(row_count, width, generator=generator) for row_count in (3, sample_count))
    return scale * torch.relu(0.7 * centers[labels] + noise), [f"class {label}" for label in labels.tolist()]
