"""The structure of a report, shared by the HTML, LaTeX and CSV renderers. All text is unescaped."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from mioe_engine.core.iteration import group_by
from mioe_engine.core.types import Row
from mioe_engine.presentation.table_spec import ColumnSpec, split_column_groups

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

_MAX_INLINE_INTERVALS = 2


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    caption: str
    columns: Sequence[ColumnSpec]
    rows: Sequence[Row]
    """A row whose `muted` is true is gray, and one whose `strong` is true is bold."""
    group_key: str | None = None
    """The row key whose values split the rows into groups, each with a heading."""
    extra_csv_keys: Sequence[str] = ()
    """Row keys that only the CSV file contains."""
    is_collapsible: bool = False
    """Whether the HTML page collapses the table when it is long."""

    @property
    def row_groups(self) -> dict[str, list[Row]]:
        return group_by(self.rows, lambda row: row[self.group_key] if self.group_key else "")

    @property
    def column_spans(self) -> list[tuple[str, int]]:
        """Each group header with its column count. Empty if no column has a group."""
        spans = [(columns[0].group, len(columns)) for columns in split_column_groups(self.columns)]
        return spans if any(group for group, _ in spans) else []

    @property
    def has_stacked_intervals(self) -> bool:
        """Whether intervals go below their values, because there are too many to fit beside them."""
        return sum(bool(column.interval_keys) for column in self.columns) > _MAX_INLINE_INTERVALS

    @property
    def csv_keys(self) -> list[str]:
        group_keys = [self.group_key] if self.group_key else []
        column_keys = [key for column in self.columns for key in (column.key, *column.interval_keys)]
        return list(dict.fromkeys([*group_keys, *column_keys, *self.extra_csv_keys]))


@dataclass(frozen=True)
class Figure:
    name: str
    title: str
    caption: str
    height_inches: float
    """Every figure has the same width, `plotting.WIDTH_INCHES`."""
    draw: Callable[[Canvas], None]


@dataclass(frozen=True)
class CsvFile:
    """Rows that are too many to typeset, and are only written as CSV."""

    name: str
    title: str
    rows: Sequence[Row]

    @property
    def csv_keys(self) -> list[str]:
        return list(dict.fromkeys(key for row in self.rows for key in row))


@dataclass(frozen=True)
class Headline:
    label: str
    value: str
    interval: str
    text: str


@dataclass(frozen=True)
class Notice:
    """A warning, or the reason why a table or a value is missing."""

    text: str


Block = Table | Figure | CsvFile | Headline | Notice | str


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Chapter:
    """One study or modulation, or a comparison of several studies."""

    prefix: str
    """The prefix of its file names and labels."""
    kind: str
    title: str
    metadata: Sequence[str]
    introduction: Sequence[Block]
    sections: Sequence[Section]

    def iter_blocks(self) -> Iterator[Block]:
        yield from self.introduction
        for section in self.sections:
            yield from section.blocks


def collect_notices(rows: Iterable[Row]) -> list[Notice]:
    """Return a notice for each distinct `note` in `rows`."""
    return [Notice(note) for note in dict.fromkeys(row.get("note") for row in rows) if note]


def format_report_title(chapters: Sequence[Chapter]) -> str:
    """Return the model names of `chapters`. The comparison chapter has no metadata and no model."""
    return ", ".join(dict.fromkeys(chapter.title for chapter in chapters if chapter.metadata))
