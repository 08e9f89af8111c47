"""Entry point of `mioe`: global options, launching the app, and reporting input errors."""

import gc
import sys
from pathlib import Path
from typing import Annotated

import typer

from mioe_curation.paths import DEFAULT_WORKSPACE
from mioe_ontologies.errors import InputError
from mioe_tui.app import launch_app
from mioe_tui.cli.lazy_group import LazyGroup
from mioe_tui.cli.output.console import print_line, stderr
from mioe_tui.formatting import escape_text

_ALLOCATIONS_PER_COLLECTION = 20_000
_TENSOR_COMMANDS = ("demo", "run", "modulate")

app = typer.Typer(cls=LazyGroup, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.callback(invoke_without_command=True)
def handle_global_options(
    context: typer.Context,
    workspace_directory: Annotated[
        Path,
        typer.Option(
            "--workspace", "-w", envvar="MIOE_WORKSPACE", metavar="DIR", help="The workspace directory."
        ),
    ] = DEFAULT_WORKSPACE,
    show_version: Annotated[bool, typer.Option("--version", help="Show mioe's version and exit.")] = False,
) -> None:
    """Test whether a language model represents an ontology. `mioe` alone opens the app; start with `mioe demo`."""
    if show_version:
        from importlib.metadata import version  # Slow to import, and no other command needs it.

        print_line(f"mioe {version('mioe')}")
        raise typer.Exit
    context.obj = workspace_directory
    # At the default threshold, the garbage collector traverses a large workspace's records repeatedly.
    # Commands that allocate tensors keep the default, so that unreachable tensors are freed promptly.
    if context.invoked_subcommand not in _TENSOR_COMMANDS:
        gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    if context.invoked_subcommand is not None:
        return
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise InputError(
            "The app needs a terminal on stdin and stdout. `mioe --help` lists the commands for scripts."
        )
    launch_app(workspace_directory)


def main() -> None:
    try:
        app()
    except (InputError, OSError) as error:
        stderr.print(escape_text("Error: ", "bold red") + escape_text(error, keep_lines=True))
        sys.exit(1)
