"""The form that writes a report of the open studies and modulation."""

from collections.abc import Sequence

from textual.content import Content
from textual.style import Style

from mioe_engine.analysis.results import Results
from mioe_engine.modulation import ModulationResults
from mioe_tui.app.screens.results.formatting import get_result_kind
from mioe_tui.app.styled_text import MUTED, create_content, join_lines
from mioe_tui.app.widgets.form import Field, Form, FormValues, parse_path
from mioe_tui.app.widgets.inputs import PathSuggester
from mioe_tui.operations.reports import ReportInputs, create_report

_REPORT_CONTENTS = "A self-contained HTML page, LaTeX tables, CSV files and PDF figures."


class ReportForm(Form[Content]):
    def __init__(self, studies: Sequence[Results], modulation: ModulationResults | None) -> None:
        self._studies, self._modulations = studies, [modulation] if modulation else []
        hint = "A new or empty directory, or a previous report to replace."
        fields = [Field("output_directory", "Directory", "mioe-report", hint, suggester=PathSuggester())]
        inputs: list[Results | ModulationResults] = [*studies, *self._modulations]
        for results in inputs:
            label = f"{get_result_kind(results).title()} {results.id[:6]}"
            hint = f"Model: {results.record.model.name}."
            choices = {"yes": "include", "no": "exclude"}
            fields.append(Field(_get_field_name(results), label, "yes", hint, choices=choices))
        super().__init__("Write a report", "Write", fields)

    def compute_preview(self, values: FormValues) -> Content:
        return create_content(_REPORT_CONTENTS, MUTED)

    def submit_values(self, values: FormValues) -> Content:
        inputs = ReportInputs(
            [study for study in self._studies if values[_get_field_name(study)] == "yes"],
            [modulation for modulation in self._modulations if values[_get_field_name(modulation)] == "yes"],
        )
        page_path = create_report(
            parse_path(values["output_directory"]),
            inputs,
            lambda event: self.report_progress(event.label.capitalize(), event.done, event.total),
        ).absolute()
        page_link = create_content(page_path).stylize(Style(link=page_path.as_uri(), underline=True))
        return join_lines(
            [
                create_content("Wrote ", "bold $success") + page_link,
                "",
                create_content(_REPORT_CONTENTS, MUTED),
            ]
        )


def _get_field_name(results: Results | ModulationResults) -> str:
    return f"include-{id(results)}"
