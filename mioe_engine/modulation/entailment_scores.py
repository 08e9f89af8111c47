"""The rates of the entailment probes under steering, from stored rows. It does not import torch."""

from collections.abc import Iterable, Sequence

import pyarrow as pa

from mioe_engine.analysis.probe_outcomes import PROBE_SCORES, ProbeOutcomes
from mioe_engine.core.iteration import group_by_keys
from mioe_engine.core.scores import factorize_keys
from mioe_engine.core.types import Row
from mioe_engine.storage.entailment_store import OUTCOME_SCHEMA, QUESTION_SCHEMA


def summarize_questions(question_rows: Iterable[Row], keys: Sequence[str]) -> list[Row]:
    """Return a row for each combination of `keys` and each probe that has a question, with 95% intervals."""
    rows = []
    for values, group in group_by_keys(question_rows, *keys).items():
        # Each concept numbers its pairs from 0.
        pairs = factorize_keys((row["concept"], row["pair"]) for row in group)
        questions = [row | {"pair": pair} for row, pair in zip(group, pairs.tolist(), strict=True)]
        outcomes = ProbeOutcomes(
            "steering",
            pa.Table.from_pylist(questions, QUESTION_SCHEMA),
            [pa.Table.from_pylist(group, OUTCOME_SCHEMA)],
        )
        prefix = dict(zip(keys, values, strict=True)) | {"is_control": group[0]["direction"] == "random"}
        rows += [
            prefix | {"probe": probe} | scores
            for probe in PROBE_SCORES
            if (scores := outcomes.estimate_scores(probe))["pairs"]
        ]
    return rows
