"""Schema migration runner."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from mioe_db import schema_version
from mioe_db.database import Database
from mioe_db.sql import Connection, quote_literal


def apply_migrations(
    database: Database, update_derived_data: Callable[[Connection], None] | None = None
) -> None:
    """Back up `database`, then apply pending migrations in one transaction, so a crash leaves a valid version.

    `update_derived_data` runs in the same transaction, after the last migration of an existing workspace.
    """
    with database.connect() as connection:
        applied_versions = schema_version.read_applied_versions(connection, database.path)
        pending = sorted(
            migration
            for migration in schema_version.list_migrations().items()
            if migration[0] not in applied_versions
        )
        if not pending:
            return
        if applied_versions:
            _back_up_database(connection, database.path.with_suffix(f".v{max(applied_versions)}.backup"))
        with database.open_transaction():
            for version, path in pending:
                connection.execute(path.read_text(encoding="utf-8"))
                connection.execute("INSERT INTO migrations VALUES (?, ?)", [version, path.stem])
            if applied_versions and update_derived_data:
                update_derived_data(connection)


def _back_up_database(connection: Connection, backup_path: Path) -> None:
    """Copy the database to `backup_path` through DuckDB. Closing another handle to the file would release its lock."""
    with TemporaryDirectory(dir=backup_path.parent, prefix=".backup-") as temporary_directory:
        temporary_path = Path(temporary_directory) / backup_path.name
        connection.execute(f"ATTACH {quote_literal(temporary_path)} AS backup")
        try:
            connection.execute("COPY FROM DATABASE workspace TO backup")
        finally:
            connection.execute("DETACH backup")
        temporary_path.replace(backup_path)
