import pytest

from mioe_curation.comparison import compare
from mioe_curation.sources.wikipedia import Page, extract_page_facts
from mioe_ontologies.model import Attribute, Subject, Value

SUBJECT = Subject("instance_of", "city", "Velmar")
UNKNOWN = Value("")


def extract_claim(fields, value_type, field_names, pid=None):
    attribute = Attribute(
        "instance_of", "city", "fact", value_type, pid, infobox_fields=tuple(field_names.split(","))
    )
    page = Page(
        "Velmar", f"{{{{Infobox settlement\n|{fields}\n}}}}\n==Song==\n{{{{Infobox song|year=1999}}}}", "7"
    )
    return extract_page_facts(page, SUBJECT, [attribute], max_sentences=0).claims[0]


@pytest.mark.parametrize(
    ("fields", "value_type", "field_names", "pid", "expected"),
    [
        ("Birth Date=3 May 1901 (aged 80)", "date", "birth_date", None, ["1901-05-03"]),
        ("founded={{start date|1901}} in [[Ulm]]", "date", "founded", None, ["1901"]),
        ("date=12–15 April 1861", "date", "date", "P580", ["1861-04-12"]),
        ("date=April 12–15, 1861", "date", "date", "P580", ["1861-04-12"]),
        ("date=April 12–15, 1861", "date", "date", "P582", ["1861-04-15"]),
        ("date=1914–18", "date", "date", "P582", ["1918"]),
        ("date=58–50 BC", "date", "date", "P580", ["58 BC"]),
        ("date=long ago", "date", "date", None, [""]),
        ("area_km2=1,234.5", "quantity", "area,area_km2", None, ["1234.5 km2"]),
        ("ElevationFt=90", "quantity", "elevation_ft", None, ["90 ft"]),
        ("length=Main: {{cvt|5|mi}} (2020)", "quantity", "length", None, ["5 mi"]),
        ("length=5–7 km", "quantity", "length", None, ["5 to 7 km"]),
        ("job=Writer, editor and critic", "item", "job", None, ["Writer", "editor", "critic"]),
        ("owner=Velmar, Inc.", "item", "owner", None, ["Velmar, Inc."]),
        ("country=Trinidad and Tobago", "item", "country", None, ["Trinidad and Tobago"]),
        ("religion=Main:<br>59% [[Islam]]<br>4% others", "item", "religion", None, ["Islam"]),
        ("spouse=Ann|spouse2=Bea", "item", "spouse", None, ["Ann", "Bea"]),
        ("languages=Aa|languages2_type=Regional|languages2=Bb", "item", "languages", None, ["Aa"]),
        ("languages_type=Official language|languages=Aa", "item", "Official language", None, ["Aa"]),
        ("left=Aa|right=Bb", "item", "left+right", None, ["Aa", "Bb"]),
        ("subdivision_type1=[[Provinces|Province]]|subdivision_name1=Oss", "item", "Province", None, ["Oss"]),
        ("key_people=Ann (Chair)<br>[[Bea]] (President and [[CEO]])", "item", "ceo", None, ["Bea"]),
        ("capital=Oss|largest_city=capital", "item", "largest_city", None, ["Oss"]),
        ("traded_as={{NYSE|VLM}}<br>[[S&P 500]] component", "item", "traded_as", None, ["NYSE"]),
        ("origin=[[Austin, Texas]], U.S.", "item", "origin", "P495", ["United States"]),
        ("origin=Atlanta, Georgia", "item", "origin", "P495", [""]),
        ("country=U.S.", "item", "country", "P17", ["United States"]),
        ("nationality=French", "item", "nationality", "P27", ["France"]),
        ("a={{mystery}}|b=Oss", "item", "a,b", None, ["Oss"]),
        ("name=Velmar", "date", "year", None, []),
    ],
)
def test_extract_page_facts_parses_typed_values(fields, value_type, field_names, pid, expected):
    assert [value.text for value in extract_claim(fields, value_type, field_names, pid).values] == expected


def test_extract_page_facts_keeps_links_and_evidence():
    markup = "[[ulm_(city)|Ulm]], [[Germany]]<ref>Atlas</ref>"
    claim = extract_claim(f"birth_place={markup}", "item", "birth_place")
    assert claim.values == (
        Value("Ulm, Germany", ("Ulm",), link="Ulm (city)", containers=(Value("Germany", link="Germany"),)),
    )
    assert (claim.source, claim.raw, claim.revision) == ("infobox", markup, "7")
    assert claim.reference == "https://en.wikipedia.org/w/index.php?title=Velmar&oldid=7"


def test_extract_page_facts_multi_link_description_matches_each_link():
    description_values = extract_claim("form=[[Unitary state|Unitary]] [[republic]]", "item", "form").values
    assert compare("item", (Value("unitary state"),), description_values).outcome == "match"
    assert compare("item", (Value("republic"),), description_values).outcome == "match"


def test_extract_page_facts_adds_utc_offset_alias_to_time_zone():
    assert extract_claim("timezone=CET|utc_offset=+1", "item", "timezone").values == (
        Value("CET", ("UTC+01:00",)),
    )


def test_extract_page_facts_marks_unparsed_unknown_and_omits_wikidata_values():
    assert extract_claim("mayor={{mystery}}", "item", "mayor").values == (UNKNOWN,)
    transcluded_claim = extract_claim("mayor={{#property:P6}}", "item", "mayor")
    assert (transcluded_claim.values, transcluded_claim.raw) == ((), "{{#property:P6}}")


ARTICLE = """{{Infobox settlement
| motto = Velmar is the best town in all the world.
}}
[[File:Velmar.png|thumb|Velmar is seen here from the top of the hill.]]
'''Velmar''' ({{IPA-xx|vel}}; {{mystery}}) is a town on the [[Oss River|Oss]],
{{convert|5|km}} from the sea.<ref>Velmar
is in the atlas, on the first page of it.</ref>
Dr. Ann Oak founded Velmar in the U.S. state of Ohio. Velmar is small.
New Velmar lies on the other bank of the river. Velmar was named after Velmar in the old country.
The population of Velmar is {{Population}} at the last count.
The [[Siege of Velmar]] lasted for ten whole years.

== History ==
{| class="wikitable"
| Velmar has a table with a sentence inside it.
|}
* Velmar has a list with a sentence inside it.
In Velmar, the market opens on every Friday.
"""


def test_extract_page_facts_selects_complete_sentences_with_one_mention():
    templates = extract_page_facts(Page("Velmar", ARTICLE), SUBJECT, [], max_sentences=9).templates
    assert [template.text for template in templates] == [
        "{subject} is a town on the Oss, 5 km from the sea.",
        "Dr. Ann Oak founded {subject} in the U.S. state of Ohio.",
        "In {subject}, the market opens on every Friday.",
    ]
    assert (templates[0].relation, templates[0].subject) == ("context", "Velmar")
    assert "CC BY-SA" in templates[0].credit
    assert templates[0].credit.endswith("https://en.wikipedia.org/wiki/Velmar")
