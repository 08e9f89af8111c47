"""Export of a study's pairs as JSONL, with RAVEL's field names."""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from mioe_engine.core.types import Pair, Row
from mioe_engine.storage.study_store import StudyRecord
from mioe_ontologies.common.atomic_write import write_directory_atomically
from mioe_ontologies.dataset import MANIFEST_FILENAME, SPLITS, get_split_path
from mioe_ontologies.errors import InputError


def validate_empty_directory(directory: Path, content_name: str) -> None:
    """Raise `InputError` unless `directory` is absent or empty. `content_name` says what it will contain."""
    if directory.exists() and (not directory.is_dir() or any(directory.iterdir())):
        raise InputError(
            f"{directory} is not an empty directory. Specify a new directory for the {content_name}."
        )


def export_pairs(record: StudyRecord, pairs: Sequence[Pair], output_directory: Path) -> dict[str, int]:
    """Write a manifest and one file per split to `output_directory`. Returns the pair count of each split."""
    validate_empty_directory(output_directory, "pairs")
    counts = Counter(pair.base.split for pair in pairs)
    pair_counts: dict[str, int] = {split: counts[split] for split in SPLITS}
    manifest = record.model_dump(
        mode="json", include={"id", "model", "dataset_hash", "provenance", "settings"}
    )
    with write_directory_atomically(output_directory) as temporary_directory:
        (temporary_directory / MANIFEST_FILENAME).write_text(
            json.dumps(manifest | {"pairs": pair_counts}, indent=1), encoding="utf-8"
        )
        for split in SPLITS:
            with get_split_path(temporary_directory, split).open("w", encoding="utf-8", newline="\n") as file:
                file.writelines(
                    json.dumps(_build_ravel_row(pair)) + "\n" for pair in pairs if pair.base.split == split
                )
    return pair_counts


def _build_ravel_row(pair: Pair) -> Row:
    """Convert `pair`. In RAVEL, `split` is the template and `inv_label` the expected answer after the patch."""
    base, source = pair.base, pair.source
    return {
        "input": base.text,
        "label": base.answer,
        "source_input": source.text,
        "source_label": source.answer,
        "inv_label": pair.target_text,
        "split": base.template,
        "source_split": source.template,
        "entity": base.subject,
        "source_entity": source.subject,
        "axiom": base.axiom,
        "kind": base.kind,
        "relation": base.relation,
        "span": base.span,
        "source_span": source.span,
        "classes": base.classes,
        "source_classes": source.classes,
        "accepted": pair.accepted,
    }
