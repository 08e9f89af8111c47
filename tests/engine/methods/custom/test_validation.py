import pytest

from mioe_engine import Study, plan_study, run_study
from mioe_ontologies.errors import InputError
from support.custom_methods import CUSTOM_STUDY_SETTINGS, GATE_METHOD_SOURCE, define_method

UNREGISTERED_STATE_SOURCE = """
from mioe_engine import Method

class Custom(Method, name="custom"):
    fits_vectors = True

    def fit_vectors(self, vectors, classes):
        self.mean = vectors.mean(0)

    def forward(self, base, source):
        return source - self.mean
"""


@pytest.mark.parametrize(
    ("old_code", "new_code", "message"),
    [
        ("(source - base)", "(source - base)[:, None]", r"returns shape \[12, 12, 32\] for .* \[12, 32\]"),
        ("return base", "base", "returns NoneType"),
        ("base + self.gate * (source - base)", "base.add_(source)", "in place"),
        ("torch.nn.Parameter", "", "no parameters to train"),
        ("self.gate *", "self.gate.detach() *", "no gradient reaches"),
        ("torch.nn.Parameter(torch.ones(width))", "torch.rand(width)", "outside its state_dict"),
        ('("cause", "iso")', '"cause"', "trains_on = 'cause'"),
        ("def forward", "def fit_vectors(self, vectors, classes): ...\n    def forward", "never run"),
        ("def forward", "def foreward", "abstract method 'forward'"),
        ("self.gate *", "self.gait *", "'custom' failed at <string>, line 13: AttributeError"),
    ],
)
def test_plan_study_rejects_invalid_custom_method(synthetic_settings, old_code, new_code, message):
    define_method(GATE_METHOD_SOURCE.replace(old_code, new_code))
    with pytest.raises(InputError, match=message):
        plan_study(Study(**synthetic_settings | CUSTOM_STUDY_SETTINGS))


def test_run_study_rejects_fitted_state_outside_state_dict(synthetic_settings, tmp_path):
    define_method(UNREGISTERED_STATE_SOURCE)
    with pytest.raises(InputError, match="outside its state_dict"):
        run_study(Study(**synthetic_settings | CUSTOM_STUDY_SETTINGS), tmp_path)
