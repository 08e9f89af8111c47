"""Writes a dataset directory atomically."""

from pathlib import Path

from mioe_curation.export.card import format_card
from mioe_curation.export.croissant import format_croissant
from mioe_curation.export.jsonl import write_splits
from mioe_curation.export.overwrite_check import (
    CARD_FILENAME,
    CROISSANT_FILENAME,
    check_replaceable,
    get_file_stats,
    hash_manifest,
    is_complete_export,
)
from mioe_curation.export.parquet import write_parquet
from mioe_curation.export.release import Release, get_source_licence
from mioe_curation.export.selection import ExportOptions, ExportPreview, select_rows
from mioe_curation.types import ProgressCallback
from mioe_db.sql import Connection
from mioe_ontologies.common.atomic_write import recover_directory, write_directory_atomically
from mioe_ontologies.dataset import (
    MANIFEST_FILENAME,
    SPLITS,
    Manifest,
    combine_hashes,
    compute_checksum,
    get_split_path,
    hash_file,
    write_manifest,
)


def export_dataset(
    connection: Connection,
    output_directory: Path,
    options: ExportOptions,
    progress: ProgressCallback,
    release: Release,
) -> ExportPreview:
    """Write the rows that `options` selects to `output_directory`, which must be absent, empty or unedited."""
    output_directory = output_directory.resolve()
    recover_directory(output_directory, is_complete_export)
    file_stats = get_file_stats(output_directory)
    check_replaceable(output_directory)
    selection = select_rows(connection, options)
    preview = selection.build_preview()
    with write_directory_atomically(output_directory, replace=True) as temporary_directory:
        write_splits(connection, selection, temporary_directory, progress)
        _write_release_files(temporary_directory, selection.dataset.manifest, preview, release)
        progress("Exporting", sum(preview.rows.values()), sum(preview.rows.values()))
        if get_file_stats(output_directory) != file_stats:
            check_replaceable(output_directory)
    return preview


def _write_release_files(
    directory: Path, manifest: Manifest, preview: ExportPreview, release: Release
) -> None:
    """Add the Parquet copies, the card, the Croissant metadata and the manifest to the splits in `directory`."""
    for split in SPLITS:
        if preview.rows[split]:
            write_parquet(directory, split)
    split_hashes = {path.name: hash_file(path) for path in sorted(directory.iterdir())}
    content_hash = combine_hashes(
        preview.classes, (split_hashes[get_split_path(directory, split).name] for split in SPLITS)
    )
    documents = {
        CARD_FILENAME: format_card(preview, release, manifest.hash),
        CROISSANT_FILENAME: format_croissant(preview, release, split_hashes),
    }
    for filename, text in documents.items():
        (directory / filename).write_bytes(text.encode())
    manifest.checksum = compute_checksum(manifest.hash, content_hash)
    manifest.licences = {source: get_source_licence(source).text for source in preview.sources}
    manifest.files = split_hashes | {filename: hash_file(directory / filename) for filename in documents}
    manifest.files[MANIFEST_FILENAME] = hash_manifest(manifest.model_dump(mode="json"))
    write_manifest(directory, manifest)
