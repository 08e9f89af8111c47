"""The curated graph as Turtle: plain triples in standard vocabularies, and the records that they derive from."""

from collections.abc import Container, Iterable, Iterator, Sequence
from functools import cache, lru_cache
from typing import Any
from urllib.parse import quote

from pydantic import TypeAdapter

from mioe_curation.export.graph_records import (
    FORMAT_VERSION,
    GRAPH_TYPE,
    RECORD_TYPES,
    ClassKey,
    GraphRecords,
)
from mioe_curation.export.release import Release, describe_labelling, get_source_licence
from mioe_curation.store.assessment import is_model_labelled
from mioe_curation.store.log_entry import LogEntry
from mioe_curation.types import Fact
from mioe_ontologies.model import Attribute, BenchmarkClass, Claim, Subject
from mioe_ontologies.rdf.records import NAMESPACE, PREFIX, format_object, format_properties
from mioe_ontologies.rdf.vocabulary import OWL, RDF, RDFS, SKOS, XSD

_PREFIXES = {
    PREFIX: NAMESPACE,
    "rdf": RDF,
    "rdfs": RDFS,
    "owl": OWL,
    "skos": SKOS,
    "xsd": XSD,
    "dct": "http://purl.org/dc/terms/",
    "schema": "https://schema.org/",
    "prov": "http://www.w3.org/ns/prov#",
}
_WIKIDATA_ENTITY = "http://www.wikidata.org/entity/"
_WIKIDATA_PROPERTY = "http://www.wikidata.org/prop/direct/"


def iter_turtle(records: GraphRecords, facts: Sequence[Fact], release: Release) -> Iterator[str]:
    """Yield the blocks of the document."""
    yield "".join(f"@prefix {prefix}: <{iri}> .\n" for prefix, iri in _PREFIXES.items())
    yield _format_header(records, facts, release)
    topic_keys = {(record.axiom, record.name) for record in records.classes if record.is_topic}
    for name, record_type in RECORD_TYPES.items():
        for record in getattr(records, name):
            node, statements = _describe_record(record, topic_keys)
            document = get_adapter(record_type).dump_python(record, mode="json", exclude_defaults=True)
            yield _format_block(
                node, [f"a {PREFIX}:{record_type.__name__}", *statements, *format_properties(document)]
            )
    yield from sorted({block for record in records.classes for block in _iter_hierarchy(record)})
    for fact in facts:
        yield from _iter_fact_blocks(fact)


@cache
def get_adapter(record_type: type) -> TypeAdapter[Any]:
    return TypeAdapter(record_type)


def create_iri(kind: str, *key: str) -> str:
    return f"urn:mioe:graph:{kind}:" + ":".join(map(_quote_name, key))


@lru_cache(maxsize=4096)
def _quote_name(name: str) -> str:
    return quote(name, safe="")


def _format_node(kind: str, *key: str) -> str:
    return f"<{create_iri(kind, *key)}>"


def _format_block(node: str, statements: Iterable[str]) -> str:
    return f"\n{node} " + " ;\n  ".join(statements) + " .\n"


def _format_header(records: GraphRecords, facts: Sequence[Fact], release: Release) -> str:
    sources = sorted(
        {item.source for items in (records.subjects, records.templates, records.claims) for item in items}
    )
    valued_facts = [fact for fact in facts if fact.values]
    model_fact_count = sum(all(map(is_model_labelled, fact.sources)) for fact in valued_facts)
    properties = [
        (f"{PREFIX}:format_version", FORMAT_VERSION),
        ("dct:title", release.title),
        ("dct:description", describe_labelling(len(valued_facts), model_fact_count, sources)),
        ("dct:creator", release.creator),
        ("dct:license", release.resolve_licence(sources)),
        ("dct:identifier", release.url),
        ("dct:issued", release.published and release.published.isoformat()),
        ("owl:versionInfo", release.version),
        *(("dct:rights", f"{source}: {get_source_licence(source).text}") for source in sources),
    ]
    statements = [f"{predicate} {format_object(value)}" for predicate, value in properties if value]
    return _format_block("<urn:mioe:graph>", [f"a {PREFIX}:{GRAPH_TYPE}, owl:Ontology", *statements])


def _describe_record(record: object, topic_keys: Container[ClassKey]) -> tuple[str, list[str]]:
    """Return the node of `record`, and its statements in standard vocabularies."""
    match record:
        case BenchmarkClass(axiom, name):
            labels = [f"skos:altLabel {format_object(label)}" for label in record.labels]
            return _format_node("class", axiom, name), [
                *labels,
                *_link_wikidata("skos:exactMatch", record.qid),
            ]
        case Attribute(axiom, class_name, name):
            relation = "owl:inverseOf" if record.inverse else "rdfs:subPropertyOf"
            return _format_node("attribute", axiom, class_name, name), [
                "a rdf:Property",
                f"rdfs:label {format_object(name)}",
                *_link_wikidata(relation, record.pid, _WIKIDATA_PROPERTY),
            ]
        case Subject(axiom, class_name, name):
            relation = "skos:broader" if (axiom, class_name) in topic_keys else "rdfs:subClassOf"
            return _format_node("subject", axiom, class_name, name), [
                f"{'a' if axiom == 'instance_of' else relation} {_format_node('class', axiom, class_name)}",
                f"rdfs:label {format_object(name)}",
                *_link_wikidata("skos:exactMatch", record.qid),
            ]
        case Claim(axiom, class_name, subject, attribute, source):
            return _format_node("claim", axiom, class_name, subject, attribute, source), ["a prov:Entity"]
        case LogEntry():
            statements = [f'prov:endedAtTime "{record.made_at.isoformat()}"^^xsd:dateTime']
            if record.author:
                statements.append(f"prov:wasAssociatedWith {_format_node('curator', record.author)}")
            return _format_node("decision", record.id), ["a prov:Activity", *statements]
    return "[]", []


def _link_wikidata(predicate: str, entity_id: str | None, namespace: str = _WIKIDATA_ENTITY) -> list[str]:
    return [f"{predicate} <{namespace}{_quote_name(entity_id)}>"] if entity_id else []


def _iter_hierarchy(record: BenchmarkClass) -> Iterator[str]:
    """Yield one block for each label, parent, disjointness and property domain of `record` and its ancestors."""
    taxonomy, axiom = record.taxonomy, record.axiom
    parent_relation = "skos:broader" if record.is_topic else "rdfs:subClassOf"
    links = [(record.name, parent_relation, parent) for parent in record.parents]
    if taxonomy:
        links += [
            (item.name, parent_relation, parent) for item in taxonomy.ancestors for parent in item.parents
        ]
        links += [
            (item.declared_on or record.name, "owl:disjointWith", item.name)
            for item in taxonomy.disjoint_with
        ]
        for item in taxonomy.properties:
            if item.domain:
                node = _format_node("property", axiom, item.name)
                yield _format_block(node, ["a rdf:Property", f"rdfs:label {format_object(item.name)}"])
                yield _format_block(
                    node, [f"schema:domainIncludes {_format_node('class', axiom, item.domain)}"]
                )
    for name in {record.name, *(name for link in links for name in link[::2])}:
        class_type = "skos:Concept" if record.is_topic else "owl:Class"
        yield _format_block(
            _format_node("class", axiom, name), [f"a {class_type}", f"rdfs:label {format_object(name)}"]
        )
    for name, relation, other_name in links:
        yield _format_block(
            _format_node("class", axiom, name), [f"{relation} {_format_node('class', axiom, other_name)}"]
        )


def _iter_fact_blocks(fact: Fact) -> Iterator[str]:
    """Yield the plain triples of the curated values of `fact`, and a statement with their provenance."""
    key = fact.axiom, fact.class_name, fact.subject, fact.attribute
    subject, predicate = (
        _format_node("subject", *key[:3]),
        _format_node("attribute", *key[:2], fact.attribute),
    )
    literals = [format_object(value.text) for value in fact.values]
    if literals:
        yield _format_block(subject, [f"{predicate} {', '.join(literals)}"])
    statements = [
        f"a {PREFIX}:Fact",
        f"rdf:subject {subject}",
        f"rdf:predicate {predicate}",
        *(f"rdf:object {literal}" for literal in literals),
        *(link for value in fact.values for link in _link_wikidata(f"{PREFIX}:item", value.qid)),
        f"{PREFIX}:status {format_object(fact.status)}",
        *(
            f"prov:wasDerivedFrom {_format_node('claim', *key, claim.source)}"
            for claim in fact.claims
            if claim.source in fact.sources
        ),
    ]
    if fact.decision:
        statements.append(f"prov:wasGeneratedBy {_format_node('decision', fact.decision.id)}")
    yield _format_block(_format_node("fact", *key), statements)
