"""Held-out pairs as index arrays: the subjects, classes, template, kind and setting of each pair."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray

from mioe_engine.core.scores import FloatArray, IndexArray, factorize_keys
from mioe_engine.core.types import KINDS, SETTINGS, Pair
from mioe_ontologies.template_families import compute_family

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Design:
    """Arrays with one entry per pair. A subject has the same code in both roles, on validation and test data."""

    pair: IndexArray
    """The index of the pair in the list passed to `from_pairs`."""
    is_test: Mask
    setting: IndexArray
    """An index into `SETTINGS`."""
    kind: IndexArray
    """An index into `KINDS`."""
    relation: IndexArray
    template: IndexArray
    family: IndexArray
    """The family of the base's template, within its relation."""
    base: IndexArray
    source: IndexArray
    base_class: IndexArray
    """Subjects with the same set of classes share a code, because they share a stratum in the pair sampler."""
    source_class: IndexArray

    @classmethod
    def from_pairs(cls, pairs: Sequence[Pair]) -> Design:
        bases = [pair.base for pair in pairs]
        prompts = bases + [pair.source for pair in pairs]
        base, source = factorize_keys((prompt.subject, prompt.classes) for prompt in prompts).reshape(2, -1)
        base_class, source_class = factorize_keys(prompt.classes for prompt in prompts).reshape(2, -1)
        return cls(
            pair=np.arange(len(pairs)),
            is_test=np.array([prompt.split.endswith("_test") for prompt in bases], bool),
            setting=np.array([SETTINGS.index(prompt.split.partition("_")[0]) for prompt in bases], np.intp),
            kind=np.array([KINDS.index(prompt.kind) for prompt in bases], np.intp),
            relation=factorize_keys(prompt.relation for prompt in bases),
            template=factorize_keys((prompt.relation, prompt.template) for prompt in bases),
            family=factorize_keys(
                (prompt.relation, compute_family(prompt.relation, prompt.template)) for prompt in bases
            ),
            base=base,
            source=source,
            base_class=base_class,
            source_class=source_class,
        )

    def __len__(self) -> int:
        return len(self.pair)

    def __getitem__(self, selector: Mask | IndexArray) -> Design:
        return Design(*(getattr(self, field.name)[selector] for field in fields(self)))


def sum_by_group(values: FloatArray, groups: IndexArray, group_count: int) -> FloatArray:
    """Sum each row of `values` within `groups`. The result has `group_count` columns."""
    indices = groups + group_count * np.arange(len(values))[:, None]
    sums = np.bincount(indices.ravel(), values.ravel(), group_count * len(values))
    return sums.astype(np.float64, copy=False).reshape(len(values), group_count)


def compact_codes(codes: IndexArray) -> IndexArray:
    """Map `codes` to consecutive integers from 0, preserving equality and order."""
    return np.unique(codes, return_inverse=True)[1]
