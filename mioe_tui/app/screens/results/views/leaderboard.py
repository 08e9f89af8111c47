"""Every configuration and control, ordered by validation score."""

from dataclasses import replace
from typing import Any

from textual.content import Content

from mioe_engine.core.types import BOTH_SETTINGS, SETTINGS, Trial
from mioe_engine.presentation.study_columns import (
    DISENTANGLE,
    LAYERS,
    METHOD,
    PARAMETER_COUNT,
    RANK,
    SETTING_LEGEND,
    TWIN_COLUMNS,
    format_controls_notice,
    get_score_definitions,
)
from mioe_engine.presentation.table_spec import ColumnSpec
from mioe_tui.app.screens.results.formatting import (
    INTERVAL_TITLE,
    create_name_column,
    create_score_columns,
    render_column_value,
    render_estimate,
    render_interval,
    render_score_detail,
)
from mioe_tui.app.screens.results.view_state import ConfigurationRow, ScoreRef, StudyViewState
from mioe_tui.app.screens.results.views.base import StudyView
from mioe_tui.app.styled_text import DOT_SEPARATOR, MUTED, create_content, join_lines
from mioe_tui.app.widgets.column_layout import Column


class LeaderboardView(StudyView[ConfigurationRow]):
    SORTABLE = True
    LEGEND_HEIGHT = 6
    state_fields = frozenset({"axiom", "part"})
    sets_current_trial = True

    def load_rows(self, state: StudyViewState) -> list[ConfigurationRow]:
        return state.configurations

    def render_rows(self, rows: list[ConfigurationRow]) -> None:
        self._has_unselected = any(not row.is_selected and not row.trial.is_control for row in rows)
        has_twins = any(row.trial.control in TWIN_COLUMNS for row in rows)
        # At 80 columns, the twins' scores take the width of the rank and of the padding.
        columns = [
            create_name_column(METHOD.title, ConfigurationRow.render_name, rows, 14 if has_twins else 19)
        ]
        if self._has_unselected:
            columns.append(Column("", _render_selection_mark, 1))
        if any(row.variant for row in rows):
            columns.append(
                Column(
                    "Hyperparameters", lambda row: create_content(row.variant, MUTED), 20, min_table_width=150
                )
            )
        columns += [
            Column(
                LAYERS.title,
                lambda row: row.trial.layers,
                6,
                align_right=True,
                renderer=lambda row, _: create_content(row.layers),
            ),
            Column(
                RANK.title, lambda row: row.rank, 5, align_right=True, min_table_width=92 if has_twins else 0
            ),
            Column(
                PARAMETER_COUNT.title,
                lambda row: PARAMETER_COUNT.get_value(row.scores[BOTH_SETTINGS]),
                11,
                align_right=True,
                min_table_width=185 if any(row.variant for row in rows) else 155,
            ),
        ]
        for setting in SETTINGS:
            columns += _create_setting_columns(setting, has_twins)
        if has_twins:
            columns += [_create_twin_column(control, spec) for control, spec in TWIN_COLUMNS.items()]
        self.table.set_columns(columns, cursor_column=None if self.table.rows else 2)
        self.table.set_rows(rows)
        self.table.move_cursor(self.table.rows.index(self.state.current_configuration))

    def get_score_ref(self, row: ConfigurationRow, key: Any) -> ScoreRef | None:
        setting, metric = key
        if metric not in TWIN_COLUMNS:
            return ScoreRef(row, setting, metric)
        twin = replace(row.trial, control=metric)
        if row.scores[setting][TWIN_COLUMNS[metric].key] is None:
            return None
        return ScoreRef(self.state.find_configuration(twin.name), setting, DISENTANGLE.key)

    @property
    def cursor_trial(self) -> Trial | None:
        return row.trial if (row := self.table.row) else None

    def render_detail(self, row: ConfigurationRow, key: Any) -> Content:
        setting, metric = key
        if spec := TWIN_COLUMNS.get(metric):
            estimate = render_estimate(spec.title, row.scores[setting], spec.key, spec.format)
            return join_lines([estimate, create_content(spec.help)])
        definition = get_score_definitions(row.results.record.settings.get("target"))[metric]
        score = DOT_SEPARATOR.join(
            filter(
                None, [render_score_detail(row.scores[setting], metric), create_content(row.variant, MUTED)]
            )
        )
        return join_lines(
            [
                score,
                create_content(
                    definition if metric == DISENTANGLE.key else f"{metric.title()}: {definition}"
                ),
            ]
        )

    def render_legend(self) -> Content:
        has_validation = self.state.results.record.settings.get("validation_pairs")
        order = "Ordered by validation score." if has_validation else "Not ranked: no validation pairs."
        legend = create_content(f"{order} Controls are gray.", MUTED)
        if self._has_unselected:
            legend += create_content(" ★", "$warning") + create_content(
                " Selected on validation data.", MUTED
            )
        notice = format_controls_notice([row.scores[BOTH_SETTINGS] for row in self.table.rows])
        return join_lines(
            filter(None, [create_content(SETTING_LEGEND, MUTED), legend, create_content(notice, "$warning")])
        )


def _render_selection_mark(row: ConfigurationRow) -> Content:
    return create_content("★" if row.is_selected and not row.trial.is_control else "", "$warning")


def _create_twin_column(control: str, spec: ColumnSpec) -> Column[ConfigurationRow]:
    return Column(
        spec.title,
        lambda row: spec.get_value(row.scores[BOTH_SETTINGS]),
        len(spec.title),
        align_right=True,
        renderer=lambda row, _: render_column_value(spec, row.scores[BOTH_SETTINGS], "bold"),
        group=BOTH_SETTINGS.title(),
        key=(BOTH_SETTINGS, control),
    )


def _create_setting_columns(setting: str, has_twins: bool) -> list[Column[ConfigurationRow]]:
    group, twin_width = setting.title(), 11 if has_twins else 0

    def render_bounds(row: ConfigurationRow) -> Content:
        return create_content(DISENTANGLE.format_interval(row.scores[setting]), MUTED)

    def render_plot(row: ConfigurationRow, width: int) -> Content:
        return render_interval(row.scores[setting], DISENTANGLE.key, width, row.color)

    columns: list[Column[ConfigurationRow]] = create_score_columns(
        group, setting, lambda row: row.scores[setting]
    )
    return [
        *(replace(column, width=5) if has_twins else column for column in columns),
        Column(
            INTERVAL_TITLE, render_bounds, 13, align_right=True, group=group, min_table_width=107 + twin_width
        ),
        Column(
            "",
            columns[-1].value,
            10,
            flex=1,
            renderer=render_plot,
            group=group,
            min_table_width=130 + twin_width,
        ),
    ]
