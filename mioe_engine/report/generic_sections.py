"""Sections for the registered analyses that have no dedicated section."""

from collections.abc import Sequence

from mioe_engine.core.types import Row
from mioe_engine.presentation.table_spec import AnalysisSpec
from mioe_engine.report.document import Block, CsvFile, Notice, Section, Table, collect_notices

_MAX_TYPESET_ROWS = 200


def build_generic_section(spec: AnalysisSpec, rows: Sequence[Row]) -> Section:
    """Build the section `analysis-NAME`, with the notes of `rows` and one table."""
    name = f"analysis-{spec.name}"
    notices = [Notice(notice)] if spec.format_notice and (notice := spec.format_notice(rows)) else []
    return Section(
        name, spec.title, [*notices, *collect_notices(rows), build_generic_block(name, spec, rows)]
    )


def build_generic_block(name: str, spec: AnalysisSpec, rows: Sequence[Row]) -> Block:
    """Build the table `name` of `rows`. A very long table is only written as CSV."""
    data_file = CsvFile(name, spec.description, rows)
    if not rows:
        return Notice(spec.empty_message)
    if len(rows) > _MAX_TYPESET_ROWS:
        return data_file
    table_rows = [
        {column.key: column.get_value(row) for column in spec.columns}
        | row
        | {"heading": heading, "muted": row.get("is_control")}
        for heading, group in spec.group_rows(rows).items()
        for row in group
    ]
    definitions = dict.fromkeys(f"{column.title}: {column.help}" for column in spec.columns if column.help)
    return Table(
        name,
        spec.description,
        " ".join([*definitions, spec.legend]).strip(),
        spec.columns,
        table_rows,
        group_key="heading",
        extra_csv_keys=data_file.csv_keys,
        is_collapsible=True,
    )
