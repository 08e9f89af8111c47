"""Selection of a study's axioms and classes from a dataset, with seeded sampling under its `max_*` limits."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain, islice
from pathlib import Path

from mioe_engine.config.study import Study
from mioe_engine.core.iteration import group_by, iter_round_robin
from mioe_engine.core.types import Row
from mioe_engine.data.jsonl_dataset import JsonlDataset
from mioe_engine.data.target_attribute import find_target_spellings, replace_classes_with_values
from mioe_ontologies.common.garbage_collection import pause_garbage_collection
from mioe_ontologies.compact_dataset import CompactDataset, is_frozen_dataset
from mioe_ontologies.dataset import AXIOMS, CONTEXT, SPLITS, Axiom, DatasetClass, Split, read_manifest
from mioe_ontologies.errors import ConfigError, InputError, NotFoundError, suggest_name
from mioe_ontologies.template_families import (
    TARGET_FAMILIES,
    Partition,
    compute_family,
    select_template_partition,
)

PartitionByName = Mapping[str, Partition]
"""Maps subjects or templates to their partition."""

_AUTO_TEMPLATES = 6

_PARTITIONS: tuple[Partition, ...] = ("train", "test", "val")
_SUBJECT_PARTITIONS: dict[str, Partition] = {"entity_val": "val", "entity_test": "test"}
_TEMPLATE_PARTITIONS: dict[str, Partition] = {"context_val": "val", "context_test": "test"}


@dataclass(frozen=True)
class DatasetSample:
    dataset_hash: str
    provenance: dict[str, int]
    classes: list[DatasetClass]
    """All classes of the dataset, since the model can answer with a class outside the study.

    With a target attribute, these are its values among the sampled subjects.
    """
    rows: dict[Axiom, list[Row]]


class _QuestionIndex:
    """The questions of `dataset` that have a row in `splits`, in the order of their first rows."""

    def __init__(self, dataset: CompactDataset | JsonlDataset, splits: Sequence[Split]) -> None:
        self.dataset = dataset
        self.entries = [
            {
                index: (split, dataset.wordings[wording_index].template)
                for index, (split, wording_index) in enumerate(wording_set)
                if split in splits
            }
            for wording_set in dataset.wording_sets
        ]
        """For each wording set, the split and the template of each row that is in `splits`."""
        self._first_splits = [next((split for split, _ in item.values()), None) for item in self.entries]
        by_split = group_by(
            enumerate(dataset.questions), lambda item: self._first_splits[item[1].wording_set_index]
        )
        self.questions = dict(chain(*(by_split.get(split, ()) for split in splits)))
        """Keyed by index in `dataset.questions`."""

    def index_subjects(self, relation: str | None = None) -> dict[str, dict[str, dict[str, Partition]]]:
        """Return the partition of each subject with `relation` (None: its axiom), by axiom, class and subject."""
        subjects: dict[str, dict[str, dict[str, Partition]]] = defaultdict(lambda: defaultdict(dict))
        for question in self.questions.values():
            if question.relation == (relation or question.axiom):
                partition = _SUBJECT_PARTITIONS.get(
                    self._first_splits[question.wording_set_index] or "", "train"
                )
                for name in question.classes:
                    subjects[question.axiom][name][question.subject] = partition
        return subjects

    def unify_target_spelling(self, class_names: dict[Axiom, list[str]], target: str) -> list[str]:
        """Return the spellings of the relation `target`, and replace them by the first in `questions`."""
        keys = {(axiom, name) for axiom, names in class_names.items() for name in names}
        relations = {
            question.relation
            for question in self.questions.values()
            if any((question.axiom, name) in keys for name in question.classes)
        }
        spellings = find_target_spellings(target, relations - {CONTEXT, *AXIOMS})
        for index, question in self.questions.items():
            if question.relation in spellings[1:]:
                self.questions[index] = question._replace(relation=spellings[0])
        return spellings


@pause_garbage_collection()
def sample_dataset(source: Path | CompactDataset | None, study: Study) -> DatasetSample:
    """Return the rows that `study` uses from `source`: a dataset in memory, or the directory of one."""
    if source is None:
        raise ConfigError("dataset is not set. Set it to a directory written by `mioe export`.")
    splits = [split for split in SPLITS if study.validation_pairs or not split.endswith("_val")]
    dataset = source if isinstance(source, CompactDataset) else _read_dataset(source, splits)
    manifest, index = dataset.manifest, _QuestionIndex(dataset, splits)
    subjects = index.index_subjects()
    class_names = _select_classes(study, subjects, manifest.classes)
    if study.target:
        classes, rows = _sample_target_rows(index, class_names, study)
    else:
        classes = manifest.classes
        rows = {
            axiom: _sample_axiom_rows(index, axiom, [subjects[axiom][name] for name in names], study)
            for axiom, names in _select_pairable_axioms(study, class_names).items()
        }
    # Verified last: an error above names the invalid row, and a concurrent export is detected.
    return DatasetSample(dataset.verify_hash(), manifest.provenance, classes, rows)


def _read_dataset(directory: Path, splits: Sequence[Split]) -> CompactDataset | JsonlDataset:
    manifest = read_manifest(directory)
    if is_frozen_dataset(directory):
        return CompactDataset.from_directory(directory, manifest)
    return JsonlDataset(directory, manifest, splits)


def _sample_target_rows(
    index: _QuestionIndex, class_names: dict[Axiom, list[str]], study: Study
) -> tuple[list[DatasetClass], dict[Axiom, list[Row]]]:
    target, *other_spellings = index.unify_target_spelling(class_names, study.target or "")
    # Only subjects that have a value for the target are sampled.
    subjects = index.index_subjects(target)
    for name in chain(*class_names.values()) if study.classes else ():
        if not any(name in subjects[axiom] for axiom in class_names):
            raise InputError(
                f"No subject of class {name!r} has a value for target {target!r}. Remove the class from classes, "
                "or change target."
            )
    values: list[DatasetClass] = []
    rows = {}
    for axiom, names in class_names.items():
        class_subjects = [subjects[axiom][name] for name in names]
        sampled_rows = [
            row | {"relation": target} if row["relation"] in other_spellings else row
            for row in _sample_axiom_rows(index, axiom, class_subjects, study, target)
        ]
        axiom_rows, axiom_values = replace_classes_with_values(sampled_rows, axiom, target)
        if len(axiom_values) > 1:
            rows[axiom] = axiom_rows
            values += axiom_values
        elif study.axiom:
            raise _create_too_few_values_error(f"{axiom} subjects", target)
    if not rows:
        raise _create_too_few_values_error("subjects", target)
    return values, rows


def _create_too_few_values_error(subject_description: str, target: str) -> InputError:
    return InputError(
        f"A pair needs two subjects with different target values, but the sampled {subject_description} have "
        f"fewer than two values for {target}. Add classes or subjects, or change target."
    )


def _sample_axiom_rows(
    index: _QuestionIndex,
    axiom: Axiom,
    class_subjects: Sequence[PartitionByName],
    study: Study,
    target: str = "",
) -> list[Row]:
    """Return the rows of `axiom` under the limits of `study`. `class_subjects` has the subjects of each class."""
    subjects = {
        subject
        for partitions in class_subjects
        for subject in _sample_names(partitions, _allocate_quotas(partitions, study.max_subjects), study.seed)
    }
    questions_by_class: dict[str, dict[str, list[tuple[int, int]]]] = defaultdict(lambda: defaultdict(list))
    for question_index, question in index.questions.items():
        if question.subject in subjects and question.axiom == axiom:
            by_relation = questions_by_class[question.classes[0]]
            by_relation[question.relation].append((question_index, question.wording_set_index))

    sample_entries = cache(partial(_sample_entries, index, study, target or axiom))
    required_relations = {axiom, CONTEXT, target}
    selection: list[tuple[int, list[int]]] = []
    for by_relation in questions_by_class.values():
        attributes = _shuffle_names(by_relation.keys() - required_relations, study.seed)
        selected_relations = required_relations.union(attributes[: study.max_attributes])
        for relation in filter(selected_relations.__contains__, by_relation):
            questions = by_relation[relation]
            entries = sample_entries(relation, frozenset(set_index for _, set_index in questions))
            selection += [(question_index, entries[set_index]) for question_index, set_index in questions]
    return index.dataset.build_rows(selection)


def _select_classes(
    study: Study, nonempty_classes: Mapping[str, Collection[str]], dataset_classes: list[DatasetClass]
) -> dict[Axiom, list[str]]:
    """Return the names of the classes of `study` that have subjects, by axiom."""
    available = {
        axiom: [
            entry.name
            for entry in dataset_classes
            if entry.axiom == axiom and entry.name in nonempty_classes[axiom]
        ]
        for axiom in AXIOMS
        if axiom in (study.axiom or AXIOMS)
    }
    valid_names = {name.casefold() for names in available.values() for name in names}
    requested_names = {name.casefold() for name in study.classes or valid_names}
    for name in sorted(requested_names - valid_names):
        remedy = suggest_name(name, valid_names) or "`mioe classes` lists the classes."
        raise NotFoundError(
            f"The dataset has no {' or '.join(available)} class {name!r} with subjects. {remedy}"
        )
    return {
        axiom: [name for name in names if name.casefold() in requested_names]
        for axiom, names in available.items()
    }


def _select_pairable_axioms(study: Study, class_names: dict[Axiom, list[str]]) -> dict[Axiom, list[str]]:
    """Keep the axioms with at least two classes. Raises if that drops an axiom or class that `study` names."""
    pairable = {axiom: names for axiom, names in class_names.items() if len(names) > 1}
    used_names = {name.casefold() for names in pairable.values() for name in names}
    for axiom, names in class_names.items():
        is_requested = study.axiom or (
            study.classes and any(name.casefold() not in used_names for name in names)
        )
        if axiom not in pairable and (is_requested or (names and not pairable)):
            raise InputError(
                f"A pair needs two subjects of different classes, but {axiom} has "
                f"{f'only {names[0]}' if names else 'no class'}. Select at least two classes, or intervene on an "
                "attribute with --target."
            )
    if not pairable:
        raise InputError("The dataset has no subjects. Add some with `mioe import` or `mioe sync`.")
    return pairable


def _shuffle_names(names: Iterable[str], seed: int) -> list[str]:
    """Sort `names` by a seeded hash, so that adding a name does not reorder the others."""
    return sorted(names, key=lambda name: hashlib.sha256(f"{seed} {name}".encode()).digest())


def _allocate_quotas(partitions: PartitionByName, limit: int | None) -> Counter[Partition]:
    """Divide `limit` among the partitions in proportion to their sizes. Each gets one before any gets two."""
    sizes = Counter(partitions.values())
    slots = sorted(
        ((count + 0.5) / sizes[partition] if count else 0, order, partition)
        for order, partition in enumerate(_PARTITIONS)
        for count in range(sizes[partition])
    )
    return Counter(partition for *_, partition in slots[:limit])


def _sample_names(partitions: PartitionByName, quotas: Counter[Partition], seed: int) -> list[str]:
    names = _shuffle_names(partitions, seed)
    return [
        name
        for partition in _PARTITIONS
        for name in [name for name in names if partitions[name] == partition][: quotas[partition]]
    ]


def _allocate_template_quotas(
    partitions: PartitionByName, study: Study, *, is_target: bool
) -> Counter[Partition]:
    """Divide `study.max_templates` among the partitions, in the order in which a workspace fills them."""
    limit = study.max_templates
    if limit == "auto":
        limit = TARGET_FAMILIES if is_target else _AUTO_TEMPLATES
    sizes = Counter(partitions.values())
    if limit is None or limit >= len(partitions):
        return sizes
    quotas: Counter[Partition] = Counter()
    for _ in range(limit):
        quotas[select_template_partition(quotas, is_target=is_target, available=sizes - quotas)] += 1
    return quotas


def _sample_templates(
    partitions: PartitionByName, relation: str, quotas: Counter[Partition], seed: int
) -> set[str]:
    """Fill `quotas` with one template from each family before a second from any."""
    sampled: set[str] = set()
    for partition, texts in group_by(_shuffle_names(partitions, seed), partitions.__getitem__).items():
        families = group_by(texts, partial(compute_family, relation))
        sampled.update(islice(iter_round_robin(list(map(iter, families.values()))), quotas[partition]))
    return sampled


def _sample_entries(
    index: _QuestionIndex, study: Study, target_relation: str, relation: str, set_indices: frozenset[int]
) -> dict[int, list[int]]:
    """Return the entries that `max_templates` keeps in each wording set of one relation of a class.

    Some templates apply to only some subjects. Subjects with the same templates get the same sample.
    """
    partitions_by_set = {
        set_index: {
            template: _TEMPLATE_PARTITIONS.get(split, "train")
            for split, template in index.entries[set_index].values()
        }
        for set_index in sorted(set_indices)
    }
    all_partitions = dict(chain(*(partitions.items() for partitions in partitions_by_set.values())))
    quotas = _allocate_template_quotas(all_partitions, study, is_target=relation == target_relation)
    sample_templates = cache(lambda items: _sample_templates(dict(items), relation, quotas, study.seed))
    return {
        set_index: [
            entry for entry, (_, template) in index.entries[set_index].items() if template in templates
        ]
        for set_index, partitions in partitions_by_set.items()
        for templates in [sample_templates(tuple(partitions.items()))]
    }
