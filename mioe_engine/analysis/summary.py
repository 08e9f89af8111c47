"""Tables over configurations: the summary, the best per method, scores by layer and site, and the Pareto frontier."""

from collections.abc import Iterable, Sequence

import numpy as np

from mioe_engine.analysis.intervals import (
    bootstrap_configurations,
    bootstrap_graded_fields,
    bootstrap_selection,
    build_score_fields,
    select_per_resample,
)
from mioe_engine.analysis.measures import GRADED_KEYS, GRADED_MEASURES, GradedMeasure
from mioe_engine.analysis.selection import Criterion, compute_validation_score, select_best, select_per_group
from mioe_engine.analysis.site_labels import add_site_tag, get_row_site, get_site_sort_key
from mioe_engine.analysis.study_reader import StudyReader
from mioe_engine.core.iteration import group_by
from mioe_engine.core.types import (
    ALL_SETTINGS,
    KINDS,
    SETTINGS,
    UNPATCHED_METHODS,
    HeldOutPartition,
    Row,
    Trial,
    group_candidates,
)
from mioe_ontologies.errors import InputError


def summarize_scores(
    reader: StudyReader,
    part: HeldOutPartition = "test",
    trials: Iterable[Trial] | None = None,
    settings: Sequence[str] = SETTINGS,
    measures: Sequence[GradedMeasure] = GRADED_MEASURES,
) -> list[Row]:
    """Return one row per configuration and setting: the mean scores over its seeds, with 95% intervals."""
    if not set(measures) <= set(GRADED_MEASURES):
        raise InputError(
            f"measures must be a list of values from {', '.join(GRADED_MEASURES)}, not {measures!r}."
        )
    if not set(settings) <= set(ALL_SETTINGS):
        raise InputError(
            f"settings must be a list of values from {', '.join(ALL_SETTINGS)}, not {settings!r}."
        )
    configurations = reader.list_configurations(trials)
    results = bootstrap_configurations(reader, configurations, part)
    graded_results = bootstrap_graded_fields(
        reader, [(trial,) for trial in configurations], part, measures=measures
    )
    return [
        reader.build_row_prefix(configuration, part, setting)
        | build_score_fields(estimates, setting)
        | graded[setting]
        for configuration, estimates, graded in zip(configurations, results, graded_results, strict=True)
        for setting in settings
    ]


def summarize_graded_scores(
    reader: StudyReader, part: HeldOutPartition = "test", trials: Iterable[Trial] | None = None
) -> list[Row]:
    """Return the mean hit, lenient hit, probability, logit difference and KL of Cause pairs and of Iso pairs.

    There is one row per configuration, setting and `kind`, with the keys of `examples` and 95% intervals.
    """
    rows = []
    for summary in summarize_scores(reader, part, reader.chosen(trials, controls=True), ALL_SETTINGS):
        configuration = reader.get_configuration(summary["trial"])
        for kind in KINDS:
            keys = {"hit": kind} | {measure: GRADED_KEYS[measure].get(kind) for measure in GRADED_MEASURES}
            rows.append(
                reader.build_row_prefix(configuration, part, summary["setting"])
                | {"kind": kind, "examples": summary[f"{kind}_examples"]}
                | {
                    name + suffix: summary[key + suffix] if key else None
                    for name, key in keys.items()
                    for suffix in ("", "_low", "_high")
                }
            )
    return rows


def summarize_best(
    reader: StudyReader, by: Criterion = "disentangle", trials: Iterable[Trial] | None = None
) -> list[Row]:
    """Return the test scores of the configuration with the best validation `by`, per method, site and window width."""
    if by not in ("disentangle", "cause"):
        raise InputError(f"by must be 'disentangle' or 'cause', not {by!r}.")
    requested = set(reader.list_configurations(trials))
    rows = []
    for best, candidates in select_per_group(reader.validation_scores, by).items():
        if best in requested:
            selections = [select_per_resample(reader, candidates, by)]
            fraction, reselected = bootstrap_selection(reader, (best,), selections, by)
            selection: Row = {"by": by, "candidates": len(candidates), "chosen_share": fraction}
            selection["validation"] = compute_validation_score(reader.validation_scores, best, by)
            rows += [
                row | selection | reselected[row["setting"]]
                for row in summarize_scores(reader, "test", [best], ALL_SETTINGS)
            ]
    return rows


def compute_layer_profiles(
    reader: StudyReader,
    part: HeldOutPartition = "test",
    trials: Iterable[Trial] | None = None,
    measures: Sequence[GradedMeasure] = GRADED_MEASURES,
) -> list[Row]:
    """Return each method's scores by site and layer. Validation data selects the rank and variant at each layer."""
    configurations = [
        select_best(reader.validation_scores, candidates) or candidates[0]
        for series in group_candidates(reader.list_configurations(trials))
        for _, candidates in sorted(group_by(series, lambda trial: trial.layers).items())
    ]
    return [
        row | {"series": add_site_tag(_format_series_name(row), get_row_site(row)), "layer": row["layers"][0]}
        for row in summarize_scores(reader, part, configurations, measures=measures)
    ]


def compute_site_map(
    reader: StudyReader,
    part: HeldOutPartition = "test",
    trials: Iterable[Trial] | None = None,
    measures: Sequence[GradedMeasure] = GRADED_MEASURES,
) -> list[Row]:
    """Return each method's scores by component, position and layer. `series` names the method without its site.

    The controls `none` and `name_swap` are omitted, because they do not depend on the site.
    """
    patched_trials = [
        trial for trial in reader.list_configurations(trials) if trial.method not in UNPATCHED_METHODS
    ]
    rows = [
        row | {"series": _format_series_name(row)}
        for row in compute_layer_profiles(reader, part, patched_trials, measures)
    ]
    return [
        row
        for series_rows in group_by(rows, lambda row: (row["axiom"], row["series"])).values()
        for row in sorted(series_rows, key=lambda row: (row["layer"], get_site_sort_key(get_row_site(row))))
    ]


def _format_series_name(row: Row) -> str:
    width, steps = len(row["layers"]), row["variant"].get("steps")
    parts = [row["method"], width > 1 and f"{width} layers", steps and f"{steps:.0f} steps", row["control"]]
    return ", ".join(part for part in parts if part)


def compute_pareto_points(
    reader: StudyReader, part: HeldOutPartition = "test", trials: Iterable[Trial] | None = None
) -> list[Row]:
    """Return each configuration's Cause, Iso and size, and whether it is on the Pareto frontier of its site."""
    rows = [
        row | {"size": row["rank"] * len(row["layers"]), "frontier": False}
        for row in summarize_scores(reader, part, trials, measures=())
    ]
    scored_rows = (row for row in rows if not row["is_control"] and row["disentangle"] is not None)
    for group in group_by(
        scored_rows, lambda row: (row["axiom"], row["setting"], get_row_site(row))
    ).values():
        points = np.array([(row["cause"], row["iso"]) for row in group])
        for row, point in zip(group, points, strict=True):
            row["frontier"] = not ((points >= point).all(axis=1) & (points > point).any(axis=1)).any()
    return rows
