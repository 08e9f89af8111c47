"""Parsers for RDF and OWL syntaxes. The libraries receive text, never a path, and resolve no imports."""

import io
import json
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote
from xml.etree import ElementTree
from xml.parsers.expat import ExpatError

import pyhornedowl
from pyoxigraph import BlankNode, Literal, NamedNode, RdfFormat, parse

from mioe_ontologies.common import parser_limits
from mioe_ontologies.common.bounded_io import DEFAULT_LIMIT, MEGABYTE, decode_stream, strip_compression_suffix
from mioe_ontologies.errors import InputError
from mioe_ontologies.rdf.obo import normalize_obo
from mioe_ontologies.rdf.obo_graphs import is_obo_graph, iter_obo_graph_triples
from mioe_ontologies.rdf.vocabulary import BLANK, OWL, RDF, Triple

MAX_EXPANSION_RATIO = 100
"""Maximum ratio of the expanded triples' size to the file's size. It applies above 64 MB."""

SUFFIXES = frozenset(
    {".ttl", ".turtle", ".n3", ".nt", ".nq", ".trig", ".jsonld", ".rdf", ".rdfs", ".skos"}
    | {".owl", ".owx", ".ofn", ".omn", ".obo"}
)

# The `.owl` suffix is used for six syntaxes, so the syntax is detected from the content.
_SYNTAX_SIGNATURES = {
    "XML": r"<(?:[?!]|[\w:.-]+\s|html>)",
    "JSON-LD": r'(?:\[\s*)?\{\s*"',
    "OWL functional syntax": r"(?:Prefix|Ontology)\s*\(",
    "Manchester syntax": r"(?:Prefix|Ontology):\s",
    "OBO": r"(?:format-version|data-version|ontology|date):\s|\[(?:Term|Typedef)\]",
}
_COMMENTS = re.compile(r"(?:\s|[#!][^\r\n]*)*+")
_XML_DECLARATION = re.compile(r"\A<\?xml[^>]*>")
_OWL_SYNTAXES = {"OWL/XML": "owx", "OWL functional syntax": "ofn", "Manchester syntax": "omn", "OBO": "obo"}
_RDF_FORMATS = {
    "RDF/XML": RdfFormat.RDF_XML,
    "JSON-LD": RdfFormat.JSON_LD,
    "N-Quads": RdfFormat.N_QUADS,
    # TriG is a superset of Turtle, which is a superset of N-Triples.
    "Turtle": RdfFormat.TRIG,
}
_IMPORTS = OWL + "imports"
_XML_BASE = "{http://www.w3.org/XML/1998/namespace}base"
_OWL_ERROR_LOCATION = re.compile(r"line_col: \w+\(\((\d+), (\d+)\)")
_SCHEME = re.compile(r"[A-Za-z][\w+.-]*:")


def parse_triples(data: bytes, path: Path, notes: list[str] | None = None) -> list[Triple]:
    """Return the distinct triples of all graphs in `data`, and add what is left out to `notes`.

    `path` is used for messages and for the base IRI.
    """
    notes = [] if notes is None else notes
    uncompressed_path = strip_compression_suffix(path)
    base_iri = f"https://local.invalid/{quote(uncompressed_path.stem)}"
    syntax = _detect_syntax(data, uncompressed_path.suffix.lower())
    try:
        if syntax == "XML":
            if json.detect_encoding(data) != "utf-8":
                # Editors that re-encode a file with a byte order mark leave its XML declaration unchanged.
                data = _XML_DECLARATION.sub("", _decode_text(data, path)).encode()
            syntax, text = _read_xml(data, base_iri)
        else:
            text = _decode_text(data, path)
            if syntax == "JSON-LD":
                if is_obo_graph(document := parser_limits.parse_json(text)):
                    syntax = "OBO Graphs JSON"
                    return list(dict.fromkeys(iter_obo_graph_triples(document)))
            elif syntax in _RDF_FORMATS:
                parser_limits.check_turtle(text)
            elif syntax == "OBO":
                text, obo_notes = normalize_obo(text)
                notes += [f"{path}, {note}" for note in obo_notes]
            else:
                parser_limits.check_owl(text)
        triples = list(dict.fromkeys(_iter_triples(text, syntax, base_iri)))
    except (SyntaxError, ValueError, LookupError, ExpatError) as error:
        cause = error.msg if isinstance(error, SyntaxError) else str(error)
        remedy = "Fix the file, or export it again from its editor."
        if syntax == "JSON-LD" and "remote context" in cause:
            cause, remedy = "its @context is in another document", "Paste that context into the file."
        raise InputError(f"{path} cannot be read as {syntax}: {cause[:400]}. {remedy}") from error
    if imported_iris := sorted({triple.object for triple in triples if triple.predicate == _IMPORTS}):
        notes.append(
            f"{path}: owl:imports is not followed. Import these too: {', '.join(imported_iris[:10])}"
        )
    return triples


def _decode_text(data: bytes, path: Path) -> str:
    with decode_stream(io.BufferedReader(io.BytesIO(data)), path) as text:
        return text.read() + "\n"


def _detect_syntax(data: bytes, suffix: str) -> str:
    prefix = data[:MEGABYTE].decode(json.detect_encoding(data), errors="replace")
    content = _COMMENTS.sub("", prefix, count=1)
    for syntax, signature in _SYNTAX_SIGNATURES.items():
        if re.match(signature, content):
            return syntax
    return {".nq": "N-Quads", ".obo": "OBO", ".jsonld": "JSON-LD", ".json": "JSON-LD"}.get(suffix, "Turtle")


def _read_xml(data: bytes, base_iri: str) -> tuple[str, str]:
    """Return the syntax (RDF/XML or OWL/XML) and the text of `data`, decoded and with entities expanded."""
    root, attributes = parser_limits.check_xml(data, DEFAULT_LIMIT)
    if root == OWL + "Ontology" and RDF + "about" not in attributes:
        return "OWL/XML", _normalize_owl_xml(ElementTree.fromstring(data), base_iri)
    if root.lower().endswith("html"):
        raise ValueError("the file is a web page; download the raw file instead")
    if b"<!DOCTYPE" in data or re.match(rb"""(?i)<\?xml[^>]*encoding=["'](?!utf-8)""", data):
        return "RDF/XML", ElementTree.tostring(ElementTree.fromstring(data), encoding="unicode")
    return "RDF/XML", data.decode()


def _normalize_owl_xml(root: ElementTree.Element, base_iri: str) -> str:
    """Serialize `root` with relative IRIs appended to xml:base, as in Protégé.

    Horned-OWL would resolve them against the default prefix.
    """
    base_iri = root.get(_XML_BASE) or root.get("ontologyIRI") or base_iri

    def resolve_iri(iri: str) -> str:
        return iri if _SCHEME.match(iri) else base_iri + iri

    for element in root.iter():
        element.tag = element.tag.removeprefix(f"{{{OWL}}}")
        if "IRI" in element.attrib:
            element.set("IRI", resolve_iri(element.attrib["IRI"]))
        elif element.tag == "IRI":
            element.text = resolve_iri((element.text or "").strip())
    root.set("xmlns", OWL)
    return ElementTree.tostring(root, encoding="unicode")


def _convert_owl_to_rdf_xml(text: str, syntax: str) -> str:
    try:
        ontology = pyhornedowl.open_ontology_from_string(text, _OWL_SYNTAXES[syntax])  # type: ignore[arg-type]
        return ontology.save_to_string("rdf")
    except ValueError as error:
        if location := _OWL_ERROR_LOCATION.search(str(error)):
            raise ValueError(f"line {location[1]}, column {location[2]} is not valid") from error
        raise
    except BaseException as error:
        # Horned-OWL panics on some malformed input, and `PanicException` cannot be imported.
        if type(error).__name__ == "PanicException":
            raise ValueError(str(error)) from error
        raise


def _iter_triples(text: str, syntax: str, base_iri: str) -> Iterator[Triple]:
    if syntax in _OWL_SYNTAXES:
        text, syntax = _convert_owl_to_rdf_xml(text, syntax), "RDF/XML"
    # Lenient, because published ontologies contain invalid IRIs and language tags.
    quads = parse(text, _RDF_FORMATS[syntax], base_iri=base_iri, rename_blank_nodes=True, lenient=True)
    remaining_bytes = max(64 * MEGABYTE, MAX_EXPANSION_RATIO * len(text))
    for subject, predicate, value, _ in quads:
        subject_id = BLANK + subject.value if type(subject) is BlankNode else subject.value
        if type(value) is Literal:
            triple = Triple(subject_id, predicate.value, value.value, value.datatype.value, value.language)
        elif type(value) is NamedNode:
            triple = Triple(subject_id, predicate.value, value.value)
        elif type(value) is BlankNode:
            triple = Triple(subject_id, predicate.value, BLANK + value.value)
        else:
            continue
        remaining_bytes -= (
            len(subject_id) + len(triple.predicate) + len(triple.object) + len(triple.datatype or "")
        )
        if remaining_bytes < 0:
            raise ValueError(f"prefixes expand the document more than {MAX_EXPANSION_RATIO} times")
        yield triple
