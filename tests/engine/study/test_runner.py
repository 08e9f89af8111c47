"""End-to-end studies on the synthetic model, whose correct results are known."""

import json
import shutil
import subprocess
import sys
from collections import Counter, defaultdict
from statistics import mean

import pytest
import torch

from mioe_engine import load_patches, plan_study, rescore, run_study
from mioe_ontologies.errors import InputError
from support.models import create_tiny_model
from support.resume_helpers import assert_same_rows, run_until_interrupted
from support.synthetic_model import CLASSES, SETTINGS, SUBJECTS, WIDTH, load_synthetic_study


@pytest.fixture(scope="module")
def results(synthetic_settings, tmp_path_factory):
    methods = "sae,dbm,mdbm,das,mdas"
    return run_study(
        load_synthetic_study(synthetic_settings, method=methods, sae_steps=400, sae_learning_rate=0.01),
        tmp_path_factory.mktemp("studies"),
    )


def get_score_rows(results, method):
    rows = [row for row in results.scores() if row["method"] == method]
    assert [row["setting"] for row in rows] == ["entity", "context"]
    return rows


@pytest.mark.parametrize("method", ["das", "mdas"])
def test_alignment_search_finds_class_subspace(results, method):
    assert all(row["disentangle"] >= 0.95 for row in get_score_rows(results, method))


def test_random_subspace_of_same_rank_scores_low(results):
    assert all(row["disentangle"] < 0.6 and row["rank"] == 3 for row in get_score_rows(results, "random"))


def test_none_control_has_disentangle_of_one_half(results):
    assert {(row["cause"], row["iso"], row["disentangle"]) for row in get_score_rows(results, "none")} == {
        (0, 1, 0.5)
    }


def test_full_control_outputs_source_answers(results):
    examples = [row for row in results.examples() if row["method"] == "full"]
    assert len(examples) == 4 * SETTINGS["test_pairs"]
    for row in examples:
        name, color = SUBJECTS[row["source_subject"]]
        assert row["output"].strip(" .") == (name if row["kind"] == "cause" else color)
        assert row["hit"] == (row["kind"] == "cause" or color == SUBJECTS[row["base_subject"]][1])
        assert row["base_prompt"][slice(*row["base_span"])] == row["base_subject"]


@pytest.mark.parametrize("method", ["sae", "dbm"])
def test_feature_method_reaches_high_cause_with_feature_subset(results, method):
    entity, context = get_score_rows(results, method)
    assert context["cause"] > 0.8
    assert 0 < entity["rank"] < (2 * WIDTH if method == "sae" else WIDTH)


def test_mdbm_has_higher_iso_than_dbm(results):
    assert get_score_rows(results, "mdbm")[0]["iso"] > get_score_rows(results, "dbm")[0]["iso"]


def test_scores_match_reference_aggregation_of_examples(results):
    examples = results.examples()

    def compute_expected_score(row, kind):
        hits = defaultdict(list)
        for example in examples:
            is_same_group = (example["trial"], example["setting"], example["kind"]) == (
                row["trial"],
                row["setting"],
                kind,
            )
            classes = {"base_classes": row.get("base_class"), "source_classes": row.get("source_class")}
            classes |= {f"{row['role']}_classes": row["class"]} if "role" in row else {}
            if is_same_group and all(name in (None, *example[key]) for key, name in classes.items()):
                hits[example["template"]].append(int(example["hit"]))
        return pytest.approx(mean(mean(group) for group in hits.values())) if hits else None

    for row in results.scores() + results.by_class() + results.class_pairs():
        assert (row["cause"], row["iso"]) == (
            compute_expected_score(row, "cause"),
            compute_expected_score(row, "iso"),
        )
    assert {row["class"] for row in results.by_class()} == set(CLASSES)


@pytest.mark.parametrize("split", ["entity_val", "entity_test", "context_val", "context_test"])
def test_held_out_split_does_not_leak_from_training(results, split):
    def collect_values(split_name, field):
        pairs = [pair for pair in results.pairs if pair.base.split == split_name]
        return {getattr(prompt, field) for pair in pairs for prompt in (pair.base, pair.source)}

    pair_count = SETTINGS["test_pairs" if split.endswith("_test") else "validation_pairs"]
    kind_counts = Counter(pair.base.kind for pair in results.pairs if pair.base.split == split)
    assert kind_counts == {"cause": pair_count, "iso": pair_count}
    held_out_field, shared_field = (
        ("subject", "template") if split.startswith("entity") else ("template", "subject")
    )
    assert collect_values(split, held_out_field).isdisjoint(collect_values("train", held_out_field))
    assert collect_values(split, shared_field) <= collect_values("train", shared_field)


def test_load_patches_returns_orthonormal_basis(results):
    (trial,) = results.find_trials(method="mdas")
    basis = load_patches(results, trial)[0].basis
    torch.testing.assert_close(basis @ basis.T, torch.eye(3))


@pytest.mark.slow
def test_rescore_reproduces_scores_in_process_without_curation_dependencies(results):
    script = f"""
import json, sys
sys.modules.update(duckdb=None, rdflib=None, textual=None)
from mioe_engine import open_study, rescore
study = open_study({str(results.path)!r})
print(json.dumps({{
    trial.name: {{split: scores.disentangle for split, scores in rescore(study, trial).items()}}
    for trial in study.trials
}}))
"""
    rescored = json.loads(
        subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
    )
    for part in ("val", "test"):
        for row in results.scores(part):
            assert rescored[row["trial"]][f"{row['setting']}_{part}"] == row["disentangle"]


def test_run_study_matches_between_replay_and_pyvene(synthetic_settings, tmp_path):
    replay, reference = (
        run_study(load_synthetic_study(synthetic_settings, engine=engine, steps=10, window="1,2"), tmp_path)
        for engine in ("replay", "pyvene")
    )
    assert replay.id != reference.id
    assert_same_rows(replay.examples(), reference.examples())
    for trial in replay.trials:
        assert replay.get_losses(trial) == pytest.approx(reference.get_losses(trial), abs=1e-4)


def test_run_study_results_do_not_depend_on_cache_size(synthetic_settings, tmp_path):
    large_cache, small_cache = (
        run_study(
            load_synthetic_study(
                synthetic_settings, method="sae,mdas", steps=10, batch_size=4, cache_gb=size
            ),
            tmp_path / str(size),
        )
        for size in (0.05, 60 * 768 / 1e9)  # 60 tokens: slightly more than one training batch.
    )
    assert small_cache.prompts == large_cache.prompts
    assert_same_rows(small_cache.examples(), large_cache.examples())


def test_run_study_selects_layer_on_validation_data(synthetic_settings, tmp_path):
    results = run_study(load_synthetic_study(synthetic_settings, layers="1,0"), tmp_path)
    selected = {(row["method"], *row["layers"]) for row in results.scores() if row["selected"]}
    assert selected == {("mdas", 0), ("none", 0), ("full", 0), ("random", 0)}


def test_run_study_reuses_finished_trials_after_interrupt(synthetic_settings, tmp_path):
    settings = load_synthetic_study(synthetic_settings, method="das,mdas", steps=7, trials_per_pass=1)
    run_until_interrupted(
        settings,
        tmp_path / "interrupted",
        lambda event: event.trial and event.trial.method == "mdas" and event.done == 3,
    )
    resumed, complete = (
        run_study(settings, tmp_path / "interrupted"),
        run_study(settings, tmp_path / "complete"),
    )
    assert (
        resumed.resumed_steps,
        complete.resumed_steps,
        run_study(settings, tmp_path / "complete").resumed_steps,
    ) == (7, 0, 14)
    assert resumed.examples() == complete.examples()


def test_run_study_rejects_concurrent_run_of_same_study(synthetic_settings, tmp_path):
    plan = plan_study(load_synthetic_study(synthetic_settings, steps=1))
    with pytest.raises(InputError, match=f"{plan.id} is running already"):
        run_study(plan, tmp_path, lambda event: run_study(plan, tmp_path))


def test_epochs_setting_trains_on_every_pair(synthetic_settings, tmp_path):
    results = run_study(
        load_synthetic_study(synthetic_settings, steps=None, epochs=2, train_pairs=20, controls=False),
        tmp_path,
    )
    assert len(results.get_losses(results.trials[0])) == 2 * 3  # 20 Cause and 20 Iso pairs, in batches of 16


def test_mdas_in_bfloat16_finds_class_subspace(synthetic_settings, tmp_path):
    results = run_study(load_synthetic_study(synthetic_settings, dtype="bfloat16", controls=False), tmp_path)
    assert all(row["disentangle"] >= 0.95 for row in results.scores())


@pytest.mark.parametrize("device", ["cuda", "mps"])
def test_mdas_on_accelerator_finds_class_subspace(synthetic_settings, tmp_path, device):
    if not getattr(torch, device).is_available():
        pytest.skip(f"this machine has no {device} device")
    results = run_study(
        load_synthetic_study(synthetic_settings, device=device, dtype="auto", method="sae,mdbm,mdas"),
        tmp_path,
    )
    assert all(row["disentangle"] >= 0.95 for row in get_score_rows(results, "mdas"))


def test_rescore_rejects_changed_model_weights(synthetic_settings, tmp_path):
    model = shutil.copytree(synthetic_settings["model"], tmp_path / "model")
    settings = load_synthetic_study(synthetic_settings, model=str(model), method="none", controls=False)
    results = run_study(settings, tmp_path)
    create_tiny_model(model)
    assert plan_study(settings).id != results.id
    with pytest.raises(InputError, match="has changed"):
        rescore(results, results.trials[0])


def test_export_pairs_writes_ravel_fields(results, tmp_path):
    counts = results.export_pairs(tmp_path / "pairs")
    rows = [json.loads(line) for line in (tmp_path / "pairs" / "train.jsonl").read_text().splitlines()]
    assert len(rows) == counts["train"] == 2 * SETTINGS["train_pairs"]
    for row in rows:
        base, source = SUBJECTS[row["entity"]], SUBJECTS[row["source_entity"]]
        labels = (base[0], source[0]) if row["kind"] == "cause" else (base[1], base[1])
        assert (row["label"].strip(), row["inv_label"].strip()) == labels
        assert row["input"] == row["split"].replace("{subject}", row["entity"])
    with pytest.raises(InputError, match="pairs is not an empty directory"):
        results.export_pairs(tmp_path / "pairs")


def test_run_study_stores_nothing_when_filter_leaves_no_classes(synthetic_settings, tmp_path):
    create_tiny_model(tmp_path / "model")
    with pytest.raises(InputError, match=r"fewer than two instance_of classes.*wrong answers are .* for \w+"):
        run_study(
            load_synthetic_study(synthetic_settings, model=str(tmp_path / "model")), tmp_path / "studies"
        )
    assert not list((tmp_path / "studies").glob("[!.]*"))
