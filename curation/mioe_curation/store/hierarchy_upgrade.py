"""Gives the bundled classes of an older workspace the catalogue's superclasses, disjointness and properties."""

from dataclasses import dataclass, replace

from mioe_curation.store.catalogue_store import read_records, store_catalogue
from mioe_curation.types import ignore_progress
from mioe_db.queries import cascades
from mioe_db.queries.catalogue import CLASSES
from mioe_db.sql import Connection
from mioe_ontologies.catalogue import load_catalogue
from mioe_ontologies.common.text import join_examples
from mioe_ontologies.model import BenchmarkClass, Catalogue
from mioe_ontologies.taxonomy import Taxonomy

_FORMER_GROUPS = {
    ("instance_of", "award"): "film_award science_award sports_award",
    ("instance_of", "computing"): "algorithm data_set large_language_model programming_language software",
    ("instance_of", "creative work"): (
        "academic_journal album film literary_work magazine musical_work painting sculpture television_series"
        " video_game"
    ),
    ("instance_of", "culture"): "currency modern_language type_of_musical_instrument type_of_sport",
    ("instance_of", "event"): "academic_conference recurring_sporting_event",
    (
        "instance_of",
        "facility",
    ): "airport arena library motorsport_racing_track museum stadium tourist_attraction",
    ("instance_of", "health"): "disease",
    ("instance_of", "organism"): "animal",
    ("instance_of", "organization"): (
        "company international_organization musical_group political_party professional_sports_league "
        "research_institute sports_organization stock_exchange university"
    ),
    ("instance_of", "place"): (
        "city country first_level_administrative_division island lake mountain mountain_range national_park "
        "river"
    ),
    ("instance_of", "substance"): "chemical_element protein type_of_chemical_entity",
    ("subclass_of", "academic discipline"): "science",
    ("subclass_of", "activity"): "industry sport",
    (
        "subclass_of",
        "artifact",
    ): "machine measuring_instrument medical_device scientific_instrument tool vehicle",
    ("subclass_of", "computing"): "algorithm software",
    ("subclass_of", "culture"): "award creative_work music",
    ("subclass_of", "geographical feature"): "body_of_water",
    ("subclass_of", "health"): "animal_organ disease",
    ("subclass_of", "knowledge"): "academic_discipline problem theory",
    ("subclass_of", "mind"): "emotion",
    ("subclass_of", "organism"): "bird fish flower insect mammal tree",
    ("subclass_of", "place"): "astronomical_object facility geographic_location geographical_feature",
    ("subclass_of", "process"): "activity biological_process chemical_process",
    ("subclass_of", "quality"): "color",
    ("subclass_of", "society"): "organization",
    ("subclass_of", "substance"): "food material protein",
}
_FORMER_PARENTS: dict[str | None, str] = {
    f"urn:mioe:{axiom}:{local_name}": group
    for (axiom, group), local_names in _FORMER_GROUPS.items()
    for local_name in local_names.split()
}
"""The one `:parent` that each bundled class had before the catalogue had a hierarchy, by IRI."""


@dataclass(frozen=True, slots=True)
class HierarchyUpgrade:
    classes: list[BenchmarkClass]
    """The upgraded classes, as they are after the upgrade."""
    reparented_names: list[str]
    """Those of `classes` whose bundled parent a curator had replaced or removed. They keep the curator's parents."""

    def format_summary(self, dry_run: bool) -> str:
        if not self.classes:
            return "The hierarchy is up to date."
        summary = f"Classes {'to give' if dry_run else 'given'} the bundled hierarchy: {len(self.classes):,}."
        if self.reparented_names:
            summary += f" Your own parents stay for {join_examples(self.reparented_names)}."
        return summary


def upgrade_hierarchy(connection: Connection, *, dry_run: bool) -> HierarchyUpgrade:
    """Upgrade each bundled class that has no declared ancestors. With `dry_run`, change nothing."""
    stored_classes = read_records(connection, BenchmarkClass)
    outdated_classes = [
        record
        for record in stored_classes
        if record.iri in _FORMER_PARENTS and not (record.taxonomy and record.taxonomy.ancestors)
    ]
    upgrade = HierarchyUpgrade([], [])
    if not outdated_classes:
        return upgrade
    bundled_classes = {record.iri: record for record in load_catalogue().classes}
    current_names = {
        (record.axiom, bundled_classes[record.iri].name): record.name
        for record in stored_classes
        if record.iri in bundled_classes
    }
    for record in outdated_classes:
        bundled = bundled_classes[record.iri]
        former_parent, *bundled_parents = (
            current_names.get((record.axiom, name), name)
            for name in (_FORMER_PARENTS[record.iri], *bundled.parents)
        )
        parents = record.parents
        if former_parent in parents:
            added_parents = [name for name in parents if name != former_parent]
            parents = tuple(dict.fromkeys([*bundled_parents, *added_parents]))
        else:
            upgrade.reparented_names.append(record.name)
        taxonomy = bundled.taxonomy or Taxonomy()
        if record.taxonomy:
            taxonomy = replace(taxonomy, disjoint_with=record.taxonomy.disjoint_with + taxonomy.disjoint_with)
        upgrade.classes.append(replace(record, parents=parents, taxonomy=taxonomy))
    if not dry_run:
        for record in upgrade.classes:
            cascades.delete_row(connection, CLASSES, {"axiom": record.axiom, "name": record.name})
        store_catalogue(connection, Catalogue(classes=upgrade.classes), ignore_progress)
    return upgrade
