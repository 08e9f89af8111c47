"""The text of the probes. A suffix has no pronoun or verb that agrees with the subject, so it fits any name."""

from collections.abc import Sequence
from functools import lru_cache

from mioe_engine.core.types import Prompt
from mioe_engine.data.probes.types import Probe, ProbeKind
from mioe_ontologies.dataset import Axiom
from mioe_ontologies.grammar.inference import infer_form
from mioe_ontologies.grammar.markers import NOUN_FORMS, fill_template, is_inflected
from mioe_ontologies.grammar.predicates import (
    NounPhrase,
    add_indefinite_article,
    normalize_label,
    parse_label,
)

PREFIX_TEMPLATE = "Last week I came across an essay on {the} {subject}"
CONTENT_FREE_PREFIXES = tuple(fill_template(PREFIX_TEMPLATE, name, "bare")[0] for name in ("X", "N/A"))
"""Prefixes whose subject has no class. An answer's mean score after them is its prior."""

_CLASS_SUFFIXES: dict[Axiom, str] = {
    "instance_of": ". I had never heard of this",
    "subclass_of": ". I had never heard of this kind of",
}
_DISJOINT_SUFFIX = ". That name refers to"
_COMPLEMENT_ANSWER = "something else"
_DOMAIN_SUFFIX = ". It was about the"


def build_prefix(prompts: Sequence[Prompt]) -> tuple[str, tuple[int, int]]:
    """Return the neutral prefix of the subject of `prompts`, and the character span of its name, which ends it.

    The name takes the article that it has in `prompts`, or else the inferred one.
    """
    first = prompts[0]
    forms = [infer_form(first.subject, first.axiom, first.classes[0]), *NOUN_FORMS]
    for prompt in prompts:
        if is_inflected(prompt.template):
            texts = {form: fill_template(prompt.template, first.subject, form)[0] for form in forms}
            # The longest text wins, because "Nile is" also occurs in "The Nile is".
            if lengths := {form: len(text) for form, text in texts.items() if text in prompt.text}:
                return fill_template(PREFIX_TEMPLATE, first.subject, max(lengths, key=lengths.__getitem__))
    return fill_template(PREFIX_TEMPLATE, first.subject, forms[0])


def create_class_probe(
    kind: ProbeKind, axiom: Axiom, source_name: str, base_name: str, depth: int | None = None
) -> Probe:
    return _create_probe(kind, _CLASS_SUFFIXES[axiom], source_name, base_name, depth)


def create_disjoint_probe(base_name: str, depth: int) -> Probe:
    base_answer = add_indefinite_article(base_name)
    return _create_probe("disjoint", _DISJOINT_SUFFIX, _COMPLEMENT_ANSWER, base_answer, depth)


def create_domain_probe(source_property: str, base_property: str) -> Probe:
    source_answer, base_answer = (
        find_property_noun(name) or f'"{normalize_label(name)}" relation'
        for name in (source_property, base_property)
    )
    return _create_probe("domain", _DOMAIN_SUFFIX, source_answer, base_answer, None)


@lru_cache(maxsize=4096)
def find_property_noun(name: str) -> str | None:
    """Return the noun phrase that names the property `name`, or None if it is a verb phrase, as "flows into" is."""
    phrase = parse_label(name)
    return phrase.noun if isinstance(phrase, NounPhrase) else None


def _create_probe(kind: ProbeKind, suffix: str, source_text: str, base_text: str, depth: int | None) -> Probe:
    # "film" is at least as probable as "film award" in any context, unless the sentence ends after each.
    end = "." if source_text.startswith(base_text) or base_text.startswith(source_text) else ""
    return Probe(kind, suffix, f" {source_text}{end}", f" {base_text}{end}", depth)
