"""Selection of the layer and α, on validation curves that are given as tables."""

from types import SimpleNamespace

import pytest

from mioe_engine.modulation import Modulation
from mioe_engine.modulation.alpha_selection import AlphaSearch
from mioe_engine.modulation.steering import Outcome

ALPHAS = [1, 2, 3, 4]
PAIR_COUNT = 10


def select_settings(hit_counts, **settings):
    """Return the layer, and the α by direction with and without the bound on Iso.

    `hit_counts[layer][kind]` has the number of hits at each of `ALPHAS`.
    """

    def evaluate_alphas(pairs, layer, direction, alphas):
        counts = dict(zip(ALPHAS, hit_counts[layer][pairs[0]], strict=True))
        return {
            alpha: [
                Outcome(index < counts[alpha], counts[alpha] / PAIR_COUNT, "") for index in range(PAIR_COUNT)
            ]
            for alpha in alphas
        }

    modulation = Modulation(concept="river", direction="means,random", alphas=ALPHAS, **settings)
    sweep = SimpleNamespace(modulation=modulation, evaluate_alphas=evaluate_alphas)
    search = AlphaSearch(sweep, ["cause"], ["iso"] if "iso" in hit_counts[0] else [])
    layer, candidates = search.select_layer(list(hit_counts))
    return layer, *(search.select_alphas(candidates, layer, keep_facts=flag) for flag in (True, False))


@pytest.mark.parametrize(
    ("iso_counts", "settings", "expected_alpha"),
    [
        ([10, 8, 7, 2], {}, 2),
        ([10, 8, 7, 2], {"min_iso": 0.7}, 3),
        ([10, 5, 10, 10], {}, 1),
        ([7, 10, 10, 10], {}, None),
        (None, {}, None),
    ],
)
def test_kept_alpha_is_best_before_first_loss_of_facts(iso_counts, settings, expected_alpha):
    counts = {"cause": [1, 4, 6, 9]} | ({"iso": iso_counts} if iso_counts else {})
    _, kept, unconstrained = select_settings({0: counts}, **settings)
    assert kept == (dict.fromkeys(["means", "random"], expected_alpha) if expected_alpha else {})
    assert unconstrained == {"means": 4, "random": 4}


@pytest.mark.parametrize(("kept_hit_count", "expected"), [(3, (1, 4)), (0, (0, 2))])
def test_layer_that_steers_with_facts_kept_is_preferred(kept_hit_count, expected):
    layer, _, unconstrained = select_settings(
        {
            0: {"cause": [0, 10, 10, 10], "iso": [10, 0, 0, 0]},
            1: {"cause": [0, kept_hit_count, 5, 6], "iso": [10, 9, 0, 0]},
        }
    )
    assert (layer, unconstrained["means"]) == expected
