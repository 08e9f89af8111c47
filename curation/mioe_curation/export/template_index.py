"""Finds the templates that ask each question, and the split of each resulting row."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cache

from mioe_curation.types import RAVEL_TARGET_SOURCE
from mioe_db.queries import export_rows
from mioe_db.sql import Connection
from mioe_ontologies.compact_dataset import Wording, WordingSet
from mioe_ontologies.dataset import SPLITS, SUBJECT_PLACEHOLDER, Axiom, Split
from mioe_ontologies.grammar.markers import NounForm, inflect_template
from mioe_ontologies.model import Template

type _Key = tuple[Axiom, str]
type _Texts = tuple[str, ...]

_SPLITS_BY_PARTITIONS: dict[tuple[str, str], Split] = {
    ("train", "train"): "train",
    ("val", "train"): "entity_val",
    ("test", "train"): "entity_test",
    ("train", "val"): "context_val",
    ("train", "test"): "context_test",
}
"""Keyed by the partitions of the subject and of the template. No row holds out both."""


class TemplateIndex:
    """Collects the distinct `wordings` and `wording_sets` of a dataset, in order of first use.

    `topic_classes` get no shared target template, because those say "is a kind of".
    """

    def __init__(
        self, connection: Connection, templates: Iterable[Template], topic_classes: Collection[_Key]
    ) -> None:
        self.wordings: dict[Wording, int] = {}
        self.wording_sets: dict[WordingSet, int] = {}
        self._topic_classes = topic_classes
        self._subjects = {row[:2]: row[2:] for row in export_rows.list_subject_partitions(connection)}
        rows = export_rows.list_template_partitions(connection, SUBJECT_PLACEHOLDER)
        self._partitions = {(axiom, text): partition for axiom, text, partition, _ in rows}
        self._words = {text: words for _, text, _, words in rows}
        self._general_templates: dict[tuple[Axiom, str, str | None], list[Template]] = defaultdict(list)
        self._subject_templates: dict[tuple[Axiom, str, str], list[Template]] = defaultdict(list)
        for template in templates:
            if (template.axiom, template.text) not in self._partitions:
                continue
            if template.subject is None:
                self._general_templates[template.axiom, template.relation, template.class_name].append(
                    template
                )
            else:
                self._subject_templates[template.axiom, template.relation, template.subject].append(template)
        self._list_general_texts = cache(self._collect_general_texts)
        self._get_set_index = cache(self._add_wording_set)
        self._get_wording_index = cache(self._add_wording)

    def find_wording_set(
        self, axiom: Axiom, subject: str, relation: str, class_names: _Texts, form: NounForm, is_ravel: bool
    ) -> int | None:
        """Return the index of the wording set of a question, or None if no template asks it.

        The templates of `class_names` apply, unless they contain the name `subject`. If `is_ravel`, RAVEL's target
        templates replace the shared ones; otherwise they do not apply.
        """
        if (axiom, subject) not in self._subjects:
            return None
        partition, subject_words = self._subjects[axiom, subject]
        texts, words = self._list_general_texts(axiom, relation, class_names, is_ravel)
        if own_templates := self._subject_templates.get((axiom, relation, subject)):
            own_texts = {item.text for item in own_templates if item.class_name in (None, *class_names)}
            texts = tuple(own_texts.union(texts))
        if (own_templates or subject_words in words) and subject_words.strip():
            texts = tuple(text for text in texts if subject_words not in self._words[text])
        return self._get_set_index(axiom, texts, partition, form)

    def _collect_general_texts(
        self, axiom: Axiom, relation: str, class_names: _Texts, is_ravel: bool
    ) -> tuple[_Texts, str]:
        """Return the templates that apply to every subject of `class_names`, and all their words."""
        texts = {
            template.text
            for name in class_names
            for template in self._general_templates.get((axiom, relation, name), ())
            if is_ravel or template.source != RAVEL_TARGET_SOURCE
        }
        is_topic = relation == axiom and all((axiom, name) in self._topic_classes for name in class_names)
        if not (is_ravel or is_topic):
            texts.update(
                template.text for template in self._general_templates.get((axiom, relation, None), ())
            )
        return tuple(texts), "|".join(self._words[text] for text in texts)

    def _add_wording_set(self, axiom: Axiom, texts: _Texts, partition: str, form: NounForm) -> int | None:
        entries = sorted(
            (SPLITS.index(split), text, split)
            for text in texts
            if (split := _SPLITS_BY_PARTITIONS.get((partition, self._partitions[axiom, text])))
        )
        wording_set = tuple([(split, self._get_wording_index(text, form)) for _, text, split in entries])
        return self.wording_sets.setdefault(wording_set, len(self.wording_sets)) if entries else None

    def _add_wording(self, text: str, form: NounForm) -> int:
        return self.wordings.setdefault(Wording(text, *inflect_template(text, form)), len(self.wordings))
