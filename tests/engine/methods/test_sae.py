"""The cache of trained SAE dictionaries."""

import pytest
import torch

from mioe_engine import Study, Trial
from mioe_engine.methods import METHODS, sae
from support.classification import create_clusters


def fit_sae(method="sae", c=1.0, seed=0, shift=0.0, **settings):
    """Return the fitted state_dict, and a sample that identifies the RNG state after fitting."""
    torch.manual_seed(seed)
    vectors, classes = create_clusters(40, 8)
    trial = Trial("instance_of", method, (0,), None, (("expansion", 2), ("C", c)))
    patch = METHODS[method](8, trial, Study(**{"sae_steps": 5, "sae_batch_size": 16} | settings))
    patch.fit_vectors(vectors + shift, classes)
    return patch.state_dict() | {"rng_sample": torch.rand(1)}


@pytest.mark.parametrize(
    ("overrides", "is_cache_hit"),
    [
        ({"c": 0.02}, True),
        ({"method": "sae_restored"}, True),
        ({"method": "sae_reconstruction"}, True),
        ({"seed": 1}, False),
        ({"shift": 1e-3}, False),
        ({"sae_steps": 6}, False),
        ({"sae_batch_size": 8}, False),
        ({"sae_learning_rate": 0.1}, False),
    ],
)
def test_dictionary_cache_hits_only_for_identical_training_inputs(overrides, is_cache_hit):
    sae._DICTIONARY_CACHE.clear()
    expected = fit_sae(**overrides)
    sae._DICTIONARY_CACHE.clear()
    fit_sae()["decoder.weight"].zero_()
    torch.testing.assert_close(fit_sae(**overrides), expected, rtol=0, atol=0)
    assert len(sae._DICTIONARY_CACHE) == (1 if is_cache_hit else 2)
