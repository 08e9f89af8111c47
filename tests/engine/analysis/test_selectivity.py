"""Selectivity and the held-out score, on simulated studies whose hits are fixed."""

from dataclasses import replace

import pytest

from mioe_engine import Trial, open_study
from mioe_engine.presentation.score_tables import SUMMARY_TABLE
from mioe_engine.report import latex_table
from mioe_engine.storage.study_store import write_prompts
from mioe_tui.cli.output.tables import print_tables
from support.simulated_study import AXIOM, StudySize, create_simulated_study

MDAS, DAS = (Trial(AXIOM, method, (3,), 4) for method in ("mdas", "das"))
MEANS = Trial(AXIOM, "means", (3,))
SIZE = StudySize(4, 2, 48, 1)


def has_first_class_source(pair):
    return pair.source.classes == ("c0",)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """MDAS misses only the Cause pairs with a source in `c0`, which its permuted twin is not scored on."""
    rates = {
        MDAS: lambda pair: pair.base.kind == "iso" or not has_first_class_source(pair),
        replace(MDAS, seed=43): (0, 0),  # No twin has this seed.
        replace(MDAS, control="permuted_labels"): (
            lambda pair: None if has_first_class_source(pair) else pair.base.kind == "iso"
        ),
        replace(MDAS, control="held_out_classes"): lambda pair: 0 if has_first_class_source(pair) else None,
        DAS: (1, 1),
        replace(DAS, layers=(4,)): (0, 0),
        replace(DAS, layers=(4,), control="permuted_labels"): (0, 0),
        MEANS: (1, 0),
        Trial(AXIOM, "none", (3,)): (0, 1),
    }
    return create_simulated_study(tmp_path_factory.mktemp("studies") / "twins", rates, SIZE)


def test_selectivity_compares_common_pairs_and_seeds(results):
    rows = results.selectivity(trials=[MDAS])
    assert [row["setting"] for row in rows] == ["entity", "context", "both"]
    expected = {"true_labels": 1, "permuted_labels": 0.5, "selectivity": 0.5, "permuted_cause": 0}
    expected |= {"held_out": 0, "held_out_trained": 0.5, "held_out_gap": 0.5, "held_out_no_op": 0.5}
    for row in rows:
        assert {key: row[key] for key in expected} == expected
        assert row["selectivity_low"] <= 0.5 <= row["selectivity_high"]
    test_pairs = [pair for pair in results.pairs if pair.base.split.endswith("_test")]
    assert rows[-1]["held_out_pairs"] == sum(map(has_first_class_source, test_pairs))
    assert rows[-1]["permuted_pairs"] == len(test_pairs) - rows[-1]["held_out_pairs"]


def test_summary_lists_twins_that_were_not_run(results):
    rows = results.summary(settings=["both"], measures=())
    assert {
        (row["method"], row["layers"][0]): (row["selectivity"], row["held_out"], row["controls_not_run"])
        for row in rows
        if not row["control"]
    } == {
        ("mdas", 3): (0.5, 0, []),
        ("das", 3): (None, None, ["permuted_labels", "held_out_classes"]),
        ("das", 4): (0, None, ["held_out_classes"]),
        ("means", 3): (None, None, ["held_out_classes"]),
        ("none", 3): (None, None, []),
    }


def test_score_table_marks_missing_twins_in_cells_and_notice(results, capsys):
    print_tables(SUMMARY_TABLE, results.summary(trials=[MDAS, DAS], settings=["both"], measures=()))
    lines = capsys.readouterr().out.splitlines()
    assert any(line.startswith("mdas") and "+0.500" in line for line in lines)
    assert any(line.startswith("das") and line.count("not run") == 2 for line in lines)
    assert any(
        line.startswith("Not run for some methods: selectivity and the held-out score") for line in lines
    )

    print_tables(SUMMARY_TABLE, results.summary(trials=[MDAS], settings=["both"], measures=()))
    assert "not run" not in capsys.readouterr().out.lower()


def test_report_scores_table_has_selectivity_or_says_not_run(results):
    lines = latex_table(results, "scores").splitlines()
    assert any("mdas" in line and "+.500" in line for line in lines)
    assert any(line.count("not run") == 2 for line in lines)


@pytest.mark.parametrize(("replicate", "expected_layer"), [("all", 4), ("selected", 3)])
def test_selection_ignores_extra_seeds_that_only_the_selected_configuration_has(
    tmp_path, replicate, expected_layer
):
    rates = {MDAS: (1, 1), replace(MDAS, layers=(4,)): (1, 0)}
    rates |= {replace(MDAS, seed=seed): (0, 0) for seed in (43, 44)}
    results = create_simulated_study(tmp_path / "study", rates, SIZE, settings={"replicate": replicate})
    assert [trial.layers[0] for trial in results.chosen()] == [expected_layer]


def test_iso_floor_is_fraction_of_guessable_pairs_and_iso_excludes_them(tmp_path):
    def is_guessable(prompt):
        return prompt.answers == ("value 0",)

    results = create_simulated_study(tmp_path / "study", {MDAS: lambda pair: is_guessable(pair.base)}, SIZE)
    assert results.iso_floor() == []
    prompts = [
        replace(prompt, is_guessable=is_guessable(prompt))
        if prompt.kind == "iso" and prompt.is_correct
        else prompt
        for prompt in results.prompts
    ]
    write_prompts(results.path / "prompts.parquet", prompts)
    results = open_study(results.path)
    for row in results.iso_floor():
        assert 0 < row["iso_floor"] == row["iso"] < 1
        assert row["unguessable_iso"] == 0 < row["unguessable_examples"] < row["iso_examples"]
    flags = [prompt.is_guessable for prompt in prompts if prompt.is_guessable is not None]
    assert [row["guessable"] for row in results.accuracy()] == [None, pytest.approx(sum(flags) / len(flags))]


def test_twin_of_selected_method_is_selected_instead_of_better_twin(tmp_path):
    other_layer = replace(MDAS, layers=(4,))
    twin, other_twin = (replace(trial, control="permuted_labels") for trial in (MDAS, other_layer))
    rates = {MDAS: (1, 1), other_layer: (1, 0), twin: (0, 0), other_twin: (1, 1)}
    assert create_simulated_study(tmp_path / "study", rates, SIZE).selected == {MDAS, twin}
