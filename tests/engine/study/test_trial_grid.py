"""Expansion of settings into trials, including the paper's grid on Qwen3's real dimensions."""

from collections import Counter
from dataclasses import replace

import pytest
from transformers import Qwen3Config

from mioe_engine import Study, load_study
from mioe_engine.core.types import ModelInfo, group_candidates
from mioe_engine.data.pair_sampling import get_requested_pair_count
from mioe_engine.models.description import describe_model
from mioe_engine.study.trial_grid import plan_trials
from mioe_ontologies.errors import ConfigError
from support.paths import PROJECT_ROOT

QWEN3_8B = ModelInfo("Qwen/Qwen3-8B", "0", "qwen3", 36, 4096, "bfloat16", "cpu")
AXIOMS = ["instance_of", "subclass_of"]
PAPER_GRID = {
    ("sae", 1, None): 36 * 2 * 4,
    **{(method, 1, None): 36 for method in ("dbm", "mdbm")},
    **{(method, 1, rank): 36 for method in ("das", "mdas") for rank in (1024, 2048)},
    **{(method, *window): 12 for method in ("das", "mdas") for window in ((2, 512), (4, 256), (4, 512))},
}
PAPER_SETTINGS = {
    "epochs": 6,
    "batch_size": 128,
    "seed": 42,
    "schedule": "constant",
    **dict.fromkeys(("learning_rate", "mask_learning_rate", "sae_learning_rate"), 1e-4),
    "dbm_l1": [1e-3],
    "mdbm_l1": [0],
    "iso_weight": 1,
    "max_prompt_tokens": 48,
    "max_answer_tokens": 3,
    **dict.fromkeys(("max_subjects", "max_attributes", "max_templates")),
}


def list_trial_shapes(**settings):
    trials = plan_trials(Study(**settings), QWEN3_8B, ["instance_of"])
    return [(trial.method, trial.layers, trial.rank) for trial in trials]


def test_plan_trials_applies_window_to_methods_and_controls():
    window = (12, 13, 14, 15)
    expected = [("das", window, 8), ("none", window, None), ("full", window, None), ("random", window, 8)]
    assert list_trial_shapes(method="das", layers=12, window=4, rank=8) == expected


def test_plan_trials_resolves_depth_percentages():
    def list_layer_ranges(depth, **settings):
        trials = plan_trials(load_study(rank=3, **settings), replace(QWEN3_8B, layers=depth), ["instance_of"])
        return sorted({(trial.layers[0], trial.layers[-1]) for trial in trials})

    recommended_ranges = [list_layer_ranges(depth, preset="recommended") for depth in (32, 36, 2)]
    assert recommended_ranges == [[(14, 17)], [(16, 19)], [(1, 1)]]
    assert list_layer_ranges(10, layers="0%, 3, 100 %", window="20%") == [(0, 1), (3, 4), (8, 9)]
    with pytest.raises(ConfigError, match="layers"):
        list_layer_ranges(10, layers="101%")


def test_plan_trials_omits_seeds_and_overrides_without_effect():
    sweep = {"method": "das,mdas,means", "iso_weight": "1,2", "seeds": 2, "controls": "none"}
    trials = plan_trials(Study(layers=0, rank=3, controls=False, also=[sweep]), QWEN3_8B, ["instance_of"])
    assert sorted(trial.name.removeprefix("instance_of.") for trial in trials) == [
        "das.L0.k3",
        "das.L0.k3.seed43",
        "mdas.L0.k3",
        "mdas.L0.k3.iso_weight2",
        "mdas.L0.k3.iso_weight2.seed43",
        "mdas.L0.k3.seed43",
        "means.L0",
        "none.L0",
    ]


def test_explicit_grid_settings_drop_preset_sweeps():
    shapes = list_trial_shapes(preset="paper", method="mdas", layers=17, rank=2048, controls=False)
    assert shapes == [("mdas", (17,), 2048)]


def test_paper_preset_matches_paper_protocol():
    shapes = list_trial_shapes(preset="paper", controls=False)
    assert Counter((method, len(layers), rank) for method, layers, rank in shapes) == PAPER_GRID
    assert {("das", (0, 1, 2, 3), 512), ("das", (32, 33, 34, 35), 512)} <= set(shapes)
    study = Study(preset="paper")
    pair_count = sum(
        get_requested_pair_count(study, "Qwen/Qwen3-8B", "instance_of", "train", kind)
        for kind in ("cause", "iso")
    )
    assert (pair_count, study.count_training_steps(pair_count)) == (126_760, 5946)
    assert {key: getattr(study, key) for key in PAPER_SETTINGS} == PAPER_SETTINGS


@pytest.mark.parametrize(
    ("size", "width", "expected_pair_counts"),
    [("4B", 2560, [54_184, 68_936, 44_864, 21_448]), ("8B", 4096, [55_888, 70_872, 43_552, 31_720])],
)
def test_bundled_study_file_matches_paper_protocol(tmp_path, size, width, expected_pair_counts):
    study_path = PROJECT_ROOT / "studies" / f"qwen3-{size.lower()}.toml"
    study = load_study(study_path)
    assert study.model == f"Qwen/Qwen3-{size}"
    assert {key: getattr(study, key) for key in PAPER_SETTINGS} == PAPER_SETTINGS
    assert study == Study(preset="paper", model=study.model, dtype="bfloat16")

    model_directory = tmp_path / f"qwen3-{size.lower()}"
    Qwen3Config(num_hidden_layers=36, hidden_size=width).save_pretrained(model_directory)
    model = describe_model(load_study(study_path, model=str(model_directory), device="cpu"))
    for name in (study.model, model.name):
        counts = [
            get_requested_pair_count(study, name, axiom, "train", kind)
            for axiom in AXIOMS
            for kind in ("cause", "iso")
        ]
        assert counts == expected_pair_counts

    trials = plan_trials(study, model, AXIOMS)
    for axiom in AXIOMS:
        method_trials = [trial for trial in trials if trial.axiom == axiom and not trial.is_control]
        assert Counter((trial.method, len(trial.layers), trial.rank) for trial in method_trials) == PAPER_GRID
    # Each layer range has the controls none and full, and one random subspace per rank.
    assert sum(trial.is_control for trial in trials) == 2 * (36 * 4 + 12 * 3 + 12 * 4)
    assert len({trial.name for trial in trials}) == 1608


def plan_instance_trials(**settings):
    return plan_trials(load_study(**settings), QWEN3_8B, ["instance_of"])


def test_recommended_preset_plans_mdas_with_both_twins_at_three_seeds():
    assert Counter((trial.method, trial.control) for trial in plan_instance_trials(preset="recommended")) == {
        **{("mdas", control): 3 for control in (None, "permuted_labels", "held_out_classes")},
        **{("none", None): 1, ("full", None): 1, ("random", None): 3},
    }


@pytest.mark.parametrize("controls", [False, True, "placebo"])
def test_every_oblique_trial_has_a_permuted_twin(controls):
    sweep = {"method": "oblique,mdas", "layers": "3,4", "seeds": 2, "controls": controls}
    trials = plan_instance_trials(also=[sweep])
    twins = {replace(trial, control=None) for trial in trials if trial.control == "permuted_labels"}
    assert twins == {trial for trial in trials if trial.method == "oblique" and not trial.control}
    assert len(twins) == 4


def test_also_table_sweeps_each_sparsity_setting_for_its_own_method():
    sweep = {
        "method": "dbm,mdbm,sae,das",
        "dbm_l1": [0, 0.1],
        "mdbm_l1": 0.2,
        "svm_c": [0.5, 5],
        "sae_expansion": 4,
    }
    trials = plan_instance_trials(method="das", controls=False, also=[sweep])
    assert [(trial.method, dict(trial.variant)) for trial in trials] == [
        ("das", {}),
        *(("dbm", {"dbm_l1": value}) for value in (0, 0.1)),
        ("mdbm", {"mdbm_l1": 0.2}),
        *(("sae", {"expansion": 4, "C": value}) for value in (0.5, 5)),
    ]
    assert Study().apply_trial_overrides(trials[2]).dbm_l1 == [0.1]


@pytest.mark.parametrize("settings", [{}, {"dbm_l1": "0,0.5", "mdbm_l1": "0,0.5", "svm_c": "1,2"}])
def test_sparsity_values_are_candidates_of_one_selection(settings):
    study = Study(**settings)
    trials = plan_instance_trials(
        method="dbm,mdbm,sae,sae_restored", layers="1,2", controls=False, **settings
    )
    values = [study.dbm_l1, study.mdbm_l1, study.svm_c, study.svm_c]
    assert [[trial.variant[-1][1] for trial in group] for group in group_candidates(trials)] == [
        2 * grid for grid in values
    ]


@pytest.mark.parametrize("settings", [{"validation_pairs": 0}, {"preset": "demo", "validation_pairs": 8}])
def test_sparsity_has_one_value_without_validation_data_and_in_demo(settings):
    trials = plan_instance_trials(method="dbm,mdbm,sae", controls=False, **settings)
    assert [(trial.method, dict(trial.variant)) for trial in trials] == [
        ("dbm", {}),
        ("mdbm", {}),
        ("sae", {"expansion": 2, "C": 1}),
    ]
