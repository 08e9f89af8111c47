"""The accuracy of each class's probe by layer, as a chart and a table."""

from textual.app import ComposeResult
from textual.content import Content

from mioe_engine.core.iteration import group_by
from mioe_engine.core.types import Row
from mioe_engine.modulation import ModulationResults
from mioe_engine.presentation.modulation_columns import CONCEPT, PROBE_COLUMNS
from mioe_tui.app.screens.results.formatting import create_name_column, create_numeric_column
from mioe_tui.app.screens.results.view_state import ModulationViewState, compute_cached_rows
from mioe_tui.app.screens.results.views.base import ModulationView
from mioe_tui.app.styled_text import MUTED, create_content
from mioe_tui.app.widgets.chart import SCORE_AXIS, Chart, Series, create_layer_axis
from mioe_tui.app.widgets.column_layout import Column

ProbeProfile = dict[int, Row]
"""The probe rows of one class, or of the mean over classes, keyed by layer."""

_ACCURACY = PROBE_COLUMNS[0]


class ProbesView(ModulationView[ProbeProfile]):
    DEFAULT_CSS = "ProbesView Table { max-height: 30%; }"
    LEGEND_HEIGHT = 2

    def compose(self) -> ComposeResult:
        yield Chart()
        yield from super().compose()

    def load_rows(self, state: ModulationViewState) -> list[ProbeProfile]:
        class_rows = state.filter_rows(
            compute_cached_rows(ModulationResults.probes, state.results, by_class=True)
        )
        by_class = group_by([*state.get_rows(self.spec), *class_rows], lambda row: row.get("concept"))
        return [{row["layer"]: row for row in rows} for rows in by_class.values()]

    def render_rows(self, rows: list[ProbeProfile]) -> None:
        def create_layer_column(layer: int) -> Column[ProbeProfile]:
            return create_numeric_column(
                f"L{layer}", lambda row: _ACCURACY.get_value(row.get(layer, {})), key=layer
            )

        layers = sorted({layer for profile in rows for layer in profile})
        self.table.styles.height = max(2, len(rows) + 1)
        self.table.set_columns(
            [create_name_column(CONCEPT.title, _render_name, rows), *map(create_layer_column, layers)]
        )
        is_random = self.state.direction == "random"
        self.table.set_rows(
            rows,
            create_content(
                "A random direction has no probe." if is_random else self.spec.empty_message, MUTED
            ),
        )

    def render_legend(self) -> Content:
        return create_content(f"{self.spec.description}, by layer. {_ACCURACY.help}", MUTED)

    def on_table_moved(self) -> None:
        """Draw the mean, then the class under the cursor."""
        mean, current = next(iter(self.table.rows), None), self.table.row
        series = [_build_series(mean, MUTED)] if mean and mean is not current else []
        if current:
            series.append(_build_series(current, "$primary"))
        self.query_one(Chart).set_data(
            create_layer_axis(self.state.results.record.model.layers), SCORE_AXIS, series
        )


def _build_series(profile: ProbeProfile, style: str) -> Series:
    points = [
        (layer, row["accuracy"]) for layer, row in sorted(profile.items()) if row["accuracy"] is not None
    ]
    return Series(points, style, "●", has_line=True, label=_render_name(profile).plain[:20])


def _render_name(profile: ProbeProfile) -> Content:
    row = next(iter(profile.values()))
    return create_content(row["concept"]) if "concept" in row else create_content("Mean", "bold")
