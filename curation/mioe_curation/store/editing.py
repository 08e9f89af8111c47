"""User edits to classes, attributes, templates and subjects."""

import dataclasses
import hashlib
from collections.abc import Sequence

from mioe_curation.store import relinking
from mioe_curation.store.assessment import assess_rows
from mioe_curation.store.catalogue_store import TABLES, Record, convert_to_row, read_records, store_catalogue
from mioe_curation.store.split_assignment import assign_partitions, release_conflicting_templates
from mioe_curation.types import CURATOR_SOURCE, ignore_progress
from mioe_db.queries import aliases, cascades, claims, decisions, splits
from mioe_db.queries.cascades import Key
from mioe_db.sql import Connection
from mioe_ontologies.errors import InputError, NotFoundError
from mioe_ontologies.model import Attribute, BenchmarkClass, Catalogue, Subject, Template


def add_record(connection: Connection, record: Record) -> None:
    if read_records(connection, type(record), **_get_key(record)):
        raise InputError(f"{_describe_record(record)} already exists. Edit it, or choose another name.")
    store_catalogue(connection, Catalogue(**{TABLES[type(record)].name: [record]}), ignore_progress)  # type: ignore[arg-type]


def replace_record[R: (BenchmarkClass, Attribute, Template, Subject)](
    connection: Connection, old: R, new: R
) -> None:
    """Replace `old` with `new`. A rename cascades to the referencing rows and keeps the partition."""
    table, key, new_key = TABLES[type(old)], _get_existing_key(connection, old), _get_key(new)
    (stored,) = read_records(connection, type(old), **key)
    cascades.delete_row(connection, table, key)
    if isinstance(old, Template):
        splits.copy_assignment(connection, "template", old.axiom, old.text, new.text)
        add_record(connection, new)
        return
    if {**key, "name": new.name} != new_key:
        raise InputError(
            f"{_describe_record(old)} cannot move to another class or axiom. Add it there instead."
        )
    if isinstance(old, Subject) and old.name != new.name:
        splits.copy_assignment(connection, "subject", old.axiom, old.name, new.name)
        cascades.record_subject_removal(connection, key)
        aliases.insert_former_name(connection, old.axiom, old.class_name, new.name, old.name)
    if isinstance(old, Attribute) and old.name != new.name:
        _copy_shared_templates(connection, old, new.name)
    if isinstance(new, Subject):
        new = relinking.drop_stale_item_fields(stored, new)
    add_record(connection, new)
    if old.name != new.name:
        if isinstance(old, Attribute):
            _release_renamed_templates(connection, old, new.name)
        cascades.rename_references(connection, table, key, new.name)
        assign_partitions(connection)
        if isinstance(old, BenchmarkClass):
            _replace_class_links(connection, old, parents=(new.name,), overlaps=(new.name,))
    if isinstance(new, Subject):
        relinking.withdraw_subject_evidence(connection, stored, new)
    if isinstance(new, Attribute):
        relinking.withdraw_attribute_evidence(connection, stored, new)
        claims.mark_attribute_dirty(connection, new.axiom, new.class_name, new.name)
        claims.assess_dirty_facts(connection, assess_rows, lambda *_: None)


def remove_record(connection: Connection, record: Record) -> None:
    table, key = TABLES[type(record)], _get_existing_key(connection, record)
    if isinstance(record, BenchmarkClass):
        (stored_class,) = read_records(connection, BenchmarkClass, **key)
        _replace_class_links(connection, record, parents=stored_class.parents, overlaps=())
    if isinstance(record, Subject):
        cascades.record_subject_removal(connection, key)
    cascades.delete_row_with_references(connection, table, key)


def apply_edit_provenance(old: Template, new: Template) -> Template:
    """Return `new`, with `CURATOR_SOURCE` as its source if its text differs from `old` and has no `credit`."""
    is_curator_text = new.text != old.text and not new.credit
    return dataclasses.replace(new, source=CURATOR_SOURCE) if is_curator_text else new


def compute_template_id(template: Template) -> str:
    """Hash the key fields of `template`, so that its ID is unaffected by the removal of other templates."""
    key = template.axiom, template.class_name, template.subject, template.relation, template.text
    return hashlib.sha256(repr(key).encode()).hexdigest()[:10]


def find_templates(connection: Connection, template_ids: Sequence[str]) -> list[Template]:
    """Return the templates with `template_ids`, in that order and without duplicates."""
    templates_by_id = {
        compute_template_id(template): template for template in read_records(connection, Template)
    }
    if unknown_ids := set(template_ids) - templates_by_id.keys():
        raise NotFoundError(
            f"No template has the ID {min(unknown_ids)}. `mioe templates list CLASS` lists the IDs."
        )
    return [templates_by_id[template_id] for template_id in dict.fromkeys(template_ids)]


def get_or_create_fact(connection: Connection, subject: Subject, attribute: str) -> int:
    _get_existing_key(connection, subject)
    _get_existing_key(connection, Attribute(subject.axiom, subject.class_name, attribute))
    return decisions.get_or_create_fact(
        connection, subject.axiom, subject.class_name, subject.name, attribute
    )


def _copy_shared_templates(connection: Connection, old: Attribute, new_name: str) -> None:
    """Copy the shared templates of `old` to its class under `new_name`. Other classes keep the shared ones."""
    shared_templates = read_records(connection, Template, axiom=old.axiom, relation=old.name, class_name=None)
    class_templates = [
        dataclasses.replace(template, relation=new_name, class_name=old.class_name)
        for template in shared_templates
    ]
    store_catalogue(connection, Catalogue(templates=class_templates), ignore_progress)


def _release_renamed_templates(connection: Connection, old: Attribute, new_name: str) -> None:
    """Let the class's templates for `old` join the families that other templates have under `new_name`."""
    templates = read_records(
        connection, Template, axiom=old.axiom, relation=old.name, class_name=old.class_name
    )
    release_conflicting_templates(
        connection, [dataclasses.replace(item, relation=new_name) for item in templates]
    )


def _replace_class_links(
    connection: Connection,
    replaced_class: BenchmarkClass,
    parents: tuple[str, ...],
    overlaps: tuple[str, ...],
) -> None:
    """Replace each link to `replaced_class` in other classes with `parents` or `overlaps`, respectively."""

    def substitute_name(names: tuple[str, ...], replacements: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(
            new_name
            for name in names
            for new_name in (replacements if name == replaced_class.name else (name,))
        )

    for benchmark_class in read_records(connection, BenchmarkClass, axiom=replaced_class.axiom):
        if replaced_class.name in benchmark_class.parents + benchmark_class.overlaps:
            changes = {
                "parents": substitute_name(benchmark_class.parents, parents),
                "overlaps": substitute_name(benchmark_class.overlaps, overlaps),
            }
            replace_record(connection, benchmark_class, dataclasses.replace(benchmark_class, **changes))  # type: ignore[arg-type]


def _get_key(record: Record) -> Key:
    table = TABLES[type(record)]
    return {
        column: cell
        for column, cell in zip(table.columns, convert_to_row(record), strict=True)
        if column in table.key
    }


def _get_existing_key(connection: Connection, record: Record) -> Key:
    key = _get_key(record)
    if not read_records(connection, type(record), **key):
        raise NotFoundError(f"{_describe_record(record)} is not in the workspace. Add it first.")
    return key


def _describe_record(record: Record) -> str:
    if isinstance(record, Template):
        return f"The template {record.text!r}"
    if isinstance(record, BenchmarkClass):
        return f"The {record.axiom} class {record.name!r}"
    return f"The {type(record).__name__.lower()} {record.name!r} of {record.class_name!r}"
