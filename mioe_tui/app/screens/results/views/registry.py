"""The views of the Results screen. A registered analysis that no view here displays gets a plain `TableView`."""

from dataclasses import replace
from typing import Any, get_args

from mioe_engine.presentation.modulation_tables import MODULATION_ANALYSES
from mioe_engine.presentation.score_tables import ACCURACY_TABLE, CLASS_PAIR_TABLE, SUMMARY_TABLE
from mioe_engine.presentation.study_tables import STUDY_ANALYSES
from mioe_engine.presentation.table_spec import Topic
from mioe_tui.app.screens.results.result_sources import MODULATION_SOURCE, STUDY_SOURCE
from mioe_tui.app.screens.results.view_state import ModulationViewState, StudyViewState
from mioe_tui.app.screens.results.views import table_callbacks as tables
from mioe_tui.app.screens.results.views.alpha_curves import AlphaCurvesView
from mioe_tui.app.screens.results.views.base import View
from mioe_tui.app.screens.results.views.comparison import ComparisonView
from mioe_tui.app.screens.results.views.differences import (
    ControlsView,
    DifferencesView,
    PaperBaselineView,
    WindowsView,
)
from mioe_tui.app.screens.results.views.entailment import EntailmentView
from mioe_tui.app.screens.results.views.filter_accuracy import FilterAccuracyView
from mioe_tui.app.screens.results.views.heatmap import HeatmapView
from mioe_tui.app.screens.results.views.layer_profiles import LayerProfilesView
from mioe_tui.app.screens.results.views.leaderboard import LeaderboardView
from mioe_tui.app.screens.results.views.pareto import ParetoView
from mioe_tui.app.screens.results.views.probes import ProbesView
from mioe_tui.app.screens.results.views.reciprocal import ReciprocalView
from mioe_tui.app.screens.results.views.site_map import SiteMapView
from mioe_tui.app.screens.results.views.steered_entailment import create_steered_entailment_view
from mioe_tui.app.screens.results.views.table_view import TableView

_NO_BASELINE_MESSAGE = "There is no other selected configuration to compare this trial with."


def create_views() -> dict[str, View[Any, Any]]:
    """Return every view by a unique key, in tab order."""
    views = [*_create_study_views(), *_create_modulation_views()]
    views.sort(key=lambda view: get_args(Topic).index(view.spec.topic))
    return {f"{view.source.kind}.{view.spec.name}": view for view in views}


def _create_study_views() -> list[View[Any, Any]]:
    specs = dict(STUDY_ANALYSES)
    comparison = replace(
        SUMMARY_TABLE,
        name="compare",
        title="Compare",
        topic="Studies",
        description="Two studies side by side",
    )
    views: list[View[Any, Any]] = [
        LeaderboardView(replace(SUMMARY_TABLE, title="Leaderboard")),
        tables.create_best_view(specs.pop("best")),
        EntailmentView(),
        DifferencesView(replace(specs.pop("difference"), empty_message=_NO_BASELINE_MESSAGE)),
        PaperBaselineView(specs.pop("paper")),
        tables.create_graded_view(specs.pop("graded")),
        ParetoView(specs.pop("plane")),
        LayerProfilesView(specs.pop("layers")),
        SiteMapView(specs.pop("sites")),
        WindowsView(specs.pop("windows")),
        tables.create_roles_view(specs.pop("roles")),
        HeatmapView(replace(CLASS_PAIR_TABLE, title="Heat map")),
        ReciprocalView(specs.pop("reciprocal"), specs.pop("pairs")),
        tables.create_ranks_view(specs.pop("ranks")),
        tables.create_selectivity_view(specs.pop("selectivity")),
        ControlsView(specs.pop("controls")),
        *(tables.create_subgroup_view(specs.pop(name)) for name in ("names", "values", "attributes")),
        FilterAccuracyView(replace(ACCURACY_TABLE, title="Filter")),
        tables.create_confusions_view(specs.pop("confusions")),
        ComparisonView(comparison),
        tables.create_published_view(specs.pop("published")),
    ]
    del specs["entailment"]
    return views + [TableView[StudyViewState](spec, STUDY_SOURCE) for spec in specs.values()]


def _create_modulation_views() -> list[View[Any, Any]]:
    specs = {name: replace(spec, topic="Modulation") for name, spec in MODULATION_ANALYSES.items()}
    views: list[View[Any, Any]] = [
        AlphaCurvesView(specs.pop("curves")),
        tables.create_thresholds_view(specs.pop("thresholds")),
        ProbesView(specs.pop("probes")),
        tables.create_taxonomy_view(specs.pop("taxonomy")),
        create_steered_entailment_view(specs.pop("entailment")),
    ]
    del specs["summary"]  # The first row of the thresholds view.
    del specs["questions"]  # The examples of the entailment view.
    del specs["similarities"], specs["disagreements"]  # The rows of the taxonomy view.
    return views + [TableView[ModulationViewState](spec, MODULATION_SOURCE) for spec in specs.values()]
