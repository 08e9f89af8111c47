"""Extracts article sentences that mention the subject, for use as context prompts."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from mioe_curation.sources.wikipedia.boundaries import remove_masks
from mioe_curation.sources.wikipedia.renderer import render_wikitext
from mioe_curation.sources.wikipedia.scanner import iter_block_spans, mask_opaque_spans
from mioe_curation.sources.wikipedia.sentinels import BREAK, LINK, strip_links
from mioe_ontologies.dataset import SUBJECT_PLACEHOLDER

WORD_COUNT_RANGE = range(6, 41)

_ABBREVIATIONS = """
    mr mrs ms dr prof st mt ft jr sr gen col lt sgt capt rev gov sen rep no vol vs etc inc ltd co corp bros
    c ca b d r fl approx est e.g i.e u.s u.k u.n d.c a.d b.c a.m p.m ph.d jan feb aug sept oct nov dec op
"""
_BLOCK_TERMINATOR = re.compile(r"\s*(?:\n|\{\{|'''|\Z)")
_NOT_PROSE = re.compile(r"[=*#:;|!]|\[\[(?:file|image|category):.*\]\]$", re.IGNORECASE)
_PARENTHETICAL = re.compile(r"(?:(?<!\s)\s++)?\([^()]*\)")
_NOT_PLAIN = re.compile(r"[\0-\x08{}\[\]|<>=]|[ ,][,.;]|\d{5}")
_SENTENCE_OPENERS = re.compile(
    r"(?:The|An?|In|On|At|As|By|For|From|After|Before|When|While|Although|Since|Today|Under) "
)


def iter_context_sentences(name: str, wikitext: str) -> Iterator[str]:
    """Yield the complete sentences that mention `name` exactly once, with the mention replaced by the slot."""
    mention = re.compile(rf"(?<![\w-]){re.escape(name)}(?![\w-])")
    for paragraph in _iter_paragraphs(remove_masks(mask_opaque_spans(wikitext))):
        if name not in paragraph:
            continue
        for line in render_wikitext(paragraph).split(BREAK):
            text = " ".join(_strip_parentheticals(strip_links(line), name).split())
            longer_names = {
                display_text
                for _, display_text in LINK.findall(line)
                if name in display_text and display_text != name
            }
            for sentence in _create_sentence_tokenizer().tokenize(text):
                before, *after = mention.split(sentence)
                if (
                    len(after) != 1
                    or not _is_complete_sentence(sentence)
                    or any(longer_name in sentence for longer_name in longer_names)
                ):
                    continue
                if after[0] and not _is_within_longer_name(before, after[0]):
                    yield before + SUBJECT_PLACEHOLDER + after[0]


def _iter_paragraphs(text: str) -> Iterator[str]:
    """Yield prose paragraphs, omitting templates and tables that occupy whole lines."""
    segments, offset = [], 0
    for start, end in iter_block_spans(text):
        before = text[offset:start]
        is_standalone = (not before or before.endswith("\n")) and _BLOCK_TERMINATOR.match(text, end)
        segments += [before, "" if is_standalone else text[start:end].replace("\n", " ")]
        offset = end
    lines = (line.strip() for line in "".join([*segments, text[offset:]]).split("\n"))
    prose = "\n".join("" if _NOT_PROSE.match(line) else line for line in lines)
    return (paragraph.replace("\n", " ") for paragraph in prose.split("\n\n"))


def _strip_parentheticals(text: str, name: str) -> str:
    """Remove parentheticals that are not part of `name`. Pronunciations and dates make prompts unnatural."""
    for _ in range(2):
        text = _PARENTHETICAL.sub(
            lambda parenthetical: parenthetical[0] if parenthetical[0] in name else "", text
        )
    return text


def _is_complete_sentence(sentence: str) -> bool:
    is_delimited = sentence.rstrip('"”').endswith((".", "!", "?")) and not sentence[0].islower()
    is_balanced = sentence.count('"') % 2 == 0 and sentence.count("(") == sentence.count(")")
    return (
        is_delimited
        and is_balanced
        and len(sentence.split()) in WORD_COUNT_RANGE
        and not _NOT_PLAIN.search(sentence)
    )


def _is_within_longer_name(before: str, after: str) -> bool:
    """Return whether the mention is part of a longer proper name, like York in New York or York Minster."""
    follows_capitalized_word = re.search(r"\b[A-Z]\w* $", before) and not _SENTENCE_OPENERS.fullmatch(before)
    return bool(follows_capitalized_word or re.match(r" [A-Z]", after))


@cache
def _create_sentence_tokenizer() -> Any:
    """Create a Punkt tokenizer from an abbreviation list, which avoids downloading a trained model."""
    from nltk.tokenize.punkt import PunktParameters, PunktSentenceTokenizer  # Slow to import.

    parameters = PunktParameters()
    parameters.abbrev_types = set(_ABBREVIATIONS.split())
    return PunktSentenceTokenizer(parameters)
