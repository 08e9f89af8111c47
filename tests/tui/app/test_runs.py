import json
import os
import shutil
import time

import psutil
import pytest

from mioe_engine import load_study
from mioe_engine.modulation import load_modulation
from mioe_tui.app.screens.runs.modulation_form import ModulationForm
from mioe_tui.app.screens.runs.study_form import StudyForm
from mioe_tui.runs.queue import enqueue_run, list_runs
from support.app_driver import run_app
from support.paths import SAMPLES_DIRECTORY


def wait_for_states(workspace, *expected_states):
    deadline = time.monotonic() + 60
    while (states := tuple(run.status.state for run in list_runs(workspace.path))) != expected_states:
        assert time.monotonic() < deadline, states
        time.sleep(0.02)


def get_initial_values(form):
    return {field.name: field.value for field in form.fields.values()}


async def test_runs_execute_sequentially_and_show_final_state(workspace, tmp_path):
    (tmp_path / "no [model]").mkdir()
    study = load_study(model="no [model]")
    first_run = enqueue_run(workspace.path, study)
    wait_for_states(workspace, "running")
    psutil.Process(first_run.spec.pid).suspend()
    enqueue_run(workspace.path, study)
    async with run_app(workspace.path) as app:
        await app.press_keys("3")
        await app.wait_for_text("◷ queued", "▶ running")
        await app.press_keys("c", "y")
        await app.wait_for_text("■ cancelled", "▶ running", "This run was cancelled")
        await app.press_keys("r")
        await app.wait_for_text("◷ queued")
        psutil.Process(first_run.spec.pid).kill()
        await app.wait_for_text("! interrupted")
        await app.wait_for_text("✗ failed", "no [model]", "The model", timeout_seconds=90)
        await app.press_keys("down", "d", "y")
    wait_for_states(workspace, "failed")


async def test_runs_screen_opens_modulation_run_in_released_format(workspace):
    """The file names and keys below are a stored format."""
    sample_directory = SAMPLES_DIRECTORY / "modulation-1"
    shutil.copytree(sample_directory, workspace.paths.modulations / "0123456789ab")
    spec = {
        "pid": os.getpid(),
        "queued": 1e9,
        "settings": {"preset": "quick"},
        "modulation": {"concept": ["bird"]},
    }
    status = {
        "state": "done",
        "study_id": "0123456789ab",
        "model": "tiny",
        "started": 1,
        "ended": 2,
        "error": "",
    }
    files = {
        "ticket.json": json.dumps(spec),
        "status.json": json.dumps(status),
        "events.jsonl": "",
        "log.txt": "",
    }
    (run_directory := workspace.path / "runs" / "ba9876543210").mkdir(parents=True)
    for filename, content in files.items():
        (run_directory / filename).write_text(content)
    async with run_app(workspace.path) as app:
        await app.press_keys("3")
        await app.wait_for_text("✓ done", "modulation: bird", "Time", "Modulation 0123456789ab is done")
        await app.press_keys("enter")
        await app.wait_for_text("Curves", "bird")


@pytest.mark.parametrize(
    "flags",
    [
        {},
        {"preset": "paper"},
        {"preset": "recommended", "controls": "all", "target": "country", "seeds": 2, "window": "25%"},
        {"preset": "paper", "steps": 7, "max_subjects": 9},
        {"preset": "demo", "rank": "4,8", "validation_pairs": 4, "max_attributes": "all", "controls": False},
        {"epochs": 2, "axiom": "subclass_of", "classes": "town, river", "seed": 0, "layers": "spread"},
        {"component": "mlp,attention", "position": "last", "chat": True},
        {"entailment": True, "search": "halving", "trials_per_pass": 3},
    ],
)
def test_study_form_round_trips_settings(flags, tmp_path):
    study = load_study(**flags)
    form = StudyForm(tmp_path, [], study.model_dump(mode="json"))
    assert form.parse_config(get_initial_values(form)) == study


@pytest.mark.parametrize(
    ("study_flags", "modulation_flags"),
    [
        ({}, {"concept": "all"}),
        ({"component": "mlp", "position": "subject", "chat": True}, {"concept": "all"}),
        (
            {"max_templates": "all", "layers": "3,4", "seed": 0},
            {"concept": "a", "hold": "b=-1", "alphas": "1,2"},
        ),
        (
            {"device": "cpu", "axiom": "subclass_of"},
            {"concept": "a,b", "together": True, "direction": "probe"},
        ),
    ],
)
def test_modulation_form_round_trips_settings(study_flags, modulation_flags, tmp_path):
    study, modulation = load_study(**study_flags), load_modulation(**modulation_flags)
    form = ModulationForm(
        tmp_path, ["a", "b"], study.model_dump(mode="json") | modulation.model_dump(mode="json")
    )
    assert form.parse_config(get_initial_values(form)) == (study, modulation)


async def test_results_screen_opens_copied_study_without_model_or_dataset(workspace):
    shutil.copytree(SAMPLES_DIRECTORY / "study-3", workspace.studies_dir / "from the cluster")
    async with run_app(workspace.path) as app:
        await app.press_keys("4")
        await app.wait_for_text("● mdas", "1.000", "1 failed")
