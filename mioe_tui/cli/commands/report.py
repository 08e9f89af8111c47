"""The `report` command."""

from pathlib import Path
from typing import Annotated

import typer

from mioe_ontologies.common.text import split_list
from mioe_tui.cli.options import JsonOption, WorkspaceOption, create_option, get_workspace_directory
from mioe_tui.cli.output.console import print_json, print_line
from mioe_tui.cli.progress import progress_bars
from mioe_tui.operations.reports import create_report, select_report_inputs

commands = typer.Typer()


@commands.command("report")
def write_workspace_report(
    context: typer.Context,
    output_directory: Annotated[
        Path, typer.Argument(metavar="DIR", help="A new directory, or an existing report to replace.")
    ],
    study: Annotated[
        list[str] | None, create_option("ID", "Repeat it to compare studies. Default: the latest.")
    ] = None,
    modulation: Annotated[
        list[str] | None, create_option("ID", "May be repeated. Default: the latest.")
    ] = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write an HTML report, with LaTeX, CSV and PDF files."""
    inputs = select_report_inputs(
        get_workspace_directory(context, workspace), _split_names(study), _split_names(modulation)
    )
    with progress_bars() as progress:
        page_path = create_report(output_directory, inputs, progress)
    if as_json:
        print_json(
            {
                "folder": str(output_directory),
                "page": str(page_path),
                "studies": [results.id for results in inputs.studies],
                "modulations": [results.id for results in inputs.modulations],
            }
        )
        return
    print_line(f"Wrote {page_path}, with report.tex, tables and figures in the same directory.")


def _split_names(flag_values: list[str] | None) -> list[str]:
    """Split each of `flag_values` at commas, unless it is a directory, whose name may contain a comma."""
    return [
        name
        for value in flag_values or []
        for name in ([value] if Path(value).is_dir() else split_list(value) or [value])
    ]
