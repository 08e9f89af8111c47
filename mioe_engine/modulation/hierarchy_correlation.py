"""Correlation between the cosine similarity of concept vectors and their classes' distance in the hierarchy."""

from collections.abc import Sequence

import numpy as np

from mioe_engine.analysis.statistics.correlation import (
    compute_centered_ranks,
    compute_mantel_p_value,
    compute_spearman,
)
from mioe_engine.core.types import Row


def compute_agreement(class_pairs: Sequence[Row], seed: int) -> Row:
    """Return the rank correlation of similarity and distance over one axiom's `class_pairs`, with a Mantel test."""
    hierarchy_pairs, similarities, distances = _select_hierarchy_pairs(class_pairs)
    class_names = {pair[key] for pair in hierarchy_pairs or class_pairs for key in ("first", "second")}
    spearman, p_value, note = compute_spearman(similarities, distances), None, None
    if not hierarchy_pairs:
        note = "There is no hierarchy to compare with: give the classes parents in the workspace."
    elif spearman is None:
        note = "These classes are too few, or all as far apart in the hierarchy. Use more classes."
    else:
        name_pairs = [(pair["first"], pair["second"]) for pair in hierarchy_pairs]
        p_value = compute_mantel_p_value(name_pairs, similarities, distances, seed)
    return {
        "axiom": class_pairs[0]["axiom"],
        "layer": class_pairs[0]["layer"],
        "classes": len(class_names),
        "pairs": len(hierarchy_pairs),
        "spearman": spearman,
        "p_value": p_value,
        "note": note,
    }


def find_disagreements(class_pairs: Sequence[Row], count: int) -> list[Row]:
    """Return up to `count` pairs that rank as most similar yet distant, then as least similar yet close."""
    hierarchy_pairs, similarities, distances = _select_hierarchy_pairs(class_pairs)
    similarity_ranks, distance_ranks = compute_centered_ranks(similarities), compute_centered_ranks(distances)
    rows = []
    for closer_in, sign in (("model", 1), ("ontology", -1)):
        (indices,) = np.nonzero((sign * similarity_ranks > 0) & (sign * distance_ranks > 0))
        order = np.argsort(-sign * (similarity_ranks + distance_ranks)[indices], kind="stable")
        rows += [hierarchy_pairs[index] | {"closer_in": closer_in} for index in indices[order[:count]]]
    return rows


def _select_hierarchy_pairs(class_pairs: Sequence[Row]) -> tuple[list[Row], list[float], list[float]]:
    """Return the `class_pairs` that have a distance in the hierarchy, with their similarities and distances."""
    pairs = [pair for pair in class_pairs if pair["distance"] is not None]
    return pairs, [pair["similarity"] for pair in pairs], [pair["distance"] for pair in pairs]
