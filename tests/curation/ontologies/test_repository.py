import pytest

from mioe_curation.importing import import_paths
from mioe_curation.ontologies import AmbiguousClassError, Ontologies
from mioe_ontologies.dataset import SPLITS, read_manifest, read_split
from mioe_ontologies.errors import InputError
from mioe_ontologies.model import BenchmarkClass
from support.ontologies import PREFIXES, SHED, WINDS_AND_NEWSPAPERS_TURTLE

SCHEMA_TURTLE = """
:Tool a owl:Class ; owl:equivalentClass wd:Q39546 .
:Saw rdfs:subClassOf :Tool, [ owl:onProperty :madeOf ; owl:hasValue :Steel ] .
:Mallet rdfs:subClassOf :Tool, [ owl:onProperty :madeOf ; owl:hasValue :Wood ] .
:Jigsaw rdfs:subClassOf :Saw . :Gift a owl:Class .
"""
INSTANCES_TURTLE = """
:a a :Jigsaw, :Gift ; rdfs:label "Old Bess" ; owl:sameAs wd:Q7 ; :bought "1999-05-04"^^xsd:date ;
   :mass 1.250 ; :owner :Ann ; :page <http://example.com/bess> ; :note "alt"@de ; rdfs:comment "Sharp." .
:b a :Mallet ; rdfs:label "Thumper" ; :bought "2001"^^xsd:gYear ; :owner :Ann .
:c a :Saw ; rdfs:label "Goldie" ; :madeOf :Brass ; :owner :Ann .
"""


@pytest.fixture
def ontologies(empty_workspace, write_file):
    import_paths(
        empty_workspace,
        [
            write_file("schema.ttl", PREFIXES + SCHEMA_TURTLE),
            write_file("data.ttl", PREFIXES + INSTANCES_TURTLE),
        ],
    )
    return Ontologies(empty_workspace)


def test_adopt_custom_ontology_fills_every_split(empty_workspace, write_file):
    import_paths(empty_workspace, [write_file("own.ttl", WINDS_AND_NEWSPAPERS_TURTLE)])
    Ontologies(empty_workspace).adopt(["Local Wind", "newspaper"])
    empty_workspace.export(dataset_directory := empty_workspace.path / "export")
    labels = [entry.labels for entry in read_manifest(dataset_directory).classes]
    assert labels == [["local wind", "wind"], ["newspaper"]]
    for split in SPLITS:
        rows = read_split(dataset_directory, split).to_pylist()
        class_relation_pairs = {(*row["classes"], row["relation"]) for row in rows}
        assert class_relation_pairs == {
            (class_name, relation)
            for class_name in ("local wind", "newspaper")
            for relation in ("instance_of", "country")
        }
        assert all(
            row["answers"] == ["Spain"]
            for row in rows
            if (row["subject"], row["relation"]) == ("Levante", "country")
        )


def test_search_classes_matches_names_and_filters_by_parent(ontologies):
    [saw, jigsaw] = ontologies.search_classes("SAW")
    assert (saw.name, saw.parents, saw.individuals, saw.subclasses) == ("saw", ["tool"], 2, 1)
    assert (jigsaw.iri, jigsaw.ontology) == (SHED + "Jigsaw", "schema.ttl")
    assert [entry.name for entry in ontologies.search_classes(under="tool")] == ["saw", "mallet"]
    with pytest.raises(InputError, match="Did you mean: mallet"):
        ontologies.resolve_iri("mall")


def test_propose_class_ranks_attributes_by_coverage_and_infers_types(ontologies):
    proposal = ontologies.propose_class("tool", "instance_of")
    assert (proposal.benchmark_class.qid, [subject.qid for subject in proposal.subjects]) == (
        "Q39546",
        [None, "Q7", None],
    )
    actual = [
        (
            candidate.name,
            candidate.type,
            candidate.suggested,
            {subject: values[0].text for subject, values in candidate.values.items()},
        )
        for candidate in proposal.attributes
    ]
    assert actual == [
        ("made of", "item", True, {"Goldie": "Brass", "Old Bess": "Steel", "Thumper": "Wood"}),
        ("owner", "item", False, {"Goldie": "Ann", "Old Bess": "Ann", "Thumper": "Ann"}),
        ("bought", "date", True, {"Old Bess": "1999-05-04", "Thumper": "2001"}),
        ("mass", "quantity", False, {"Old Bess": "1.250"}),
    ]


def test_adopt_subclass_axiom_creates_subjects_with_inherited_values(empty_workspace, ontologies):
    ontologies.adopt(["tool"], "subclass_of", attributes=["made of", "has subclasses"], called="implement")
    facts = {
        (fact.class_name, fact.subject, fact.attribute): fact.values[0].text
        for fact in empty_workspace.facts()
        if fact.values
    }
    assert facts == {
        ("implement", "jigsaw", "made of"): "Steel",
        ("implement", "mallet", "made of"): "Wood",
        ("implement", "saw", "made of"): "Steel",
        ("implement", "saw", "has subclasses"): "jigsaw",
    }


def test_adopt_marks_classes_with_shared_members_as_overlapping(empty_workspace, ontologies):
    ontologies.adopt(["jigsaw", "mallet", "gift"], "instance_of")
    ontologies.adopt(["tool"], "instance_of", limit=1)
    assert {entry.name: entry.overlaps for entry in empty_workspace.preview_export().classes} == {
        "gift": ["jigsaw", "tool"],
        "jigsaw": ["gift", "tool"],
        "mallet": ["tool"],
        "tool": ["gift", "jigsaw", "mallet"],
    }


def test_adopt_repeated_preserves_edits(empty_workspace, ontologies):
    ontologies.adopt(["tool"])
    empty_workspace.remove(empty_workspace.load_catalogue().templates[0])
    before = empty_workspace.load_catalogue()
    [second_result] = ontologies.adopt(["tool"])
    assert (empty_workspace.load_catalogue(), second_result.stored.claims) == (before, 0)


def test_adopt_existing_class_keeps_its_spelling(empty_workspace, ontologies):
    empty_workspace.add(BenchmarkClass("instance_of", "Tool"))
    ontologies.adopt(["tool"])
    assert [(entry.name, entry.subjects) for entry in empty_workspace.list_classes()] == [("Tool", 3)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"names": ["saw", "jigsaw"], "axiom": "subclass_of"}, "jigsaw .* no named subclasses"),
        ({"names": ["saw"], "attributes": ["price"]}, "Choose from: bought"),
        ({"names": ["saw", "tool"], "called": "x"}, "Only one class"),
    ],
)
def test_adopt_invalid_arguments_adds_no_class(empty_workspace, ontologies, arguments, message):
    with pytest.raises(InputError, match=message):
        ontologies.adopt(**arguments)
    assert empty_workspace.list_classes() == []


def test_resolve_iri_rejects_name_defined_in_two_files(empty_workspace, ontologies, write_file):
    import_paths(
        empty_workspace,
        [write_file("other.ttl", PREFIXES + "<http://example.net/Saw> rdfs:subClassOf :Proverb .")],
    )
    with pytest.raises(InputError, match="several classes"):
        Ontologies(empty_workspace).resolve_iri("saw")
    assert Ontologies(empty_workspace, ["schema"]).resolve_iri("saw") == SHED + "Saw"
    Ontologies(empty_workspace, ["schema.ttl", "data.ttl"]).remove_files()
    assert Ontologies(empty_workspace).resolve_iri("saw") == "http://example.net/Saw"


def test_resolve_iri_prefers_case_sensitive_match(empty_workspace, write_file):
    import_paths(empty_workspace, [write_file("a.ttl", PREFIXES + ":Barn a owl:Class . :barn a owl:Class .")])
    assert [Ontologies(empty_workspace).resolve_iri(name) for name in ("Barn", "barn")] == [
        SHED + "Barn",
        SHED + "barn",
    ]


def test_resolve_iri_rejects_identifier_that_is_the_label_of_another_class(empty_workspace, write_file):
    turtle = ':Barn a owl:Class ; rdfs:label "barn" . :barn a owl:Class ; rdfs:label "barn" .'
    import_paths(empty_workspace, [write_file("a.ttl", PREFIXES + turtle)])
    with pytest.raises(AmbiguousClassError):
        Ontologies(empty_workspace).resolve_iri("barn")


def test_adopt_multiple_classes_lists_all_in_shared_templates(empty_workspace, ontologies):
    ontologies.adopt(["saw", "mallet"], "instance_of")
    ontologies.adopt(["gift"])
    texts = {
        name: {
            template.text
            for template in empty_workspace.list_templates("instance_of", name)
            if template.relation == "instance_of"
        }
        for name in ("saw", "mallet", "gift")
    }
    class_listing_texts = texts["saw"] - texts["gift"]
    assert texts["saw"] == texts["mallet"]
    assert len(class_listing_texts) == 6
    assert all("saw" in text and "mallet" in text for text in class_listing_texts)
    assert not any("gift" in text for text in texts["gift"])


NAMESAKES_TURTLE = """
:a a :Saw ; rdfs:label "Bess" ; :grade "C1" . :b a :Saw ; rdfs:label "Bess" ; :grade "C2" .
:c a :Saw ; rdfs:label "Goldie" ; :grade "C3" . :d a :Saw ; rdfs:label "Rip" ; :grade "C4" .
"""


@pytest.mark.parametrize(
    ("link", "are_equivalent"),
    [
        ("", False),
        (":a owl:sameAs wd:Q1 . :b owl:sameAs wd:Q2 .", False),
        (":b owl:sameAs :a .", True),
        (":a owl:sameAs wd:Q1 . :b skos:exactMatch wd:Q1 .", True),
    ],
)
def test_adopt_merges_namesakes_only_if_equivalent(empty_workspace, write_file, link, are_equivalent):
    import_paths(empty_workspace, [write_file("own.ttl", PREFIXES + NAMESAKES_TURTLE + link)])
    [adoption] = Ontologies(empty_workspace).adopt(["saw"])
    grades = {claim.subject: [value.text for value in claim.values] for claim in adoption.catalogue.claims}
    assert grades == {"Goldie": ["C3"], "Rip": ["C4"]} | ({"Bess": ["C1", "C2"]} if are_equivalent else {})
    assert [f"'Bess' ({SHED}a, {SHED}b)" in note for note in adoption.notes] == (
        [] if are_equivalent else [True]
    )


def test_adopt_namesake_classes_merges_only_on_request(empty_workspace, write_file):
    turtle = ':A rdfs:label "crane" . :B rdfs:label "crane" . :Sarus a :A . :Goliath a :B .'
    import_paths(empty_workspace, [write_file("own.ttl", PREFIXES + turtle)])
    ontologies = Ontologies(empty_workspace)
    with pytest.raises(AmbiguousClassError) as error:
        ontologies.adopt(["crane"])
    assert [choice.iri for choice in error.value.choices] == [SHED + "A", SHED + "B"]
    with pytest.raises(InputError, match="both named 'crane'"):
        ontologies.adopt([SHED + "A", SHED + "B"])
    assert empty_workspace.list_classes() == []
    ontologies.adopt([SHED + "A"])
    ontologies.adopt([SHED + "B"], called="crane")
    assert [(entry.name, entry.subjects) for entry in empty_workspace.list_classes()] == [("crane", 2)]


def test_import_detects_obo_graphs_json(empty_workspace, write_file):
    content = '{"graphs": [{"nodes": [{"id": "SHED:1", "lbl": "tool", "type": "CLASS"}]}]}\n'
    import_paths(empty_workspace, [write_file("own.json", content)])
    assert [entry.name for entry in Ontologies(empty_workspace).search_classes()] == ["tool"]
