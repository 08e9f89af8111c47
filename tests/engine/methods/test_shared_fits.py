from unittest.mock import Mock

import torch

from mioe_engine.methods.shared_fits import share_fit


def test_share_fit_refits_only_for_new_contents():
    fit = Mock(side_effect=lambda vectors: vectors.sum(0))
    shared_fit, vectors = share_fit(fit), torch.arange(6.0).view(2, 3)
    shared_fit(vectors).zero_()
    assert shared_fit(vectors.clone()).tolist() == [3, 5, 7]
    assert fit.call_count == 1
    assert shared_fit(vectors.view(3, 2)).tolist() == [6, 9]
    assert shared_fit(vectors.add_(1)).tolist() == [5, 7, 9]
