"""Catalogue linter: finds defects that would weaken or bias a study."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations

from mioe_ontologies.catalogue.releases import is_bundled
from mioe_ontologies.common.word_matching import extract_phrases, normalize_words
from mioe_ontologies.dataset import AXIOMS, CONTEXT, Axiom
from mioe_ontologies.grammar.markers import inflect_template
from mioe_ontologies.model import BenchmarkClass, Catalogue, Subject, Template, Value
from mioe_ontologies.template_families import MIN_FAMILIES, compute_family
from mioe_ontologies.template_generation import GENERATED_SOURCE

MIN_SUBJECTS = 10
MIN_FACTS = 3
_MAX_LISTED_NAMES = 5
_MAX_SYMBOL_LENGTH = 2


@dataclass(frozen=True, slots=True, order=True)
class Finding:
    rule: str
    axiom: Axiom
    where: str
    """A class, or the relation of a template."""
    message: str


def lint(catalogue: Catalogue, *, checks_bundled_templates: bool = True) -> list[Finding]:
    """Run every rule on each axiom of `catalogue`, and return the distinct findings in sorted order.

    Classes with no subjects and the wording of generated templates are not checked. Nor is the wording of bundled
    templates, if `checks_bundled_templates` is false.
    """
    findings: list[Finding] = []
    for axiom in AXIOMS:
        index = _AxiomIndex(catalogue, axiom)
        for rule in (
            _check_class_coverage,
            _check_duplicate_subjects,
            _check_label_collisions,
            _check_missing_templates,
        ):
            findings += rule(index)
        checked_templates = [
            template
            for template in index.templates
            if template.source != GENERATED_SOURCE and (checks_bundled_templates or not is_bundled(template))
        ]
        findings += _check_template_leaks(index, checked_templates)
    return sorted(set(findings))


def list_unsplittable_relations(catalogue: Catalogue) -> list[tuple[str, str]]:
    """Return each (class, relation) that has templates, but of too few families to give each partition one."""
    families: dict[tuple[Axiom, str | None, str], set[str]] = defaultdict(set)
    for template in catalogue.templates:
        families[template.axiom, template.class_name, template.relation].add(
            compute_family(template.relation, template.text)
        )
    scopes = {(subject.axiom, subject.class_name, subject.axiom) for subject in catalogue.subjects}
    return sorted(
        (class_name, relation)
        for axiom, class_name, relation in scopes.union(
            (record.axiom, record.class_name, record.name) for record in catalogue.attributes
        )
        if 0 < len(families[axiom, class_name, relation] | families[axiom, None, relation]) < MIN_FAMILIES
    )


class _AxiomIndex:
    """The records of one axiom, indexed by class."""

    def __init__(self, catalogue: Catalogue, axiom: Axiom) -> None:
        self.axiom: Axiom = axiom
        populated_keys = {(subject.axiom, subject.class_name) for subject in catalogue.subjects}
        self.classes = {
            record.name: record
            for record in catalogue.classes
            if record.axiom == axiom and (axiom, record.name) in populated_keys
        }
        self.templates = [template for template in catalogue.templates if template.axiom == axiom]
        self.attributes: dict[str, set[str]] = defaultdict(set)
        self.subjects: dict[str, list[Subject]] = defaultdict(list)
        self.answers: dict[tuple[str, str], set[Value]] = defaultdict(set)
        self.facts: dict[tuple[str, str], set[str]] = defaultdict(set)
        for record in self.classes.values():
            self.answers[record.name, axiom].add(Value(record.name, record.labels + record.narrower_labels))
        for attribute in catalogue.attributes:
            if attribute.axiom == axiom:
                self.attributes[attribute.class_name].add(attribute.name)
        for subject in catalogue.subjects:
            if subject.axiom == axiom:
                self.subjects[subject.class_name].append(subject)
                self.answers[subject.class_name, axiom].add(Value(subject.class_name, subject.labels))
        for claim in catalogue.claims:
            if claim.axiom == axiom and claim.values:
                self.answers[claim.class_name, claim.attribute].update(claim.values)
                self.facts[claim.class_name, claim.subject].add(claim.attribute)

    def create_finding(self, rule: str, where: str, message: str) -> Finding:
        return Finding(rule, self.axiom, where, message)

    def list_applicable_classes(self, relation: str, class_name: str | None) -> list[str]:
        """Return the classes to which a template with `relation` and `class_name` applies."""
        applies_to_all = relation in (self.axiom, CONTEXT)
        names = self.classes if class_name is None else [class_name]
        return [name for name in names if applies_to_all or relation in self.attributes[name]]


def _check_class_coverage(index: _AxiomIndex) -> Iterator[Finding]:
    for name in index.classes:
        subjects = {subject.name for subject in index.subjects[name]}
        if len(subjects) < MIN_SUBJECTS:
            message = f"It has {len(subjects)} of the {MIN_SUBJECTS} subjects that its splits need. Add more."
            yield index.create_finding("thin-class", name, message)
        if not index.attributes[name]:
            yield index.create_finding("thin-class", name, "It has no attribute to score Iso on. Add one.")
        min_facts = min(MIN_FACTS, len(index.attributes[name]))
        if sparse_subjects := [
            subject for subject in subjects if len(index.facts[name, subject]) < min_facts
        ]:
            message = (
                f"Values for fewer than {min_facts} attributes: {_format_names(sparse_subjects)}. Add values."
            )
            yield index.create_finding("thin-subject", name, message)


def _check_duplicate_subjects(index: _AxiomIndex) -> Iterator[Finding]:
    """Report duplicate subjects, which could be assigned to both the training and the test split."""
    classes_by_text: dict[str, set[str]] = defaultdict(set)
    for name, subjects in index.subjects.items():
        names_by_key: dict[tuple[str, str], list[str]] = defaultdict(list)
        for subject in subjects:
            normalized_name = normalize_words(subject.name) or subject.name
            classes_by_text[normalized_name].add(name)
            for key, text in (
                ("name", normalized_name),
                ("QID", subject.qid),
                ("article", subject.wikipedia),
            ):
                if text:
                    names_by_key[key, text].append(subject.name)
        key_by_duplicates = {
            tuple(names): key for (key, _), names in reversed(names_by_key.items()) if len(names) > 1
        }
        for duplicate_names, key in key_by_duplicates.items():
            yield index.create_finding(
                "duplicate-subject", name, f"{_format_names(duplicate_names)} have one {key}. Keep one."
            )
    for first, second, names in _find_unrelated_collisions(index, classes_by_text):
        message = f"Also in {second}: {names}. Keep each in one class, or declare that the classes overlap."
        yield index.create_finding("duplicate-subject", first, message)


def _check_label_collisions(index: _AxiomIndex) -> Iterator[Finding]:
    classes_by_text: dict[str, set[str]] = defaultdict(set)
    for record in index.classes.values():
        for value in index.answers[record.name, index.axiom]:
            for label in (value.text, *value.aliases):
                classes_by_text[normalize_words(label)].add(record.name)
    for first, second, labels in _find_unrelated_collisions(index, classes_by_text):
        message = (
            f"{second} also accepts {labels}. Keep each in one class, or declare that the classes overlap."
        )
        yield index.create_finding("label-collision", first, message)


def _find_unrelated_collisions(
    index: _AxiomIndex, classes_by_text: dict[str, set[str]]
) -> Iterator[tuple[str, str, str]]:
    texts_by_class_pair: dict[tuple[str, str], list[str]] = defaultdict(list)
    for text, names in classes_by_text.items():
        for first, second in combinations(sorted(names), 2):
            if not _are_related(index.classes[first], index.classes[second]):
                texts_by_class_pair[first, second].append(text)
    return ((first, second, _format_names(texts)) for (first, second), texts in texts_by_class_pair.items())


def _are_related(first: BenchmarkClass, second: BenchmarkClass) -> bool:
    return first.name in second.overlaps + second.parents or second.name in first.overlaps + first.parents


def _check_missing_templates(index: _AxiomIndex) -> Iterator[Finding]:
    counts = Counter((template.relation, template.class_name) for template in index.templates)
    for name in index.classes:
        relations = [index.axiom, *index.attributes[name]]
        if missing_relations := [
            relation for relation in relations if not counts[relation, None] + counts[relation, name]
        ]:
            yield index.create_finding(
                "no-template", name, f"No template asks for {_format_names(missing_relations)}. Write some."
            )


def _check_template_leaks(index: _AxiomIndex, checked_templates: list[Template]) -> Iterator[Finding]:
    groups: dict[tuple[str, str | None], list[Template]] = defaultdict(list)
    for template in checked_templates:
        if template.subject is None and (template.class_name is None or template.class_name in index.classes):
            groups[template.relation, template.class_name].append(template)
    for (relation, class_name), templates in groups.items():
        class_names = index.list_applicable_classes(relation, class_name)
        subjects = {
            normalize_words(subject.name): subject.name
            for name in class_names
            for subject in index.subjects[name]
        }
        values = {value for name in class_names for value in index.answers[name, relation]}
        answers = {
            _compute_answer_key(text): text for value in values for text in (value.text, *value.aliases)
        }
        choices = {normalize_words(value.text) for value in values}
        for template in templates:
            template_phrases = {
                phrase
                for segment in inflect_template(template.text, "bare")[:2]
                for phrase in extract_phrases(segment)
            }
            folded_phrases = {phrase.casefold() for phrase in template_phrases}
            if leaked_subjects := subjects.keys() & folded_phrases:
                examples = _format_names(subjects[key] for key in leaked_subjects)
                message = f"{template.text!r} names the subject {examples}. Use another example."
                yield index.create_finding("subject-in-template", relation, message)
            leaked_answers = answers.keys() & map(_compute_answer_key, template_phrases)
            offers_every_choice = len(choices) > 1 and choices <= folded_phrases
            if leaked_answers and not offers_every_choice:
                message = f"{template.text!r} holds the answer {_format_names(answers[key] for key in leaked_answers)}."
                yield index.create_finding("leaking-template", relation, f"{message} Reword it.")


@lru_cache(maxsize=1 << 16)
def _compute_answer_key(text: str) -> str:
    """Normalize `text`, but keep the case of a short symbol: "It" is not the code "it", nor "in" the element "In"."""
    return text if len(text) <= _MAX_SYMBOL_LENGTH else normalize_words(text)


def _format_names(names: Iterable[str]) -> str:
    sorted_names = sorted(names)
    omitted_count = len(sorted_names) - _MAX_LISTED_NAMES
    return ", ".join(map(repr, sorted_names[:_MAX_LISTED_NAMES])) + (
        f" and {omitted_count:,} more" if omitted_count > 0 else ""
    )
