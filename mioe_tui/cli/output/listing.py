"""Terminal output for a listing of stored studies or modulations."""

from mioe_tui.cli.output.console import print_json, print_table, stderr, stdout
from mioe_tui.formatting import escape_text
from mioe_tui.operations.listing import Listing


def print_listing(listing: Listing, json: bool, empty_message: str) -> None:
    """Print the rows of `listing` to stdout, and the first line of each error to stderr."""
    for error in listing.errors:
        stderr.print(escape_text(str(error).partition("\n")[0], "yellow"))
    if json:
        print_json(listing.rows)
    elif listing.rows:
        print_table(listing.rows, list(listing.rows[0]))
    else:
        stdout.print(empty_message)
