"""Default prompt templates for classes and attributes that have too few."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal

from mioe_ontologies.dataset import AXIOMS, Axiom
from mioe_ontologies.grammar import lexicon
from mioe_ontologies.grammar.inference import is_mass_noun
from mioe_ontologies.grammar.markers import NounForm, fill_template
from mioe_ontologies.grammar.nouns import is_plural, select_indefinite_article, singularize, split_head
from mioe_ontologies.grammar.predicates import (
    NounPhrase,
    VerbPhrase,
    add_indefinite_article,
    normalize_label,
    parse_label,
)
from mioe_ontologies.model import Attribute, BenchmarkClass, Catalogue, Template, Value
from mioe_ontologies.template_families import MIN_FAMILIES, compute_family

GENERATED_SOURCE = "generated"

MIN_TEMPLATES = 6
"""A new relation with fewer templates, or with fewer than `MIN_FAMILIES` families, gets generated ones."""

GROUP_PREFIX = "Some categories: "

type _TargetKind = Axiom | Literal["topic"]

# Few-shot examples fill the subject and the class; the query ends before the class. Each is a family.
_TARGET_FORMATS: dict[_TargetKind, tuple[str, ...]] = {
    "instance_of": (
        "{A} {subject} {is|are} <a class>. ",
        "{subject}: <class>\n",
        "{subject} (<class>), ",
        "Name: {subject}\nType: <class>\n\n",
        "{subject} -> <class>\n",
        "{A} {subject} {is|are} an instance of <a class>. ",
        "Entity: {subject}; class: <class>\n",
        "{The} {subject} {belongs|belong} to the category <class>. ",
        "Q: What {is|are} {a} {subject}?\nA: <class>\n",
        "{subject} | <class>\n",
        "{The} {subject} {is|are} classified as <a class>. ",
        "- {subject}, <a class>\n",
    ),
    "subclass_of": (
        "{A} {subject} {is|are} a kind of <class>. ",
        "{A} {subject} {is|are} <a class>. ",
        "{subject}: <class>\n",
        "Term: {subject}\nBroader term: <class>\n\n",
        "{subject} -> <class>\n",
        "{The} {subject} {is|are} a subclass of <class>. ",
        "Class: {subject}; parent: <class>\n",
        "{A} {subject} {falls|fall} under the category <class>. ",
        "Q: What kind of thing {is|are} {a} {subject}?\nA: <class>\n",
        "{subject} | <class>\n",
        "{A} {subject} {is|are} classified as <a class>. ",
        "{subject} (<class>), ",
    ),
    "topic": (
        'The topic "{subject}" falls under <class>. ',
        "Topic: {subject}; field: <class>\n",
        "{subject}: <class>\n",
        "Term: {subject}\nBroader term: <class>\n\n",
        "{subject} -> <class>\n",
        'The term "{subject}" is indexed under <class>. ',
        "Keyword: {subject}; heading: <class>\n",
        "An article on {the} {subject} is filed under <class>. ",
        'Q: Which broader topic does "{subject}" belong to?\nA: <class>\n',
        "{subject} | <class>\n",
        "For {the} {subject}, see the chapter on <class>. ",
        "- {subject}, a topic in <class>\n",
    ),
}

# From unrelated domains, with one-word and two-word classes, so that they demonstrate only the format.
_EXAMPLES: dict[_TargetKind, tuple[tuple[str, NounForm, str], ...]] = {
    "instance_of": (
        ("Mir", "bare", "space station"),
        ("Excalibur", "bare", "sword"),
        ("Helvetica", "bare", "typeface"),
        ("Yom Kippur", "bare", "religious holiday"),
        ("Koh-i-Noor", "the", "diamond"),
        ("Deep Blue", "bare", "chess computer"),
        ("Seabiscuit", "bare", "racehorse"),
        ("Old Faithful", "bare", "geyser"),
        ("Orient Express", "the", "passenger train"),
        ("Chanel No. 5", "bare", "perfume"),
        ("Hale-Bopp", "bare", "comet"),
    ),
    "subclass_of": (
        ("stilton", "bare", "cheese"),
        ("fedora", "a", "hat"),
        ("chisel", "a", "hand tool"),
        ("cirrus", "bare", "cloud"),
        ("limerick", "a", "poem"),
        ("foxtrot", "the", "ballroom dance"),
        ("bowline", "a", "knot"),
        ("basalt", "bare", "volcanic rock"),
        ("tweed", "bare", "fabric"),
        ("recliner", "a", "chair"),
        ("canasta", "bare", "card game"),
    ),
    "topic": (
        ("sonnets", "plural", "poetry"),
        ("tariffs", "plural", "international trade"),
        ("pollination", "bare", "botany"),
        ("counterpoint", "bare", "music theory"),
        ("subjunctive", "the", "grammar"),
        ("flying buttresses", "plural", "architecture"),
        ("bail", "bare", "criminal law"),
        ("glazes", "plural", "pottery"),
        ("offside rule", "the", "football"),
        ("prime numbers", "plural", "number theory"),
        ("sourdough", "bare", "baking"),
    ),
}
_SHOT_COUNT = 3
_MAX_GROUP_SIZE = 12

# Attribute templates omit the class name, which would leak the property that the patch changes.
_RECORD_FORMATS = (
    "Name: {subject}\n<Label>:",
    "| Name | <Label> |\n| --- | --- |\n| {subject} |",
    'Record: {"name": "{subject}", "<label>": "',
    "Property: <label>\nSubject: {subject}\nValue:",
    "Look up '<label>' for {the} {subject}.\nResult:",
    "Key facts about {the} {subject}:\n- <Label>:",
)
_NOUN_FORMATS = (
    "<Noun> {the} {subject} <is>",
    "Q: <What> <is> <noun> {the} {subject}?\nA:",
    "It is well known that <noun> {the} {subject} <is>",
    "According to the encyclopedia, <noun> {the} {subject} <is>",
    "We learned that <noun> {the} {subject} <is>",
    "If you look up <noun> {the} {subject}, you find",
)
_VERB_FORMATS = (
    "It is well known that {a} {subject} <verb>",
    "According to the encyclopedia, {the} {subject} <verb>",
    "Fact: {a} {subject} <verb>",
    "We learned that {a} {subject} <verb>",
    "As the records show, {the} {subject} <verb>",
    "Note that {a} {subject} <verb>",
)
_BOOLEAN_FORMATS = (
    "<Choice>: {a} {subject} <verb>.\nAnswer:",
    "Statement: {A} {subject} <verb>.\n<Choice>?",
    "Q: <Choice>? {A} {subject} <verb>.\nA:",
    "Claim: {The} {subject} <verb>.\nVerdict (<choice>):",
    "Quiz (<choice>): {a} {subject} <verb>. Answer:",
    'Is "{a} {subject} <verb>" correct? Reply <choice>:',
)
_FIELD = re.compile(r"<(\w+)>")
_BOOLEAN_CHOICES = (("yes", "no"), ("true", "false"))
_NOUN_SYNONYMS = {"subclasses": "subtypes", "narrower term": "subtopics"}
"""Replaces the terms of a modelling language by those of running text."""
_MIN_MULTI_VALUED_FRACTION = 0.25


def add_generated_templates(
    new: Catalogue, existing: Catalogue, group: Sequence[BenchmarkClass] = ()
) -> Catalogue:
    """Return `new` with generated templates for its classes and attributes that are not in `existing`.

    Records in `existing` are skipped, so a template that the user removed is not regenerated. `group` lists the
    classes that are imported together, and so are likely to be studied together.
    """
    texts: dict[tuple[Axiom, str | None, str], list[str]] = defaultdict(list)
    for template in (*existing.templates, *new.templates):
        texts[template.axiom, template.class_name, template.relation].append(template.text)
    existing_classes = {(record.axiom, record.name) for record in existing.classes}
    existing_attributes = {(record.axiom, record.class_name, record.name) for record in existing.attributes}
    subjects = {subject.name.casefold() for subject in (*existing.subjects, *new.subjects)}
    group_names_by_axiom = {
        axiom: [record.name for record in group if record.axiom == axiom] for axiom in AXIOMS
    }
    value_lists = index_value_lists(new)

    # Shared target templates are tuned to the bundled classes, so they are not counted.
    generated = [
        Template(record.axiom, record.axiom, text, record.name, source=GENERATED_SOURCE)
        for record in new.classes
        if (record.axiom, record.name) not in existing_classes
        and _are_too_few(record.axiom, texts[record.axiom, record.name, record.axiom])
        for text in generate_target_templates(record, subjects, group_names_by_axiom[record.axiom])
    ]
    generated += [
        Template(record.axiom, record.name, text, record.class_name, source=GENERATED_SOURCE)
        for record in new.attributes
        if (key := (record.axiom, record.class_name, record.name)) not in existing_attributes
        and _are_too_few(record.name, texts[key] + texts[record.axiom, None, record.name])
        for text in generate_attribute_templates(record, value_lists[key])
    ]
    return replace(new, templates=[*new.templates, *generated])


def _are_too_few(relation: str, texts: list[str]) -> bool:
    return (
        len(texts) < MIN_TEMPLATES or len({compute_family(relation, text) for text in texts}) < MIN_FAMILIES
    )


def index_value_lists(catalogue: Catalogue) -> dict[tuple[Axiom, str, str], list[tuple[Value, ...]]]:
    """Map each (axiom, class name, attribute name) to the values of its non-empty claims. The default is []."""
    value_lists = defaultdict(list)
    for claim in catalogue.claims:
        if claim.values:
            value_lists[claim.axiom, claim.class_name, claim.attribute].append(claim.values)
    return value_lists


def generate_target_templates(
    benchmark_class: BenchmarkClass, subjects: set[str], group: Sequence[str] = ()
) -> Iterator[str]:
    """Yield few-shot templates for `benchmark_class`, with no example from the case-folded names in `subjects`.

    A model cannot guess an ontology's class names, so additional templates list the names in `group`.
    """
    kind: _TargetKind = "topic" if benchmark_class.is_topic else benchmark_class.axiom
    all_examples = _EXAMPLES[kind]
    for index, format_string in enumerate(_TARGET_FORMATS[kind]):
        start = index * _SHOT_COUNT % len(all_examples)
        examples = [
            example
            for example in all_examples[start:] + all_examples[:start]
            if example[0].casefold() not in subjects
        ]
        shots = [_format_shot(format_string, *example) for example in examples[:_SHOT_COUNT]]
        question = format_string.partition("<")[0].rstrip()
        yield "".join(shots) + question
        if index < MIN_TEMPLATES and 2 <= len(group) <= _MAX_GROUP_SIZE:
            names = sorted({*group, *(class_name for *_, class_name in examples[:2])})
            yield f"{GROUP_PREFIX}{', '.join(names)}.\n{''.join(shots[:2])}{question}"


def _format_shot(format_string: str, name: str, form: NounForm, class_name: str) -> str:
    text = format_string.replace("<a class>", f"{select_indefinite_article(class_name)} <class>")
    return fill_template(text.replace("<class>", class_name), name, form)[0]


def generate_attribute_templates(
    attribute: Attribute, value_lists: Sequence[tuple[Value, ...]] = ()
) -> list[str]:
    """Return templates that fit the name of `attribute`: "the color of X is", but "X is located in".

    `value_lists` has the values of each subject. They show whether there are several, and whether they are booleans.
    """
    name = attribute.name.translate(str.maketrans("{}", "()"))
    is_date = attribute.type == "date"
    phrase = parse_label(name, is_date=is_date, is_quantity=attribute.type == "quantity")
    label = normalize_label(name)
    fields = {"label": label}
    answers = {value.text.casefold() for values in value_lists for value in values}
    if choices := next(
        (choices for choices in _BOOLEAN_CHOICES if answers and answers <= set(choices)), None
    ):
        formats = _BOOLEAN_FORMATS
        fields |= {"choice": " or ".join(choices), "verb": _format_assertion(label, phrase)}
    elif isinstance(phrase, VerbPhrase):
        formats = _VERB_FORMATS
        fields["verb"] = phrase.text
    else:
        formats = _NOUN_FORMATS
        multi_valued_count = sum(len(values) > 1 for values in value_lists)
        is_multi_valued = multi_valued_count > _MIN_MULTI_VALUED_FRACTION * len(value_lists)
        fields |= _build_noun_fields(phrase, attribute.type in ("item", "text"), is_multi_valued)
    fields |= {key.capitalize(): text[:1].upper() + text[1:] for key, text in fields.items()}
    return [
        _FIELD.sub(lambda match: fields[match[1]], format_string)
        for format_string in (*_RECORD_FORMATS, *formats)
    ]


def _build_noun_fields(phrase: NounPhrase, has_named_values: bool, is_multi_valued: bool) -> dict[str, str]:
    """Ask for one value where there can be several: "one topping of X", not "the toppings of X"."""
    noun = _NOUN_SYNONYMS.get(phrase.noun, phrase.noun)
    singular = singularize(noun)
    is_countable = has_named_values and not is_plural(singular) and not is_mass_noun(singular)
    noun = f"one {singular}" if is_countable and (is_multi_valued or singular != noun) else f"the {noun}"
    is_person = has_named_values and split_head(noun)[1].lower() in lexicon.PERSON_NOUNS
    return {
        "noun": f"{noun} {phrase.link}",
        "is": "are" if is_plural(noun) else "is",
        "what": "who" if is_person else "what",
    }


def _format_assertion(label: str, phrase: NounPhrase | VerbPhrase) -> str:
    """Return the verb phrase that asserts the boolean property `label` of a subject."""
    if isinstance(phrase, VerbPhrase):
        return phrase.text
    if label.startswith("has "):
        return f"{{has|have}} {add_indefinite_article(phrase.noun)}"
    return f"{{has|have}} the property '{label}'"
