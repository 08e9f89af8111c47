"""The Results views, on simulated studies whose true rates are known."""

import re
import shutil
from statistics import fmean

import pytest

from mioe_curation import Workspace
from mioe_engine import Trial
from mioe_engine.analysis.measures import GRADED_MEASURES
from mioe_engine.core.iteration import group_by
from mioe_engine.presentation.modulation_tables import MODULATION_ANALYSES
from mioe_engine.presentation.study_tables import STUDY_ANALYSES
from mioe_engine.presentation.table_spec import AnalysisSpec, ColumnSpec
from mioe_engine.report.study.context import StudyContext
from mioe_engine.storage.study_store import open_study_artifacts
from mioe_tui.app.screens.results.examples import list_examples
from support.app_driver import run_app
from support.paths import SAMPLES_DIRECTORY
from support.simulated_study import AXIOM, SITE_RATES, StudySize, build_varied_rates, create_simulated_study
from support.workspaces import create_small_catalogue


@pytest.fixture(scope="module")
def simulated_workspace_directory(tmp_path_factory):
    workspace = Workspace.create_from_catalogue(
        tmp_path_factory.mktemp("simulated"), create_small_catalogue()
    )
    workspace.studies_dir.mkdir(exist_ok=True)
    rates = build_varied_rates()
    create_simulated_study(
        workspace.studies_dir / "other", dict(list(rates.items())[:9]), model="[/b]other", seed=1
    )
    create_simulated_study(workspace.studies_dir / "first", rates, model="Qwen/Qwen3-8B")
    open_study_artifacts(workspace.studies_dir).mark_latest("first")
    shutil.copytree(SAMPLES_DIRECTORY / "modulation-1", workspace.paths.modulations / "sample")
    return workspace.path


def parse_scores(line):
    return [float(number) for number in re.findall(r"[+-]?\d?\.\d{3}", line)]


def approximate_scores(*expected):
    return pytest.approx(list(expected), abs=0.06)


async def test_views_display_true_rates(simulated_workspace_directory):
    async with run_app(simulated_workspace_directory) as app:
        await app.press_keys("4")
        await app.wait_for_text("3 seeds")
        score, low, high, _ = parse_scores(app.get_line("Disentangle 0."))
        assert low < score < high < low + 0.08
        assert len(re.findall("mdas ×4", app.text)) == 1
        twin_line, *_ = (line for line in app.text.splitlines() if "+0." in line)
        assert parse_scores(twin_line)[-2:] == approximate_scores(0.3, 0.5)
        assert app.get_line("● mdas ×4").count("not run") == 2
        await app.wait_for_text("Not run for some methods")

        for key, layer, expected in [("tab", "12", (0.6, 0.8, 0.7)), ("m", "8", (0.9, 0.3, 0.6))]:
            await app.press_keys(key)
            line = app.get_line("■ das")
            assert line.split()[2] == layer
            assert parse_scores(re.sub(r"\[.*\]", "", line)) == approximate_scores(*expected)

        await app.open_view("differences")
        line = next(line for line in app.text.splitlines() if "das L12 " in line)
        assert parse_scores(line)[:3] == approximate_scores(0.97, 0.7, 0.27)
        await app.press_keys("tab", "e", "e")
        await app.wait_for_text("e Both")
        assert "mdas ×4" in app.get_line("◉ mdas_means L8")
        assert parse_scores(app.get_line("◉ mdas_means L8")) == approximate_scores(
            0.97, 0.9, 0.07, 0.05, 0.09
        )

        await app.open_view("windows")
        differences = [parse_scores(line)[2] for line in app.text.splitlines() if "×4 L12-15" in line]
        assert differences == approximate_scores(0.1, 0.3)
        await app.open_view("controls")
        assert parse_scores(app.get_line("● mdas L8"))[:3] == approximate_scores(0.8, 0.5, 0.3)

        await app.open_view("reciprocal")
        await app.wait_for_text("class pairs", "e Entity")
        assert parse_scores(app.get_line("Observed"))[:1] == approximate_scores(
            parse_scores(app.get_line("Noise alone"))[0]
        )
        await app.open_view("ranks")
        await app.press_keys("c", "enter")
        await app.wait_for_text("as base and as source", "as source, with b]other")
        await app.open_view("published")
        await app.wait_for_text("different dataset")
        assert parse_scores(app.get_line("mdas")) == [0.592, pytest.approx(0.8, abs=0.06)]


async def test_displayed_score_equals_score_of_its_examples(simulated_workspace_directory):
    def compute_score(examples):
        by_kind = group_by(examples, lambda row: row["kind"]).values()
        by_template = (
            group_by(rows, lambda row: (row["relation"], row["template"])).values() for rows in by_kind
        )
        return fmean(fmean(fmean(row["hit"] for row in rows) for rows in groups) for groups in by_template)

    checked_titles = set()
    async with run_app(simulated_workspace_directory) as app:
        await app.press_keys("4")
        await app.wait_for_text("3 seeds")
        await app.press_keys("down", "down", "down")
        views = list(app.app.screen.views.values())
        titles = [view.spec.title for view in views]
        for view in views[: titles.index("Filter")]:
            for column in view.table._columns if view.table.rows else ():
                row = view.table.rows[1]
                if view.spec.title == "Selectivity":
                    row = next(row for row in view.table.rows if row["selectivity"])
                is_score = column.key not in (None, *GRADED_MEASURES) and column.title not in (
                    "Pairs",
                    "n",
                    "Gap",
                    "Select.",
                )
                if is_score and (score := view.get_score_ref(row, column.key)):
                    expected = pytest.approx(compute_score(list_examples(score)), abs=0.0051)
                    assert float(column.render_cell(row, 9).plain) == expected, (view.spec.title, column.key)
                    checked_titles.add(view.spec.title)
            await app.press_keys("tab")
    assert checked_titles == set(titles[: titles.index("Filter")]) - {
        "Entailment",
        "Dropped",
        "Ranks",
        "Latents",
    }


async def test_examples_dialog_filters_hits_and_misses(simulated_workspace_directory):
    async with run_app(simulated_workspace_directory) as app:
        await app.press_keys("4")
        await app.wait_for_text("3 seeds")
        await app.press_keys("enter", "right")
        await app.wait_for_text("✓", absent_texts=["✗"])
        await app.press_keys("right")
        await app.wait_for_text("✗", absent_texts=["✓"])


async def test_app_and_report_feature_validation_best_when_test_scores_disagree(workspace):
    def create_rate(validation, test):
        return lambda pair: validation if pair.base.split.endswith("val") else test

    rates = {
        Trial(AXIOM, "das", (1,), 16): create_rate(validation=0.3, test=1),
        Trial(AXIOM, "mdas", (2,), 16): create_rate(validation=1, test=0.3),
    }
    workspace.studies_dir.mkdir(exist_ok=True)
    study = create_simulated_study(workspace.studies_dir / "study", rates, StudySize(3, 2, 20, 2))
    assert StudyContext(study).best_by_axiom[AXIOM]["trial"] == "instance_of.mdas.L2.k16"
    async with run_app(workspace.path) as app:
        await app.press_keys("4")
        await app.wait_for_text("● mdas")
        assert app.text.index("● mdas") < app.text.index("■ das")
        await app.press_keys("]", "]")
        await app.wait_for_text("t mdas L2 k16")


@pytest.mark.parametrize("registry", [STUDY_ANALYSES, MODULATION_ANALYSES], ids=["study", "modulation"])
async def test_registered_analysis_gets_table_view(simulated_workspace_directory, monkeypatch, registry):
    spec = AnalysisSpec(
        name="depth",
        title="Depth",
        description="The depth of the model",
        compute_rows=lambda results: [
            {"axiom": AXIOM, "name": "[/b]blocks", "count": 1234},
            {"axiom": "subclass_of", "name": "other axiom", "count": 1},
        ],
        columns=(
            ColumnSpec("name", "Name"),
            ColumnSpec("count", "Count", "count", help="The number of blocks."),
        ),
        legend="Read from the record.",
    )
    monkeypatch.setitem(registry, spec.name, spec)
    async with run_app(simulated_workspace_directory) as app:
        await app.press_keys("4")
        await app.wait_for_text("3 seeds")
        await app.open_view("depth")
        await app.wait_for_text("Count: The number of blocks.", "Read from the record.")
        assert app.get_line("[/b]blocks").split() == ["[/b]blocks", "1,234"]
        assert "other axiom" not in app.text


async def test_report_key_writes_report_of_included_results(simulated_workspace_directory, monkeypatch):
    """Rendering is stubbed, because it is slow and has its own tests."""
    calls = []

    def record_call(output_directory, inputs, progress):
        calls.append((output_directory.name, [study.id for study in inputs.studies], len(inputs.modulations)))
        return output_directory / "index.html"

    monkeypatch.setattr("mioe_tui.app.screens.results.report_form.create_report", record_call)
    async with run_app(simulated_workspace_directory) as app:
        await app.press_keys("4")
        await app.wait_for_text("3 seeds")
        await app.press_keys("c", "enter")
        await app.press_keys("r", *"[b]out", "enter")
        await app.wait_for_text("Wrote")
        await app.press_keys("enter", "r", "down", "right", "down", "down", "right", "enter")
        await app.wait_for_text("Wrote")
    assert calls == [("[b]out", ["first", "other"], 1), ("mioe-report", ["other"], 0)]


async def test_site_map_shows_score_per_layer_and_position(tmp_path):
    workspace = Workspace.create_from_catalogue(tmp_path / "ws", create_small_catalogue())
    workspace.studies_dir.mkdir(exist_ok=True)
    create_simulated_study(workspace.studies_dir / "sites", SITE_RATES, StudySize(3, 2, 24, 2))
    async with run_app(workspace.path) as driver:
        await driver.press_keys("4")
        await driver.open_view("position map")
        await driver.wait_for_text("Component")
        rows = ["residual subject_last 0.00 0.50", "residual subject · 0.50", "mlp last 1.00 0.00"]
        assert " ".join(f"■ das {row}" for row in rows) in " ".join(driver.text.split())
