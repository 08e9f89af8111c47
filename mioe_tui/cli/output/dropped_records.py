"""Text and JSON output of the records that a table source dropped."""

from dataclasses import asdict
from pathlib import Path
from typing import Any, get_args

from mioe_curation.importing import DroppedRecord, DroppedRecords
from mioe_curation.importing.source_removal import RecordKind
from mioe_tui.cli.output.console import print_line
from mioe_tui.import_formatting import MAX_LISTED_RECORDS, describe_dropped


def build_dropped_document(dropped: DroppedRecords, workspace_directory: Path) -> dict[str, Any]:
    return {
        "source": dropped.source,
        **{
            kind: [_build_record_row(record) for record in dropped.records if record.kind == kind]
            for kind in get_args(RecordKind)
        },
        "cleared": list(map(_build_record_row, dropped.cleared)),
        "removed": dropped.is_removed,
        "command": dropped.format_removal_command(workspace_directory)
        if dropped.is_removal_pending
        else None,
    }


def _build_record_row(record: DroppedRecord) -> dict[str, Any]:
    return {key: value for key, value in asdict(record).items() if value or key == "kept_by"}


def print_dropped(
    dropped: DroppedRecords, workspace_directory: Path, limit: int | None = MAX_LISTED_RECORDS
) -> None:
    for line in describe_dropped(dropped, limit):
        print_line(line)
    if dropped.is_removal_pending:
        print_line(f"To remove what {dropped.source} no longer has, run:")
        print_line(f"  {dropped.format_removal_command(workspace_directory)}")
