"""The base classes of the Results views: a table whose values open their examples, and a legend."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content

from mioe_engine.core.types import Row, Trial
from mioe_engine.presentation.modulation_tables import MODULATION_ANALYSES
from mioe_engine.presentation.table_spec import AnalysisSpec
from mioe_tui.app.screens.results.examples import (
    DialogFactory,
    PairsDialog,
    SteeredAnswersDialog,
    list_examples,
)
from mioe_tui.app.screens.results.result_sources import MODULATION_SOURCE, STUDY_SOURCE
from mioe_tui.app.screens.results.view_state import ModulationViewState, ScoreRef, StudyViewState
from mioe_tui.app.styled_text import MUTED, create_content, join_lines
from mioe_tui.app.widgets.status_label import StatusLabel
from mioe_tui.app.widgets.table import Table


class View[State: (StudyViewState, ModulationViewState), Item](Vertical):
    """One tab of the Results screen. `spec` gives its title, topic, description, legend and empty message."""

    SORTABLE: ClassVar[bool] = False
    LEGEND_HEIGHT: ClassVar[int] = 3

    source = STUDY_SOURCE
    state_fields: frozenset[str]
    """The fields of the state that affect this view."""
    sets_current_trial = False
    """Whether the trial under the cursor becomes the one that single-trial views display."""
    state: State

    def __init__(self, spec: AnalysisSpec) -> None:
        super().__init__()
        self.spec = spec
        self.table: Table[Item] = Table(sortable=self.SORTABLE)
        self._legend = StatusLabel(classes="legend")
        self._legend.styles.height = self.LEGEND_HEIGHT
        self._legend.styles.text_wrap = "wrap"

    def compose(self) -> ComposeResult:
        yield self.table
        yield self._legend

    def get_options(self, state: State) -> Mapping[str, Sequence[str]]:
        """Return the values that this view accepts for each field of `state`."""
        return state.options

    def load_rows(self, state: State) -> list[Item]:
        """Return the table's rows. Runs in a worker thread."""
        raise NotImplementedError

    def render_rows(self, rows: list[Item]) -> None:
        raise NotImplementedError

    def render_detail(self, row: Item, key: Any) -> Content | None:
        """Return the text above the legend for the cell of `row` in the column `key`."""
        return None

    def render_legend(self) -> Content:
        return create_content(self.spec.legend, MUTED)

    def get_score_ref(self, row: Item, key: Any) -> ScoreRef | None:
        """Return the study score in the cell of `row` in the column `key`, if it holds one."""
        return None

    def load_examples(self, row: Item, key: Any) -> DialogFactory | None:
        """Load the examples of the cell of `row` in the column `key`, if it has any. Runs in a worker thread."""
        score = self.get_score_ref(row, key)
        return partial(PairsDialog, score, list_examples(score)) if score else None

    @property
    def cursor_cell(self) -> tuple[Item, Any] | None:
        """The row and the column key under the cursor. None in an empty table."""
        row, column = self.table.row, self.table.column
        return None if row is None else (row, column and column.key)

    @property
    def cursor_score(self) -> ScoreRef | None:
        return self.get_score_ref(*cell) if (cell := self.cursor_cell) else None

    @property
    def cursor_trial(self) -> Trial | None:
        return score.configuration.trial if self.sets_current_trial and (score := self.cursor_score) else None

    def on_table_moved(self) -> None:
        detail = self.render_detail(*cell) if (cell := self.cursor_cell) else None
        self._legend.set_content(join_lines(filter(None, [detail, self.render_legend()])))
        if self.table.parent is self and not self.query(
            "Chart"
        ):  # Keep the legend directly below the last row.
            self.table.styles.max_height = self.table.virtual_size.height + 1 if self.table.rows else None


class StudyView[Item](View[StudyViewState, Item]):
    pass


class ModulationView[Item](View[ModulationViewState, Item]):
    source = MODULATION_SOURCE
    state_fields = frozenset({"axiom", "direction"})


def load_steered_answers(state: ModulationViewState, row: Row, key: Any) -> DialogFactory | None:
    """Load the answers of the class in `row`, at the α of the column `key`. The row of medians has none."""
    alpha = row["kept_alpha" if str(key).startswith("kept_") else "alpha"]
    if "concept" not in row or alpha is None:
        return None
    examples = state.filter_rows(
        MODULATION_ANALYSES["examples"].get_rows(state.results, concept=row["concept"])
    )
    title = f"{row['concept']} at α = {alpha:g} · layer {row['layer']}, {row['direction']} direction"
    return partial(
        SteeredAnswersDialog, title, [example for example in examples if example["alpha"] == alpha]
    )
