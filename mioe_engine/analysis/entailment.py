"""Entailment tables: whether the consequences of a class, which no method is trained on, follow a patch."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import product

import numpy as np

from mioe_engine.analysis.probe_outcomes import PROBE_SCORES, ProbeOutcomes, iter_probe_outcomes
from mioe_engine.analysis.statistics.regression import MIN_CLASSES, estimate_slopes
from mioe_engine.analysis.study_reader import StudyReader
from mioe_engine.core.iteration import group_by_keys
from mioe_engine.core.scores import factorize_keys, round_score
from mioe_engine.core.types import HeldOutPartition, Role, Row, Trial
from mioe_engine.data.probes import ProbeGenerator
from mioe_ontologies.dataset import Axiom

CLASS_TABLE_PROBES = ("class", "attribute", "consequences")

_ROLE_COLUMNS: dict[Role, str] = {"source": "reference_classes", "base": "base_classes"}
_PREDICTORS = ("distance", "similarity")
_SCORE_KEYS = (
    *(f"{score}{suffix}" for score in ("rate", "recovered") for suffix in ("", "_low", "_high")),
    *("valid_pairs", "pairs"),
)
_UNFINISHED_NOTE = "Some trials have no entailment scores yet. Rerun the study with --entailment to resume."
_NO_REGRESSION_NOTE = (
    f"Separating distance from similarity needs valid pairs of at least {MIN_CLASSES} classes at different distances "
    "in the taxonomy, with both hits and misses. Add classes with superclasses, or increase entailment_pairs."
)


def summarize_entailment(
    reader: StudyReader, part: HeldOutPartition = "test", trials: Iterable[Trial] | None = None
) -> list[Row]:
    """Return one row per configuration and `probe`, with `rate` and `recovered` and their 95% intervals.

    `rate` is the fraction of valid pairs on which the patched model prefers the entailed answer. There are no rows
    unless the study was run with `entailment`.
    """
    rows = []
    for prefix, outcomes in iter_probe_outcomes(reader, part, trials):
        for probe in PROBE_SCORES:
            scores = outcomes.estimate_scores(probe) if outcomes else dict.fromkeys(_SCORE_KEYS)
            note = (
                None
                if scores["valid_pairs"]
                else _explain_empty_score(reader, prefix["axiom"], probe, scores)
            )
            rows.append(prefix | {"probe": probe} | scores | {"note": note})
    return rows


def score_entailment_by_depth(
    reader: StudyReader, part: HeldOutPartition = "test", trials: Iterable[Trial] | None = None
) -> list[Row]:
    """Return the scores of `superclass` probes for each `depth`: the number of edges above the source's class."""
    return [
        prefix
        | {"probe": "superclass", "depth": int(depth)}
        | outcomes.estimate_scores("superclass", outcomes.get_column("depth") == depth)
        for prefix, outcomes in _iter_finished_outcomes(reader, part, trials)
        for depth in np.unique(outcomes.get_column("depth")[outcomes.get_column("probe") == "superclass"])
    ]


def score_entailment_by_class(
    reader: StudyReader, part: HeldOutPartition = "test", trials: Iterable[Trial] | None = None
) -> list[Row]:
    """Return a row for each class in each `role`, with the scores `class_rate`, `attribute_rate` and so on."""
    rows = []
    for prefix, outcomes in _iter_finished_outcomes(reader, part, trials):
        for role, column in _ROLE_COLUMNS.items():
            classes = outcomes.questions[column].to_pylist()
            for name in sorted({name for names in classes for name in names}, key=str.casefold):
                mask = np.array([name in names for names in classes])
                scores = {probe: outcomes.estimate_scores(probe, mask) for probe in CLASS_TABLE_PROBES}
                rows.append(prefix | {"role": role, "class": name} | _flatten_scores(scores))
    return rows


def pivot_probes(rows: Iterable[Row]) -> list[Row]:
    """Merge the `rows` of `summarize_entailment` into one for each configuration, with keys such as `class_rate`."""
    return [
        {key: value for key, value in group[0].items() if key not in (*_SCORE_KEYS, "probe", "note")}
        | _flatten_scores({row["probe"]: {key: row[key] for key in (*_SCORE_KEYS, "note")} for row in group})
        for group in group_by_keys(rows, "trial").values()
    ]


def regress_entailment_on_distance(
    reader: StudyReader, part: HeldOutPartition = "test", trials: Iterable[Trial] | None = None
) -> list[Row]:
    """Regress each pair's hits on the `distance` of its classes in the taxonomy, and the `similarity` of their vectors.

    A slope is the change in `rate` per standard deviation of `predictor`: `alone`, and `adjusted` for the other.
    """
    rows = []
    for (prefix, outcomes), probe in product(
        _iter_finished_outcomes(reader, part, trials), ("class", "consequences")
    ):
        similarities = np.asarray(outcomes.tables[0]["similarity"], np.float64)
        predictors = np.column_stack([outcomes.get_column("distance").astype(np.float64), similarities])
        indices, hits = outcomes.compute_pair_hits(probe, np.isfinite(predictors).all(axis=1))
        class_columns = (outcomes.get_column(column)[indices] for column in _ROLE_COLUMNS.values())
        classes = factorize_keys(names[0] for column in class_columns for names in column).reshape(2, -1).T
        predictors, rates = predictors[indices], hits.mean(axis=0)
        adjusted = estimate_slopes(predictors, rates, classes)
        shared: Row = {"valid_pairs": len(indices), "classes": len(np.unique(classes))}
        shared["correlation"] = None if adjusted is None else round_score(np.corrcoef(predictors.T)[0, 1])
        shared["note"] = _NO_REGRESSION_NOTE if adjusted is None else None
        for index, predictor in enumerate(_PREDICTORS):
            row = prefix | {"probe": probe, "predictor": predictor}
            alone = estimate_slopes(predictors[:, [index]], rates, classes)
            for key, slopes, slope_index in (("alone", alone, 0), ("adjusted", adjusted, index)):
                values = [None] * 3 if slopes is None else map(round_score, slopes[slope_index])
                row |= dict(zip((key, f"{key}_low", f"{key}_high"), values, strict=True))
            rows.append(row | shared)
    return rows


def list_entailment_examples(
    reader: StudyReader, part: HeldOutPartition = "test", trials: Iterable[Trial] | None = None
) -> list[Row]:
    """Return one row per seed and valid question, with its two answers and the clean and patched log-odds."""
    return [
        prefix | {"seed": seed} | question | outcome
        for prefix, outcomes in _iter_finished_outcomes(reader, part, trials)
        for seed, table in zip(prefix["seeds"], outcomes.tables, strict=True)
        for question, outcome in zip(outcomes.questions.to_pylist(), table.to_pylist(), strict=True)
        if question.pop("is_valid")
    ]


def _flatten_scores(scores_by_probe: Mapping[str, Row]) -> Row:
    return {
        f"{probe}_{key}": value for probe, scores in scores_by_probe.items() for key, value in scores.items()
    }


def _iter_finished_outcomes(
    reader: StudyReader, part: HeldOutPartition, trials: Iterable[Trial] | None
) -> Iterator[tuple[Row, ProbeOutcomes]]:
    return ((prefix, outcomes) for prefix, outcomes in iter_probe_outcomes(reader, part, trials) if outcomes)


def _explain_empty_score(reader: StudyReader, axiom: Axiom, probe: str, scores: Row) -> str:
    if scores["pairs"] is None:
        return _UNFINISHED_NOTE
    if scores["pairs"]:
        return (
            f"No {probe} probe is valid: the clean runs do not prefer the true answers. Use a larger model."
        )
    causes = ProbeGenerator(reader.record.classes, axiom).explain_missing(reader.classes[axiom])
    return " ".join([f"No pair has a {probe} probe.", *(causes[kind] for kind in causes if kind == probe)])
