"""Differential binary masking: interchange a learned set of coordinates."""

import torch
from torch import Tensor, nn

from mioe_engine.config.study import Study
from mioe_engine.core.types import Trial
from mioe_engine.methods.base import Method

_INITIAL_TEMPERATURE = 1e-2
_FINAL_TEMPERATURE = 1e-7


class DBM(Method, name="dbm"):
    """z + π ⊙ (z' − z), where π = sigmoid(logits / T) during training, and π is rounded to 0 or 1 in evaluation."""

    def __init__(self, width: int, trial: Trial, study: Study) -> None:
        super().__init__(width, trial, study)
        self.logits = nn.Parameter(torch.zeros(width))
        self.temperature = _INITIAL_TEMPERATURE

    def compute_mask(self) -> Tensor:
        return torch.sigmoid(self.logits / self.temperature) if self.training else (self.logits > 0).float()

    def forward(self, base: Tensor, source: Tensor) -> Tensor:
        return base + self.compute_mask() * (source - base)

    @property
    def rank(self) -> int:
        return int((self.logits > 0).sum())

    def penalty(self) -> Tensor:
        return self.study.dbm_l1[0] * self.compute_mask().sum()

    def after_step(self, progress: float) -> None:
        self.temperature = (1 - progress) * _INITIAL_TEMPERATURE + progress * _FINAL_TEMPERATURE


class MDBM(DBM, name="mdbm"):
    def penalty(self) -> Tensor:
        return self.study.mdbm_l1[0] * self.compute_mask().sum()
