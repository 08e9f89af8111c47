"""The CPU linear override, compared with `nn.Linear` in double precision."""

import copy

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from mioe_engine.engines.replay import cpu_linear
from mioe_engine.engines.replay.cpu_linear import use_cpu_linear


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.bfloat16, 0.04)])
@given(st.lists(st.sampled_from([1, 3, 8, 9, 16, 40]), max_size=2))
def test_cpu_linear_matches_reference_outputs_and_gradients(dtype, tolerance, batch_shape):
    torch.manual_seed(0)
    network = nn.Sequential(nn.Linear(5, 40), nn.Tanh(), nn.Linear(40, 3, bias=False))
    network.to(dtype).requires_grad_(False)
    inputs = torch.randn(*batch_shape, 5).to(dtype).requires_grad_()
    reference_inputs = inputs.detach().double().requires_grad_()
    expected = copy.deepcopy(network).double()(reference_inputs)
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(cpu_linear, "_WEIGHT_CHUNK_SIZE", 1)
        with use_cpu_linear(network, is_forced=True):
            actual = network(inputs)
    actual.square().sum().backward()
    expected.square().sum().backward()
    assert actual.dtype == dtype
    torch.testing.assert_close(actual.double(), expected, atol=tolerance, rtol=0)
    torch.testing.assert_close(inputs.grad.double(), reference_inputs.grad, atol=tolerance, rtol=0)


def test_cpu_linear_restores_forward_on_exit(two_torch_threads):
    layer, inputs = nn.Linear(4, 4, bias=False).requires_grad_(False), torch.ones(2, 4, requires_grad=True)
    with use_cpu_linear(layer):
        assert layer(inputs).grad_fn.name() == "_WeightFirstMatmulBackward"
    assert layer(inputs).grad_fn.name() == "MmBackward0"
