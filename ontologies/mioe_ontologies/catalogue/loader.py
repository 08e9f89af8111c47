"""Loads catalogue records from a directory of Turtle files."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from operator import attrgetter
from pathlib import Path
from typing import cast, get_args

from rdflib import OWL, RDF, RDFS, URIRef
from rdflib.term import Node as Term

from mioe_ontologies.catalogue.hierarchy import HIERARCHY_PREDICATES, Hierarchy
from mioe_ontologies.catalogue.resources import (
    MIOE,
    NAME,
    Resource,
    format_term,
    read_resources,
    resolve_reference,
)
from mioe_ontologies.dataset import AXIOMS, CONTEXT, SUBJECT_PLACEHOLDER, Axiom
from mioe_ontologies.errors import InputError
from mioe_ontologies.grammar.markers import NOUN_FORMS
from mioe_ontologies.model import (
    MODEL_SOURCE,
    Attribute,
    BenchmarkClass,
    Cardinality,
    Catalogue,
    Claim,
    Subject,
    Template,
    Value,
    ValueType,
)
from mioe_ontologies.taxonomy import DisjointClass, Taxonomy

BUNDLED = Path(__file__).parent / "turtle"

_WIKIDATA_NAMESPACE = "http://www.wikidata.org/entity/"
_MEMBERSHIP_PREDICATES: dict[Axiom, Term] = {"instance_of": RDF.type, "subclass_of": RDFS.subClassOf}
_PROPERTIES: dict[Term, str] = {
    MIOE.Class: (
        "name axiom label narrowerLabel wikidata parent overlaps disjointWith schemaOrg wordnet attribute wording"
    ),
    MIOE.Attribute: (
        "name type wikidata inverse infobox fastChanging cardinality tolerance template domainTemplate"
    ),
    MIOE.Templates: "relation template",
    MIOE.Value: "name label",
}
_PREDICATES_BY_TYPE = HIERARCHY_PREDICATES | {
    rdf_type: [MIOE[name] for name in names.split()] for rdf_type, names in _PROPERTIES.items()
}
_SUBJECT_PROPERTIES = (NAME, MIOE.label, MIOE.wikidata, MIOE.wikipedia, MIOE.form)


def load_catalogue(folder: Path | str | None = None) -> Catalogue:
    """Load every `.ttl` file under the directory `folder` (default: `BUNDLED`), and return the records sorted."""
    directory = BUNDLED if folder is None else Path(folder)
    paths = sorted(path for path in directory.rglob("[!.]*.[tT][tT][lL]") if path.is_file())
    resources = [resource for path in paths for resource in read_resources(path)]
    catalogue = _CatalogueBuilder(resources).build_catalogue()
    if not catalogue.classes:
        raise InputError(
            f"{directory} is not a directory whose .ttl files define a class. Specify a catalogue directory."
        )
    return catalogue


class _CatalogueBuilder:
    def __init__(self, resources: list[Resource]) -> None:
        self.resources_by_type: dict[Term | None, list[Resource]] = defaultdict(list)
        for resource in resources:
            rdf_type = next(
                (term for term in resource.get_objects(RDF.type) if term in _PREDICATES_BY_TYPE), None
            )
            if rdf_type is not None:
                resource.check_predicates([RDF.type, *_PREDICATES_BY_TYPE[rdf_type]])
            self.resources_by_type[rdf_type].append(resource)
        self.classes = _index_by_iri(self.resources_by_type[MIOE.Class])
        self.attributes = _index_by_iri(self.resources_by_type[MIOE.Attribute])
        self.aliases_by_value: dict[str, list[str]] = defaultdict(list)
        for resource in self.resources_by_type[MIOE.Value]:
            self.aliases_by_value[resource.get_text(NAME)] += resource.get_texts(MIOE.label)

    def build_catalogue(self) -> Catalogue:
        catalogue = Catalogue()
        overlaps = self._collect_overlaps()
        templates = {
            template
            for resource in self.resources_by_type[MIOE.Templates]
            for template in _parse_shared_templates(resource)
        }
        for resource in self.classes.values():
            benchmark_class = _parse_class(resource, overlaps[resource.term])
            catalogue.classes.append(benchmark_class)
            templates.update(self._iter_attribute_templates(resource, benchmark_class))
            catalogue.attributes += (
                _parse_attribute(attribute, benchmark_class)
                for attribute in self._get_class_attributes(resource).values()
            )
        catalogue.classes = self._add_taxonomies(catalogue.classes)
        for resource in self.resources_by_type[None]:
            self._add_subject(resource, catalogue)
        catalogue.templates = sorted(
            templates,
            key=lambda record: (record.axiom, record.relation, record.class_name or "", record.text),
        )
        catalogue.classes.sort(key=attrgetter("axiom", "name"))
        catalogue.attributes.sort(key=attrgetter("axiom", "class_name", "name"))
        catalogue.subjects.sort(key=attrgetter("axiom", "class_name", "name"))
        catalogue.claims.sort(key=attrgetter("axiom", "class_name", "subject", "attribute"))
        return catalogue

    def _add_taxonomies(self, classes: list[BenchmarkClass]) -> list[BenchmarkClass]:
        hierarchy = Hierarchy(self.resources_by_type[OWL.Class], self.resources_by_type[RDF.Property])
        iris = {
            axiom: {record.name: record.iri for record in classes if record.axiom == axiom}
            for axiom in AXIOMS
        }
        return [hierarchy.add_taxonomy(record, iris[record.axiom]) for record in classes]

    def _collect_overlaps(self) -> dict[Term, set[str]]:
        """Return the overlapping class names by class IRI. An overlap declared by either class applies to both."""
        overlaps: dict[Term, set[str]] = defaultdict(set)
        for axiom in AXIOMS:
            axiom_classes = {
                term: resource for term, resource in self.classes.items() if _parse_axiom(resource) == axiom
            }
            for resource in axiom_classes.values():
                for term in resource.get_objects(MIOE.overlaps):
                    other_class = resolve_reference(resource, term, axiom_classes, f"class of {axiom}")
                    overlaps[resource.term].add(other_class.get_text(NAME))
                    overlaps[term].add(resource.get_text(NAME))
        return overlaps

    def _get_class_attributes(self, resource: Resource) -> dict[Term, Resource]:
        terms = resource.get_objects(MIOE.attribute)
        return {term: resolve_reference(resource, term, self.attributes, "attribute") for term in terms}

    def _iter_attribute_templates(
        self, resource: Resource, benchmark_class: BenchmarkClass
    ) -> Iterator[Template]:
        """Yield each attribute's shared templates, and the class's wordings or else the domain templates."""
        attributes = self._get_class_attributes(resource)
        texts_by_name: dict[str, list[str]] = defaultdict(list)
        for wording in map(resource.get_resource, resource.get_objects(MIOE.wording)):
            wording.check_predicates([MIOE.attribute, MIOE.template])
            term = wording.get_optional_object(MIOE.attribute)
            if term is None:
                raise resource.create_error(
                    "has a :wording with no :attribute. Add the :attribute that it applies to."
                )
            name = resolve_reference(resource, term, attributes, "attribute of this class").get_text(NAME)
            texts_by_name[name] += _parse_template_texts(wording)
        for attribute in attributes.values():
            name = attribute.get_text(NAME)
            for text in _parse_template_texts(attribute):
                yield Template(benchmark_class.axiom, name, text)
            for text in texts_by_name[name] or _parse_template_texts(attribute, MIOE.domainTemplate):
                yield Template(benchmark_class.axiom, name, text, class_name=benchmark_class.name)

    def _add_subject(self, resource: Resource, catalogue: Catalogue) -> None:
        memberships = [
            (axiom, term)
            for axiom, predicate in _MEMBERSHIP_PREDICATES.items()
            for term in resource.get_objects(predicate)
        ]
        if len(memberships) != 1:
            raise resource.create_error(
                "needs exactly one class. Give it `a CLASS` or `rdfs:subClassOf CLASS`."
            )
        axiom, term = memberships[0]
        parent_class = resolve_reference(resource, term, self.classes, "class")
        if _parse_axiom(parent_class) != axiom:
            predicate = "`rdfs:subClassOf`" if axiom == "instance_of" else "`a`"
            raise resource.create_error(
                f"is in a class of {_parse_axiom(parent_class)}. Link it with {predicate}."
            )
        attributes = self._get_class_attributes(parent_class)
        resource.check_predicates([_MEMBERSHIP_PREDICATES[axiom], *_SUBJECT_PROPERTIES, *attributes])
        class_name, name = parent_class.get_text(NAME), resource.get_text(NAME)
        title = resource.get_optional_text(MIOE.wikipedia) or name[0].upper() + name[1:]
        qid, labels = _parse_wikidata_id(resource, "Q"), resource.get_texts(MIOE.label)
        form = _parse_optional_choice(resource, MIOE.form, NOUN_FORMS)
        catalogue.subjects.append(Subject(axiom, class_name, name, qid, title, labels=labels, form=form))
        for term, attribute in attributes.items():
            if values := self._parse_values(resource, term):
                claim = Claim(axiom, class_name, name, attribute.get_text(NAME), MODEL_SOURCE, values)
                catalogue.claims.append(claim)

    def _parse_values(self, resource: Resource, attribute: Term) -> tuple[Value, ...]:
        spelling_lists = sorted(
            resource.parse_text_list(attribute, term) for term in resource.get_objects(attribute)
        )
        return tuple(
            Value(text, tuple(dict.fromkeys([*aliases, *self.aliases_by_value.get(text, [])])))
            for text, *aliases in spelling_lists
        )


def _index_by_iri(resources: list[Resource]) -> dict[Term, Resource]:
    """Index `resources` by IRI. IRIs and names must be unique: subjects refer to the IRI, workspaces to the name."""
    definitions: dict[object, Resource] = {}
    for resource in resources:
        if not isinstance(resource.term, URIRef):
            raise resource.create_error("has no IRI. Replace the blank node with an IRI.")
        for key in (resource.term, (resource.get_optional_text(MIOE.axiom), resource.get_text(NAME))):
            if (first_definition := definitions.setdefault(key, resource)) is not resource:
                raise resource.create_error(
                    f"is also defined in {first_definition.path}. Keep one, or give it a new IRI and name."
                )
    return {resource.term: resource for resource in resources}


def _parse_choice[T](resource: Resource, predicate: Term, choices: tuple[T, ...]) -> T:
    text = resource.get_text(predicate)
    if text not in choices:
        raise resource.create_error(
            f'has "{text}" for {format_term(predicate)}. Use {" or ".join(map(str, choices))}.'
        )
    return cast(T, text)


def _parse_optional_choice[T](resource: Resource, predicate: Term, choices: tuple[T, ...]) -> T | None:
    return _parse_choice(resource, predicate, choices) if resource.get_objects(predicate) else None


def _parse_axiom(resource: Resource) -> Axiom:
    return _parse_choice(resource, MIOE.axiom, AXIOMS)


def _parse_wikidata_id(resource: Resource, id_prefix: str) -> str | None:
    iri = resource.get_optional_iri(MIOE.wikidata)
    if iri is None:
        return None
    if not re.fullmatch(f"{re.escape(_WIKIDATA_NAMESPACE)}{id_prefix}[1-9][0-9]*", iri):
        raise resource.create_error(
            f"has <{iri}> for :wikidata. Write an IRI such as <{_WIKIDATA_NAMESPACE}{id_prefix}17>."
        )
    return iri.removeprefix(_WIKIDATA_NAMESPACE)


def _parse_template_texts(resource: Resource, predicate: Term = MIOE.template) -> tuple[str, ...]:
    texts = resource.get_texts(predicate)
    for text in texts:
        if text.count(SUBJECT_PLACEHOLDER) != 1:
            raise resource.create_error(
                f"has the template {text!r}. Write {SUBJECT_PLACEHOLDER} in it exactly once."
            )
    return texts


def _parse_shared_templates(resource: Resource) -> list[Template]:
    """Parse a `:Templates` resource. Target templates apply to one axiom, and context templates to both."""
    relation = _parse_choice(resource, MIOE.relation, (*AXIOMS, CONTEXT))
    axioms = [axiom for axiom in AXIOMS if relation in (axiom, CONTEXT)]
    return [Template(axiom, relation, text) for axiom in axioms for text in _parse_template_texts(resource)]


def _parse_class(resource: Resource, overlaps: set[str]) -> BenchmarkClass:
    disjoint_classes = tuple(map(DisjointClass, resource.get_texts(MIOE.disjointWith)))
    return BenchmarkClass(
        axiom=_parse_axiom(resource),
        name=resource.get_text(NAME),
        labels=resource.get_texts(MIOE.label),
        iri=str(resource.term),
        qid=_parse_wikidata_id(resource, "Q"),
        parents=resource.get_texts(MIOE.parent),
        overlaps=tuple(sorted(overlaps)),
        schema_org=resource.get_optional_iri(MIOE.schemaOrg),
        wordnet=resource.get_optional_text(MIOE.wordnet),
        narrower_labels=resource.get_texts(MIOE.narrowerLabel),
        taxonomy=Taxonomy(disjoint_with=disjoint_classes) if disjoint_classes else None,
    )


def _parse_attribute(resource: Resource, parent_class: BenchmarkClass) -> Attribute:
    fields = resource.get_optional_object(MIOE.infobox)
    return Attribute(
        axiom=parent_class.axiom,
        class_name=parent_class.name,
        name=resource.get_text(NAME),
        type=_parse_choice(resource, MIOE.type, get_args(ValueType)),
        pid=_parse_wikidata_id(resource, "P"),
        inverse=resource.get_boolean(MIOE.inverse),
        infobox_fields=() if fields is None else tuple(resource.parse_text_list(MIOE.infobox, fields)),
        fast_changing=resource.get_boolean(MIOE.fastChanging),
        cardinality=_parse_optional_choice(resource, MIOE.cardinality, get_args(Cardinality)),
        tolerance=_parse_tolerance(resource),
    )


def _parse_tolerance(resource: Resource) -> float | None:
    if (text := resource.get_optional_text(MIOE.tolerance)) is None:
        return None
    if resource.get_text(MIOE.type) != "quantity":
        raise resource.create_error(
            'has a :tolerance, but its :type is not "quantity". Remove the :tolerance.'
        )
    with suppress(ValueError):
        if 0 <= (tolerance := float(text)) < 1:
            return tolerance
    raise resource.create_error(
        f'has "{text}" for :tolerance. Write a fraction that is at least 0 and below 1, such as 0.01.'
    )
