"""Types and helper functions for the query modules."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from duckdb import DuckDBPyConnection as Connection
from duckdb import InvalidInputException

__all__ = [
    "Connection",
    "DatabaseError",
    "Parameters",
    "Row",
    "append_rows",
    "fetch_records",
    "fetch_scalar",
    "quote_literal",
    "stage_rows",
]

Row = tuple[Any, ...]
Parameters = Sequence[object] | Mapping[str, object]


class DatabaseError(Exception):
    """The workspace cannot be used. The message names the file, the cause and the remedy."""


def fetch_records(connection: Connection, sql: str, parameters: Parameters = ()) -> list[dict[str, Any]]:
    result = connection.execute(sql, parameters)
    column_names = [column[0] for column in result.description]
    return [dict(zip(column_names, row, strict=True)) for row in result.fetchall()]


def fetch_scalar(connection: Connection, sql: str, parameters: Parameters = ()) -> Any:
    """Return the first cell of the result, or None. For INSERT, UPDATE and DELETE, this is the row count."""
    rows = connection.execute(sql, parameters).fetchall()
    return rows[0][0] if rows else None


def stage_rows(connection: Connection, table: str, columns: Sequence[str], rows: Iterable[Row]) -> str:
    """Load `rows` into a temporary table that has `columns` of `table`, and return the temporary table's name."""
    staging_table = f"new_{table}"
    connection.execute(
        f"CREATE OR REPLACE TEMP TABLE {staging_table} AS SELECT {', '.join(columns)} FROM {table} LIMIT 0"
    )
    append_rows(connection, staging_table, rows)
    return staging_table


def append_rows(
    connection: Connection, table: str, rows: Iterable[Sequence[object]], columns: list[str] | None = None
) -> None:
    appender = connection.appender(table, columns=columns)
    try:
        appender.append_rows(rows)
    except InvalidInputException as error:
        raise DatabaseError(
            f"A row for table {table!r} has text that is not valid Unicode. Fix the source data.\n{error}"
        ) from error
    appender.flush()


def quote_literal(value: object) -> str:
    """Return `value` as an SQL string literal, for statements that do not accept parameters."""
    return "'" + str(value).replace("'", "''") + "'"
