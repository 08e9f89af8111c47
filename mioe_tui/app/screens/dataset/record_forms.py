"""Forms that add or edit a class, a subject, an attribute, a template or a value."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, get_args

from textual.content import Content

from mioe_curation import Workspace
from mioe_curation.comparison_rules import ComparisonRules, parse_tolerance
from mioe_curation.sources.wikipedia.default_fields import DEFAULT_FIELDS
from mioe_curation.store.editing import apply_edit_provenance
from mioe_curation.types import ClassSummary, DecisionBatch
from mioe_ontologies.common.text import split_list
from mioe_ontologies.dataset import AXIOMS, CONTEXT, SUBJECT_PLACEHOLDER
from mioe_ontologies.errors import InputError
from mioe_ontologies.grammar.markers import NOUN_FORMS, NounForm, fill_template, is_inflected
from mioe_ontologies.model import (
    Attribute,
    BenchmarkClass,
    Cardinality,
    Catalogue,
    Subject,
    Template,
    ValueType,
)
from mioe_ontologies.template_generation import add_generated_templates
from mioe_tui.app.screens.review.forms import REFERENCE_FIELD, VALUE_HINT
from mioe_tui.app.styled_text import MUTED, create_content, join_lines, render_prompt
from mioe_tui.app.widgets.form import YES_NO, Field, Form, FormValues
from mioe_tui.app.widgets.inputs import NameSuggester
from mioe_tui.fact_formatting import format_rules

_WIKIDATA_ID_PREFIXES = {"qid": "Q", "pid": "P"}


def render_prompt_preview(template_text: str, subject: str, form: NounForm = "bare") -> Content:
    prompt, span = fill_template(template_text, subject or SUBJECT_PLACEHOLDER, form)
    return render_prompt(prompt, span, max_length=150) + create_content(" ___", "$primary")


def find_form(workspace: Workspace, summary: ClassSummary, name: str) -> NounForm:
    """Return the form of the subject `name` of the class `summary`, or the form that a new subject would have."""
    members = workspace.list_subjects(summary.axiom, summary.name, name)
    stored = next((member.to_record() for member in members if member.name == name), None)
    return (stored or Subject(summary.axiom, summary.name, name)).get_form()


class RecordForm[Record: (BenchmarkClass, Subject, Attribute, Template)](Form[Record]):
    """Edits the attributes of `record` that `fields` name. A record with an empty name or text is added as new."""

    def __init__(self, workspace: Workspace, record: Record, noun: str, fields: Sequence[Field]) -> None:
        self._workspace = workspace
        self._record: Record = record
        self._is_new = not (record.text if isinstance(record, Template) else record.name)
        self._initial_values = {field.name: _format_field(getattr(record, field.name)) for field in fields}
        title_suffix = f" of {class_name}" if (class_name := getattr(record, "class_name", None)) else ""
        fields = [replace(field, value=self._initial_values[field.name]) for field in fields]
        super().__init__(f"{'New' if self._is_new else 'Edit'} {noun}{title_suffix}", "Save", fields)

    def build_record(self, values: FormValues) -> Record:
        """Apply the changed `values` to the record. Unchanged fields are not parsed, so they stay exact."""
        changes = {
            name: self._parse_field(name, raw_value)
            for name, raw_value in values.items()
            if raw_value != self._initial_values[name]
        }
        return replace(self._record, **changes)

    def submit_values(self, values: FormValues) -> Record:
        record = self.build_record(values)
        if self._is_new:
            self._workspace.add(record)
        elif record != self._record:
            self._workspace.replace(self._record, record)
        return record

    def _parse_field(self, name: str, raw_value: str) -> Any:
        original_value = getattr(self._record, name)
        if isinstance(original_value, bool):
            return raw_value == "yes"
        if isinstance(original_value, tuple):
            return tuple(split_list(raw_value))
        if name == "text":
            return raw_value.replace("\\n", "\n")
        if name == "tolerance":
            return parse_tolerance(raw_value)
        value = raw_value.strip()
        if value and (prefix := _WIKIDATA_ID_PREFIXES.get(name)):
            value = value.upper()
            if not re.fullmatch(rf"{prefix}[1-9]\d*", value):
                raise InputError(
                    f"{value!r} is not a Wikidata ID. Enter one such as {prefix}17, or leave it empty."
                )
        return value if name in ("name", "relation") else value or None


def _format_field(value: object) -> str:
    if isinstance(value, bool):
        return YES_NO[value]
    return ", ".join(value) if isinstance(value, tuple) else "" if value is None else str(value)


class ClassForm(RecordForm[BenchmarkClass]):
    def __init__(self, workspace: Workspace, record: BenchmarkClass, classes: Sequence[ClassSummary]) -> None:
        suggester = NameSuggester(
            [name for summary in classes for name in (summary.name, *summary.ancestors)]
        )
        fields = [
            Field("name", "Name", hint="The answer to a target prompt, such as “river”."),
            *([] if record.name else [Field("axiom", "Axiom", choices=AXIOMS)]),
            Field("labels", "Other labels", hint="Other accepted answers, comma-separated."),
            Field("narrower_labels", "Narrower labels", hint="Answers that are true of only some subjects."),
            Field("parents", "Parents", hint="Its direct parent classes or groups.", suggester=suggester),
            Field("overlaps", "Overlaps", hint="Classes that share subjects with it.", suggester=suggester),
            Field("qid", "Wikidata ID", hint="Such as Q4022. Required for syncing."),
        ]
        super().__init__(workspace, record, "class", fields)


class SubjectForm(RecordForm[Subject]):
    def __init__(self, workspace: Workspace, record: Subject) -> None:
        fields = [
            Field("name", "Name", hint="The text that is inserted into prompts."),
            Field("qid", "Wikidata ID", hint="Such as Q727. Optional."),
            Field("wikipedia", "Article", hint="The title of its English Wikipedia article."),
            Field(
                "labels",
                "Own labels",
                hint="Class answers that are true of this subject only, comma-separated.",
            ),
            Field(
                "form",
                "Form",
                hint="Its article and number: Paris, a stent, an owl, the Nile, pliers, the Alps.",
                choices={"": "inferred", **{form: form for form in NOUN_FORMS}},
            ),
        ]
        super().__init__(workspace, record, "subject", fields)

    def compute_preview(self, values: FormValues) -> Content:
        subject = self.build_record(values)
        templates = self._workspace.list_templates(subject.axiom, subject.class_name)
        return _render_shortest_prompts(templates, subject.axiom, subject.name, subject.get_form(), count=2)


class AttributeForm(RecordForm[Attribute]):
    def __init__(self, workspace: Workspace, record: Attribute) -> None:
        fields = [
            Field(
                "name", "Name", hint="Such as “country”. A new attribute gets templates that fit its name."
            ),
            Field(
                "type",
                "Type",
                hint="Determines how sources' values are compared.",
                choices=get_args(ValueType),
            ),
            Field("pid", "Property", hint="The Wikidata property that a sync reads, such as P17."),
            Field(
                "infobox_fields",
                "Infobox fields",
                hint="Comma-separated. The first non-empty field is used.",
                placeholder=", ".join(DEFAULT_FIELDS.get(record.pid or "", ())),
            ),
            Field(
                "cardinality",
                "Cardinality",
                hint="One value, a complete list, or a partial list, which never conflicts.",
                choices={"": "default", **{name: name for name in get_args(Cardinality)}},
            ),
            Field(
                "tolerance",
                "Tolerance",
                hint="Quantities match up to this relative difference, such as 0.01 or 1%.",
                placeholder="default",
            ),
            Field(
                "fast_changing",
                "Fast-changing",
                hint="If yes, it is not exported by default.",
                choices=YES_NO,
            ),
        ]
        super().__init__(workspace, record, "attribute", fields)

    def submit_values(self, values: FormValues) -> Attribute:
        with self._workspace.transaction():
            existing = self._workspace.load_catalogue()
            record = super().submit_values(values)
            if self._is_new:
                self._workspace.store(add_generated_templates(Catalogue(attributes=[record]), existing))
        return record

    def compute_preview(self, values: FormValues) -> Content:
        return create_content(format_rules(ComparisonRules.from_attribute(self.build_record(values))), MUTED)


class TemplateForm(RecordForm[Template]):
    def __init__(
        self, workspace: Workspace, record: Template, summary: ClassSummary, preview_subject: str
    ) -> None:
        self._class_summary, self._preview_subject = summary, record.subject or preview_subject
        relations = [summary.axiom, *summary.attributes, CONTEXT]
        fields = [
            Field(
                "text",
                "Template",
                hint=r"Needs {subject} once. Grammar: {a} {subject} {is|are}. \n is a line break.",
            ),
            Field(
                "relation",
                "Relation",
                hint="What the prompt asks for: the class, an attribute, or nothing.",
                choices=relations,
            ),
        ]
        super().__init__(workspace, record, "template" if record.class_name else "shared template", fields)

    def build_record(self, values: FormValues) -> Template:
        return apply_edit_provenance(self._record, super().build_record(values))

    def compute_preview(self, values: FormValues) -> Content:
        template_text = self.build_record(values).text
        if template_text.count(SUBJECT_PLACEHOLDER) != 1:
            return create_content(
                f"A preview appears when the template contains {SUBJECT_PLACEHOLDER} once.", MUTED
            )
        form = find_form(self._workspace, self._class_summary, self._preview_subject)
        return render_prompt_preview(template_text, self._preview_subject, form)


class NewValueForm(Form[DecisionBatch]):
    def __init__(
        self, workspace: Workspace, summary: ClassSummary, subject_names: Sequence[str], initial_subject: str
    ) -> None:
        self._workspace, self._class_summary = workspace, summary
        fields = [
            Field(
                "subject",
                "Subject",
                initial_subject,
                "→ completes the name.",
                suggester=NameSuggester(subject_names),
            ),
            Field("attribute", "Attribute", choices=summary.attributes),
            Field("value", "Value", hint=VALUE_HINT),
            REFERENCE_FIELD,
        ]
        super().__init__(f"New value in {summary.name}", "Save", fields)

    def compute_preview(self, values: FormValues) -> Content:
        templates = self._workspace.list_templates(self._class_summary.axiom, self._class_summary.name)
        form = find_form(self._workspace, self._class_summary, values["subject"])
        return _render_shortest_prompts(templates, values["attribute"], values["subject"], form, count=1)

    def submit_values(self, values: FormValues) -> DecisionBatch:
        subject = Subject(self._class_summary.axiom, self._class_summary.name, values["subject"].strip())
        value_texts = split_list(values["value"], ";")
        return self._workspace.set_value(subject, values["attribute"], value_texts, values["reference"])


def _render_shortest_prompts(
    templates: Sequence[Template], relation: str, subject: str, form: NounForm, count: int
) -> Content:
    template_texts = sorted(
        (template.text for template in templates if template.relation == relation),
        key=lambda text: (not is_inflected(text), len(text)),
    )
    return join_lines(
        render_prompt_preview(template_text, subject, form) for template_text in template_texts[:count]
    )
