from dataclasses import astuple

import pytest
import torch

from mioe_engine import Study
from mioe_engine.models.memory_budget import compute_memory_budget
from mioe_ontologies.errors import ConfigError

CPU = torch.device("cpu")


@pytest.mark.parametrize(
    ("settings", "expected_cache_gb", "expected_activation_gb"),
    [
        ({}, 6, 3),
        ({"memory_gb": 7}, 2, 1),
        ({"memory_gb": 100}, 8, 4),
        ({"cache_gb": 1}, 1, 11),
        ({"cache_gb": 50, "memory_gb": 14}, 9, 1),
    ],
)
def test_memory_budget_excludes_process_and_weight_bytes(
    monkeypatch, settings, expected_cache_gb, expected_activation_gb
):
    monkeypatch.setattr("mioe_engine.models.memory_budget.get_free_bytes", lambda device: 15 * 10**9)
    monkeypatch.setattr("mioe_engine.models.memory_budget._get_used_bytes", lambda device: 10**9)
    budget = compute_memory_budget(Study(spill_gb=0.5, **settings), CPU, unloaded_bytes=3 * 10**9)
    assert astuple(budget) == pytest.approx((expected_cache_gb * 1e9, expected_activation_gb * 1e9, 5e8))


def test_memory_budget_rejects_memory_gb_below_current_usage():
    with pytest.raises(ConfigError, match=r"memory_gb is 0\.01"):
        compute_memory_budget(Study(memory_gb=0.01), CPU)
