"""The entailment rates of a modulation, whose values open their questions."""

from functools import partial

from mioe_engine.analysis.probe_outcomes import PROBE_SCORES
from mioe_engine.core.types import Row
from mioe_engine.presentation.entailment_tables import PROBE_DEFINITIONS
from mioe_engine.presentation.table_spec import AnalysisSpec
from mioe_tui.app.screens.results.examples import DialogFactory, QuestionsDialog
from mioe_tui.app.screens.results.result_sources import MODULATION_SOURCE
from mioe_tui.app.screens.results.view_state import ModulationViewState
from mioe_tui.app.screens.results.views.table_view import TableCallbacks, TableView


def create_steered_entailment_view(spec: AnalysisSpec) -> TableView[ModulationViewState]:
    callbacks = TableCallbacks(
        load_examples=_load_questions,
        format_note=lambda row: f"{row['probe']}: {PROBE_DEFINITIONS[row['probe']]}.",
    )
    return TableView(spec, MODULATION_SOURCE, callbacks)


def _load_questions(state: ModulationViewState, row: Row, key: str) -> DialogFactory:
    questions = [
        question | {"seed": None}
        for question in state.filter_rows(state.results.questions())
        if question["selection"] == row["selection"] and question["probe"] in PROBE_SCORES[row["probe"]]
    ]
    return partial(
        QuestionsDialog, f"{row['probe']} · {row['direction']} direction, {row['selection']} α", questions
    )
