from collections import Counter
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mioe_curation.comparison_rules import ComparisonRules
from mioe_curation.store.assessment import assess_fact, determine_status, hash_evidence, select_active_claims
from mioe_curation.types import encode_values
from mioe_ontologies.model import Value
from support.fuzzing import build_fuzz_settings


def assess_texts(value_type, **texts_by_source):
    values_by_source = {
        source.replace("_", "-"): tuple(map(Value, texts)) for source, texts in texts_by_source.items()
    }
    status, values, sources, _ = determine_status(
        ComparisonRules.from_type(value_type), select_active_claims(values_by_source)
    )
    return status, [value.text for value in values], list(sources)


@pytest.mark.parametrize(
    ("texts_by_source", "expected"),
    [
        (
            {"wikidata": ["Ulm"], "infobox": ["Ulm, Württemberg"]},
            ("agreed", ["Ulm"], ["wikidata", "infobox"]),
        ),
        (
            {"wikidata": ["Ulm"], "infobox": ["Ulm", "Bern"]},
            ("agreed", ["Ulm"], ["wikidata", "infobox"]),
        ),
        ({"wikidata": ["Ulm"], "infobox": ["Bern"]}, ("conflict", [], ["wikidata", "infobox"])),
        (
            {"wikidata": ["Ulm"], "infobox": ["Ulm"], "t": ["Bern"]},
            ("conflict", [], ["wikidata", "infobox", "t"]),
        ),
        ({"wikidata": ["Ulm"], "infobox": []}, ("unverified", ["Ulm"], ["wikidata"])),
        ({"wikidata": [""], "infobox": ["Ulm"]}, ("unverified", ["Ulm"], ["infobox"])),
        ({"infobox": [""]}, ("unverified", [], ["infobox"])),
        ({"wikidata": [], "infobox": []}, ("missing", [], [])),
        ({"model": ["Ulm"], "wikidata": ["Ulm"]}, ("unverified", ["Ulm"], ["wikidata"])),
        ({"model": ["Bern"], "wikidata": ["Ulm"]}, ("unverified", ["Ulm"], ["wikidata"])),
        ({"model": ["Bern"], "wikidata": [], "infobox": [""]}, ("unverified", ["Bern"], ["model"])),
        ({"sample_a": ["Ulm"], "sample_b": ["Ulm"]}, ("unverified", ["Ulm"], ["sample-a", "sample-b"])),
        ({"sample_a": ["Ulm"], "sample_b": ["Bern"]}, ("conflict", [], ["sample-a", "sample-b"])),
        ({"sample_a": ["Bern"], "wikidata": ["Ulm"]}, ("unverified", ["Ulm"], ["wikidata"])),
    ],
)
def test_determine_status_by_source_agreement(texts_by_source, expected):
    assert assess_texts("item", **texts_by_source) == expected


def test_determine_status_compares_by_value_type():
    assert assess_texts("date", wikidata=["1928"], infobox=["1928-09-25"])[:2] == ("agreed", ["1928-09-25"])
    assert assess_texts("text", wikidata=["1928"], infobox=["1928-09-25"])[0] == "conflict"


def test_hash_evidence_matches_pinned_value():
    assert (
        hash_evidence({"wikidata": (Value("Ulm", ("Ulma",), "Q1"),), "infobox": (Value("Bern"),)})
        == "7deec55c7cfe1ea3"
    )


@given(
    st.dictionaries(
        st.sampled_from(["wikidata", "infobox", "model", "table:a"]),
        st.lists(st.sampled_from(["Ulm", "ulm", "Bern", ""]), max_size=2),
    )
)
def test_assess_fact_ignores_claim_order(texts_by_source):
    encoded_claims = [
        encode_values(tuple(map(Value, source_texts))) for source_texts in texts_by_source.values()
    ]
    rules = ComparisonRules.from_type("item")
    assert assess_fact(rules, list(texts_by_source), encoded_claims) == assess_fact(
        rules, list(texts_by_source)[::-1], encoded_claims[::-1]
    )


@build_fuzz_settings(300)
@given(
    st.sampled_from(["single", "closed", "open"]),
    st.lists(
        st.sets(st.sampled_from(["Ulm", "Bern", "Graz", "Oslo", ""]), min_size=1), min_size=2, max_size=4
    ),
)
def test_determine_status_equals_set_arithmetic(cardinality, text_sets):
    values_by_source = {
        f"table:{index}": tuple(map(Value, sorted(texts))) for index, texts in enumerate(text_sets)
    }
    status, values, _, unverified_values = determine_status(
        ComparisonRules("item", cardinality), values_by_source
    )

    labelled_sets = [texts - {""} for texts in text_sets if texts - {""}]
    source_counts = Counter(text for texts in labelled_sets for text in texts)
    overlaps = [left & right for left, right in combinations(labelled_sets, 2)]
    has_rival_overlaps = not all(left & right for left, right in combinations(overlaps, 2))
    if (cardinality != "open" and not all(overlaps)) or (cardinality == "single" and has_rival_overlaps):
        assert (status, values) == ("conflict", ())
    elif any(overlaps):
        assert status == "agreed"
        assert sorted(value.text for value in values) == sorted(
            text for text, count in source_counts.items() if count > 1
        )
        assert {value.text for value in unverified_values} == {
            text for text, count in source_counts.items() if count == 1
        }
    else:
        assert status == "unverified"


@pytest.mark.parametrize(
    ("third_date", "expected"), [("1850-02", ("agreed", ["1850-02-07"])), ("1850-11-30", ("conflict", []))]
)
def test_determine_status_coarse_source_does_not_reconcile_two_others(third_date, expected):
    assert assess_texts("date", a=["1850"], b=["1850-02-07"], c=[third_date])[:2] == expected


def test_comparison_fields_reach_neither_values_nor_evidence():
    town = Value("Arlo", link="Arlo")
    annotated_town = Value("Arlo", (), None, "Arlo", ("Arlow",), (Value("Norria"),), (Value("Old Mill"),))
    plain_result, annotated_result = (
        assess_fact(ComparisonRules.from_type("item"), ["wikidata", "infobox"], [encode_values((value,))] * 2)
        for value in (town, annotated_town)
    )
    assert annotated_result == plain_result
