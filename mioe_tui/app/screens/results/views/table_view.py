"""The view that displays any `AnalysisSpec` as a table."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from math import ceil
from typing import Any

from textual.content import Content

from mioe_engine.core.types import SCORES, Row
from mioe_engine.presentation.study_columns import LAYERS, METHOD
from mioe_engine.presentation.table_spec import AnalysisSpec, ColumnSpec
from mioe_tui.app.screens.results.examples import DialogFactory
from mioe_tui.app.screens.results.formatting import (
    INTERVAL_TITLE,
    create_name_column,
    render_column_value,
    render_estimate,
    render_interval,
    render_score_detail,
)
from mioe_tui.app.screens.results.result_sources import MODULATION_SOURCE, ResultSource
from mioe_tui.app.screens.results.view_state import (
    ConfigurationRow,
    ModulationViewState,
    ScoreRef,
    StudyViewState,
    is_per_trial,
)
from mioe_tui.app.screens.results.views.base import View
from mioe_tui.app.styled_text import MUTED, create_content, join_lines
from mioe_tui.app.widgets.column_layout import Column

_OPTION_FIELDS = {"part": "part", "by": "metric", "others": "other_study", "between": "trial"}
"""The state field that supplies each option of an `AnalysisSpec`."""
_STATE_KEYS = ("axiom", "setting", "direction", "trial", "by")
"""Row keys whose value the state line displays, so that they need no column."""
_MAX_MEASURED_ROWS = 2000
_KEY_COLUMN_WIDTH = 19
_TEXT_COLUMN_WIDTH = 12
_PLOT_WIDTH = 10


@dataclass(frozen=True)
class TableCallbacks[State]:
    """Optional behavior beyond what an `AnalysisSpec` describes. The arguments are (state, row, column key)."""

    get_score_ref: Callable[[State, Row, str], ScoreRef | None] | None = None
    """The drill-down of a study score."""
    load_examples: Callable[[State, Row, str], DialogFactory | None] | None = None
    """The drill-down of any other value."""
    load_rows: Callable[[State, AnalysisSpec], list[Row]] | None = None
    format_note: Callable[[Row], str] | None = None
    """Returns an additional line about the row under the cursor."""
    cell_renderers: Mapping[str, Callable[[Row], Content]] = field(default_factory=dict)


class TableView[State: (StudyViewState, ModulationViewState)](View[State, Row]):
    SORTABLE = True
    LEGEND_HEIGHT = 4

    def __init__(
        self, spec: AnalysisSpec, source: ResultSource, callbacks: TableCallbacks[State] | None = None
    ) -> None:
        super().__init__(spec)
        self.source = source
        self._callbacks: TableCallbacks[State] = callbacks or TableCallbacks()
        self._set_spec(spec)

    def _set_spec(self, spec: AnalysisSpec) -> None:
        self.spec = spec
        columns: list[ColumnSpec] = [column for column in spec.group_by if column.priority != "low"]
        columns += spec.columns
        self._column_specs: dict[str, ColumnSpec] = {
            column.key: column for column in columns if column.key not in _STATE_KEYS
        }
        self.state_fields = frozenset(
            {"axiom", *(column.key for column in columns if column.key in ("setting", "direction"))}
            | {_OPTION_FIELDS[option] for option in spec.options if option in _OPTION_FIELDS}
            | ({"trial"} if is_per_trial(spec) else set())
        )
        self.sets_current_trial = "trial" not in self.state_fields

    def get_options(self, state: State) -> Mapping[str, Sequence[str]]:
        if self.source is MODULATION_SOURCE:
            return state.options
        options = {**state.options, "setting": self.spec.settings}
        return options | {"metric": ("disentangle", "cause")} if "by" in self.spec.options else options

    def load_rows(self, state: State) -> list[Row]:
        load = self._callbacks.load_rows
        return load(state, self.spec) if load else state.get_rows(self.spec)

    def render_rows(self, rows: list[Row]) -> None:
        columns = self._build_columns(rows[:_MAX_MEASURED_ROWS])
        keys = [column.key for column in columns if column.key is not None]
        primary_index = next(
            (index for index, key in enumerate(keys) if self._is_primary(self._column_specs[key])), 0
        )
        keep_cursor = self.table.rows and "metric" not in self.state_fields
        self.table.set_columns(columns, cursor_column=None if keep_cursor else primary_index)
        self.table.set_rows(rows, create_content(self.spec.empty_message, MUTED))

    def get_score_ref(self, row: Row, key: Any) -> ScoreRef | None:
        get_score_ref = self._callbacks.get_score_ref
        return get_score_ref(self.state, row, key) if get_score_ref else None

    def load_examples(self, row: Row, key: Any) -> DialogFactory | None:
        load = self._callbacks.load_examples
        return load(self.state, row, key) if load else super().load_examples(row, key)

    def render_detail(self, row: Row, key: Any) -> Content:
        if row.get("note"):
            return create_content(row["note"], "$warning")
        parts = []
        if column := self._column_specs.get(key):
            label = ", ".join(filter(None, [column.group, column.title]))
            if key in SCORES and f"{key}_sd" in row:
                parts.append(render_score_detail(row, key))
            elif f"{key}_low" in row:
                parts.append(render_estimate(label, row, key, column.format))
            if column.help:
                parts.append(create_content(f"{column.title}: {column.help}"))
        if self._callbacks.format_note:
            parts.append(create_content(self._callbacks.format_note(row)))
        return join_lines(filter(None, parts))

    def render_legend(self) -> Content:
        hint = " Press c to add another study." if "other_study" in self.state_fields else ""
        notice = self.spec.format_notice(self.table.rows) if self.spec.format_notice else ""
        legend = create_content(self.spec.legend + hint if self.table.rows else "", MUTED)
        return join_lines(filter(None, [legend, create_content(notice, "$warning")]))

    def _is_primary(self, spec: ColumnSpec) -> bool:
        """Return whether `spec` is a main score, which is followed by its interval and a plot."""
        if isinstance(self.state, StudyViewState) and "metric" in self.state_fields:
            return spec.key == self.state.metric
        return spec.priority == "high" and bool(spec.interval_keys)

    def _build_columns(self, rows: list[Row]) -> list[Column[Row]]:
        """Build the columns. Intervals, then low-priority columns, then plots are added as the width allows."""
        specs = [
            spec
            for spec in self._column_specs.values()
            if spec.priority != "low"
            or any(spec.get_value(row) is not None or spec.format_interval(row) for row in rows)
        ]
        group_sizes = Counter(spec.group for spec in specs)
        tiers: list[tuple[int, Column[Row]]] = []
        for spec in specs:
            has_interval = any(map(spec.format_interval, rows))
            tier = 2 if spec.priority == "low" else 0
            if has_interval and all(spec.get_value(row) is None for row in rows):
                tiers.append((tier or 1, _create_interval_column(spec, spec.title, rows)))
                continue
            tiers.append((tier, self._create_value_column(spec, rows, group_sizes[spec.group])))
            if has_interval and self._is_primary(spec):
                tiers.append((1, _create_interval_column(spec, INTERVAL_TITLE, rows)))
                if spec.format == "score" and spec.interval_keys == (f"{spec.key}_low", f"{spec.key}_high"):
                    plot = partial(self._render_plot, spec.key)
                    tiers.append(
                        (3, Column("", spec.get_value, _PLOT_WIDTH, flex=1, renderer=plot, group=spec.group))
                    )
        return [
            replace(
                column, min_table_width=1 + sum(other.width + 1 for level, other in tiers if level <= tier)
            )
            if tier
            else column
            for tier, column in tiers
        ]

    def _create_value_column(self, spec: ColumnSpec, rows: list[Row], group_size: int) -> Column[Row]:
        render_cell: Callable[[Row], Content] = partial(self._render_cell, spec)
        render_cell = self._callbacks.cell_renderers.get(spec.key, render_cell)
        if not spec.is_numeric:
            min_width = _KEY_COLUMN_WIDTH if spec.priority == "key" else _TEXT_COLUMN_WIDTH
            column = create_name_column(spec.title, render_cell, rows, min_width)
            return replace(column, group=spec.group, align_right=spec.title == LAYERS.title)
        # The columns of a group are together wide enough for its title. Each leaves a cell for the sort arrow.
        group_width = ceil((len(spec.group) + 4) / group_size) - 1
        width = max([len(spec.title) + 1, group_width, *(render_cell(row).cell_length for row in rows)])
        key = None if spec.priority in ("key", "low") else spec.key
        return Column(
            spec.title,
            spec.get_value,
            width,
            align_right=True,
            renderer=lambda row, _: render_cell(row),
            group=spec.group,
            key=key,
        )

    def _render_cell(self, spec: ColumnSpec, row: Row) -> Content:
        if spec.is_numeric:
            return render_column_value(spec, row, "bold" if self._is_primary(spec) else "")
        if spec.key == METHOD.key and (configuration := self._find_configuration(row)):
            return configuration.render_name(spec.format_value(row))
        return create_content(spec.format_value(row), limit=200)

    def _render_plot(self, key: str, row: Row, width: int) -> Content:
        configuration = self._find_configuration(row)
        return render_interval(row, key, width, configuration.color if configuration else "$primary")

    def _find_configuration(self, row: Row) -> ConfigurationRow | None:
        if isinstance(self.state, StudyViewState) and "trial" in row:
            return self.state.find_configuration(self.state.results.get_configuration(row["trial"]).name)
        return None


def _create_interval_column(spec: ColumnSpec, title: str, rows: list[Row]) -> Column[Row]:
    width = max([len(title), *(len(spec.format_interval(row)) for row in rows)])
    return Column(
        title,
        lambda row: create_content(spec.format_interval(row), MUTED),
        width,
        align_right=True,
        group=spec.group,
    )
