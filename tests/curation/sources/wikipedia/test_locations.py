import pytest

from mioe_curation.sources.wikipedia import Page, extract_page_facts
from mioe_ontologies.model import Attribute, Subject, Value

SUBDIVISIONS = """subdivision_type=Country|subdivision_name=[[Norland]]
|subdivision_type1=State|subdivision_name1=[[Oss]]
|subdivision_type2=County|subdivision_name2=[[Tarn County, Oss|Tarn]]
|subdivision_type3=Historic region|subdivision_name3=Old Oss"""


def read_values(fields, field_name, pid):
    attribute = Attribute("instance_of", "town", "fact", "item", pid, infobox_fields=(field_name,))
    page = Page("Orrel", f"{{{{Infobox settlement\n|{fields}\n}}}}")
    return extract_page_facts(page, Subject("instance_of", "town", "Orrel"), [attribute], 0).claims[0].values


def test_subdivision_has_coarser_and_finer_subdivisions():
    (value,) = read_values(SUBDIVISIONS, "State", "P131")
    assert value.containers == (Value("Norland", link="Norland"),)
    assert value.sublocations == (Value("Tarn", link="Tarn County, Oss"),)


@pytest.mark.parametrize(
    ("fields", "field_name", "pid", "expected_containers", "expected_sublocations"),
    [
        (
            "birth_place=[[Orrel]], [[Oss]], Norland|country=Sudland",
            "birth_place",
            "P19",
            ["Oss", "Norland"],
            [],
        ),
        ("location_city=Orrel|location_country=Norland", "location_city", "P159", ["Norland"], []),
        ("hq_location_city=Orrel|hq_location_country=Norland", "hq_location_city", "P159", ["Norland"], []),
        ("hq_location_city=Orrel|location_country=Norland", "hq_location_city", "P159", [], []),
        ("museum=Town Gallery|city=Orrel, Oss", "museum", "P276", ["Orrel", "Oss"], []),
        ("region=Oss|shire_county=Tarn|country=Norland", "region", "P131", ["Norland"], ["Tarn"]),
        ("city=Orrel|country=Norland<br>Sudland", "city", "P131", [], []),
        ("state=Oss|largest_city=Orrel", "state", "P131", [], []),
        ("city=Orrel|country=Norland", "country", "P17", [], []),
        ("city=Orrel|country=Norland", "city", "P190", [], []),
    ],
)
def test_location_gets_only_fields_of_same_location(
    fields, field_name, pid, expected_containers, expected_sublocations
):
    (value,) = read_values(fields, field_name, pid)
    assert [container.text for container in value.containers] == expected_containers
    assert [sublocation.text for sublocation in value.sublocations] == expected_sublocations


def test_wildcard_postal_code_has_range_alias():
    assert read_values("postal_code=41xxx", "postal_code", "P281") == (Value("41xxx", ("41000–41999",)),)
