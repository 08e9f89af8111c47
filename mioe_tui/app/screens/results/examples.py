"""Dialogs that list the examples from which a displayed value was computed."""

from collections.abc import Callable, Sequence
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Grid
from textual.content import Content
from textual.widgets import Static

from mioe_engine.core.types import BOTH_SETTINGS, ROLES, Prompt, Row
from mioe_engine.presentation.entailment_tables import list_answers
from mioe_engine.presentation.study_columns import format_graded_scores
from mioe_ontologies.dataset import AXIOMS
from mioe_tui.app.screens.results.formatting import create_numeric_column
from mioe_tui.app.screens.results.view_state import ScoreRef
from mioe_tui.app.styled_text import MUTED, create_content, join_lines, render_prompt
from mioe_tui.app.widgets.column_layout import Column
from mioe_tui.app.widgets.dialog import Dialog, ScrollPane
from mioe_tui.app.widgets.segmented_control import SegmentedControl
from mioe_tui.app.widgets.table import Table

DialogFactory = Callable[[], Dialog[None]]
"""Creates a dialog from examples that were already loaded in a worker thread."""

_MODULATION_ROLE_LABELS = {"other": "non-member", "iso": "attribute", "member": "member"}


def list_examples(score: ScoreRef) -> list[Row]:
    """Return the examples that `score` was computed from, for every seed."""
    results, part = score.configuration.results, score.configuration.part
    rows = [
        row
        for row in results.examples(part, results.configurations[score.configuration.trial])
        if score.setting in (row["setting"], BOTH_SETTINGS)
        and score.metric in (row["kind"], "disentangle")
        and score.example_filter(row)
    ]
    if score.paired_with is None:
        return rows
    other_rows = results.examples(part, results.configurations[score.paired_with.trial][:1])
    common_pairs = {row["pair"] for row in other_rows}
    return [row for row in rows if row["pair"] in common_pairs]


class ListDetailDialog[Item](Dialog[None]):
    """A table, and below it the fields of the row under the cursor."""

    NAME = "results"
    HELP = "In each prompt the subject is colored, and the patched token is [reverse]highlighted[/]."
    AUTO_FOCUS = "Table"
    DEFAULT_CLASSES = "browser"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("q", "close", "Close", show=False)]
    FIELD_LABELS: ClassVar[tuple[str, ...]]

    def __init__(self, title: str, rows: list[Item], columns: list[Column[Item]]) -> None:
        super().__init__(title)
        self._rows, self._columns = rows, columns
        self._table: Table[Item] = Table()

    def render_fields(self, row: Item) -> list[Content]:
        """Return one value for each of `FIELD_LABELS`."""
        raise NotImplementedError

    def compose_body(self) -> ComposeResult:
        yield self._table
        with ScrollPane(id="example", can_focus=False), Grid():
            for label in self.FIELD_LABELS:
                yield Static(label, classes="label")
                yield Static(classes="value")

    def on_mount(self) -> None:
        self._table.set_columns(self._columns)
        self._table.set_rows(self._rows, create_content("There are no examples.", MUTED))

    def on_table_moved(self) -> None:
        row = self._table.row
        self.query_one("#example").visible = row is not None
        self.query_one("#box").border_subtitle = (
            f"{self._table.index + 1:,} of {len(self._table.rows):,}" if row else ""
        )
        for cell, content in zip(
            self.query(".value").results(Static), self.render_fields(row) if row else (), strict=False
        ):
            cell.update(content)


class OutcomesDialog(ListDetailDialog[Row]):
    """Rows with a `hit`, and tabs that filter them by it."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("right,l,tab,right_square_bracket", "switch_filter(1)", "Hits or misses", key_display="←→"),
        Binding("left,h,shift+tab,left_square_bracket", "switch_filter(-1)", "Previous tab", show=False),
    ]

    def __init__(self, title: str, rows: list[Row], columns: list[Column[Row]]) -> None:
        has_seeds = len({row["seed"] for row in rows}) > 1
        seed_columns: list[Column[Row]] = (
            [Column("Seed", lambda row: str(row["seed"]), 4)] if has_seeds else []
        )
        super().__init__(title, rows, [Column("", _render_hit_mark, 1), *seed_columns, *columns])
        hits, misses = ([row for row in rows if row["hit"] == is_hit] for is_hit in (True, False))
        self._rows_by_tab = {"All": rows, "Hits": hits, "Misses": misses}

    def compose_body(self) -> ComposeResult:
        labels = {name: create_content(f"{name} {len(rows):,}") for name, rows in self._rows_by_tab.items()}
        yield SegmentedControl(labels, id="tabs")
        yield from super().compose_body()

    def action_switch_filter(self, offset: int) -> None:
        tabs = self.query_one(SegmentedControl)
        tabs.select_value(tabs.get_adjacent_value(offset))

    @on(SegmentedControl.Changed)
    def _show_tab_rows(self, event: SegmentedControl.Changed) -> None:
        self._table.set_rows(self._rows_by_tab[event.widget.value], index=0)


class PairsDialog(OutcomesDialog):
    """The held-out pairs of one score, with the clean and the patched output."""

    FIELD_LABELS = ("Base", "Source", "Before", "After", "Accepted")

    def __init__(self, score: ScoreRef, rows: list[Row]) -> None:
        title = (
            f"{score.setting.title()} {score.metric.title()}",
            score.configuration.title,
            score.filter_label,
        )
        columns: list[Column[Row]] = [
            Column("Asks for", lambda row: _format_relation(row["relation"]), 9, flex=1),
            Column("Base", lambda row: row["base_subject"], 11, flex=2),
            Column("Source", lambda row: row["source_subject"], 11, flex=2),
            Column(
                "Before", lambda row: create_content(row["clean_output"].strip(), MUTED, limit=80), 11, flex=1
            ),
            Column("After", lambda row: row["output"].strip(), 11, flex=1),
        ]
        super().__init__(" · ".join(filter(None, title)), rows, columns)
        if disagreements := [row for row in rows if row["lenient_hit"] not in (None, row["hit"])]:
            self._rows_by_tab["Lenient differs"] = disagreements

    def render_fields(self, row: Row) -> list[Content]:
        prompts = [
            render_prompt(row[f"{role}_prompt"], row[f"{role}_span"], row[f"{role}_site"])
            + create_content(f"  ({', '.join(row[f'{role}_classes'])})", "$secondary", limit=80)
            for role in ROLES
        ]
        if row["kind"] == "iso":
            expected = "the base's attribute value"
        elif row["control"] == "permuted_labels":
            expected = "the permuted label"
        else:
            expected = f"the source's {_format_relation(row['relation'])}"
        clean_output = create_content(row["clean_output"].strip(" "))
        outcome = join_lines(
            filter(None, [_render_outcome(row, expected), create_content(format_graded_scores(row), MUTED)])
        )
        return [*prompts, clean_output, outcome, _render_answers(row["accepted"])]


class QuestionsDialog(OutcomesDialog):
    """The valid entailment questions of one score, with the clean and the patched log-odds."""

    HELP = "The subject is colored. A positive log-odds prefers the source's answer to the base's."
    FIELD_LABELS = ("Prompt", "Source", "Entailed", "Other", "Log-odds")

    def __init__(self, title: str, rows: list[Row]) -> None:
        columns: list[Column[Row]] = [
            Column("Base", lambda row: row["base_subject"], 11, flex=1),
            Column("Source", lambda row: row["source_subject"], 11, flex=1),
            Column("Entailed", lambda row: list_answers(row)[0], 11, flex=1),
            Column("Other", lambda row: create_content(list_answers(row)[1], MUTED, limit=80), 11, flex=1),
        ]
        super().__init__(title, rows, columns)

    def render_fields(self, row: Row) -> list[Content]:
        source = f"{row['source_subject']} ({', '.join(row['source_classes'])})"
        if row["reference_classes"] != row["source_classes"]:
            source += f", taught as {', '.join(row['reference_classes'])}"
        log_odds = (
            f"base {row['base_log_odds']:+.2f}, source {row['reference_log_odds']:+.2f}, "
            f"patched {row['log_odds']:+.2f}  "
        )
        return [
            render_prompt(row["base_prompt"] + row["suffix"], row["base_span"]),
            *map(create_content, (source, *list_answers(row))),
            create_content(log_odds) + _render_hit_mark(row),
        ]


class PromptsDialog(ListDetailDialog[Prompt]):
    """Prompts with the output of the clean run."""

    FIELD_LABELS = ("Prompt", "Answer", "Accepted")

    def __init__(self, title: str, prompts: list[Prompt]) -> None:
        columns: list[Column[Prompt]] = [
            Column("Subject", lambda row: row.subject, 14, flex=2),
            Column("Asks for", lambda row: _format_relation(row.relation), 12, flex=1),
            Column("Answer", lambda row: row.output.strip(), 12, flex=1),
            Column("Accepted", lambda row: _render_answers(row.answers), 14, flex=2),
        ]
        super().__init__(title, prompts, columns)

    def render_fields(self, row: Prompt) -> list[Content]:
        truncation_note = create_content(
            "" if row.is_correct else "  (decoding stops at the first wrong token)", MUTED
        )
        return [
            render_prompt(row.text, row.span, row.site_span),
            create_content(row.output.strip(" "), "bold") + truncation_note,
            _render_answers(row.answers),
        ]


class SteeredAnswersDialog(ListDetailDialog[Row]):
    """The answers of a modulation for one class at one α."""

    FIELD_LABELS = ("Prompt", "Answer")

    def __init__(self, title: str, rows: list[Row]) -> None:
        columns: list[Column[Row]] = [
            Column("", _render_hit_mark, 1),
            Column("Prompt type", lambda row: _MODULATION_ROLE_LABELS[row["role"]], 13),
            Column("Subject", lambda row: row["subject"], 14, flex=2),
            Column("Answer", lambda row: row["output"].strip(), 14, flex=1),
            create_numeric_column("Probability", lambda row: row["probability"], 11),
        ]
        super().__init__(title, rows, columns)

    def render_fields(self, row: Row) -> list[Content]:
        expected = "the subject's attribute value" if row["role"] == "iso" else "the steered class"
        return [render_prompt(row["prompt"], row["span"]), _render_outcome(row, expected)]


def _render_hit_mark(row: Row) -> Content:
    return create_content("✓", "$success") if row["hit"] else create_content("✗", "$error")


def _render_outcome(row: Row, expected: str) -> Content:
    verb, style = ("matches", "$success") if row["hit"] else ("does not match", "$error")
    output = create_content(row["output"].strip(" "), "bold")
    return output + "  " + _render_hit_mark(row) + create_content(f" {verb} {expected}", style)


def _format_relation(relation: str) -> str:
    return "class" if relation in AXIOMS else relation


def _render_answers(answers: Sequence[str]) -> Content:
    return create_content(", ".join(answers), MUTED, limit=200)
