"""Finds a known subject by its name, its identifiers or an alias."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mioe_ontologies.dataset import Axiom
from mioe_ontologies.model import Catalogue, Subject

ClassKey = tuple[Axiom, str]
SubjectKey = tuple[Axiom, str, str]

MAX_SYMBOL_LENGTH = 4
"""Names up to this length are case-sensitive: CO differs from Co, and GDP is an acronym."""


class Synonyms(NamedTuple):
    """The names of one Wikidata item, or the catalogue's spellings of one value."""

    qid: str | None
    primary_names: tuple[str, ...]
    """The label and the article title."""
    aliases: tuple[str, ...]


class AliasJoin(NamedTuple):
    """A table's name for a subject that has another name in the workspace."""

    axiom: Axiom
    class_name: str
    alias: str
    subject: str


def get_subject_key(subject: Subject) -> SubjectKey:
    return subject.axiom, subject.class_name, subject.name


def has_different_identity(subject: Subject, qid: str | None, title: str | None) -> bool:
    """Return whether `qid` and `title` identify something else than `subject`.

    Different titles can redirect to one article, so they count only if one has a disambiguating qualifier.
    """
    if qid and subject.qid:
        return qid != subject.qid
    if not title or not subject.wikipedia or title.casefold() == subject.wikipedia.casefold():
        return False
    return any(mark in title + subject.wikipedia for mark in "(,")


def _fold_alias(name: str) -> str:
    return name.casefold() if len(name) > MAX_SYMBOL_LENGTH else name


def _is_qualified_form(name: str, bare_name: str) -> bool:
    return name.casefold().startswith((f"{bare_name.casefold()},", f"{bare_name.casefold()} ("))


class SubjectLookup:
    """Index of the subjects in a workspace and in the tables read so far."""

    def __init__(self, catalogue: Catalogue) -> None:
        self._subjects: dict[SubjectKey, Subject] = {}
        self._names_by_folded_key: dict[SubjectKey, str] = {}
        self._keys_by_qid: dict[str, dict[SubjectKey, None]] = defaultdict(dict)
        self._keys_by_title: dict[str, dict[SubjectKey, None]] = defaultdict(dict)
        self._synonyms_by_name: dict[str, list[Synonyms]] = defaultdict(list)
        self._names_by_former_key: dict[SubjectKey, str] = {}
        self._related_classes: dict[ClassKey, set[str]] = defaultdict(set)
        for entry in catalogue.classes:
            for related_name in entry.parents + entry.overlaps:
                self._related_classes[entry.axiom, entry.name].add(related_name)
                self._related_classes[entry.axiom, related_name].add(entry.name)
        for subject in catalogue.subjects:
            self.add_subject(subject)

    def add_subject(self, subject: Subject) -> None:
        self._subjects[key := get_subject_key(subject)] = subject
        if subject.qid:
            self._keys_by_qid[subject.qid][key] = None
        if subject.wikipedia:
            self._keys_by_title[_fold_alias(subject.wikipedia)][key] = None

    def add_spellings(self, subjects: Iterable[Subject]) -> None:
        """Make the names of `subjects` match in any case, including symbols."""
        self._names_by_folded_key |= {
            (subject.axiom, subject.class_name, subject.name.casefold()): subject.name for subject in subjects
        }

    def add_synonyms(self, synonym_sets: Iterable[Synonyms]) -> None:
        for synonyms in synonym_sets:
            for name in {*map(_fold_alias, synonyms.primary_names + synonyms.aliases)}:
                self._synonyms_by_name[name].append(synonyms)

    def add_former_name(self, key: SubjectKey, former_name: str) -> None:
        self._names_by_former_key[*key[:2], former_name.casefold()] = key[2]

    def find_by_name(self, key: ClassKey, name: str) -> Subject | None:
        """Return the subject of the class `key` that has `name`, preferring an exact match."""
        return self._subjects.get((*key, name)) or self._subjects.get(
            (*key, self._names_by_folded_key.get((*key, name.casefold()), ""))
        )

    def register_spelling(self, key: ClassKey, name: str) -> None:
        if len(name) > MAX_SYMBOL_LENGTH:
            self._names_by_folded_key.setdefault((*key, name.casefold()), name)

    def find_by_former_name(self, key: ClassKey, name: str) -> Subject | None:
        return self._subjects.get((*key, self._names_by_former_key.get((*key, name.casefold()), "")))

    def find_by_qid(self, key: ClassKey, qid: str | None) -> list[Subject]:
        """Return the subjects of the axiom that have `qid`: those of the class `key`, or else all."""
        subjects = [
            subject
            for subject_key in self._keys_by_qid.get(qid or "", ())
            if (subject := self._subjects[subject_key]).axiom == key[0] and subject.qid == qid
        ]
        return [subject for subject in subjects if subject.class_name == key[1]] or subjects

    def find_by_title(self, key: ClassKey, name: str, title: str | None) -> list[Subject]:
        """Return the related subjects whose article is called `name`, or that are called `title`.

        A shared title is not enough, because one article can cover several subjects.
        """
        subjects = self._filter_related(key, self._keys_by_title.get(_fold_alias(name), ()))
        if title:
            subjects += self._find_related_by_name(key, title)
        return subjects

    def may_have_alias(self, name: str) -> bool:
        folded_name = _fold_alias(name)
        return (
            folded_name in self._synonyms_by_name
            or folded_name in self._keys_by_title
            or bool(self._names_by_former_key)
        )

    def iter_synonym_matches(self, key: ClassKey, name: str) -> Iterator[tuple[Subject, Synonyms]]:
        """Yield the related subjects for which `name` is a synonym."""
        for synonyms in self._synonyms_by_name.get(_fold_alias(name), ()):
            subjects = self._filter_related(key, self._keys_by_qid.get(synonyms.qid or "", ()))
            is_primary = _fold_alias(name) in map(_fold_alias, synonyms.primary_names)
            for other_name in synonyms.primary_names + (synonyms.aliases if is_primary else ()):
                # "Cambridge, Massachusetts" may not be the subject that is called only "Cambridge".
                if not _is_qualified_form(name, other_name) and self._count_items(other_name) <= 1:
                    subjects += self._find_related_by_name(key, other_name)
            for subject in subjects:
                if not has_different_identity(subject, synonyms.qid, None) and not _is_qualified_form(
                    subject.name, name
                ):
                    yield subject, synonyms

    def _count_items(self, name: str) -> int:
        return len({synonyms.qid for synonyms in self._synonyms_by_name[_fold_alias(name)]} - {None})

    def _get_related_classes(self, key: ClassKey) -> set[str]:
        """Return the class `key` with its direct parents, children and overlapping classes."""
        return {key[1], *self._related_classes.get(key, ())}

    def _filter_related(self, key: ClassKey, subject_keys: Iterable[SubjectKey]) -> list[Subject]:
        class_names = self._get_related_classes(key)
        return [
            self._subjects[subject_key]
            for subject_key in subject_keys
            if subject_key[0] == key[0] and subject_key[1] in class_names
        ]

    def _find_related_by_name(self, key: ClassKey, name: str) -> list[Subject]:
        subjects = (self.find_by_name((key[0], other), name) for other in self._get_related_classes(key))
        return [subject for subject in subjects if subject and _fold_alias(subject.name) == _fold_alias(name)]
