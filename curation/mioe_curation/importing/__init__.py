"""Atomic import of files and directories in any supported format, and management of table sources."""

from mioe_curation.importing.importer import ImportedFile, ImportReport, import_paths
from mioe_curation.importing.schema_org import import_schema_org
from mioe_curation.importing.source_identity import AmbiguousSourceError
from mioe_curation.importing.source_removal import (
    DroppedRecord,
    DroppedRecords,
    TableSource,
    list_dropped,
    list_sources,
    prune_source,
    remove_source,
)
from mioe_curation.importing.table_import import ImportedTable
from mioe_curation.sources.tables.claims import TableOptions
from mioe_curation.sources.tables.subject_lookup import AliasJoin

__all__ = [
    "AliasJoin",
    "AmbiguousSourceError",
    "DroppedRecord",
    "DroppedRecords",
    "ImportReport",
    "ImportedFile",
    "ImportedTable",
    "TableOptions",
    "TableSource",
    "import_paths",
    "import_schema_org",
    "list_dropped",
    "list_sources",
    "prune_source",
    "remove_source",
]
