from collections import defaultdict

import pytest

from mioe_curation.hierarchy import compute_overlaps, resolve_taxonomies
from mioe_engine.data.probes import ProbeGenerator
from mioe_engine.data.probes.wording import PREFIX_TEMPLATE, find_property_noun
from mioe_ontologies.catalogue import load_catalogue
from mioe_ontologies.dataset import AXIOMS, SUBJECT_PLACEHOLDER, DatasetClass
from mioe_ontologies.errors import InputError
from mioe_ontologies.taxonomy import Ancestor, ClassProperty, DisjointClass, Taxonomy
from support.ontologies import CATALOGUE_WITH_HIERARCHY_TURTLE


def test_load_catalogue_gives_class_its_taxonomy(tmp_path):
    (tmp_path / "all.ttl").write_text(CATALOGUE_WITH_HIERARCHY_TURTLE)
    gull, _ = load_catalogue(tmp_path).classes
    assert gull.parents == ("bird", "seaside")
    assert gull.taxonomy == Taxonomy(
        ancestors=(
            Ancestor("bird", iri="urn:my:bird", parents=("animal",)),
            Ancestor("animal", iri="urn:my:animal"),
        ),
        disjoint_with=(DisjointClass("vessel", iri="urn:my:vessel", declared_on="animal"),),
        properties=(ClassProperty("wingspan", "urn:my:wingspan", "bird"),),
    )


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (
            "rdfs:subClassOf my:animal",
            "rdfs:subClassOf my:beast",
            "my:beast>, which is not a defined owl:Class",
        ),
        ("rdfs:subClassOf my:bird", "rdfs:subClassOf my:bird, my:vessel", "which are disjoint"),
        ('rdfs:label "vessel"', 'rdfs:label "bird"', 'has the label "bird"'),
        ('rdfs:label "wingspan" ;', "", "has no rdfs:label"),
        ("my:animal a", "[] a", "has no IRI"),
        ("schema:domainIncludes my:bird", "rdfs:range my:bird", "cannot have rdfs:range"),
    ],
)
def test_load_catalogue_rejects_invalid_hierarchy(tmp_path, old, new, cause):
    (tmp_path / "all.ttl").write_text(CATALOGUE_WITH_HIERARCHY_TURTLE.replace(old, new))
    with pytest.raises(InputError, match=rf"all\.ttl.*{cause}"):
        load_catalogue(tmp_path)


@pytest.fixture(scope="module", params=AXIOMS)
def bundled_classes(request, bundled_catalogue):
    records = [record for record in bundled_catalogue.classes if record.axiom == request.param]
    taxonomies, overlaps = resolve_taxonomies(records), compute_overlaps(records)
    return {
        record.name: DatasetClass(
            axiom=record.axiom,
            name=record.name,
            labels=[record.name, *record.labels],
            narrower_labels={label: [] for label in record.narrower_labels},
            overlaps=sorted(overlaps[record.name]),
            **{field: getattr(taxonomies[record.name], field) for field in Taxonomy.__match_args__},
        )
        for record in records
    }


def test_bundled_disjointness_contradicts_no_overlap_or_subject(bundled_classes, bundled_catalogue):
    axiom = next(iter(bundled_classes.values())).axiom
    names_by_subject = defaultdict(set)
    for subject in bundled_catalogue.subjects:
        if subject.axiom == axiom:
            names_by_subject[subject.name] |= {subject.class_name, *subject.labels}
    groups = [{entry.name, name} for entry in bundled_classes.values() for name in entry.overlaps]
    for names in [*groups, *names_by_subject.values()]:
        entries = [bundled_classes[name] for name in names if name in bundled_classes]
        lineage = names | {ancestor.name for entry in entries for ancestor in entry.ancestors}
        assert lineage.isdisjoint(other.name for entry in entries for other in entry.disjoint_with), names


def test_bundled_classes_have_probes_that_no_template_contains(bundled_classes, bundled_catalogue):
    first, *others = bundled_classes.values()
    generator = ProbeGenerator(bundled_classes.values(), first.axiom)
    assert generator.explain_missing(bundled_classes) == {}
    suffixes = {
        probe.suffix for other in others for probe in generator.list_probes((first.name,), (other.name,))
    }
    assert len(suffixes) == 3
    for template in bundled_catalogue.templates:
        before, _, after = template.text.partition(SUBJECT_PLACEHOLDER)
        assert not PREFIX_TEMPLATE.startswith(before + SUBJECT_PLACEHOLDER)
        assert not any(suffix.lstrip(". ") in after for suffix in suffixes)
    names = {item.name for entry in bundled_classes.values() for item in entry.properties}
    assert [name for name in names if find_property_noun(name) != name] == []
