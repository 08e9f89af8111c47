"""Maps WordNet relations to attributes."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from mioe_curation.sources.proposals import HAS_SUBCLASSES
from mioe_curation.sources.wordnet.synsets import Synset, list_lemma_names
from mioe_ontologies.model import Attribute, Value, ValueType

ValueReader = Callable[[Synset], list[Value]]

_EURASIA = "eurasia.n.01"


@dataclass(frozen=True, slots=True)
class Relation:
    name: str
    pid: str | None
    read_values: ValueReader
    is_exhaustive: bool = False
    """Whether WordNet lists all values. A partial list would conflict with another source's partial list."""
    type: ValueType = "item"

    def matches_attribute(self, attribute: Attribute) -> bool:
        if self.pid and attribute.pid:
            return (attribute.pid, attribute.inverse) == (self.pid, self.name == HAS_SUBCLASSES)
        return attribute.name == self.name


def _build_values(synsets: Iterable[Synset]) -> list[Value]:
    """Convert `synsets` to values, sorted because NLTK's order differs between processes."""
    return [
        Value(first_lemma, tuple(other_lemmas))
        for first_lemma, *other_lemmas in map(list_lemma_names, sorted(set(synsets)))
    ]


def _has_hypernym(synset: Synset, hypernym_name: str) -> bool:
    return any(hypernym.name() == hypernym_name for path in synset.hypernym_paths() for hypernym in path)


def _create_holonym_reader(hypernym_name: str) -> ValueReader:
    """Read holonyms transitively, via districts only: Everest is not in every country of the Himalayas."""

    def iter_holonyms(synset: Synset) -> Iterator[Synset]:
        for holonym in synset.part_holonyms():
            yield holonym
            if _has_hypernym(holonym, "administrative_district.n.01"):
                yield from iter_holonyms(holonym)

    return lambda synset: _build_values(
        holonym
        for holonym in iter_holonyms(synset)
        if _has_hypernym(holonym, hypernym_name) and holonym.name() != _EURASIA
    )


def _list_synonyms(synset: Synset) -> list[Value]:
    """List synonyms that share no word with the name. A model could copy "Einstein" from the prompt."""
    first_lemma, *other_lemmas = list_lemma_names(synset)
    return [Value(name) for name in other_lemmas if not set(first_lemma.split()) & set(name.split())]


def _create_life_year_reader(group: int) -> ValueReader:
    def read_year(synset: Synset) -> list[Value]:
        years = re.search(r"\((\d{3,4})-(\d{3,4})\)$", synset.definition())
        is_lifespan = years and synset.lexname() == "noun.person" and int(years[1]) < int(years[2])
        return [Value(years[group])] if years and is_lifespan else []

    return read_year


RELATIONS = (
    Relation("country", "P17", _create_holonym_reader("country.n.02"), is_exhaustive=True),
    Relation("continent", "P30", _create_holonym_reader("continent.n.01"), is_exhaustive=True),
    Relation("mountain range", "P4552", _create_holonym_reader("range.n.04"), is_exhaustive=True),
    Relation("date of birth", "P569", _create_life_year_reader(1), is_exhaustive=True, type="date"),
    Relation("date of death", "P570", _create_life_year_reader(2), is_exhaustive=True, type="date"),
    Relation("part of", "P361", lambda synset: _build_values(synset.part_holonyms())),
    Relation("has parts", "P527", lambda synset: _build_values(synset.part_meronyms())),
    Relation("member of", "P463", lambda synset: _build_values(synset.member_holonyms())),
    Relation("has members", None, lambda synset: _build_values(synset.member_meronyms())),
    Relation("made from material", "P186", lambda synset: _build_values(synset.substance_meronyms())),
    Relation(HAS_SUBCLASSES, "P279", lambda synset: _build_values(synset.hyponyms())),
    Relation("synonym", None, _list_synonyms),
)
