"""Upserts a catalogue into a workspace, and reads its records."""

from collections.abc import Iterable
from functools import partial
from operator import attrgetter
from typing import Any, get_args

from pydantic import TypeAdapter

from mioe_curation.comparison_rules import ComparisonRules
from mioe_curation.store.assessment import assess_rows
from mioe_curation.store.split_assignment import assign_partitions, release_conflicting_templates
from mioe_curation.types import InsertCounts, ProgressCallback, encode_values
from mioe_db.queries import catalogue as tables
from mioe_db.queries import claims, facts
from mioe_db.sql import Connection, Row
from mioe_ontologies.common.garbage_collection import pause_garbage_collection
from mioe_ontologies.dataset import AXIOMS, CONTEXT, SUBJECT_PLACEHOLDER
from mioe_ontologies.errors import InputError, NotFoundError
from mioe_ontologies.grammar.markers import NOUN_FORMS
from mioe_ontologies.model import Attribute, BenchmarkClass, Cardinality, Catalogue, Subject, Template
from mioe_ontologies.taxonomy import Taxonomy

SAMPLED_SOURCES = frozenset({"wikidata", "infobox", "wikipedia", "wordnet"})
"""Sources that sample their subjects automatically, and so must not restore a subject that the user removed."""


type Record = BenchmarkClass | Attribute | Template | Subject

TABLES: dict[type, tables.Table] = {
    BenchmarkClass: tables.CLASSES,
    Attribute: tables.ATTRIBUTES,
    Template: tables.TEMPLATES,
    Subject: tables.SUBJECTS,
}

_TAXONOMY_ADAPTER = TypeAdapter(Taxonomy)


def read_records[R: Record](
    connection: Connection, record_type: type[R], **column_values: str | None
) -> list[R]:
    rows = tables.read_rows(connection, TABLES[record_type], **column_values)
    return [record_type(*map(_decode_cell, record_type.__match_args__, row, strict=True)) for row in rows]


def _decode_cell(field_name: str, cell: Any) -> Any:
    if field_name == "taxonomy" and cell:
        return _TAXONOMY_ADAPTER.validate_json(cell)
    return tuple(cell) if isinstance(cell, list) else cell


def convert_to_row(record: Record) -> Row:
    return tuple([_encode_cell(getattr(record, name)) for name in record.__match_args__])


def _encode_cell(value: object) -> object:
    return _TAXONOMY_ADAPTER.dump_json(value).decode() if isinstance(value, Taxonomy) else value


@pause_garbage_collection()
def store_catalogue(connection: Connection, catalogue: Catalogue, progress: ProgressCallback) -> InsertCounts:
    """Merge `catalogue` into the workspace, assign new partitions, and reassess the facts that have new claims."""
    catalogue = _drop_removed_subjects(catalogue, tables.read_removed_subjects(connection))
    attributes = catalogue.attributes + _infer_attributes(catalogue)
    subjects = catalogue.subjects + _infer_subjects(catalogue)
    progress("Storing", 0, 1)
    class_count = _merge_records(connection, BenchmarkClass, catalogue.classes)
    _validate_records(connection, catalogue.classes, attributes, subjects, catalogue.templates)
    release_conflicting_templates(connection, catalogue.templates)
    counts = (
        _merge_attributes(connection, attributes, progress),
        _merge_records(connection, Template, catalogue.templates),
    )
    subject_count = _merge_records(connection, Subject, subjects)
    if subject_count or catalogue.templates:
        assign_partitions(connection)
    if not catalogue.claims:
        progress("Storing", 1, 1)
        return InsertCounts(class_count, *counts, subject_count, claims=0, reopened=0)

    reopened_before = facts.list_reopened_ids(connection)
    get_claim_key = attrgetter("axiom", "class_name", "subject", "attribute", "source")
    get_claim_evidence = attrgetter("raw", "revision", "reference", "field")
    claim_count = claims.insert_claims(
        connection,
        (
            (*get_claim_key(claim), encode_values(claim.values), *get_claim_evidence(claim))
            for claim in catalogue.claims
        ),
    )
    progress("Storing", 1, 1)
    claims.assess_dirty_facts(connection, assess_rows, partial(progress, "Comparing"))
    reopened_count = len(facts.list_reopened_ids(connection) - reopened_before)
    return InsertCounts(class_count, *counts, subject_count, claim_count, reopened_count)


@pause_garbage_collection()
def reassess_all_facts(connection: Connection) -> None:
    """Recompute the status and values of every fact from its claims. Decisions are not modified."""
    claims.mark_all_dirty(connection)
    claims.assess_dirty_facts(connection, assess_rows, lambda *_: None)


def _merge_records[R: Record](connection: Connection, record_type: type[R], records: list[R]) -> int:
    return tables.merge_rows(connection, TABLES[record_type], map(convert_to_row, records)) if records else 0


def _merge_attributes(connection: Connection, attributes: list[Attribute], progress: ProgressCallback) -> int:
    """Merge `attributes`, and reassess the facts of those whose comparison rules change as a result."""
    if not attributes:
        return 0
    rules_before = _read_comparison_rules(connection)
    inserted_count = _merge_records(connection, Attribute, attributes)
    for key, rules in _read_comparison_rules(connection).items() if rules_before else ():
        if rules_before.get(key, rules) != rules:
            claims.mark_attribute_dirty(connection, *key)
            claims.assess_dirty_facts(connection, assess_rows, partial(progress, "Comparing"))
    return inserted_count


def _read_comparison_rules(connection: Connection) -> dict[tuple[str, str, str], ComparisonRules]:
    return {
        (attribute.axiom, attribute.class_name, attribute.name): ComparisonRules.from_attribute(attribute)
        for attribute in read_records(connection, Attribute)
    }


def _infer_attributes(catalogue: Catalogue) -> list[Attribute]:
    return [
        Attribute(*key)
        for key in {(claim.axiom, claim.class_name, claim.attribute) for claim in catalogue.claims}
    ]


def _infer_subjects(catalogue: Catalogue) -> list[Subject]:
    sources = {
        (claim.axiom, claim.class_name, claim.subject): claim.source for claim in reversed(catalogue.claims)
    }
    for subject in catalogue.subjects:
        sources.pop((subject.axiom, subject.class_name, subject.name), None)
    return [Subject(*key, source=source) for key, source in sources.items()]


def _drop_removed_subjects(catalogue: Catalogue, removed_keys: set[Row]) -> Catalogue:
    if not removed_keys:
        return catalogue

    def is_retained(source: str, *key: str | None) -> bool:
        return source not in SAMPLED_SOURCES or key not in removed_keys

    return Catalogue(
        catalogue.classes,
        catalogue.attributes,
        [
            template
            for template in catalogue.templates
            if is_retained(template.source, template.axiom, template.class_name, template.subject)
        ],
        [
            subject
            for subject in catalogue.subjects
            if is_retained(subject.source, subject.axiom, subject.class_name, subject.name)
        ],
        [
            claim
            for claim in catalogue.claims
            if is_retained(claim.source, claim.axiom, claim.class_name, claim.subject)
        ],
    )


def _validate_records(
    connection: Connection,
    classes: list[BenchmarkClass],
    attributes: list[Attribute],
    subjects: list[Subject],
    templates: list[Template],
) -> None:
    named_records: Iterable[BenchmarkClass | Attribute | Subject] = (*classes, *attributes, *subjects)
    for record in named_records:
        if not record.name.strip():
            raise InputError(f"The name of {record} is blank. Set a name.")
    for benchmark_class in classes:
        if benchmark_class.axiom not in AXIOMS:
            raise InputError(
                f"Class {benchmark_class.name!r} has the axiom {benchmark_class.axiom!r}. Use {' or '.join(AXIOMS)}."
            )
    for attribute in attributes:
        _validate_attribute(attribute)
    for subject in subjects:
        if subject.form not in (None, *NOUN_FORMS):
            raise InputError(
                f"The subject {subject.name!r} has the form {subject.form!r}. Use one of {', '.join(NOUN_FORMS)}."
            )
    for template in templates:
        if template.text.count(SUBJECT_PLACEHOLDER) != 1:
            raise InputError(
                f"The template {template.text!r} must contain {SUBJECT_PLACEHOLDER} exactly once."
            )
    members: Iterable[Attribute | Subject | Template] = (*attributes, *subjects, *templates)
    referenced_classes = {
        (record.axiom, record.class_name) for record in members if record.class_name is not None
    }
    if unknown_classes := referenced_classes - {
        row[:2] for row in tables.read_rows(connection, tables.CLASSES)
    }:
        axiom, name = min(unknown_classes)
        raise NotFoundError(f"There is no {axiom} class {name!r}. Add the class first.")


def _validate_attribute(attribute: Attribute) -> None:
    if attribute.name in (*AXIOMS, CONTEXT):
        raise InputError(
            f"Class {attribute.class_name!r} has an attribute named {attribute.name!r}, which is a "
            "reserved relation name. Rename the attribute."
        )
    description = f"The attribute {attribute.name!r} of {attribute.class_name!r}"
    if attribute.cardinality not in (None, *get_args(Cardinality)):
        raise InputError(
            f"{description} has the cardinality {attribute.cardinality!r}. "
            f"Use one of {', '.join(get_args(Cardinality))}."
        )
    tolerance = attribute.tolerance
    if tolerance is not None and not (isinstance(tolerance, int | float) and 0 <= tolerance < 1):
        raise InputError(
            f"{description} has the tolerance {tolerance!r}. Use a fraction from 0 to below 1, such as 0.01 for 1%."
        )
