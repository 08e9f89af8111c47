"""Two studies side by side, with the selected configuration of each method."""

from pathlib import Path
from typing import Any

from textual.content import Content

from mioe_engine.analysis.results import Results
from mioe_engine.presentation.study_columns import LAYERS, METHOD, RANK
from mioe_ontologies.common.text import format_count
from mioe_tui.app.screens.results.formatting import (
    create_name_column,
    create_score_columns,
    render_difference,
)
from mioe_tui.app.screens.results.view_state import (
    ConfigurationRow,
    ScoreRef,
    StudyViewState,
    list_configuration_rows,
)
from mioe_tui.app.screens.results.views.base import StudyView
from mioe_tui.app.styled_text import MUTED, create_content, parse_markup
from mioe_tui.app.widgets.column_layout import Column

ComparisonRow = dict[str, ConfigurationRow]
"""One method's configuration in the open study (A) and in the other study (B), where it has one."""


class ComparisonView(StudyView[ComparisonRow]):
    SORTABLE = True
    LEGEND_HEIGHT = 4
    state_fields = frozenset({"axiom", "setting", "part", "other_study"})

    def load_rows(self, state: StudyViewState) -> list[ComparisonRow]:
        rows: dict[str, ComparisonRow] = {}
        for side, results in _get_studies(state).items():
            for configuration in list_configuration_rows(results, state.axiom, state.part):
                if configuration.is_selected:
                    rows.setdefault(configuration.method, {}).setdefault(side, configuration)
        return list(rows.values())

    def render_rows(self, rows: list[ComparisonRow]) -> None:
        def render_cell(row: ComparisonRow, _: int) -> Content:
            return render_difference(self._compute_difference(row))

        columns = [create_name_column(METHOD.title, _render_method, rows, min_width=11)]
        for side, results in _get_studies(self.state).items():
            columns += self._create_study_columns(side, results)
        columns.append(Column("B − A", self._compute_difference, 7, align_right=True, renderer=render_cell))
        self.table.set_columns(columns, cursor_column=None if self.table.rows else 2)
        self.table.set_rows(
            rows, parse_markup("This view compares two studies.\n\nPress <c> to select the second study.")
        )

    def get_score_ref(self, row: ComparisonRow, key: Any) -> ScoreRef | None:
        side, metric = key
        return ScoreRef(row[side], self.state.setting, metric) if side in row else None

    def render_legend(self) -> Content:
        if self.state.other_study is None:
            return Content()
        left, right = self.state.results.record, self.state.other_study.record
        changes = [
            f"{key} {_format_config_value(left.settings.get(key))} → {_format_config_value(value)}"
            for key, value in right.settings.items()
            if value != left.settings.get(key) and key != "model"
        ]
        warning = create_content(
            "The datasets differ. " if left.dataset_hash != right.dataset_hash else "", "$warning"
        )
        return warning + create_content(
            f"Configuration changes from A to B: {'; '.join(changes) or 'none'}.", MUTED
        )

    def _compute_difference(self, row: ComparisonRow) -> float | None:
        left, right = (
            row[side].scores[self.state.setting]["disentangle"] if side in row else None for side in "AB"
        )
        return None if left is None or right is None else right - left

    def _create_study_columns(self, side: str, results: Results) -> list[Column[ComparisonRow]]:
        group, setting = (
            f"{side}: {results.id[:6]} {Path(results.record.model.name).name}",
            self.state.setting,
        )

        def render_layers(row: ComparisonRow) -> Content:
            return create_content(row[side].layers if side in row else "", MUTED)

        def get_rank(row: ComparisonRow) -> int | None:
            return row[side].rank if side in row else None

        score_columns: list[Column[ComparisonRow]] = create_score_columns(
            group, side, lambda row: row[side].scores[setting] if side in row else None
        )
        return [
            Column(LAYERS.title, render_layers, 7, align_right=True, group=group),
            Column(RANK.title, get_rank, 6, align_right=True, group=group, min_table_width=110),
            *score_columns,
        ]


def _get_studies(state: StudyViewState) -> dict[str, Results]:
    return {"A": state.results, "B": state.other_study} if state.other_study else {}


def _render_method(row: ComparisonRow) -> Content:
    return next(iter(row.values())).render_name()


def _format_config_value(value: object) -> str:
    if isinstance(value, list):
        return (
            format_count(len(value), "item") if len(str(value)) > 30 else ",".join(map(str, value)) or "none"
        )
    return "unset" if value is None else str(value)
