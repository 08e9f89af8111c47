"""How far each patch moves activations, and how far the results are from clean activations."""

from collections.abc import Iterable
from statistics import fmean

from mioe_engine.analysis.study_reader import StudyReader
from mioe_engine.core.types import Row, Trial

_MEAN_KEYS = ("clean_norm", "update_norm", "patched_distance", "clean_distance")


def list_distances(reader: StudyReader, trials: Iterable[Trial] | None = None) -> list[Row]:
    """Return a row per configuration and patched layer: mean norms and nearest-neighbor distances, and their ratios."""
    rows = []
    for configuration in reader.chosen(trials, controls=True):
        for by_seed in zip(*map(reader.get_distances, reader.configurations[configuration]), strict=False):
            means = {key: fmean(getattr(distances, key) for distances in by_seed) for key in _MEAN_KEYS}
            ratios = {
                "relative_update": _divide(means["update_norm"], means["clean_norm"]),
                "distance_ratio": _divide(means["patched_distance"], means["clean_distance"]),
            }
            rows.append(reader.describe_trial(configuration) | {"layer": by_seed[0].layer} | means | ratios)
    return rows


def _divide(numerator: float, denominator: float) -> float | None:
    return numerator / denominator if denominator else None
