"""Studies with chat prompts, a low answer limit or the default model."""

import json
import shutil
from pathlib import Path

import pytest

from mioe_engine import open_study, plan_study, run_study
from mioe_engine.models import description
from mioe_tui.cli.output.studies import build_run_fields, print_dry_run, print_heading
from mioe_tui.operations.studies import dry_run_study
from support.synthetic_model import load_synthetic_study

# The synthetic model averages over the preceding tokens, so it needs a short header.
CHAT_TEMPLATE = "<|end|>{{ messages[-1].content }}<|end|>"
SETTINGS = {"method": "means", "controls": False, "max_templates": 3, "validation_pairs": 0, "test_pairs": 8}


@pytest.fixture(scope="module")
def chat_settings(synthetic_settings, tmp_path_factory):
    directory = Path(shutil.copytree(synthetic_settings["model"], tmp_path_factory.mktemp("chat") / "model"))
    (directory / "chat_template.jinja").write_text(CHAT_TEMPLATE)
    return synthetic_settings | SETTINGS | {"model": str(directory)}


def run_with_notes(study, studies_directory):
    events = []
    results = run_study(study, studies_directory, events.append)
    return results, " ".join(event.note for event in events if event.note)


def test_chat_study_shares_no_id_or_answers_with_raw_study(chat_settings, tmp_path, capsys):
    raw_results, raw_notes = run_with_notes(load_synthetic_study(chat_settings), tmp_path)
    chat_results, chat_notes = run_with_notes(load_synthetic_study(chat_settings, chat=True), tmp_path)
    assert raw_results.id != chat_results.id
    assert [prompt.tokens for prompt in chat_results.prompts] == [
        (0, *prompt.tokens) for prompt in raw_results.prompts
    ]
    assert (
        chat_results.prompts
        == run_study(load_synthetic_study(chat_settings, chat=True), tmp_path / "a").prompts
    )
    assert ("add --chat" in raw_notes, "--chat" in chat_notes) == (True, False)
    print_heading(open_study(raw_results.path))
    assert "add --chat" in capsys.readouterr().out


def test_run_and_dry_run_name_unanswerable_prompts(chat_settings, tmp_path, capsys):
    directory = Path(shutil.copytree(chat_settings["model"], tmp_path / "model"))
    # Without this merge, " white" is two tokens.
    tokenizer_data = json.loads((directory / "tokenizer.json").read_text())
    tokenizer_data["model"]["merges"] = [
        merge for merge in tokenizer_data["model"]["merges"] if "".join(merge) != "Ġwhite"
    ]
    (directory / "tokenizer.json").write_text(json.dumps(tokenizer_data))
    study = load_synthetic_study(chat_settings, model=str(directory), max_answer_tokens=1)
    print_dry_run(dry_run_study(tmp_path, study), as_json=True)
    dry_run = json.loads(capsys.readouterr().out)
    results, notes = run_with_notes(study, tmp_path / "studies")
    expected_prompts = [prompt for prompt in results.prompts if prompt.answers == ("white",)]
    assert dry_run["unanswerable_prompts"] == len(expected_prompts) > 0
    assert {fact["subject"] for fact in dry_run["unanswerable"]} == {
        prompt.subject for prompt in expected_prompts
    }
    assert build_run_fields(open_study(results.path).record).items() <= dry_run.items()
    assert f"{len(expected_prompts)} prompts can only miss" in notes


def test_stored_study_keeps_default_model_when_free_memory_changes(
    synthetic_settings, chat_settings, tmp_path, monkeypatch
):
    first_model, second_model = synthetic_settings["model"], chat_settings["model"]

    def load_study(**overrides):
        return load_synthetic_study(chat_settings | {"model": None}, **overrides)

    monkeypatch.setattr(description, "select_default_model", lambda device: first_model)
    first_results, _ = run_with_notes(load_study(), tmp_path / "studies")
    monkeypatch.setattr(description, "select_default_model", lambda device: second_model)
    resumed_results, notes = run_with_notes(load_study(cache_gb=0.04), tmp_path / "studies")
    assert resumed_results.id == first_results.id == dry_run_study(tmp_path, load_study()).study_id
    assert f"Keeping {first_model}" in notes
    for overrides in ({"seed": 1}, {"model": second_model}):
        assert plan_study(load_study(**overrides), studies=tmp_path / "studies").model.name == second_model


def test_run_and_dry_run_state_route(chat_settings, tmp_path, capsys):
    study = load_synthetic_study(chat_settings, engine="general")
    print_dry_run(dry_run_study(tmp_path, study), as_json=False)
    results, notes = run_with_notes(study, tmp_path / "studies")
    print_heading(results)
    expected = "The general engine skips the layers below each patch"
    assert expected in notes
    assert capsys.readouterr().out.count(expected) == 2
