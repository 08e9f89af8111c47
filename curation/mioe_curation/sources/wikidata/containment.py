"""Finds the locations that currently contain a location, by following P131 and P17."""

from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import dataclass

from mioe_curation.sources.wikidata.label_tables import load_terms
from mioe_curation.sources.wikidata.statement_filters import is_dissolved, list_current_containers
from mioe_curation.sources.wikidata.types import ADMINISTRATIVE_ENTITY, COUNTRY, Entity, Term
from mioe_db.queries import source_cache
from mioe_db.sql import Connection, Row

MAX_DEPTH = 10
"""The maximum number of statements between a location and a container."""


@dataclass(frozen=True, slots=True)
class Location:
    term: Term
    parent_ids: tuple[str, ...] = ()
    """The current P131 values."""
    country_ids: tuple[str, ...] = ()
    """The current P17 values."""
    dissolved: bool = False

    @classmethod
    def from_entity(cls, term: Term, entity: Entity) -> Location:
        return cls(
            term,
            list_current_containers(entity, ADMINISTRATIVE_ENTITY),
            list_current_containers(entity, COUNTRY),
            is_dissolved(entity),
        )

    def to_row(self) -> Row:
        return self.term.id, True, list(self.parent_ids), list(self.country_ids), self.dissolved


Locations = Mapping[str, Location]


def collect_locations(qids: Iterable[str], look_up_level: Callable[[Set[str]], Locations]) -> Locations:
    """Return the locations of `qids` and of their containers, with one call of `look_up_level` per depth.

    `look_up_level` must return a location for each of its QIDs.
    """
    locations: dict[str, Location] = {}
    level = set(qids)
    for _ in range(MAX_DEPTH + 1):
        if not level:
            break
        locations |= look_up_level(level)
        level = {id for qid in level for id in (*locations[qid].parent_ids, *locations[qid].country_ids)}
        level = {qid for qid in level if qid not in locations}
    return locations


def load_locations(connection: Connection, qids: Iterable[str]) -> Locations:
    """Load the stored locations of `qids` and of their containers."""

    def load_level(level: Set[str]) -> Locations:
        stored_terms = load_terms(connection, level)
        terms = {qid: stored_terms.get(qid, Term(qid)) for qid in level}
        fields_by_id = {
            id: (tuple(parent_ids), tuple(country_ids), dissolved)
            for id, parent_ids, country_ids, dissolved in source_cache.read_containers(
                connection, {term.id for term in terms.values()}
            )
        }
        return {qid: Location(term, *fields_by_id.get(term.id, ())) for qid, term in terms.items()}

    return collect_locations(qids, load_level)


def list_containers(qid: str, locations: Locations) -> list[Term]:
    """Return the containers of `qid`, nearest first.

    A dissolved territory contains nothing. A location in several countries, such as a mountain range or a disputed
    town, is contained in none of them.
    """

    def filter_current(ids: Iterable[str]) -> dict[str, Location]:
        candidates = (locations[id] for id in ids if id in locations)
        return {location.term.id: location for location in candidates if not location.dissolved}

    level = [locations[qid]]
    terms_by_id = {level[0].term.id: level[0].term}
    for _ in range(MAX_DEPTH):
        containers: dict[str, Location] = {}
        for location in level:
            countries = filter_current(location.country_ids)
            containers |= filter_current(location.parent_ids) | (countries if len(countries) == 1 else {})
        level = [location for id, location in containers.items() if id not in terms_by_id]
        terms_by_id |= {location.term.id: location.term for location in level}
    return list(terms_by_id.values())[1:]
