"""The fused operators, compared with the code of each family."""

import sys

import pytest
import torch

from mioe_engine.engines.replay.fused_operators import FusedOperators
from support import hooks
from support.families import get_family_model


def run_network(network):
    """Return the logits, their gradient, and the names of the nodes of the backward pass."""
    embeddings = torch.randn(1, 6, 32, generator=torch.Generator().manual_seed(0)).requires_grad_()
    logits = network(inputs_embeds=embeddings, use_cache=False).logits
    nodes, pending = set(), [logits.grad_fn]
    while pending:
        if (node := pending.pop()) and node not in nodes:
            nodes.add(node)
            pending += [next_node for next_node, _ in node.next_functions]
    return (
        logits,
        torch.autograd.grad(logits.logsumexp(-1).sum(), embeddings),
        {node.name() for node in nodes},
    )


@pytest.mark.parametrize(
    ("family", "expected_nodes"),
    [
        ("qwen3", {"_RMSNormBackward", "_RotaryBackward"}),
        ("gemma2", {"_RotaryBackward"}),  # Its normalization adds 1 to its weight.
        ("phi3", {"_RMSNormBackward"}),  # It rotates half of each head.
        ("cohere", set()),  # It subtracts the mean, and rotates adjacent dimensions.
    ],
)
def test_override_operators_replaces_only_equivalent_operators(family, expected_nodes):
    network = get_family_model(family).network
    *expected, standard_nodes = run_network(network)
    with FusedOperators(list(hooks.get_blocks(network))).override_operators():
        *actual, nodes = run_network(network)
    torch.testing.assert_close(actual, expected, atol=1e-5, rtol=1e-4)
    assert nodes - standard_nodes == expected_nodes


def test_override_operators_restores_operators_after_error():
    network = get_family_model("qwen3").network
    block = hooks.get_blocks(network)[0]
    namespaces = vars(sys.modules[type(block).__module__]), vars(block.input_layernorm)
    expected = [namespace.copy() for namespace in namespaces]
    with pytest.raises(ZeroDivisionError), FusedOperators([block]).override_operators():
        raise ZeroDivisionError
    assert list(namespaces) == expected
