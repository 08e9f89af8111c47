"""Source code and study settings for tests of user-defined methods."""

from mioe_engine.methods import METHODS
from support.synthetic_model import SETTINGS

CUSTOM_STUDY_SETTINGS = SETTINGS | {"method": "custom", "controls": False, "steps": 2, "validation_pairs": 0}
CUSTOM_STUDY_SETTINGS |= {"test_pairs": 4, "max_subjects": 4, "max_templates": 3}

GATE_METHOD_SOURCE = """
import torch
from mioe_engine import Method

class Custom(Method, name="custom"):
    trains_on = ("cause", "iso")

    def __init__(self, width, trial, study):
        super().__init__(width, trial, study)
        self.gate = torch.nn.Parameter(torch.ones(width))

    def forward(self, base, source):
        return base + self.gate * (source - base)
"""


def define_method(source):
    """Run `source` without a file, as a notebook does, and return the method class named "custom"."""
    exec(source, {"__name__": "__main__"})
    return METHODS["custom"]
