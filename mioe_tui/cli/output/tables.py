"""The terminal renderer of an `AnalysisSpec`.

A table that is wider than the terminal loses its `low` columns, then the intervals of its `medium` columns. If it is
still too wide, it is split into several tables that repeat the `key` columns. Long text wraps.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby

from rich.table import Table
from rich.text import Text

from mioe_engine.analysis.site_labels import get_row_site
from mioe_engine.core.iteration import group_by, group_by_keys
from mioe_engine.core.types import ALL_SETTINGS, DEFAULT_SITE, POSITIONS, Row
from mioe_engine.presentation.study_columns import (
    INTERVAL_LEGEND,
    POSITION,
    SETTING_LEGEND,
    SITE_LEGEND,
    format_family_notice,
)
from mioe_engine.presentation.table_spec import SETTING, AnalysisSpec, ColumnSpec
from mioe_ontologies.common.text import format_count
from mioe_tui.cli.output.console import stdout
from mioe_tui.formatting import escape_text

_MIN_WRAP_WIDTH = 16
"""Text wraps at this width or more before a table counts as too wide."""


@dataclass(frozen=True)
class _Column:
    spec: ColumnSpec
    rows: Sequence[Row | None]
    """The source of each cell. None is an empty cell."""

    @cached_property
    def cells(self) -> list[Text]:
        return [
            escape_text(
                f"{self.spec.format_value(row)} {self.spec.format_interval(row)}".strip() if row else ""
            )
            for row in self.rows
        ]

    def measure_width(self) -> int:
        return max(cell.cell_len for cell in [escape_text(self.spec.title), *self.cells])

    @property
    def is_unused(self) -> bool:
        """Whether it is empty and optional. A score column that is not stays, to show that it is empty."""
        values = (self.spec.get_value(row) for row in self.rows if row)
        spec = self.spec
        is_optional = spec.format in ("text", "count") or spec.priority == "low" or bool(spec.explain_missing)
        return is_optional and all(value in (None, []) for value in values)


def print_analysis(spec: AnalysisSpec, rows: Sequence[Row]) -> None:
    """Print the tables of `rows`, followed by their legend."""
    if columns := print_tables(spec, rows):
        setting_legend = [SETTING_LEGEND] if spec.has_settings else []
        site_legend = "" if spec.pivot_positions else get_site_legend(rows)
        print_column_legend(columns, *setting_legend, site_legend, get_interval_legend(rows), spec.legend)


def print_tables(spec: AnalysisSpec, rows: Sequence[Row]) -> list[ColumnSpec]:
    """Print a table for each group of `rows`, and the rows' notes. Return the columns that were printed."""
    printed_columns = []
    for heading, table_rows in spec.group_rows(rows).items():
        if all(row.get("note") for row in table_rows):
            continue
        stdout.print(escape_text(heading, "bold"))
        visible_rows = table_rows[: spec.max_rows]
        for columns in _fit_columns(_build_columns(spec, visible_rows)):
            _print_table(columns)
            printed_columns += [column.spec for column in columns]
        if hidden_count := len(table_rows) - len(visible_rows):
            print_note(f"--json has {format_count(hidden_count, 'more row')}.\n")
    if not rows:
        stdout.print(escape_text(spec.empty_message))
    if spec.format_notice and (notice := spec.format_notice(rows)):
        stdout.print(escape_text(notice, "yellow"), "", sep="\n")
    _print_row_notes([row for row in rows if row.get("note")])
    return printed_columns


def print_column_legend(columns: Iterable[ColumnSpec], *extra_lines: str) -> None:
    """Print each distinct `help` of `columns`, then `extra_lines`. An ambiguous title is prefixed with its group."""
    lines = []
    documented = (column for column in columns if column.help)
    for title, same_title in group_by(documented, lambda column: column.title).items():
        by_help = group_by(same_title, lambda column: column.help)
        for help_text, (column, *_) in by_help.items():
            prefix = f"{column.group}, " if column.group and len(by_help) > 1 else ""
            lines.append(f"{prefix}{title}: {help_text}")
    if text := "\n".join(filter(None, [*lines, *extra_lines])):
        print_note(text)


def get_interval_legend(rows: Sequence[Row]) -> str:
    """Return the legend for bootstrap intervals, or an empty string if `rows` have none."""
    if not any(key.endswith("_low") for row in rows for key in row):
        return ""
    return f"{INTERVAL_LEGEND} {format_family_notice(rows)}".strip()


def get_site_legend(rows: Iterable[Row]) -> str:
    """Return the legend for site tags, or an empty string if `rows` have only the default site."""
    return (
        SITE_LEGEND if any("component" in row and get_row_site(row) != DEFAULT_SITE for row in rows) else ""
    )


def print_note(note: str) -> None:
    stdout.print(escape_text(note, "dim", keep_lines=True))


def _print_row_notes(rows: Sequence[Row]) -> None:
    for (axiom, note), note_rows in group_by_keys(rows, "axiom", "note").items():
        settings = " and ".join(dict.fromkeys(row["setting"] for row in note_rows if "setting" in row))
        stdout.print(escape_text(f"{', '.join(filter(None, [axiom, settings]))}: {note}", "yellow"))


def _build_columns(spec: AnalysisSpec, rows: Sequence[Row]) -> list[_Column]:
    if spec.pivot_settings:
        columns = _pivot_columns(
            spec.columns, rows, SETTING, {name: name.title() for name in ALL_SETTINGS}, "trial"
        )
    elif spec.pivot_positions:
        columns = _pivot_columns(spec.columns, rows, POSITION, {name: name for name in POSITIONS}, "series")
    else:
        columns = [_Column(column, rows) for column in spec.columns]
    return [column for column in columns if not column.is_unused]


def _pivot_columns(
    columns: Sequence[ColumnSpec],
    rows: Sequence[Row],
    pivot: ColumnSpec,
    titles: Mapping[str, str],
    identity_key: str,
) -> list[_Column]:
    """Repeat the columns after `pivot` for each of its values, which are the keys of `titles`.

    Rows are merged if they agree at `identity_key` and in the key columns before `pivot`.
    """
    split_index = columns.index(pivot)
    shared, repeated = columns[:split_index], columns[split_index + 1 :]

    def get_identity(row: Row) -> tuple[str | None, ...]:
        return row.get(identity_key), *(
            column.format_value(row) for column in shared if column.priority == "key"
        )

    merged = [{row[pivot.key]: row for row in group} for group in group_by(rows, get_identity).values()]
    # The last setting is `both` if the rows have it, and that row's validation score covers both settings.
    last_rows = [list(by_value.values())[-1] for by_value in merged]
    return [_Column(column, last_rows) for column in shared] + [
        _Column(replace(column, group=title), [by_value.get(value) for by_value in merged])
        for value, title in titles.items()
        if any(value in by_value for by_value in merged)
        for column in repeated
    ]


def _fit_columns(columns: list[_Column]) -> list[list[_Column]]:
    """Return the columns of one or more tables that each fit the terminal."""
    if _is_too_wide(columns):
        columns = [column for column in columns if column.spec.priority != "low"]
    if _is_too_wide(columns):
        columns = [
            replace(column, spec=replace(column.spec, interval_keys=()))
            if column.spec.priority == "medium"
            else column
            for column in columns
        ]
    if not _is_too_wide(columns):
        return [columns]
    key_columns = [column for column in columns if column.spec.priority == "key"]
    tables: list[list[_Column]] = []
    for group in _split_groups(column for column in columns if column.spec.priority != "key"):
        # A group stays in one table unless it is too wide by itself.
        for chunk in [[column] for column in group] if _is_too_wide(key_columns + group) else [group]:
            if tables and not _is_too_wide(tables[-1] + chunk):
                tables[-1] += chunk
            else:
                tables.append(key_columns + chunk)
    # A `medium` count, such as that of the seeds, does not justify a table of its own.
    tables = [
        table
        for table in tables
        if any(
            (column.spec.priority, column.spec.format) != ("medium", "count")
            for column in table[len(key_columns) :]
        )
    ]
    return tables or [key_columns]


def _split_groups(columns: Iterable[_Column]) -> list[list[_Column]]:
    """Split `columns` into runs with the same group. A column without a group is a run of its own."""
    return [list(run) for _, run in groupby(columns, lambda column: column.spec.group or id(column))]


def _is_too_wide(columns: Sequence[_Column]) -> bool:
    return sum(width + 1 for width in _allocate_widths(columns)) - 1 > stdout.width


def _allocate_widths(columns: Sequence[_Column]) -> list[int]:
    """Return each column's width, narrowing the widest text columns until the table fits the terminal."""
    widths: list[int] = []
    for group in _split_groups(columns):
        group_widths = [column.measure_width() for column in group]
        group_widths[0] += max(0, len(group[0].spec.group) - sum(group_widths) - len(group) + 1)
        widths += group_widths
    text_indices = [index for index, column in enumerate(columns) if not column.spec.is_numeric]
    for _ in range(sum(widths) + len(widths) - 1 - stdout.width):
        widest_index = max(text_indices, key=widths.__getitem__, default=None)
        if widest_index is None or widths[widest_index] <= _MIN_WRAP_WIDTH:
            break
        widths[widest_index] -= 1
    return widths


def _print_table(columns: Sequence[_Column]) -> None:
    """Print `columns` under their group headers. Controls are dimmed, unless every row is one."""
    widths = _allocate_widths(columns)
    table = Table(box=None, padding=(0, 1, 0, 0), pad_edge=False)
    for column, width in zip(columns, widths, strict=True):
        has_interval = any(column.spec.format_interval(row) for row in column.rows if row)
        is_right_aligned = column.spec.is_numeric and not has_interval
        table.add_column(
            escape_text(column.spec.title),
            width=width,
            justify="right" if is_right_aligned else "left",
            overflow="fold",
        )
    control_flags = [bool(row and row.get("is_control")) for row in columns[0].rows]
    cell_rows = zip(*(column.cells for column in columns), strict=True)
    for cells, is_control in zip(cell_rows, control_flags, strict=True):
        table.add_row(*cells, style="dim" if is_control and not all(control_flags) else "")
    if any(column.spec.group for column in columns):
        stdout.print(escape_text(_format_group_header(columns, widths), "bold"))
    stdout.print(table, "")


def _format_group_header(columns: Sequence[_Column], widths: Sequence[int]) -> str:
    """Return the group names, each extended by a rule to the width of its columns."""
    remaining_widths = iter(widths)
    spans = []
    for group in _split_groups(columns):
        width = sum(next(remaining_widths) + 1 for _ in group) - 1
        name = group[0].spec.group
        spans.append(f"{name} ".ljust(width, "─")[:width] if name else " " * width)
    return " ".join(spans).rstrip()
