"""Stratified assignment of new subjects and template families to train, val and test."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import cast

from mioe_db.queries import settings, splits
from mioe_db.sql import Connection, Row
from mioe_ontologies.dataset import CONTEXT
from mioe_ontologies.model import Template
from mioe_ontologies.template_families import (
    Partition,
    compute_family,
    select_template_partition,
    select_underfilled_partition,
)

SEED_SETTING = "split_seed"

_Key = tuple[str, str]
"""An axiom, and a subject's name or a template's text."""
_Family = tuple[str, str, str]
"""An axiom, a case-folded relation and the result of `compute_family`."""
_Unit = _Key | _Family
"""What is assigned as a whole: a subject, a context template, or a family of other templates."""


def assign_partitions(connection: Connection) -> None:
    """Assign the subjects and templates that have no partition. Existing assignments do not change."""
    _assign_members(connection, "subject")
    _assign_members(connection, "template")


def _assign_members(connection: Connection, kind: splits.MemberKind) -> None:
    """Assign the new members of `kind`, smallest stratum first, so large strata compensate for shared members."""
    if not (strata := splits.list_unassigned_strata(connection, kind)):
        return
    seed = settings.get_setting(connection, SEED_SETTING)
    families: dict[_Key, _Family] = {}
    partitions: dict[_Unit, Partition] = {}
    if kind == "template":
        families = _index_families(splits.list_question_templates(connection))
        # A stored family can have several partitions. A new member must not add a leak.
        for family, values in _collect_partitions(families, read_template_partitions(connection)).items():
            partitions[family] = "train" if "train" in values else min(values)
    assignments: dict[_Key, Partition] = {}
    for axiom, (relation, *_), members in strata:
        units: dict[str, _Unit] = {name: families.get((axiom, name), (axiom, name)) for name, _ in members}
        for name, partition in members:
            if partition:
                partitions.setdefault(units[name], partition)
        sizes = Counter(units.values())
        counts = Counter(partitions[unit] for unit in sizes if unit in partitions)
        new_units = sorted(sizes.keys() - partitions.keys(), key=partial(_hash_unit, seed))
        select_partition: Callable[[Counter[Partition]], Partition] = select_underfilled_partition
        if kind == "template" and relation != CONTEXT:
            select_partition = partial(select_template_partition, is_target=relation == axiom)
            if relation != axiom:  # An attribute has few families, so the largest goes first, to training.
                new_units.sort(key=sizes.__getitem__, reverse=True)
        for unit in new_units:
            partitions[unit] = select_partition(counts)
            counts[partitions[unit]] += 1
        assignments |= {(axiom, name): partitions[units[name]] for name, stored in members if not stored}
    splits.insert_assignments(connection, kind, ((*key, partition) for key, partition in assignments.items()))


def _hash_unit(seed: str | None, unit: _Unit) -> bytes:
    return hashlib.sha256("\n".join((str(seed), *unit[1:])).encode()).digest()


def release_conflicting_templates(connection: Connection, incoming: Sequence[Template]) -> None:
    """Unassign the templates that would bring a second partition into a family. Call it before storing `incoming`.

    A template arrives with a partition if it is edited, re-added, published, or used by another relation. The
    templates that its new relation already has keep theirs, and so do all in a workspace that is not split by family.
    """
    rows = [(item.axiom, item.relation, item.text) for item in incoming if item.relation != CONTEXT]
    if not rows or not (stored_rows := splits.list_question_templates(connection)):
        return
    partitions = read_template_partitions(connection)

    def find_divided_templates(rows: Iterable[Row]) -> set[_Key]:
        families = _index_families(rows)
        family_partitions = _collect_partitions(families, partitions)
        return {key for key, family in families.items() if len(family_partitions[family]) > 1}

    if (divided_keys := find_divided_templates([*stored_rows, *rows])) and not find_divided_templates(
        stored_rows
    ):
        relations = {(axiom, relation.casefold()) for axiom, relation, _ in rows}
        fixed_keys = {
            (axiom, text) for axiom, name, text in stored_rows if (axiom, name.casefold()) in relations
        }
        splits.delete_template_assignments(connection, divided_keys - fixed_keys)


def resplit_templates(connection: Connection) -> None:
    """Discard the partitions of the target and attribute templates, and assign their families anew."""
    rows = splits.list_question_templates(connection)
    splits.delete_template_assignments(connection, ((axiom, text) for axiom, _, text in rows))
    _assign_members(connection, "template")


def count_leaking_templates(connection: Connection) -> tuple[int, int]:
    """Count the held-out target and attribute templates whose family has a training template, and all of them."""
    families = _index_families(splits.list_question_templates(connection))
    partitions = read_template_partitions(connection)
    family_partitions = _collect_partitions(families, partitions)
    held_out_families = [family for key, family in families.items() if partitions[key] != "train"]
    return sum("train" in family_partitions[family] for family in held_out_families), len(held_out_families)


def read_template_partitions(connection: Connection) -> dict[_Key, Partition]:
    return cast(dict[_Key, Partition], splits.read_assignments(connection, "template"))


def _index_families(rows: Iterable[Row]) -> dict[_Key, _Family]:
    """Map each template in `rows` of (axiom, relation, text) to its family, which spans the relation's classes.

    A text has one partition, so the families of a text that serves two relations are merged (union-find).
    """
    families: dict[_Key, _Family] = {}
    parents: dict[_Family, _Family] = {}

    def find_root(family: _Family) -> _Family:
        while family in parents:
            family = parents[family]
        return family

    for axiom, relation, text in rows:
        family = axiom, relation.casefold(), compute_family(relation, text)
        root, other_root = sorted(map(find_root, (family, families.setdefault((axiom, text), family))))
        if root != other_root:
            parents[other_root] = root
    return {key: find_root(family) for key, family in families.items()}


def _collect_partitions(
    families: Mapping[_Key, _Family], partitions: Mapping[_Key, Partition]
) -> defaultdict[_Family, set[Partition]]:
    family_partitions = defaultdict(set)
    for key in families.keys() & partitions.keys():
        family_partitions[families[key]].add(partitions[key])
    return family_partitions
