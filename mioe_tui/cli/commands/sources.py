"""`mioe sources`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from mioe_curation.importing import DroppedRecords, list_dropped, list_sources, prune_source, remove_source
from mioe_ontologies.errors import InputError
from mioe_tui.cli.options import JsonOption, WorkspaceOption, open_workspace
from mioe_tui.cli.output.console import print_json, print_line, print_table, stderr
from mioe_tui.cli.output.dropped_records import build_dropped_document, print_dropped
from mioe_tui.import_formatting import MAX_LISTED_RECORDS

commands = typer.Typer()
subcommands = typer.Typer(
    help="List the imported tables, and remove what they dropped.", no_args_is_help=True
)
commands.add_typer(subcommands, name="sources")

SourceArgument = Annotated[str, typer.Argument(metavar="SOURCE", help="A source name, such as table:survey.")]


@subcommands.command("list")
def list_table_sources(
    context: typer.Context, as_json: JsonOption = False, workspace_option: WorkspaceOption = None
) -> None:
    """List the imported tables, with their files and the number of records that they dropped."""
    rows = [asdict(source) for source in list_sources(open_workspace(context, workspace_option))]
    if as_json:
        print_json(rows)
    elif rows:
        print_table(rows, ("name", "versions", "claims", "dropped", "path"))
    else:
        stderr.print("No table has been imported. Run `mioe import FILE`.")


@subcommands.command("prune")
def prune_table_source(
    context: typer.Context,
    source: SourceArgument,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List every record, and remove none.")] = False,
    as_json: JsonOption = False,
    workspace_option: WorkspaceOption = None,
) -> None:
    """Remove what a table's current version dropped, unless a decision or another source supports it."""
    workspace = open_workspace(context, workspace_option)
    dropped = (list_dropped if dry_run else prune_source)(workspace, source)
    _print_result(dropped, workspace.path, as_json)


@subcommands.command("remove")
def remove_table_source(
    context: typer.Context,
    source: SourceArgument,
    is_confirmed: Annotated[bool, typer.Option("--yes", help="Confirm the removal.")] = False,
    as_json: JsonOption = False,
    workspace_option: WorkspaceOption = None,
) -> None:
    """Remove a table and its records, except those that a decision or another source supports."""
    workspace = open_workspace(context, workspace_option)
    if not is_confirmed:
        raise InputError(f"`mioe undo` cannot restore the records of {source}. Add --yes to remove them.")
    _print_result(remove_source(workspace, source), workspace.path, as_json)


def _print_result(dropped: DroppedRecords, workspace_directory: Path, as_json: bool) -> None:
    if as_json:
        print_json(build_dropped_document(dropped, workspace_directory))
    elif dropped.records:
        print_dropped(dropped, workspace_directory, MAX_LISTED_RECORDS if dropped.is_removed else None)
    else:
        print_line(f"{dropped.source} has no dropped records.")
