"""Plain-text descriptions of table sources, aliases and dropped records, for the command line and the app."""

from collections import Counter
from collections.abc import Iterator, Sequence

from mioe_curation.importing import AliasJoin, DroppedRecord, DroppedRecords, ImportedTable
from mioe_tui.formatting import format_counts

MAX_LISTED_RECORDS = 12

_RECORD_KINDS = {"classes": "class", "attributes": "attribute", "subjects": "subject", "values": "value"}
_SUPPORTERS = {
    "decision": "a decision",
    "source": "another source",
    "catalogue": "the catalogue or a curator's edit",
}


def describe_table(table: ImportedTable) -> str:
    previous = f"{table.source} ({table.previous_path})" if table.previous_path else table.source
    description = {
        "new": f"is the new source {table.source}",
        "version": f"replaces the previous version of {previous}",
        "unchanged": f"is the current version of {table.source}",
        "copy": f"has the same cells as {previous}, and counts as that source",
        "outdated": f"was not imported: it is older than the current version of {previous}. "
        f"To restore it, import it with --source {table.source}",
    }[table.status]
    return f"{table.path} {description}."


def describe_alias(join: AliasJoin) -> str:
    return (
        f"{join.alias!r} is another name of the {join.class_name} {join.subject!r}, and was imported as it."
    )


def describe_dropped(dropped: DroppedRecords, limit: int | None = MAX_LISTED_RECORDS) -> Iterator[str]:
    """Yield a heading and up to `limit` lines of each kind for the removable, kept and cleared records."""
    removable = [record for record in dropped.records if not record.kept_by]
    kept = [record for record in dropped.records if record.kept_by]
    for heading, records in (
        ("Removed from" if dropped.is_removed else "No longer in", removable),
        ("Kept, although no longer in", kept),
        ("Deleted from the cells of", dropped.cleared),
    ):
        if records:
            kind_counts = Counter[str](record.kind for record in records)
            counts = format_counts({kind: kind_counts[kind] for kind in _RECORD_KINDS})
            yield f"{heading} {dropped.source}: {counts}."
            yield from _describe_records(records, limit)


def _describe_records(records: Sequence[DroppedRecord], limit: int | None) -> Iterator[str]:
    for kind, noun in _RECORD_KINDS.items():
        records_of_kind = [record for record in records if record.kind == kind]
        for record in records_of_kind[:limit]:
            name = ", ".join(filter(None, (record.subject, record.attribute)))
            line = f"  {noun} {name} ({record.class_name})" if name else f"  {noun} {record.class_name}"
            if record.values:
                line += f": {' | '.join(record.values)}"
            yield f"{line}; supported by {_SUPPORTERS[record.kept_by]}" if record.kept_by else line
        if limit is not None and len(records_of_kind) > limit:
            yield f"  and {format_counts({kind: len(records_of_kind) - limit})} more"
