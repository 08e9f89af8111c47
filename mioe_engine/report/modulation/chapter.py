"""The chapter of a modulation. Every value comes from `ModulationResults`."""

from collections.abc import Callable, Iterator
from functools import partial

from mioe_engine.core.iteration import group_by
from mioe_engine.modulation import ModulationResults
from mioe_engine.presentation.modulation_headline import list_headlines
from mioe_engine.presentation.modulation_tables import MODULATION_ANALYSES
from mioe_engine.report.document import Block, Chapter, Headline, Notice, Section
from mioe_engine.report.generic_sections import build_generic_section
from mioe_engine.report.modulation import curves, probes, thresholds
from mioe_engine.report.provenance import build_provenance_section, list_metadata
from mioe_ontologies.common.text import format_count

_SECTIONS: dict[str, tuple[str, Callable[[ModulationResults], Iterator[Block]]]] = {
    "curves": ("Curves", curves.build_curve_blocks),
    "effects": ("Effects", partial(thresholds.build_metric_blocks, "effects")),
    "thresholds": ("Thresholds", partial(thresholds.build_metric_blocks, "thresholds")),
    "nulling": ("Nulling and sensitivity", partial(thresholds.build_metric_blocks, "nulling")),
    "probes": ("Probes", probes.build_probe_blocks),
    "taxonomy": ("The model’s taxonomy", probes.build_taxonomy_blocks),
}

_HAND_WRITTEN_ANALYSES = {
    "curves",
    "thresholds",
    "summary",
    "probes",
    "taxonomy",
    "similarities",
    "disagreements",
}
"""The entries of `MODULATION_ANALYSES` that `_SECTIONS` covers. Any other entry gets a generic section."""

_PER_PROMPT_ANALYSES = {"flips", "examples", "questions"}
"""Raw data with rows for every prompt, which a report omits, as it omits a study's examples."""


def build_modulation_chapter(results: ModulationResults, prefix: str) -> Chapter:
    record = results.record
    sections = [Section(name, title, list(build(results))) for name, (title, build) in _SECTIONS.items()]
    sections += [
        build_generic_section(spec, spec.get_rows(results))
        for name, spec in MODULATION_ANALYSES.items()
        if name not in _HAND_WRITTEN_ANALYSES | _PER_PROMPT_ANALYSES
    ]
    return Chapter(
        prefix,
        f"Modulation {record.id}",
        record.model.name,
        [format_count(len(record.concepts), "concept"), *list_metadata(record)],
        list(_build_introduction(results)),
        [*(section for section in sections if section.blocks), build_provenance_section(record)],
    )


def _build_introduction(results: ModulationResults) -> Iterator[Block]:
    record = results.record
    for label, value, text in list_headlines(results, typeset=True):
        yield Headline(label, value or "none", "", text)
    yield (
        "Can one scalar steer the model toward or away from a class? α times a concept vector is added to "
        f"{record.site.description}, in units of the distance between the class mean and the mean "
        "of the other classes. The vector is that difference in means (means), a linear probe’s weights (probe), or "
        "a random direction as the control. Vectors are fitted on training subjects, and all measurements use "
        "held-out subjects. Members are the subjects of the steered class."
    )
    yield from map(Notice, record.notes)
    if record.settings.get("together"):
        yield Notice(
            "The concepts were steered together, so each curve shows one of them while all are added."
        )
    if held_alphas := record.settings.get("hold"):
        held = ", ".join(f"{name} at α = {alpha:g}" for name, alpha in held_alphas.items())
        yield Notice(f"Held constant: {held}.")
    if never_output := [concept.concept for concept in record.concepts if not concept.known_prompts]:
        yield Notice(
            "The clean run answered none of the training prompts of these classes correctly, so their vectors are "
            f"fitted on its errors: {', '.join(never_output)}."
        )
    for reason, concepts in group_by(record.skipped, lambda concept: concept.reason).items():
        yield Notice(f"Skipped {', '.join(concept.concept for concept in concepts)}: {reason.rstrip('.')}.")
