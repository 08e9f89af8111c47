"""One trial's gap between the two directions of each class pair, and the gap expected from sampling noise."""

from typing import Any

from textual.app import ComposeResult
from textual.content import Content

from mioe_engine.core.types import Row
from mioe_engine.presentation.study_columns import build_gap_columns
from mioe_engine.presentation.table_spec import AnalysisSpec, ColumnSpec
from mioe_ontologies.common.text import format_count
from mioe_tui.app.screens.results.formatting import create_name_column, create_numeric_column
from mioe_tui.app.screens.results.view_state import ScoreRef, StudyViewState
from mioe_tui.app.screens.results.views.base import StudyView
from mioe_tui.app.styled_text import MUTED, create_content, join_lines, render_bar
from mioe_tui.app.widgets.column_layout import Column
from mioe_tui.app.widgets.status_label import StatusLabel


class ReciprocalView(StudyView[Row]):
    """The statistics of `spec` above the class pairs of `pairs_spec`."""

    SORTABLE = True
    state_fields = frozenset({"axiom", "setting", "part", "trial"})

    def __init__(self, spec: AnalysisSpec, pairs_spec: AnalysisSpec) -> None:
        super().__init__(spec)
        self._pairs_spec = pairs_spec
        self._statistics_label = StatusLabel()
        self._statistics_label.styles.height = 4

    def compose(self) -> ComposeResult:
        yield self._statistics_label
        yield from super().compose()

    def load_rows(self, state: StudyViewState) -> list[Row]:
        (self._statistics,) = state.get_rows(self.spec)
        return state.get_rows(self._pairs_spec)

    def render_rows(self, rows: list[Row]) -> None:
        def create_class_column(spec: ColumnSpec) -> Column[Row]:
            return create_name_column(
                f"Class {spec.title}", lambda row: create_content(spec.get_value(row)), rows
            )

        first, second, forward, backward, gap = self._pairs_spec.columns
        self._statistics_label.set_content(_render_statistics(self._statistics) if rows else Content())
        self.table.set_columns(
            [
                *map(create_class_column, (first, second)),
                *(
                    create_numeric_column(spec.title, spec.get_value, 7, key=spec.key)
                    for spec in (forward, backward)
                ),
                create_numeric_column(gap.title, gap.get_value, style="bold"),
                Column(
                    "", gap.get_value, 10, flex=1, renderer=lambda row, width: render_bar(row["gap"], width)
                ),
            ]
        )
        self.table.set_rows(rows, create_content(self._statistics["note"] or ""))

    def get_score_ref(self, row: Row, key: Any) -> ScoreRef:
        classes = row["first_class"], row["second_class"]
        score = ScoreRef(self.state.current_configuration, self.state.setting, "disentangle")
        return score.restrict_to_classes(*(classes if key == "forward" else reversed(classes)))

    def render_legend(self) -> Content:
        forward = self._pairs_spec.columns[2]
        return create_content(
            f"{forward.title}: {forward.help} {self.spec.legend}" if self.table.rows else "", MUTED
        )


def _render_statistics(row: Row) -> Content:
    observed, noise = build_gap_columns(noise=False), build_gap_columns(noise=True)

    def format_line(label: str, cells: list[str]) -> str:
        widths = (22 if column.interval_keys else 8 for column in observed)
        return f"{label:18}{''.join(map(str.rjust, cells, widths, strict=True))}"

    def format_values(columns: tuple[ColumnSpec, ...]) -> str:
        cells = [f"{column.format_value(row)} {column.format_interval(row)}".rstrip() for column in columns]
        return format_line(columns[0].group, cells)

    header = format_line(
        format_count(row["class_pairs"], "class pair"), [column.title for column in observed]
    )
    return join_lines(
        [
            create_content(header, f"bold {MUTED}"),
            create_content(format_values(observed), "bold"),
            create_content(format_values(noise)),
        ]
    )
