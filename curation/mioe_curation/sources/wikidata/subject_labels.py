"""Selects the narrower labels of a class that Wikidata states for a subject, such as "novel" for a literary work."""

from dataclasses import replace

from mioe_curation.sources.wikidata.statement_filters import list_memberships
from mioe_curation.sources.wikidata.types import MEMBERSHIP_PIDS, Entity, Terms
from mioe_ontologies.dataset import Axiom
from mioe_ontologies.model import BenchmarkClass, Subject

_FORM_OF_CREATIVE_WORK = "P7937"


def list_type_pids(axiom: Axiom) -> list[str]:
    return [MEMBERSHIP_PIDS[axiom], _FORM_OF_CREATIVE_WORK]


def list_type_ids(entity: Entity, axiom: Axiom) -> list[str]:
    return [id for pid in list_type_pids(axiom) for id in list_memberships(entity, pid)]


def add_narrower_labels(subject: Subject, class_: BenchmarkClass, entity: Entity, terms: Terms) -> Subject:
    """Give `subject` each narrower label of `class_` that names a current type of `entity`.

    A subject that has labels is returned unchanged, because a curator may have chosen them.
    """
    type_names = {terms[id].label.casefold() for id in list_type_ids(entity, subject.axiom) if id in terms}
    labels = tuple(label for label in class_.narrower_labels if label.casefold() in type_names)
    return replace(subject, labels=subject.labels or labels)
