"""Previews the entailment probes of a workspace's classes."""

from mioe_curation import Workspace
from mioe_curation.types import ClassSummary
from mioe_engine.data.class_index import ClassIndex
from mioe_engine.data.probes import Probe, ProbeGenerator
from mioe_ontologies.errors import InputError


def preview_probes(
    workspace: Workspace, base: ClassSummary, source: ClassSummary
) -> tuple[tuple[Probe, ...], list[str]]:
    """Return the probes of a subject of `base` that is patched towards `source`, and why any kind is missing."""
    names = [base.name, source.name]
    for summary in (base, source):
        if not summary.subjects:
            raise InputError(
                f"Class {summary.name!r} has no subjects, so it has no probes. Add subjects first."
            )
    classes = workspace.preview_export([base.axiom], names).classes
    if not ClassIndex(classes, base.axiom).can_pair([base.name], [source.name]):
        raise InputError(
            f"Classes {base.name!r} and {source.name!r} overlap, so they are never paired. Choose another class."
        )
    generator = ProbeGenerator(classes, base.axiom)
    return generator.list_probes((base.name,), (source.name,)), list(
        generator.explain_missing(names).values()
    )
