"""The directory layout of a workspace. Imports only `pathlib`, so callers need no database."""

from pathlib import Path

DEFAULT_WORKSPACE = Path("mioe-workspace")


class WorkspacePaths:
    """The paths inside the workspace directory `root`. None of them needs to exist.

    `mioe_db` derives the write-ahead log, the spill directory and migration backups from `database`.
    """

    def __init__(self, root: Path) -> None:
        self.root = root
        self.database = root / "workspace.duckdb"
        self.datasets = root / "datasets"
        self.studies = root / "studies"
        self.modulations = root / "modulations"
        self.runs = root / "runs"
        self.cache = root / "cache"

    def list_database_files(self) -> list[Path]:
        """Return the database file and its write-ahead log, where they exist."""
        return sorted(self.root.glob(f"{self.database.name}*"))
