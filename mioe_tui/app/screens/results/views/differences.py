"""Paired differences: between methods, against the paper's best method, of windows, and against controls."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from textual.content import Content

from mioe_engine.core.types import KINDS, Row
from mioe_engine.presentation.study_columns import BASELINE, DISENTANGLE, METHOD, RESELECTED
from mioe_tui.app.screens.results.formatting import (
    INTERVAL_TITLE,
    create_name_column,
    create_numeric_column,
    format_row_interval,
    render_interval,
    render_value,
)
from mioe_tui.app.screens.results.view_state import ScoreRef, StudyViewState
from mioe_tui.app.screens.results.views.base import StudyView
from mioe_tui.app.styled_text import DOT_SEPARATOR, MUTED, create_content, join_lines
from mioe_tui.app.widgets.chart import Axis
from mioe_tui.app.widgets.column_layout import Column

_NAME_KEYS = {"first": "trial", "against": "against"}
"""The row key of the configuration name on each side of a difference."""

_CONTROL_NOTES = {
    "permuted_labels": "Trained on permuted labels: a high Cause here is due to the optimizer alone.",
    "random_model": "Random model weights: a high score here is due to the method, not the model.",
    "held_out_classes": "Source classes held out of the control's training: no gap means it generalizes.",
    "placebo": "An update of equal norm in another subspace: what the size of the update does alone.",
    "label_embedding": "An update of equal norm along the label's embedding: what writing the word does.",
}


class _PairedDifferenceView(StudyView[Row]):
    SORTABLE = True
    LEGEND_HEIGHT = 4
    SIDE_TITLES: ClassVar[tuple[str, str]] = (METHOD.title, BASELINE.title)
    state_fields = frozenset({"axiom", "setting"})

    def get_options(self, state: StudyViewState) -> Mapping[str, Sequence[str]]:
        return {**state.options, "setting": self.spec.settings}

    def load_rows(self, state: StudyViewState) -> list[Row]:
        return state.get_rows(self.spec, trials=tuple(row.trial for row in state.configurations))

    def format_note(self, row: Row) -> str:
        """Return the line that describes the comparison in `row`."""
        return " against ".join(self.state.find_configuration(row[key]).title for key in _NAME_KEYS.values())

    def render_side(self, row: Row, side: str) -> Content:
        configuration = self.state.find_configuration(row[_NAME_KEYS[side]])
        return configuration.render_name() + create_content(f" L{configuration.layers}", MUTED)

    def render_rows(self, rows: list[Row]) -> None:
        magnitudes = [
            abs(row[f"disentangle{suffix}"] or 0) for row in rows for suffix in ("", "_low", "_high")
        ]
        limit = max([0.05, *magnitudes])
        axis, group = Axis(-limit, limit, ()), "Difference"

        def render_plot(row: Row, width: int) -> Content:
            return render_interval(
                row, "disentangle", width, _get_significance_color(row, "disentangle") or MUTED, axis
            )

        def render_bounds(row: Row) -> Content:
            return create_content(format_row_interval(row, "disentangle", "signed"), MUTED)

        def render_cell(row: Row, _: int) -> Content:
            return _render_significance(row, "disentangle")

        columns = [
            column
            for side, title in zip(_NAME_KEYS, self.SIDE_TITLES, strict=True)
            for column in self._create_side_columns(side, title, rows)
        ]
        columns += [
            Column(
                DISENTANGLE.title,
                DISENTANGLE.get_value,
                7,
                align_right=True,
                renderer=render_cell,
                group=group,
            ),
            Column(INTERVAL_TITLE, render_bounds, 15, align_right=True, group=group),
            Column(
                "", DISENTANGLE.get_value, 12, flex=1, renderer=render_plot, group=group, min_table_width=95
            ),
        ]
        self.table.set_columns(columns)
        self.table.set_rows(rows, create_content(self.spec.empty_message, MUTED))

    def get_score_ref(self, row: Row, key: Any) -> ScoreRef:
        first, baseline = (self.state.find_configuration(row[name]) for name in _NAME_KEYS.values())
        configuration, other = (first, baseline) if key == "first" else (baseline, first)
        return ScoreRef(configuration, self.state.setting, "disentangle", paired_with=other)

    def render_detail(self, row: Row, key: Any) -> Content:
        differences = [
            create_content(f"{kind.title()} ")
            + _render_significance(row, kind)
            + create_content(f" {format_row_interval(row, kind, 'signed')}".rstrip(), MUTED)
            for kind in KINDS
        ]
        return join_lines([DOT_SEPARATOR.join(differences), create_content(self.format_note(row))])

    def render_legend(self) -> Content:
        return create_content(
            f"{self.spec.legend} Green or red: its interval excludes 0." if self.table.rows else "", MUTED
        )

    def _create_side_columns(self, side: str, title: str, rows: list[Row]) -> list[Column[Row]]:
        return [
            create_name_column(title, lambda row: self.render_side(row, side), rows, min_width=19),
            create_numeric_column(DISENTANGLE.title, lambda row: row[f"{side}_disentangle"], 5, key=side),
        ]


class DifferencesView(_PairedDifferenceView):
    """The current trial against each other selected configuration."""

    SIDE_TITLES = ("This trial", BASELINE.title)
    state_fields = frozenset({"axiom", "setting", "part", "trial"})

    def load_rows(self, state: StudyViewState) -> list[Row]:
        current = state.current_configuration.trial
        return [
            row
            for other in state.configurations
            if other.is_selected and other.trial != current and not other.trial.control
            for row in state.get_rows(self.spec, between=(current.name, other.trial.name))
        ]


class PaperBaselineView(_PairedDifferenceView):
    SIDE_TITLES = (METHOD.title, "The paper's best")

    def load_rows(self, state: StudyViewState) -> list[Row]:
        return sorted(super().load_rows(state), key=lambda row: -(row["disentangle"] or 0))

    def format_note(self, row: Row) -> str:
        left, right = (row[key] or 0 for key in ("training_pairs", "against_training_pairs"))
        note = (
            "Equal training pairs."
            if row["equal_training_pairs"]
            else f"Training pairs: {left:,} against {right:,}."
        )
        interval = format_row_interval(row, RESELECTED.key, "signed")
        return f"{note} {RESELECTED.title}: {interval}." if interval else note


class WindowsView(_PairedDifferenceView):
    SIDE_TITLES = ("Window", "One layer")

    def render_side(self, row: Row, side: str) -> Content:
        if side == "first":
            return super().render_side(row, side)
        return create_content(row["baseline"]) + create_content(f" L{row['against_layers'][0]}", MUTED)

    def format_note(self, row: Row) -> str:
        scope = "overall" if row["baseline"] == "best layer" else "inside the window"
        window = f"Rank {row['rank']} × {len(row['layers'])} layers"
        return f"{window} against the best layer {scope}, at rank {row['against_rank']}."


class ControlsView(_PairedDifferenceView):
    SIDE_TITLES = (METHOD.title, "Under the control")

    def render_side(self, row: Row, side: str) -> Content:
        return (
            super().render_side(row, side)
            if side == "first"
            else create_content(row["against_control"].replace("_", " "))
        )

    def format_note(self, row: Row) -> str:
        return _CONTROL_NOTES[row["against_control"]]


def _render_significance(row: Row, metric: str) -> Content:
    return render_value(row[metric], "signed", f"bold {_get_significance_color(row, metric)}")


def _get_significance_color(row: Row, metric: str) -> str:
    """Return the color of the difference `metric` if its interval excludes 0, and otherwise an empty string."""
    low, high = row[f"{metric}_low"], row[f"{metric}_high"]
    return "" if low is None or low <= 0 <= high else "$success" if low > 0 else "$error"
