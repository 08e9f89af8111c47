"""The entailment rates of each configuration and their breakdowns, whose values open their questions."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from textual.content import Content

from mioe_engine.analysis.probe_outcomes import PROBE_SCORES
from mioe_engine.core.types import Row
from mioe_engine.presentation.entailment_tables import (
    ENTAILMENT_BREAKDOWNS,
    RATE_MATRIX,
    RECOVERED,
)
from mioe_engine.presentation.table_spec import format_value
from mioe_ontologies.common.text import format_count
from mioe_tui.app.screens.results.examples import DialogFactory, QuestionsDialog
from mioe_tui.app.screens.results.result_sources import STUDY_SOURCE
from mioe_tui.app.screens.results.view_state import StudyViewState
from mioe_tui.app.screens.results.views.table_view import TableView
from mioe_tui.app.styled_text import create_content, join_lines

_SPECS = {"probe": RATE_MATRIX} | {
    name: ENTAILMENT_BREAKDOWNS[name] for name in ("depth", "class", "distance")
}


class EntailmentView(TableView[StudyViewState]):
    """Displays the table that `state.breakdown` names."""

    LEGEND_HEIGHT = 6

    def __init__(self) -> None:
        super().__init__(RATE_MATRIX, STUDY_SOURCE)

    def get_options(self, state: StudyViewState) -> Mapping[str, Sequence[str]]:
        return {**state.options, "breakdown": list(_SPECS)}

    def load_rows(self, state: StudyViewState) -> list[Row]:
        return state.get_rows(_SPECS[state.breakdown])

    def render_rows(self, rows: list[Row]) -> None:
        if (spec := _SPECS[self.state.breakdown]) is not self.spec:
            self.table.set_rows([])  # An empty table does not keep its cursor's column.
        self._set_spec(spec)
        self.state_fields |= {"breakdown"}
        super().render_rows(rows)

    def render_detail(self, row: Row, key: Any) -> Content:
        probe = _get_probe(row, key)
        if note := row.get(f"{probe}_note"):
            return create_content(note, "$warning")
        counts = ""
        if valid_count := row.get(f"{probe}_valid_pairs"):
            counts = f"{valid_count:,} of {format_count(row[f'{probe}_pairs'], 'pair')} valid."
            if recovered := format_value(row[f"{probe}_recovered"]):
                counts += f" {RECOVERED.title}: {recovered} of the clean gap."
        return join_lines(filter(None, [super().render_detail(row, key), create_content(counts)]))

    def load_examples(self, row: Row, key: Any) -> DialogFactory:
        probe, configuration = _get_probe(row, key), self.state.find_configuration(row["trial"])
        role = "base" if row.get("role") == "base" else "reference"
        examples = [
            example
            for example in self.state.results.entailment_examples(self.state.part, [configuration.trial])
            if example["probe"] in PROBE_SCORES[probe]
            and ("depth" not in row or example["depth"] == row["depth"])
            and ("class" not in row or row["class"] in example[f"{role}_classes"])
        ]
        return partial(QuestionsDialog, f"{probe} · {configuration.title}", examples)


def _get_probe(row: Row, key: Any) -> str:
    """Return the probe of the cell of `row` in the column `key`."""
    return row.get("probe") or next(
        (probe for probe in PROBE_SCORES if key == f"{probe}_rate"), "consequences"
    )
