"""The rows, featured configurations and plot styles that the sections of a study's chapter share."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from mioe_engine.analysis.results import Results
from mioe_engine.analysis.selection import rank_configurations, select_best
from mioe_engine.analysis.site_labels import get_site_sort_key
from mioe_engine.core.iteration import group_by
from mioe_engine.core.types import ALL_SETTINGS, BOTH_SETTINGS, CONTROLS, UNPATCHED_METHODS, Row, Site, Trial
from mioe_engine.report import plotting
from mioe_engine.report.rows import filter_rows
from mioe_engine.report.study.layout import add_display_fields


def get_location(trial: Trial) -> tuple[str, Site, tuple[int, ...]]:
    """Return what a control method has in common with the trials that it is a baseline for."""
    return trial.axiom, trial.site, trial.layers


class StudyContext:
    def __init__(self, results: Results) -> None:
        self.results = results
        self.target: str | None = results.record.settings.get("target")

    @cached_property
    def sites(self) -> set[Site]:
        return {trial.site for trial in self.results.trials}

    @cached_property
    def summary_rows(self) -> list[Row]:
        return add_display_fields(self.results.summary(settings=ALL_SETTINGS, measures=()))

    @cached_property
    def selected_rows(self) -> list[Row]:
        return add_display_fields(self.results.best())

    @cached_property
    def paper_difference_rows(self) -> list[Row]:
        return add_display_fields(self.results.against_paper())

    @cached_property
    def ranking(self) -> list[Trial]:
        """The selected configurations without controls, by descending validation score. Test data is not used."""
        return rank_configurations(self.results.validation_scores)

    @cached_property
    def best_by_axiom(self) -> dict[str, Row]:
        """The row, over both settings, of each axiom's first configuration in `ranking`."""
        return {
            axiom: filter_rows(self.selected_rows, trial=trials[0].name, setting=BOTH_SETTINGS)[0]
            for axiom, trials in sorted(group_by(self.ranking, lambda trial: trial.axiom).items())
        }

    @cached_property
    def method_trials(self) -> list[Trial]:
        """A configuration per method, site and window width. The step count is also selected on validation data."""
        trials = []
        groups = group_by(
            self.ranking, lambda trial: (trial.axiom, trial.method, trial.site, len(trial.layers))
        )
        for candidates in groups.values():
            best = select_best(self.results.validation_scores, candidates)
            trials += [best] if best else candidates
        return sorted(trials, key=self.get_sort_key)

    @cached_property
    def featured_trials(self) -> list[Trial]:
        """`method_trials` and their controls, or every configuration if none was selected."""
        if not self.method_trials:
            return sorted(self.results.list_configurations(), key=self.get_sort_key)
        locations = {get_location(trial) for trial in self.method_trials}
        controls = [
            trial
            for trial in self.results.chosen(controls=True)
            if trial.is_control and (trial.control or get_location(trial) in locations)
        ]
        # A method without a patch is the same at every layer, so only the first is kept for each axiom and site.
        distinct = {
            (trial.axiom, trial.site, trial.method) if trial.method in UNPATCHED_METHODS else trial: trial
            for trial in reversed(controls)
        }
        return sorted([*self.method_trials, *reversed(distinct.values())], key=self.get_sort_key)

    @cached_property
    def method_styles(self) -> dict[str, dict[str, Any]]:
        """Each method's style in every figure, assigned in the order of `ranking`. Controls are gray."""
        names = [*(trial.method for trial in self.ranking), *self._planned_methods]
        styles = plotting.assign_styles(name for name in names if name not in CONTROLS)
        control_style = {"color": plotting.GRAY, "markerfacecolor": "none", "markeredgewidth": 0.7}
        return styles | {
            name: style | control_style for name, style in plotting.assign_styles(CONTROLS).items()
        }

    @cached_property
    def _planned_methods(self) -> list[str]:
        return list(dict.fromkeys(trial.method for trial in self.results.record.trials))

    def get_sort_key(self, trial: Trial) -> tuple[Any, ...]:
        """Order by site, then methods as in the study's plan, control methods, and methods under a training control."""
        category = trial.axiom, get_site_sort_key(trial.site), trial.is_control, trial.control is not None
        return *category, self._planned_methods.index(trial.method), len(trial.layers), trial.layers

    def sort_rows(self, rows: Iterable[Row]) -> list[Row]:
        return sorted(rows, key=lambda row: self.get_sort_key(self.results.get_configuration(row["trial"])))

    def list_best_trials(self) -> list[Trial]:
        return [self.results.get_configuration(row["trial"]) for row in self.best_by_axiom.values()]

    def is_best(self, row: Row) -> bool:
        return bool(row["trial"] == self.best_by_axiom.get(row["axiom"], {}).get("trial"))
