"""`mioe import` and `mioe schema-org`."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import typer

from mioe_curation.importing import ImportReport, TableOptions, import_paths
from mioe_curation.importing.schema_org import LATEST_RELEASE_URL, import_schema_org
from mioe_tui.cli.options import JsonOption, WorkspaceOption, open_workspace
from mioe_tui.cli.output.console import print_json, print_line, stderr
from mioe_tui.cli.output.dropped_records import build_dropped_document, print_dropped
from mioe_tui.formatting import escape_text, format_counts
from mioe_tui.import_formatting import describe_alias, describe_table

commands = typer.Typer()

_MAX_PRINTED_LINES = 12


@commands.command("import")
def import_files(
    context: typer.Context,
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Files and directories.")],
    class_name: Annotated[
        str | None, typer.Option("--class", help="The default class of table rows.")
    ] = None,
    axiom: Annotated[
        Literal["instance_of", "subclass_of"] | None, typer.Option(help="The default axiom of table rows.")
    ] = None,
    day_first: Annotated[
        bool | None,
        typer.Option("--day-first/--month-first", help="The order of table dates such as 01/02/2024."),
    ] = None,
    decimal: Annotated[
        Literal["point", "comma"] | None, typer.Option(help="The decimal mark in tables.")
    ] = None,
    encoding: Annotated[
        str | None,
        typer.Option(
            help="The encoding of text tables, such as cp1250. Default: detect UTF-8, UTF-16 or cp1252."
        ),
    ] = None,
    source: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The table's source. An existing source is replaced by the table."),
    ] = None,
    new_version: Annotated[
        bool | None,
        typer.Option(
            "--new-version/--new-source",
            help="Whether a table that resembles a source replaces it, or is independent of it.",
        ),
    ] = None,
    prune: Annotated[
        bool, typer.Option("--prune", help="Remove what a table's new version dropped.")
    ] = False,
    as_json: JsonOption = False,
    workspace_option: WorkspaceOption = None,
) -> None:
    """Import ontologies, fact tables and other source files.

    The other formats are Wikidata JSON, label tables, wikitext, MediaWiki XML and RAVEL.
    """
    decimal_mark: Literal[".", ","] | None = None if decimal is None else "." if decimal == "point" else ","
    options = TableOptions(class_name, axiom, day_first, decimal_mark, encoding, source, new_version, prune)
    workspace = open_workspace(context, workspace_option)
    with stderr.status("Importing") as status:
        report = import_paths(
            workspace,
            paths,
            options,
            lambda stage, completed, total: status.update(f"{stage}: {completed:,}/{total:,}"),
        )
    _print_report(report, workspace.path, as_json)


@commands.command("schema-org")
def download_schema_org(
    context: typer.Context,
    url: Annotated[
        str | None,
        typer.Option(
            envvar="MIOE_SCHEMA_ORG_URL",
            help="The URL of a release or a mirror. Default: the latest release.",
        ),
    ] = None,
    as_json: JsonOption = False,
    workspace_option: WorkspaceOption = None,
) -> None:
    """Download and import the schema.org vocabulary."""
    workspace = open_workspace(context, workspace_option)
    _print_report(import_schema_org(workspace, url or LATEST_RELEASE_URL), workspace.path, as_json)


def _print_report(report: ImportReport, workspace_directory: Path, as_json: bool) -> None:
    added = {"ontologies": report.new_ontology_count, **asdict(report.stored)}
    tables = report.tables
    if as_json:
        skipped = [{"path": path, "reason": reason} for path, reason in report.skipped.items()]
        files = [{"path": file.path, "kind": file.kind, **file.counts} for file in report.files]
        print_json(
            {
                **report.counts,
                "added": added,
                "files": files,
                "skipped": skipped,
                "notes": report.notes,
                "sources": list(map(asdict, tables.sources)),
                "dropped": [
                    build_dropped_document(dropped, workspace_directory) for dropped in tables.dropped
                ],
                "aliases": [join._asdict() for join in tables.aliases],
            }
        )
        return

    ontology_files = [file for file in report.files if file.kind == "ontology"]
    for file in ontology_files:
        print_line(f"{file.path}: {_format_record_counts(file.counts)}")
    if len(ontology_files) < len(report.files):
        print_line(f"Read {_format_record_counts(report.counts)}.")
    _print_limited(list(map(describe_table, tables.sources)), print_line)
    _print_limited(list(map(describe_alias, tables.aliases)), print_line)
    reopened_count = added.pop("reopened")
    print_line(
        f"New: {_format_record_counts(added)}." if any(added.values()) else "The import added nothing new."
    )
    if reopened_count:
        print_line(f"Decisions reopened by changed evidence: {reopened_count:,}. See `mioe conflicts`.")
    for dropped in tables.dropped:
        print_dropped(dropped, workspace_directory)

    for notes in ([f"Skipped: {path} {reason}." for path, reason in report.skipped.items()], report.notes):
        _print_limited(notes, lambda note: stderr.print(escape_text(note)))
    if ontology_files:
        stderr.print(
            "Next: `mioe ontology classes` lists the classes; `mioe adopt CLASS...` adds them to the benchmark."
        )


def _print_limited(lines: list[str], print_text: Callable[[str], None]) -> None:
    for line in lines[:_MAX_PRINTED_LINES]:
        print_text(line)
    if len(lines) > _MAX_PRINTED_LINES:
        print_text(f"And {len(lines) - _MAX_PRINTED_LINES:,} more, which --json lists.")


def _format_record_counts(counts: dict[str, int]) -> str:
    return format_counts(counts).replace("_", " ")
