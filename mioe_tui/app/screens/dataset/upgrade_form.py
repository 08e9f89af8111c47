"""The form that upgrades the templates and the class hierarchy of a workspace."""

from textual.content import Content

from mioe_curation import Workspace
from mioe_tui.app.styled_text import create_content
from mioe_tui.app.widgets.form import YES_NO, Field, Form, FormValues


class TemplateUpgradeForm(Form[Content]):
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        hint = "Split the templates anew, so that near-copies share a partition."
        fields = [Field("resplit", "Resplit", hint=hint, choices=YES_NO)]
        super().__init__("Upgrade the templates and the hierarchy", "Upgrade", fields)

    def compute_preview(self, values: FormValues) -> Content:
        return self._upgrade_workspace(values, dry_run=True)

    def submit_values(self, values: FormValues) -> Content:
        return self._upgrade_workspace(values, dry_run=False)

    def _upgrade_workspace(self, values: FormValues, dry_run: bool) -> Content:
        templates = self._workspace.upgrade_templates(dry_run=dry_run, resplit=values["resplit"] == "yes")
        hierarchy = self._workspace.upgrade_hierarchy(dry_run=dry_run)
        return create_content(f"{templates.format_summary(dry_run)} {hierarchy.format_summary(dry_run)}")
