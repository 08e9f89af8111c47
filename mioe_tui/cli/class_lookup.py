"""Resolves `--axiom` and `--classes` against a workspace. Separate from `options`, because it imports DuckDB."""

from mioe_curation import Workspace
from mioe_curation.export.selection import validate_axioms
from mioe_curation.types import ClassSummary
from mioe_ontologies.common.text import resolve_name, split_list
from mioe_ontologies.errors import InputError


def list_class_names(workspace: Workspace, axiom: str | None) -> set[str]:
    """Return the names of the classes of `axiom`, or of both axioms. An unknown `axiom` is an error."""
    axioms = validate_axioms([axiom] if axiom else None)
    return {name for class_axiom, name in workspace.get_filter_options().classes if class_axiom in axioms}


def resolve_class_names(
    workspace: Workspace, axiom: str | None, raw_names: str | None
) -> tuple[str, ...] | None:
    """Resolve `raw_names`, a comma-separated list or one name that contains a comma. Return None if it is empty.

    A mistyped axiom or class raises an error, instead of matching nothing.
    """
    valid_names = list_class_names(workspace, axiom)
    if raw_names and raw_names.casefold() in map(str.casefold, valid_names):
        return (resolve_name(raw_names, valid_names),)
    return tuple(resolve_name(name, valid_names) for name in split_list(raw_names)) or None


def find_class(workspace: Workspace, axiom: str | None, raw_name: str) -> ClassSummary:
    name = resolve_name(raw_name, list_class_names(workspace, axiom))
    matches = [
        summary
        for summary in workspace.list_classes()
        if summary.name == name and axiom in (None, summary.axiom)
    ]
    if len(matches) != 1:
        raise InputError(f"Class {raw_name!r} is ambiguous. Add --axiom instance_of or --axiom subclass_of.")
    return matches[0]
