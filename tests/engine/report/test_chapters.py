"""The chapters of edge-case studies. No figure is rendered, which keeps these tests fast."""

import shutil

import pytest

from mioe_engine import Trial, open_study
from mioe_engine.core.events import Failure
from mioe_engine.presentation.table_spec import format_value
from mioe_engine.report import latex_table
from mioe_engine.report.document import Figure, Headline, Notice, Table
from mioe_engine.report.writer import build_chapters, render_files
from mioe_engine.storage.checkpoint_store import CheckpointStore
from mioe_ontologies.errors import InputError, NotFoundError
from support.paths import SAMPLES_DIRECTORY
from support.simulated_study import AXIOM, StudySize, create_simulated_study

DAS_TRIAL = Trial(AXIOM, "das", (4,), 8)
DEEP_DAS_TRIAL = Trial(AXIOM, "das", (8,), 8)
MDAS_TRIAL = Trial(AXIOM, "mdas", (4,), 8)
TINY_SIZE = StudySize(5, 2, 40, 1)


def list_blocks(study, block_type):
    (chapter,) = build_chapters([study], [])
    return [block for block in chapter.iter_blocks() if isinstance(block, block_type)]


def get_tables(study):
    return {table.name: table for table in list_blocks(study, Table)}


def build_hit_rate(*, validation, test):
    """Return a function from a pair to its hit rate. With None, the pair is not scored."""
    return lambda pair: validation if pair.base.split.endswith("val") else test


def test_headline_features_best_validation_score_not_best_test_score(tmp_path):
    rates = {
        MDAS_TRIAL: build_hit_rate(validation=0, test=1),
        DAS_TRIAL: build_hit_rate(validation=1, test=0),
    }
    (headline,) = list_blocks(create_simulated_study(tmp_path / "study", rates, TINY_SIZE), Headline)
    assert (headline.value, headline.text.split()[0]) == (".000", "das")


def test_headline_without_validation_data_features_first_planned_trial(tmp_path):
    rates = {
        DAS_TRIAL: build_hit_rate(validation=None, test=0),
        MDAS_TRIAL: build_hit_rate(validation=None, test=1),
    }
    study = create_simulated_study(tmp_path / "study", rates, TINY_SIZE)
    (headline,) = list_blocks(study, Headline)
    assert (headline.value, headline.text.split()[0]) == (".000", "das")
    assert "no validation data" in headline.text
    rows = get_tables(study)["against-leader"].rows
    assert [(row["name"], row["both_disentangle"]) for row in rows] == [("mdas", 1)]


@pytest.mark.parametrize(
    "rates",
    [
        {Trial(AXIOM, "full", (4,)): (1, 0)},
        {
            DAS_TRIAL: build_hit_rate(validation=None, test=1),
            DEEP_DAS_TRIAL: build_hit_rate(validation=None, test=0),
        },
    ],
    ids=["only controls", "no validation data"],
)
def test_score_table_without_selection_lists_every_trial(tmp_path, rates):
    study = create_simulated_study(tmp_path / "study", rates, TINY_SIZE)
    assert not list_blocks(study, Headline)
    assert [row["trial"] for row in get_tables(study)["scores"].rows] == [trial.name for trial in rates]


def test_score_cell_without_examples_is_empty(tmp_path):
    rates = {DAS_TRIAL: lambda pair: 0 if pair.base.kind == "cause" else None}
    table = get_tables(create_simulated_study(tmp_path / "study", rates, TINY_SIZE))["scores"]
    assert [column.format_value(table.rows[0], typeset=True) for column in table.columns[5:8]] == [
        ".000",
        "",
        "",
    ]


def test_chapter_without_finished_trials_has_only_accuracy_and_provenance(unfinished_study_directory):
    study = open_study(unfinished_study_directory)
    assert list_blocks(study, Notice)[0].text.startswith("Unfinished: 0 of 3 trials")
    assert list(get_tables(study)) == ["accuracy", "accuracy-by-class", "provenance", "settings"]


def test_chapter_supports_study_format_1(tmp_path):
    study_directory = shutil.copytree(SAMPLES_DIRECTORY / "study-1", tmp_path / "study")
    shutil.rmtree(study_directory / "trials" / "instance_of.mdbm.L0")
    study = open_study(study_directory)
    rows = get_tables(study)["scores"].rows
    assert [(row["name"], row["entity_cause"], row["training_pairs"]) for row in rows] == [
        ("sae", 0.375, None),
        ("mdas", 1, None),
    ]
    assert list_blocks(study, Notice)[0].text.startswith("Unfinished: 2 of 3 trials")


def test_chapter_reports_failed_trial_with_cause(unfinished_study_directory):
    trial = open_study(unfinished_study_directory).record.trials[0]
    CheckpointStore(unfinished_study_directory).write_failure(
        trial, Failure("diverged", "The loss is NaN.", "")
    )
    notice = list_blocks(open_study(unfinished_study_directory), Notice)[1]
    assert notice.text == f"1 of 3 trials failed, such as {trial.name}. The loss is NaN."


@pytest.mark.parametrize(
    ("model", "settings"), [("Qwen/Qwen3-8B-Base", {}), ("Qwen/Qwen3-8B", {"target": "country"})]
)
def test_paper_table_is_omitted_for_other_model_or_target(tmp_path, model, settings):
    study = create_simulated_study(
        tmp_path / "study", {DAS_TRIAL: (1, 1)}, TINY_SIZE, model=model, settings=settings
    )
    assert "paper" not in get_tables(study)
    assert ("the source’s country" in "".join(list_blocks(study, str))) == bool(settings)


def test_class_figure_with_many_classes_is_split_evenly(tmp_path):
    study = create_simulated_study(tmp_path / "study", {DAS_TRIAL: (1, 1)}, StudySize(58, 1, 120, 1))
    figures = [figure for figure in list_blocks(study, Figure) if figure.name.startswith("classes")]
    assert [len(figure.draw.args[0]) for figure in figures] == [29, 29]


def test_build_chapters_with_several_studies_adds_comparison_and_prefixes(tmp_path):
    def create_study(name, class_rates):
        def get_hit_rate(pair):
            return class_rates[int(pair.base.classes[0][1:])]

        return create_simulated_study(tmp_path / name, {DAS_TRIAL: get_hit_rate}, TINY_SIZE, model=name)

    first, second = create_study("first", [0, 0, 1, 1, 1]), create_study("second", [1, 1, 0, 0, 0])
    chapters = build_chapters([first, second, first], [])
    assert [chapter.prefix for chapter in chapters] == ["across-", "first-", "second-"]
    assert render_files(chapters[:1]).keys() >= {"tables/across-leaders.tex", "tables/across-rankings.csv"}
    rankings = next(block for block in chapters[0].iter_blocks() if getattr(block, "name", "") == "rankings")
    assert [row["entity_spearman"] for row in rankings.rows if row["role"] == "base"] == [-1]


def test_build_chapters_rejects_empty_inputs():
    with pytest.raises(InputError, match="`studies` and `modulations` are both empty"):
        build_chapters([], [])


def test_latex_table_returns_score_table_by_default():
    study = open_study(SAMPLES_DIRECTORY / "study-2")
    latex = latex_table(study)
    assert r"\label{tab:scores}" in latex
    assert format_value(study.summary()[0]["disentangle"], typeset=True) in latex


def test_latex_table_rejects_unknown_name():
    with pytest.raises(NotFoundError, match=r"no table 'score'\. Its tables are scores, "):
        latex_table(open_study(SAMPLES_DIRECTORY / "study-2"), "score")
