import os
import subprocess
import sys

import pytest
import torch

from mioe_engine import Study, load_methods, load_patches, open_study, plan_study, run_study
from mioe_engine.methods import METHODS
from mioe_engine.methods.custom.code_hash import hash_method_code
from mioe_ontologies.errors import InputError, NotFoundError
from support.custom_methods import CUSTOM_STUDY_SETTINGS, GATE_METHOD_SOURCE, define_method

SIBLING_MODULES = ["sibling", "lazy_sibling"]
SIBLING_SOURCE = "def shift_value(x):\n    return x + 0.0\n"
COMPLEX_METHOD_SOURCE = """
import dataclasses, enum, functools, re, threading
import numpy as np
import torch
from mioe_engine import Method
import sibling

SCALE = 1.5
NAMES = {"a", "b", "c", "d"}
TABLE = {"k": [1, (2, b"x")], "lock": threading.Lock(), "pattern": re.compile("ab")}
DIRECTION = torch.arange(4.0)
ARRAY = np.ones(3)
rank = "unused"

@dataclasses.dataclass
class Options:
    gain: float = 0.25

class Mode(enum.Enum):
    SOFT = "soft"

OPTIONS = Options(gain=0.5)

def get_scale(n):
    return get_scale(n - 1) if n else SCALE

@functools.cache
def get_constant():
    return 11

@torch.autocast("cpu", enabled=False)
def compute_power(x, power=2):
    from lazy_sibling import shift_value
    return shift_value(x) ** power

def make_scaler(factor):
    return lambda x: x * factor

scale_value = make_scaler(7)
clamp_value = functools.partial(torch.clamp, max=99)

class Parent(Method):
    def penalty(self):
        return 0.125

class Custom(Parent, name="custom"):
    trains_on = ("cause",)

    @property
    def rank(self):
        return 13

    @staticmethod
    def get_static():
        return 17

    def forward(self, base, source):
        references = [get_scale(i) for i in range(self.rank)], NAMES, TABLE, DIRECTION, ARRAY
        references += OPTIONS, Mode.SOFT, get_constant()
        return torch.add(sibling.shift_value(base), clamp_value(scale_value(compute_power(source))), alpha=1)
"""


@pytest.fixture(autouse=True)
def sibling_modules(tmp_path):
    for name in SIBLING_MODULES:
        (tmp_path / f"{name}.py").write_text(SIBLING_SOURCE)
    yield
    for name in SIBLING_MODULES:
        sys.modules.pop(name, None)


def hash_source(source):
    return hash_method_code(define_method(source))


@pytest.mark.parametrize(
    ("old_code", "new_code"),
    [
        ("torch.add", "torch.sub"),
        ("alpha=1", "beta=1"),
        ("SCALE = 1.5", "SCALE = 1.25"),
        ('"d"}', '"e"}'),
        ('b"x"', 'b"y"'),
        ('"ab"', '"ac"'),
        ("arange(4.0)", "arange(1.0, 5.0)"),
        ("np.ones", "np.zeros"),
        ("gain=0.5", "gain=0.6"),
        ('"soft"', '"hard"'),
        ("return 11", "return 12"),
        ("enabled=False", "enabled=True"),
        ("power=2", "power=3"),
        ("make_scaler(7)", "make_scaler(8)"),
        ("max=99", "max=98"),
        ("0.125", "0.5"),
        ('("cause",)', '("iso",)'),
        ("return 13", "return 14"),
        ("return 17", "return 18"),
    ],
)
def test_method_hash_changes_when_reachable_code_changes(old_code, new_code):
    assert hash_source(COMPLEX_METHOD_SOURCE.replace(old_code, new_code)) != hash_source(
        COMPLEX_METHOD_SOURCE
    )


@pytest.mark.parametrize("module_name", SIBLING_MODULES)
def test_method_hash_changes_when_imported_module_changes(module_name, tmp_path):
    original_hash = hash_source(COMPLEX_METHOD_SOURCE)
    (tmp_path / f"{module_name}.py").write_text(SIBLING_SOURCE.replace("0.0", "1.0"))
    del sys.modules[module_name]
    assert hash_source(COMPLEX_METHOD_SOURCE) != original_hash


def test_method_hash_ignores_comments_and_unreferenced_globals():
    source = COMPLEX_METHOD_SOURCE.replace('"unused"', "3").replace(
        "class Parent", "# Comment.\n\nclass Parent"
    )
    assert hash_source(source) == hash_source(COMPLEX_METHOD_SOURCE)


def test_method_hash_is_stable_across_processes(tmp_path):
    path = tmp_path / "custom.py"
    path.write_text(COMPLEX_METHOD_SOURCE)
    assert load_methods(path) == ["custom"]
    script = (
        "import sys; from mioe_engine.methods.custom import code_hash, loader; loader.load_methods(sys.argv[1]);"
        f"print(code_hash.{hash_method_code.__name__}(loader.METHODS['custom']))"
    )
    output = subprocess.check_output(
        [sys.executable, "-c", script, path], env=os.environ | {"PYTHONHASHSEED": "7"}, text=True
    )
    assert output.strip() == hash_method_code(METHODS["custom"])


def test_run_study_resumes_only_when_method_code_is_unchanged(synthetic_settings, tmp_path):
    study = Study(**synthetic_settings | CUSTOM_STUDY_SETTINGS)
    define_method(GATE_METHOD_SOURCE)
    results = run_study(study, tmp_path)
    (trial,) = results.trials
    define_method(GATE_METHOD_SOURCE)
    assert run_study(study, tmp_path).resumed_steps == 2
    assert not torch.equal(load_patches(results, trial)[0].gate, torch.ones(32))

    define_method(GATE_METHOD_SOURCE.replace("base + self", "base - self"))
    assert plan_study(study).id != results.id
    with pytest.raises(InputError, match="'custom' does not reproduce"):
        load_patches(results, trial)

    del METHODS["custom"]
    with pytest.raises(NotFoundError, match="method 'custom'"):
        load_patches(results, trial)
    assert [row["method"] for row in open_study(results.path).summary()] == ["custom", "custom"]
