"""The imported versions of each table source, and the cells by which a file is compared with them."""

from collections.abc import Iterable

from mioe_db.sql import Connection, Row, append_rows, stage_rows

CURRENT_TABLE_CLAIMS = """(
    FROM claims WHERE id IN (
        SELECT max(id) FROM claims WHERE source IN (SELECT source FROM table_sources) GROUP BY fact_id, source
    ) AND values_json <> '[]'
)"""
"""A subquery for the current, non-empty claims of all table sources."""


def list_versions(connection: Connection) -> list[Row]:
    """Return (source, digest, path, position) rows, oldest first."""
    return connection.execute(
        "SELECT source, digest, path, position FROM table_sources ORDER BY position, rowid"
    ).fetchall()


def insert_versions(connection: Connection, rows: Iterable[Row]) -> None:
    append_rows(connection, "table_sources", rows, ["source", "digest", "path", "position"])


def delete_versions(connection: Connection, source: str) -> None:
    connection.execute("DELETE FROM table_sources WHERE source = ?", [source])


def count_claims(connection: Connection) -> dict[str, int]:
    """Return the number of facts for which each table source has a value."""
    return dict(
        connection.execute(f"SELECT source, count(*) FROM {CURRENT_TABLE_CLAIMS} GROUP BY source").fetchall()
    )


def read_cells(connection: Connection, subjects: Iterable[str]) -> list[Row]:
    """Return (source, subject, attribute, raw text) rows for the table claims on `subjects`, oldest first."""
    requested_table = stage_rows(connection, "facts", ("subject",), ((subject,) for subject in subjects))
    return connection.execute(f"""
        SELECT source, subject, attribute, raw
        FROM facts SEMI JOIN {requested_table} USING (subject) JOIN claims ON fact_id = facts.id
        WHERE source IN (SELECT source FROM table_sources) ORDER BY claims.id""").fetchall()
