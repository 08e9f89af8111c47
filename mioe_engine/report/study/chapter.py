"""The chapter of a study. Every value comes from `Results`; nothing is estimated here."""

from collections.abc import Iterator

from mioe_engine.core.types import BOTH_SETTINGS, DEFAULT_SITE, Row
from mioe_engine.presentation import study_columns
from mioe_engine.presentation.study_columns import (
    CAUSE,
    CONFIDENCE_LEVEL,
    DISENTANGLE,
    HELD_OUT,
    ISO,
    SELECTIVITY,
)
from mioe_engine.presentation.study_tables import STUDY_ANALYSES
from mioe_engine.report.document import Block, Chapter, Headline, Notice, Section
from mioe_engine.report.generic_sections import build_generic_section
from mioe_engine.report.provenance import build_provenance_section, list_metadata
from mioe_engine.report.rows import filter_rows
from mioe_engine.report.study import (
    differences,
    entailment,
    layers,
    per_class,
    scores,
    site_map,
    subgroups,
    training,
)
from mioe_engine.report.study.context import StudyContext
from mioe_engine.report.study.layout import describe_configuration
from mioe_ontologies.common.text import format_count

_SECTIONS = {
    "scores": ("Scores", scores.build_score_blocks),
    "entailment": ("Entailment", entailment.build_entailment_blocks),
    "graded": ("Graded scores", scores.build_graded_blocks),
    "differences": ("Paired differences", differences.build_difference_blocks),
    "layers": ("Layer profiles", layers.build_profile_blocks),
    "sites": ("Sites", site_map.build_site_blocks),
    "windows": ("Windows", differences.build_window_blocks),
    "plane": ("Pareto plot", layers.build_pareto_blocks),
    "classes": ("Classes in both roles", per_class.build_role_blocks),
    "reciprocal": ("Reciprocal gaps", per_class.build_reciprocal_blocks),
    "splits": ("Subgroups", subgroups.build_subgroup_blocks),
    "training": ("Training", training.build_training_blocks),
    "selection": ("Model selection", scores.build_selection_blocks),
}

_HAND_WRITTEN_ANALYSES = {
    *("best", "layers", "plane", "windows", "paper", "controls", "difference", "confusions"),
    *("roles", "ranks", "reciprocal", "pairs", "names", "values", "attributes", "published"),
    *("sites", "graded", "losses", "entailment"),
}
"""The entries of `STUDY_ANALYSES` that the dedicated sections cover. Any other entry gets a generic section."""


def build_study_chapter(study: StudyContext, prefix: str) -> Chapter:
    results, record = study.results, study.results.record
    metadata = [f"target {study.target}"] if study.target else []
    metadata += [
        format_count(sum(map(len, results.classes.values())), "class"),
        format_count(len(results.trials), "trial"),
    ]
    return Chapter(
        prefix,
        f"Study {record.id}",
        record.model.name,
        [*metadata, *list_metadata(record)],
        list(_build_introduction(study)),
        list(build_study_sections(study)),
    )


def build_study_sections(study: StudyContext) -> Iterator[Section]:
    results = study.results
    if results.trials:
        for name, (title, build_blocks) in _SECTIONS.items():
            if blocks := list(build_blocks(study)):
                yield Section(name, title, blocks)
        for name, spec in STUDY_ANALYSES.items():
            # An analysis with `between` has no default arguments.
            if name not in _HAND_WRITTEN_ANALYSES and "between" not in spec.options:
                trials = (
                    results.chosen(controls=spec.include_controls) if spec.selected_only else results.trials
                )
                if (rows := spec.get_rows(results, trials=trials)) or not spec.omit_if_empty:
                    yield build_generic_section(spec, rows)
    yield Section("accuracy", "The clean run", list(subgroups.build_accuracy_blocks(study)))
    yield build_provenance_section(results.record)


def _build_introduction(study: StudyContext) -> Iterator[Block]:
    results = study.results
    if len(results.trials) < results.expected_trial_count:
        yield Notice(
            f"Unfinished: {len(results.trials)} of {format_count(results.expected_trial_count, 'trial')}. "
            "Selections and comparisons may change when the remaining trials finish."
        )
    if results.dropped:
        yield Notice(results.drop_summary)
    if results.failures:
        yield Notice(results.failure_summary)
    yield from map(Notice, results.record.notes)
    if family_notice := study_columns.format_family_notice(study.summary_rows):
        yield Notice(family_notice)
    for row in study.best_by_axiom.values():
        if row["disentangle"] is not None:
            yield _build_headline(study, row)
    definitions = study_columns.get_score_definitions(study.target)
    legend = " ".join(f"{column.title}: {definitions[column.key]}" for column in study_columns.SCORE_COLUMNS)
    yield (
        f"Does part of a subject’s representation encode its {study.target or 'class'} and nothing else? Each method "
        "patches such a part from a source subject into a base subject."
    )
    yield f"{legend} {study_columns.SETTING_LEGEND}".replace("'s ", "’s ")
    if study.sites - {DEFAULT_SITE}:
        yield f"{study_columns.SITE_LEGEND} Each site has its own selection and controls."
    if study.target:
        yield f"This study targets an attribute, so the classes below are the values of {study.target}."
    verified_count, fact_count = results.verified_fact_counts
    if verified_count < fact_count:
        yield Notice(
            f"Of the dataset’s {fact_count:,} facts, {verified_count:,} are verified by two sources or a curator."
        )


def _build_headline(study: StudyContext, row: Row) -> Headline:
    candidate_count = len(
        filter_rows(study.summary_rows, axiom=row["axiom"], setting=BOTH_SETTINGS, is_control=False)
    )
    cause, iso, disentangle = (column.format_value(row, typeset=True) for column in (CAUSE, ISO, DISENTANGLE))
    text = f"{describe_configuration(row)}: Cause {cause} and Iso {iso}, over both settings."
    if candidate_count > 1 and row["validation"] is None:
        text += (
            f" With no validation data to rank the {candidate_count} configurations, this is the first selected one "
            "in the study’s plan, and may not be the best."
        )
    elif candidate_count > 1:
        text += f" It was selected from {candidate_count} configurations on validation data."
    (summary,) = filter_rows(study.summary_rows, trial=row["trial"], setting=BOTH_SETTINGS)
    for name, column in (("Selectivity", SELECTIVITY), ("Disentangle on held-out classes", HELD_OUT)):
        if value := column.format_value(summary, typeset=True):
            text += f" {name}: {value} {column.format_interval(summary, typeset=True)}".rstrip() + "."
    column = differences.DISENTANGLE_DIFFERENCE
    for difference in filter_rows(study.paper_difference_rows, trial=row["trial"], setting=BOTH_SETTINGS):
        text += (
            f" It differs by {column.format_value(difference, typeset=True)} "
            f"{column.format_interval(difference, typeset=True)} from the best of the paper’s methods at "
            f"{'equal' if difference['equal_training_pairs'] else 'any number of'} training pairs, "
            f"{differences.describe_baseline(study, difference)}."
        )
    interval = DISENTANGLE.format_interval(row, typeset=True)
    label = f"Test Disentangle for {row['axiom']}"
    return Headline(label, disentangle, interval and f"{CONFIDENCE_LEVEL}: {interval}", text)
