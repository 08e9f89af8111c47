"""Generates the probes of a pair from the taxonomies of its classes."""

import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property

from mioe_engine.data.probes import wording
from mioe_engine.data.probes.class_profile import ClassProfile, get_head
from mioe_engine.data.probes.types import Probe, ProbeKind
from mioe_ontologies.common.text import join_examples
from mioe_ontologies.dataset import Axiom, DatasetClass
from mioe_ontologies.taxonomy import Ancestor, ClassProperty

MAX_DEPTH = 3
"""The largest number of `superclass` probes of a pair."""

_ClassNames = tuple[str, ...]

_ABBREVIATION = re.compile(r"^\w{1,4}$|[A-Z]{2}|\d")
"""Matches a property name that may be a code, such as "hof" or "LCC", which a model is unlikely to know."""


class ProbeGenerator:
    """Probes for the `classes` of one `axiom`. A subject is identified by its `Prompt.classes`."""

    def __init__(self, classes: Iterable[DatasetClass], axiom: Axiom) -> None:
        self._axiom = axiom
        self._classes = {entry.name: entry for entry in classes if entry.axiom == axiom}
        self.list_probes = cache(self._list_probes)
        self._get_profile = cache(self._create_profile)
        self._get_ranked_properties = cache(self._rank_properties)
        self._get_foils = cache(self._list_foils)

    def _list_probes(self, base_classes: _ClassNames, source_classes: _ClassNames) -> tuple[Probe, ...]:
        """Return the probes of a pair. A kind can occur once, several times or not at all."""
        base, source = self._get_profile(base_classes), self._get_profile(source_classes)
        if not (base.classes and source.classes):
            return ()
        return (
            *self._iter_class_probes(base, source),
            *self._iter_superclass_probes(base, source),
            *self._iter_shared_superclass_probes(base, source),
            *self._iter_disjoint_probes(base, source),
            *self._iter_domain_probes(base, source),
        )

    def compute_distance(self, base_classes: _ClassNames, source_classes: _ClassNames) -> int | None:
        """Return the edge count of the shortest path between the classes through a common superclass.

        Roots have a virtual common parent. Return None if either side has no superclass and they share none.
        """
        base, source = self._get_profile(base_classes).lineage, self._get_profile(source_classes).lineage
        if shared_names := base.keys() & source.keys():
            return min(base[name].distance + source[name].distance for name in shared_names)
        heights = [max((node.distance for node in nodes.values()), default=0) for nodes in (base, source)]
        return sum(heights) + 2 if all(heights) else None

    def explain_missing(self, class_names: Iterable[str]) -> dict[ProbeKind, str]:
        """Map each kind of probe that some of `class_names` can have in no pair to the cause and the remedy."""
        profiles = {name: self._get_profile((name,)) for name in sorted(class_names) if name in self._classes}
        requirements: dict[ProbeKind, tuple[str, Callable[[ClassProfile], object]]] = {
            "superclass": ("informative rdfs:subClassOf ancestor", lambda profile: profile.superclasses),
            "disjoint": ("owl:disjointWith axiom", lambda profile: profile.classes[0].disjoint_with),
            "domain": ("distinctive property", self._get_ranked_properties),
        }
        messages: dict[ProbeKind, str] = {}
        if topics := [name for name, profile in profiles.items() if not profile.classes]:
            messages["class"] = (
                f"No probes for {join_examples(topics, 3)}: a thesaurus topic entails nothing. Adopt a class of kinds."
            )
        for kind, (requirement, is_met) in requirements.items():
            if names := [
                name for name, profile in profiles.items() if profile.classes and not is_met(profile)
            ]:
                messages[kind] = (
                    f"No {kind} probes for {join_examples(names, 3)}: the dataset gives no {requirement}. For a "
                    "bundled class, run `mioe ontology upgrade`; for another, declare one and adopt the class again."
                )
        return messages

    def _create_profile(self, class_names: _ClassNames) -> ClassProfile:
        def get_entries(names: Iterable[str]) -> list[DatasetClass]:
            return [entry for name in names if (entry := self._classes.get(name)) and not entry.is_topic]

        classes = get_entries(class_names)
        return ClassProfile(classes, get_entries(name for entry in classes for name in entry.overlaps))

    def _iter_class_probes(self, base: ClassProfile, source: ClassProfile) -> Iterator[Probe]:
        base_name, source_name = base.classes[0].name, source.classes[0].name
        if base_name not in source.lineage and source_name not in base.lineage:
            yield wording.create_class_probe("class", self._axiom, source_name, base_name)

    def _iter_superclass_probes(self, base: ClassProfile, source: ClassProfile) -> Iterator[Probe]:
        """Set the source's superclass at each depth against the base's that is closest to that depth."""
        base_nodes = [node for node in base.superclasses if not source.may_belong_to(node)]
        source_nodes = {
            node.distance: node for node in reversed(source.superclasses) if not base.may_belong_to(node)
        }
        for depth in sorted(source_nodes)[:MAX_DEPTH] if base_nodes else ():
            _, base_name = min((abs(node.distance - depth), node.name) for node in base_nodes)
            yield wording.create_class_probe(
                "superclass", self._axiom, source_nodes[depth].name, base_name, depth
            )

    def _iter_shared_superclass_probes(self, base: ClassProfile, source: ClassProfile) -> Iterator[Probe]:
        """Set the nearest common superclass against a class of neither subject."""
        if shared := next((node for node in base.superclasses if node.name in source.lineage), None):
            for foil in self._get_foils(shared.name, shared.depth):
                if not (base.may_belong_to(foil) or source.may_belong_to(foil)):
                    yield wording.create_class_probe(
                        "shared_superclass", self._axiom, foil.name, shared.name, shared.distance
                    )
                    return

    def _list_foils(self, name: str, depth: int) -> list[Ancestor]:
        """Return the superclasses of the classes that are not under `name`, those nearest to `depth` first."""
        profiles = [self._get_profile((class_name,)) for class_name in self._classes]
        nodes = {
            node.name: node
            for profile in profiles
            if name not in profile.lineage
            for node in profile.superclasses
        }
        # The checksum breaks ties differently for each `name`, so that no one foil dominates a study.
        return sorted(
            nodes.values(),
            key=lambda node: (abs(node.depth - depth), zlib.crc32(f"{name} {node.name}".encode())),
        )

    def _iter_disjoint_probes(self, base: ClassProfile, source: ClassProfile) -> Iterator[Probe]:
        """Set a class of the base that excludes the source against its complement. It names no class of the source."""
        if nodes := base.list_disjoint_nodes(source):
            node = next((node for node in nodes if node in base.superclasses), nodes[0])
            yield wording.create_disjoint_probe(node.name, node.distance)

    def _iter_domain_probes(self, base: ClassProfile, source: ClassProfile) -> Iterator[Probe]:
        source_name, base_name = self._select_property(source, base), self._select_property(base, source)
        if source_name and base_name:
            yield wording.create_domain_probe(source_name, base_name)

    def _select_property(self, owner: ClassProfile, other: ClassProfile) -> str | None:
        """Return the name of the best property of `owner` that does not apply to `other`."""
        for entry in self._get_ranked_properties(owner):
            domain = owner.lineage.get(entry.domain or "")
            head_noun = get_head(wording.find_property_noun(entry.name) or entry.name)
            if not (other.may_have(head_noun) or (domain and other.may_belong_to(domain))):
                return entry.name
        return None

    def _rank_properties(self, profile: ClassProfile) -> list[ClassProperty]:
        """Return the usable properties of `profile`, best first: nouns, then those that few classes have.

        An attribute with no declared domain is usable only if no other class has it.
        """
        counts = self._property_class_counts
        distances: dict[str | None, int] = {name: node.distance for name, node in profile.lineage.items()}
        return sorted(
            (entry for entry in profile.properties if entry.domain or counts[entry.name] == 1),
            key=lambda entry: (
                wording.find_property_noun(entry.name) is None,
                counts[entry.name],
                distances.get(entry.domain, 0),
                not entry.is_attribute,
                bool(_ABBREVIATION.search(entry.name)),
                len(entry.name),
                entry.name,
            ),
        )

    @cached_property
    def _property_class_counts(self) -> Counter[str]:
        return Counter(item.name for entry in self._classes.values() for item in entry.properties)
