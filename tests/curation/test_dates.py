import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mioe_curation.dates import Date, infer_day_first, parse_date
from mioe_curation.errors import AmbiguousValueError


@pytest.mark.parametrize(
    "text",
    [
        "1879-03-14",
        "+1879-03-14T00:00:00Z",
        "1879-03-14 11:30:00",
        "1879-3-14",
        "1879/03/14",
        "18790314",
        "14 March 1879",
        "14th of march, 1879",
        "14. March 1879",
        "Friday, March 14, 1879",
        "Mar. 14th 1879",
        "14-MAR-1879",
        "1879 March 14",
        "14.03.1879",
        "3/14/1879 11:30 AM",
        " 14\xa0March\xa01879 ",
    ],
)
def test_parse_date_accepts_common_formats(text):
    assert parse_date(text) == Date(1879, 3, 14)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Sept 1879", "1879-09"),
        ("03/1879", "1879-03"),
        ("+1879-00-00T00:00:00Z", "1879"),
        ("c. 800", "c. 800"),
        ("AD 79", "79"),
        ("25 December 800", "0800-12-25"),
        ("44 BCE", "44 BC"),
        ("15 March 44 BC", "-0043-03-15"),
        ("10,000 BC", "10000 BC"),
        ("1870s", "1870s"),
        ("19th Century", "19th century"),
        ("3rd millennium BC", "3rd millennium BC"),
    ],
)
def test_parse_date_preserves_precision(text, expected):
    assert parse_date(text).text == expected


@pytest.mark.parametrize(
    "text", ["", "Ulm", "2023-02-29", "31 April 1990", "1879-13", "March 14", "3.5", "0"]
)
def test_parse_date_rejects_invalid_input(text):
    assert parse_date(text) is None


@pytest.mark.parametrize("text", ["01/02/2024", "1.2.2024", "14/03/79", "14-Mar-79"])
def test_parse_date_raises_on_ambiguous_input(text):
    with pytest.raises(AmbiguousValueError, match=text):
        parse_date(text)


def test_infer_day_first_uses_unambiguous_dates():
    assert parse_date("01/02/2024", infer_day_first(["01/02/2024", "25/12/2020"])) == Date(2024, 2, 1)
    assert parse_date("01/02/2024", infer_day_first(["12/25/2020"])) == Date(2024, 1, 2)
    assert infer_day_first(["12/25/2020", "25/12/2020"]) is None


@given(st.dates(min_value=datetime.date(1000, 1, 1)), st.sampled_from(["%Y-%m-%d", "%d %B %Y", "%b %d, %Y"]))
def test_parse_date_accepts_strftime_output(date, date_format):
    assert parse_date(date.strftime(date_format)).text == date.isoformat()


@given(
    st.integers(-9000, 9000).filter(bool),
    st.sampled_from([(), (2,), (12, 31)]),
    st.sampled_from([10, 100, 1000]),
)
def test_date_text_round_trips(year, month_and_day, span):
    assert parse_date(Date(year, *month_and_day).text) == Date(year, *month_and_day)
    period = parse_date(Date(year, span=span).text)
    assert period.is_consistent_with(Date(year))
    assert not period.is_consistent_with(Date(year + span + 1))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("circa 1450", "c. 1450"),
        ("1450?", "c. 1450"),
        ("pre-1200", "before 1200"),
        ("1200 or earlier", "by 1200"),
        ("after c. 3 May 1200", "after c. 1200-05-03"),
        ("the late 19th century", "late 19th century"),
        ("1880/81", "1880 or 1881"),
        ("1899–00", "1899 to 1900"),
        ("1998-00", "1998 to 2000"),
        ("1914-18", "1914 to 1918"),
        ("between 1880 and 1885", "1880 to 1885"),
        ("June 8 or 9, 1702", "1702-06-08 or 1702-06-09"),
        ("8/9 June 1702", "1702-06-08 or 1702-06-09"),
        ("28 May – 9 June 1702", "1702-05-28 to 1702-06-09"),
        ("c. 470–399 BC", "c. 470 BC to 399 BC"),
        ("27 BC – AD 14", "27 BC to 14 AD"),
        ("5th or 6th century", "5th century or 6th century"),
    ],
)
def test_parse_date_keeps_qualifier(text, expected):
    date = parse_date(text)
    assert (date.text, date.is_exact) == (expected, False)
    assert parse_date(expected) == date
    assert not any(parse_date(spelling).is_exact for spelling in date.spellings)


@pytest.mark.parametrize(
    "text", ["C4", "A1", "007", "350Z", "Saturn 5", "Monaco 1929", "1885–1880", "13/1880", "1880 and 1885"]
)
def test_parse_date_rejects_codes_and_partial_matches(text):
    assert parse_date(text) is None


@pytest.mark.parametrize("text", ["14 March 79", "June 8-9", "2001/02", "1702/3"])
def test_parse_date_raises_on_ambiguous_two_digit_number(text):
    with pytest.raises(AmbiguousValueError, match=text):
        parse_date(text)


@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        ("1702", "1702-06-08", True),
        ("1702-06", "1702-07-08", False),
        ("1702-06-08", "1702-06-19", True),
        ("1902-02", "1902-03-01", False),
        ("c. 1450", "1450-02-03", True),
        ("c. 1450", "1455", None),
        ("c. 1450", "1490", False),
        ("before 1200", "1150", None),
        ("before 1200", "1200", False),
        ("by 1200", "1200", None),
        ("after 44 BC", "40 BC", None),
        ("after 44 BC", "50 BC", False),
        ("before 1200", "pre-1200", True),
        ("before 1200", "after 1300", False),
        ("1880 or 1890", "1890", None),
        ("1880 or 1890", "1885", False),
        ("1880 to 1890", "1885", None),
        ("June 8 or 9, 1702", "1702", True),
        ("late 19th century", "1805", False),
    ],
)
def test_date_match_separates_confirmation_from_consistency(left, right, expected):
    left_date, right_date = parse_date(left), parse_date(right)
    assert left_date.match(right_date) is right_date.match(left_date) is expected
    assert left_date.is_consistent_with(right_date) is (expected is not False)
