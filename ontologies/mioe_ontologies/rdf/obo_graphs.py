"""Converts OBO Graphs JSON to the triples that the same ontology has in OWL."""

import uuid
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic.alias_generators import to_camel

from mioe_ontologies.rdf import vocabulary
from mioe_ontologies.rdf.vocabulary import BLANK, OBO, OWL, RDFS, XSD, Triple

_OBO_LIBRARY = "http://purl.obolibrary.org/obo/"
_STRING = XSD + "string"
_NAMESPACES = {"owl": OWL, "rdf": vocabulary.RDF, "rdfs": RDFS, "skos": vocabulary.SKOS, "oboInOwl": OBO}
_CLASS_BY_NODE_TYPE = {
    "CLASS": OWL + "Class",
    "INDIVIDUAL": OWL + "NamedIndividual",
    "PROPERTY": vocabulary.RDF + "Property",
}
_STRUCTURAL_PREDICATES = {
    "is_a": vocabulary.SUBCLASS_OF,
    "subClassOf": vocabulary.SUBCLASS_OF,
    "type": vocabulary.TYPE,
    "instance_of": vocabulary.TYPE,
    "subPropertyOf": vocabulary.SUBPROPERTY_OF,
    "inverseOf": OWL + "inverseOf",
}


class _Record(BaseModel, alias_generator=to_camel, defer_build=True, coerce_numbers_to_str=True):
    pass


class _PropertyValue(_Record):
    pred: str = "hasRelatedSynonym"
    val: str = ""


class _Metadata(_Record):
    synonyms: list[_PropertyValue] = []
    basic_property_values: list[_PropertyValue] = []
    deprecated: bool = False


class _Node(_Record):
    id: str
    lbl: str | None = None
    type: str | None = None
    meta: _Metadata | None = None


class _Edge(_Record):
    sub: str
    pred: str
    obj: str


class _Restriction(_Record):
    property_id: str
    filler_id: str


class _LogicalDefinition(_Record):
    defined_class_id: str
    genus_ids: list[str] = []
    restrictions: list[_Restriction | None] = []


class _EquivalentNodes(_Record):
    node_ids: list[str] = []


class _Graph(_Record):
    nodes: list[_Node] = []
    edges: list[_Edge] = []
    logical_definition_axioms: list[_LogicalDefinition] = []
    equivalent_nodes_sets: list[_EquivalentNodes] = []


class _Document(_Record):
    graphs: list[_Graph]


def is_obo_graph(document: Any) -> bool:
    return isinstance(document, dict) and "graphs" in document and "@graph" not in document


def iter_obo_graph_triples(document: Any) -> Iterator[Triple]:
    try:
        graphs = _Document.model_validate(document).graphs
    except ValidationError as error:
        detail = error.errors()[0]
        raise ValueError(f"{'.'.join(map(str, detail['loc']))}: {detail['msg']}") from error
    for graph in graphs:
        for node in graph.nodes:
            yield from _iter_node_triples(node)
        individual_ids = {node.id for node in graph.nodes if node.type == "INDIVIDUAL"}
        for edge in graph.edges:
            subject, target = _expand_id(edge.sub), _expand_id(edge.obj)
            predicate = _STRUCTURAL_PREDICATES.get(edge.pred) or _expand_id(edge.pred)
            if edge.sub in individual_ids or predicate.startswith(vocabulary.BUILT_IN):
                yield Triple(subject, predicate, target)
            else:
                yield from _iter_restriction_triples(subject, predicate, target)
        for definition in graph.logical_definition_axioms:
            subject = _expand_id(definition.defined_class_id)
            for genus_id in definition.genus_ids:
                yield Triple(subject, vocabulary.SUBCLASS_OF, _expand_id(genus_id))
            for restriction in filter(None, definition.restrictions):
                yield from _iter_restriction_triples(
                    subject, _expand_id(restriction.property_id), _expand_id(restriction.filler_id)
                )
        for node_set in graph.equivalent_nodes_sets:
            for left, right in zip(node_set.node_ids, node_set.node_ids[1:], strict=False):
                yield Triple(_expand_id(left), OWL + "equivalentClass", _expand_id(right))


def _iter_node_triples(node: _Node) -> Iterator[Triple]:
    iri = _expand_id(node.id)
    if node.type in _CLASS_BY_NODE_TYPE:
        yield Triple(iri, vocabulary.TYPE, _CLASS_BY_NODE_TYPE[node.type])
    if node.lbl:
        yield Triple(iri, RDFS + "label", node.lbl, _STRING)
    if node.meta is None:
        return
    if node.meta.deprecated:
        yield Triple(iri, OWL + "deprecated", "true", XSD + "boolean")
    for synonym in node.meta.synonyms:
        predicate = _expand_id(synonym.pred) if ":" in synonym.pred else OBO + synonym.pred
        yield Triple(iri, predicate, synonym.val, _STRING)
    for value in node.meta.basic_property_values:
        is_iri = value.val.startswith(("http://", "https://"))
        yield Triple(iri, _expand_id(value.pred), value.val, None if is_iri else _STRING)


def _iter_restriction_triples(subject: str, predicate: str, filler: str) -> Iterator[Triple]:
    """An edge between classes means `subject SubClassOf predicate some filler`, which subclasses inherit."""
    restriction = BLANK + uuid.uuid5(uuid.NAMESPACE_URL, f"{predicate} {filler}").hex
    yield Triple(subject, vocabulary.SUBCLASS_OF, restriction)
    yield Triple(restriction, OWL + "onProperty", predicate)
    yield Triple(restriction, OWL + "someValuesFrom", filler)


def _expand_id(identifier: str) -> str:
    """Expand a compact ID as the OBO format does: GO:0008150 gives http://purl.obolibrary.org/obo/GO_0008150."""
    prefix, separator, local_id = identifier.partition(":")
    if local_id.startswith("//") or prefix == "urn":
        return identifier
    if not separator:
        return f"{_OBO_LIBRARY}local#{identifier}"
    return _NAMESPACES.get(prefix, f"{_OBO_LIBRARY}{prefix}_") + local_id
