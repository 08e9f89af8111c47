from decimal import Decimal

import pytest
from hypothesis import given, seed
from hypothesis import strategies as st

from mioe_curation.accepted_answers import UnitRequest, find_unit, list_accepted_answers
from mioe_engine.data.answer_matching import AnswerMatcher
from mioe_ontologies.model import Value


def list_quantity_answers(value, template, attribute="size"):
    request = UnitRequest.from_template(template, attribute, find_unit([value]) or "")
    return list_accepted_answers("quantity", [value], request)


def list_hits(answers, completions):
    matcher = AnswerMatcher(answers)
    return [text for text in completions if matcher.match_text(text, finished=True).answer]


@pytest.mark.parametrize(
    ("attribute", "text", "template", "preferred"),
    [
        ("event interval", "1 year", "{subject} is awarded", "every year"),
        ("publicationFrequency", "3 months", "{subject} is published", "every three months"),
        ("event interval", "25 years", "{subject} is held", "every 25 years"),
        ("event interval", "4 years", "Interval of {subject} in years:", "4"),
        ("lifespan", "4 years", "{subject} lives for", "4 years"),
        ("frequency", "50 Hz", "The frequency of {subject} is", "50 Hz"),
    ],
)
def test_preferred_answer_says_every_only_for_recurrence(attribute, text, template, preferred):
    assert list_quantity_answers(Value(text), template, attribute)[0] == preferred


@pytest.mark.parametrize(
    ("value_type", "value", "preferred", "alternatives", "rejected"),
    [
        ("date", Value("1879-03-14"), "1879", {"14 March 1879", "March 14, 1879"}, "14"),
        ("quantity", Value("8848.86"), "8848.86", {"8,848.86", "8,848", "8849"}, "8"),
        ("quantity", Value("1.6 km"), "1.6 km", {"1.6 kilometers"}, "2 km"),
        ("item", Value("Arland", ("AR",)), "Arland", {"AR"}, ""),
    ],
)
def test_accepted_answers_lists_spellings_by_value_type(value_type, value, preferred, alternatives, rejected):
    answers = list_accepted_answers(value_type, [value, Value("", qid="Q9")])
    assert answers[0] == preferred
    assert alternatives <= set(answers)
    assert rejected not in answers


@pytest.mark.parametrize(
    ("value", "template", "hits", "misses"),
    [
        (Value("3281 ft"), "Height in metres of {subject}:", ["1000", "1,000 m"], ["3281", "3281 ft"]),
        (Value("1000 metre"), "Height (ft) of {subject}:", ["3281", "3,281 feet"], ["1000", "1000 m"]),
        (Value("10.0 km"), "How many miles long is {subject}?", ["6.2"], ["10", "10.0"]),
        (Value("10.00 km"), "In nautical miles, {subject} is", ["5.400"], ["10.00"]),
        (Value("373.15 kelvin"), "In degrees Celsius, {subject} boils at", ["100"], ["373", "373.15"]),
        (Value("500 hectare"), "Area in km² of {subject}:", ["5.00"], ["500"]),
        (Value("3281 ft"), "{subject} rises to", ["3,281 feet", "3281ft"], ["3281", "3281 m"]),
        (Value("3281 ft"), "Tor rises to 90 m. {subject} rises to", ["1,000 metres"], ["1000", "1000 ft"]),
        (Value("1 month", ("monthly",)), "{subject} appears", ["1 month", "monthly"], ["1 week", "1"]),
        (Value("4 year"), "Gala: every five years. {subject}:", ["4 years"], ["4", "4 months"]),
        (Value("900 m", ("899",)), "{subject} rises to", ["899 m"], ["899", "899 ft"]),
        (Value("5 million USD"), "{subject} cost", ["$5 million", "5 million dollars"], ["5 million yen"]),
        (Value("7 Swiss franc"), "{subject} cost", ["7 Swiss franc"], ["7", "7 euros"]),
        (Value("45 min"), "Length in kilometres of {subject}:", ["45 minutes"], ["45", "45 km"]),
        (Value("2 h"), "Runner(s) of {subject} took", ["2 hours"], ["7200", "2"]),
        (Value("1200 seats"), "{subject} holds", ["1,200", "1200 people"], ["12"]),
        (Value("1200 Q3710"), "Height in metres of {subject}:", [], ["1200"]),
        (Value("over 3000 m"), "Height in metres of {subject}:", ["over 3,000"], ["3000", "3,000 m"]),
        (Value("5 to 7 km"), "{subject} is", ["5 to 7 km"], ["5 km", "7 km", "5"]),
        (Value("c. 5000"), "{subject} has", ["about 5,000"], ["5000"]),
    ],
)
def test_quantity_answers_follow_unit_of_template(value, template, hits, misses):
    assert list_hits(list_quantity_answers(value, template), hits + misses) == hits


@pytest.mark.parametrize(
    ("attribute", "text", "is_bare_accepted"),
    [("runtime minutes", "90 min", True), ("hours per week", "90 h", False), ("towers", "90 tower", True)],
)
def test_quantity_answers_read_unit_from_attribute_name(attribute, text, is_bare_accepted):
    answers = list_quantity_answers(Value(text), f"The {attribute} of {{subject}} is", attribute)
    assert [answer for answer in answers if answer.replace(".", "").isdigit()] == (
        ["90"] if is_bare_accepted else []
    )


METRES_BY_UNIT = {"metres": "1", "feet": "0.3048", "kilometres": "1000", "miles": "1609.344"}


@seed(0)
@given(st.integers(1000, 99_999), *[st.sampled_from(sorted(METRES_BY_UNIT))] * 2)
def test_quantity_answers_equal_value_in_requested_unit(amount, unit, requested_unit):
    expected = amount * Decimal(METRES_BY_UNIT[unit]) / Decimal(METRES_BY_UNIT[requested_unit])
    answers = list_quantity_answers(Value(f"{amount} {unit}"), f"Size in {requested_unit} of {{subject}}:")
    assert answers
    assert all(abs(Decimal(answer.replace(",", "")) / expected - 1) < 0.011 for answer in answers)


@pytest.mark.parametrize("text", ["before 1200", "c. 1200", "1200 or 1201", "1200 to 1210"])
def test_inexact_date_rejects_bare_year(text):
    assert list_hits(list_accepted_answers("date", [Value(text)]), [text, "1200", "1201", "1210"]) == [text]


def test_junk_aliases_are_dropped():
    junk = (
        "(fr)",
        "[2]",
        "🗺",
        "IN",
        "the",
        "Q142",
        "https://a.example",
        "{{ARL}}",
        "Category:Arland",
        "a<br>b",
    )
    valid = ("AR", "US", "Arland (state)", "C++", "AT&T", "3M")
    assert list_accepted_answers("item", [Value("Arland", junk + valid)]) == ["Arland", *valid]
    assert list_accepted_answers("text", [Value("In")]) == ["In"]
    assert list_accepted_answers("item", [Value("United Kingdom", ("Great Britain", "UK"))]) == [
        "United Kingdom",
        "UK",
    ]
