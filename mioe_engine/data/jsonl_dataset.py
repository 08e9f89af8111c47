"""An exported or handwritten dataset, indexed like a `CompactDataset`. Only sampled rows become Python objects."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mioe_engine.core.types import Row
from mioe_ontologies.compact_dataset import Question, RowSelection, Wording, WordingSet
from mioe_ontologies.dataset import (
    MANIFEST_FILENAME,
    Manifest,
    Split,
    get_split_path,
    read_split,
    verify_dataset,
)
from mioe_ontologies.errors import InputError

_LIST_COLUMNS = ("classes", "span", "answers")
_KEY_SEPARATOR = "\0"


class JsonlDataset:
    """The `splits` in `directory`. Its `questions` and `wordings` have only the fields that sampling reads."""

    def __init__(self, directory: Path, manifest: Manifest, splits: Sequence[Split]) -> None:
        self.manifest, self._directory = manifest, directory
        self._table = table = pa.concat_tables(self._read_complete_split(split) for split in splits)
        class_keys = pc.binary_join(table["classes"], _KEY_SEPARATOR)
        keys = pc.binary_join_element_wise(
            table["axiom"], table["subject"], table["relation"], class_keys, _KEY_SEPARATOR
        )
        question_codes = pc.index_in(keys, pc.unique(keys)).to_numpy()
        ends = np.cumsum(np.bincount(question_codes))
        self._row_indices = np.split(np.argsort(question_codes, kind="stable"), ends)[:-1]

        templates = pc.unique(table["template"])
        self.wordings = [Wording(template) for template in templates.to_pylist()]
        entry_codes = pc.index_in(table["template"], templates).to_numpy().astype(np.int64) * len(splits)
        entry_codes += pc.index_in(table["split"], pa.array(splits)).to_numpy()
        set_indices: dict[bytes, int] = {}
        first_rows = table.take(pa.array([indices[0] for indices in self._row_indices], pa.int64()))
        self.questions = [
            Question(
                row["axiom"],
                row["subject"],
                self._validate_classes(row),
                row["relation"],
                set_indices.setdefault(entry_codes[indices].tobytes(), len(set_indices)),
            )
            for row, indices in zip(first_rows.to_pylist(), self._row_indices, strict=True)
        ]
        self.wording_sets: list[WordingSet] = [
            tuple((splits[code % len(splits)], code // len(splits)) for code in memoryview(codes).cast("q"))
            for codes in set_indices
        ]

    def verify_hash(self) -> str:
        return verify_dataset(self._directory, self.manifest)

    def build_rows(self, selection: RowSelection) -> list[Row]:
        indices = [self._row_indices[question][entry] for question, entries in selection for entry in entries]
        rows: list[Row] = self._table.take(np.array(indices, np.int64)).to_pylist()
        for row in rows:
            self._validate_row(row)
        return rows

    def _read_complete_split(self, split: Split) -> pa.Table:
        """Read `split`, reject nulls, and add a `split` column."""
        table = read_split(self._directory, split).drop_columns("provenance")
        for name in table.column_names:
            if table[name].null_count or (name in _LIST_COLUMNS and pc.list_flatten(table[name]).null_count):
                raise InputError(
                    f"{get_split_path(self._directory, split)} has a row without {name!r}. Export the dataset again."
                )
        return table.append_column("split", pa.repeat(split, len(table)))

    @cached_property
    def _class_keys(self) -> set[tuple[str, str]]:
        return {(entry.axiom, entry.name) for entry in self.manifest.classes}

    def _validate_classes(self, row: Row) -> tuple[str, ...]:
        """Return the classes of `row`. Raise `InputError` if it has none, or one that the manifest does not list."""
        if not row["classes"]:
            self._validate_row(row)
        for name in row["classes"]:
            if (row["axiom"], name) not in self._class_keys:
                raise InputError(
                    f"{get_split_path(self._directory, row['split'])} has rows of the {row['axiom']} class {name!r}, "
                    f"which {MANIFEST_FILENAME} does not list. Export the dataset again; use --classes to restrict "
                    "a study."
                )
        return tuple(row["classes"])

    def _validate_row(self, row: Row) -> None:
        span = row["span"]
        if len(span) != 2 or not 0 <= span[0] < span[1] <= len(row["prompt"]) or not row["classes"]:
            problem = f"needs a class and a span inside the prompt (classes={row['classes']}, span={span})"
        elif row["prompt"][span[0] : span[1]].casefold() != row["subject"].casefold():
            problem = f"has span={span}, which does not contain its subject {row['subject']!r}"
        else:
            return
        raise InputError(
            f"{get_split_path(self._directory, row['split'])}: the row {row['prompt']!r} {problem}. "
            "Export the dataset again."
        )
