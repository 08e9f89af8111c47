"""The selection that the Results views share (axiom, setting, metric, trial), and cached access to its rows."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from textual.content import Content

from mioe_engine.analysis.results import Results
from mioe_engine.analysis.selection import rank_configurations
from mioe_engine.analysis.site_labels import add_site_tag
from mioe_engine.core.types import (
    ALL_SETTINGS,
    SCORES,
    SETTINGS,
    HeldOutPartition,
    Row,
    Trial,
    format_layer_range,
)
from mioe_engine.modulation import ModulationResults
from mioe_engine.modulation.types import DIRECTIONS
from mioe_engine.presentation.modulation_tables import MODULATION_ANALYSES
from mioe_engine.presentation.study_columns import CONFIGURATION
from mioe_engine.presentation.table_spec import AnalysisSpec
from mioe_tui.app.styled_text import MUTED, create_content

_METHOD_STYLES = {
    "mdas": ("$primary", "●"),
    "das": ("$secondary", "■"),
    "mdbm": ("$success", "▲"),
    "dbm": ("$warning", "▼"),
    "sae": ("$error", "◆"),
    "sae_restored": ("$error", "◇"),
    "means": ("$foreground", "+"),
    "pca": ("$warning", "△"),
    "mdas_means": ("$accent", "◉"),
    "oblique": ("$accent", "◈"),
    "none": (MUTED, "○"),
    "full": (MUTED, "□"),
    "random": (MUTED, "×"),
    "sae_reconstruction": (MUTED, "◇"),
    "name_swap": (MUTED, "⇄"),
}
_CONTROL_ABBREVIATIONS = {
    "permuted_labels": "permuted",
    "random_model": "random net",
    "held_out_classes": "held out",
    "placebo": "placebo",
    "label_embedding": "embedding",
}


@dataclass(frozen=True)
class StudyViewState:
    results: Results
    axiom: str = ""
    setting: str = "entity"
    part: HeldOutPartition = "test"
    metric: str = "disentangle"
    trial: Trial | None = None
    """The configuration that single-trial views display. None: the best on validation data."""
    other_study: Results | None = None
    breakdown: str = "probe"
    """The table that the entailment view displays."""

    @property
    def options(self) -> dict[str, Sequence[str]]:
        """The valid values of each field that a key cycles through."""
        return {
            "axiom": sorted({trial.axiom for trial in self.results.trials}),
            "setting": SETTINGS,
            "part": ("test", "val") if self.results.record.settings.get("validation_pairs") else ("test",),
            "metric": SCORES,
        }

    @property
    def labels(self) -> dict[str, str]:
        current = self.current_configuration
        return {
            "trial": f"{current.method} L{current.layers} k{current.rank}",
            "axiom": self.axiom,
            "setting": self.setting.title(),
            "metric": self.metric.title(),
            "breakdown": f"by {self.breakdown}",
            "part": "test data" if self.part == "test" else "validation data",
        }

    @property
    def configurations(self) -> list[ConfigurationRow]:
        return list_configuration_rows(self.results, self.axiom, self.part)

    @property
    def current_configuration(self) -> ConfigurationRow:
        rows = self.configurations
        best = next((row for row in rows if not row.trial.is_control), rows[0])
        return next((row for row in rows if row.trial == self.trial), best)

    def find_configuration(self, name: str) -> ConfigurationRow:
        return _index_configuration_rows(self.results, self.axiom, self.part)[name]

    def get_rows(self, spec: AnalysisSpec, **overrides: Any) -> list[Row]:
        """Return the sorted rows of `spec` for this state. `overrides` replace the options that it implies."""
        current = self.current_configuration.trial
        trials = tuple(
            row.trial
            for row in self.configurations
            if not spec.selected_only
            or (row.is_selected and (spec.include_controls or not row.trial.is_control))
        )
        values = {
            "part": self.part,
            "by": self.metric,
            "measures": (),
            "trials": (current,) if is_per_trial(spec) else trials,
            "between": (current.name, next((trial for trial in trials if trial != current), current).name),
            "others": (self.other_study,) if self.other_study else (),
        } | overrides
        options = {name: value for name, value in values.items() if name in spec.options}
        return spec.sort_rows(self.filter_rows(compute_cached_rows(spec.get_rows, self.results, **options)))

    def filter_rows(self, rows: Iterable[Row]) -> list[Row]:
        return [
            row
            for row in rows
            if row["axiom"] == self.axiom and row.get("setting", self.setting) == self.setting
        ]


@dataclass(frozen=True)
class ModulationViewState:
    results: ModulationResults
    axiom: str = ""
    direction: str = ""

    @property
    def options(self) -> dict[str, Sequence[str]]:
        """The valid values of each field that a key cycles through."""
        concepts = self.results.record.concepts
        return {
            "axiom": sorted({concept.axiom for concept in concepts}),
            "direction": [direction for direction in DIRECTIONS if direction in concepts[0].chosen],
        }

    @property
    def labels(self) -> dict[str, str]:
        return {"axiom": self.axiom, "direction": f"{self.direction} direction"}

    def get_rows(self, spec: AnalysisSpec) -> list[Row]:
        """Return the sorted rows of `spec` for this axiom and direction."""
        return spec.sort_rows(self.filter_rows(compute_cached_rows(spec.get_rows, self.results)))

    def filter_rows(self, rows: Iterable[Row]) -> list[Row]:
        return [
            row
            for row in rows
            if row["axiom"] == self.axiom and row.get("direction", self.direction) == self.direction
        ]

    def get_threshold_rows(self) -> list[Row]:
        """Return one row per class. If there are several, a row of their medians, with no `concept`, is first."""
        rows = self.get_rows(MODULATION_ANALYSES["thresholds"])
        return self.get_rows(MODULATION_ANALYSES["summary"]) + rows if len(rows) > 1 else rows


@dataclass(frozen=True)
class ConfigurationRow:
    """A configuration and its mean scores over seeds on `part`."""

    results: Results
    trial: Trial
    part: HeldOutPartition
    rank: int
    is_selected: bool
    scores: dict[str, Row]
    """The summary row of each setting, and of their mean."""

    @property
    def color(self) -> str:
        return MUTED if self.trial.is_control else self._style[0]

    @property
    def marker(self) -> str:
        return self._style[1]

    @property
    def method(self) -> str:
        """A label that is common to the candidates among which validation data selects one."""
        return self._format_method(add_site_tag(self.trial.method, self.trial.site))

    @property
    def series(self) -> str:
        """`method` without the site."""
        return self._format_method(self.trial.method)

    def _format_method(self, name: str) -> str:
        width, steps = len(self.trial.layers), dict(self.trial.variant).get("steps")
        parts = [
            name,
            f"×{width}" if width > 1 else "",
            _CONTROL_ABBREVIATIONS.get(self.trial.control or ""),
            f"{steps:.0f} steps" if steps else "",
        ]
        return " ".join(filter(None, parts))

    @property
    def layers(self) -> str:
        return format_layer_range(self.trial.layers)

    @property
    def variant(self) -> str:
        return " ".join(f"{key}={value:g}" for key, value in self.trial.variant if key != "steps")

    @property
    def title(self) -> str:
        noun = "layers" if len(self.trial.layers) > 1 else "layer"
        return f"{self.scores['entity']['label']}, {noun} {self.layers}, rank {self.rank}"

    def render_name(self, label: str | None = None) -> Content:
        """Render the method's marker and `label`, which defaults to `method`."""
        style = MUTED if self.trial.is_control else "bold"
        return create_content(f"{self.marker} ", self.color) + create_content(label or self.method, style)

    @property
    def _style(self) -> tuple[str, str]:
        return _METHOD_STYLES.get(self.trial.method, ("$accent", "✦"))


@dataclass(frozen=True)
class ScoreRef:
    """Identifies the examples that a displayed score was computed from."""

    configuration: ConfigurationRow
    setting: str
    metric: str
    filter_label: str = ""
    example_filter: Callable[[Row], bool] = bool
    paired_with: ConfigurationRow | None = None
    """In a paired difference, the other configuration. Only the pairs that both were scored on count."""

    def restrict_to_classes(self, base: str | None = None, source: str | None = None) -> ScoreRef:
        """Filter by class. If `base` equals `source`, either role matches, since no pair has one class in both."""
        conditions = [(role, name) for role, name in (("base", base), ("source", source)) if name]
        combine, separator = (any, " or ") if base == source else (all, ", ")
        return replace(
            self,
            filter_label=separator.join(f"{role} {name}" for role, name in conditions),
            example_filter=lambda row: combine(name in row[f"{role}_classes"] for role, name in conditions),
        )


def is_per_trial(spec: AnalysisSpec) -> bool:
    """Return whether `spec` has one table per configuration."""
    return any(column.key == CONFIGURATION.key for column in spec.group_by)


@lru_cache(maxsize=64)
def compute_cached_rows(compute_rows: Callable[..., list[Row]], *arguments: Any, **options: Any) -> list[Row]:
    """Memoize `compute_rows`, so that returning to a view does not repeat its resampling."""
    return compute_rows(*arguments, **options)


def list_configuration_rows(
    results: Results, axiom: str, part: HeldOutPartition = "test"
) -> list[ConfigurationRow]:
    """Return the configurations of `axiom`, the selected ones first. Test scores do not affect the order."""
    return list(_index_configuration_rows(results, axiom, part).values())


@lru_cache(maxsize=16)
def _index_configuration_rows(
    results: Results, axiom: str, part: HeldOutPartition
) -> dict[str, ConfigurationRow]:
    validation = results.validation_scores
    # The sorts are stable, so starting from the report's ranking breaks ties as the report does.
    candidates = dict.fromkeys([*rank_configurations(validation), *results.configurations])
    trials = rank_configurations(validation, (trial for trial in candidates if trial.axiom == axiom))
    trials.sort(key=lambda trial: (trial not in results.selected, bool(trial.control)))
    rows: dict[str, ConfigurationRow] = {}
    for scores in results.summary(part, trials, ALL_SETTINGS, measures=["lenient_hit"]):
        trial = results.get_configuration(scores["trial"])
        row = ConfigurationRow(results, trial, part, scores["rank"], trial in results.selected, {})
        rows.setdefault(trial.name, row).scores[scores["setting"]] = scores
    return rows
