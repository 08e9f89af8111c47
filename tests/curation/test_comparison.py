import pytest
from hypothesis import given
from hypothesis import strategies as st

from mioe_curation.comparison import compare
from mioe_curation.comparison_rules import ComparisonRules
from mioe_curation.name_matching import match_names
from mioe_ontologies.model import Value
from support.fuzzing import build_fuzz_settings

UNLABELLED = Value("", qid="Q1")


def create_values(raw_values):
    items = raw_values if isinstance(raw_values, list) else [raw_values]
    return tuple(Value(item) if isinstance(item, str) else item for item in items)


def compare_both_orders(value_type, left, right):
    left, right = create_values(left), create_values(right)
    return {compare(value_type, left, right).outcome, compare(value_type, right, left).outcome}


@pytest.mark.parametrize(
    ("value_type", "left", "right"),
    [
        ("item", "Zürich", "ZURICH"),
        ("item", "The Netherlands", "Netherlands"),
        ("item", "J. R. R. Tolkien", "J.R.R. Tolkien"),
        ("item", "Ulm, Württemberg", "Ulm"),
        ("item", "Mercury (planet)", "Mercury"),
        ("item", "Apple Inc.", "Apple"),
        ("item", Value("Greek", link="Greek language"), "Greek language"),
        ("item", Value("United States", ("USA",)), "U.S.A."),
        ("item", Value("Kyiv", qid="Q1899"), Value("Kiev", qid="Q1899")),
        ("item", ["French", "Dutch"], ["Dutch", "French", "German"]),
        ("item", ["Dutch", UNLABELLED], "Dutch"),
        ("item", ["Dutch", "French"], ["Dutch", "German"]),
        ("item", ["Dutch", UNLABELLED], ["Dutch", "French"]),
        ("item", Value("cinema", link="Cinema", redirects=("Film",)), Value("film", link="Film")),
        ("item", Value("Ulm", link="Ulm (city)", redirects=("Ulm",)), Value("Ulm", link="Ulm")),
        ("item", Value("Ada King", link="Ada Lovelace", redirects=("Ada Byron",)), "Ada Byron"),
        ("item", Value("Senate", link="Senate (France)"), "Senate of France"),
        ("text", "https://www.example.org/", "example.org"),
        ("text", "+1-268", "1268"),
        ("text", "020", "20"),
        ("text", "#FF0000", "ff0000"),
        ("date", "1928", "1928-09-25"),
        ("date", "1928-09", "25 September 1928"),
        ("date", "19th century", "1900"),
        ("date", "44 BC", "-0043-03-15"),
        ("date", "1917-10-25", "1917-11-07"),
        ("date", "1616-04-23", "1616-05-03"),
        ("quantity", "8849 m", "8848.86 metre"),
        ("quantity", "29,029 ft", "8848 m"),
        ("quantity", "137847 sq mi", "357022 square kilometre"),
        ("quantity", "357,000 km²", "357021 km2"),
        ("quantity", "3.6 million", "3,644,826 inhabitants"),
        ("quantity", "100 degree Celsius", "212 °F"),
        ("quantity", "5 ft 9 in", "1.75 m"),
        ("quantity", "2 h 16 min", "136 minute"),
        ("quantity", "19.3 gram per cubic centimetre", "19300 kg/m3"),
        ("quantity", "1 astronomical unit", "149.6 million km"),
        ("quantity", "$5 billion", "5000000000 United States dollar"),
        ("quantity", "34", "34 m"),
    ],
)
def test_compare_equivalent_values_returns_match(value_type, left, right):
    assert compare_both_orders(value_type, left, right) == {"match"}


@pytest.mark.parametrize(
    ("value_type", "left", "right"),
    [
        ("item", "Guinea", "Guinea-Bissau"),
        ("item", "York", "New York"),
        ("item", "Niger", "Nigeria"),
        ("item", "George II", "George III"),
        ("item", "absolute monarchy", "constitutional monarchy"),
        ("item", "C", "C++"),
        ("item", "C", "C#"),
        ("item", "Ulm, Württemberg", "Stuttgart, Württemberg"),
        ("item", "Portland, Maine", "Portland, Oregon"),
        ("item", Value("Portland", link="Portland, Maine"), Value("Portland", link="Portland, Oregon")),
        ("item", Value("Paris", qid="Q90"), Value("Paris", qid="Q830149")),
        ("item", Value("DR Congo", ("Congo",)), Value("Congo Republic", ("Congo",))),
        ("item", ["Dutch", UNLABELLED], "French"),
        ("item", ["Dutch", UNLABELLED], ["French", UNLABELLED, ""]),
        ("item", ["Москва", "Moscow"], "Kyiv"),
        ("item", "Kansas City", "Kansas"),
        ("item", "Columbia Records", "Columbia Pictures"),
        ("text", "41000–41999", "42xxx"),
        ("date", ["1850", "1850-02-07"], "1850-11-30"),
        ("date", ["1850", "1850-02-07"], ["1850", "1850-11-30"]),
        ("date", ["19th century", "1850"], "1862"),
        ("date", ["before 1900", "1850"], "1862"),
        ("date", ["spring", "1850"], "1862"),
        ("date", "before 1850", "1850"),
        ("quantity", ["4 million", "3.6 million"], "4.2 million"),
        ("quantity", ["4 km", "3600 m"], "4210 m"),
        ("quantity", ["5 USD", "9 EUR"], "7 USD"),
        ("quantity", "over 500", "420"),
        ("text", "1.5", "15"),
        ("text", "-40", "40"),
        ("text", "€", "$"),
        ("date", "1928-09-25", "1928-09-26"),
        ("date", "1928-09", "1928-10-01"),
        ("date", "44", "44 BC"),
        ("date", "19th century", "1800"),
        ("date", "1990-10-25", "1990-11-07"),
        ("quantity", "5", "6"),
        ("quantity", "1000", "1400"),
        ("quantity", "330 m", "326 m"),
        ("quantity", "3.60 million", "3,644,826"),
        ("quantity", "100 km", "100 mi"),
        ("quantity", "5 kg", "5 m"),
        ("quantity", "20 °C", "20 °F"),
    ],
)
def test_compare_different_values_returns_conflict(value_type, left, right):
    assert compare_both_orders(value_type, left, right) == {"conflict"}


@pytest.mark.parametrize(
    ("value_type", "left", "right"),
    [
        ("item", UNLABELLED, "Ulm"),
        ("item", "Brent Province", "Brent"),
        ("item", "Portland, Oregon", Value("Portland", link="Portland, Maine")),
        ("text", "41000–41999", "41xxx"),
        ("text", "41000–41999", "41200"),
        ("date", "before 1900", "1850"),
        ("date", "1850 or 1851", "1851"),
        ("quantity", "5 to 7 km", "6 km"),
        ("quantity", "at least 500", "500"),
        ("item", "Buffalo, New York", Value("New York City", ("New York",))),
        ("item", Value("London", link="London, Ontario"), Value("London", link="London")),
        ("item", "hard rock", "Rock"),
        ("item", "Labour", "Labor"),
        ("item", "John Adam", "John Adams"),
        ("text", "Ελλάδα", "Greece"),
        ("item", "", ""),
        ("item", [], "Ulm"),
        ("item", [], []),
        ("date", "spring", "1928"),
        ("date", "01/02/2024", "2024-02-01"),
        ("quantity", "8848", "29029 ft"),
        ("quantity", "5 USD", "5 EUR"),
        ("quantity", "5 Q11573", "16 ft"),
        ("quantity", "5 m^9^9^9", "5 m"),
    ],
)
def test_compare_inconclusive_values_returns_undecidable(value_type, left, right):
    assert compare_both_orders(value_type, left, right) == {"undecidable"}


def test_compare_reports_unmatched_values():
    comparison = compare(
        "item", create_values([Value("Dutch", qid="Q7411"), "German"]), create_values("dutch")
    )
    assert comparison.shared == (Value("Dutch", ("dutch",), "Q7411"),)
    assert (comparison.only_left, comparison.only_right) == (create_values("German"), ())


def test_compare_keeps_more_precise_date():
    assert compare("date", create_values("1928"), create_values("1928-09-25")).shared[0].text == "1928-09-25"


@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        ("19th century", "1850-02-07", ["19th century"]),
        (["1850", "1850-02-07"], "1850-02-07", ["1850-02-07"]),
        ("1850", ["1850-02-07", "1850-11-30"], ["1850"]),
        (["1850", "1850-02-07", "1920"], ["1850-11-30", "1920"], ["1850", "1920"]),
    ],
)
def test_compare_shares_only_verified_date_precision(left, right, expected):
    left, right = create_values(left), create_values(right)
    for comparison in (compare("date", left, right), compare("date", right, left)):
        assert sorted(value.text for value in comparison.shared) == expected
        assert not any("1850-11-30" in value.aliases for value in comparison.shared)


@pytest.mark.parametrize(
    ("cardinality", "expected"), [("single", "conflict"), ("closed", "conflict"), ("open", "undecidable")]
)
@pytest.mark.parametrize("left", ["poet", ["poet", "judge"], ["poet", UNLABELLED]])
def test_compare_disjoint_lists_depends_on_cardinality(cardinality, expected, left):
    assert compare_both_orders(ComparisonRules("item", cardinality), left, "sailor") == {expected}


@pytest.mark.parametrize(
    ("tolerance", "right", "expected"),
    [(0, "5013 m", "conflict"), (0.01, "5.061 km", "match"), (0.01, "5071 m", "conflict")],
)
def test_compare_applies_relative_tolerance(tolerance, right, expected):
    assert compare_both_orders(ComparisonRules("quantity", "single", tolerance), "5012 m", right) == {
        expected
    }


LOCATION_RULES = ComparisonRules("item", "single", is_location=True)
STATE = Value("Norria", qid="Q10", link="Norria (state)")
COUNTY = Value("Brent County", qid="Q11", link="Brent County, Norria", containers=(STATE,))
TOWN = Value("Arlo", qid="Q12", link="Arlo", containers=(COUNTY, STATE))
OTHER_TOWN = Value("Corin", qid="Q13", link="Corin", containers=(COUNTY, STATE))


@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        (TOWN, "Brent County", ["Brent County"]),
        (TOWN, Value("the state", link="Norria (state)"), ["the state"]),
        ([TOWN, STATE], Value("Norria", link="Norria (state)"), ["Norria"]),
        ("Old Mill, Arlo, Norria", TOWN, ["Arlo"]),
        (Value("Dunmore", link="Dunmore, Norria"), "Norria", ["Norria"]),
        (
            Value("Westmark", sublocations=(Value("Brent", link="Brent County, Norria"),)),
            COUNTY,
            ["Brent County"],
        ),
    ],
)
def test_compare_shares_containing_location(left, right, expected):
    left, right = create_values(left), create_values(right)
    for comparison in (compare(LOCATION_RULES, left, right), compare(LOCATION_RULES, right, left)):
        assert (comparison.outcome, [value.text for value in comparison.shared]) == ("match", expected)


@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        (TOWN, OTHER_TOWN, "conflict"),
        (TOWN, "Corin, Brent County", "conflict"),
        ("Arlo, Brent County, Norria", "Corin, Brent County, Norria", "conflict"),
        (TOWN, Value("Corin", link="Corin, Norria"), "conflict"),
        (
            Value("Arlo", link="Arlo, Norria"),
            Value("Corin, Norria", ("Corin",), link="Corin, Norria"),
            "conflict",
        ),
        ([TOWN, STATE], OTHER_TOWN, "conflict"),
        (TOWN, ["Corin", STATE], "conflict"),
        ([TOWN, STATE], ["Corin", STATE], "conflict"),
        ([Value("", qid="Q14", containers=(STATE,)), STATE], "Sudria", "conflict"),
        ([TOWN, STATE], [OTHER_TOWN, STATE], "conflict"),
        (TOWN, Value("Norria", link="Norria City"), "conflict"),
        (TOWN, Value("Norria", qid="Q99"), "conflict"),
        (Value("Norria", sublocations=(Value("Dale", link="Dale County, Norria"),)), COUNTY, "conflict"),
        ("Seattle, Washington", "Washington, D.C.", "undecidable"),
        ("Buffalo, New York", Value("New York City", ("New York",)), "undecidable"),
    ],
)
def test_compare_containment_never_verifies_another_location(left, right, expected):
    assert compare_both_orders(LOCATION_RULES, left, right) == {expected}


TEXTS = st.lists(st.text("0123456789 ,.-/emkMay°$(", max_size=10) | st.text(max_size=6), max_size=3)


@given(st.sampled_from(["item", "text", "date", "quantity"]), TEXTS, TEXTS)
def test_compare_is_symmetric_and_accepts_sublists(value_type, left, right):
    assert len(compare_both_orders(value_type, left, right)) == 1
    assert compare_both_orders(value_type, left, left + right) != {"conflict"}


NAMES = ["Ulm", "ULM", "Ulm, Württemberg", "rock", "hard rock", "Labour", "Labor", "Москва", ""]
NAME_VALUES = st.builds(
    Value,
    st.sampled_from(NAMES),
    st.lists(st.sampled_from(NAMES), max_size=1).map(tuple),
    st.sampled_from([None, None, "Q1", "Q2"]),
    st.sampled_from([None, None, "Ulm", "Rock (music)"]),
)


@build_fuzz_settings(200)
@given(st.lists(NAME_VALUES, max_size=3).map(tuple), st.lists(NAME_VALUES, max_size=3).map(tuple))
def test_compare_indexed_result_equals_brute_force(left, right):
    def compute_match_sets(values, other_values):
        return [
            {
                match_names(value, other_value)
                for other_value in other_values
                if value.text or other_value.text
            }
            for value in values
        ]

    if left != right:
        rows, columns = compute_match_sets(left, right), compute_match_sets(right, left)
        comparison = compare("item", left, right)
        assert comparison.only_left == tuple(
            value for value, row in zip(left, rows, strict=True) if True not in row
        )
        assert comparison.only_right == tuple(
            value for value, row in zip(right, columns, strict=True) if True not in row
        )
        assert (comparison.outcome == "match") == any(True in row for row in rows)


def test_compare_limits_pairs_only_for_numeric_types():
    left, right = (tuple(Value(str(number)) for number in range(size)) for size in (600, 601))
    assert [compare(value_type, left, right).outcome for value_type in ("text", "quantity")] == [
        "match",
        "undecidable",
    ]


def test_compare_matches_many_namesakes_by_full_name():
    left, right = (
        tuple(Value(f"Arlo, District {number}") for number in numbers)
        for numbers in (range(30), range(25, 55))
    )
    assert compare(LOCATION_RULES, left, right).shared == left[25:]
