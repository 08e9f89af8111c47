import pytest

from mioe_engine import load_methods
from mioe_engine.methods import METHODS
from mioe_ontologies.errors import InputError
from support.custom_methods import GATE_METHOD_SOURCE


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (None, r"custom\.py is not a file"),
        ("x = 1", r"custom\.py defines no method"),
        ("def f(:", r"SyntaxError.*custom\.py, line 1"),
        (GATE_METHOD_SOURCE + "1 / 0", r"custom\.py, line 14: ZeroDivisionError"),
        (GATE_METHOD_SOURCE.replace('"custom"', '"das"'), "name 'das' is reserved"),
    ],
)
def test_load_methods_rejects_invalid_file_without_registering(tmp_path, source, message):
    path = tmp_path / "custom.py"
    if source:
        path.write_text(source)
    with pytest.raises(InputError, match=message):
        load_methods(path)
    assert "custom" not in METHODS
