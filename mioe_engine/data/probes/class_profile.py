"""What an ontology entails about a subject, given its classes."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from mioe_ontologies.common.word_matching import normalize_words
from mioe_ontologies.dataset import DatasetClass
from mioe_ontologies.grammar.nouns import singularize, split_head
from mioe_ontologies.taxonomy import Ancestor, ClassProperty

_UNIVERSAL_NOUNS = frozenset({"concept", "entity", "thing"})


class ClassProfile:
    """The entailments of the members of all of `classes`. `related_classes` are those that they overlap."""

    def __init__(self, classes: Sequence[DatasetClass], related_classes: Sequence[DatasetClass] = ()) -> None:
        self.classes = classes
        self._related_classes = related_classes
        self.lineage = _index_nearest(node for entry in classes for node in _list_lineage(entry))
        """The classes themselves, at distance 0, and their superclasses, by name. Nearest first."""

    @cached_property
    def superclasses(self) -> list[Ancestor]:
        """The superclasses that say something of a subject, and that no target prompt accepts as its class."""
        own_keys = _compute_keys(label for entry in self.classes for label in entry.list_all_labels())
        return [
            node
            for node in self.lineage.values()
            if own_keys.isdisjoint(_compute_keys([node.name])) and get_head(node.name) not in _UNIVERSAL_NOUNS
        ]

    @cached_property
    def properties(self) -> list[ClassProperty]:
        """The properties whose domain has the subject, or if the ontology declares none, its attributes."""
        entries = [item for entry in self.classes for item in entry.properties]
        return [item for item in entries if item.domain] or entries

    def may_belong_to(self, node: Ancestor) -> bool:
        """Return whether `node`, or a namesake, is a superclass of these classes or of one that they overlap."""
        return not self._possible_class_keys.isdisjoint(_compute_keys([node.name, *node.labels]))

    def may_have(self, head_noun: str) -> bool:
        """Return whether a property of these classes, or of one that they overlap, is named with `head_noun`."""
        return head_noun in self._possible_property_words

    def list_disjoint_nodes(self, other: ClassProfile) -> list[Ancestor]:
        """Return the part of `lineage` that is disjoint with `other`, by declaration or by inheritance."""
        names = {item.name for entry in other.classes for item in entry.disjoint_with}
        names |= {
            item.declared_on
            for entry in self.classes
            for item in entry.disjoint_with
            if item.name in other.lineage
        }
        parents = {name: node.parents for name, node in self.lineage.items()}
        return [node for node in self.lineage.values() if names & _find_reachable([node.name], parents)]

    @cached_property
    def _possible_class_keys(self) -> set[str]:
        entries = [*self.classes, *self._related_classes]
        return _compute_keys(
            [
                *(label for entry in self.classes for label in entry.narrower_labels),
                *(
                    label
                    for entry in entries
                    for node in _list_lineage(entry)
                    for label in (node.name, *node.labels)
                ),
            ]
        )

    @cached_property
    def _possible_property_words(self) -> set[str]:
        entries = [*self.classes, *self._related_classes]
        names = {item.name for entry in entries for item in entry.properties}
        return {singularize(word) for name in names for word in normalize_words(name).split()}


def get_head(phrase: str) -> str:
    """Return the singular, case-folded head noun of `phrase`."""
    return singularize(normalize_words(split_head(phrase)[1]))


def _list_lineage(entry: DatasetClass) -> list[Ancestor]:
    """Return `entry` as a node, and the ancestors that it reaches without passing through a topic or a group.

    A group is a parent of which only the name is known. It may be a topic, such as "computing".
    """
    nodes = {node.name: node for node in entry.ancestors if not node.is_topic and (node.iri or node.parents)}
    parent_names = tuple(name for name, node in nodes.items() if node.distance == 1)
    reachable = _find_reachable(parent_names, {name: node.parents for name, node in nodes.items()})
    own_node = Ancestor(
        entry.name, tuple(entry.labels), parents=parent_names, distance=0, depth=entry.depth or 0
    )
    return [own_node, *(node for name, node in nodes.items() if name in reachable)]


def _find_reachable(names: Iterable[str], parents: Mapping[str, Sequence[str]]) -> set[str]:
    reachable, pending = set(), list(names)
    while pending:
        if (name := pending.pop()) not in reachable:
            reachable.add(name)
            pending += parents.get(name, ())
    return reachable


def _index_nearest(nodes: Iterable[Ancestor]) -> dict[str, Ancestor]:
    nodes_by_name: dict[str, Ancestor] = {}
    for node in sorted(nodes, key=lambda node: node.distance):
        nodes_by_name.setdefault(node.name, node)
    return nodes_by_name


def _compute_keys(labels: Iterable[str]) -> set[str]:
    return {singularize(normalize_words(label)) for label in labels}
