"""`mioe check`."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from mioe_curation import Workspace
from mioe_curation.store.split_assignment import count_leaking_templates
from mioe_ontologies.catalogue import load_catalogue
from mioe_ontologies.catalogue.releases import is_bundled
from mioe_ontologies.common.text import format_count
from mioe_ontologies.grammar.markers import is_inflected
from mioe_ontologies.lint import lint, list_unsplittable_relations
from mioe_ontologies.model import Catalogue
from mioe_ontologies.template_families import MIN_FAMILIES
from mioe_tui.cli.options import JsonOption, WorkspaceOption, get_workspace_directory
from mioe_tui.cli.output.console import print_json, stderr, stdout
from mioe_tui.formatting import escape_text

commands = typer.Typer()


@commands.command("check")
def check_catalogue(
    context: typer.Context,
    directory: Annotated[
        Path | None,
        typer.Argument(
            metavar="[DIR]",
            help="A directory of Turtle files, or a workspace. Default: your workspace, else the bundled catalogue.",
        ),
    ] = None,
    as_json: JsonOption = False,
    workspace_option: WorkspaceOption = None,
) -> None:
    """Lint a catalogue or a workspace.

    Report classes with too few subjects, duplicates, answer leaks, label collisions and missing templates.
    Warn if held-out templates share a family with training ones.
    """
    path = directory or get_workspace_directory(context, workspace_option)
    is_workspace = Workspace.exists(path) or (workspace_option and not directory)
    if is_workspace:
        name, catalogue = f"The workspace {path}", Workspace(path).load_catalogue_with_values()
    else:
        name, catalogue = str(directory or "The bundled catalogue"), load_catalogue(directory)
    findings = lint(catalogue, checks_bundled_templates=not is_workspace)
    if as_json:
        print_json([asdict(finding) for finding in findings])
    else:
        for finding in findings:
            heading = escape_text(f"{finding.rule}: {finding.axiom}, {finding.where}. ", "bold")
            stdout.print(heading + escape_text(finding.message), soft_wrap=True)
    size = f"{len(catalogue.classes):,} classes, {len(catalogue.subjects):,} subjects"
    result = f"Findings: {len(findings):,}." if findings else "Clean."
    (stderr if as_json else stdout).print(escape_text(f"{name}: {size}. {result}"), soft_wrap=True)
    for warning in _iter_warnings(catalogue, Workspace(path) if is_workspace else None):
        stderr.print(escape_text(warning), soft_wrap=True)
    if findings:
        raise typer.Exit(1)


def _iter_warnings(catalogue: Catalogue, workspace: Workspace | None) -> Iterator[str]:
    """Yield the defects that are not findings, because a published workspace must be able to keep them and pass."""
    if relations := list_unsplittable_relations(catalogue):
        class_name, relation = relations[0]
        yield (
            f"Fewer than {MIN_FAMILIES} template families: {format_count(len(relations), 'relation')}, such as "
            f"{relation!r} of {class_name!r}. Context needs held-out families, so add templates with other text "
            "after the subject."
        )
    if workspace is None:
        return
    bundled_texts = [template.text for template in catalogue.templates if is_bundled(template)]
    if bundled_texts and not any(map(is_inflected, bundled_texts)):
        yield "Its templates give subjects no article. `mioe templates upgrade` replaces them."
    with workspace.connect() as connection:
        leaking_count, held_out_count = count_leaking_templates(connection)
    if leaking_count:
        yield (
            f"{leaking_count:,} of its {held_out_count:,} held-out templates share a family with a training template. "
            "`mioe templates upgrade --resplit` splits them by family."
        )
