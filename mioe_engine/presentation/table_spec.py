"""Column and analysis specifications, and the formatting of values and intervals. All text is unescaped."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Literal

from mioe_engine.core.types import SETTINGS, Row
from mioe_ontologies.common.text import resolve_name

Format = Literal["text", "code", "count", "score", "signed", "number", "general", "p_value"]

Priority = Literal["key", "high", "medium", "low"]
"""What a narrow display keeps of a column.

`key`: it identifies the row and is always visible. `high`: value and interval. `medium`: the value. `low`: nothing.
"""

Option = Literal["part", "trials", "by", "between", "others", "minimum", "concept", "measures"]
"""A keyword parameter of `AnalysisSpec.compute_rows`."""

Topic = Literal["Methods", "Layers", "Classes", "Checks", "Studies", "Modulation"]


def format_value(value: Any, format: Format = "score", *, typeset: bool = False) -> str:
    """Format `value`; None gives an empty string, never 0.

    With `typeset`, use a paper's notation: a Unicode minus sign, and no leading zero in a score.
    """
    if value is None:
        return ""
    match format:
        case "text" | "code" if isinstance(value, bool):
            return "yes" if value else "no"
        case "text" | "code":
            return ", ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
        case "count":
            return f"{value:,.0f}"
        case "number" | "general":
            text = f"{value:z.2f}" if format == "number" else f"{value:zg}"
            return text.replace("-", "−") if typeset else text
        case "p_value" if value < 0.001:
            text = "< 0.001"
        case _:
            text = f"{value:+z.3f}" if format == "signed" else f"{value:z.3f}"
    return typeset_number(text) if typeset else text


def format_interval(
    low: float | None, high: float | None, format: Format = "score", *, typeset: bool = False
) -> str:
    """Return `[.412, .530]`, or an empty string if a bound is None or `low` equals `high`."""
    if low is None or high is None or low == high:
        return ""
    bounds = (_strip_leading_zero(format_value(bound, format, typeset=typeset)) for bound in (low, high))
    return f"[{', '.join(bounds)}]"


def typeset_number(text: str) -> str:
    """Remove the leading zero from `text`, and use the Unicode minus sign."""
    return _strip_leading_zero(text).replace("-", "−")


def _strip_leading_zero(text: str) -> str:
    return re.sub(r"\b0\.", ".", text)


@dataclass(frozen=True)
class ColumnSpec:
    key: str
    title: str
    format: Format = "text"
    group: str = ""
    """A header that spans adjacent columns with the same `group`."""
    interval_keys: tuple[str, ...] = ()
    """The row keys of the interval's lower and upper bound."""
    help: str = ""
    """A sentence that defines the column."""
    priority: Priority = "high"
    compute_value: Callable[[Row], Any] | None = None
    """Derives the displayed value from a row. Default: the row's value at `key`."""
    explain_missing: Callable[[Row], str] | None = None
    """Returns the text of a cell without a value. The command line omits such a column if no row has a value."""

    @property
    def is_numeric(self) -> bool:
        return self.format not in ("text", "code")

    def get_value(self, row: Row) -> Any:
        return self.compute_value(row) if self.compute_value else row.get(self.key)

    def format_value(self, row: Row, *, typeset: bool = False) -> str:
        if (value := self.get_value(row)) is None and self.explain_missing:
            return self.explain_missing(row)
        return format_value(value, self.format, typeset=typeset)

    def format_interval(self, row: Row, *, typeset: bool = False) -> str:
        low, high = map(row.get, self.interval_keys) if self.interval_keys else (None, None)
        return format_interval(low, high, self.format, typeset=typeset)


def create_interval_column(key: str, title: str, format: Format = "score", **fields: Any) -> ColumnSpec:
    """Create a column whose interval bounds are at `{key}_low` and `{key}_high`."""
    return ColumnSpec(key, title, format, interval_keys=(f"{key}_low", f"{key}_high"), **fields)


def split_column_groups(columns: Iterable[ColumnSpec]) -> list[list[ColumnSpec]]:
    """Split `columns` into runs of adjacent columns with the same `group`."""
    return [list(run) for _, run in groupby(columns, lambda column: column.group)]


AXIOM = ColumnSpec("axiom", "Axiom", priority="key")
SETTING = ColumnSpec("setting", "Setting", priority="key")


@dataclass(frozen=True, kw_only=True)
class AnalysisSpec:
    """One table analysis, as the command line, the app and the report display it."""

    name: str
    """The NAME of `mioe analyse NAME` or `mioe modulations --show NAME`."""
    title: str
    """One or two words, for a tab or a table title."""
    description: str
    """One line of at most 60 characters, without a final period."""
    compute_rows: Callable[..., list[Row]]
    """Takes the results and `options` as keywords. Every row has an `axiom`; a `note` explains missing values."""
    columns: tuple[ColumnSpec, ...]
    topic: Topic = "Checks"
    """The group of tabs in the app."""
    options: frozenset[Option] = frozenset()
    group_by: tuple[ColumnSpec, ...] = (AXIOM,)
    """Rows are split into one table for each combination of these columns' values."""
    sort_key: Callable[[Row], Any] | None = None
    """The display order within a table. JSON output keeps the order of `compute_rows`."""
    max_rows: int | None = None
    """The number of rows of each table that the command line prints."""
    legend: str = ""
    """Text below the tables, in addition to the columns' `help`."""
    format_notice: Callable[[Sequence[Row]], str] | None = None
    """Returns a message about what the rows lack, or an empty string."""
    empty_message: str = "This analysis has no rows."
    omit_if_empty: bool = False
    """Whether a report leaves out the analysis when it has no rows, instead of showing `empty_message`."""
    settings: Sequence[str] = SETTINGS
    """The values of the `setting` column, if there is one."""
    pivot_settings: bool = False
    """Whether the command line repeats the columns after `SETTING` for each setting, side by side."""
    pivot_positions: bool = False
    """Whether it does so for the columns after the column `position` instead."""
    selected_only: bool = False
    """Whether `trials` defaults to the configurations selected on validation data, instead of all."""
    include_controls: bool = False
    """Whether `selected_only` also includes the controls."""

    @property
    def has_settings(self) -> bool:
        return any(column.key == SETTING.key for column in (*self.group_by, *self.columns))

    def get_rows(self, results: Any, **option_values: Any) -> list[Row]:
        """Call `compute_rows` with the `option_values` that are in `options` and are not None."""
        arguments = {
            name: value for name, value in option_values.items() if name in self.options and value is not None
        }
        return self.compute_rows(results, **arguments)

    def sort_rows(self, rows: Iterable[Row]) -> list[Row]:
        return sorted(rows, key=self.sort_key) if self.sort_key else list(rows)

    def group_rows(self, rows: Iterable[Row]) -> dict[str, list[Row]]:
        """Split `rows` by `group_by`, and return each table's sorted rows by its heading."""
        tables: dict[str, list[Row]] = {}
        for row in rows:
            values = [column.format_value(row) for column in self.group_by]
            heading = ": ".join(filter(None, [*values[:1], ", ".join(filter(None, values[1:]))]))
            tables.setdefault(heading, []).append(row)
        return {heading: self.sort_rows(table_rows) for heading, table_rows in tables.items()}


def index_by_name(*specs: AnalysisSpec) -> dict[str, AnalysisSpec]:
    return {spec.name: spec for spec in specs}


def get_analysis(registry: Mapping[str, AnalysisSpec], name: str) -> AnalysisSpec:
    """Return the entry of `registry` called `name`, ignoring case, or raise `NotFoundError`."""
    return registry[
        resolve_name(name, registry, "analysis", remedy=f"The analyses are {', '.join(registry)}.")
    ]
