"""An index of the class hierarchy, individuals and property values in a set of triples."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from mioe_ontologies.rdf import vocabulary
from mioe_ontologies.rdf.vocabulary import OWL, RDF, SKOS, Triple

Adjacency = Mapping[str, set[str]]


def is_named(term: str) -> bool:
    return not term.startswith(vocabulary.BLANK)


def is_user_term(term: str) -> bool:
    return is_named(term) and not term.startswith(vocabulary.BUILT_IN)


def iter_levels(start: Iterable[str], adjacency: Mapping[str, Iterable[str]]) -> Iterator[list[str]]:
    """Traverse `adjacency` breadth-first from `start`, yielding each level sorted. Each term is visited once."""
    level = sorted(start)
    visited = set(level)
    while level:
        yield level
        level = sorted({neighbor for term in level for neighbor in adjacency.get(term, ())} - visited)
        visited.update(level)


def _reverse_edges(adjacency: Adjacency) -> dict[str, set[str]]:
    reversed_edges = defaultdict(set)
    for term, targets in adjacency.items():
        for target in targets:
            reversed_edges[target].add(term)
    return dict(reversed_edges)


class Graph:
    def __init__(self, triples: Iterable[Triple]) -> None:
        self._triples_by_subject: dict[str, list[Triple]] = defaultdict(list)
        self._triples_by_predicate: dict[str, list[Triple]] = defaultdict(list)
        for triple in triples:
            self._triples_by_subject[triple.subject].append(triple)
            self._triples_by_predicate[triple.predicate].append(triple)

    def get_triples(self, term: str, *predicates: str) -> list[Triple]:
        return [triple for triple in self._triples_by_subject.get(term, ()) if triple.predicate in predicates]

    def get_statements(self, *predicates: str) -> list[Triple]:
        return [
            triple for predicate in predicates for triple in self._triples_by_predicate.get(predicate, ())
        ]

    def has_subject(self, term: str) -> bool:
        return term in self._triples_by_subject

    def get_edges(self, predicate: str) -> set[tuple[str, str]]:
        """Return the (subject, object) pairs of `predicate` in which both are IRIs."""
        return {
            (triple.subject, triple.object)
            for triple in self._triples_by_predicate.get(predicate, ())
            if triple.datatype is None and is_named(triple.subject) and is_named(triple.object)
        }

    @cached_property
    def _type_edges(self) -> set[tuple[str, str]]:
        return self.get_edges(vocabulary.TYPE)

    @cached_property
    def _expression_typed_terms(self) -> set[str]:
        """Individuals whose type is a class expression. Its named operands are their types, not their parents."""
        typed_terms = {
            triple.subject
            for triple in self._triples_by_predicate.get(vocabulary.TYPE, ())
            if not is_named(triple.object)
        }
        return typed_terms - self.declared_classes

    def find_terms_of_type(self, *types: str) -> set[str]:
        return {term for term, class_iri in self._type_edges if class_iri in types}

    @cached_property
    def declared_classes(self) -> set[str]:
        return self.find_terms_of_type(*vocabulary.CLASS_TYPES)

    @cached_property
    def concepts(self) -> set[str]:
        return self.find_terms_of_type(vocabulary.CONCEPT)

    @cached_property
    def properties(self) -> set[str]:
        """Terms that are declared or used as a property."""
        restricted_properties = {triple.object for triple in self.get_statements(OWL + "onProperty")}
        properties = self.find_terms_of_type(*vocabulary.PROPERTY_TYPES) | restricted_properties
        return set(filter(is_user_term, properties | self._triples_by_predicate.keys()))

    @cached_property
    def _hierarchy_properties(self) -> dict[str, bool]:
        """Maps each hierarchy property to whether it points at the parent, rather than at the child.

        These are the standard ones, and transitively their sub-properties, equivalents and inverses.
        """
        links = defaultdict(list)
        for subproperty, superproperty in self.get_edges(vocabulary.SUBPROPERTY_OF):
            links[superproperty].append((subproperty, False))
        for predicate, is_inverse in ((OWL + "equivalentProperty", False), (OWL + "inverseOf", True)):
            for left, right in self.get_edges(predicate):
                links[left].append((right, is_inverse))
                links[right].append((left, is_inverse))
        properties = dict.fromkeys(vocabulary.PARENT_PROPERTIES, True)
        properties |= dict.fromkeys(vocabulary.CHILD_PROPERTIES, False)
        pending = sorted(properties)
        for predicate in pending:
            for linked_property, is_inverse in sorted(links[predicate]):
                if linked_property not in properties:
                    properties[linked_property] = properties[predicate] != is_inverse
                    pending.append(linked_property)
        return properties

    @cached_property
    def parents(self) -> Adjacency:
        """Direct parents, from the hierarchy properties, the named operands of intersections, and disjoint unions."""
        edges = {
            edge if points_at_parent else (edge[1], edge[0])
            for predicate, points_at_parent in self._hierarchy_properties.items()
            for edge in self.get_edges(predicate)
        }
        # Transitive edges are usually derived from the direct ones, so they count only where there are none.
        transitive_edges = self.get_edges(SKOS + "broaderTransitive")
        transitive_edges |= {(child, parent) for parent, child in self.get_edges(SKOS + "narrowerTransitive")}
        terms_with_parent = {child for child, _ in edges}
        edges |= {edge for edge in transitive_edges if edge[0] not in terms_with_parent}
        for term, operands in self._class_expressions.items():
            edges |= {(term, operand) for operand in operands if term not in self._expression_typed_terms}
        edges |= {
            (operand, triple.subject)
            for triple in self.get_statements(OWL + "disjointUnionOf")
            for operand in self.read_list(triple.object)
        }
        parents = defaultdict(set)
        for child, parent in edges:
            if child != parent and is_user_term(child) and is_user_term(parent):
                parents[child].add(parent)
        return dict(parents)

    @cached_property
    def children(self) -> Adjacency:
        return _reverse_edges(self.parents)

    @cached_property
    def classes(self) -> set[str]:
        """Terms that are declared or used as a class, including SKOS concepts."""
        referenced_classes = (
            {class_iri for _, class_iri in self._type_edges} | self.parents.keys() | self.children.keys()
        )
        return set(filter(is_user_term, self.declared_classes | self.concepts | referenced_classes))

    @cached_property
    def types(self) -> Adjacency:
        """The direct classes of each individual."""
        types = defaultdict(set)
        expression_edges = {
            (triple, operand)
            for triple in self._expression_typed_terms
            for operand in self._class_expressions.get(triple, ())
        }
        for term, class_iri in self._type_edges | expression_edges:
            if is_user_term(class_iri) and term not in self.classes:
                types[term].add(class_iri)
        return dict(types)

    @cached_property
    def members(self) -> Adjacency:
        return _reverse_edges(self.types)

    @cached_property
    def deprecated_terms(self) -> set[str]:
        deprecated_terms = {
            triple.subject
            for triple in self._triples_by_predicate.get(OWL + "deprecated", ())
            if triple.object in ("true", "1")
        }
        deprecated_terms |= self.find_terms_of_type(OWL + "DeprecatedClass", OWL + "DeprecatedProperty")
        return deprecated_terms | {
            term for predicate in vocabulary.SUPERSEDED for term, _ in self.get_edges(predicate)
        }

    def find_subclasses(self, term: str) -> set[str]:
        """Return the transitive subclasses of `term`."""
        return {child for level in iter_levels([term], self.children) for child in level} - {term}

    def find_individuals(self, term: str) -> set[str]:
        """Return the individuals of `term` and of its transitive subclasses."""
        class_iris = (class_iri for level in iter_levels([term], self.children) for class_iri in level)
        return {member for class_iri in class_iris for member in self.members.get(class_iri, ())}

    def get_property_values(self, term: str) -> dict[str, list[Triple]]:
        """Return the triples of `term` by property. A missing property is inherited from the nearest ancestors."""
        metadata_prefixes = vocabulary.CLASS_EDITORIAL if term in self.classes else vocabulary.EDITORIAL
        asserted_triples = [
            triple
            for triple in self._triples_by_subject.get(term, ())
            if not triple.predicate.startswith(metadata_prefixes)
            and triple.predicate not in self._hierarchy_properties
        ]
        ancestor_levels = iter_levels(
            self.types.get(term, set()) | self.parents.get(term, set()), self.parents
        )
        inherited = (
            [triple for class_iri in level for triple in self._restrictions.get(class_iri, ())]
            for level in ancestor_levels
        )
        values_by_property: dict[str, list[Triple]] = {}
        for triples in (asserted_triples + self._restrictions.get(term, []), *inherited):
            level_values = defaultdict(list)
            for triple in triples:
                level_values[triple.predicate].append(triple)
            values_by_property = level_values | values_by_property
        return values_by_property

    @cached_property
    def _restrictions(self) -> dict[str, list[Triple]]:
        """The restrictions that entail a value for each term, as triples with that term as subject."""
        return {
            term: [
                filler._replace(subject=term, predicate=property_triple.object)
                for operand in operands
                for property_triple in self.get_triples(operand, OWL + "onProperty")
                for filler in self._get_required_fillers(operand)
                if is_named(property_triple.object) and (filler.datatype or is_user_term(filler.object))
            ]
            for term, operands in self._class_expressions.items()
        }

    def _get_required_fillers(self, restriction: str) -> list[Triple]:
        """Return the filler of `p value x`, `p some C`, `p min n C` or `p exactly n C`, where n is positive.

        `p only C` and `p max n C` also hold for a term that has no value, so they give none.
        """
        bounds = self.get_triples(restriction, OWL + "minQualifiedCardinality", OWL + "qualifiedCardinality")
        qualifiers = [OWL + "onClass"] if any(bound.object.strip("+0 ") for bound in bounds) else []
        return self.get_triples(restriction, OWL + "hasValue", OWL + "someValuesFrom", *qualifiers)

    @cached_property
    def _class_expressions(self) -> dict[str, set[str]]:
        """The anonymous superclasses and types of each named term, with intersections flattened."""
        expressions = defaultdict(list)
        for predicate in (vocabulary.SUBCLASS_OF, OWL + "equivalentClass", vocabulary.TYPE):
            for triple in self._triples_by_predicate.get(predicate, ()):
                if not is_named(triple.object):
                    expressions[triple.subject].append(triple.object)
        for triple in self._triples_by_predicate.get(OWL + "intersectionOf", ()):
            expressions[triple.subject] += self.read_list(triple.object)
        return {
            term: self._flatten_intersections(operands)
            for term, operands in expressions.items()
            if is_named(term)
        }

    def _flatten_intersections(self, expressions: Sequence[str]) -> set[str]:
        conjuncts, pending = set(), list(expressions)
        while pending:
            if (operand := pending.pop()) not in conjuncts:
                conjuncts.add(operand)
                if not is_named(operand):
                    for triple in self.get_triples(operand, OWL + "intersectionOf"):
                        pending += self.read_list(triple.object)
        return conjuncts

    def read_list(self, head: str) -> list[str]:
        """Return the items of the RDF list at `head`, which may be truncated or cyclic."""
        items, visited = [], set()
        while head not in visited:
            visited.add(head)
            items += [
                triple.object for triple in self.get_triples(head, RDF + "first") if not triple.datatype
            ]
            head = next((triple.object for triple in self.get_triples(head, RDF + "rest")), head)
        return items

    def compute_statistics(self) -> dict[str, int]:
        """Count the graph's elements. `classes` and `subclass_edges` are asserted; `parent_edges` is derived."""
        return {
            "triples": sum(map(len, self._triples_by_predicate.values())),
            "classes": len(self.declared_classes),
            "subclass_edges": len(self.get_edges(vocabulary.SUBCLASS_OF)),
            "concepts": len(self.concepts),
            "broader_edges": len(self.get_edges(vocabulary.BROADER)),
            "parent_edges": sum(map(len, self.parents.values())),
            "individuals": len(self.types),
        }
