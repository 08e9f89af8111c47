"""An infobox value is read as the right value or as unreadable, and never as another value."""

import datetime
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mioe_curation.dates import Date, parse_date
from mioe_curation.quantities import parse_quantity
from mioe_curation.sources.wikipedia import Page, extract_page_facts
from mioe_ontologies.model import Attribute, Subject

SUBJECT = Subject("instance_of", "town", "Orrel")
SEEDED = settings(derandomize=True, max_examples=150, deadline=None)
REMOVED_MARKUP = st.sampled_from(
    [
        *("<ref>Atlas 1999, p. 12</ref>", "<ref name=a/>", "<!-- 77 -->", "{{efn|1999}}", "{{increase}}"),
        *("[[File:Up.svg|12px]]", "<sup>1</sup>", "<s>12</s>", "<span></span>", "[https://example.org]"),
        *("{{cn|date=May 2020}}", "<br>", "\n", "<ref name=a/> "),
    ]
)
OPTIONAL_MARKUP = st.just("") | REMOVED_MARKUP
WRAPPERS = st.sampled_from(["%s", "{{nowrap|%s}}", "'''%s'''", "<span>%s</span>", "[[%s]]", "{{ubl|%s}}"])


def read_texts(field_name, markup, value_type, pid=None):
    attribute = Attribute("instance_of", "town", "fact", value_type, pid, infobox_fields=(field_name,))
    page = Page("Orrel", f"{{{{Infobox settlement\n| {field_name} = {markup}\n}}}}")
    (claim,) = extract_page_facts(page, SUBJECT, [attribute], max_sentences=0).claims
    return [value.text for value in claim.values]


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("June 19 [O.S. June 8], 1702", ["1702-06-19"]),
        ("19 June <small>[[[Old Style|O.S.]] 8 June]</small> 1702", [""]),
        ("June 8 or 9, 1702", ["1702-06-08 or 1702-06-09"]),
        ("June 8, 9 and 12, 1702", [""]),
        ("19 June<br>1702", ["1702-06-19"]),
        ("June 19 [O.S. June 8],<br>1702", ["1702-06-19"]),
        ("1702/1703", ["1702 or 1703"]),
        ("1702 (or 1703)", ["1702 or 1703"]),
        ("1702–1705", ["1702 to 1705"]),
        ("1702–present", ["1702"]),
        ("1710-11", [""]),
        ("{{start date|1710|11}}", ["1710-11"]),
        ("{{dts|19|6|1702}}", [""]),
        ("{{start date text|before 1702}}", ["before 1702"]),
        ("shortly before 1702, in [[Ulm]]", ["before 1702"]),
        ("before the year 1702", [""]),
        ("{{circa}} 1702", ["c. 1702"]),
        ("1702 (approx.)", ["c. 1702"]),
        ("second half of the 12th century", [""]),
        ("1113 AH", [""]),
        ("170?", [""]),
        ("1702 (at the latest)", ["by 1702"]),
        ("1702, 1703 or 1704", [""]),
        ("1705-08", [""]),
        ("1750-08", ["1750-08"]),
        ("1702 (19 June)", ["1702-06-19"]),
        ("1702<br>19 June 1702", ["1702", "1702-06-19"]),
        ("{{birth year and age|1702|6}}", ["1702-06"]),
        ("Orrel 5200<br>1702", ["1702", ""]),
        ("{{birth-date|0702|702}}", ["702"]),
        ("5000 years ago", [""]),
        ("Ulm, Germany (June 19, 1702)", ["1702-06-19"]),
        ("June 19, 1702; 320 years ago", ["1702-06-19"]),
        ("1702, refounded 3 May 1950", ["1702", "1950-05-03"]),
        ("June<ref>Atlas</ref>1702", ["1702-06"]),
    ],
)
def test_date_field_is_read_completely_or_unknown(markup, expected):
    assert read_texts("established", markup, "date", "P571") == expected


@pytest.mark.parametrize(
    ("field_name", "markup", "expected"),
    [
        ("population", "512<small>1998</small>", ["512"]),
        ("population", "512{{small|1998 census}}", ["512"]),
        ("population", "512<br>1998 census", ["512"]),
        ("population", "512<ref>a</ref>640", [""]),
        ("population", "512<ref>a</ref> 640", [""]),
        ("population", "5{{thinsp}}640", ["5640"]),
        ("population", "23.905", ["23905"]),
        ("num_employees", "23.905 (2020)", ["23905"]),
        ("population", "23.9", [""]),
        ("population", "512<br>1998", ["512", ""]),
        ("population", "5\n[[640]]", [""]),
        ("section", "401(k)", [""]),
        ("elevation_feet", "900", ["900 feet"]),
        ("height_ft", "5 | height_in = 9", ["69 in"]),
        ("population", "512 (1998) 640 (2008)", [""]),
        ("population", "23.9 million", ["23.9 million"]),
        ("population_density_km2", "23.905", ["23.905 /km2"]),
        ("population", "over 5,000", ["over 5000"]),
        ("population", "5,000 (est.)", ["c. 5000"]),
        ("population", "512 (thousands)", [""]),
        ("length", "5{{frac|1|2}} mi", ["5.5 mi"]),
        ("length", "{{convert|5|or|7|km}}", ["5 or 7 km"]),
        ("length", "{{convert|1,5|km}}", [""]),
        ("length", "5 km<br>7 km by 2 km", ["5 km", ""]),
    ],
)
def test_quantity_field_is_read_completely_or_unknown(field_name, markup, expected):
    assert read_texts(field_name, markup, "quantity") == expected


@pytest.mark.parametrize("markup", ["Oak<ref>a</ref>Ash", "[[Oak]]{{flagicon|NOR}}[[Ash]]", "Oak<!-- -->Ash"])
def test_removed_markup_separates_names(markup):
    assert read_texts("trees", markup, "item") == ["Oak", "Ash"]


@SEEDED
@given(
    st.integers(1, 10**9),
    st.sampled_from(["", ",", ".", " ", "&nbsp;", "'"]),
    WRAPPERS,
    st.tuples(OPTIONAL_MARKUP, OPTIONAL_MARKUP),
    st.sampled_from(["", " (1998)", "<small>1998</small>", "{{small|(1998 census)}}", " people"]),
)
def test_count_with_noise_is_preserved(count, separator, wrapper, markup, note):
    number = wrapper % f"{count:,}".replace(",", separator)
    texts = read_texts("population", markup[0] + number + note + markup[1], "quantity")
    assert [parse_quantity(text).amount for text in texts] == [count]


@SEEDED
@given(st.integers(1, 99_999), REMOVED_MARKUP, st.integers(1, 9_999), WRAPPERS)
def test_numbers_around_removed_markup_are_never_joined(first, markup, second, wrapper):
    texts = read_texts("length", f"{first}{markup}{wrapper % second}", "quantity")
    assert texts
    assert set(texts) <= {str(first), str(second), ""}


@SEEDED
@given(
    st.decimals(1, 10**6, places=2),
    st.sampled_from(["over %s", "<%s", "%s+", "up to %s", "c. %s", "%s (est.)", "0–%s", "%s or 0", "%s?"]),
    WRAPPERS,
    OPTIONAL_MARKUP,
)
def test_inexact_quantity_is_never_read_as_exact(number, spelling, wrapper, markup):
    (text,) = read_texts("length", wrapper % (spelling % f"{number:,f}") + markup, "quantity")
    if text:
        low, high = (quantity := parse_quantity(text)).interval
        assert not quantity.is_exact
        assert low <= Decimal(number) <= high


@SEEDED
@given(
    st.dates(datetime.date(1000, 1, 1), datetime.date(2100, 1, 1)),
    st.sampled_from(
        [
            *("%-d %B %Y", "%B %-d, %Y", "%Y-%m-%d", "{{start date|%Y|%m|%d}}", "[[%B %-d]], [[%Y]]"),
            *("%-d %b<ref>a</ref>%Y", "%B %-d [O.S. May 1], %Y", "%-d %B (O.S. 1 May) %Y", "%A, %-d %B %Y"),
        ]
    ),
    st.sampled_from(["%s", "Founded %s", "%s in Ulm", "Ulm (%s)", "%s (aged 76)", "%s; 90 years ago"]),
    st.tuples(OPTIONAL_MARKUP, OPTIONAL_MARKUP),
)
def test_date_with_noise_is_preserved(date, date_format, context, markup):
    texts = read_texts("established", markup[0] + context % date.strftime(date_format) + markup[1], "date")
    assert texts == [date.isoformat()]


@SEEDED
@given(
    st.integers(1000, 2100),
    st.sampled_from(
        [
            *("before {next}", "after {previous}", "{previous}/{year}", "{previous} or {year}", "{year}?"),
            *("{previous}–{next}", "between {previous} and {next}", "c. {next}", "{previous} (or {year})"),
            *("sometime before the year {next}", "{previous}, {year} or {next}", "{previous}-{short_next}"),
            *("not later than {next}", "{next} at the latest", "fl. {previous}", "{next} or before"),
        ]
    ),
    st.sampled_from(["%s", "Founded %s", "%s in Ulm", "Ulm (%s)", "{{nowrap|%s}}"]),
    OPTIONAL_MARKUP,
)
def test_uncertain_date_is_never_read_as_exact(year, spelling, context, markup):
    text = spelling.format(previous=year - 1, year=year, next=year + 1, short_next=f"{(year + 1) % 100:02}")
    dates = [parse_date(text) for text in read_texts("established", context % text + markup, "date") if text]
    assert all(not date.is_exact and date.is_consistent_with(Date(year)) for date in dates)


@SEEDED
@given(
    st.from_regex(
        r"[A-Z]{1,2}-?[0-9]{1,4}|0[0-9]{1,5}|[0-9]{1,3}[A-Z]|[A-Z][0-9][A-Z]", fullmatch=True
    ).filter(lambda code: not code.startswith("AD")),
    WRAPPERS,
    OPTIONAL_MARKUP,
)
def test_code_is_preserved_and_never_parsed_as_number(code, wrapper, markup):
    assert (parse_quantity(code), parse_date(code)) == (None, None)
    assert read_texts("code", wrapper % code + markup, "text") == [code]
