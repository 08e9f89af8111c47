"""Failed trials, and study directories copied between workspaces."""

import json
import shutil
from unittest.mock import patch

import pytest
import torch
from typer.testing import CliRunner

from mioe_engine import Method, load_study, open_study, run_study
from mioe_engine.methods import METHODS
from mioe_engine.methods.subspace import MDAS
from mioe_engine.training.trainer import Trainer
from mioe_ontologies.errors import InputError
from mioe_tui.cli.main import app
from mioe_tui.runs import worker
from mioe_tui.runs.queue import Run, RunSpec, RunStatus
from support.resume_helpers import list_stale_files
from support.synthetic_model import SETTINGS, create_synthetic_workspace

SMALL_SETTINGS = SETTINGS | {
    "steps": 4,
    "train_pairs": 20,
    "validation_pairs": 4,
    "test_pairs": 8,
    "max_subjects": 6,
}
SMALL_SETTINGS |= {"max_templates": 3, "controls": False}


@pytest.fixture(scope="module", autouse=True)
def faulty_methods():
    with patch.dict(METHODS):

        class DivergingMethod(MDAS, name="diverges"):
            def after_step(self, progress):
                self.basis.fill_(torch.nan)

        class OutOfMemoryMethod(MDAS, name="oom"):
            def penalty(self):
                return torch.empty(2**60, dtype=torch.uint8).sum()

        class RaisingMethod(MDAS, name="raises"):
            def forward(self, base, source):
                if len(base) == 16:  # Only a training batch has this size; the validation inputs do not.
                    print("Non-JSON output.")
                    raise KeyError("[/b]\x1b")
                return super().forward(base, source)

        class NanOutputMethod(Method, name="undefined"):
            def forward(self, base, source):
                return (source - base).sqrt()

        yield


def invoke_cli(workspace, *arguments):
    return CliRunner().invoke(app, ["-w", str(workspace), *map(str, arguments)], catch_exceptions=False)


def write_study_file(directory, **settings):
    lines = [
        f"{key} = {json.dumps(value, default=str)}\n" for key, value in (SMALL_SETTINGS | settings).items()
    ]
    (directory / "study.toml").write_text("".join(lines))
    return directory / "study.toml"


@pytest.mark.parametrize("engine", ["replay", "pyvene"])
def test_run_study_records_failures_without_affecting_other_trials(synthetic_settings, tmp_path, engine):
    settings = SMALL_SETTINGS | synthetic_settings | {"engine": engine}
    with pytest.warns(RuntimeWarning, match="4 of 5 trials failed"):
        results = run_study(load_study(**settings, method="diverges,oom,raises,undefined,mdas"), tmp_path)
    failures = {trial.method: failure for trial, failure in open_study(results.path).failures.items()}
    expected_kinds = {"diverges": "diverged", "oom": "memory", "raises": "error", "undefined": "diverged"}
    assert {method: failure.kind for method, failure in failures.items()} == expected_kinds
    assert "the loss is nan at step 2" in failures["diverges"].cause
    assert f"{__file__}, line" in failures["raises"].cause
    assert "raise KeyError" in failures["raises"].details
    assert results.examples() == run_study(load_study(**settings), tmp_path).examples()


def test_run_study_retries_failed_trial_from_checkpoint(synthetic_settings, tmp_path):
    study, original_step = load_study(**SMALL_SETTINGS | synthetic_settings), Trainer.run_step

    def run_step_or_raise_oom(trainer, batch, states):
        if states[0].completed_steps == 3:
            raise torch.OutOfMemoryError
        return original_step(trainer, batch, states)

    with (
        patch.object(Trainer, "run_step", run_step_or_raise_oom),
        pytest.raises(InputError, match=r"1 of 1 .* out of memory"),
    ):
        run_study(study, tmp_path, checkpoint_seconds=0)
    results = run_study(study, tmp_path)
    assert (results.resumed_steps, results.failures, len(results.trials)) == (3, {}, 1)
    assert not list_stale_files(tmp_path)


def test_run_study_propagates_progress_callback_error_without_recording_failure(synthetic_settings, tmp_path):
    with pytest.raises(ZeroDivisionError):
        run_study(
            load_study(**SMALL_SETTINGS | synthetic_settings),
            tmp_path,
            lambda event: 1 / (event.stage != "train"),
        )
    assert not list(tmp_path.glob("*/failures"))


@pytest.mark.parametrize("methods", ["raises,mdas", "raises"])
def test_cli_reports_failed_trial(synthetic_settings, tmp_path, methods):
    study_path = write_study_file(tmp_path, **synthetic_settings, method=methods)
    run_result = invoke_cli(tmp_path, "run", study_path, "--json")
    (failure,) = json.loads(run_result.stdout)["failed"]
    assert (run_result.exit_code, failure["trial"], failure["kind"]) == (
        3,
        "instance_of.raises.L0.k3",
        "error",
    )
    assert "instance_of.raises.L0.k3 failed" in run_result.stderr
    for result in (invoke_cli(tmp_path, "run", study_path), invoke_cli(tmp_path, "results")):
        assert "Failed: instance_of.raises.L0.k3. Method 'raises' failed at" in result.stdout
        assert "[/b]" in result.stdout
    assert {row["method"] for row in json.loads(invoke_cli(tmp_path, "results", "--json").stdout)} <= {"mdas"}
    (listing,) = json.loads(invoke_cli(tmp_path, "studies", "--json").stdout)
    assert (listing["finished"], listing["failed"]) == (listing["trials"] - 1, 1)


def test_run_worker_reports_failed_trial(synthetic_settings, tmp_path, capsys):
    settings = load_study(**SMALL_SETTINGS | synthetic_settings, method="diverges,mdas").model_dump(
        mode="json"
    )
    (directory := tmp_path / "runs" / "one").mkdir(parents=True)
    (directory / "ticket.json").write_text(RunSpec(pid=1, queued=0, settings=settings).model_dump_json())
    (directory / "status.json").write_text(RunStatus().model_dump_json())
    with patch("sys.stdin"), patch("os.nice", create=True):
        worker.main(directory)
    status = Run.from_directory(directory).status
    assert status.state == "failed"
    assert "1 of 2 trials failed" in status.error
    assert "instance_of.diverges.L0.k3 failed. Training diverged" in capsys.readouterr().out
    assert len(open_study(tmp_path / "studies" / status.study_id).trials) == 1


def test_study_copied_from_another_directory_opens_in_workspace(synthetic_settings, tmp_path):
    workspace, remote = create_synthetic_workspace(tmp_path / "workspace").path, tmp_path / "remote"
    invoke_cli(workspace, "export", remote / "export")
    model = shutil.copytree(synthetic_settings["model"], remote / "model")
    summary = json.loads(
        invoke_cli(remote, "run", write_study_file(remote, model=model, dataset="export"), "--json").stdout
    )
    scores = invoke_cli(remote, "results", "--json").stdout
    shutil.copytree(summary["folder"], workspace / "studies" / summary["id"])
    shutil.rmtree(remote)
    (workspace / "studies" / "half-copied").mkdir()
    (workspace / "studies" / "half-copied" / "study.json").write_text("{")

    listing = invoke_cli(workspace, "studies", "--json")
    assert [row["id"] for row in json.loads(listing.stdout)] == [summary["id"]]
    assert "half-copied" in listing.stderr
    assert invoke_cli(workspace, "results", summary["id"], "--json").stdout == scores != "[]\n"
    shutil.rmtree(workspace / "studies" / "half-copied")
    assert invoke_cli(workspace, "results", "latest", "--json").stdout == scores
