import pytest

from mioe_engine import Study, plan_study
from mioe_ontologies.errors import ConfigError, InputError
from support.synthetic_model import load_synthetic_study


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"layers": 2}, "Layer 2 is out of range.*0 to 1"),
        ({"layers": 1, "window": 2}, "Layer 1 with window=2"),
        ({"window": 3}, "window=3"),
        ({"rank": 33}, "rank=33.*1 to 32"),
        ({"method": "dass"}, "no method 'dass'"),
        ({"classes": "bird,fsh"}, "no .*class 'fsh'.*Did you mean 'fish'"),
        ({"classes": "bird"}, "only bird.*at least two classes"),
        ({"axiom": "subclass_of"}, "subclass_of has no class"),
        ({"model": "/no/such/model"}, "model /no/such/model cannot be loaded"),
        ({"device": "cuda:99"}, "no device 'cuda:99'"),
        ({"rank": "2,3", "validation_pairs": 0}, "validation_pairs=0"),
        ({"dataset": "nowhere"}, "not a dataset"),
    ],
)
def test_plan_study_rejects_invalid_settings(synthetic_settings, overrides, message):
    with pytest.raises(InputError, match=message):
        plan_study(load_synthetic_study(synthetic_settings, **overrides))


def test_plan_study_requires_dataset():
    with pytest.raises(ConfigError, match="dataset is not set"):
        plan_study(Study())
