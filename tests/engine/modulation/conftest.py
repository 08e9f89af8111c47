"""Fixtures for end-to-end modulation on the synthetic model."""

import json
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from mioe_curation import Workspace
from mioe_engine import Study
from mioe_engine.modulation import list_modulations, open_modulation
from mioe_ontologies.model import BenchmarkClass, Subject
from mioe_tui.cli.main import app
from support.models import create_tiny_model
from support.synthetic_model import CLASSES, SETTINGS, build_synthetic_catalogue

PARENTS = {"bird": "animal", "fish": "animal", "tree": "plant", "rock": "mineral"}


@pytest.fixture(scope="session")
def study(synthetic_settings):
    return Study(**synthetic_settings, **SETTINGS)


@pytest.fixture(scope="session")
def prompt_counts():
    return {"prompts": 6, "iso_prompts": 4, "member_prompts": 2, "validation_prompts": 4}


@pytest.fixture(scope="session")
def hierarchy_workspace(tmp_path_factory):
    """A workspace with a hierarchy and two classes unknown to the model, of which `thing` overlaps all others."""
    catalogue = build_synthetic_catalogue()
    catalogue.classes[:] = [replace(entry, parents=(PARENTS[entry.name],)) for entry in catalogue.classes]
    for name, overlaps in (("moon", ()), ("thing", (*CLASSES, "moon"))):
        catalogue.classes.append(BenchmarkClass("instance_of", name, overlaps=overlaps))
        catalogue.subjects.append(Subject("instance_of", name, f"Q{name}"))
    return Workspace.create_from_catalogue(tmp_path_factory.mktemp("modulation") / "ws", catalogue).path


@pytest.fixture(scope="session")
def run_cli(hierarchy_workspace):
    def invoke_app(*arguments):
        command = ["-w", str(hierarchy_workspace), *map(str, arguments)]
        return CliRunner().invoke(app, command, catch_exceptions=False).stdout

    return invoke_app


@pytest.fixture(scope="session")
def modulate_arguments(synthetic_settings, prompt_counts):
    flags = [token for key, value in prompt_counts.items() for token in (f"--{key.replace('_', '-')}", value)]
    return [
        "modulate",
        "--model",
        synthetic_settings["model"],
        "--dtype",
        "float32",
        "--layers",
        "0,1",
        *flags,
    ]


@pytest.fixture(scope="session")
def results(hierarchy_workspace, run_cli, modulate_arguments):
    """The results of `mioe modulate --concept all`."""
    printed_rows = json.loads(run_cli(*modulate_arguments, "--concept", "all", "--json"))
    (path,) = list_modulations(hierarchy_workspace / "modulations")
    assert printed_rows == open_modulation(path).curves()
    return open_modulation(path)


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    return create_tiny_model(tmp_path_factory.mktemp("model"))
