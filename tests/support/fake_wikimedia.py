"""Small fictional Wikidata and Wikipedia datasets that cover each statement rule, and a matching catalogue."""

from dataclasses import replace

from mioe_ontologies.model import Attribute, BenchmarkClass, Catalogue, Claim, Subject, Template, Value
from support import wikibase
from support.wikibase import (
    JULIAN,
    NO_VALUE,
    UNKNOWN,
    build_amount_snak,
    build_entity,
    build_statement,
    build_text_snak,
    build_time_snak,
)

TOWN, PORT, ISLE, TOOL = "Q10", "Q11", "Q12", "Q13"
NORDIA, SUDIA, NAMELESS, MERGED = "Q20", "Q21", "Q22", "Q23"
METRE, CUBIT = "Q11573", "Q30"


def build_year_snak(year):
    return build_time_snak(f"{year}-00-00", 9)


def build_town(qid_number, name, sitelinks=60, **claims):
    return build_entity(f"Q{qid_number}", name, title=name, sitelinks=sitelinks, **({"P31": TOWN} | claims))


TOWNS = [
    build_town(
        100,
        "Arden",
        P17=[
            build_statement(SUDIA, P580=build_year_snak(1900), P582=build_year_snak(1950)),
            build_statement(NORDIA, P580=build_year_snak(1950)),
        ],
        P571=build_time_snak("1204-04-13", calendar=JULIAN),
        P2044=[
            build_statement(build_amount_snak(12, METRE), P585=build_year_snak(1990)),
            build_statement(build_amount_snak(14, METRE), P585=build_year_snak(2020)),
        ],
    ),
    build_town(
        101,
        "Brill",
        P17=[build_statement(NORDIA, "preferred"), SUDIA],
        P571=build_time_snak("-0044-00-00", 9),
        P2044=build_amount_snak(3, CUBIT),
    ),
    build_town(102, "Corve", P17=build_statement(SUDIA, "deprecated"), P571=UNKNOWN, P2044=NO_VALUE),
    build_town(
        103, "Dunmow", P17=NAMELESS, P571=build_time_snak("1801-00-00", 7), P2044=build_amount_snak("-2.5")
    ),
    build_town(104, "Elvet", 20, P17=MERGED, P571=build_time_snak("1920-00-00", 8)),
    build_town(
        105,
        "Farle",
        20,
        P17=[build_statement(NORDIA, P582=NO_VALUE), build_statement(SUDIA, P582=UNKNOWN)],
        P571=build_time_snak("-0044-03-15", calendar=JULIAN),
    ),
    build_town(
        106,
        "Garth",
        3,
        P17=build_statement(SUDIA, P582=build_year_snak(1700)),
        P576=build_year_snak(1700),
        P571=build_time_snak("1500-03-00", 10),
    ),
    build_town(107, 'Holm "Q" } Sands', 3),
    build_entity("Q108", "Ings", title="Ings", language="mul", sitelinks=3, P31=PORT, P17=SUDIA),
    build_town(109, "Jarrow", P31=build_statement(TOWN, P582=build_year_snak(1980)), P17=NORDIA),
]
ISLES = [
    build_entity(
        f"Q{200 + index}",
        f"Isle {name}",
        title=f"Isle {name}",
        sitelinks=5 + 12 * index,
        P31=ISLE,
        P17=NORDIA if index % 2 else SUDIA,
        P373=build_text_snak("Isles"),
        P214=build_text_snak(str(index)),
        P1082=build_amount_snak(100 + index),
        **({"P2044": build_amount_snak(50 + index, METRE)} if index < 4 else {}),
        **({"P571": build_year_snak(1800)} if index == 0 else {}),
    )
    for index, name in enumerate(["Ash", "Birch", "Cedar", "Elm", "Fir", "Oak"])
]
TOOLS = [
    build_entity("Q300", "saw", title="Saw", sitelinks=60, P279=TOOL),
    build_entity("Q301", "hacksaw", title="Hacksaw", sitelinks=9, P279="Q300"),
    build_entity("Q302", "fretsaw", sitelinks=2, P279="Q300"),
    build_entity("Q303", "sawfish", P279=build_statement("Q300", P582=build_year_snak(1900))),
    build_entity("Q304", "awl", title="Awl", sitelinks=70, P279=TOOL),
]
REFERENCED_ENTITIES = [
    build_entity(TOWN, "town"),
    build_entity(PORT, "port town", P279=TOWN),
    build_entity(ISLE, "isle", aliases=["islet", "town"], P279="Q14"),
    build_entity("Q14", "landform"),
    build_entity(TOOL, "tool"),
    build_entity(NORDIA, "Nordia", title="Nordia", aliases=["North Land", "NL", "NO", "🏳"]),
    build_entity(SUDIA, "Sudia", language="mul"),
    build_entity(CUBIT, "cubit"),
    build_entity("Q31", "Wick", title="Wick", P31="Q4167410"),
    build_entity("P17", "country", datatype="wikibase-item"),
    build_entity("P571", "inception", datatype="time"),
    build_entity("P2044", "elevation above sea level", datatype="quantity"),
    build_entity("P1082", "population", datatype="quantity"),
    build_entity("P373", "Commons category", datatype="string"),
    build_entity("P214", "VIAF ID", datatype="external-id"),
]
ENTITIES = [*TOWNS, *ISLES, *TOOLS, *REFERENCED_ENTITIES]

PAGES = {
    "Arden": "{{Infobox settlement\n| country = [[Nordia]]\n| elevation_m = 14\n}}\n"
    "Most visitors to the northern coast come by way of Arden and its old harbour.",
    "Brill": "{{Infobox settlement\n| country = [[Sudia]]\n}}",
    "Corve": "{{Infobox settlement\n| country = [[Sudia]]\n}}",
    "Wick": "{{disambiguation}}",
    "Isle Ash": "{{Infobox islands\n| country = [[Sudia]]\n}}",
}
REDIRECTS = {"Brill Town": "Brill", "Old Corve": "Corve#History"}

EXPECTED_WIKIDATA_VALUES = {
    "Arden": (["Nordia"], ["1204-04-13"], ["14 metre"]),
    "Brill": (["Nordia"], ["44 BC"], ["3 cubit"]),
    "Corve": ([], [], []),
    "Dunmow": ([""], ["19th century"], ["-2.5"]),
    "Elvet": (["Nordia"], ["1920s"], []),
    "Farle": (["Nordia"], ["-0043-03-15"], []),
    "Garth": (["Sudia"], ["1500-03"], []),
    'Holm "Q" } Sands': ([], [], []),
    "Ings": (["Sudia"], [], []),
}
"""The country, inception and elevation of each town."""


def build_turtle(raw_dump=False):
    documents = "".join(wikibase.serialize_entity(document, raw_dump) for document in ENTITIES)
    return wikibase.PREFIXES + documents + wikibase.serialize_redirect(MERGED, NORDIA)


def build_catalogue(*initial_subjects):
    """Build the catalogue, with a town and a model-sourced country per (name, title) in `initial_subjects`."""
    return Catalogue(
        [BenchmarkClass("instance_of", "town", qid=TOWN), BenchmarkClass("subclass_of", "tool", qid=TOOL)],
        [
            Attribute("instance_of", "town", "country", "item", "P17", infobox_fields=("country",)),
            Attribute("instance_of", "town", "inception", "date", "P571"),
            Attribute(
                "instance_of",
                "town",
                "elevation above sea level",
                "quantity",
                "P2044",
                False,
                ("elevation_m",),
            ),
            Attribute("subclass_of", "tool", "has subclasses", "item", "P279", inverse=True),
        ],
        [Template("instance_of", "country", "The country of {subject} is")],
        [Subject("instance_of", "town", name, wikipedia=title) for name, title in initial_subjects],
        [
            Claim("instance_of", "town", name, "country", "model", (Value("Guessland"),))
            for name, _ in initial_subjects
        ],
    )


def get_claimed_values(workspace, source="wikidata", class_name="town"):
    """Return the values that `source` claims for each subject, in the attribute order of the catalogue."""
    attribute_order = [attribute.name for attribute in build_catalogue().attributes]
    facts = [
        fact
        for fact in workspace.facts()
        if fact.class_name == class_name and fact.attribute in attribute_order
    ]
    values_by_subject = {}
    for fact in sorted(facts, key=lambda fact: attribute_order.index(fact.attribute)):
        for claim in fact.claims:
            if claim.source == source:
                values_by_subject[fact.subject] = (
                    *values_by_subject.get(fact.subject, ()),
                    [value.text for value in claim.values],
                )
    return values_by_subject


def snapshot_workspace(workspace):
    """Return the content of `workspace` without row IDs and timestamps."""
    facts = [
        replace(fact, id=0, claims=tuple(replace(claim, stored_at=None) for claim in fact.claims))
        for fact in workspace.facts()
    ]
    stored_catalogue = workspace.load_catalogue()
    return sorted(
        map(
            repr,
            [
                *facts,
                *stored_catalogue.classes,
                *stored_catalogue.attributes,
                *stored_catalogue.templates,
                *workspace.list_subjects(),
            ],
        )
    )
