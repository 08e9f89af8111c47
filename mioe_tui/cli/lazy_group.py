"""The table of commands, and the group that imports a command's module only when that command is used."""

from importlib import import_module
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

from mioe_ontologies.common.garbage_collection import pause_garbage_collection

COMMAND_SUMMARIES = {
    "run": {
        "demo": "Run a small study from start to finish.",
        "run": "Run a study: filter, pair, fit and score.",
        "studies": "List the studies, the latest first.",
    },
    "results": {"results": "Show a study's Cause, Iso and Disentangle scores."},
    "analyse": {"analyse": "Analyse a study's stored outcomes."},
    "modulate": {
        "modulate": "Steer a model with α times a class vector, for a range of α.",
        "modulations": "List the stored modulations, or show one.",
    },
    "report": {"report": "Write an HTML report, with LaTeX, CSV and PDF files."},
    "workspace": {
        "init": "Create a workspace with the catalogue and its starter facts.",
        "classes": "List the classes, with their coverage and open conflicts.",
        "subjects": "List the subjects, with their splits.",
    },
    "export": {"export": "Export the dataset, a study's pairs or a trained method."},
    "importing": {
        "import": "Import ontologies, fact tables and other source files.",
        "schema-org": "Download and import the schema.org vocabulary.",
    },
    "sources": {"sources": "List the imported tables, and remove what they dropped."},
    "ontology": {
        "adopt": "Add classes of an imported ontology to the benchmark.",
        "ontology": "Browse the imported ontologies, and what they entail.",
    },
    "attributes": {"attributes": "List attributes, and change how their values are compared."},
    "templates": {"templates": "List and edit prompt templates."},
    "reconcile": {"reconcile": "Match subjects to Wikidata items, and attributes to properties."},
    "sync": {"sync": "Fetch subjects and values from Wikidata, Wikipedia and WordNet."},
    "infobox": {"infobox": "Parse a page's infoboxes and show their fields."},
    "review": {
        "facts": "List the curated attribute values.",
        "conflicts": "List the open conflicts, with each source's claim.",
        "resolve": "Record a decision on one or more facts.",
        "undo": "Undo the last decision or bulk decision.",
        "history": "Show every claim and decision on a fact, with the evidence.",
        "sample": "Import simulated conflicts, to practise review offline.",
    },
    "annotations": {
        "flag": "Flag facts with a note.",
        "unflag": "Clear the flags on facts.",
        "equivalences": "Declare that two values mean the same.",
    },
    "decisions": {"decisions": "Exchange decisions with other curators, as text logs."},
    "check": {"check": "Lint a catalogue or a workspace."},
}
"""By module of `mioe_tui.cli.commands`, then by command name: the first sentence of the command's help."""


@pause_garbage_collection()
def load_commands(module_name: str) -> dict[str, Any]:
    """Import `mioe_tui.cli.commands.<module_name>`, and return the commands of its `commands` by name."""
    parent = typer.Typer(add_completion=False, rich_markup_mode=None)
    parent.add_typer(import_module(f"mioe_tui.cli.commands.{module_name}").commands)
    return dict(typer.main.get_group(parent).commands)


class LazyGroup(TyperGroup):
    """Holds a placeholder in `commands` for each command until `get_command` imports its module.

    The placeholders are enough for `list_commands` and for suggestions after a mistyped name.
    """

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._loaded_modules: set[str] = set()
        for summaries in COMMAND_SUMMARIES.values():
            self.commands.update({name: TyperCommand(name) for name in summaries})

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        for module_name, summaries in COMMAND_SUMMARIES.items():
            if cmd_name in summaries and module_name not in self._loaded_modules:
                self.commands.update(load_commands(module_name))
                self._loaded_modules.add(module_name)
        return super().get_command(ctx, cmd_name)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([row for summaries in COMMAND_SUMMARIES.values() for row in summaries.items()])
