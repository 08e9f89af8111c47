"""Detects a name under which a table describes several different things."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Set
from functools import cached_property
from typing import Literal

from mioe_curation.comparison import compare
from mioe_curation.comparison_rules import ComparisonRules
from mioe_curation.sources.tables.column_parsing import Cell, Column, ParsedColumn
from mioe_curation.sources.tables.column_roles import find_role_columns
from mioe_curation.sources.tables.subject_lookup import SubjectKey
from mioe_ontologies.model import Attribute

_MAX_NOTE_LINES = 5

_LOCATION_NAME = re.compile(
    r"(?:.* )?(?:country|state|province|county|region|district|continent|city|town|location|located in)"
)
_SINGLE_VALUED_NAME = re.compile(
    r"(?:.* )?(?:capital|birth ?place|place of (?:birth|death)|born in|sex|gender|father|mother|mouth|symbol|id)"
)
_MULTI_VALUED_NAME = re.compile(
    r"(?:.* )?(?:language|genre|occupation|profession|cast|actor|starring|award|prize|member|member of|product"
    r"|platform|instrument|ingredient|material|colou?r|tag|topic|alias|neighbou?r|tributary|\w+[^su]s)"
)
_MULTI_LOCATION_CLASS = re.compile(
    r"(?:.* )?(?:river|lake|sea|ocean|bay|strait|canal|waterfall|mountain|range|desert|forest|island|park|region"
    r"|bridge|tunnel|road|route|trail|railway|line|wind|language|currency|dish|species|war|film|series|company)s?"
)
"""Classes whose members can have several locations."""


class TypedColumn:
    """A parsed column with its attribute, as the workspace defines it if it exists there."""

    def __init__(self, attribute: Attribute, column: Column, parsed_column: ParsedColumn) -> None:
        self.attribute, self.column, self.parsed_column = attribute, column, parsed_column
        self.is_numeric = attribute.type in ("date", "quantity")

    @cached_property
    def cardinality(self) -> Literal["single", "multiple", "unknown"]:
        attribute, name = self.attribute, self.attribute.name.lower()
        is_single = ComparisonRules.from_attribute(attribute).cardinality == "single"
        if attribute.cardinality:
            return "single" if is_single else "multiple"
        if _LOCATION_NAME.fullmatch(name):
            return "multiple" if _MULTI_LOCATION_CLASS.fullmatch(attribute.class_name.lower()) else "single"
        if attribute.pid:
            return "single" if is_single else "multiple"
        if is_single or _SINGLE_VALUED_NAME.fullmatch(name):
            return "single"
        has_lists = any(
            len(self.parsed_column.get_values(cell)) > 1 for cell in self.column.distinct_cells.values()
        )
        return "multiple" if has_lists or _MULTI_VALUED_NAME.fullmatch(name) else "unknown"

    def list_filled_cells(self, subject: str) -> list[Cell]:
        return list(filter(self.parsed_column.get_values, self.column.cells_by_subject.get(subject, ())))

    def count_distinct_values(self, cells: list[Cell]) -> int:
        """Return the number of distinct `cells`, or 1 if none conflicts with the first."""
        first_values, *other_values = dict.fromkeys(map(self.parsed_column.get_values, cells))
        has_conflict = any(
            compare(self.attribute.type, first_values, values).outcome == "conflict"
            for values in other_values
        )
        return len(other_values) + 1 if has_conflict else 1


def find_namesakes(columns: Iterable[TypedColumn], candidate_keys: Set[SubjectKey]) -> dict[SubjectKey, str]:
    """Return a note for each of `candidate_keys` whose rows cannot all describe one subject."""
    columns_by_class = defaultdict(list)
    repeated_keys: dict[SubjectKey, None] = {}
    for column in columns:
        class_key = column.attribute.axiom, column.attribute.class_name
        columns_by_class[class_key].append(column)
        repeated_keys |= {
            (*class_key, subject): None
            for subject, cells in column.column.cells_by_subject.items()
            if len(cells) > 1 and column.cardinality != "multiple"
        }
    return {
        key: note
        for key in repeated_keys
        if key in candidate_keys
        for note in _iter_conflict_notes(columns_by_class[key[:2]], key[2])
    }


def _iter_conflict_notes(columns: list[TypedColumn], subject: str) -> Iterator[str]:
    """Yield a note if the single-valued attributes that differ outnumber the dates and quantities that agree."""
    single_valued_cells: dict[str, list[Cell]] = {}
    unknown_cells: dict[str, list[Cell]] = {}
    agreeing_cells: list[list[Cell]] = []
    for column in columns:
        if column.cardinality == "multiple" or not (cells := column.list_filled_cells(subject)):
            continue
        distinct_count = column.count_distinct_values(cells)
        if distinct_count == 1:
            agreeing_cells += [cells] if column.is_numeric else []
        elif column.cardinality == "single":
            single_valued_cells[column.attribute.name] = cells
        elif distinct_count == len(cells):  # The cross product of two lists repeats their values.
            unknown_cells[column.attribute.name] = cells
    if not (cells_by_attribute := single_valued_cells | unknown_cells):
        return
    first_cell, *other_cells = cells = next(iter(cells_by_attribute.values()))
    # In a wide table each row is a record. Elsewhere, repeating a name is the way to give several values.
    if all(cell.table is first_cell.table for cell in other_cells) and not (
        {"attribute", "value"} <= find_role_columns(first_cell.table.header).keys()
    ):
        conflict_count = len(single_valued_cells) + len(unknown_cells) // 2
        is_namesake = conflict_count > sum(len(cells) > 1 for cells in agreeing_cells)
    else:
        is_namesake = len(single_valued_cells) > max(1, len(agreeing_cells))
    if is_namesake:
        lines = ", ".join(str(cell.line_number) for cell in cells[:_MAX_NOTE_LINES])
        yield (
            f"{first_cell.table.location}, lines {lines}: {subject!r} was not imported, because its rows differ "
            f"in {' and '.join(cells_by_attribute)} and so appear to describe namesakes. Give each a distinct "
            "name. If they are one subject, give them one qid, or join the values in one cell with |."
        )
