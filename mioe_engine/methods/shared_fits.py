"""Reuse of a deterministic fit by trials that have the same activations, such as the seeds or ranks of one layer."""

import hashlib
from collections import OrderedDict
from collections.abc import Callable, Hashable
from functools import wraps

import torch
from torch import Tensor

_MAX_CACHED_FITS = 16
"""Enough for a window of layers. A result has at most about width² values, a twelfth of a block's weights."""


def share_fit(fit: Callable[[Tensor], Tensor]) -> Callable[[Tensor], Tensor]:
    """Cache the latest results of `fit` on the CPU, by the contents of its argument. `fit` must use no RNG."""
    results: OrderedDict[Hashable, Tensor] = OrderedDict()

    @wraps(fit)
    def fit_or_reuse(vectors: Tensor) -> Tensor:
        digest = hashlib.sha256(vectors.detach().cpu().contiguous().view(torch.uint8).numpy().data).digest()
        key = digest, vectors.shape, vectors.dtype, vectors.device
        if key not in results:
            results[key] = fit(vectors).cpu()
        results.move_to_end(key)
        if len(results) > _MAX_CACHED_FITS:
            results.popitem(last=False)
        return results[key].to(vectors.device, copy=True)

    return fit_or_reuse
