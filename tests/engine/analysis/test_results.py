"""Model selection and the conclusions of each analysis, in studies whose true rates are known."""

import shutil
from dataclasses import replace
from statistics import NormalDist, fmean

import numpy as np
import pytest

from mioe_engine import Trial, open_study
from mioe_engine.analysis.selection import rank_configurations
from mioe_ontologies.errors import InputError, NotFoundError
from support.paths import SAMPLES_DIRECTORY
from support.simulated_study import AXIOM, StudySize, create_simulated_study

TINY_SIZE = StudySize(3, 2, 20, 2)


def build_trial(layer, method="mdas", **fields):
    return Trial(AXIOM, method, (layer,), 16, **fields)


def create_part_rate(validation, test):
    return lambda pair: validation if pair.base.split.endswith("val") else test


def strip_axiom(name):
    return name.removeprefix(f"{AXIOM}.")


def filter_both_setting(rows):
    return [row for row in rows if row["setting"] == "both"]


@pytest.mark.parametrize(("by", "expected"), [("disentangle", [12]), ("cause", [8])])
def test_best_selects_by_requested_score(varied_study, by, expected):
    assert [
        row["layers"] for row in filter_both_setting(varied_study.best(by)) if row["method"] == "das"
    ] == [expected]


def test_best_ignores_test_scores(tmp_path):
    rates = {build_trial(0): create_part_rate(0, 1), build_trial(1): create_part_rate(1, 0)}
    study = create_simulated_study(tmp_path / "study", rates, TINY_SIZE)
    (row,) = filter_both_setting(study.best())
    assert (row["layers"], row["validation"], row["disentangle"]) == ([1], 1, 0)
    assert study.selected == {build_trial(1)}


def test_rank_configurations_orders_selected_methods_by_validation_score(tmp_path):
    rates = {
        build_trial(0, "dbm"): create_part_rate(None, 1),
        build_trial(0, "das"): create_part_rate(0, 1),
        build_trial(0): create_part_rate(0.5, 1),
        build_trial(1): create_part_rate(1, 0),
        build_trial(1, "full"): create_part_rate(1, 1),
    }
    study = create_simulated_study(tmp_path / "study", rates, TINY_SIZE)
    expected = [build_trial(1), build_trial(0, "das"), build_trial(0, "dbm")]
    assert rank_configurations(study.validation_scores) == expected


def test_selection_uses_mean_over_seeds(tmp_path):
    high_variance = {build_trial(0): (1, 1), build_trial(0, seed=43): (0, 0)}
    low_variance = {build_trial(1): (0.8, 0.8), build_trial(1, seed=43): (0.8, 0.8)}
    assert create_simulated_study(
        tmp_path / "study", high_variance | low_variance, TINY_SIZE
    ).selected == set(low_variance)


def test_best_widens_reselected_interval_for_tied_candidates(tmp_path):
    rates = {build_trial(0): create_part_rate(0.6, 0.9), build_trial(1): create_part_rate(0.6, 0.3)}
    (row,) = filter_both_setting(create_simulated_study(tmp_path / "study", rates).best())
    assert 0.5 <= row["chosen_share"] < 0.97
    assert row["disentangle_high"] - row["disentangle_low"] < 0.2
    assert row["reselected_high"] - row["reselected_low"] > 0.5


def test_against_paper_selects_baselines_at_equal_and_any_training(varied_study):
    rows = filter_both_setting(
        varied_study.against_paper(varied_study.find_trials(method="mdas_means,means"))
    )
    assert [
        (strip_axiom(row["trial"]), strip_axiom(row["against"]), row["equal_training_pairs"]) for row in rows
    ] == [
        ("mdas_means.L8.k16", "mdas.L12-15.k4", True),
        ("mdas_means.L8.k16.steps25", "mdas.L8.k16.steps25", True),
        ("mdas_means.L8.k16.steps25", "mdas.L12-15.k4", False),
        ("means.L8", "mdas.L12-15.k4", False),
    ]
    assert [row["disentangle"] for row in rows] == pytest.approx([0.07, 0.3, 0, -0.25], abs=0.04)
    assert [(row["disentangle_low"] > 0, row["disentangle_high"] < 0) for row in rows] == [
        (True, False),
        (True, False),
        (False, False),
        (False, True),
    ]


def test_windows_select_baselines_of_equal_total_rank_and_training(varied_study):
    assert [
        (row["baseline"], strip_axiom(row["against"])) for row in filter_both_setting(varied_study.windows())
    ] == [
        ("best layer", "mdas.L8.k16"),
        ("same depth", "mdas.L12.k16"),
    ]


def test_layer_profiles_select_rank_per_layer(tmp_path):
    rates = {
        replace(build_trial(layer), rank=rank): [rank == 2 + layer] * 2 for layer in (1, 0) for rank in (2, 3)
    }
    rows = create_simulated_study(tmp_path / "study", rates, TINY_SIZE).layer_profiles()[::2]
    assert [(row["series"], row["layer"], row["rank"]) for row in rows] == [("mdas", 0, 2), ("mdas", 1, 3)]


def test_pareto_frontier_excludes_dominated_configurations(varied_study):
    rows = varied_study.plane(
        trials=[*varied_study.find_trials(method="das,none"), build_trial(12), build_trial(8)]
    )[::2]
    assert {strip_axiom(row["trial"]) for row in rows if row["frontier"]} == {"das.L8.k16", "mdas.L8.k16"}
    assert {row["size"] for row in varied_study.plane() if len(row["layers"]) == 4} == {16}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("mdas", "mdas.L12-15.k4"),
        ("mdas-means", "mdas_means.L8.k16"),
        ("MDAS.l12", "mdas.L12.k16"),
        ("mdas.L8.k16.permuted_labels", "mdas.L8.k16.permuted_labels"),
        ("instance_of.das.L8.k16.seed43", "das.L8.k16.seed43"),
    ],
)
def test_resolve_trial_and_difference_accept_name_prefix(varied_study, name, expected):
    assert strip_axiom(varied_study.resolve_trial(name).name) == expected
    assert strip_axiom(varied_study.difference(name, "none")[0]["trial"]) == expected.removesuffix(".seed43")


def test_resolve_trial_requires_axiom_when_several_match(tmp_path):
    trials = [build_trial(0), replace(build_trial(0), axiom="subclass_of"), build_trial(0, "das")]
    study = create_simulated_study(tmp_path / "study", dict.fromkeys(trials, (1, 1)), TINY_SIZE)
    assert study.resolve_trial("mdas", axiom="subclass_of") == trials[1]
    with pytest.raises(InputError, match=f"{trials[0].name}, {trials[1].name}"):
        study.resolve_trial("mdas")
    with pytest.raises(NotFoundError, match="'das' with axiom subclass_of"):
        study.resolve_trial("das", axiom="subclass_of")


def test_filter_rows_by_class_matches_either_role_ignoring_case(varied_study):
    rows = varied_study.class_pairs(trials=[build_trial(8)])
    expected = [row for row in rows if "c1" in (row["base_class"], row["source_class"])]
    assert [] != varied_study.filter_rows_by_class(rows, ["C1"]) == expected
    assert varied_study.filter_rows_by_class(rows, None) == rows
    with pytest.raises(NotFoundError, match="'c11'"):
        varied_study.filter_rows_by_class(rows, ["c11"])


def test_summary_of_none_method_has_zero_width_interval(varied_study):
    row = varied_study.summary(trials=varied_study.find_trials(method="none"))[0]
    assert (row["disentangle_low"], row["disentangle_high"]) == (0.5, 0.5)


def test_reciprocal_null_explains_subject_effects_but_not_asymmetry(tmp_path):
    def create_subject_rate(seed):
        rng, effects = np.random.default_rng(seed), {}

        def get_probability(pair):
            keys = [(pair.base.subject, "base"), (pair.source.subject, "source")]
            return NormalDist().cdf(sum(effects.setdefault(key, 0.7 * rng.normal()) for key in keys))

        return get_probability

    symmetric = {build_trial(layer): create_subject_rate(layer) for layer in range(8)}
    asymmetric = {build_trial(8): lambda pair: 0.9 if pair.base.classes < pair.source.classes else 0.3}
    study = create_simulated_study(tmp_path / "study", symmetric | asymmetric, StudySize(6, 3, 450, 2))
    rows = study.reciprocal_gaps(trials=symmetric)
    assert fmean(row["noise_mean"] for row in rows) == pytest.approx(
        fmean(row["mean"] for row in rows), rel=0.15
    )
    for row in study.reciprocal_gaps(trials=asymmetric):
        assert row["mean"] == pytest.approx(0.6, abs=0.07)
        assert row["noise_mean"] < 0.2


def test_class_statistics_with_too_few_examples_return_note(tmp_path):
    study = create_simulated_study(tmp_path / "study", {build_trial(0): (0.5, 0.5)}, TINY_SIZE)
    gaps, ranks = study.reciprocal_gaps()[0], study.rank_correlations()[0]
    assert (gaps["class_pairs"], gaps["mean"], ranks["spearman"]) == (0, None, None)
    assert "With 3 classes, most have from about test_pairs = 60" in gaps["note"]
    assert "Too few classes" in ranks["note"]


def test_scores_without_validation_or_iso_pairs_are_none(tmp_path):
    def get_probability(pair):
        return 0.5 if pair.base.kind == "cause" and pair.base.split == "entity_test" else None

    rates = dict.fromkeys([build_trial(0), build_trial(1)], get_probability)
    study = create_simulated_study(tmp_path / "study", rates, TINY_SIZE)
    entity, context = study.summary(trials=[build_trial(0)])
    assert entity["cause_low"] < entity["cause"]
    assert [entity["iso"], entity["disentangle_high"], context["cause"]] == [None] * 3
    assert study.best() == study.against_paper() == []
    with pytest.raises(InputError, match="no validation data"):
        study.difference("mdas", "mdas.L0")


def test_summary_of_running_study_uses_finished_seeds(varied_study, tmp_path):
    study_directory = shutil.copytree(varied_study.path, tmp_path / "study")
    shutil.rmtree(study_directory / "trials" / build_trial(8).name)
    study = open_study(study_directory)
    assert study.summary(trials=[build_trial(8)])[0]["seeds"] == [43, 44]
    assert study.against_controls()
    shutil.rmtree(study_directory / "trials")
    assert open_study(study_directory).summary() == open_study(study_directory).by_name() == []


@pytest.mark.parametrize(
    ("model", "settings", "expected"),
    [
        ("Qwen/Qwen3-4B", {}, [0.556, 0.555]),
        ("Qwen/Qwen3-4B-Base", {}, []),
        ("Qwen/Qwen3-4B", {"target": "x"}, []),
    ],
)
def test_published_scores_require_same_model_and_task(tmp_path, model, settings, expected):
    study = create_simulated_study(
        tmp_path / "study", {build_trial(0): (1, 1)}, TINY_SIZE, model=model, settings=settings
    )
    assert [row["disentangle"] for row in study.published()] == expected


def test_against_paper_supports_format_version_1():
    rows = open_study(SAMPLES_DIRECTORY / "study-1").against_paper()[::3]
    assert [
        (row["method"], row["against_label"], row["disentangle"], row["training_pairs"]) for row in rows
    ] == [
        ("sae", "mdas", -0.5, None),
        ("mdbm", "mdas", -0.125, None),
    ]
