from itertools import combinations

from mioe_curation.hierarchy import distances
from mioe_engine.modulation.hierarchy_correlation import compute_agreement, find_disagreements
from mioe_ontologies.model import BenchmarkClass


def build_hierarchy(**parents_by_class):
    return [
        BenchmarkClass("instance_of", name, parents=tuple(parents.split()))
        for name, parents in parents_by_class.items()
    ]


def build_class_pairs(class_count, get_similarity):
    """Build the pairs of `class_count` classes, of which each consecutive three are siblings."""
    return [
        {"axiom": "instance_of", "layer": 3, "first": f"c{i}", "second": f"c{j}"}
        | {"similarity": get_similarity(i, j), "distance": 2 if i // 3 == j // 3 else 4}
        for i, j in combinations(range(class_count), 2)
    ]


def test_distances_count_edges_via_lowest_common_ancestor():
    classes = build_hierarchy(
        place="", lake="water", river="water", water="place", film="work", odd="", a="b", b="a"
    )
    actual = distances(classes, ["lake", "river", "place", "film", "odd", "a", "b"])
    assert actual["lake"] == {"lake": 0, "river": 2, "place": 2, "film": 5, "a": 5, "b": 5}
    assert actual["a"]["b"] == 1
    assert distances(build_hierarchy(lake="", film=""), ["lake", "film"]) == {}


def test_hierarchy_correlation_detects_agreement_and_outliers():
    outliers = {(0, 1): -0.9, (2, 11): 0.9}
    pairs = build_class_pairs(12, lambda i, j: outliers.get((i, j), 0.5 * (i // 3 == j // 3)))
    assert compute_agreement(pairs, 0)["spearman"] < -0.7
    assert compute_agreement(pairs, 0)["p_value"] < 0.01
    assert [(row["first"], row["second"], row["closer_in"]) for row in find_disagreements(pairs, 1)] == [
        ("c2", "c11", "model"),
        ("c0", "c1", "ontology"),
    ]
    assert compute_agreement(build_class_pairs(12, lambda i, j: (7 * i + 11 * j) % 13), 0)["p_value"] > 0.1


def test_compute_agreement_adds_note_for_constant_or_missing_distances():
    siblings = build_class_pairs(3, lambda i, j: i + j)
    assert "all as far apart" in compute_agreement(siblings, 0)["note"]
    assert "no hierarchy" in compute_agreement([pair | {"distance": None} for pair in siblings], 0)["note"]
    assert find_disagreements(siblings, 5) == []
