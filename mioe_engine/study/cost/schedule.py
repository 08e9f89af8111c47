"""How much of each trial a study will run, found by playing its search on assumed validation scores."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field

from mioe_engine.analysis.selection import select_with_controls
from mioe_engine.core.scores import Scores
from mioe_engine.core.types import Trial
from mioe_engine.storage.search_store import RungScore
from mioe_engine.study.plan import StudyPlan
from mioe_engine.study.search import RUNG_FRACTIONS, SearchState, plan_round


@dataclass
class Schedule:
    step_fractions: dict[Trial, float] = field(default_factory=dict)
    """The fraction of its training steps that each started trial takes. Only a trial that reaches 1 is scored."""
    rung_counts: Counter[Trial] = field(default_factory=Counter)
    """The number of times that each trial stops for validation."""
    selected: set[Trial] = field(default_factory=set)
    """The trials that model selection picks, and their controls."""


def forecast_schedule(plan: StudyPlan, dropped: Collection[Trial] = ()) -> Schedule:
    """Assume that the middle layers score best, except for the trials that are `dropped` already."""

    def assume_score(trial: Trial) -> float:
        return 0 if trial in dropped else 1 - abs(trial.layers[0] / plan.model.layers - 0.5)

    schedule, validation = Schedule(), dict[Trial, list[Scores]]()
    state = SearchState(validation=validation)
    while (search_round := plan_round(plan.study, plan.trials, state)).trials:
        for trial in search_round.trials:
            score = assume_score(trial)
            if (rung := search_round.rung) is None:
                state.step_counts[trial], schedule.step_fractions[trial] = 0, 1
                validation[trial.configuration] = [Scores(score, score, score, 1, 1)]
            else:
                state.rung_scores.setdefault(trial, {})[rung] = RungScore(0, score)
                schedule.step_fractions[trial] = RUNG_FRACTIONS[rung]
                schedule.rung_counts[trial] += 1
    configurations = set(select_with_controls(validation))
    schedule.selected = {trial for trial in state.step_counts if trial.configuration in configurations}
    return schedule
