"""Intervention methods. Defining a `Method` subclass with a name registers it in `METHODS`."""

from mioe_engine.methods import (
    baselines,  # noqa: F401
    closed_form,  # noqa: F401
    mask,  # noqa: F401
    oblique,  # noqa: F401
    sae,  # noqa: F401
    subspace,  # noqa: F401
)
from mioe_engine.methods.base import METHODS

__all__ = ["METHODS"]
