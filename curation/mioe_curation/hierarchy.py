"""Overlaps, path distances and entailments of classes, derived from the class hierarchy."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from mioe_ontologies.model import Attribute, BenchmarkClass
from mioe_ontologies.rdf.graph import iter_levels
from mioe_ontologies.taxonomy import Ancestor, ClassProperty, DisjointClass, Taxonomy

_ROOT = ""


def compute_overlaps(classes: Sequence[BenchmarkClass]) -> dict[str, set[str]]:
    """Map each of `classes`, which have one axiom, to its ancestors, descendants and declared overlaps.

    A declared overlap is symmetric, and extends to the ancestors of both classes.
    """
    parents = _index_parents(classes)
    ancestors = {
        record.name: _compute_ancestor_distances(record.name, parents).keys() - {_ROOT} for record in classes
    }
    overlaps: dict[str, set[str]] = defaultdict(set)
    for record in classes:
        pairs = [(record.name, ancestor) for ancestor in ancestors[record.name]]
        pairs += [
            (first, second)
            for overlap_name in record.overlaps
            for first in ancestors[record.name]
            for second in ancestors.get(overlap_name, ())
        ]
        for first, second in pairs:
            overlaps[first].add(second)
            overlaps[second].add(first)
    return {name: (overlaps[name] & ancestors.keys()) - {name} for name in ancestors}


def list_ancestor_names(classes: Sequence[BenchmarkClass]) -> dict[str, list[str]]:
    """Map each of `classes`, which have one axiom, to the names of its ancestors, nearest first."""
    parents = _index_parents(classes)
    return {
        record.name: [
            name
            for name in _compute_ancestor_distances(record.name, parents)
            if name not in (_ROOT, record.name)
        ]
        for record in classes
    }


def distances(classes: Sequence[BenchmarkClass], names: Collection[str]) -> dict[str, dict[str, int]]:
    """Return the path length through a common ancestor between each pair of `names`. `classes` have one axiom.

    Classes without a parent share a virtual root. A class with neither parent nor child is omitted.
    """
    parents = _index_parents(classes)
    parent_names = {parent for names in parents.values() for parent in names}
    ancestor_distances = {
        name: _compute_ancestor_distances(name, parents)
        for name in names
        if parents.get(name) or name in parent_names
    }
    return {
        first: {
            second: min(
                first_distances[ancestor] + second_distances[ancestor]
                for ancestor in first_distances.keys() & second_distances.keys()
            )
            for second, second_distances in ancestor_distances.items()
        }
        for first, first_distances in ancestor_distances.items()
    }


def resolve_taxonomies(
    classes: Sequence[BenchmarkClass], attributes: Iterable[Attribute] = ()
) -> dict[str, Taxonomy]:
    """Map each of `classes` to its complete taxonomy. `classes` and `attributes` have one axiom.

    This joins what each class's source declares with the workspace's current names, parents and attributes.
    """
    names_by_iri = {record.iri: record.name for record in classes if record.iri}
    records = {record.name: _rename_references(record, names_by_iri) for record in classes}
    attributes_by_class = defaultdict(list)
    for attribute in attributes:
        attributes_by_class[attribute.class_name].append(attribute)
    ancestor_sources = {
        ancestor.name: record.taxonomy
        for record in reversed(records.values())
        if record.taxonomy
        for ancestor in record.taxonomy.ancestors
    }
    taxonomies = {
        name: _inherit_taxonomy(record, records, ancestor_sources) for name, record in records.items()
    }
    reversed_disjoints = _reverse_disjointness(taxonomies, records)
    return {
        name: replace(
            taxonomy,
            disjoint_with=_deduplicate_by_name([*taxonomy.disjoint_with, *reversed_disjoints[name]]),
            properties=_add_attributes(taxonomy.properties, attributes_by_class[name]),
        )
        for name, taxonomy in taxonomies.items()
    }


def _rename_references(record: BenchmarkClass, names_by_iri: Mapping[str, str]) -> BenchmarkClass:
    """Return `record` with a taxonomy that refers to each benchmark class, itself included, by its current name."""
    taxonomy = record.taxonomy or Taxonomy()
    new_names = {
        ancestor.name: names_by_iri.get(ancestor.iri or "", ancestor.name) for ancestor in taxonomy.ancestors
    }

    def rename_parents(names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(new_names.get(name, name) for name in names))

    # `declared_on` and `domain` name either an ancestor or the class itself.
    renamed_taxonomy = Taxonomy(
        ancestors=tuple(
            replace(ancestor, name=new_names[ancestor.name], parents=rename_parents(ancestor.parents))
            for ancestor in taxonomy.ancestors
        ),
        disjoint_with=tuple(
            replace(
                disjoint,
                name=names_by_iri.get(disjoint.iri or "", disjoint.name),
                declared_on=new_names.get(disjoint.declared_on, record.name),
            )
            for disjoint in taxonomy.disjoint_with
        ),
        properties=tuple(
            replace(entry, domain=entry.domain and new_names.get(entry.domain, record.name))
            for entry in taxonomy.properties
        ),
    )
    return replace(record, parents=rename_parents(record.parents), taxonomy=renamed_taxonomy)


def _inherit_taxonomy(
    record: BenchmarkClass, records: Mapping[str, BenchmarkClass], ancestor_sources: Mapping[str, Taxonomy]
) -> Taxonomy:
    """Follow the parents of `record` through its own taxonomy, and then through `records` and their taxonomies.

    `ancestor_sources` has a taxonomy that declares each ancestor, for a parent that a curator names.
    """
    sources: list[Taxonomy] = []
    declared_nodes: dict[str, Ancestor] = {}
    nodes: dict[str, Ancestor] = {}
    pending = [record.name]
    for name in pending:
        if name in nodes:
            continue
        if name not in declared_nodes and (name in records or name in ancestor_sources):
            source = records.get(name)
            sources.append((source.taxonomy or Taxonomy()) if source else ancestor_sources[name])
            declared_nodes = {ancestor.name: ancestor for ancestor in sources[-1].ancestors} | declared_nodes
            if source:
                declared_nodes[name] = Ancestor(
                    name, iri=source.iri, parents=source.parents, is_topic=source.is_topic
                )
        nodes[name] = _add_labels(declared_nodes.get(name, Ancestor(name)), records)
        pending += nodes[name].parents
    parents = {name: node.parents for name, node in nodes.items()}
    ancestor_distances = _compute_ancestor_distances(record.name, parents)
    depths = _compute_depths(parents)
    ancestors = [
        replace(node, distance=ancestor_distances[name], depth=depths.get(name, 0))
        for name, node in nodes.items()
        if name != record.name
    ]
    return Taxonomy(
        depths.get(record.name, 0),
        tuple(sorted(ancestors, key=lambda ancestor: (ancestor.distance, ancestor.name))),
        tuple(
            _add_labels(disjoint, records)
            for taxonomy in sources
            for disjoint in taxonomy.disjoint_with
            if disjoint.declared_on in nodes
        ),
        tuple(
            entry
            for taxonomy in sources
            for entry in taxonomy.properties
            if entry.domain in nodes or (entry.domain is None and taxonomy is sources[0])
        ),
    )


def _add_labels[T: (Ancestor, DisjointClass)](entry: T, records: Mapping[str, BenchmarkClass]) -> T:
    """Return `entry` with its name as the first label. A benchmark class's current labels replace declared ones."""
    record = records.get(entry.name)
    if record and entry.iri in (None, record.iri):
        entry = replace(entry, labels=record.labels, iri=record.iri)
    return replace(entry, labels=tuple(dict.fromkeys((entry.name, *entry.labels))))


def _reverse_disjointness(
    taxonomies: Mapping[str, Taxonomy], records: Mapping[str, BenchmarkClass]
) -> dict[str, list[DisjointClass]]:
    """Map each class to the classes that are declared disjoint with it or with its ancestors, from their side."""
    entries_by_key: dict[str, dict[str, DisjointClass]] = defaultdict(dict)
    lineages = {
        name: {node.name: node for node in (Ancestor(name, iri=records[name].iri), *taxonomy.ancestors)}
        for name, taxonomy in taxonomies.items()
    }
    for name, taxonomy in taxonomies.items():
        for disjoint in taxonomy.disjoint_with:
            node, entries = (
                lineages[name][disjoint.declared_on],
                entries_by_key[disjoint.iri or disjoint.name],
            )
            if node.name not in entries:
                entry = DisjointClass(node.name, node.labels, node.iri, declared_on=disjoint.name)
                entries[node.name] = _add_labels(entry, records)
    return {
        name: [
            entry
            for node in lineage.values()
            for key in (node.iri or "", node.name)
            for entry in entries_by_key[key].values()
        ]
        for name, lineage in lineages.items()
    }


def _add_attributes(
    properties: Iterable[ClassProperty], attributes: Iterable[Attribute]
) -> tuple[ClassProperty, ...]:
    """Add `attributes` to `properties`. A property that has no domain applies only while it is an attribute."""
    properties_by_name = {entry.name: entry for entry in _deduplicate_by_name(properties)}
    attribute_properties = [
        replace(entry, range=entry.range or (attribute.type,), is_attribute=True)
        for attribute in attributes
        for entry in [properties_by_name.get(attribute.name, ClassProperty(attribute.name))]
    ]
    return _deduplicate_by_name(
        [*attribute_properties, *(entry for entry in properties_by_name.values() if entry.domain)]
    )


def _deduplicate_by_name[T: (DisjointClass, ClassProperty)](entries: Iterable[T]) -> tuple[T, ...]:
    """Return the first of `entries` for each name, sorted by name."""
    entries_by_name: dict[str, T] = {}
    for entry in entries:
        entries_by_name.setdefault(entry.name, entry)
    return tuple(entries_by_name[name] for name in sorted(entries_by_name))


def _index_parents(classes: Sequence[BenchmarkClass]) -> dict[str, tuple[str, ...]]:
    """Map the names of `classes`, and of the ancestors that their sources declare, to their direct parents."""
    declared_parents = {
        ancestor.name: ancestor.parents
        for record in classes
        for ancestor in (record.taxonomy or Taxonomy()).ancestors
    }
    return declared_parents | {record.name: record.parents for record in classes}


def _compute_depths(parents: dict[str, tuple[str, ...]]) -> dict[str, int]:
    """Return the edge count from each class up to its nearest root. A cycle that reaches no root is omitted."""
    children = defaultdict(set)
    for name, parent_names in parents.items():
        for parent in parent_names:
            children[parent].add(name)
    roots = [name for name in parents if not parents[name]]
    return {name: depth for depth, level in enumerate(iter_levels(roots, children)) for name in level}


def _compute_ancestor_distances(name: str, parents: dict[str, tuple[str, ...]]) -> dict[str, int]:
    """Return the edge count from `name` to itself and to each ancestor. `parents` may contain cycles."""
    ancestor_distances, level = {name: 0}, [name]
    while level:
        distance = ancestor_distances[level[0]] + 1
        level = sorted(
            {parent for child in level for parent in parents.get(child) or [_ROOT]}
            - ancestor_distances.keys()
        )
        ancestor_distances |= dict.fromkeys(level, distance)
    return {_ROOT: max(ancestor_distances.values()) + 1} | ancestor_distances
