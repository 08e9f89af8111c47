"""Baseline methods: no patch, a swap of the name in the text, a full-vector interchange, and a random subspace."""

from torch import Tensor

from mioe_engine.methods.base import Method
from mioe_engine.methods.subspace import Subspace


class NoPatch(Method, name="none"):
    def forward(self, base: Tensor, source: Tensor) -> Tensor:
        return base

    @property
    def rank(self) -> int:
        return 0


class NameSwap(NoPatch, name="name_swap"):
    """No patch. Its `TrialData` has the source's name in the text of each base prompt."""


class FullInterchange(Method, name="full"):
    def forward(self, base: Tensor, source: Tensor) -> Tensor:
        return source


class RandomSubspace(Subspace, name="random"):
    """The initial subspace of DAS and MDAS, without training."""
