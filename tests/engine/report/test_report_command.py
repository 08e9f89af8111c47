"""`mioe report`, and its selection of studies and modulations."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from mioe_ontologies.errors import InputError
from mioe_tui.cli.main import app


def run_report_command(workspace_directory, *flags):
    output_directory = workspace_directory.parent / "out"
    arguments = ["-w", str(workspace_directory), "report", str(output_directory), *flags, "--json"]
    return json.loads(CliRunner().invoke(app, arguments, catch_exceptions=False).stdout)


def set_model_name(study_directory, model_name):
    record = json.loads((study_directory / "study.json").read_bytes())
    record["model"]["name"] = model_name
    (study_directory / "study.json").write_text(json.dumps(record))


@pytest.fixture(autouse=True)
def stub_figure_renderer(monkeypatch):
    monkeypatch.setattr("mioe_engine.report.writer.render_figure", lambda figure: (b"", b""))


@pytest.fixture
def stored_modulation(tmp_path, sample_modulation):
    """The sample modulation, after it has been copied to the workspace `ws`."""
    shutil.copytree(sample_modulation.path, tmp_path / "ws/modulations" / sample_modulation.id)
    return sample_modulation


def test_report_on_empty_workspace_writes_nothing(tmp_path):
    with pytest.raises(InputError, match="no study or modulation"):
        run_report_command(tmp_path / "empty")
    assert not (tmp_path / "out").exists()


def test_report_with_unknown_study_writes_nothing(tmp_path, unfinished_study_directory):
    with pytest.raises(InputError, match="no study 'other'"):
        run_report_command(tmp_path / "ws", "--study", "unfinished,other")
    assert not (tmp_path / "out").exists()


def test_report_without_studies_includes_latest_modulation(tmp_path, stored_modulation):
    output = run_report_command(tmp_path / "ws")
    assert (output["studies"], output["modulations"]) == ([], [stored_modulation.id])
    assert "Thresholds" in Path(output["page"]).read_text(encoding="utf-8")


@pytest.mark.parametrize("is_same_model", [True, False])
def test_report_with_named_study_includes_only_modulation_of_same_model(
    tmp_path, unfinished_study_directory, stored_modulation, is_same_model
):
    set_model_name(
        unfinished_study_directory, stored_modulation.record.model.name if is_same_model else "other"
    )
    expected_ids = [stored_modulation.id] if is_same_model else []
    assert run_report_command(tmp_path / "ws", "--study", "unfin")["modulations"] == expected_ids
    assert run_report_command(tmp_path / "ws")["modulations"] == [stored_modulation.id]


def test_report_with_named_study_skips_damaged_modulation(
    tmp_path, unfinished_study_directory, stored_modulation
):
    set_model_name(unfinished_study_directory, stored_modulation.record.model.name)
    (tmp_path / "ws/modulations/damaged").mkdir()
    (tmp_path / "ws/modulations/damaged/modulation.json").write_text("{")
    assert run_report_command(tmp_path / "ws", "--study", "unfin")["modulations"] == [stored_modulation.id]


def test_report_imports_no_torch_duckdb_or_pyplot(tmp_path, unfinished_study_directory):
    script = """import sys
from mioe_tui.cli.main import app
assert "matplotlib" not in sys.modules
app(["-w", "ws", "report", "out"], standalone_mode=False)
assert not {"torch", "duckdb", "matplotlib.pyplot"} & sys.modules.keys()"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True, capture_output=True)
    assert (tmp_path / "out/index.html").is_file()
