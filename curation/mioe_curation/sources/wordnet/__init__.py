"""WordNet, read through NLTK, as a source of classes, subjects and claims."""

from mioe_curation.sources.wordnet.claims import (
    SUBJECT_LIMIT,
    SYNSET_NAME,
    build_wordnet_catalogue,
    propose_synset,
)
from mioe_curation.sources.wordnet.synsets import is_wordnet_available

__all__ = [
    "SUBJECT_LIMIT",
    "SYNSET_NAME",
    "build_wordnet_catalogue",
    "is_wordnet_available",
    "propose_synset",
]
