"""The form that lists the imported tables, and removes one or what it dropped."""

from textual.content import Content

from mioe_curation import Workspace
from mioe_curation.importing import list_dropped, list_sources, prune_source, remove_source
from mioe_ontologies.errors import InputError
from mioe_tui.app.styled_text import MUTED, create_content, join_lines
from mioe_tui.app.widgets.form import Field, Form, FormValues
from mioe_tui.app.widgets.inputs import NameSuggester
from mioe_tui.formatting import format_counts
from mioe_tui.import_formatting import describe_dropped

_MAX_PREVIEW_LINES = 10
_MAX_REPORTED_RECORDS = 200


class SourcesForm(Form[Content]):
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._sources = workspace, list_sources(workspace)
        fields = [
            Field(
                "source",
                "Source",
                next((source.name for source in self._sources if source.dropped), ""),
                "An imported table. → completes a name.",
                suggester=NameSuggester([source.name for source in self._sources]),
            ),
            Field(
                "scope",
                "Remove",
                hint="Records that a decision or another source supports are kept. Undo restores nothing.",
                choices={"": "dropped records", "all": "the whole source"},
            ),
        ]
        super().__init__("Table sources", "Remove", fields)

    def compute_preview(self, values: FormValues) -> Content:
        name = values["source"].strip()
        lines = [
            f"{source.name}: {format_counts({'claims': source.claims, 'dropped records': source.dropped})}"
            for source in self._sources
            if name.lower() in source.name.lower()
        ]
        if not values["scope"] and any(source.name == name for source in self._sources):
            lines = list(describe_dropped(list_dropped(self._workspace, name), limit=2)) or lines
        return join_lines(
            create_content(line, MUTED, limit=120)
            for line in lines[:_MAX_PREVIEW_LINES] or ["No imported table matches."]
        )

    def submit_values(self, values: FormValues) -> Content:
        if not (name := values["source"].strip()):
            raise InputError("The source is empty. Enter the name of an imported table.")
        dropped = (remove_source if values["scope"] else prune_source)(self._workspace, name)
        lines = list(describe_dropped(dropped, _MAX_REPORTED_RECORDS))
        return join_lines(
            create_content(line, limit=600) for line in lines or [f"{dropped.source} has no dropped records."]
        )
