"""Schema version check. The version is the number of the last applied file in `migrations/`."""

from pathlib import Path

import duckdb

from mioe_db.sql import Connection, DatabaseError

MIGRATIONS = Path(__file__).with_name("migrations")


def list_migrations() -> dict[int, Path]:
    return {int(path.name.partition("_")[0]): path for path in MIGRATIONS.glob("*.sql")}


def read_applied_versions(connection: Connection, path: Path) -> set[int]:
    """Return the applied migration versions. Raise `DatabaseError` if `path` is not a supported workspace."""
    try:
        versions = {
            version
            for (version,) in connection.execute("SELECT version FROM workspace.migrations").fetchall()
        }
    except duckdb.CatalogException, duckdb.BinderException:
        raise DatabaseError(
            f"{path} is a DuckDB file, but not a mioe workspace. Specify another directory with -w."
        ) from None
    if max(versions, default=0) > (latest_version := max(list_migrations())):
        raise DatabaseError(
            f"{path} has format {max(versions)}, from a newer mioe; this release supports up to "
            f"{latest_version}. Upgrade mioe."
        )
    return versions
