"""Least-squares slopes over pairs of classes, with intervals that treat the classes as the sample."""

import numpy as np

from mioe_engine.analysis.statistics.bootstrap import CONFIDENCE
from mioe_engine.core.scores import FloatArray, IndexArray

MIN_CLASSES = 5


def estimate_slopes(predictors: FloatArray, outcomes: FloatArray, classes: IndexArray) -> FloatArray | None:
    """Regress `outcomes` on the standardized columns of `predictors`. `classes` has the two classes of each row.

    Return a row for each predictor: its slope and the bounds of the interval, from a jackknife over classes. Return
    None if there are fewer than `MIN_CLASSES` classes, if `outcomes` is constant, or if the slopes are not identified
    without one of the classes.
    """
    from scipy.special import stdtrit  # A slow import, which opening a study does not need.

    class_codes = np.unique(classes)
    if len(class_codes) < MIN_CLASSES or min(*predictors.std(axis=0), outcomes.std()) < 1e-6:
        return None
    standardized = (predictors - predictors.mean(axis=0)) / predictors.std(axis=0)
    design = np.column_stack([standardized, np.ones(len(outcomes))])
    masks = [(classes != code).all(axis=1) for code in class_codes]
    fits = [np.linalg.lstsq(design[mask], outcomes[mask], rcond=1e-6) for mask in masks]
    if any(rank < design.shape[1] for _, _, rank, _ in fits):
        return None
    projection = np.linalg.pinv(design)
    slopes = projection @ outcomes
    jackknife_variance = (len(fits) - 1) * np.var([fit[0] for fit in fits], axis=0)
    row_variance = projection**2 @ (outcomes - design @ slopes) ** 2
    # A row belongs to two classes, so the jackknife counts its noise twice, and one copy is subtracted.
    variance = np.maximum(jackknife_variance - row_variance, row_variance)
    margins = stdtrit(len(fits) - 1, (1 + CONFIDENCE) / 2) * np.sqrt(variance)
    return np.column_stack([slopes, slopes - margins, slopes + margins])[:-1]
