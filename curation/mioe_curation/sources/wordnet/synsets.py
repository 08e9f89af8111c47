"""Loads the WordNet corpus, and maps between synsets and names."""

import warnings
from functools import cache
from typing import Any

from mioe_ontologies.dataset import Axiom
from mioe_ontologies.errors import InputError, NotFoundError
from mioe_ontologies.model import Subject

Synset = Any


def is_wordnet_available() -> bool:
    import nltk.data  # Importing NLTK takes seconds.

    for resource in ("corpora/wordnet", "corpora/wordnet.zip"):
        try:
            nltk.data.find(resource)
        except LookupError:
            continue
        return True
    return False


@cache
def load_corpus() -> Any:
    if not is_wordnet_available():
        raise InputError(
            "NLTK cannot find WordNet. Install it with `python -m nltk.downloader wordnet`, or set "
            "NLTK_DATA to the directory that contains corpora/wordnet."
        )
    from nltk.corpus import LazyCorpusLoader, WordNetCorpusReader

    class EnglishReader(WordNetCorpusReader):  # type: ignore[misc]
        def map_wn(self, version: str = "wordnet") -> None:
            """Skip the version mapping: only other languages need it, and it dominates the loading time."""

    loader = LazyCorpusLoader("wordnet", EnglishReader, None)
    with warnings.catch_warnings(action="ignore"):  # NLTK warns that multilingual data is absent.
        loader.ensure_loaded()
    return loader


def find_synset(name: str) -> Synset:
    reader = load_corpus()
    from nltk.corpus.reader.wordnet import WordNetError

    try:
        return reader.synset(name)
    except (WordNetError, ValueError) as error:
        senses = reader.synsets(name.partition(".")[0], "n")
        choices = "".join(f"\n  {sense.name()}: {sense.definition()}" for sense in senses)
        raise NotFoundError(
            f"WordNet has no synset {name}. Use a name such as river.n.01.{choices}"
        ) from error


def list_lemma_names(synset: Synset) -> list[str]:
    return [name.replace("_", " ") for name in synset.lemma_names()]


def find_members(synset: Synset, axiom: Axiom) -> set[Synset]:
    with warnings.catch_warnings(action="ignore"):  # NLTK warns about each revisited synset.
        hyponyms = set(synset.closure(lambda hyponym: hyponym.hyponyms()))
    if axiom == "subclass_of":
        return hyponyms
    return {instance for hyponym in (synset, *hyponyms) for instance in hyponym.instance_hyponyms()}


def find_unique_match(subject: Subject, members: set[Synset]) -> Synset | None:
    """Return the member with the subject's title or name, or None unless it is unique (Portland is not)."""
    for name in filter(None, (subject.wikipedia, subject.name)):
        matches = {lemma.synset() for lemma in load_corpus().lemmas(name.replace(" ", "_"), "n")} & members
        if len(matches) == 1:
            return matches.pop()
    return None


def find_unambiguous_name(synset: Synset) -> str | None:
    """Return a name whose dominant sense is `synset`, since prompts contain only the name (Missouri River)."""
    first_lemma, *other_lemmas = list_lemma_names(synset)
    if not synset.instance_hypernyms():
        return first_lemma if _is_dominant_sense(synset, first_lemma) else None
    longer_names = [name for name in other_lemmas if first_lemma in name.split()]
    names = (
        [*longer_names, first_lemma] if synset.lexname() == "noun.person" else [first_lemma, *longer_names]
    )
    return next((name for name in names if name[0].isupper() and _is_dominant_sense(synset, name)), None)


def _is_dominant_sense(synset: Synset, name: str) -> bool:
    """Return whether `synset` is the only sense of `name`, or by far the most frequent in the tagged corpus."""
    senses = load_corpus().lemmas(name.replace(" ", "_"), "n")
    usage_count = sum(lemma.count() for lemma in senses if lemma.synset() == synset)
    other_counts = [lemma.count() for lemma in senses if lemma.synset() != synset]
    return not other_counts or usage_count > 3 * (sum(other_counts) + 1)


def get_familiarity_sort_key(synset: Synset) -> tuple[int, int, str]:
    """Return a key that sorts by descending usage count, then by descending number of relations."""
    link_count = len(synset.part_holonyms() + synset.part_meronyms() + synset.hyponyms() + synset.lemmas())
    return -sum(lemma.count() for lemma in synset.lemmas()), -link_count, synset.name()
