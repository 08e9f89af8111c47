"""Loading a patch's saved tensors, and output signatures that test whether two patches compute the same function."""

from collections.abc import Mapping
from itertools import chain

import numpy as np
import torch
from torch import Tensor, nn

# At scales below 1, the rounding error of a patch with large biases would exceed the tolerance.
_INPUT_SCALES = np.logspace(0, 4, 12)
_RELATIVE_TOLERANCE = 1e-4


def assign_tensors(patch: nn.Module, stored_tensors: Mapping[str, Tensor]) -> set[str]:
    """Assign `stored_tensors` to `patch`. Return the missing and unexpected keys."""
    tensors = patch.state_dict(keep_vars=True)
    for name in tensors.keys() & stored_tensors.keys():
        # An in-place copy would fail if fitting changed the shape, as `means` does when it determines its rank.
        tensors[name].data = stored_tensors[name].to(tensors[name].device)
    return tensors.keys() ^ stored_tensors.keys()


def get_module_device(patch: nn.Module) -> torch.device:
    return next(chain(patch.parameters(), patch.buffers()), torch.empty(0)).device


def create_signature_inputs(width: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """Return fixed random bases and sources, one per scale. `RandomState` is stable across NumPy releases."""
    samples = np.random.RandomState(0).standard_normal((2, len(_INPUT_SCALES), width))
    base, source = torch.tensor(samples * _INPUT_SCALES[:, None], dtype=torch.float32, device=device)
    return base.clone(), source.clone()


@torch.no_grad()
def compute_output_signature(patch: nn.Module, width: int) -> Tensor:
    """Return the outputs of `patch` on the inputs from `create_signature_inputs`."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        patched: Tensor = patch(*create_signature_inputs(width, get_module_device(patch)))
    return patched.float().nan_to_num(0, 0, 0).cpu().contiguous()


def is_same_signature(expected: Tensor, actual: Tensor) -> bool:
    if expected.shape != actual.shape:
        return False
    return bool(((expected - actual).norm(dim=1) <= _RELATIVE_TOLERANCE * expected.norm(dim=1)).all())
