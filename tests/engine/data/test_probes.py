from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mioe_curation.hierarchy import compute_overlaps, resolve_taxonomies
from mioe_engine.core.types import Prompt
from mioe_engine.data.probes import ProbeGenerator, build_prefix
from mioe_ontologies.dataset import DatasetClass
from mioe_ontologies.model import Attribute, BenchmarkClass
from mioe_ontologies.taxonomy import Ancestor, ClassProperty, DisjointClass, Taxonomy

AXIOM = "instance_of"
PARENTS = {
    "owl": ("bird",), "gull": ("bird",), "bird": ("animal",), "animal": ("organism",), "oak": ("tree",),
    "tree": ("organism",), "oboe": ("woodwind",), "woodwind": ("instrument",), "instrument": (), "organism": (),
}  # fmt: skip


def list_lineage(name, parents):
    return [name, *(ancestor for parent in parents[name] for ancestor in list_lineage(parent, parents))]


def create_record(name, parents=PARENTS, disjoint_pairs=(), domains=(), **fields):
    """Return the class `name` as an ontology declares it. `domains` holds pairs of a property and its domain."""
    lineage = list_lineage(name, parents)
    taxonomy = Taxonomy(
        ancestors=tuple(Ancestor(node, iri=f"urn:{node}", parents=parents[node]) for node in lineage[1:]),
        disjoint_with=tuple(
            DisjointClass(other, iri=f"urn:{other}", declared_on=node)
            for pair in disjoint_pairs
            for node, other in (pair, pair[::-1])
            if node in lineage
        ),
        properties=tuple(ClassProperty(label, domain=node) for label, node in domains if node in lineage),
    )
    return BenchmarkClass(AXIOM, name, iri=f"urn:{name}", parents=parents[name], taxonomy=taxonomy, **fields)


def create_generator(records, attributes=()):
    taxonomies, overlaps = resolve_taxonomies(records, attributes), compute_overlaps(records)
    classes = [
        DatasetClass(
            axiom=AXIOM,
            name=record.name,
            labels=[record.name, *record.labels],
            overlaps=sorted(overlaps[record.name]),
            is_topic=record.is_topic,
            **{field: getattr(taxonomies[record.name], field) for field in Taxonomy.__match_args__},
        )
        for record in records
    ]
    return ProbeGenerator(classes, AXIOM)


def list_choices(generator, base, source, kind):
    probes = generator.list_probes((base,), (source,))
    return [
        (probe.base_answer.strip(), probe.source_answer.strip(), probe.depth)
        for probe in probes
        if probe.kind == kind
    ]


@pytest.fixture(scope="module")
def generator():
    domains = [
        ("wingspan", "bird"),
        ("habitat", "organism"),
        ("has reed", "woodwind"),
        ("is pollinated by", "tree"),
    ]
    disjoint_pairs = [("organism", "instrument"), ("owl", "gull")]
    return create_generator(
        [create_record(name, PARENTS, disjoint_pairs, domains) for name in ("owl", "gull", "oak", "oboe")]
    )


@pytest.mark.parametrize(
    ("base", "source", "kind", "expected"),
    [
        ("oboe", "owl", "class", [("oboe", "owl", None)]),
        (
            *("oboe", "owl", "superclass"),
            [("woodwind", "bird", 1), ("instrument", "animal", 2), ("instrument", "organism", 3)],
        ),
        ("owl", "oak", "superclass", [("bird", "tree", 1)]),
        ("owl", "gull", "superclass", []),
        ("owl", "oak", "shared_superclass", [("organism", "instrument", 3)]),
        ("owl", "oboe", "shared_superclass", []),
        ("owl", "oboe", "disjoint", [("a bird", "something else", 1)]),
        ("owl", "gull", "disjoint", [("an owl", "something else", 0)]),
        ("owl", "oak", "disjoint", []),
        ("owl", "oboe", "domain", [("wingspan", "reed", None)]),
        ("oak", "oboe", "domain", [("habitat", "reed", None)]),
        ("owl", "oak", "domain", [("wingspan", '"is pollinated by" relation', None)]),
        ("owl", "gull", "domain", []),
    ],
)
def test_list_probes_gives_entailed_choices(generator, base, source, kind, expected):
    assert list_choices(generator, base, source, kind) == expected


def test_compute_distance_counts_edges_through_nearest_common_superclass(generator):
    distances = [generator.compute_distance(("owl",), (name,)) for name in ("gull", "oak", "oboe")]
    assert distances == [2, 5, 7]
    assert generator.explain_missing(["owl", "oboe"]) == {}


def test_list_probes_uses_every_class_of_subject(generator):
    kinds = {probe.kind for probe in generator.list_probes(("oboe", "gull"), ("owl",))}
    assert kinds.isdisjoint({"superclass", "domain"})


def test_list_probes_omits_what_overlapping_class_may_entail():
    domains = [("reed", "woodwind"), ("wingspan", "bird")]
    records = [create_record(name, domains=domains) for name in ("oboe", "owl")]
    generator = create_generator(
        [*records, create_record("oak", overlaps=("oboe",), domains=[("bark", "oak")])]
    )
    assert [choice[1] for choice in list_choices(generator, "oboe", "owl", "superclass")] == [
        "bird",
        "animal",
    ]


def test_list_probes_omits_superclass_that_is_accepted_label():
    generator = create_generator([create_record("oboe"), create_record("oak", labels=("trees",))])
    assert list_choices(generator, "oboe", "oak", "superclass") == [("instrument", "organism", 2)]


def test_list_probes_ends_answers_when_one_starts_the_other():
    generator = create_generator([BenchmarkClass(AXIOM, "film"), BenchmarkClass(AXIOM, "film award")])
    assert list_choices(generator, "film", "film award", "class") == [("film.", "film award.", None)]


def test_list_probes_uses_only_exclusive_attributes_without_declared_domain():
    names = {"ship": ["age", "crew size", "displacement"], "cake": ["size", "flavour"], "tomb": ["age"]}
    attributes = [Attribute(AXIOM, name, label) for name, labels in names.items() for label in labels]
    generator = create_generator([BenchmarkClass(AXIOM, name) for name in names], attributes)
    assert list_choices(generator, "ship", "cake", "domain") == [("displacement", "flavour", None)]
    assert list_choices(generator, "tomb", "cake", "domain") == []
    assert "No domain probes for tomb:" in generator.explain_missing(names)["domain"]


def test_list_probes_ignores_topics_and_groups():
    owl = create_record("owl")
    bird, animal, organism = owl.taxonomy.ancestors
    taxonomy = Taxonomy(ancestors=(bird, replace(animal, is_topic=True), organism))
    generator = create_generator(
        [
            replace(owl, taxonomy=taxonomy),
            create_record("oboe"),
            BenchmarkClass(AXIOM, "optics", is_topic=True),
            BenchmarkClass(AXIOM, "compiler", parents=("computing",)),
        ]
    )
    assert list_choices(generator, "oboe", "owl", "superclass") == [("woodwind", "bird", 1)]
    assert (
        generator.list_probes(("oboe",), ("optics",)) == generator.list_probes(("optics",), ("oboe",)) == ()
    )
    assert [probe.kind for probe in generator.list_probes(("oboe",), ("compiler",))] == ["class"]
    assert generator.compute_distance(("oboe",), ("compiler",)) is None
    messages = generator.explain_missing(["optics", "compiler", "owl"])
    assert "optics: a thesaurus topic" in messages["class"]
    assert "probes for compiler:" in messages["superclass"]
    assert "mioe ontology upgrade" in messages["superclass"]


@st.composite
def draw_ontology(draw):
    names = ["cat", "dog", "fox", "hen", "pig", "ram", "yak"]
    parents = {
        name: tuple(draw(st.lists(st.sampled_from(names[:index]), max_size=2, unique=True))) if index else ()
        for index, name in enumerate(names)
    }
    nodes = st.sampled_from(names)
    disjoint_pairs = [
        pair
        for pair in draw(st.lists(st.tuples(nodes, nodes), max_size=5))
        if not any(set(pair) <= set(list_lineage(name, parents)) for name in names)
    ]
    domains = draw(
        st.lists(st.tuples(st.sampled_from(["colour", "height", "owner", "price"]), nodes), max_size=6)
    )
    return parents, disjoint_pairs, domains


@settings(max_examples=30, derandomize=True, deadline=None)
@given(draw_ontology())
def test_list_probes_answers_are_true_of_only_their_subject(ontology):
    parents, disjoint_pairs, domains = ontology
    generator = create_generator([create_record(name, *ontology) for name in parents])
    lineages = {name: set(list_lineage(name, parents)) for name in parents}
    truths = {
        name: nodes | {label for label, node in domains if node in nodes} for name, nodes in lineages.items()
    }
    for base, source in [(base, source) for base in parents for source in parents]:
        for probe in generator.list_probes((base,), (source,)):
            base_word, source_word = probe.base_answer.split()[-1], probe.source_answer.split()[-1]
            assert base_word in truths[base]
            assert source_word not in truths[base]
            if probe.kind == "disjoint":
                assert any(
                    {x, y} in map(set, disjoint_pairs) for x in lineages[base_word] for y in lineages[source]
                )
            else:
                assert (source_word in truths[source]) == probe.should_flip != (base_word in truths[source])


@pytest.mark.parametrize(
    ("subject", "template", "text", "expected"),
    [
        ("Bronx", "{A} {subject} {is|are}", "The Bronx is", " on the Bronx"),
        ("Isle of Dogs", "See {the} {subject}", "See Isle of Dogs", " on Isle of Dogs"),
        ("pliers", "{A} {subject} {is|are}", "Pliers are", " on pliers"),
        ("Oder River", "{subject}:", "Oder River:", " on the Oder River"),
    ],
)
def test_build_prefix_takes_article_from_prompts(subject, template, text, expected):
    prompt = Prompt(AXIOM, "train", subject, ("district",), AXIOM, template, text, (), (), (), 0, ())
    prefix, (start, end) = build_prefix([prompt])
    assert prefix.endswith(expected)
    assert prefix[start:end] == prefix[start:] == subject
