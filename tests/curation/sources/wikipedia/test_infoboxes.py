import json

import pytest

from mioe_curation.sources.wikipedia import read_infoboxes, read_pages


def parse_field(markup, name="x"):
    return read_infoboxes(f"{{{{Infobox thing\n| {name} = {markup}\n| after = 1\n}}}}")[0].fields[name]


def get_entry_texts(field):
    return [entry.text for entry in field.entries]


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("[[Velmar (river)|Velmar]]s", ["Velmars"]),
        ("''Oak''<ref name=a>{{cite|x=1|y=}}</ref><ref name=b/>{{efn|Or [[ash]]}}", ["Oak"]),
        ("<!-- | y = {{ -->", []),
        ("Oak{{original research|date=May 2020}}", ["Oak"]),
        ("[[File:Oak.png|thumb|An [[oak]]]]", []),
        ("Oak<BR />Ash</br>Elm", ["Oak", "Ash", "Elm"]),
        ("\n* Oak\n** Ash\nElm", ["Oak", "Ash", "Elm"]),
        ("{{Plain list|style=x|\n* Oak\n* {{nowrap|Ash}}\n}}", ["Oak", "Ash"]),
        ("{{flatlist|* Oak\n* Ash}}", ["Oak", "Ash"]),
        ("{{flatlist}}\n* Oak\n* Ash\n{{endflatlist}}", ["Oak", "Ash"]),
        ("{{hlist|Oak||{{ubl|Ash|Elm}}}}", ["Oak", "Ash", "Elm"]),
        ("{{collapsible list|title=Trees|Oak|Ash}}", ["Oak", "Ash"]),
        ("<ul><li>Oak</li><li>Ash</li></ul>", ["Oak", "Ash"]),
        ("[[Oak]], [[Ash]] and [[Elm]]", ["Oak", "Ash", "Elm"]),
        ("Oak{{·}}Ash", ["Oak", "Ash"]),
        ("[[May 5]], [[1990]]", ["May 5, 1990"]),
        ("[[Oak]]<br><small>(since 1990)</small>", ["Oak (since 1990)"]),
        ("Order of the<br>Oak", ["Order of the Oak"]),
        ("{{Birth date and age|df=y|1901|2|3}}", ["1901-02-03"]),
        ("{{death date and age|1990|||1901|2|3}}", ["1990"]),
        ("{{death year and age|1990|1901}}", ["1990"]),
        ("{{birth-date|3 February 1901}}", ["1901-02-03"]),
        ("{{film date|1990|1|2|Cannes|1991|3||ref1=x}}", ["1990-01-02", "1991-03"]),
        ("1990 ({{age in years|1990}} years ago)", ["1990"]),
        ("{{convert|1,200|km|mi|0|abbr=on}} long", ["1200 km long"]),
        ("{{cvt|5|to|7|kg}}", ["5–7 kg"]),
        ("{{convert|6|ft|2|in|m}}", ["6 ft 2 in"]),
        ("{{convert|2.5|e6km2}}", ["2.5 million km2"]),
        ("{{formatnum:12345}}&nbsp;km<sup>2</sup><sup>a</sup>", ["12345 km2"]),
        ("{{val|1.9|0.1|e=27|u=kg}}", ["1.9e27 kg"]),
        ("{{US$|5 million}}", ["US$5 million"]),
        ("{{flagicon|NOR}} [[Oslo]]", ["Oslo"]),
        ("{{NOR}}<br>{{flag|GER}}<br>{{flagcountry|Peru|1825}}", ["Norway", "Germany", "Peru"]),
        ("{{lang|fr|chêne}}<br>{{lang-de|Eiche}}<br>{{transl|ru|ISO|dub}}", ["chêne", "Eiche", "dub"]),
        ("{{marriage|[[Ann Oak]]|1990|2000|end=div}}", ["Ann Oak"]),
        ("[https://example.org Example]", ["Example"]),
        ("<nowiki>{{a|[[b]]}}</nowiki> &lt; 5", ["{{a|[[b]]}} < 5"]),
    ],
)
def test_read_infoboxes_renders_markup(markup, expected):
    field = parse_field(markup)
    assert (get_entry_texts(field), field.unparsed, field.raw) == (expected, False, markup.strip())


def test_read_infoboxes_does_not_split_location_at_commas():
    assert get_entry_texts(parse_field("[[Ulm]],<br>[[Württemberg]]", "birth_place")) == ["Ulm, Württemberg"]
    assert get_entry_texts(parse_field("[[Sami]], [[Finns]]", "ethnicity")) == ["Sami", "Finns"]


@pytest.mark.parametrize(
    ("markup", "readable"),
    [
        ("{{Population of Velmar}}", []),
        ("({{Population of Velmar}})", []),
        ("{{Velmar mayors list}}", []),
        ("{{#expr:1+1}} km", []),
        ("Duke of {{Velmar}}", []),
        ("Oak<br>{{tree|2}}", ["Oak"]),
        ("{{start date|1990|13|40}}", []),
        ("<math>x^2</math>", []),
        ("[[Oak", []),
        ("{{convert|5|km", []),
        ("Oak<ref>never closed", ["Oak"]),
        ("{{nowrap|" * 50 + "Oak" + "}}" * 50, []),
        ("Oak " * 6000, []),
        ("[//oak " * 600, []),
        ("[[http://oak " * 19 + "]]" * 19, []),
    ],
    ids=lambda value: str(value)[:30],
)
def test_read_infoboxes_marks_unreadable_field_and_keeps_next_field(markup, readable):
    box = read_infoboxes(f"{{{{Infobox thing\n| x = {markup}\n| after = 1\n}}}}\n\nProse.")[0]
    assert (get_entry_texts(box.fields["x"]), box.unparsed, get_entry_texts(box.fields["after"])) == (
        readable,
        ["x"],
        ["1"],
    )


@pytest.mark.parametrize(
    "markup",
    [
        "[[{{#property:P36}}]]",
        "{{wikidata|property|P1082}} (2020)",
        "{{#invoke:WikidataIB|x}}",
        "FETCH_WIKIDATA",
    ],
)
def test_read_infoboxes_omits_values_transcluded_from_wikidata(markup):
    field = parse_field(markup)
    assert (field.entries, field.unparsed, field.from_wikidata) == ((), False, True)


def test_read_infoboxes_detects_boxes_by_name_layout_and_nesting():
    boxes = read_infoboxes(
        "{{Short description|Tree}}<!-- {{Infobox hidden|a=1}} -->\n"
        "{{multiple image\n|a=1\n|b=2\n|c=3\n|d=4}}\n"
        "{{Speciesbox|genus=Quercus|module={{Infobox tree|embed=yes|age=900}}}}\n"
        "{{Grove\n|a=1\n|b=2\n|c=3\n|d=4}}{{Infobox tree/Wikidata}}\n"
        "== Song ==\n{{infobox_song|name=Oak}}{{Navbox|name=Trees}}"
    )
    assert [(box.template, box.in_lead, box.from_wikidata) for box in boxes] == [
        ("Speciesbox", True, False),
        ("Infobox tree", True, False),
        ("Grove", True, False),
        ("Infobox tree/Wikidata", True, True),
        ("infobox song", False, False),
    ]
    assert (get_entry_texts(boxes[0].fields["module"]), get_entry_texts(boxes[1].fields["age"])) == (
        [],
        ["900"],
    )


def test_read_infoboxes_ends_unclosed_box_before_prose():
    (box,) = read_infoboxes(
        "{{Infobox river\n| name = Velmar\n| mouth = [[Sea]]\n\nThe '''Velmar''' is a river."
    )
    assert {name: get_entry_texts(field) for name, field in box.fields.items()} == {
        "name": ["Velmar"],
        "mouth": ["Sea"],
    }


def test_read_infoboxes_real_pages_match_expected_values(real_data_directory):
    directory = real_data_directory / "wikipedia"
    pages = (page for path in (directory / "pages").glob("*.wikitext") for page in read_pages(path))
    boxes = {page.title: read_infoboxes(page.wikitext) for page in pages}
    assert all(boxes.values())
    for line in (directory / "infobox_expected.jsonl").read_text(encoding="utf-8").splitlines():
        case = json.loads(line)
        matching_boxes = (
            box for box in boxes[case["page"]] if box.template.lower() == case["template"].lower()
        )
        field = next(box.fields[case["field"]] for box in matching_boxes if case["field"] in box.fields)
        assert get_entry_texts(field) == case["expected"], case
