from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression
from torch.nn.functional import normalize

from mioe_engine.modulation import ConceptVectors
from mioe_engine.modulation.concept_vectors import fit_concepts
from mioe_engine.modulation.types import DIRECTIONS
from mioe_ontologies.errors import InputError

CLASS_INDICES = np.repeat([0, 1, 2], [10, 30, 50])
MEMBERSHIP = CLASS_INDICES[:, None] == np.arange(3)


@pytest.fixture(scope="module")
def activations():
    """Three classes of unequal size, far from the origin and with one high-variance dimension."""
    rng = np.random.default_rng(0)
    return 40 + 3 * (rng.normal(size=(3, 32))[CLASS_INDICES] / 2 + rng.normal(size=(90, 32))) * [5, *[1] * 31]


@pytest.fixture(scope="module")
def vectors(tiny_model, activations):
    concepts = fit_concepts(torch.tensor(activations).float(), torch.tensor(MEMBERSHIP))
    return ConceptVectors(tiny_model.info, ["bird", "fish", "Rock"], {2: concepts}, seed=1)


def test_fit_concepts_matches_balanced_logistic_regression_and_means(activations, vectors):
    features = (activations - activations.mean(0)) / (activations - activations.mean(0)).std()
    for name, is_member in zip(vectors.classes, MEMBERSHIP.T, strict=True):
        probe = LogisticRegression(class_weight="balanced", tol=1e-8, max_iter=999).fit(features, is_member)
        scores = vectors.get_concept(name, 2).compute_scores(torch.tensor(activations).float())
        assert scores.numpy() == pytest.approx(probe.decision_function(features), abs=0.05)
        difference = activations[is_member].mean(0) - activations[~is_member].mean(0)
        assert vectors.step(name, 2).numpy() == pytest.approx(difference, abs=1e-4)


def test_step_has_equal_norm_in_all_directions(vectors):
    means, probe, random = (vectors.step("rock", 2, direction) for direction in DIRECTIONS)
    assert [float(probe.norm()), float(random.norm())] == pytest.approx([float(means.norm())] * 2, 1e-5)
    assert not torch.allclose(normalize(random, dim=0), normalize(vectors.step("bird", 2, "random"), dim=0))


def test_compute_threshold_returns_zero_crossing_of_probe_score(activations, vectors):
    concept, activation = vectors.get_concept("rock", 2), torch.tensor(activations[0]).float()
    means_step, probe_step = vectors.step("rock", 2, "means"), vectors.step("rock", 2, "probe")
    for step in (means_step, probe_step):
        steered = activation + concept.compute_threshold(activation, step) * step
        assert float(concept.compute_scores(steered)) == pytest.approx(0, abs=1e-3)
    assert concept.compute_threshold(activation, probe_step) * float(probe_step.norm()) == pytest.approx(
        -float(concept.compute_scores(activation) / concept.weight.norm()), 1e-4
    )
    assert concept.compute_threshold(activation, -probe_step) is None


def test_nulling_offsets_remove_only_class_component(activations, vectors):
    members, non_members = (
        torch.tensor(activations[mask]).float() for mask in (MEMBERSHIP[:, 0], ~MEMBERSHIP[:, 0])
    )
    step = vectors.step("bird", 2)
    offsets = vectors.get_concept("bird", 2).compute_nulling_offsets(members, step)
    assert torch.allclose((members + offsets) @ step, non_members.mean(0) @ step, atol=0.01)
    assert torch.linalg.matrix_rank(torch.cat([offsets, step[None]])) == 1


def test_load_restores_saved_vectors(tiny_model, vectors, tmp_path):
    vectors.save(path := tmp_path / "vectors.safetensors")
    loaded_vectors = ConceptVectors.load(path, tiny_model.info)
    for direction in DIRECTIONS:
        assert torch.equal(loaded_vectors.step("fish", 2, direction), vectors.step("fish", 2, direction))
    with pytest.raises(InputError, match="no vectors at layer 1"):
        loaded_vectors.step("fish", 1)


def test_load_rejects_other_revision_and_unreadable_files(tiny_model, vectors, tmp_path):
    vectors.save(path := tmp_path / "vectors.safetensors")
    with pytest.raises(InputError, match="model is Other at revision 00000000"):
        ConceptVectors.load(path, replace(tiny_model.info, name="Other", revision="0" * 40))
    (tmp_path / "truncated").write_bytes(path.read_bytes()[:300])
    for invalid_path in (
        tmp_path / "truncated",
        tmp_path / "missing",
        f"{tiny_model.info.name}/model.safetensors",
    ):
        with pytest.raises(InputError, match="Cannot read concept vectors"):
            ConceptVectors.load(invalid_path, tiny_model.info)
