"""Scores on subgroups of the pairs: by attribute, and by each confounder."""

from collections.abc import Iterable, Sequence

import numpy as np

from mioe_engine.analysis.intervals import (
    bootstrap_configurations,
    bootstrap_graded_fields,
    build_estimate_fields,
    build_score_fields,
)
from mioe_engine.analysis.statistics.bootstrap import Term, bootstrap_statistics
from mioe_engine.analysis.statistics.design import Mask
from mioe_engine.analysis.study_reader import StudyReader
from mioe_engine.core.types import ALL_SETTINGS, ROLES, SCORES, SETTINGS, HeldOutPartition, Row, Score, Trial

SOURCE_VALUES = ("same", "different", "absent")


def score_by_name(
    reader: StudyReader, part: HeldOutPartition = "test", trials: Iterable[Trial] | None = None
) -> list[Row]:
    """Return the scores by whether the name of the base, and of the source, reveals its class."""
    subgroups = [
        ({"role": role, "reveals": is_revealed}, _build_mask(reader, f"{role}_reveals", is_revealed))
        for role in ROLES
        for is_revealed in (True, False)
    ]
    return _score_subgroups(reader, part, trials, subgroups, SCORES)


def score_by_shared_value(
    reader: StudyReader, part: HeldOutPartition = "test", trials: Iterable[Trial] | None = None
) -> list[Row]:
    """Return Iso by whether the source has the base's value of the attribute, another value, or none."""
    subgroups = [
        ({"source_value": value}, _build_mask(reader, "source_value", value)) for value in SOURCE_VALUES
    ]
    return _score_subgroups(reader, part, trials, subgroups, ["iso"])


def score_by_attribute(
    reader: StudyReader, part: HeldOutPartition = "test", trials: Iterable[Trial] | None = None
) -> list[Row]:
    """Return Iso for each attribute that has examples."""
    relations = np.array(
        [pair.base.relation if pair.base.kind == "iso" else "" for pair in reader.outcomes.pairs]
    )
    subgroups = [({"relation": name}, relations == name) for name in np.unique(relations).tolist() if name]
    return [row for row in _score_subgroups(reader, part, trials, subgroups, ["iso"]) if row["iso_examples"]]


def compute_iso_floor(
    reader: StudyReader, part: HeldOutPartition = "test", trials: Iterable[Trial] | None = None
) -> list[Row]:
    """Return Iso, the Iso that a nonsense name gets on the same pairs, and Iso without the pairs that it gets."""
    outcomes = reader.outcomes
    if all(pair.base.is_guessable is None for pair in outcomes.pairs):
        return []
    is_guessable = np.array([bool(pair.base.is_guessable) for pair in outcomes.pairs])
    configurations = reader.chosen(trials, controls=True)
    overall, informative = (
        bootstrap_configurations(reader, configurations, part, mask) for mask in (True, ~is_guessable)
    )
    rows = []
    for index, configuration in enumerate(configurations):
        design = outcomes.design[outcomes.build_scored_mask(reader.configurations[configuration], part)]
        floor_term = Term("floor", is_guessable[None, design.pair].astype(float))
        (floors,) = bootstrap_statistics(design, [[floor_term]]) if len(design) else [{}]
        for setting in ALL_SETTINGS:
            estimate = informative[index].get((setting, "iso"))
            rows.append(
                reader.build_row_prefix(configuration, part, setting)
                | build_score_fields(overall[index], setting, ["iso"])
                | build_estimate_fields("iso_floor", floors.get((setting, "iso")))
                | build_estimate_fields("unguessable_iso", estimate)
                | {"unguessable_examples": estimate.example_count if estimate else 0}
            )
    return rows


def _build_mask(reader: StudyReader, key: str, value: object) -> Mask:
    return np.array([confounders[key] == value for confounders in reader.pair_confounders.values()], bool)


def _score_subgroups(
    reader: StudyReader,
    part: HeldOutPartition,
    trials: Iterable[Trial] | None,
    subgroups: Sequence[tuple[Row, Mask]],
    scores: Sequence[Score],
) -> list[Row]:
    configurations = reader.chosen(trials, controls=True)
    results = [bootstrap_configurations(reader, configurations, part, mask) for _, mask in subgroups]
    contrasts = [(configuration,) for configuration in configurations]
    graded_results = [bootstrap_graded_fields(reader, contrasts, part, mask) for _, mask in subgroups]
    return [
        reader.build_row_prefix(configuration, part, setting)
        | subgroup_fields
        | build_score_fields(estimates[index], setting, scores)
        | graded[index][setting]
        for index, configuration in enumerate(configurations)
        for setting in SETTINGS
        for (subgroup_fields, _), estimates, graded in zip(subgroups, results, graded_results, strict=True)
    ]
