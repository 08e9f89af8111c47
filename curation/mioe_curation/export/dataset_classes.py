"""The classes of a dataset's manifest, with their labels, overlaps and taxonomy."""

from mioe_curation.hierarchy import compute_overlaps, resolve_taxonomies
from mioe_ontologies.dataset import AXIOMS, Axiom, DatasetClass
from mioe_ontologies.model import Attribute, BenchmarkClass, Subject


def build_dataset_classes(
    classes: dict[tuple[Axiom, str], BenchmarkClass],
    attributes: list[Attribute],
    subjects_by_class: dict[tuple[Axiom, str], list[Subject]],
) -> list[DatasetClass]:
    """Return the `classes` that have subjects, sorted by axiom and name."""
    taxonomies = {
        axiom: resolve_taxonomies(
            [record for record in classes.values() if record.axiom == axiom],
            [attribute for attribute in attributes if attribute.axiom == axiom],
        )
        for axiom in AXIOMS
    }
    overlaps = {
        axiom: compute_overlaps([record for record in classes.values() if record.axiom == axiom])
        for axiom in AXIOMS
    }
    return [
        DatasetClass(
            axiom=axiom,
            name=name,
            labels=_list_labels(classes[axiom, name]),
            overlaps=sorted(
                other_name for other_name in overlaps[axiom][name] if (axiom, other_name) in subjects_by_class
            ),
            narrower_labels=_index_narrower_labels(classes[axiom, name], subjects_by_class[axiom, name]),
            is_topic=classes[axiom, name].is_topic,
            depth=taxonomies[axiom][name].depth,
            ancestors=taxonomies[axiom][name].ancestors,
            disjoint_with=taxonomies[axiom][name].disjoint_with,
            properties=taxonomies[axiom][name].properties,
        )
        for axiom, name in sorted(subjects_by_class)
    ]


def _list_labels(record: BenchmarkClass) -> list[str]:
    return list(dict.fromkeys([record.name, *record.labels]))


def _index_narrower_labels(record: BenchmarkClass, subjects: list[Subject]) -> dict[str, list[str]]:
    """Map each narrower label of `record` or its `subjects` to the subjects that it is true of."""
    names_by_label: dict[str, list[str]] = {label: [] for label in record.narrower_labels}
    for subject in subjects:
        for label in subject.labels:
            names_by_label.setdefault(label, []).append(subject.name)
    class_labels = _list_labels(record)
    return {label: names for label, names in sorted(names_by_label.items()) if label not in class_labels}
