"""A new analysis, defined by one function and one registry entry, on the command line and in the report."""

import json
import shutil
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from mioe_engine.presentation.modulation_tables import MODULATION_ANALYSES
from mioe_engine.presentation.study_tables import STUDY_ANALYSES
from mioe_engine.presentation.table_spec import AnalysisSpec, ColumnSpec
from mioe_tui.cli.main import app
from support.paths import SAMPLES_DIRECTORY


def compute_lengths(results):
    return [{"axiom": "instance_of", "word": "[b]x_y", "length": 1234}]


LENGTH_ANALYSIS = AnalysisSpec(
    name="lengths",
    title="Lengths",
    description="The length of each word",
    compute_rows=compute_lengths,
    columns=(ColumnSpec("word", "Word"), ColumnSpec("length", "Length", "count", help="In characters.")),
)


@pytest.fixture
def run_mioe(tmp_path, monkeypatch):
    """A function that runs a command in a workspace with one study and one modulation."""
    shutil.copytree(SAMPLES_DIRECTORY / "study-2", tmp_path / "ws/studies/study")
    shutil.copytree(SAMPLES_DIRECTORY / "modulation-1", tmp_path / "ws/modulations/modulation")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("mioe_engine.report.writer.render_figure", lambda figure: (b"", b""))
    return lambda command: (
        CliRunner().invoke(app, ["-w", "ws", *command.split()], catch_exceptions=False).stdout
    )


@pytest.mark.parametrize(
    ("registry", "command"),
    [(STUDY_ANALYSES, "analyse lengths"), (MODULATION_ANALYSES, "modulations --show lengths")],
    ids=["study", "modulation"],
)
def test_new_analysis_is_printed_as_table_and_json(run_mioe, monkeypatch, registry, command):
    monkeypatch.setitem(registry, LENGTH_ANALYSIS.name, LENGTH_ANALYSIS)
    assert json.loads(run_mioe(f"{command} --json")) == compute_lengths(None)
    assert "instance_of Word Length [b]x_y 1,234 Length: In characters." in " ".join(
        run_mioe(command).split()
    )


@pytest.mark.parametrize(
    ("registry", "table_name"),
    [(STUDY_ANALYSES, "analysis-lengths"), (MODULATION_ANALYSES, "modulation-analysis-lengths")],
    ids=["study", "modulation"],
)
def test_new_analysis_is_reported_as_html_latex_and_csv(
    run_mioe, monkeypatch, tmp_path, registry, table_name
):
    def read_report_file(name):
        return (tmp_path / "out" / name).read_text(encoding="utf-8-sig")

    monkeypatch.setitem(registry, LENGTH_ANALYSIS.name, LENGTH_ANALYSIS)
    run_mioe("report out")
    html_table = (
        read_report_file("index.html").partition(f'id="table-{table_name}"')[2].partition("</table>")[0]
    )
    assert all(text in html_table for text in (LENGTH_ANALYSIS.description, "[b]x_y", "1,234"))
    assert rf"\input{{tables/{table_name}}}" in read_report_file("report.tex")
    assert r"{[}b{]}x\_y & 1,234" in read_report_file(f"tables/{table_name}.tex")
    assert read_report_file(f"tables/{table_name}.csv").splitlines() == [
        "heading,word,length,axiom",
        "instance_of,[b]x_y,1234,instance_of",
    ]


def test_new_analysis_is_listed_in_help():
    # Help text is built when a command's module is imported, so this needs a new process.
    script = """from dataclasses import replace
from mioe_engine.presentation.modulation_tables import MODULATION_ANALYSES
from mioe_engine.presentation.study_tables import STUDY_ANALYSES
from mioe_tui.cli.main import app
STUDY_ANALYSES["lengths"] = replace(STUDY_ANALYSES["best"], name="lengths", description="Word lengths")
MODULATION_ANALYSES["widths"] = replace(MODULATION_ANALYSES["curves"], name="widths")
for command in ("analyse", "modulations"):
    app([command, "--help"], standalone_mode=False)"""
    process = subprocess.run([sys.executable, "-c", script], check=True, capture_output=True, text=True)
    assert "lengths Word lengths" in " ".join(process.stdout.split())
    assert "widths" in process.stdout
