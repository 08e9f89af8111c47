"""Listings of a workspace's classes, subjects, templates and filter options."""

from collections import Counter, defaultdict

from mioe_curation.hierarchy import list_ancestor_names
from mioe_curation.store.catalogue_store import read_records
from mioe_curation.types import STATUSES, ClassSummary, FilterOptions, SubjectSummary
from mioe_db.queries import catalogue, claims, facts
from mioe_db.sql import Connection, Row
from mioe_ontologies.common.word_matching import contains_class_label
from mioe_ontologies.dataset import AXIOMS, CONTEXT
from mioe_ontologies.model import Attribute, BenchmarkClass, Template


def list_classes(connection: Connection) -> list[ClassSummary]:
    filled_counts: dict[Row, Counter[str]] = defaultdict(Counter)
    status_counts: dict[Row, Counter[str]] = defaultdict(Counter)
    for axiom, class_name, attribute, status, count, filled_count in facts.count_by_attribute(connection):
        filled_counts[axiom, class_name][attribute] += filled_count
        status_counts[axiom, class_name][status] += count
    ancestors = {
        axiom: list_ancestor_names(read_records(connection, BenchmarkClass, axiom=axiom)) for axiom in AXIOMS
    }
    return [
        ClassSummary(
            **row,
            filled={name: filled_counts[row["axiom"], row["name"]][name] for name in row["attributes"]},
            statuses={status: status_counts[row["axiom"], row["name"]][status] for status in STATUSES},
            ancestors=tuple(ancestors[row["axiom"]][row["name"]]),
        )
        for row in catalogue.summarize_classes(connection)
    ]


def list_subjects(
    connection: Connection, axiom: str | None, class_name: str | None, search: str
) -> list[SubjectSummary]:
    summaries = []
    for row in catalogue.search_subjects(connection, axiom, class_name, search):
        labels = tuple(row.pop("labels"))
        names_its_class = contains_class_label(row["name"], [*row.pop("class_labels"), *labels])
        summaries.append(SubjectSummary(**row, names_its_class=names_its_class, labels=labels))
    return summaries


def get_filter_options(connection: Connection) -> FilterOptions:
    return FilterOptions(
        {row[:2] for row in catalogue.read_rows(connection, catalogue.CLASSES)},
        catalogue.list_names(connection, catalogue.ATTRIBUTES),
        catalogue.list_names(connection, catalogue.SUBJECTS),
        claims.list_sources(connection),
    )


def list_templates(connection: Connection, axiom: str, class_name: str) -> list[Template]:
    relations = {
        axiom,
        CONTEXT,
        *(
            attribute.name
            for attribute in read_records(connection, Attribute, axiom=axiom, class_name=class_name)
        ),
    }
    if any(
        record.is_topic for record in read_records(connection, BenchmarkClass, axiom=axiom, name=class_name)
    ):
        relations.remove(axiom)  # The shared target templates say "is a kind of".
    shared_templates = [
        template
        for template in read_records(connection, Template, axiom=axiom, class_name=None)
        if template.relation in relations
    ]
    class_templates = read_records(connection, Template, axiom=axiom, class_name=class_name)
    return sorted(
        class_templates + shared_templates,
        key=lambda template: (
            template.relation != axiom,
            template.relation == CONTEXT,
            template.relation,
            template.text,
        ),
    )
