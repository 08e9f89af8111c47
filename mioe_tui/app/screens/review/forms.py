"""Forms that enter a value for one fact, and decide every fact in the queue."""

from collections import Counter
from collections.abc import Callable
from functools import cached_property

from textual.content import Content

from mioe_curation import Choice, Filter, Workspace
from mioe_curation.store.assessment import filter_parsed_values
from mioe_curation.types import DecisionBatch, Fact
from mioe_ontologies.common.text import format_count, split_list
from mioe_tui.app.screens.review.claim_cards import get_active_claims
from mioe_tui.app.screens.review.formatting import format_filter
from mioe_tui.app.styled_text import MUTED, create_content, join_lines, parse_markup
from mioe_tui.app.widgets.form import Field, Form, FormValues

VALUE_HINT = "Separate multiple values with semicolons."
REFERENCE_FIELD = Field("reference", "Reference", hint="A URL, a citation or a note that supports the value.")


class ValueForm(Form[DecisionBatch]):
    def __init__(self, workspace: Workspace, fact: Fact) -> None:
        self._workspace, self._fact = workspace, fact
        self._initial_texts = [
            value.text for value in filter_parsed_values(fact.values or fact.previous_values)
        ]
        value_field = Field("value", "Value", "; ".join(self._initial_texts), VALUE_HINT)
        super().__init__(f"{fact.subject}: {fact.attribute}", "Save", [value_field, REFERENCE_FIELD])

    def compute_preview(self, values: FormValues) -> Content:
        return join_lines(
            create_content(f"{claim.source}: ", MUTED)
            + create_content("; ".join(value.text for value in claim_values), limit=140)
            for claim in get_active_claims(self._fact)
            if (claim_values := filter_parsed_values(claim.values))
        )

    def submit_values(self, values: FormValues) -> DecisionBatch:
        # An unchanged field is not split, because a value can contain a semicolon.
        is_unchanged = values["value"] == "; ".join(self._initial_texts)
        value_texts = self._initial_texts if is_unchanged else split_list(values["value"], ";")
        choice = Choice.from_values(value_texts, values["reference"])
        return self._workspace.resolve(self._fact, choice, reject_stale=True)


class BulkForm(Form[DecisionBatch]):
    """Applies one choice to every fact that matches `fact_filter`. Submitting requires that the count is shown."""

    DEBOUNCE_SECONDS = 0

    def __init__(
        self, workspace: Workspace, fact_filter: Filter, sources: list[str], on_commit: Callable[[], None]
    ) -> None:
        """`on_commit` runs before the form closes. A dismissal callback could run after the next key."""
        self._workspace, self._fact_filter, self._on_commit = workspace, fact_filter, on_commit
        self._choices = {f"use {source}": Choice.from_source(source) for source in sources}
        self._choices |= {"both": Choice.from_all_sources(), "exclude": Choice.exclude()}
        self._previewed_counts: Counter[str] = Counter()
        fields = [Field("choice", "Decision", choices=[*self._choices])]
        super().__init__(f"Decide all: {format_filter(fact_filter)}", "Decide", fields)

    @cached_property
    def _facts(self) -> list[Fact]:
        """Read once for all choices; `Workspace.count_resolvable` would read a long queue again for each."""
        return self._workspace.facts(self._fact_filter)

    async def build_preview(self, values: FormValues) -> Content:
        self._previewed_counts.clear()
        self.show_message(create_content("Counting…", MUTED))
        return await super().build_preview(values)

    def compute_preview(self, values: FormValues) -> Content:
        choice = self._choices[values["choice"]]
        count = sum(choice.compute_outcome(fact) is not None for fact in self._facts)
        self._previewed_counts[values["choice"]] = count
        message = f"<Enter> decides [b]{format_count(count, 'fact')}[/]. One <z> undoes them all."
        if skipped_count := len(self._facts) - count:
            message += f"\nIt skips {format_count(skipped_count, 'fact')} with no value for this choice."
        return parse_markup(message)

    def action_submit(self) -> None:
        if self._previewed_counts[self.values["choice"]]:
            super().action_submit()

    def submit_values(self, values: FormValues) -> DecisionBatch:
        choice, count = self._choices[values["choice"]], self._previewed_counts[values["choice"]]
        with self._workspace.transaction():
            batch = self._workspace.resolve(self._fact_filter, choice, expected_count=count)
            # Inside the transaction, so that cancelling rolls it back.
            self.report_progress("Deciding", 1, 1)
        self._on_commit()
        return batch
