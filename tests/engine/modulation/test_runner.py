"""End-to-end modulation on the synthetic model.

A subject's activation is 1 on its class's axis. With four classes, a step is 1 on the concept's axis and -1/3 on the
others, so the concept overtakes another class at α = 3/4, and a member loses it at α = -3/4.
"""

import errno
import json
import os
from dataclasses import replace
from unittest.mock import Mock

import pytest
from filelock import FileLock

from mioe_engine.modulation import Modulation, list_modulations, run_modulation
from mioe_engine.modulation.plan import plan_modulation
from mioe_ontologies.errors import InputError
from support.synthetic_model import CLASSES, SUBJECTS
from support.workspaces import read_frozen_rows


@pytest.fixture
def build_modulation(prompt_counts):
    return lambda **settings: Modulation(**prompt_counts | {"direction": "means"} | settings)


def get_curve(results, key="concept_rate", concept=None):
    return {row["alpha"]: row[key] for row in results.curves(concept) if row["direction"] == "means"}


def test_concept_rate_rises_at_known_threshold_except_for_random_direction(results):
    for name in CLASSES:
        concept_rates, member_rates = (
            get_curve(results, concept=name),
            get_curve(results, "member_rate", name),
        )
        assert [concept_rates[alpha] for alpha in (-1, 0, 0.5, 1, 2)] == [0, 0, 0, 1, 1]
        assert [member_rates[alpha] for alpha in (-1, -0.5, 0, 1)] == [0, 1, 1, 1]
        assert list(concept_rates) == [-alpha for alpha in reversed(concept_rates)]
        assert get_curve(results, "iso", name)[1] == 1
    means, probe, random = results.summary()
    assert (means["layer"], means["concept_rate"], probe["concept_rate"]) == (0, 1, 1)
    assert random["concept_rate"] <= 0.5
    assert means["observed"] == pytest.approx(0.75, abs=0.13)
    assert means["observed_off"] == pytest.approx(-0.75, abs=0.13)
    assert (means["kept_concepts"], means["kept_rate"], means["kept_iso"]) == (5, 1, 1)
    assert random["kept_alpha"] == means["kept_alpha"]
    assert means["predicted"] == pytest.approx(0.5, abs=0.15)
    assert (means["monotone"], means["usable"], means["tcav_others"], means["nulled_iso"]) == (1, 4 / 5, 1, 1)
    assert means["nulled_rate"] < random["nulled_rate"] == 1


def test_flips_are_bisected_to_known_threshold_from_coarse_grid(study, build_modulation, tmp_path):
    modulation = build_modulation(concept="bird", alphas="-9,0.1,9")
    coarse_flips = run_modulation(study, modulation, tmp_path).flips()
    assert {row["role"] for row in coarse_flips} == {"other", "member"}
    for row in coarse_flips:
        assert row["observed"] == pytest.approx(0.75 if row["role"] == "other" else -0.75, abs=0.03)


def test_alpha_search_stops_after_breakdown_or_step_limit(results):
    for concept in results.record.concepts:
        candidates = [
            entry
            for entry in concept.validation
            if (entry.direction, entry.layer) == ("means", concept.layer)
        ]
        best_index = [candidate.alpha for candidate in candidates].index(concept.chosen["means"])
        has_broken_down = candidates[-1].probability <= candidates[best_index].probability / 2
        assert has_broken_down or len(candidates) - best_index > 6 or candidates[-1].alpha == 32
        assert concept.alphas[-1] >= candidates[-1].alpha >= 4


def test_examples_at_alpha_zero_match_clean_answers(results):
    rows = [row for row in results.examples() if row["alpha"] == 0]
    assert len(rows) == sum(trace.role != "member_iso" for trace in results.traces) > 0
    assert [row["output"].strip(" .") for row in rows] == [
        SUBJECTS[row["subject"]][row["role"] == "iso"] for row in rows
    ]


def test_traces_use_held_out_subjects_with_matching_roles(results, hierarchy_workspace, prompt_counts):
    (dataset,) = (hierarchy_workspace / "datasets").glob("[!.]*")
    test_subjects = {row["subject"] for row in read_frozen_rows(dataset) if row["split"] == "entity_test"}
    assert {trace.subject for trace in results.traces} <= test_subjects
    assert all(
        (trace.concept in trace.classes) == trace.role.startswith("member") for trace in results.traces
    )
    non_members = {row["subject"] for row in results.flips("bird") if row["role"] == "other"}
    assert len(non_members) == prompt_counts["prompts"]


def test_validation_selects_smallest_near_best_alpha(results):
    rows = [row for row in results.validation("fish") if row["direction"] == "means"]
    assert {row["layer"] for row in rows} == {0, 1}
    (selected_row,) = [row for row in rows if row["chosen"]]
    min_probability = 0.9 * max(row["probability"] for row in rows)
    assert (selected_row["layer"], selected_row["concept_rate"]) == (0, 1)
    assert (
        selected_row["alpha"]
        == min(row["alpha"] for row in rows if row["probability"] >= min_probability)
        <= 2
    )
    reported_alphas = [row["alpha"] for row in results.thresholds("fish") if row["direction"] != "probe"]
    assert reported_alphas == [selected_row["alpha"]] * 2


def test_run_modulation_stores_probes_similarities_and_skipped_concepts(results):
    assert {(row["accuracy"], row["auc"]) for row in results.probes(by_class=True)} == {(1, 1)}
    class_pairs = [row for row in results.similarities() if {row["first"], row["second"]} <= set(CLASSES)]
    assert [row["distance"] for row in class_pairs] == [2, 4, 4, 4, 4, 4]
    assert [row["similarity"] for row in class_pairs] == pytest.approx([-1 / 3] * 6, abs=0.1)
    assert results.taxonomy()[0]["pairs"] == 6
    assert [entry.concept for entry in results.record.skipped] == ["thing"]
    assert {(row["known_prompts"], row["concept_rate"]) for row in results.thresholds("moon")} == {(0, 0)}


def test_modulate_command_rerun_reuses_stored_results(results, run_cli, modulate_arguments, monkeypatch):
    stub = Mock(side_effect=AssertionError("load_model must not be called for a stored modulation"))
    monkeypatch.setattr("mioe_engine.modulation.runner.load_model", stub)
    output = run_cli(*modulate_arguments, "--concept", "all")
    assert f"Modulation {results.id}" in output
    assert "Skipped: thing" in output
    assert "while their facts are kept, for instance_of: 1.000" in output
    assert "their members: moon" in output


def test_modulations_command_lists_results_and_shows_tables(results, run_cli):
    assert results.id in run_cli("modulations")
    assert "bird, probe direction, layer 0" in run_cli("modulations", "latest", "--concept", "Bird")
    for table_name in ("validation", "flips", "probes", "similarities"):
        assert "\ninstance_of" in run_cli("modulations", "--show", table_name, "--concept", "bird")
        output = run_cli("modulations", results.id[:5], "--show", table_name, "--json")
        assert json.loads(output) == getattr(results, table_name)()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--concept", "brid"], "no class 'brid'.*Did you mean 'bird'"),
        (["--concept", "thing"], "'thing' cannot be modulated.*no validation subject"),
        (["--concept", "bird", "--probe-layers", "7"], "7 is out of range"),
        (["--concept", "bird", "--show", "curvs"], "'curvs'.*curves"),
    ],
)
def test_modulate_command_rejects_invalid_input_without_storing(
    results, run_cli, modulate_arguments, flags, message
):
    with pytest.raises(InputError, match=message):
        run_cli(*modulate_arguments, *flags)
    assert list_modulations(results.path.parent) == [results.path]


def test_hold_shifts_concept_threshold(study, build_modulation, tmp_path):
    results = run_modulation(study, build_modulation(concept="bird", hold="fish=3", alphas="1,6"), tmp_path)
    assert get_curve(results) == {0: 0, 1: 0, 6: 1}
    rows = [row for row in results.examples() if (row["role"], row["alpha"]) == ("other", 1)]
    assert {row["output"].strip(" .") for row in rows} == {"fish"}


def test_together_splits_probability_between_concepts(study, build_modulation, tmp_path):
    results = run_modulation(
        study, build_modulation(concept="bird,fish", together=True, alphas="2"), tmp_path
    )
    rows = [row for row in results.examples() if (row["role"], row["alpha"]) == ("other", 2)]
    assert {row["classes"][0] for row in rows} == {"tree", "rock"}
    assert {row["output"].strip(" .") for row in rows} <= {"bird", "fish"}
    assert all(0.2 < get_curve(results, "probability", name)[2] < 0.7 for name in ("bird", "fish"))
    assert "no hierarchy" in results.taxonomy()[0]["note"]


def test_curves_match_across_engines_and_cache_sizes(study, build_modulation, tmp_path):
    modulation = build_modulation(concept="Bird", alphas="-1,1")  # The concept is added to `classes`.
    expected, *variants = (
        run_modulation(
            study.model_copy(update={"classes": ["fish"], **overrides}), modulation, tmp_path / name
        )
        for name, overrides in {
            "replay": {},
            "pyvene": {"engine": "pyvene"},
            "small": {"cache_gb": 5e-5},
        }.items()
    )
    for actual in variants:
        assert actual.curves() == [pytest.approx(row, abs=1e-4) for row in expected.curves()]


def test_target_attribute_modulates_value_and_preserves_class(study, build_modulation, tmp_path):
    attribute_study = study.model_copy(update={"target": "colour", "classes": CLASSES})
    results = run_modulation(attribute_study, build_modulation(concept="red", alphas="1.5"), tmp_path)
    assert (get_curve(results), get_curve(results, "iso")) == ({0: 0, 1.5: 1}, {0: 1, 1.5: 1})
    assert {row["relation"] for row in results.examples() if row["role"] == "iso"} == {"instance_of"}


def test_modulation_id_ignores_gpu_index(study, build_modulation):
    plan = plan_modulation(study, build_modulation(concept="bird"), {})
    cpu_id, first_gpu_id, second_gpu_id = (
        replace(plan, model=replace(plan.model, device=device)).id for device in ("cpu", "cuda:0", "cuda:1")
    )
    assert cpu_id != first_gpu_id == second_gpu_id


def test_run_modulation_rejects_concurrent_run_with_same_id(study, build_modulation, tmp_path):
    modulation = build_modulation(concept="bird", alphas="1")
    modulation_id = plan_modulation(study, modulation, {}).id
    with (
        FileLock(tmp_path / f".{modulation_id}.lock"),
        pytest.raises(InputError, match=f"Modulation {modulation_id} is running"),
    ):
        run_modulation(study, modulation, tmp_path)
    assert list_modulations(tmp_path) == []
    assert run_modulation(study, modulation, tmp_path).id == modulation_id


def test_run_modulation_reports_full_disk_without_partial_output(
    study, build_modulation, tmp_path, monkeypatch
):
    reason = os.strerror(errno.ENOSPC)
    monkeypatch.setattr("pyarrow.parquet.write_table", Mock(side_effect=OSError(errno.ENOSPC, reason)))
    with pytest.raises(InputError, match=f"modulation [0-9a-f]{{12}} .*{reason}"):
        run_modulation(study, build_modulation(concept="bird", alphas="1"), tmp_path)
    assert [path for path in tmp_path.iterdir() if path.is_dir()] == []
