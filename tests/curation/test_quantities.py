import pytest
from hypothesis import given
from hypothesis import strategies as st

from mioe_curation.errors import AmbiguousValueError
from mioe_curation.quantities import infer_decimal_mark, parse_count, parse_quantity


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("8,848.86 m", "8848.86 m"),
        ("8\u202f848m", "8848 m"),
        ("1'234'567", "1234567"),
        ("12,34,567", "1234567"),
        ("38.0", "38.0"),
        ("−40 °C", "-40 °C"),
        ("12%", "12 %"),
        ("about 3.6 Million", "c. 3.6 million"),
        ("US$5bn", "5 billion US$"),
        ("$5m", "5 million $"),
        ("5 ft 9 in", "69 in"),
        ("1.9×10²⁷ kg", "1.9e+27 kg"),
        ("71492 ± 4 km", "71492 km"),
        ("+357021 square kilometre", "357021 square kilometre"),
        ("5 Q11573", "5 Q11573"),
    ],
)
def test_parse_quantity_normalizes_text(text, expected):
    assert parse_quantity(text).text == expected
    assert parse_quantity(expected) == parse_quantity(text)


@pytest.mark.parametrize("text", ["", "many", "1,23", "1.2.3", "3rd", "12 May 1990", "9" * 500])
def test_parse_quantity_rejects_invalid_input(text):
    assert parse_quantity(text) is None


def test_decimal_mark_is_inferred_only_when_unambiguous():
    assert parse_quantity("1.234,5", None).text == "1234.5"
    assert parse_quantity("0,125", None).text == "0.125"
    with pytest.raises(AmbiguousValueError, match="1,234"):
        parse_quantity("1,234", None)
    assert parse_quantity("1.234", infer_decimal_mark(["1.234", "7,5 km"])).text == "1234"
    assert infer_decimal_mark(["1.234", "12"]) is None


@given(st.decimals(-(10**12), 10**12, places=2))
def test_parse_quantity_accepts_formatted_decimals(number):
    formatted_number = f"{number:,f}"
    assert parse_quantity(formatted_number).amount == number
    assert parse_quantity(formatted_number.translate(str.maketrans(",.", ".,")), ",").amount == number


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("more than 5,000", "over 5000"),
        ("<3", "under 3"),
        ("5,000+ staff", "at least 5000 staff"),
        ("8 or fewer", "at most 8"),
        ("~40 km", "c. 40 km"),
        ("−5–3 °C", "-5 to 3 °C"),
        ("$5–7 million", "5 to 7 million $"),
        ("900,000-1.2 million", "900000 to 1.2 million"),
        ("5 or 6", "5 or 6"),
        ("100±20 km", "100 ± 20 km"),
    ],
)
def test_parse_quantity_keeps_qualifier(text, expected):
    quantity = parse_quantity(text)
    assert (quantity.text, quantity.is_exact) == (expected, False)
    assert parse_quantity(expected) == quantity
    assert not any(parse_quantity(spelling).is_exact for spelling in quantity.spellings)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("5½ in", "5.5 in"),
        ("2 3/4 mi", "2.75 mi"),
        ("3 crore", "3 crore"),
        ("$5m CAD", "5 million CAD"),
        ("$5 per share", "5 $ per share"),
        ("1E+05", "1e+5"),
    ],
)
def test_parse_quantity_consumes_whole_text(text, expected):
    assert parse_quantity(text).text == expected


@pytest.mark.parametrize(
    "text",
    [
        *("C4", "A1", "007", "221B", "3M", "2E10", "4x4", "ISO 9001", "TOP 40", "1990s"),
        *("5 hundred", "5k", "5²", "1 234,567.8", "7–5", "5 m to 7 km", "5 km2006", "1/2", "555-1234"),
    ],
)
def test_parse_quantity_rejects_codes_and_partial_matches(text):
    assert parse_quantity(text) is None


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("23.905", 23905),
        ("23.000", 23000),
        ("1.203.905", 1203905),
        ("1.203 million", 1203000),
        ("23.9", None),
    ],
)
def test_parse_count_never_returns_fraction(text, expected):
    count = parse_count(text)
    assert (count and count.amount) == expected


@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        ("1000 ft", "305 metre", True),
        ("1000 ft", "1000 metre", False),
        ("5 USD", "5 EUR", None),
        ("about 5,000", "5012", True),
        ("about 5,000", "5300", None),
        ("about 5,000", "7000", False),
        ("over 5,000", "5001", None),
        ("over 5,000", "4321", False),
        ("over 5,000", "more than 5000", True),
        ("under 1 mi", "1500 m", None),
        ("under 1 mi", "1700 m", False),
        ("5 to 9", "5", None),
        ("5 to 9", "7", None),
        ("5 or 9", "7", False),
        ("100 ± 20", "115", None),
        ("100 ± 20", "125", False),
    ],
)
def test_quantity_match_separates_confirmation_from_consistency(left, right, expected):
    left_quantity, right_quantity = parse_quantity(left), parse_quantity(right)
    assert left_quantity.match(right_quantity) is right_quantity.match(left_quantity) is expected


@pytest.mark.parametrize(
    ("text", "unit", "expected"),
    [("1000 ft", "m", "304.8 m"), ("10 ± 2 °C", "°F", "50 ± 4 °F"), ("5 kg", "m", None), ("5", "m", None)],
)
def test_convert_to_keeps_precision(text, unit, expected):
    converted = parse_quantity(text).convert_to(unit)
    assert (converted and converted.text) == expected
