"""Which trials of a study run next, and which are dropped. It imports no torch.

Both are pure functions of stored validation scores, so a resumed study makes the same choices.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from mioe_engine.analysis.selection import (
    ValidationScores,
    compute_validation_score,
    is_matching_control,
    select_best,
)
from mioe_engine.config.study import Study
from mioe_engine.core.iteration import group_by
from mioe_engine.core.types import CONTROLS, Trial, group_candidates
from mioe_engine.execution.trial_groups import is_trained
from mioe_engine.storage.search_store import Drop, RungScore

RUNG_FRACTIONS = (1 / 16, 1 / 8, 1 / 4)
"""The fractions of the training steps after which `search = "halving"` drops half of each candidate set."""


@dataclass
class SearchState:
    """What is known about the trials of a study."""

    step_counts: dict[Trial, int] = field(default_factory=dict)
    """The number of training steps of each finished trial."""
    failed: set[Trial] = field(default_factory=set)
    """The trials that failed in this run. Earlier failures are retried."""
    rung_scores: dict[Trial, dict[int, RungScore]] = field(default_factory=dict)
    validation: ValidationScores = field(default_factory=dict)
    """Of the finished configurations. Needed only with `replicate = "selected"`."""

    def is_pending(self, trial: Trial) -> bool:
        return trial not in self.step_counts and trial not in self.failed


class Round(NamedTuple):
    """Trials that do not depend on each other. There are none when the study is complete."""

    trials: list[Trial]
    rung: int | None
    """The index in `RUNG_FRACTIONS` at which `trials` stop for validation. None if they run to the end."""
    drops: dict[Trial, Drop]
    """Every trial that is dropped so far."""


def count_survivors(candidate_count: int, rung: int) -> int:
    """Return how many of a set's candidates continue after `rung`. A small set is reduced only at the last rungs."""
    final_count = math.ceil(candidate_count / 2 ** len(RUNG_FRACTIONS))
    return min(candidate_count, final_count << (len(RUNG_FRACTIONS) - 1 - rung))


def plan_round(study: Study, trials: Sequence[Trial], state: SearchState) -> Round:
    """Return the next round of `study`, whose planned trials are `trials`."""
    primaries = [trial for trial in trials if trial == trial.primary and not trial.is_control]
    drops: dict[Trial, Drop] = {}
    if study.search == "halving":
        candidate_sets = group_candidates(filter(is_trained, primaries))
        for rung in range(len(RUNG_FRACTIONS)):
            unscored = []
            for candidates in candidate_sets:
                unscored += _apply_rung(candidates, rung, state, drops)
            if unscored:
                return Round(unscored, rung, _add_dependent_drops(trials, primaries, drops, state))
    drops = _add_dependent_drops(trials, primaries, drops, state)
    pending = [trial for trial in trials if state.is_pending(trial) and trial not in drops]
    if study.replicate == "selected":
        repeats = {trial for trial in pending if trial != trial.primary and trial.method not in CONTROLS}
        if len(repeats) < len(pending):
            return Round([trial for trial in pending if trial not in repeats], None, drops)
        unselected = _list_unselected(primaries, state)
        drops |= {
            trial: unselected[trial.primary]
            for trial in pending
            if trial.primary in unselected and trial in repeats
        }
    ready = [
        trial
        for trial in pending
        if trial not in drops and (not trial.fitted_trial or trial.fitted_trial in state.step_counts)
    ]
    return Round(ready, None, drops)


def _apply_rung(
    candidates: Sequence[Trial], rung: int, state: SearchState, drops: dict[Trial, Drop]
) -> list[Trial]:
    """Return the `candidates` that need a score at `rung`. If there are none, add the worst candidates to `drops`.

    A failed trial is not ranked, so the next best one replaces it. In a tie, the earlier candidate is kept.
    """
    remaining = [trial for trial in candidates if trial not in drops and trial not in state.failed]
    survivor_count = count_survivors(len(candidates), rung)
    if len(remaining) <= survivor_count:
        return []
    scores = {trial: state.rung_scores.get(trial, {}).get(rung) for trial in remaining}
    if unscored := [trial for trial in remaining if not scores[trial] and state.is_pending(trial)]:
        return unscored
    ranked = sorted(
        (
            (trial, score.step, score.probability)
            for trial, score in scores.items()
            if score and score.probability is not None
        ),
        key=lambda entry: -entry[2],
    )
    for trial, step, probability in ranked[survivor_count:]:
        if state.is_pending(trial):
            drops[trial] = Drop(trial.name, step, "probability", probability)
    return []


def _add_dependent_drops(
    trials: Sequence[Trial], primaries: Collection[Trial], drops: Mapping[Trial, Drop], state: SearchState
) -> dict[Trial, Drop]:
    """Extend `drops` to their seeds and twins, and to the control methods that match only dropped configurations."""
    all_drops, by_layers = {}, group_by(primaries, lambda primary: primary.layers)
    for trial in filter(state.is_pending, trials if drops else []):
        matches = [trial.primary]
        if trial.method in CONTROLS:
            matches = [
                other for other in by_layers.get(trial.layers, []) if is_matching_control(trial, other)
            ]
        if matches and all(match in drops for match in matches):
            all_drops[trial] = max((drops[match] for match in matches), key=lambda drop: drop.step)
    return all_drops


def _list_unselected(primaries: Sequence[Trial], state: SearchState) -> dict[Trial, Drop]:
    """Return a `Drop` for each of `primaries` that is not the best of its candidate set and rank."""
    unselected = {}
    for candidate_set in group_candidates(primaries):
        for candidates in group_by(candidate_set, lambda trial: trial.rank).values():
            finished = [trial for trial in candidates if trial in state.step_counts]
            if best := select_best(state.validation, finished):
                for trial in set(candidates) - {best}:
                    score = compute_validation_score(state.validation, trial) if trial in finished else None
                    unselected[trial] = Drop(
                        trial.name, state.step_counts.get(trial, 0), "disentangle", score
                    )
    return unselected
