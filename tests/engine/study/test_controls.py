"""Seeds, sweeps and controls, on the synthetic model."""

from collections import defaultdict
from dataclasses import replace

import pytest
import torch

from mioe_engine import Trial, load_patches, rescore, run_study
from mioe_engine.core.iteration import select_evenly
from mioe_engine.core.types import PATCH_CONTROLS, TRAINING_CONTROLS
from mioe_engine.data.class_index import ClassIndex
from mioe_engine.methods.closed_form import MDASFromMeans
from mioe_engine.models.loading import load_model
from mioe_engine.training.control_patches import LabelBinder
from mioe_engine.training.trainer import Trainer
from mioe_ontologies.errors import InputError
from support.synthetic_model import CLASSES, SETTINGS, SUBJECTS, WIDTH, load_synthetic_study

MDAS_TRIAL = Trial("instance_of", "mdas", (0,), 3)


@pytest.fixture(scope="module")
def results(synthetic_settings, tmp_path_factory):
    sweeps = [
        {"method": "means,pca,sae,sae_restored", "controls": "sae_reconstruction"},
        {"method": "mdas,mdas_means", "steps": 1, "learning_rate": 1e-3, "controls": False},
        {"seeds": 2, "controls": False},
        {"controls": "placebo,label_embedding,name_swap"},
        {"method": "mdas", "window": 2, "steps": 2, "controls": "placebo,label_embedding,full"},
        {"method": "oblique", "learning_rate": 0.03, "controls": False},
    ]
    controls = "permuted_labels,random_model,held_out_classes"
    return run_study(
        load_synthetic_study(synthetic_settings, controls=controls, also=sweeps, sae_steps=50),
        tmp_path_factory.mktemp("studies"),
    )


def get_entity_scores(results, trial):
    return results.scores(trials=[trial])[0]


def test_permuted_labels_applies_one_derangement_to_all_pairs(results):
    examples = results.examples(trials=[replace(MDAS_TRIAL, control="permuted_labels")])
    cause_examples = [row for row in examples if row["kind"] == "cause"]
    permutation = {(SUBJECTS[row["source_subject"]][0], *row["accepted"]) for row in cause_examples}
    assert len(permutation) == len(dict(permutation)) == len({label for _, label in permutation}) == 4
    assert all(name != label for name, label in permutation)
    assert all(row["accepted"] != row["base_classes"] for row in cause_examples)
    assert all(row["hit"] == (row["output"].strip(" .") in row["accepted"]) for row in cause_examples)


def test_training_controls_lower_mdas_scores(results):
    assert get_entity_scores(results, MDAS_TRIAL)["cause"] >= 0.95
    assert get_entity_scores(results, replace(MDAS_TRIAL, control="permuted_labels"))["cause"] < 0.7
    assert get_entity_scores(results, replace(MDAS_TRIAL, control="random_model"))["disentangle"] < 0.3


def test_held_out_classes_are_scored_but_excluded_from_fitting(synthetic_settings, tmp_path, monkeypatch):
    fitted_classes = defaultdict(set)
    fit_vectors, run_step = MDASFromMeans.fit_vectors, Trainer.run_step

    def record_vectors(patch, vectors, classes):
        fitted_classes["vectors", patch.trial.control].update(classes)
        fit_vectors(patch, vectors, classes)

    def record_batch(trainer, batch, *args):
        control = next(reversed(fitted_classes))[1]
        fitted_classes["pairs", control].update(*(pair.base.classes + pair.source.classes for pair in batch))
        return run_step(trainer, batch, *args)

    monkeypatch.setattr(MDASFromMeans, "fit_vectors", record_vectors)
    monkeypatch.setattr(Trainer, "run_step", record_batch)
    results = run_study(
        load_synthetic_study(synthetic_settings, method="mdas_means", controls="held_out_classes", steps=5),
        tmp_path,
    )
    (test_class,), (validation_class,) = (
        {row["source_classes"][0] for row in results.examples(part, results.trials[1:])}
        for part in ("test", "val")
    )
    assert test_class != validation_class
    for data in ("vectors", "pairs"):
        assert fitted_classes[data, None] == set(CLASSES)
        assert fitted_classes[data, "held_out_classes"] == set(CLASSES) - {test_class, validation_class}


@pytest.mark.parametrize("control", [*TRAINING_CONTROLS, *PATCH_CONTROLS])
def test_rescore_reproduces_control_trial_scores(results, control):
    trial = replace(MDAS_TRIAL, control=control)
    rescored = rescore(results, trial)["entity_test"]
    assert [rescored.cause, rescored.iso] == pytest.approx(
        [get_entity_scores(results, trial)[key] for key in ("cause", "iso")]
    )


def test_placebo_moves_as_far_as_fitted_patch_in_another_subspace(results):
    placebo_trial = replace(MDAS_TRIAL, control="placebo")
    fitted, placebo = (load_patches(results, trial)[0] for trial in (MDAS_TRIAL, placebo_trial))
    base, source = torch.randn(2, 20, WIDTH)
    updates = [patch(base, source) - base for patch in (fitted, placebo)]
    torch.testing.assert_close(*(update.norm(dim=1) for update in updates))
    assert torch.linalg.matrix_rank(torch.cat(updates), atol=1e-3) == 2 * MDAS_TRIAL.rank
    assert results.get_losses(placebo_trial) == []
    assert get_entity_scores(results, placebo_trial)["cause"] < 0.3


@pytest.mark.parametrize("control", PATCH_CONTROLS)
def test_patch_control_has_update_norm_of_fitted_window_at_each_layer(results, control):
    window = replace(MDAS_TRIAL, layers=(0, 1), variant=(("steps", 2),))
    expected, actual = (
        [row["update_norm"] for row in results.distances([trial])]
        for trial in (window, replace(window, control=control))
    )
    assert actual[0] == pytest.approx(expected[0], rel=1e-4)
    assert actual[1] == pytest.approx(expected[1], rel=0.25)  # It is calibrated on other pairs.


def test_label_embedding_moves_along_centered_embedding_of_source_label(results):
    model = load_model(results.record.model)
    trial = replace(MDAS_TRIAL, control="label_embedding")
    patches, fitted = load_patches(results, trial), load_patches(results, MDAS_TRIAL)[0]
    base, source = torch.randn(2, 1, WIDTH)
    with pytest.raises(InputError, match="depends on the source's class"):
        patches[0](base, source)
    embeddings = model.network.get_input_embeddings().weight[model.tokenizer.encode(" " + " ".join(CLASSES))]
    sources = [pair.source for pair in results.pairs]
    binder = LabelBinder(model, ClassIndex(results.record.classes, trial.axiom))
    groups = list(binder.group_sources(patches, sources))
    assert len(groups) == len(CLASSES)
    for bound_patches, indices in groups:
        (name,) = {sources[index].classes[0] for index in indices}
        direction = embeddings[CLASSES.index(name)] - embeddings.mean(0)
        expected = base + (fitted(base, source) - base).norm() * direction / direction.norm()
        torch.testing.assert_close(bound_patches[0](base, source), expected)


def test_name_swap_gives_the_clean_answers_of_the_source(results):
    examples = results.examples(trials=results.find_trials(method="name_swap"))
    assert {row["kind"] for row in examples} == {"cause", "iso"}
    for row in examples:
        assert row["output"].strip(" .") == SUBJECTS[row["source_subject"]][row["kind"] == "iso"]
        assert row["base_prompt"][slice(*row["base_span"])] == row["source_subject"]
        assert row["kl"] is None


def test_distances_match_nearest_training_embeddings(results):
    """Block 0 is the identity, so its activation at a name is the name's embedding."""
    model = load_model(results.record.model)

    def embed_subjects(prompts):
        return model.network.get_input_embeddings().weight[[prompt.tokens[prompt.site] for prompt in prompts]]

    pairs = select_evenly([pair for pair in results.pairs if pair.base.split.endswith("_test")], 64)
    base, source = embed_subjects(pair.base for pair in pairs), embed_subjects(pair.source for pair in pairs)
    patched = load_patches(results, MDAS_TRIAL)[0](base, source).detach()
    neighbors = embed_subjects(prompt for prompt in results.prompts if prompt.split == "train")
    patched_distance, clean_distance = (
        (vectors[:, None] - neighbors).norm(dim=-1).amin(1).mean().item() for vectors in (patched, base)
    )
    (row,) = results.distances([MDAS_TRIAL])
    record = results.get_distances(MDAS_TRIAL)[0]
    assert record.update_norm == pytest.approx((patched - base).norm(dim=-1).mean().item(), rel=1e-3)
    assert record.patched_distance == pytest.approx(patched_distance, rel=1e-2)
    assert row["clean_distance"] == pytest.approx(clean_distance, rel=1e-2)
    assert row["distance_ratio"] == row["patched_distance"] / row["clean_distance"]


def test_parameter_count_sums_all_layers(results):
    counts = {(row["method"], len(row["layers"])): row["parameter_count"] for row in results.scores()}
    size = MDAS_TRIAL.rank * WIDTH
    assert [counts[key] for key in (("mdas", 1), ("mdas", 2), ("oblique", 1), ("full", 2))] == [
        size,
        2 * size,
        2 * size,
        0,
    ]


def test_recommended_preset_with_two_classes_skips_twins_and_says_why(synthetic_settings, tmp_path):
    study = load_synthetic_study(
        synthetic_settings, preset="recommended", classes="bird,fish", seeds=1, steps=1
    )
    results = run_study(study, tmp_path)
    assert [trial.method for trial in results.record.trials] == ["mdas", "none", "full", "random"]
    assert results.trials == results.record.trials
    assert [note.split()[1] for note in results.record.notes] == ["permuted_labels", "held_out_classes"]
    events = []
    run_study(study, tmp_path, events.append)
    assert events == []


def test_means_finds_class_subspace_without_training(results):
    (trial,) = results.find_trials(method="means")
    assert (get_entity_scores(results, trial)["rank"], results.get_losses(trial)) == (3, [])
    assert get_entity_scores(results, trial)["disentangle"] >= 0.95
    assert load_patches(results, trial)[0].basis.shape == (3, 32)


def test_mdas_means_beats_random_initialization_after_one_step(results):
    one_step_trial = replace(MDAS_TRIAL, variant=(("steps", 1), ("learning_rate", 1e-3)))
    assert get_entity_scores(results, one_step_trial)["disentangle"] < 0.6
    assert get_entity_scores(results, replace(one_step_trial, method="mdas_means"))["disentangle"] >= 0.95
    assert results.store.read_trial_record(one_step_trial).training_pairs == SETTINGS["batch_size"]


def test_oblique_disentangles_class_before_and_after_reload(results):
    trial, _ = results.find_trials(method="oblique")
    assert get_entity_scores(results, trial)["disentangle"] >= 0.95
    assert rescore(results, trial)["entity_test"].disentangle == pytest.approx(
        get_entity_scores(results, trial)["disentangle"]
    )


def test_sae_restored_self_patch_is_identity(results):
    vectors = torch.randn(5, 32)
    lossy, restored, reconstruction = (
        load_patches(results, *results.find_trials(method=name))[0]
        for name in ("sae", "sae_restored", "sae_reconstruction")
    )
    torch.testing.assert_close(restored(vectors, vectors), vectors)
    torch.testing.assert_close(reconstruction(vectors, -vectors), lossy(vectors, vectors))
    assert not torch.allclose(lossy(vectors, vectors), vectors, atol=0.01)


def test_trial_seed_changes_initial_loss(results):
    assert results.get_losses(MDAS_TRIAL)[0] != results.get_losses(replace(MDAS_TRIAL, seed=43))[0]


def test_iso_weight_scales_iso_loss_relative_to_cause(synthetic_settings, tmp_path):
    sweeps = [{"iso_weight": [1e-9, 1e9]}]
    results = run_study(
        load_synthetic_study(synthetic_settings, steps=1, batch_size=512, controls=False, also=sweeps),
        tmp_path,
    )
    mean_loss, cause_loss, iso_loss = (results.get_losses(trial)[0] for trial in results.trials)
    assert cause_loss > 3 * iso_loss  # A random subspace changes little, so the base's answers stay likely.
    assert mean_loss == pytest.approx((cause_loss + iso_loss) / 2, rel=1e-4)


def test_held_out_classes_rejects_fewer_than_three_classes(synthetic_settings, tmp_path):
    with pytest.raises(InputError, match=r"held_out_classes needs 3 .*there are 2"):
        run_study(
            load_synthetic_study(synthetic_settings, classes="bird,fish", controls="held_out_classes"),
            tmp_path,
        )
