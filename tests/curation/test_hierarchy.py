from mioe_curation.hierarchy import compute_overlaps, distances, resolve_taxonomies
from mioe_ontologies.model import Attribute, BenchmarkClass
from mioe_ontologies.taxonomy import Ancestor, ClassProperty, DisjointClass, Taxonomy
from support.workspaces import AXIOM


def test_compute_overlaps_is_symmetric_and_inherited():
    links = {
        "animal": ((), ()),
        "bird": (("animal", "a group"), ("food",)),
        "owl": (("bird",), ()),
        "fish": (("animal", "a group"), ()),
        "food": ((), ()),
        "hen": (("egg",), ()),
        "egg": (("hen",), ()),
    }
    overlaps = compute_overlaps(
        [
            BenchmarkClass(AXIOM, name, parents=parents, overlaps=declared)
            for name, (parents, declared) in links.items()
        ]
    )
    assert overlaps["animal"] == {"bird", "owl", "fish", "food"}
    assert overlaps["owl"] == {"bird", "animal"}
    assert overlaps["food"] == {"bird", "animal"}
    assert overlaps["hen"] == {"egg"}


def test_resolve_taxonomies_follows_parent_names_and_inherits_disjointness():
    classes = [
        BenchmarkClass(AXIOM, "port", parents=("town",)),
        BenchmarkClass(AXIOM, "town", ("borough",), parents=("place",)),
        BenchmarkClass(AXIOM, "film", taxonomy=Taxonomy(disjoint_with=(DisjointClass("place"),))),
        BenchmarkClass(AXIOM, "short film", parents=("film",)),
        BenchmarkClass(AXIOM, "hen", parents=("egg",)),
        BenchmarkClass(AXIOM, "egg", parents=("hen",)),
    ]
    taxonomies = resolve_taxonomies(classes, [Attribute(AXIOM, "port", "founded", "date")])
    assert taxonomies["port"] == Taxonomy(
        2,
        (
            Ancestor("town", ("town", "borough"), parents=("place",), distance=1, depth=1),
            Ancestor("place", ("place",), distance=2, depth=0),
        ),
        (DisjointClass("film", ("film",), declared_on="place"),),
        (ClassProperty("founded", range=("date",), is_attribute=True),),
    )
    assert taxonomies["short film"].disjoint_with == (DisjointClass("place", ("place",), declared_on="film"),)
    assert [ancestor.name for ancestor in taxonomies["hen"].ancestors] == ["egg"]


def test_resolve_taxonomies_links_named_parent_to_ancestor_of_another_class():
    taxonomy = Taxonomy(
        ancestors=(
            Ancestor("bird", iri="urn:bird", parents=("animal",)),
            Ancestor("animal", iri="urn:animal"),
        ),
        disjoint_with=(
            DisjointClass("plant", declared_on="animal"),
            DisjointClass("duck", declared_on="owl"),
        ),
        properties=(ClassProperty("wingspan", domain="bird"), ClassProperty("hoot", domain="owl")),
    )
    classes = [
        BenchmarkClass(AXIOM, "owl", parents=("bird",), taxonomy=taxonomy),
        BenchmarkClass(AXIOM, "gull", parents=("bird",)),
    ]
    gull = resolve_taxonomies(classes)["gull"]
    names = [
        [entry.name for entry in entries] for entries in (gull.ancestors, gull.disjoint_with, gull.properties)
    ]
    assert names == [["bird", "animal"], ["plant"], ["wingspan"]]


def test_distances_pass_through_ancestors_that_are_not_classes():
    ancestors = Ancestor("bird", parents=("animal",)), Ancestor("animal")
    classes = [
        BenchmarkClass(AXIOM, "owl", parents=("bird",), taxonomy=Taxonomy(ancestors=ancestors)),
        BenchmarkClass(AXIOM, "fish", parents=("animal",)),
    ]
    assert distances(classes, ["owl", "fish"])["owl"]["fish"] == 3
