"""Assigns roles to the columns of a fact table in long or wide format."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from mioe_curation.sources.tables.cell_parsing import is_comment_row, is_spreadsheet_error, strip_footnotes
from mioe_curation.sources.tables.column_names import COLUMN_NAMES_BY_ROLE
from mioe_curation.sources.tables.placeholders import split_values
from mioe_curation.sources.tables.reader import Table
from mioe_ontologies.errors import InputError

_TOTAL_LABEL = re.compile(r"(?:grand |sub)?totals?:?|sum:?", re.IGNORECASE)
_NUMERIC = re.compile(r"\W{0,2}\d")


class FactRow(NamedTuple):
    """The data of one row for one subject and class."""

    line_number: int
    subject: str
    class_name: str
    axiom: str
    qid: str
    wikipedia: str
    reference: str
    cells: list[tuple[str, str]]
    """(attribute, cell) pairs."""


def find_role_columns(header: Sequence[str]) -> dict[str, int]:
    matches = {
        role: [header.index(name) for name in names if name in header]
        for role, names in COLUMN_NAMES_BY_ROLE.items()
    }
    return {role: indices[0] for role, indices in matches.items() if indices}


def is_fact_header(header: Sequence[str], *, has_default_class: bool) -> bool:
    columns = find_role_columns(header)
    return "subject" in columns and (has_default_class or "class" in columns)


def _is_non_data_row(cells: list[str], is_incomplete: bool) -> bool:
    """Detect a totals row or an incomplete single-cell row. A subject named "Total" has non-numeric cells."""
    first_cell, *other_cells = filter(None, cells)
    if _TOTAL_LABEL.fullmatch(first_cell):
        other_cells = [cell for cell in other_cells if cell != first_cell]
        return is_incomplete or (bool(other_cells) and all(map(_NUMERIC.match, other_cells)))
    return is_incomplete and not other_cells


@dataclass(slots=True)
class TableLayout:
    table: Table
    notes: list[str]

    def iter_rows(self, class_name: str | None) -> Iterator[FactRow]:
        """Yield the data rows. `class_name` is the default for rows without a class."""
        table, columns = self.table, self._resolve_columns(has_default_class=class_name is not None)
        is_long_format = "attribute" in columns
        other_indices = [index for index in range(len(table.titles)) if index not in columns.values()]
        self._report_unused_columns(
            [index for index in other_indices if is_long_format or not table.titles[index]]
        )
        # In an all-uppercase header, AREA is not an acronym.
        titles = table.header if "".join(table.titles).isupper() else table.titles
        titles = [strip_footnotes(title) for title in titles]
        other_indices = [index for index in other_indices if titles[index]]
        role_indices = [
            columns.get(role) for role in ("subject", "class", "axiom", "qid", "wikipedia", "reference")
        ]
        footnoted_subjects = []
        for line_number, cells in table.rows:
            subject, class_cell, axiom, qid, title, reference = [
                "" if index is None else cells[index] for index in role_indices
            ]
            if (subject := strip_footnotes(raw_subject := subject)) != raw_subject:
                footnoted_subjects.append(raw_subject)
            class_names = split_values(class_cell) or ([class_name] if class_name else [])
            if is_long_format:
                attribute, value = cells[columns["attribute"]], cells[columns["value"]]
                attribute_cells = [(attribute, value)] if attribute or value else []
            else:
                attribute_cells = [(titles[index], cells[index]) for index in other_indices]
            has_subject = subject and not is_spreadsheet_error(subject)
            empty_role = "subject" if not has_subject else "class" if not class_names else None
            if is_long_format and attribute_cells and not attribute:
                empty_role = "attribute"
            # A label that is merged across the subject and class columns fills both.
            if is_comment_row(cells) or (
                (empty_role or class_cell in ("", subject))
                and _is_non_data_row(cells, empty_role is not None)
            ):
                excerpt = next(filter(None, cells))[:60]
                self.notes.append(f"{table.format_location(line_number)}: skipped a comment row: {excerpt}")
            elif empty_role:
                raise InputError(
                    f"{table.format_location(line_number)}: the {empty_role} is empty. "
                    "Fill it in, or delete the row."
                )
            else:
                for name in class_names:
                    yield FactRow(line_number, subject, name, axiom, qid, title, reference, attribute_cells)
        if footnoted_subjects:
            self.notes.append(
                f"{table.location}: removed footnote marks from subjects, such as {footnoted_subjects[0][:60]!r}."
            )

    def _report_unused_columns(self, indices: list[int]) -> None:
        """Add a note on unused columns. An unnamed first column is ignored as the row index of pandas or R."""
        table = self.table
        unused = [
            table.titles[index] or f"column {index + 1} (unnamed)"
            for index in indices
            if table.titles[index] or (index and any(cells[index] for _, cells in table.rows))
        ]
        if unused:
            self.notes.append(f"{table.location}: these columns are not used: {', '.join(unused)}.")

    def _resolve_columns(self, *, has_default_class: bool) -> dict[str, int]:
        header, location = self.table.header, self.table.location
        columns = find_role_columns(header)
        # With a default class, a "type" or "category" column is an attribute.
        if has_default_class and "class" in columns and header[columns["class"]] in ("type", "category"):
            del columns["class"]
        if "attribute" in header and "value" not in columns:
            raise InputError(
                f"{location} has an attribute column but no value column. Add a column named `value`."
            )
        if not {"attribute", "value"} <= columns.keys():
            columns = {role: index for role, index in columns.items() if role not in ("attribute", "value")}
        for index in columns.values():
            if header.count(header[index]) > 1:
                raise InputError(f"{location} has two columns named {header[index]}. Rename or delete one.")
        return columns
