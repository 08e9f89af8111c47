"""Updates the bundled and generated templates of an older workspace, in the same partitions or in a family split."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher

from mioe_curation.store.catalogue_store import convert_to_row, store_catalogue
from mioe_curation.store.split_assignment import resplit_templates
from mioe_curation.types import ignore_progress
from mioe_db.queries import splits
from mioe_db.queries.prompt_edits import delete_templates, update_forms
from mioe_db.sql import Connection
from mioe_ontologies.catalogue import load_catalogue
from mioe_ontologies.catalogue.releases import is_bundled
from mioe_ontologies.dataset import Axiom
from mioe_ontologies.grammar.markers import is_inflected
from mioe_ontologies.model import Catalogue, Subject, Template
from mioe_ontologies.template_families import MIN_FAMILIES, TARGET_FAMILIES, compute_family
from mioe_ontologies.template_generation import (
    GENERATED_SOURCE,
    GROUP_PREFIX,
    MIN_TEMPLATES,
    generate_attribute_templates,
    generate_target_templates,
    index_value_lists,
)

_TOKEN = re.compile(r"\w+|[^\w {}]")

_Scope = tuple[Axiom, str | None, str]
"""An axiom, a class name or None for every class, and a relation."""


@dataclass(slots=True)
class TemplateUpgrade:
    replacements: dict[Template, list[Template]] = field(default_factory=dict)
    """Maps each outdated template to its successors. A shared template can become one for each class that it fits."""
    additions: list[Template] = field(default_factory=list)
    """Templates for the relations that would otherwise have too few templates, or too few families."""
    subjects: list[Subject] = field(default_factory=list)
    """The subjects that take the form which the bundled catalogue states."""
    resplit: bool = False
    """Whether the target and attribute templates are split anew, by family."""

    @property
    def is_empty(self) -> bool:
        return not (self.replacements or self.subjects or self.resplit)

    def format_summary(self, dry_run: bool) -> str:
        if self.is_empty:
            return "The templates are up to date."
        split_clause = "with a new split by family" if self.resplit else "with no change of split"
        return (
            f"{'Templates to replace' if dry_run else 'Templates replaced'}: {len(self.replacements):,}, "
            f"{split_clause}. New templates: {len(self.additions):,}. Subjects given a form: {len(self.subjects):,}."
        )


def upgrade_templates(
    connection: Connection, stored: Catalogue, *, dry_run: bool, resplit: bool = False
) -> TemplateUpgrade:
    """Upgrade the workspace whose records and curated values are `stored`. With `dry_run`, change nothing."""
    stored_partitions = splits.read_assignments(connection, "template")
    planner = _UpgradePlanner(stored, load_catalogue(), dict(stored_partitions), resplit)
    upgrade = planner.plan_upgrade()
    if not dry_run:
        new_partitions = planner.partitions.items() - stored_partitions.items()
        splits.insert_assignments(
            connection, "template", ((*key, part) for key, part in sorted(new_partitions))
        )
        delete_templates(connection, map(convert_to_row, upgrade.replacements))
        successors = [template for templates in upgrade.replacements.values() for template in templates]
        store_catalogue(connection, Catalogue(templates=successors + upgrade.additions), ignore_progress)
        update_forms(
            connection, ((subject.axiom, subject.name, subject.form) for subject in upgrade.subjects)
        )
        if resplit:
            resplit_templates(connection)
    return upgrade


class _UpgradePlanner:
    def __init__(
        self, stored: Catalogue, bundled: Catalogue, partitions: dict[tuple[str, str], str], resplit: bool
    ) -> None:
        self.partitions, self._resplit = partitions, resplit
        self._stored, self._bundled = stored, bundled
        self._classes = {(record.axiom, record.name): record for record in stored.classes}
        self._attributes = {
            (record.axiom, record.class_name, record.name): record for record in stored.attributes
        }
        self._value_lists = index_value_lists(stored)
        self._subject_names = {subject.name.casefold() for subject in stored.subjects}
        self._bundled_by_relation: dict[tuple[Axiom, str], list[Template]] = defaultdict(list)
        for template in bundled.templates:
            self._bundled_by_relation[template.axiom, template.relation].append(template)

    def plan_upgrade(self) -> TemplateUpgrade:
        upgrade = TemplateUpgrade(subjects=list(self._iter_subjects_with_new_forms()), resplit=self._resplit)
        current_templates = set(self._bundled.templates)
        bundled_groups: dict[_Scope, list[Template]] = defaultdict(list)
        generated_groups: dict[_Scope, list[Template]] = defaultdict(list)
        for template in self._stored.templates:
            if template.source == GENERATED_SOURCE:
                generated_groups[_get_scope(template)].append(template)
            elif is_bundled(template) and template not in current_templates and template.subject is None:
                bundled_groups[_get_scope(template)].append(template)
        # Shared templates go last, so that they cannot take the successor of a class's own wording.
        taken = current_templates.intersection(self._stored.templates)
        for scope in sorted(bundled_groups, key=lambda scope: scope[1] is None):
            candidates = [
                template for template in self._list_bundled_candidates(scope) if template not in taken
            ]
            replacements = self._match_successors(bundled_groups[scope], candidates)
            taken.update(*replacements.values())
            upgrade.replacements |= replacements
        for scope, templates in generated_groups.items():
            if not any(is_inflected(template.text) for template in templates):
                upgrade.replacements |= self._match_successors(templates, self._regenerate(scope, templates))
        upgraded = {new for old in self._stored.templates for new in upgrade.replacements.get(old, [old])}
        upgrade.additions = list(self._iter_additions(upgraded))
        if self._resplit:
            upgrade.additions += self._iter_missing_families(upgraded.union(upgrade.additions))
        return upgrade

    def _iter_subjects_with_new_forms(self) -> Iterator[Subject]:
        forms = {
            (record.axiom, record.class_name, record.name): record.form for record in self._bundled.subjects
        }
        stated_keys = {(subject.axiom, subject.name) for subject in self._stored.subjects if subject.form}
        for subject in self._stored.subjects:
            form = forms.get((subject.axiom, subject.class_name, subject.name))
            if form and (subject.axiom, subject.name) not in stated_keys:
                yield replace(subject, form=form)

    def _list_bundled_candidates(self, scope: _Scope) -> list[Template]:
        axiom, class_name, relation = scope
        templates = self._bundled_by_relation[axiom, relation]
        return [template for template in templates if class_name in (None, template.class_name)]

    def _regenerate(self, scope: _Scope, old_templates: list[Template]) -> list[Template]:
        axiom, class_name, relation = scope
        texts: list[str] = []
        if attribute := self._attributes.get((axiom, class_name or "", relation)):
            texts = generate_attribute_templates(
                attribute, self._value_lists[axiom, attribute.class_name, relation]
            )
        elif relation == axiom and class_name:
            listed_names = {
                name
                for template in old_templates
                if template.text.startswith(GROUP_PREFIX)
                for name in template.text.partition(".\n")[0].removeprefix(GROUP_PREFIX).split(", ")
            }
            group = [name for name in listed_names if (axiom, name) in self._classes]
            texts = list(
                generate_target_templates(self._classes[axiom, class_name], self._subject_names, group)
            )
        return [Template(axiom, relation, text, class_name, source=GENERATED_SOURCE) for text in texts]

    def _match_successors(
        self, old_templates: list[Template], candidates: list[Template]
    ) -> dict[Template, list[Template]]:
        """Pair each of `old_templates` with the most similar text among `candidates`, and give it their partition.

        A template that is left over has no successor. Without a resplit, one whose successor is in another
        partition stays as it is.
        """
        old_by_text = {template.text: template for template in old_templates}
        new_texts = {candidate.text for candidate in candidates}
        text_pairs = sorted(
            (-_compute_similarity(old_text, new_text), old_text, new_text)
            for old_text in old_by_text
            for new_text in new_texts
        )
        replacements = {}
        for _, old_text, new_text in text_pairs:
            if old_text in old_by_text and new_text in new_texts:
                old = old_by_text.pop(old_text)
                new_texts.remove(new_text)
                partition = self.partitions[old.axiom, old_text]
                successors = [new for new in candidates if new.text == new_text and self._has_scope(new)]
                if successors != [old] and (
                    self._resplit or self.partitions.setdefault((old.axiom, new_text), partition) == partition
                ):
                    replacements[old] = successors
        return replacements | {old: [] for old in old_by_text.values()}

    def _has_scope(self, template: Template) -> bool:
        """Return whether the workspace has the class and the attribute that `template` applies to."""
        axiom, class_name, relation = _get_scope(template)
        return class_name is None or relation == axiom or (axiom, class_name, relation) in self._attributes

    def _iter_additions(self, upgraded: set[Template]) -> Iterator[Template]:
        old_counts, new_counts = (
            Counter(map(_get_scope, self._stored.templates)),
            Counter(map(_get_scope, upgraded)),
        )
        for scope in self._attributes:
            shared_scope = scope[0], None, scope[2]
            count = new_counts[scope] + new_counts[shared_scope]
            if count < min(MIN_TEMPLATES, old_counts[scope] + old_counts[shared_scope]):
                wordings = [
                    template for template in self._list_bundled_candidates(scope) if template not in upgraded
                ]
                yield from wordings or self._regenerate(scope, [])

    def _iter_missing_families(self, upgraded: set[Template]) -> Iterator[Template]:
        """Yield the current templates of other families, wherever mioe's templates are too few families to split."""
        groups: dict[_Scope, list[Template]] = defaultdict(list)
        for template in upgraded:
            groups[_get_scope(template)].append(template)
        targets = [scope for scope in groups if scope[0] == scope[2]]
        for scope in (*sorted(targets, key=str), *self._attributes):
            axiom, _, relation = scope
            templates = groups[scope] + ([] if relation == axiom else groups[axiom, None, relation])
            families = {compute_family(relation, template.text) for template in templates}
            if len(families) >= (TARGET_FAMILIES if relation == axiom else MIN_FAMILIES):
                continue
            candidates = []
            if any(template.source == GENERATED_SOURCE for template in templates):
                candidates = self._regenerate(scope, templates)
            elif any(map(is_bundled, templates)):
                candidates = self._list_bundled_candidates(scope)
            yield from (new for new in candidates if compute_family(relation, new.text) not in families)


def _get_scope(template: Template) -> _Scope:
    return template.axiom, template.class_name, template.relation


def _compute_similarity(old_text: str, new_text: str) -> float:
    old_words, new_words = (_TOKEN.findall(text.casefold()) for text in (old_text, new_text))
    return SequenceMatcher(None, old_words, new_words, autojunk=False).ratio()
