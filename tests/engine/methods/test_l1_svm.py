"""The batched L1 SVM solver, compared with scikit-learn."""

import numpy as np
import pytest
import torch
from sklearn.svm import LinearSVC

from mioe_engine.methods.l1_svm import fit_l1_svm
from support.classification import create_clusters


@pytest.mark.parametrize(("sample_count", "width"), [(90, 12), (30, 60)])
@pytest.mark.parametrize(("scale", "c"), [(1, 0.1), (1, 10), (30, 0.01), (0.05, 10)])
def test_fit_l1_svm_matches_scikit_learn_optimum(sample_count, width, scale, c):
    features, classes = create_clusters(sample_count, width, scale)
    reference = LinearSVC(C=c, penalty="l1", dual=False, tol=1e-9, max_iter=10**6, random_state=0)
    reference.fit(features.double(), classes)
    expected = np.vstack([reference.coef_.T, reference.intercept_])
    actual = fit_l1_svm(features, classes, c).numpy()
    np.testing.assert_allclose(actual, expected, atol=0.03 * abs(expected).max())
    assert ((actual != 0) == (expected != 0)).mean() > 0.97


def test_fit_l1_svm_returns_zero_weights_for_zero_features():
    assert not fit_l1_svm(torch.zeros(6, 4), list("aabbcc"), 1000)[:-1].any()
