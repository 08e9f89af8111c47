"""A small catalogue of fictional towns and rivers, and helpers that add claims and read exports."""

import json

from mioe_ontologies.compact_dataset import CompactDataset
from mioe_ontologies.dataset import SPLITS, read_manifest
from mioe_ontologies.model import Attribute, BenchmarkClass, Catalogue, Claim, Subject, Template, Value

AXIOM = "instance_of"


def create_small_catalogue(subjects_per_class=10):
    return Catalogue(
        classes=[BenchmarkClass(AXIOM, "town", ("borough",)), BenchmarkClass(AXIOM, "river")],
        attributes=[
            Attribute(AXIOM, "town", "country", "item"),
            Attribute(AXIOM, "town", "founded", "date"),
            Attribute(AXIOM, "town", "population", "quantity", fast_changing=True),
            Attribute(AXIOM, "river", "country", "item"),
            Attribute(AXIOM, "river", "length", "quantity"),
        ],
        templates=[
            Template(AXIOM, relation, f"{relation} no{index}: {{subject}} {verb}")
            for relation in (AXIOM, "context", "country", "founded", "population", "length")
            for index, verb in enumerate(("is", "seems", "became", "remains", "stayed"))
        ],
        subjects=[
            Subject(AXIOM, class_name, f"{class_name.title()}{index}")
            for class_name in ("town", "river")
            for index in range(subjects_per_class)
        ],
    )


def create_claim(source, *values, subject="Town0", attribute="country", class_name="town", **claim_fields):
    values = tuple(Value(value) if isinstance(value, str) else value for value in values)
    return Claim(AXIOM, class_name, subject, attribute, source, values, **claim_fields)


def add_claims(workspace, *claims):
    return workspace.store(Catalogue(claims=list(claims)))


def add_conflict(workspace, subject="Town0"):
    add_claims(
        workspace,
        create_claim("wikidata", "Arland", subject=subject),
        create_claim("infobox", "Borland", subject=subject),
    )


def get_fact_state(fact):
    return fact.status, [value.text for value in fact.values]


def read_exported_rows(directory):
    """Return all rows of the export in `directory`, each with a `split` key."""
    return [
        json.loads(line) | {"split": split}
        for split in SPLITS
        for line in (directory / f"{split}.jsonl").read_bytes().splitlines()
    ]


def read_frozen_rows(directory):
    """Return all rows of the frozen dataset in `directory`."""
    dataset = CompactDataset.from_directory(directory, read_manifest(directory))
    return dataset.build_rows(
        (index, range(len(dataset.wording_sets[question.wording_set_index])))
        for index, question in enumerate(dataset.questions)
    )


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}
