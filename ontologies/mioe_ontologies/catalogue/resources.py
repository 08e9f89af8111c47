"""Typed, validated access to the RDF resources of a catalogue file."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rdflib import OWL, RDF, RDFS, SDO, BNode, Graph, Literal, Namespace, URIRef
from rdflib.store import Store
from rdflib.term import Node as Term

from mioe_ontologies.common.bounded_io import MEGABYTE, read_text
from mioe_ontologies.common.parser_limits import check_turtle
from mioe_ontologies.errors import InputError

MIOE = Namespace("urn:mioe:")
NAME = MIOE.name
MAX_FILE_BYTES = 16 * MEGABYTE

_FIRST, _REST, _NIL = RDF.first, RDF.rest, RDF.nil
_PREFIXES = {
    "at": MIOE["attribute:"],
    "instance": MIOE["instance_of:"],
    "subclass": MIOE["subclass_of:"],
    "class": MIOE["class:"],
    "property": MIOE["property:"],
    "": str(MIOE),
    "owl": str(OWL),
    "schema": str(SDO),
    "rdf": str(RDF),
    "rdfs": str(RDFS),
}

Statements = dict[Term, dict[Term, dict[Term, None]]]
"""Maps subject to predicate to objects. The objects are dictionary keys, which removes duplicate triples."""


@dataclass(frozen=True)
class Resource:
    """An RDF subject and its statements. Accessors validate their result, and errors name `path`."""

    path: Path
    statements: Statements
    term: Term

    @property
    def properties(self) -> Mapping[Term, Collection[Term]]:
        return self.statements.get(self.term, {})

    def get_objects(self, predicate: Term) -> list[Term]:
        return list(self.properties.get(predicate, ()))

    def get_resource(self, term: Term) -> Resource:
        return Resource(self.path, self.statements, term)

    def create_error(self, message: str) -> InputError:
        names = self.get_objects(NAME)
        return InputError(f"{self.path}: {format_term(names[0] if names else self.term)} {message}")

    def check_predicates(self, allowed_predicates: Collection[Term]) -> None:
        for predicate in self.properties:
            if predicate not in allowed_predicates:
                choices = ", ".join(sorted(map(format_term, allowed_predicates)))
                raise self.create_error(f"cannot have {format_term(predicate)}. Use one of {choices}.")

    def get_optional_object(self, predicate: Term) -> Term | None:
        objects = self.get_objects(predicate)
        if len(objects) > 1:
            raise self.create_error(f"has {len(objects)} values for {format_term(predicate)}. Keep one.")
        return objects[0] if objects else None

    def parse_text(self, predicate: Term, term: Term) -> str:
        if not isinstance(term, Literal) or not term.strip():
            raise self.create_error(
                f"has {format_term(term)} for {format_term(predicate)}. Use a non-empty quoted string."
            )
        # A template's trailing space would replace the leading space of the answer's first token.
        return "\n".join(line.rstrip(" ") for line in term.lstrip(" ").split("\n"))

    def get_texts(self, predicate: Term) -> tuple[str, ...]:
        return tuple(sorted({self.parse_text(predicate, term) for term in self.get_objects(predicate)}))

    def get_optional_text(self, predicate: Term) -> str | None:
        term = self.get_optional_object(predicate)
        return None if term is None else self.parse_text(predicate, term)

    def get_text(self, predicate: Term) -> str:
        text = self.get_optional_text(predicate)
        if text is None:
            raise self.create_error(f"has no {format_term(predicate)}. Add one.")
        return text

    def get_boolean(self, predicate: Term) -> bool:
        text = self.get_optional_text(predicate)
        if text not in (None, "true", "false"):
            raise self.create_error(f'has "{text}" for {format_term(predicate)}. Write true or false.')
        return text == "true"

    def get_optional_iri(self, predicate: Term) -> str | None:
        term = self.get_optional_object(predicate)
        if term is not None and not isinstance(term, URIRef):
            raise self.create_error(
                f"has {format_term(term)} for {format_term(predicate)}. Write an IRI, unquoted."
            )
        return None if term is None else str(term)

    def parse_text_list(self, predicate: Term, term: Term) -> list[str]:
        """Parse `term` as one literal or as an RDF list of literals."""
        if _FIRST not in self.statements.get(term, ()):
            return [self.parse_text(predicate, term)]
        texts_by_node: dict[Term, str] = {}
        while term != _NIL:
            list_node = self.get_resource(term)
            first, rest = list_node.get_optional_object(_FIRST), list_node.get_optional_object(_REST)
            if first is None or rest is None or term in texts_by_node:
                raise self.create_error(
                    f"has an unterminated list for {format_term(predicate)}. Write it in ( )."
                )
            texts_by_node[term], term = self.parse_text(predicate, first), rest
        return list(texts_by_node.values())


def resolve_reference(
    resource: Resource, term: Term, definitions: Mapping[Term, Resource], expected_type: str
) -> Resource:
    if term not in definitions:
        raise resource.create_error(
            f"references {format_term(term)}, which is not a defined {expected_type}. Define it, or fix the IRI."
        )
    return definitions[term]


def format_term(term: Term) -> str:
    """Format `term` as Turtle, with the prefixes of the bundled files."""
    if isinstance(term, BNode):
        return "[...]"
    if isinstance(term, Literal):
        return f'"{term}"'
    for prefix, namespace in _PREFIXES.items():
        if str(term).startswith(namespace):
            return f"{prefix}:{str(term).removeprefix(namespace)}"
    return f"<{term}>"


class _StatementCollector(Store):
    """Groups triples during parsing. rdflib's default store would build three unused indexes."""

    def __init__(self) -> None:
        super().__init__()
        self.statements: Statements = defaultdict(dict)
        self.nested_terms: set[Term] = set()

    def add(self, triple: tuple[Term, Term, Term], context: Any, quoted: bool = False) -> None:
        subject, predicate, value = triple
        self.statements[subject].setdefault(predicate, {})[value] = None
        if isinstance(value, BNode):
            self.nested_terms.add(value)


def read_resources(path: Path) -> list[Resource]:
    """Return the top-level resources in `path`, excluding list nodes and nested blank nodes."""
    collector = _StatementCollector()
    text = read_text(path, MAX_FILE_BYTES)
    try:
        check_turtle(text)
        Graph(collector, bind_namespaces="none").parse(data=text, format="ox-turtle")
    except SyntaxError as error:
        raise InputError(f"{path} is not valid Turtle. {error.msg}") from error
    except ValueError as error:
        raise InputError(f"{path} is not a valid catalogue file: {error}. Use plain triples.") from error
    return [
        Resource(path, collector.statements, term)
        for term in collector.statements
        if term not in collector.nested_terms
    ]
