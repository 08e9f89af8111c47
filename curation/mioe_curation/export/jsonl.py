"""Expands a selection into one JSONL file for each split."""

from contextlib import ExitStack
from pathlib import Path

from pydantic_core import to_json

from mioe_curation.export.selection import Selection
from mioe_curation.types import ProgressCallback
from mioe_db.queries import row_identifiers
from mioe_db.sql import Connection
from mioe_ontologies.dataset import SPLITS, get_split_path

_QUESTIONS_PER_UPDATE = 1000


def write_splits(
    connection: Connection, selection: Selection, directory: Path, progress: ProgressCallback
) -> None:
    """Write the rows of `selection`, with their Wikidata IDs and provenance, to `directory`."""
    dataset, written_count = selection.dataset, 0
    identifiers = row_identifiers.list_identifiers(
        connection,
        (
            (index, question.axiom, question.subject, question.relation, statement.class_name)
            for index, question in enumerate(dataset.questions)
            for statement in selection.statements[index]
        ),
    )
    with ExitStack() as stack:
        files = {split: stack.enter_context(get_split_path(directory, split).open("wb")) for split in SPLITS}
        for index, qid, pid, answer_qids, references in identifiers:
            if index % _QUESTIONS_PER_UPDATE == 0:
                progress("Exporting", written_count, sum(dataset.manifest.rows.values()))
            question, sources = dataset.questions[index], selection.list_sources(index)
            row_count = len(dataset.wording_sets[question.wording_set_index])
            for row in dataset.build_rows([(index, range(row_count))]):
                if not row[
                    "answers"
                ]:  # A context row has its template's source and credit, not its subject's.
                    sources = selection.template_credits[question.axiom, question.relation, row["template"]]
                record = {
                    "axiom": question.axiom,
                    "subject": question.subject,
                    "qid": qid,
                    "classes": question.classes,
                    "relation": question.relation,
                    "pid": pid,
                    "template": row["template"],
                    "prompt": row["prompt"],
                    "span": row["span"],
                    "answers": row["answers"],
                    "answer_qids": answer_qids,
                    "provenance": {"status": question.status, "sources": sources, "references": references},
                }
                files[row["split"]].write(to_json(record) + b"\n")
            written_count += row_count
