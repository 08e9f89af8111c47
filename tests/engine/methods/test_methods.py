"""Each built-in patch, compared with an independent implementation of its equation."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA

from mioe_engine import Study, Trial
from mioe_engine.core.types import METHOD_NAMES
from mioe_engine.methods import METHODS

WIDTH = 12


def create_patch_and_inputs(name, rank=None, **settings):
    torch.manual_seed(0)
    trial = Trial("instance_of", name, (0,), rank, (("expansion", 4), ("C", 1.0)))
    return METHODS[name](WIDTH, trial, Study(**settings)), *torch.randn(2, 5, WIDTH)


def test_method_names_match_builtin_registry():
    assert {name for name, method in METHODS.items() if "mioe_engine" in method.__module__} == {*METHOD_NAMES}


@given(st.integers(1, WIDTH // 2))
def test_das_projects_onto_basis_span(rank):
    patch, base, source = create_patch_and_inputs("das", rank)
    torch.nn.init.normal_(patch.basis)
    basis = patch.basis.detach().numpy()
    expected = base.numpy() + (source - base).numpy() @ np.linalg.pinv(basis) @ basis
    np.testing.assert_allclose(patch.train()(base, source).detach(), expected, atol=1e-4)
    with torch.no_grad():
        patch.after_step(0.5)
        np.testing.assert_allclose(patch.eval()(base, source), expected, atol=1e-4)


@given(st.integers(1, WIDTH - 1))
def test_das_gradient_matches_exact_projector(rank):
    patch, base, source = create_patch_and_inputs("das", rank)
    patch.train()(base, source).square().sum().backward()
    basis = patch.basis.detach().double().requires_grad_()
    (base + (source - base).double() @ torch.linalg.pinv(basis) @ basis).square().sum().backward()
    torch.testing.assert_close(patch.basis.grad, basis.grad.float(), atol=1e-4, rtol=0)


def test_full_rank_subspace_stays_orthonormal_after_large_updates():
    patch, base, source = create_patch_and_inputs("das", WIDTH)
    with torch.no_grad():
        for _ in range(200):
            patch.basis += 0.05 * torch.randn_like(patch.basis).sign()
            patch.after_step(0.5)
        torch.testing.assert_close(patch.eval()(base, source), source, atol=1e-4, rtol=0)


def test_dbm_mask_anneals_from_one_half_to_binary():
    patch, base, source = create_patch_and_inputs("dbm")
    torch.testing.assert_close(patch.train()(base, source), (base + source) / 2)
    assert patch.penalty().item() == pytest.approx(1e-3 * WIDTH / 2)
    temperatures = [patch.after_step(progress) or patch.temperature for progress in (0, 0.5, 1)]
    assert temperatures == pytest.approx([1e-2, 5.00005e-3, 1e-7])
    patch.logits.data[:4] = 1e-9
    torch.testing.assert_close(patch.eval()(base, source), torch.cat([source[:, :4], base[:, 4:]], dim=1))
    assert (patch.rank, create_patch_and_inputs("mdbm")[0].penalty().item()) == (4, 0)


def test_sae_interchanges_class_latents_without_reconstruction_error():
    patch, *_ = create_patch_and_inputs("sae", sae_steps=600, sae_learning_rate=0.01)
    vectors = 3 * torch.randn(200, WIDTH)
    vectors[:, 0] = torch.tensor([10.0, -10.0]).repeat(100)
    patch.fit_vectors(vectors, ["up", "down"] * 100)
    base, source = vectors[::2], vectors[1::2]
    with torch.no_grad():
        patched, unpatched = patch(base, source), patch(base, base)
    assert patched[:, 0].mean() < 0 < unpatched[:, 0].mean()
    with torch.no_grad():
        latent_difference = patch.encoder(source).clamp(min=0) - patch.encoder(base).clamp(min=0)
        expected = latent_difference[:, patch.chosen] @ patch.decoder.weight[:, patch.chosen].T
        torch.testing.assert_close(patched - unpatched, expected)
    assert 0 < patch.rank < 4 * WIDTH
    assert 0 < (unpatched - base).norm() < 0.1 * base.norm()


def create_noisy_classes():
    """Return three classes that differ in coordinates 0 and 1, with dominant noise in coordinate 2."""
    vectors = 0.1 * torch.randn(3000, WIDTH)
    vectors[:, 2] *= 100
    vectors[:, :2] += torch.tensor([[3.0, 0], [0, 3], [-3, -3]]).repeat(1000, 1)
    return vectors, ["a", "b", "c"] * 1000


def test_closed_form_methods_recover_variance_axis_and_class_span():
    (pca, *_), (means, *_) = create_patch_and_inputs("pca", 1), create_patch_and_inputs("means")
    vectors, classes = create_noisy_classes()
    pca.fit_vectors(vectors, classes)
    means.fit_vectors(vectors, classes)
    np.testing.assert_allclose(pca.basis.detach().abs(), abs(PCA(1).fit(vectors).components_), atol=1e-4)
    first_mean, second_mean = vectors[0::3].mean(0), vectors[1::3].mean(0)
    torch.testing.assert_close(means.eval()(first_mean, second_mean), second_mean, atol=1e-4, rtol=0)
    assert means.rank == 2


def test_oblique_initial_update_is_penalized_tenth_of_class_difference():
    patch, base, source = create_patch_and_inputs("oblique", 2, oblique_l2=2.0)
    vectors, classes = create_noisy_classes()
    patch.fit_vectors(vectors, classes)
    first_mean, second_mean = vectors[0::3].mean(0), vectors[1::3].mean(0)
    torch.testing.assert_close(
        patch.train()(first_mean, second_mean), 0.9 * first_mean + 0.1 * second_mean, atol=1e-4, rtol=0
    )
    assert patch.penalty().item() == pytest.approx(2.0 * 0.1**2, rel=1e-3)
    assert patch(base, base).equal(base)
    assert patch.penalty() == 0

    torch.nn.init.normal_(patch.step)
    training_output = patch(base, source)
    with torch.no_grad():
        patch.after_step(0.5)
    torch.testing.assert_close(patch.eval()(base, source), training_output)
