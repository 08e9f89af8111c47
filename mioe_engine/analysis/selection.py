"""Model selection, as pure functions of validation scores. No function here receives test data."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import Literal

from mioe_engine.core.scores import Scores, round_score
from mioe_engine.core.types import CONTROLS, Trial, group_candidates

Criterion = Literal["disentangle", "cause"]
ValidationScores = Mapping[Trial, Sequence[Scores]]
"""Each configuration's mean validation scores over its seeds, one entry per setting that has examples."""


def compute_validation_score(
    validation: ValidationScores, configuration: Trial, by: Criterion = "disentangle"
) -> float | None:
    """Return the mean of the score `by` over the settings that have it, or None if none does."""
    values = [value for scores in validation[configuration] if (value := getattr(scores, by)) is not None]
    return round_score(fmean(values)) if values else None


def select_best(
    validation: ValidationScores, candidates: Sequence[Trial], by: Criterion = "disentangle"
) -> Trial | None:
    """Return the candidate with the highest validation score, and the first one in a tie.

    A single candidate needs no score. Return None if there are several and none has a score.
    """
    if len(candidates) == 1:
        return candidates[0]
    scores = {
        candidate: score
        for candidate in candidates
        if (score := compute_validation_score(validation, candidate, by)) is not None
    }
    return max(scores, key=scores.__getitem__, default=None)


def select_per_group(validation: ValidationScores, by: Criterion = "disentangle") -> dict[Trial, list[Trial]]:
    """Map the best configuration of each candidate group to the candidates of that group."""
    groups = group_candidates(trial for trial in validation if trial.method not in CONTROLS)
    return {best: group for group in groups if (best := select_best(validation, group, by))}


def select_with_controls(validation: ValidationScores) -> list[Trial]:
    """Return the best configuration of each candidate group, and the control methods that match one.

    Under a control, the twin of the selected method takes precedence over the group's own best.
    """
    best_by_group = select_per_group(validation)
    selected = [
        next((trial for trial in group if trial.primary in best_by_group), best)
        for best, group in best_by_group.items()
    ]
    return selected + [
        control
        for control in validation
        if control.method in CONTROLS and any(is_matching_control(control, trial) for trial in selected)
    ]


def is_matching_control(control: Trial, selected: Trial) -> bool:
    """Return whether the control method `control` is a baseline for the configuration `selected`."""
    same_site = (control.axiom, control.site, control.layers) == (
        selected.axiom,
        selected.site,
        selected.layers,
    )
    same_rank = None in (control.rank, selected.rank) or control.rank == selected.rank
    return same_site and same_rank and not selected.is_control


def rank_configurations(
    validation: ValidationScores, candidates: Iterable[Trial] | None = None
) -> list[Trial]:
    """Sort `candidates` by descending validation Disentangle. The sort is stable, and unscored ones are last.

    `candidates` defaults to the selected configurations that are not controls. The app and the report feature the
    first of those in each axiom.
    """
    if candidates is None:
        candidates = [trial for trial in select_per_group(validation) if not trial.is_control]

    def get_sort_key(configuration: Trial) -> tuple[bool, float]:
        score = compute_validation_score(validation, configuration)
        return score is None, -(score or 0)

    return sorted(candidates, key=get_sort_key)
