import sys

import pytest

from mioe_engine.methods import METHODS


@pytest.fixture(autouse=True)
def isolated_methods(tmp_path, monkeypatch):
    """Make `tmp_path` importable, and restore `sys.path` and the method registry after the test."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield
    METHODS.pop("custom", None)
