"""The stored entailment outcomes of a configuration, averaged over the valid questions of each pair."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import get_args

import numpy as np
import pyarrow as pa

from mioe_engine.analysis.intervals import build_estimate_fields
from mioe_engine.analysis.statistics.bootstrap import Term, bootstrap_statistics
from mioe_engine.analysis.statistics.design import Design, Mask, sum_by_group
from mioe_engine.analysis.study_reader import StudyReader
from mioe_engine.core.scores import FloatArray, IndexArray, compute_template_weights, factorize_keys
from mioe_engine.core.types import ROLES, UNPATCHED_METHODS, HeldOutPartition, Row, Trial
from mioe_engine.data.probes import PROBE_KINDS
from mioe_engine.storage.entailment_store import EntailmentStore
from mioe_ontologies.errors import InputError

PROBE_SCORES = {
    "class": ("class",),
    "attribute": ("attribute",),
    "joint": ("class", "attribute"),
    "consequences": ("superclass", "disjoint", "domain"),
    "superclass": ("superclass",),
    "disjoint": ("disjoint",),
    "domain": ("domain",),
    "shared_superclass": ("shared_superclass",),
}
"""Each value of `probe` in a row of results, with the kinds of question that it is computed from."""

_SCORES_WITHOUT_GAP = ("joint", "shared_superclass")


class ProbeOutcomes:
    """A table of `questions`, and for each seed a table with the `hit` and `log_odds` of each question.

    `name` seeds the resampling of seeds. `is_exact` is for a method whose scores follow from validity.
    """

    def __init__(
        self, name: str, questions: pa.Table, tables: Sequence[pa.Table], is_exact: bool = False
    ) -> None:
        self._name, self.questions, self.tables, self._is_exact = name, questions, tables, is_exact
        self._rows, self._is_valid = map(self.get_column, ("pair", "is_valid"))
        self._kinds = np.array(list(map(PROBE_KINDS.index, self.get_column("probe"))), np.intp)
        self._hits, log_odds = (
            np.array([table[key].cast("double").to_numpy() for table in tables])
            for key in ("hit", "log_odds")
        )
        base, reference = map(self.get_column, ("base_log_odds", "reference_log_odds"))
        self._gaps = reference - base
        self._recovered_gaps = np.where(
            self.get_column("probe") == "attribute", reference - log_odds, log_odds - base
        )

    def get_column(self, name: str) -> np.ndarray:
        """Return the value of `name` for each question. An empty number is NaN."""
        return np.asarray(self.questions[name])

    def compute_pair_hits(self, probe: str, mask: Mask | bool = True) -> tuple[IndexArray, FloatArray]:
        """Return the first valid question of each pair within `mask`, and the pairs' mean hits, [seed, pair].

        A `joint` hit needs a hit on the class and on every fact.
        """
        indices, hits = self._average_by_pair(
            self._hits, self._select_questions(probe, mask & self._is_valid)
        )
        return indices, np.isclose(hits, 1).astype(np.float64) if probe == "joint" else hits

    def estimate_scores(self, probe: str, mask: Mask | bool = True) -> Row:
        """Return `rate` and `recovered` of `probe` over the questions in `mask`, with intervals and pair counts."""
        indices, hits = self.compute_pair_hits(probe, mask)
        rate = recovered = None
        if len(indices):
            values = (
                [hits] if probe in _SCORES_WITHOUT_GAP else [hits, self._linearize_recovered(probe, mask)]
            )
            statistics = [[Term(self._name, matrix)] for matrix in values]
            rate, *others = (
                replace(estimates["entity", "cause"], is_exact=self._is_exact)
                for estimates in bootstrap_statistics(self._design[indices], statistics)
            )
            recovered = replace(others[0], value_range="real") if others else None
        pair_count = len(np.unique(self._rows[self._select_questions(probe, mask)]))
        return (
            build_estimate_fields("rate", rate)
            | build_estimate_fields("recovered", recovered)
            | {"valid_pairs": len(indices), "pairs": pair_count}
        )

    @cached_property
    def _design(self) -> Design:
        """The questions as Cause pairs of the Entity setting with one template, since they have one prefix."""
        subjects, classes = (
            [value for role in ROLES for value in self.questions[f"{role}_{key}"].to_pylist()]
            for key in ("subject", "classes")
        )
        base, source = factorize_keys(zip(subjects, map(tuple, classes), strict=True)).reshape(2, -1)
        base_class, source_class = factorize_keys(map(tuple, classes)).reshape(2, -1)
        zeros = np.zeros_like(base)
        return Design(
            **dict.fromkeys(("setting", "kind", "relation", "template", "family"), zeros),
            pair=self._rows,
            is_test=zeros == 0,
            base=base,
            source=source,
            base_class=base_class,
            source_class=source_class,
        )

    def _linearize_recovered(self, probe: str, mask: Mask | bool) -> FloatArray:
        """Return a value for each seed and pair, whose mean is the ratio of the mean recovered gap to the mean gap.

        A mean of ratios would be dominated by the smallest gaps. By the delta method, these values have the ratio's
        variance too.
        """
        selected = self._select_questions(probe, mask & self._is_valid)
        _, recovered_gaps = self._average_by_pair(self._recovered_gaps, selected)
        _, gaps = self._average_by_pair(self._gaps[None], selected)
        ratio = recovered_gaps.mean() / gaps.mean()
        values: FloatArray = ratio + (recovered_gaps - ratio * gaps) / gaps.mean()
        return values

    def _select_questions(self, probe: str, mask: Mask | bool) -> Mask:
        """Return the questions of `probe` within `mask`. For `joint`, a pair must have one of each kind."""
        kinds = list(map(PROBE_KINDS.index, PROBE_SCORES[probe]))
        selected: Mask = np.isin(self._kinds, kinds) & mask
        for kind in kinds if probe == "joint" else ():
            selected &= np.isin(self._rows, self._rows[selected & (self._kinds == kind)])
        return selected

    def _average_by_pair(self, values: FloatArray, selected: Mask) -> tuple[IndexArray, FloatArray]:
        """Average the `selected` columns of `values` within each kind of each pair, then over its kinds."""
        rows = self._rows[selected]
        _, first_indices, pairs = np.unique(rows, return_index=True, return_inverse=True)
        weights = compute_template_weights(self._kinds[selected], pairs)
        means = sum_by_group(values[:, selected] * weights, pairs, len(first_indices))
        return np.flatnonzero(selected)[first_indices], means


def iter_probe_outcomes(
    reader: StudyReader, part: HeldOutPartition, trials: Iterable[Trial] | None
) -> Iterator[tuple[Row, ProbeOutcomes | None]]:
    """Yield the row prefix and outcomes of each configuration of `trials` that entailment was run for on `part`.

    The outcomes are None while one of its seeds is not scored.
    """
    if part not in get_args(HeldOutPartition):
        raise InputError(f"part must be 'test' or 'val', not {part!r}.")
    store = EntailmentStore(reader.path)
    set_ids = store.read_plan().get(part, {})
    for configuration in reader.list_configurations(trials):
        seed_trials, outcomes = reader.configurations[configuration], None
        if set_id := set_ids.get(seed_trials[0].name):
            if all(store.has_table(set_id, trial) for trial in seed_trials):
                tables = [store.read_table(set_id, trial) for trial in seed_trials]
                outcomes = ProbeOutcomes(
                    configuration.name,
                    store.read_table(set_id),
                    tables,
                    configuration.method in UNPATCHED_METHODS,
                )
            yield reader.describe_trial(configuration), outcomes
