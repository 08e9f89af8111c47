"""`--json` output on the stored samples, and a seeded study, against recorded values.

Scripts read these keys, so an output may gain keys but must keep the recorded ones. After an intended change to a
value, run this file with MIOE_RECORD_GOLDEN=1 and state the change in CHANGELOG.md.
"""

import json
import lzma
import os
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from mioe_engine import Study, run_study
from mioe_tui.cli.main import app
from support.paths import SAMPLES_DIRECTORY
from support.synthetic_model import SETTINGS

RESULTS_OPTIONS = ["", "--by class", "--by pair", "--examples", "--accuracy", "--validation", "--each-seed"]
ANALYSIS_NAMES = """best layers plane windows paper controls confusions roles ranks reciprocal pairs names values
    attributes published"""
MODULATION_TABLES = (
    "curves thresholds summary validation flips examples probes taxonomy similarities disagreements"
)


def assert_contains(actual, expected, location):
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert key in actual, f"{location} has no key {key!r}"
            assert_contains(actual[key], value, f"{location}/{key}")
    elif isinstance(expected, list):
        assert len(actual) == len(expected), location
        for index, value in enumerate(expected):
            assert_contains(actual[index], value, f"{location}/{index}")
    else:
        assert actual == (pytest.approx(expected, abs=1e-4) if isinstance(expected, float) else expected), (
            location
        )


def assert_matches_recording(name, outputs):
    path = Path(__file__).with_name(f"{name}.json.xz")
    if os.environ.get("MIOE_RECORD_GOLDEN"):
        path.write_bytes(lzma.compress(json.dumps(outputs, indent=1).encode()))
    assert_contains(outputs, json.loads(lzma.decompress(path.read_bytes())), name)


def run_commands(workspace_directory, commands):
    outputs = {}
    for command in commands:
        arguments = ["-w", str(workspace_directory), *command.split(), "--json"]
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        outputs[command] = json.loads(result.stdout.replace(str(workspace_directory), ""))
    return outputs


@pytest.mark.parametrize("sample", ["study-1", "study-2", "study-3"])
def test_study_listings_match_recording(sample, tmp_path):
    shutil.copytree(SAMPLES_DIRECTORY / sample, tmp_path / "studies" / sample)
    commands = [f"results {options}" for options in RESULTS_OPTIONS]
    commands += [f"analyse {name}" for name in ANALYSIS_NAMES.split()]
    assert_matches_recording(sample, run_commands(tmp_path, ["studies", *commands]))


def test_entailment_controls_and_search_match_recording(tmp_path):
    shutil.copytree(SAMPLES_DIRECTORY / "study-5", tmp_path / "studies" / "study-5")
    names = ["entailment", "entailment --by example", "selectivity", "distances", "floor", "dropped"]
    outputs = run_commands(tmp_path, ["results", *(f"analyse {name}" for name in names)])
    assert all(outputs.values())
    assert_matches_recording("study-5", outputs)


@pytest.mark.parametrize(
    ("sample", "table_names"),
    [("modulation-1", MODULATION_TABLES), ("modulation-2", "summary flips entailment")],
)
def test_modulation_listings_match_recording(sample, table_names, tmp_path):
    shutil.copytree(SAMPLES_DIRECTORY / sample, tmp_path / "modulations" / sample)
    commands = [f"modulations --show {name}" for name in table_names.split()]
    assert_matches_recording(sample, run_commands(tmp_path, ["modulations", *commands]))


@pytest.mark.parametrize("sample", ["workspace-1", "workspace-3", "workspace-4", "workspace-5"])
def test_workspace_listings_match_recording(sample, tmp_path):
    database = lzma.decompress((SAMPLES_DIRECTORY / f"{sample}.duckdb.xz").read_bytes())
    (tmp_path / "workspace.duckdb").write_bytes(database)
    commands = ["classes", "subjects", "facts", "conflicts", "history 2", "templates list town"]
    assert_matches_recording(sample, run_commands(tmp_path, commands))


def test_seeded_study_matches_recorded_pairs_losses_scores(synthetic_settings, tmp_path):
    overrides = {"method": "mdas,mdbm", "controls": False, "steps": 3, "device": "cpu"}
    results = run_study(Study(**SETTINGS | synthetic_settings | overrides), tmp_path)
    outputs = {
        "pairs": [[row["kind"], row["base_prompt"], row["source_prompt"]] for row in results.examples()],
        "losses": {trial.name: list(results.get_losses(trial)) for trial in results.trials},
        "scores": [[row["trial"], row["setting"], row["cause"], row["iso"]] for row in results.scores()],
    }
    assert_matches_recording("seeded-study", outputs)
