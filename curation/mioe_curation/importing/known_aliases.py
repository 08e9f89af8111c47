"""Loads the aliases by which a table may refer to a subject."""

from collections import defaultdict
from functools import cache
from pathlib import Path

import mioe_ontologies
from mioe_curation.sources.tables.subject_lookup import SubjectLookup, Synonyms
from mioe_db.queries import aliases
from mioe_db.sql import Connection
from mioe_ontologies.model import MODEL_SOURCE
from mioe_ontologies.rdf.parsers import parse_triples

# The catalogue's loader is not used, because it imports rdflib, which takes longer than a small import.
_SPELLINGS_PATH = Path(mioe_ontologies.__path__[0], "catalogue", "turtle", "spellings.ttl")


def load_aliases(connection: Connection, lookup: SubjectLookup) -> None:
    """Add the bundled spellings, and the workspace's Wikidata names, value aliases and former names, to `lookup`."""
    lookup.add_synonyms(_read_bundled_spellings())
    lookup.add_synonyms(
        Synonyms(qid, tuple(filter(None, (label, title))), tuple(other_names))
        for qid, label, title, other_names in aliases.list_synonyms(connection, MODEL_SOURCE)
    )
    for axiom, class_name, subject, former_name in aliases.list_former_names(connection):
        lookup.add_former_name((axiom, class_name, subject), former_name)


@cache
def _read_bundled_spellings() -> list[Synonyms]:
    resources: dict[str, dict[str, tuple[str, ...]]] = defaultdict(lambda: defaultdict(tuple))
    for triple in parse_triples(_SPELLINGS_PATH.read_bytes(), _SPELLINGS_PATH):
        resources[triple.subject][triple.predicate] += (triple.object,)
    return [Synonyms(None, texts["urn:mioe:name"], texts["urn:mioe:label"]) for texts in resources.values()]
