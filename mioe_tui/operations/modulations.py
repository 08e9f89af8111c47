"""Modulation operations in a workspace, for both the command line and the app.

Names that import torch or DuckDB are accessed through their packages, so that they load on first use.
"""

from pathlib import Path

import mioe_curation
import mioe_engine.modulation
from mioe_curation.hierarchy import distances
from mioe_curation.paths import WorkspacePaths
from mioe_engine.config.study import Study
from mioe_engine.core.events import ProgressCallback
from mioe_engine.core.types import Row
from mioe_engine.modulation import Modulation, ModulationResults, list_modulations, open_modulation
from mioe_ontologies.dataset import AXIOMS, Axiom, read_manifest
from mioe_tui.operations.listing import Listing, build_listing
from mioe_tui.operations.studies import resolve_dataset


def run_workspace_modulation(
    workspace: Path, study: Study, modulation: Modulation, progress: ProgressCallback
) -> ModulationResults:
    """Run `modulation` with the class hierarchy and cached answers of `workspace`.

    The data also comes from `workspace`, unless `study.dataset` is set.
    """
    # These steps run first, so that invalid input fails before torch is imported.
    study = resolve_dataset(workspace, modulation.extend_study(study))
    class_distances = (
        _compute_class_distances(workspace, study.dataset) if study.dataset and not study.target else {}
    )
    paths = WorkspacePaths(workspace)
    return mioe_engine.modulation.run_modulation(
        study, modulation, paths.modulations, progress, distances=class_distances, studies=paths.studies
    )


def list_modulation_summaries(workspace: Path) -> Listing:
    """Return one row per modulation in `workspace`, the latest first."""
    return build_listing(list_modulations(WorkspacePaths(workspace).modulations), _read_modulation_summary)


def _read_modulation_summary(directory: Path) -> Row:
    record = open_modulation(directory).record
    return {
        "id": record.id,
        "created": record.created.isoformat(timespec="minutes"),
        "model": record.model.name,
        "concept": record.settings["concept"],
        "swept": len(record.concepts),
    }


def _compute_class_distances(workspace: Path, dataset: Path) -> dict[Axiom, dict[str, dict[str, int]]]:
    """Return the hierarchy distances between the classes of `dataset`. Without a workspace there is no hierarchy."""
    if not mioe_curation.Workspace.exists(workspace):
        return {}
    catalogue, dataset_classes = (
        mioe_curation.Workspace(workspace).load_catalogue(),
        read_manifest(dataset).classes,
    )
    return {
        axiom: distances(
            [entry for entry in catalogue.classes if entry.axiom == axiom],
            [entry.name for entry in dataset_classes if entry.axiom == axiom],
        )
        for axiom in AXIOMS
    }
