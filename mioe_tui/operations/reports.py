"""Selection of a report's studies and modulations from a workspace, and writing the report."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from mioe_curation.paths import WorkspacePaths
from mioe_engine import Results, find_study, list_studies, open_study
from mioe_engine.core.events import ProgressCallback, ignore_progress
from mioe_engine.modulation import ModulationResults, find_modulation, list_modulations, open_modulation
from mioe_ontologies.errors import InputError, NotFoundError


@dataclass(frozen=True)
class ReportInputs:
    studies: Sequence[Results]
    modulations: Sequence[ModulationResults]


def select_report_inputs(
    workspace_directory: Path, study_names: Sequence[str] = (), modulation_names: Sequence[str] = ()
) -> ReportInputs:
    """Open the named studies and modulations, or with no names the latest of each kind.

    With only `study_names`, the latest modulation of each study's model is included.
    """
    paths = WorkspacePaths(workspace_directory)
    studies = [open_study(find_study(paths.studies, name)) for name in study_names]
    if modulation_names:
        modulations = [open_modulation(find_modulation(paths.modulations, name)) for name in modulation_names]
    elif studies:
        latest_by_model = _open_latest_modulations(paths.modulations)
        model_names = dict.fromkeys(study.record.model.name for study in studies)
        modulations = [latest_by_model[name] for name in model_names if name in latest_by_model]
    else:
        studies = [open_study(path) for path in list_studies(paths.studies)[:1]]
        modulations = [open_modulation(path) for path in list_modulations(paths.modulations)[:1]]
    if not studies and not modulations:
        raise NotFoundError(
            f"Workspace {workspace_directory} has no study or modulation to report. "
            "Run `mioe demo`, `mioe run` or `mioe modulate` first."
        )
    return ReportInputs(studies, modulations)


def _open_latest_modulations(modulations_directory: Path) -> dict[str, ModulationResults]:
    """Return the latest readable modulation of each model, by model name."""
    latest_by_model: dict[str, ModulationResults] = {}
    for path in list_modulations(modulations_directory):
        with suppress(InputError):
            modulation = open_modulation(path)
            latest_by_model.setdefault(modulation.record.model.name, modulation)
    return latest_by_model


def create_report(
    output_directory: Path, inputs: ReportInputs, progress: ProgressCallback = ignore_progress
) -> Path:
    """Write the report of `inputs` to `output_directory`, and return the path of its HTML page."""
    from mioe_engine.report import write_report  # matplotlib is slow to import.

    return write_report(output_directory, inputs.studies, inputs.modulations, progress)
