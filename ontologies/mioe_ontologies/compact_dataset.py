"""A dataset as questions and the wordings that ask them. Each question and wording is stored once, not once per row.

Curation builds it in memory. A frozen dataset is this on disk, and an export is this expanded into rows.
"""

import gzip
import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import TypeAdapter
from pydantic_core import to_json

from mioe_ontologies.common.bounded_io import MEGABYTE, read_bytes
from mioe_ontologies.dataset import SPLITS, Axiom, DatasetClass, Manifest, Split, combine_hashes
from mioe_ontologies.errors import InputError

QUESTIONS_FILENAME = "questions.json.gz"
MAX_QUESTIONS_BYTES = 1024 * MEGABYTE


class Wording(NamedTuple):
    """A template with its markers resolved for one article and number."""

    template: str
    prefix: str = ""
    suffix: str = ""
    capitalizes_name: bool = False


type WordingSet = tuple[tuple[Split, int], ...]
"""The split and the wording index of each row of a question, in the order of `SPLITS`."""


class Question(NamedTuple):
    """One relation of one subject. It has one row for each entry of its wording set."""

    axiom: Axiom
    subject: str
    classes: tuple[str, ...]
    relation: str
    wording_set_index: int
    capitalized_subject: str = ""
    status: str = ""
    answers: tuple[str, ...] = ()
    answers_by_template: dict[str, tuple[str, ...]] | None = None
    """Replaces `answers` for the templates that ask for another unit."""


type RowSelection = Iterable[tuple[int, Iterable[int]]]
"""Indices of questions, each with indices into its wording set."""

type _Tables = tuple[list[Question], list[Wording], list[WordingSet]]


@dataclass(frozen=True)
class CompactDataset:
    manifest: Manifest
    questions: list[Question]
    wordings: list[Wording]
    wording_sets: list[WordingSet]

    @classmethod
    def from_tables(
        cls, classes: list[DatasetClass], provenance: dict[str, int], tables: _Tables
    ) -> CompactDataset:
        """Return the dataset of `tables`, with a manifest that has their hash and row counts."""
        questions, _, wording_sets = tables
        use_counts, row_counts = [0] * len(wording_sets), dict.fromkeys(SPLITS, 0)
        for question in questions:
            use_counts[question.wording_set_index] += 1
        for wording_set, use_count in zip(wording_sets, use_counts, strict=True):
            for split, _ in wording_set:
                row_counts[split] += use_count
        content_hash = _compute_hash(classes, to_json(tables))
        return cls(
            Manifest(hash=content_hash, classes=classes, rows=row_counts, provenance=provenance), *tables
        )

    @classmethod
    def from_directory(cls, directory: Path, manifest: Manifest) -> CompactDataset:
        """Read the frozen dataset in `directory`. Raise `InputError` if it differs from `manifest`."""
        content = read_bytes(directory / QUESTIONS_FILENAME, MAX_QUESTIONS_BYTES)
        error = InputError(
            f"The frozen dataset {directory} changed after it was written. Delete the directory and rerun the "
            "command. To edit a dataset, write one with `mioe export`."
        )
        if _compute_hash(manifest.classes, content) != manifest.hash:
            raise error
        try:
            return cls(manifest, *TypeAdapter[_Tables](_Tables).validate_json(content))
        except ValueError as cause:
            raise error from cause

    def write_questions(self, directory: Path) -> None:
        content = to_json((self.questions, self.wordings, self.wording_sets))
        (directory / QUESTIONS_FILENAME).write_bytes(gzip.compress(content, compresslevel=3, mtime=0))

    def verify_hash(self) -> str:
        """Return the content hash, which was checked when the dataset was read."""
        return self.manifest.hash

    def build_rows(self, selection: RowSelection) -> list[dict[str, Any]]:
        """Return the selected rows, with the keys that a study reads. Rows of one question share their lists."""
        rows, wordings = [], self.wordings
        for question_index, entry_indices in selection:
            question = self.questions[question_index]
            axiom, subject, relation = question.axiom, question.subject, question.relation
            wording_set, overrides = (
                self.wording_sets[question.wording_set_index],
                question.answers_by_template,
            )
            classes, answers = list(question.classes), list(question.answers)
            for entry_index in entry_indices:
                split, wording_index = wording_set[entry_index]
                template, prefix, suffix, capitalizes_name = wordings[wording_index]
                name = question.capitalized_subject if capitalizes_name else subject
                rows.append(
                    {
                        "axiom": axiom,
                        "subject": subject,
                        "classes": classes,
                        "relation": relation,
                        "template": template,
                        "prompt": f"{prefix}{name}{suffix}",
                        "span": [len(prefix), len(prefix) + len(subject)],
                        "answers": list(overrides.get(template, answers)) if overrides else answers,
                        "split": split,
                    }
                )
        return rows


def is_frozen_dataset(directory: Path) -> bool:
    return (directory / QUESTIONS_FILENAME).is_file()


def _compute_hash(classes: list[DatasetClass], content: bytes) -> str:
    return combine_hashes(classes, [hashlib.sha256(content).hexdigest()])
