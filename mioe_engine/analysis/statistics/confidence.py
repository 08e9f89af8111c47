"""The confidence level, the resample count, and the widening of an interval whose variance is estimated."""

import numpy as np
from numpy.typing import ArrayLike

from mioe_engine.core.scores import FloatArray

CONFIDENCE = 0.95
TAIL_PROBABILITY = (1 - CONFIDENCE) / 2
RESAMPLES = 2000


def compute_t_correction(degrees_of_freedom: ArrayLike) -> FloatArray:
    """Return the ratio of Student's t quantile at `degrees_of_freedom` to the normal quantile."""
    from scipy.special import ndtri, stdtrit  # A slow import, which opening a study does not need.

    correction: FloatArray = stdtrit(np.maximum(1.0, degrees_of_freedom), TAIL_PROBABILITY) / ndtri(
        TAIL_PROBABILITY
    )
    return correction


def compute_satterthwaite_correction(variance: FloatArray, denominator: FloatArray) -> FloatArray:
    """Return the t correction at `variance`² / `denominator` degrees of freedom, or 1 where `denominator` is 0."""
    return compute_t_correction(
        np.divide(variance**2, denominator, out=np.full_like(variance, np.inf), where=denominator > 0)
    )
