"""The OWL classes and properties of a catalogue, from which its benchmark classes take their taxonomies."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

from rdflib import OWL, RDF, RDFS, SDO, URIRef
from rdflib.term import Node as Term

from mioe_ontologies.catalogue.resources import Resource, resolve_reference
from mioe_ontologies.model import BenchmarkClass
from mioe_ontologies.rdf.graph import iter_levels
from mioe_ontologies.taxonomy import Ancestor, ClassProperty, DisjointClass, Taxonomy

HIERARCHY_PREDICATES: dict[Term, list[Term]] = {
    OWL.Class: [RDFS.label, RDFS.subClassOf, OWL.disjointWith],
    RDF.Property: [RDFS.label, SDO.domainIncludes],
}


class Hierarchy:
    """A benchmark class, of either axiom, is the `owl:Class` that has its name."""

    def __init__(self, classes: Iterable[Resource], properties: Iterable[Resource]) -> None:
        self._resources: dict[str, Resource] = {}
        for resource in classes:
            name = resource.get_text(RDFS.label)
            if not isinstance(resource.term, URIRef):
                raise resource.create_error("has no IRI. Replace the blank node with an IRI.")
            if (first := self._resources.setdefault(name, resource)) is not resource:
                raise resource.create_error(
                    f'has the label "{name}", as a class in {first.path} does. Keep one.'
                )
        self._resources_by_term = {resource.term: resource for resource in self._resources.values()}
        self._parents = {
            name: self._list_names(resource, RDFS.subClassOf) for name, resource in self._resources.items()
        }
        self._disjoint_names: dict[str, set[str]] = defaultdict(set)
        for name, resource in self._resources.items():
            for other_name in self._list_names(resource, OWL.disjointWith):
                self._disjoint_names[name].add(other_name)
                self._disjoint_names[other_name].add(name)
        self._properties: dict[str, list[ClassProperty]] = defaultdict(list)
        for resource in properties:
            iri = str(resource.term) if isinstance(resource.term, URIRef) else None
            for name in self._list_names(resource, SDO.domainIncludes):
                self._properties[name].append(ClassProperty(resource.get_text(RDFS.label), iri, name))

    def add_taxonomy(
        self, record: BenchmarkClass, benchmark_iris: Mapping[str, str | None]
    ) -> BenchmarkClass:
        """Return `record` with what the hierarchy declares of it. `benchmark_iris` has its axiom's classes by name."""
        if record.name not in self._resources:
            return record

        def get_iri(name: str) -> str:
            return benchmark_iris.get(name) or str(self._resources[name].term)

        lineage = [name for level in iter_levels([record.name], self._parents) for name in level]
        disjoint_classes = [
            DisjointClass(other_name, iri=get_iri(other_name), declared_on=name)
            for name in lineage
            for other_name in sorted(self._disjoint_names[name])
        ]
        for disjoint in disjoint_classes:
            if disjoint.name in lineage:
                raise self._resources[record.name].create_error(
                    f'is under both "{disjoint.declared_on}" and "{disjoint.name}", which are disjoint. '
                    "Remove an rdfs:subClassOf or the owl:disjointWith."
                )
        return replace(
            record,
            parents=tuple(dict.fromkeys([*self._parents[record.name], *record.parents])),
            taxonomy=Taxonomy(
                ancestors=tuple(
                    Ancestor(name, iri=get_iri(name), parents=self._parents[name]) for name in lineage[1:]
                ),
                disjoint_with=(*(record.taxonomy or Taxonomy()).disjoint_with, *disjoint_classes),
                properties=tuple(entry for name in lineage for entry in self._properties[name]),
            ),
        )

    def _list_names(self, resource: Resource, predicate: Term) -> tuple[str, ...]:
        """Return the sorted labels of the classes that `predicate` of `resource` refers to."""
        classes = (
            resolve_reference(resource, term, self._resources_by_term, "owl:Class")
            for term in resource.get_objects(predicate)
        )
        return tuple(sorted(entry.get_text(RDFS.label) for entry in classes))
