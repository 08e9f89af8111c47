"""Selects the facts and rows of a dataset, and counts the facts that are omitted."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain
from typing import NamedTuple

from mioe_curation.accepted_answers import UnitRequest, find_unit, list_accepted_answers
from mioe_curation.export.dataset_classes import build_dataset_classes
from mioe_curation.export.template_index import TemplateIndex
from mioe_curation.store.assessment import decode_rules, decode_sources, is_model_labelled
from mioe_curation.store.catalogue_store import read_records
from mioe_curation.types import RAVEL_SOURCE, decode_values
from mioe_db.queries import export_rows
from mioe_db.sql import Connection
from mioe_ontologies.common.garbage_collection import pause_garbage_collection
from mioe_ontologies.common.text import resolve_name
from mioe_ontologies.common.word_matching import contains_class_label
from mioe_ontologies.compact_dataset import CompactDataset, Question, Wording, WordingSet
from mioe_ontologies.dataset import AXIOMS, CONTEXT, Axiom, DatasetClass, Split
from mioe_ontologies.errors import NotFoundError
from mioe_ontologies.grammar.markers import NounForm, omit_repeated_article
from mioe_ontologies.grammar.nouns import capitalize_name
from mioe_ontologies.model import Attribute, BenchmarkClass, Subject, Template, ValueType

_Key = tuple[Axiom, str]
"""An axiom and the name of a class or subject."""

LISTED = "listed"
"""The status of target and context rows: class membership comes from one source, without comparison."""


@dataclass(frozen=True, slots=True)
class ExportOptions:
    axioms: Sequence[str] | None = None
    classes: Sequence[str] | None = None
    verified_only: bool = False
    fast_changing: bool = False


@dataclass(frozen=True, slots=True)
class ExportPreview:
    classes: list[DatasetClass]
    """Every class of the selected axioms that has subjects, because answer matching needs all their labels."""
    subjects: int
    self_naming: int
    """The number of subjects whose name contains a label of their class, as in "Heathrow Airport"."""
    rows: dict[Split, int]
    facts: dict[str, int]
    """The number of exported facts, by status."""
    held_back: dict[str, int]
    """The number of omitted facts, by reason."""
    sources: list[str]
    model_labelled_facts: int
    """The number of exported facts whose values come only from a language model."""


class Statement(NamedTuple):
    """What one class of a subject contributes to a question: a fact, or the membership itself."""

    class_name: str
    status: str
    sources: Sequence[str]
    answers: tuple[str, ...] = ()
    value_type: ValueType = "text"
    encoded_values: str = ""
    unit: str | None = None
    """Set if a value has a unit, which makes the answers depend on the template."""


type _StatementsBySubject = dict[_Key, dict[str, list[Statement]]]
"""The statements of each subject, by relation."""


@dataclass(frozen=True)
class Selection:
    """A dataset, and what an export adds to it."""

    dataset: CompactDataset
    statements: list[list[Statement]]
    """Those of each of `dataset.questions`."""
    templates: list[Template]
    labels_by_subject: dict[_Key, tuple[str, ...]]
    """The class labels of each subject that has a row."""
    held_back: dict[str, int]

    def list_sources(self, question_index: int) -> list[str]:
        statements = self.statements[question_index]
        return _deduplicate(source for statement in statements for source in statement.sources)

    @cached_property
    def template_credits(self) -> dict[tuple[Axiom, str, str], list[str]]:
        """The source of each template and its credit, if it has one, by axiom, relation and text."""
        copies = defaultdict(list)
        for template in self.templates:
            copies[template.axiom, template.relation, template.text].append(template)
        return {
            key: [
                min(item.source for item in items),
                *sorted(item.credit for item in items if item.credit)[:1],
            ]
            for key, items in copies.items()
        }

    def build_preview(self) -> ExportPreview:
        dataset = self.dataset
        statements = [statement for statements in self.statements for statement in statements]
        used_sets = {(item.axiom, item.relation, item.wording_set_index) for item in dataset.questions}
        template_sources = {
            self.template_credits[axiom, relation, dataset.wordings[index].template][0]
            for axiom, relation, set_index in used_sets
            for _, index in dataset.wording_sets[set_index]
        }
        return ExportPreview(
            classes=dataset.manifest.classes,
            subjects=len(self.labels_by_subject),
            self_naming=sum(
                contains_class_label(name, labels) for (_, name), labels in self.labels_by_subject.items()
            ),
            rows=dataset.manifest.rows,
            facts=dataset.manifest.provenance,
            held_back=self.held_back,
            sources=sorted(template_sources.union(*(statement.sources for statement in statements))),
            model_labelled_facts=sum(
                statement.status != LISTED and all(map(is_model_labelled, statement.sources))
                for statement in statements
            ),
        )


@pause_garbage_collection()
def select_rows(connection: Connection, options: ExportOptions) -> Selection:
    """Build the dataset that `options` selects, in memory. The work is per question, not per row."""
    classes = {(record.axiom, record.name): record for record in read_records(connection, BenchmarkClass)}
    axioms = validate_axioms(options.axioms)
    selected_classes = select_classes({key for key in classes if key[0] in axioms}, options.classes)
    statements_by_subject, held_back_counts = _read_fact_statements(connection, selected_classes, options)
    memberships: dict[_Key, list[Subject]] = defaultdict(list)
    subjects_by_class: dict[_Key, list[Subject]] = defaultdict(list)
    for subject in read_records(connection, Subject):
        if subject.axiom in axioms:
            memberships[subject.axiom, subject.name].append(subject)
            subjects_by_class[subject.axiom, subject.class_name].append(subject)

    templates = read_records(connection, Template)
    index = TemplateIndex(connection, templates, {key for key, record in classes.items() if record.is_topic})
    questions: list[Question] = []
    question_statements: list[list[Statement]] = []
    labels_by_subject: dict[_Key, tuple[str, ...]] = {}
    for key, subjects in sorted(memberships.items()):
        axiom, name = key
        statements_by_relation = statements_by_subject.get(key, {})
        if not (listed := _list_memberships(subjects, statements_by_relation, selected_classes, options)):
            continue
        class_names = tuple([subject.class_name for subject in subjects])
        labels, form = _list_subject_labels(subjects, classes), _select_form(subjects)
        capitalized_name = capitalize_name(name)
        is_ravel = any(RAVEL_SOURCE in statement.sources for statement in listed)
        statements_by_relation |= {axiom: listed, CONTEXT: listed}
        for relation, statements in sorted(statements_by_relation.items()):
            statement_classes, status, answers = _merge_statements(statements)
            is_target = relation == axiom
            set_index = index.find_wording_set(
                axiom, name, relation, statement_classes, form, is_target and is_ravel
            )
            if set_index is None:
                held_back_counts["no template"] += 0 if statements is listed else len(statements)
                continue
            answers = labels if is_target else answers
            questions.append(
                Question(axiom, name, class_names, relation, set_index, capitalized_name, status, answers)
            )
            question_statements.append(statements)
            labels_by_subject[key] = labels

    wordings, wording_sets = list(index.wordings), list(index.wording_sets)
    _add_converted_answers(questions, question_statements, wordings, wording_sets)
    fact_counts = Counter([item.status for statements in question_statements for item in statements])
    del fact_counts[LISTED]
    dataset = CompactDataset.from_tables(
        build_dataset_classes(classes, read_records(connection, Attribute), subjects_by_class),
        dict(sorted(fact_counts.items())),
        (questions, wordings, wording_sets),
    )
    held_back = dict(sorted((+held_back_counts).items()))
    return Selection(dataset, question_statements, templates, labels_by_subject, held_back)


def select_classes(class_keys: set[_Key], classes: Sequence[str] | None) -> set[_Key]:
    if classes is None:
        return class_keys
    names = {name for _, name in class_keys}
    selected_names = {resolve_name(name, names) for name in classes}
    return {key for key in class_keys if key[1] in selected_names}


def validate_axioms(axioms: Sequence[str] | None) -> Sequence[str]:
    for axiom in axioms or ():
        if axiom not in AXIOMS:
            raise NotFoundError(f"There is no axiom {axiom!r}. Use {' or '.join(AXIOMS)}.")
    return axioms or AXIOMS


def _read_fact_statements(
    connection: Connection, selected_classes: set[_Key], options: ExportOptions
) -> tuple[_StatementsBySubject, Counter[str]]:
    """Return the exportable facts of `selected_classes`, and the number of other facts by reason."""
    statements: _StatementsBySubject = defaultdict(dict)
    held_back_counts: Counter[str] = Counter()
    for row in export_rows.list_fact_groups(connection, {name for _, name in selected_classes}):
        axiom, class_name, attribute, settings, fast_changing, status, values, sources, subjects = row
        if (axiom, class_name) not in selected_classes:
            continue
        value_type = decode_rules(settings).type
        if fast_changing and not options.fast_changing:
            held_back_counts["fast-changing"] += len(subjects)
        elif status in ("conflict", "missing") or (status == "unverified" and options.verified_only):
            held_back_counts[status] += len(subjects)
        elif not (answers := _list_answers(value_type, values, UnitRequest(attribute=attribute))):
            held_back_counts["excluded" if status == "decided" else "unreadable"] += len(subjects)
        else:
            unit = find_unit(decode_values(values)) if value_type == "quantity" else None
            statement = Statement(
                class_name, status, decode_sources(sources), answers, value_type, values, unit
            )
            for subject in subjects:
                statements[axiom, subject].setdefault(attribute, []).append(statement)
    return statements, held_back_counts


def _list_memberships(
    subjects: list[Subject],
    facts: dict[str, list[Statement]],
    selected_classes: set[_Key],
    options: ExportOptions,
) -> list[Statement]:
    """Return a statement for each selected class of one name. A verified fact verifies a model-labelled subject."""
    return [
        Statement(subject.class_name, LISTED, (subject.source,))
        for subject in subjects
        if (subject.axiom, subject.class_name) in selected_classes
        and (
            not (options.verified_only and is_model_labelled(subject.source))
            or any(fact.class_name == subject.class_name for items in facts.values() for fact in items)
        )
    ]


def _list_subject_labels(subjects: list[Subject], classes: dict[_Key, BenchmarkClass]) -> tuple[str, ...]:
    """Return the labels that are true of one name, whose class memberships are `subjects`."""
    return tuple(
        _deduplicate(
            label
            for item in subjects
            for label in (item.class_name, *classes[item.axiom, item.class_name].labels, *item.labels)
        )
    )


def _select_form(subjects: list[Subject]) -> NounForm:
    """Return the form of one name. Among its class memberships, a stated form takes precedence."""
    subject = max(reversed(subjects), key=lambda item: item.form is not None)
    return omit_repeated_article(subject.name, subject.get_form())


def _merge_statements(statements: list[Statement]) -> tuple[tuple[str, ...], str, tuple[str, ...]]:
    """Return the classes, the weakest status and the distinct answers of `statements`."""
    if len(statements) == 1:
        return (statements[0].class_name,), statements[0].status, statements[0].answers
    statuses = {statement.status for statement in statements}
    return (
        tuple(statement.class_name for statement in statements),
        "unverified" if "unverified" in statuses else min(statuses),
        tuple(_deduplicate(answer for statement in statements for answer in statement.answers)),
    )


def _list_answers(value_type: ValueType, encoded_values: str, request: UnitRequest) -> tuple[str, ...]:
    return tuple(list_accepted_answers(value_type, decode_values(encoded_values), request))


def _add_converted_answers(
    questions: list[Question],
    question_statements: list[list[Statement]],
    wordings: list[Wording],
    wording_sets: list[WordingSet],
) -> None:
    """Set `answers_by_template` wherever the units of a template change the answers of a question."""
    get_request, get_answers = cache(UnitRequest.from_template), cache(_list_answers)

    @cache
    def group_texts(set_index: int, relation: str, unit: str) -> dict[UnitRequest, list[str]]:
        texts_by_request = defaultdict(list)
        for text in (wordings[index].template for _, index in wording_sets[set_index]):
            texts_by_request[get_request(text, relation, unit)].append(text)
        texts_by_request.pop(UnitRequest(attribute=relation), None)  # These use the question's answers.
        return texts_by_request

    for index, (question, statements) in enumerate(zip(questions, question_statements, strict=True)):
        if not (units := [statement.unit for statement in statements if statement.unit]):
            continue
        overrides: dict[str, tuple[str, ...]] = {}
        for request, texts in group_texts(question.wording_set_index, question.relation, units[0]).items():
            answer_lists = (get_answers(item.value_type, item.encoded_values, request) for item in statements)
            if (answers := tuple(_deduplicate(chain(*answer_lists)))) != question.answers:
                overrides |= dict.fromkeys(texts, answers)
        questions[index] = question._replace(answers_by_template=overrides or None)


def _deduplicate(items: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(items))
