"""Each class's steering curves: the rate at which the model outputs the class, and Iso, as functions of α."""

from dataclasses import replace
from typing import Any

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.content import Content

from mioe_engine.core.iteration import group_by
from mioe_engine.core.types import Row
from mioe_engine.modulation import ModulationResults
from mioe_engine.presentation.modulation_columns import (
    ALPHA,
    CONCEPT,
    CONCEPT_RATE,
    ISO,
    KEPT_COLUMNS,
    MEMBER_RATE,
)
from mioe_tui.app.screens.results.examples import DialogFactory
from mioe_tui.app.screens.results.formatting import (
    create_name_column,
    create_numeric_column,
    render_class_name,
)
from mioe_tui.app.screens.results.view_state import ModulationViewState, compute_cached_rows
from mioe_tui.app.screens.results.views.base import ModulationView, load_steered_answers
from mioe_tui.app.styled_text import CURSOR_STYLE, MUTED, create_content, join_lines
from mioe_tui.app.widgets.chart import SCORE_AXIS, Chart, Series, create_discrete_axis

_RANDOM_RATE = replace(CONCEPT_RATE, key="random_rate", title="Random", help="Rate along a random direction.")
_KEPT_RANDOM_RATE = replace(_RANDOM_RATE, key="kept_random_rate")
_UNCONSTRAINED_RATE = replace(
    CONCEPT_RATE, title="Any α", help="Rate at the α selected without regard to Iso."
)
_KEPT_COLUMNS = (*KEPT_COLUMNS, _KEPT_RANDOM_RATE, _UNCONSTRAINED_RATE)
_UNCONSTRAINED_COLUMNS = (ALPHA, CONCEPT_RATE, ISO, _RANDOM_RATE)
"""For a modulation that did not measure Iso on validation subjects."""
_CURVE_COLORS = {MEMBER_RATE: "$accent", ISO: "$success", CONCEPT_RATE: "$primary"}


class AlphaCurvesView(ModulationView[Row]):
    SORTABLE = True
    DEFAULT_CSS = """
    AlphaCurvesView Chart { width: 1fr; }
    AlphaCurvesView Table { width: 45%; min-width: 47; max-width: 61; }
    """

    def compose(self) -> ComposeResult:
        table, legend = super().compose()
        yield Horizontal(Chart(), table)
        yield legend

    def load_rows(self, state: ModulationViewState) -> list[Row]:
        random_state = replace(state, direction="random")
        curves, random_curves = self._load_curves(state), self._load_curves(random_state)
        random_rates = {
            row.get("concept"): {
                _RANDOM_RATE.key: row["concept_rate"],
                _KEPT_RANDOM_RATE.key: row["kept_rate"],
            }
            for row in random_state.get_threshold_rows()
        }
        return [
            row
            | {"curve": curves.get(name, []), "random_curve": random_curves.get(name, [])}
            | random_rates.get(name, {})
            for row in state.get_threshold_rows()
            for name in [row.get("concept")]
        ]

    def render_rows(self, rows: list[Row]) -> None:
        has_validation_iso = any(row["min_iso"] for row in rows)
        alpha_column, *value_columns = _KEPT_COLUMNS if has_validation_iso else _UNCONSTRAINED_COLUMNS
        self._value_columns = {column.key: column for column in value_columns}
        self.table.set_columns(
            [
                create_name_column(CONCEPT.title, render_class_name, rows, min_width=12),
                create_numeric_column(ALPHA.title, alpha_column.get_value, 5, ALPHA.format),
                *(
                    create_numeric_column(column.title, column.get_value, max(5, len(column.title)), key=key)
                    for key, column in self._value_columns.items()
                ),
            ]
        )
        self.table.set_rows(rows)

    def load_examples(self, row: Row, key: Any) -> DialogFactory | None:
        return load_steered_answers(self.state, row, key)

    def render_detail(self, row: Row, key: Any) -> Content:
        usable_range = "Iso was not measured" if row["iso"] is None else "no α has Rate and Iso above 0.5"
        if row["usable_from"] is not None:
            usable_range = f"Rate and Iso above 0.5 from α = {row['usable_from']:g} to {row['usable_to']:g}"
        summary = render_class_name(row).stylize("bold") + create_content(
            f", layer {row['layer']:g}: {usable_range}."
        )
        column = self._value_columns[key]
        definition = f"{column.title}: {column.help}"
        if key.startswith("kept_") and row["min_iso"]:
            definition = f"{column.title} at the best α with validation Iso ≥ {row['min_iso']:g}."
        return join_lines([summary, create_content(definition)])

    def render_legend(self) -> Content:
        entries = [
            create_content(f"━ {column.title}", color) for column, color in reversed(_CURVE_COLORS.items())
        ]
        return Content("  ").join(
            [
                create_content("By α:", MUTED),
                *entries,
                create_content("━ Random  ● Facts kept  ○ Any α", MUTED),
            ]
        )

    def on_table_moved(self) -> None:
        if (row := self.table.row) and (curve := row["curve"]):
            series = [Series(_list_points(row["random_curve"], CONCEPT_RATE.key), MUTED, has_line=True)]
            series += [
                Series(_list_points(curve, column.key), color, has_line=True)
                for column, color in _CURVE_COLORS.items()
            ]
            series += [
                Series([(index, point["concept_rate"])], CURSOR_STYLE, marker)
                for key, marker in (("chosen", "○"), ("kept", "●"))
                for index, point in enumerate(curve)
                if point.get(key)
            ]
            alpha_axis = create_discrete_axis([point["alpha"] for point in curve])
            self.query_one(Chart).set_data(alpha_axis, SCORE_AXIS, series)

    def _load_curves(self, state: ModulationViewState) -> dict[str | None, list[Row]]:
        """Return the points of each class's curve, and under the key None those of the median curve."""
        medians = state.filter_rows(compute_cached_rows(ModulationResults.median_curves, state.results))
        return group_by([*state.get_rows(self.spec), *medians], lambda point: point.get("concept"))


def _list_points(curve: list[Row], key: str) -> list[tuple[float, float]]:
    return [(index, point[key]) for index, point in enumerate(curve) if point[key] is not None]
