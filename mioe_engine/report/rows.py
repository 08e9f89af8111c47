"""Grouping, filtering and pivoting of table rows."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from mioe_engine.core.iteration import group_by, group_by_keys
from mioe_engine.core.types import Row
from mioe_engine.presentation.table_spec import ColumnSpec


def group_by_key(rows: Iterable[Row], key: str) -> dict[Any, list[Row]]:
    return group_by(rows, lambda row: row[key])


def filter_rows(rows: Iterable[Row], **required_values: Any) -> list[Row]:
    return [row for row in rows if all(row[key] == value for key, value in required_values.items())]


def pivot_rows(rows: Iterable[Row], index_keys: Sequence[str], *pivot_keys: str) -> list[Row]:
    """Merge the rows with equal values at `index_keys`.

    The result has the first row's keys, and each row's keys prefixed with its values at `pivot_keys`, such as
    `entity_cause`.
    """
    return [
        group[0]
        | {"_".join([*(row[pivot] for pivot in pivot_keys), key]): row[key] for row in group for key in row}
        for group in group_by_keys(rows, *index_keys).values()
    ]


def pivot_column(column: ColumnSpec, prefix: str, **changes: Any) -> ColumnSpec:
    """Return `column` for the output of `pivot_rows`: its keys get `prefix`, and its group defaults to `prefix`."""
    interval_keys = tuple(f"{prefix}_{key}" for key in column.interval_keys)
    pivoted = replace(column, key=f"{prefix}_{column.key}", interval_keys=interval_keys, group=prefix.title())
    return replace(pivoted, compute_value=None, **changes)
