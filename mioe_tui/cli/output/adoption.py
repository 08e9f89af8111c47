"""Prints what `mioe adopt` added or would add, and the taxonomy of a class."""

import shlex
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict

from mioe_curation.ontologies import AdoptionPreview
from mioe_ontologies.common.text import join_examples
from mioe_ontologies.taxonomy import Taxonomy
from mioe_tui.adoption_formatting import describe_class, describe_skipped, list_summary_rows
from mioe_tui.cli.output.console import print_line, print_table, stderr
from mioe_tui.formatting import escape_text

_EXAMPLE_COUNT = 10


def build_document(preview: AdoptionPreview) -> dict[str, object]:
    """Return the `--json` record of one class. A dry run has the same keys."""
    return _build_row(preview) | {
        "labels": list(preview.benchmark_class.labels),
        "is_topic": preview.benchmark_class.is_topic,
        "taxonomy": asdict(preview.benchmark_class.taxonomy or Taxonomy()),
        "subject_names": [subject.name for subject in preview.catalogue.subjects],
        "aliases": preview.aliases,
        "skipped": preview.skipped,
        "samples": [asdict(sample) for sample in preview.samples],
        "warnings": list(preview.warnings),
        "notes": list(preview.notes),
    }


def print_preview(preview: AdoptionPreview) -> None:
    record = preview.benchmark_class
    taxonomy = record.taxonomy or Taxonomy()
    rows = [
        ("Source", record.iri or record.wordnet or ""),
        ("Answers", join_examples([record.name, *record.labels], _EXAMPLE_COUNT)),
        ("Ancestors", join_examples([ancestor.name for ancestor in taxonomy.ancestors], _EXAMPLE_COUNT)),
        ("Disjoint", join_examples(sorted({other.name for other in taxonomy.disjoint_with}), _EXAMPLE_COUNT)),
        *list_summary_rows(preview, _EXAMPLE_COUNT),
        *(
            ("Prompt", f"{sample.prompt} → {join_examples(sample.answers, _EXAMPLE_COUNT // 2)}")
            for sample in preview.samples
        ),
        *(("Warning", warning) for warning in preview.warnings),
        *(("Note", note) for note in preview.notes),
    ]
    print_line(describe_class(preview), "bold")
    for heading, text in rows:
        if text:
            print_line(f"  {heading:<12}{text}", "yellow" if heading == "Warning" else "")


def print_taxonomy(taxonomy: Taxonomy) -> None:
    names_by_relation = defaultdict(list)
    for ancestor in taxonomy.ancestors:
        names_by_relation[f"ancestor, depth {ancestor.distance}"].append(ancestor.name)
    for other in taxonomy.disjoint_with:
        names_by_relation[f"disjoint, as {other.declared_on}"].append(other.name)
    for entry in taxonomy.properties:
        names_by_relation[f"property of {entry.domain}" if entry.domain else "attribute"].append(entry.name)
    rows = [
        {"relation": relation, "names": join_examples(names, _EXAMPLE_COUNT)}
        for relation, names in names_by_relation.items()
    ]
    print_table(rows, ("relation", "names"))


def print_results(previews: Sequence[AdoptionPreview]) -> None:
    rows = [_build_row(preview) for preview in previews]
    print_table(rows, list(rows[0]))
    for preview in previews:
        print_messages(preview.benchmark_class.name, preview.skipped, [*preview.notes, *preview.warnings])
    names = [preview.benchmark_class.name for preview in previews]
    classes = shlex.quote(",".join(names)) + ("" if len(names) > 1 else ",OTHER")
    stderr.print(
        escape_text(
            f"Next: `mioe templates list CLASS` shows prompts; `mioe run --classes {classes}` runs a study."
        )
    )


def print_messages(class_name: str, skipped: Mapping[str, list[str]], messages: Sequence[str]) -> None:
    for reason, names in skipped.items():
        stderr.print(escape_text(f"Skipped from {class_name}: {describe_skipped(reason, names, 3)}."))
    for message in messages:
        stderr.print(escape_text(message))


def _build_row(preview: AdoptionPreview) -> dict[str, object]:
    catalogue, record = preview.catalogue, preview.benchmark_class
    return {
        "axiom": record.axiom,
        "name": record.name,
        "subjects": len(catalogue.subjects),
        "available": preview.available_subject_count,
        "new_templates": len(catalogue.templates),
        "attributes": [attribute.name for attribute in catalogue.attributes],
        "overlaps": list(record.overlaps),
    }
