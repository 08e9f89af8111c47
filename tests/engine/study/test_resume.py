"""Resuming studies on the synthetic model after an interrupt, a kill or a full disk."""

import shutil
import signal
import sys
from dataclasses import replace
from unittest.mock import patch

import pytest
from typer.testing import CliRunner

from mioe_engine import load_methods, load_study, open_study, plan_study, run_study
from mioe_engine.data.name_substitution import NONSENSE_NAME
from mioe_engine.inference.decoding import Decoder
from mioe_engine.methods import METHODS
from mioe_engine.training.trainer import Trainer
from mioe_tui.cli.main import app
from support.resume_helpers import (
    assert_same_study,
    kill_study_repeatedly,
    list_stale_files,
    requires_fork,
    run_until_interrupted,
    run_with_size_limit,
    start_process,
    write_stateful_method,
)
from support.synthetic_model import SETTINGS

SMALL_SETTINGS = SETTINGS | {
    "steps": 8,
    "batch_size": 8,
    "train_pairs": 20,
    "validation_pairs": 4,
    "test_pairs": 8,
}
SMALL_SETTINGS |= {"controls": False, "max_subjects": 6, "max_templates": 3}
FILTER_CHUNK_SIZE = 8


@pytest.fixture(scope="module", autouse=True)
def methods_path(tmp_path_factory):
    with patch.dict(METHODS), patch.object(sys, "path", sys.path.copy()):
        load_methods(path := write_stateful_method(tmp_path_factory.mktemp("methods")))
        yield path


@pytest.fixture(scope="module")
def plan(synthetic_settings):
    return plan_study(
        load_study(
            **SMALL_SETTINGS | synthetic_settings, method="means,mdas,mdbm,oblique,stateful", window="1,2"
        )
    )


@pytest.fixture(scope="module")
def reference_run(plan, tmp_path_factory):
    """The results and events of an uninterrupted run of `plan`."""
    events, studies_directory = [], tmp_path_factory.mktemp("reference")
    return run_study(plan, studies_directory, events.append, filter_chunk_size=FILTER_CHUNK_SIZE), events


def match_training_step(step, method=None):
    return lambda event: (event.stage, event.done) == ("train", step) and method in (None, event.trial.method)


def test_run_study_resumed_from_checkpoints_matches_uninterrupted_run(plan, reference_run, tmp_path):
    steps, interrupted_trials = [], set()
    plan = replace(plan, study=plan.study.model_copy(update={"trials_per_pass": 1}))

    def should_interrupt_once_per_trial(event):
        if event.stage == "train":
            steps.append(event.done)
        return (
            match_training_step(5)(event)
            and event.trial not in interrupted_trials
            and not interrupted_trials.add(event.trial)
        )

    for _ in range(8):
        run_until_interrupted(plan, tmp_path, should_interrupt_once_per_trial, checkpoint_seconds=0)
    assert steps[:10] == [1, 2, 3, 4, 5, 5, 6, 7, 8, 1]
    resumed = run_study(plan, tmp_path)
    assert resumed.resumed_steps == 7 * 8 + 4
    assert_same_study(resumed, reference_run[0])
    assert not list_stale_files(tmp_path)


@requires_fork
@pytest.mark.slow
def test_run_study_resumed_after_ten_kills_matches_uninterrupted_run(
    plan, methods_path, reference_run, tmp_path
):
    expected, events = reference_run
    kills_by_stage = kill_study_repeatedly(
        plan, methods_path, tmp_path, events, kill_count=10, filter_chunk_size=FILTER_CHUNK_SIZE
    )
    assert kills_by_stage["train"] > 0
    assert_same_study(run_study(plan, tmp_path), expected)
    assert not list_stale_files(tmp_path)


def test_run_study_writes_no_checkpoint_before_interval(synthetic_settings, tmp_path):
    study = load_study(**SMALL_SETTINGS | synthetic_settings)
    run_until_interrupted(study, tmp_path, match_training_step(5), checkpoint_seconds=3600)
    assert not list(tmp_path.glob("*/checkpoints/*.safetensors"))


def test_run_study_restarts_trial_with_damaged_checkpoint(synthetic_settings, tmp_path):
    study = load_study(**SMALL_SETTINGS | synthetic_settings)
    run_until_interrupted(study, tmp_path, match_training_step(5), checkpoint_seconds=0)
    (checkpoint_path,) = tmp_path.glob("*/checkpoints/*.safetensors")
    checkpoint_path.write_bytes(checkpoint_path.read_bytes()[:-9])
    resumed = run_study(study, tmp_path)
    assert (resumed.resumed_steps, len(resumed.get_losses(resumed.trials[0]))) == (0, 8)


@pytest.mark.parametrize(
    ("create_state", "reason"),
    [(lambda self: iter([1]), "a value of type list_iterator"), (lambda self: self.drift[1:], "two views")],
)
def test_run_study_warns_and_restarts_trial_with_unserializable_state(
    synthetic_settings, tmp_path, create_state, reason
):
    class UnserializableMethod(METHODS["stateful"], name="unserializable"):
        def after_step(self, progress):
            self.extra_state = create_state(self)

    study, notes = load_study(**SMALL_SETTINGS | synthetic_settings, method="unserializable"), []
    run_until_interrupted(
        study,
        tmp_path,
        lambda event: notes.append(event.note) or match_training_step(5)(event),
        checkpoint_seconds=0,
    )
    (note,) = filter(None, notes)
    assert "Checkpoints are disabled" in note
    assert f"contains {reason}" in note
    assert run_study(study, tmp_path).resumed_steps == 0


def test_run_study_resumes_filter_from_journal(synthetic_settings, reference_run, tmp_path):
    study = load_study(**SMALL_SETTINGS | synthetic_settings)
    with patch.object(
        Decoder, "decode_clean", autospec=True, side_effect=Decoder.decode_clean
    ) as decode_mock:
        run_until_interrupted(
            study,
            tmp_path,
            lambda event: "attribute" in event.stage and event.done == 16,
            filter_chunk_size=FILTER_CHUNK_SIZE,
        )
        interrupted_call_count = decode_mock.call_count
        # The journal also serves a study with different settings.
        resumed = run_study(study.model_copy(update={"steps": 1}), tmp_path)
    generated_texts = [prompt.text for call in decode_mock.call_args_list for prompt in call.args[1]]
    generated_texts = [text for text in generated_texts if NONSENSE_NAME not in text]
    assert 0 < interrupted_call_count < decode_mock.call_count
    assert sorted(generated_texts) == sorted(prompt.text for prompt in resumed.prompts if prompt.kind)
    assert resumed.prompts == reference_run[0].prompts


def test_run_trials_schedules_twice_interrupted_trial_last(synthetic_settings, tmp_path):
    study = load_study(**SMALL_SETTINGS | synthetic_settings, method="das,mdas")
    # Both are interrupted twice in one group. They then run alone, and only `das` is interrupted a third time.
    for expected_finished_count in (0, 0, 0, 1):
        run_until_interrupted(study, tmp_path, match_training_step(1, "das"))
        assert len(open_study(tmp_path / plan_study(study).id).trials) == expected_finished_count


def test_run_study_removes_stale_files_of_same_study_only(plan, reference_run, tmp_path):
    path = shutil.copytree(reference_run[0].path, tmp_path / plan.id)
    name, other_study_file = plan.trials[1].name, tmp_path / ".0123456789ab.00c0ffee" / "study.json"
    stale_names = [f"../.{plan.id}.00c0ffee/study.json", f"trials/.{name}.00c0ffee/trial.json"]
    stale_names += [f"checkpoints/{name}.safetensors", f"checkpoints/.{name}.safetensors.00c0ffee"]
    for file in [other_study_file, *(path / stale_name for stale_name in stale_names)]:
        file.parent.mkdir(exist_ok=True)
        file.write_text("{")
    run_study(plan, tmp_path)
    assert list_stale_files(tmp_path) == [other_study_file]


@requires_fork
@pytest.mark.parametrize("max_file_bytes", [1000, 12_000])
def test_run_study_on_full_disk_raises_and_remains_resumable(
    plan, methods_path, reference_run, tmp_path, max_file_bytes
):
    """The first limit fails the creation of the study directory, and the second a later checkpoint."""
    (process := start_process(run_with_size_limit, plan, methods_path, tmp_path, max_file_bytes)).join()
    assert process.exitcode == 0
    # The complete checkpoints of the group's smaller trials remain, but no temporary or failure file.
    assert not [
        path for path in list_stale_files(tmp_path) if path.suffix not in (".attempts", ".safetensors")
    ]
    assert (tmp_path / plan.id / "study.json").exists() == (max_file_bytes > 1000)
    assert_same_study(run_study(plan, tmp_path), reference_run[0])


def test_run_command_on_sigint_exits_130_with_resume_hint(synthetic_settings, tmp_path):
    flags = [
        "--model",
        synthetic_settings["model"],
        "--dataset",
        synthetic_settings["dataset"],
        "--layers",
        0,
        "--max-subjects",
        6,
    ]
    # A shell starts background jobs with SIGINT ignored, so call the handler that a terminal's Ctrl-C reaches.
    with patch.object(Trainer, "run_step", lambda *_: signal.default_int_handler(signal.SIGINT, None)):
        result = CliRunner().invoke(app, ["run", "-w", str(tmp_path), *map(str, flags), "--json"])
    assert (result.exit_code, result.stdout) == (130, "")
    assert "to resume" in result.stderr
    (path,) = tmp_path.glob("studies/[!.]*/study.json")
    assert (open_study(path.parent).trials, open_study(path.parent).failures) == ([], {})
