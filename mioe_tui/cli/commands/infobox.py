"""`mioe infobox`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from mioe_curation.sources.wikipedia import Field, Infobox, read_infoboxes, read_pages
from mioe_tui.cli.options import JsonOption, WorkspaceOption
from mioe_tui.cli.output.console import print_json, print_table, stderr
from mioe_tui.formatting import escape_text

commands = typer.Typer()


@commands.command("infobox")
def show_infoboxes(
    file: Annotated[Path, typer.Argument(help="Wikitext, a saved API response or a MediaWiki XML export.")],
    as_json: JsonOption = False,
    _workspace_option: WorkspaceOption = None,
) -> None:
    """Parse a page's infoboxes and show their fields. Nothing is stored."""
    infoboxes = [
        (page.title, infobox) for page in read_pages(file) for infobox in read_infoboxes(page.wikitext)
    ]
    if as_json:
        print_json([_serialize_infobox(title, infobox) for title, infobox in infoboxes])
        return
    if not infoboxes:
        stderr.print(escape_text(f"{file} contains no infobox."))
    for title, infobox in infoboxes:
        rows = [
            {"field": name, "values": values}
            for name, field in infobox.fields.items()
            if (values := _format_field(field))
        ]
        heading = f"{title}: {infobox.template}"
        if rows:
            print_table(rows, ["field", "values"], heading)
        else:
            source = "Wikidata" if infobox.from_wikidata else "the template or Wikidata"
            stderr.print(
                escape_text(f"{heading} contains no values; any that it displays come from {source}.")
            )


def _serialize_infobox(title: str, infobox: Infobox) -> dict[str, Any]:
    return {
        "page": title,
        "template": infobox.template,
        "fields": {name: [entry.text for entry in field.entries] for name, field in infobox.fields.items()},
        "unparsed": infobox.unparsed,
        "from_wikidata": [name for name, field in infobox.fields.items() if field.from_wikidata],
        "box_from_wikidata": infobox.from_wikidata,
    }


def _format_field(field: Field) -> str:
    parts = [entry.text for entry in field.entries]
    if field.from_wikidata:
        parts.append("(from Wikidata)")
    if field.unparsed:
        parts.append(f"(unparsed: {' '.join(field.raw.split())[:80]})")
    return " | ".join(parts)
