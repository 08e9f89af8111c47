"""The two kinds of stored results in a workspace, studies and modulations, as options for a picker."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mioe_curation.paths import WorkspacePaths
from mioe_engine.analysis.results import Results, open_study
from mioe_engine.modulation import ModulationResults, open_modulation
from mioe_engine.modulation.store import open_modulation_artifacts
from mioe_engine.storage.artifacts import ArtifactStore
from mioe_engine.storage.study_store import open_study_artifacts
from mioe_ontologies.errors import InputError
from mioe_tui.app.widgets.picker import Option
from mioe_tui.formatting import format_timestamp


@dataclass(frozen=True)
class ResultSource:
    kind: str
    open_artifacts: Callable[[WorkspacePaths], ArtifactStore[Any]]
    open_results: Callable[[Path], Results | ModulationResults]
    label_key: str
    """The configuration key whose values distinguish one run from another in a picker."""

    def get_directory(self, workspace_directory: Path) -> Path:
        return self.open_artifacts(WorkspacePaths(workspace_directory)).root

    def list_paths(self, workspace_directory: Path) -> list[Path]:
        """Return the run directories, the latest first."""
        return self.open_artifacts(WorkspacePaths(workspace_directory)).list_paths()

    def list_options(self, workspace_directory: Path) -> list[Option[Any]]:
        """Return an option for each run, whose value is its opened results. Damaged runs are skipped."""
        options = []
        for path in self.list_paths(workspace_directory):
            with suppress(InputError):
                record = (results := self.open_results(path)).record
                values = ", ".join(record.settings.get(self.label_key, ()))
                label = f"{self.kind} {record.id[:6]}  {Path(record.model.name).name}  {values}"
                options.append(Option(results, label, format_timestamp(record.created)))
        return options


STUDY_SOURCE = ResultSource("study", lambda paths: open_study_artifacts(paths.studies), open_study, "method")
MODULATION_SOURCE = ResultSource(
    "modulation", lambda paths: open_modulation_artifacts(paths.modulations), open_modulation, "concept"
)
