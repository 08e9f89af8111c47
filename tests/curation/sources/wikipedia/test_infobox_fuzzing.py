"""Generates well-formed and malformed infoboxes with the markup variations found on Wikipedia."""

import mwparserfromhell
from hypothesis import example, given
from hypothesis import strategies as st

from mioe_curation.sources.wikipedia import Page, extract_page_facts, read_infoboxes
from mioe_ontologies.model import Attribute, Subject
from support.fuzzing import build_fuzz_settings

# Each wrapper renders as exactly the text that replaces the underscore.
MARKUP_WRAPPERS = [
    *("_", "[[_]]", "[[Other (tree)|_]]", "''_''", "'''_'''", "{{nowrap|_}}", "{{lang|fr|_}}", "{{small|1=_}}"),
    *("<small>_</small>", '<span style="color:red">_</span>', "{{flagicon|NOR}} _", "_&nbsp;", "_{{efn|a=[[b|c]]}}"),
    *("_<ref>{{cite web|url=a|title=b}}</ref>", '_<REF name="a/b" />', "_<ref name=a>x | y = }}</ref>"),
    *("<!-- | z = }} -->_", "_<!--\n|old = 1\n-->", "[[File:A.png|20px|An [[oak]]]] _", "_{{cn|date=May 2020}}"),
]  # fmt: skip
LIST_FORMATTERS = [
    "<br>".join,
    "<BR />\n".join,
    "{{·}}".join,
    lambda items: "".join(f"\n* {item}" for item in items),
    lambda items: "{{ubl|" + "|".join(f"{position}={item}" for position, item in enumerate(items, 1)) + "}}",
    lambda items: "{{Plainlist|1=" + "".join(f"\n*{item}" for item in items) + "\n}}",
    lambda items: "<ul>" + "".join(f"<li>{item}</li>" for item in items) + "</ul>",
]
LAYOUTS = ["\n| {} = {}", "|{}={}", "\n  |{}\t= {} ", " |\r\n{} = {}"]


@st.composite
def draw_field_markup(draw):
    """Draw field markup and the entry texts that it renders as."""
    expected_texts = draw(
        st.lists(st.sampled_from(["Oak", "Red Ash", "Île-de-Ré", "R&B", "1,200", "C++"]), max_size=3)
    )
    items = []
    for text in expected_texts:
        inner, outer = draw(st.sampled_from(MARKUP_WRAPPERS)), draw(st.sampled_from(MARKUP_WRAPPERS))
        markup = inner.replace("_", text)
        can_nest = "_]]" not in outer and not ("=" in inner and "|_" in outer) and "''" not in inner
        items.append(outer.replace("_", markup) if can_nest else markup)
    return (draw(st.sampled_from(LIST_FORMATTERS))(items) if items else ""), expected_texts


def get_entry_texts(field):
    return [entry.text for entry in field.entries]


@build_fuzz_settings(100)
@given(
    st.dictionaries(st.sampled_from(["name", "trees", "Known for", "x_2"]), draw_field_markup(), min_size=1),
    st.sampled_from(LAYOUTS),
    st.sampled_from(["Infobox tree", "infobox_tree <!-- a|b -->", "Template:Infobox tree"]),
)
def test_read_infoboxes_well_formed_box_returns_rendered_text(fields, layout, name):
    body = "".join(layout.format(key, markup) for key, (markup, _) in fields.items())
    wikitext = f"{{{{Short description|A tree}}}}\n{{{{{name}{body}\n}}}}\n'''Oak''' is a tree."
    [box] = read_infoboxes(wikitext)
    assert {key: get_entry_texts(field) for key, field in box.fields.items()} == {
        key: expected_texts for key, (_, expected_texts) in fields.items()
    }
    assert box.unparsed == []
    # An independent parser must split the fields at the same offsets.
    template = mwparserfromhell.parse(wikitext, skip_style_tags=True).filter_templates(recursive=False)[1]
    assert [field.raw for field in box.fields.values()] == [
        str(parameter.value).strip() for parameter in template.params
    ]


MARKUP_FRAGMENTS = [
    *("{{", "}}", "[[", "]]", "|", "=", "<br>", "<ref>", "</ref>", "<!--", "-->", "(", ")", "<nowiki>", "</nowiki>"),
    *("&#1;", "&#xD800;", "&#x110000;", "''", "]", "{{{", "{|", "<sup>", "{{convert|", "{{ubl|", "{{frac|"),
    *("{{height|m=", "{{val|", "{{coord|", "{{USD|", "{{flag|", "{{popdensity|", "{{ship|", "{{start date|"),
    *("\n", "\n*", "\n==", ", ", " ", "\4", "\x1b", "{{Infobox x|", "[http://a ", "[[a%00%1B|", "Velmar"),
    *("a", "12", "0", "1990", "²", "٣", "–", "May", "1e999", "km", "BC", ":", "%"),
]  # fmt: skip
VELMAR = Subject("instance_of", "river", "Velmar")
ATTRIBUTES = [
    Attribute("instance_of", "river", value_type, value_type, infobox_fields=("x",))
    for value_type in ("item", "text", "date", "quantity")
]


@build_fuzz_settings(300)
@given(
    st.lists(st.sampled_from(MARKUP_FRAGMENTS), max_size=14).map("".join), st.sampled_from(["", "}}", "]]"])
)
@example("\x1b", "")
@example("[[a%1B|b", "]]")
@example("{{flag|{|", "}}")
@example("[[a|b ({{x}}]] c)", "")
def test_read_infoboxes_malformed_markup_keeps_previous_field_and_leaks_no_sentinel(markup, closer):
    wikitext = (
        f"{{{{Infobox thing\n| before = 1\n| x = {markup}{closer}\n}}}}\nThe Velmar {markup} is very long."
    )
    boxes = read_infoboxes(wikitext)
    assert get_entry_texts(boxes[0].fields["before"]) == ["1"]
    facts = extract_page_facts(Page("Velmar", wikitext), VELMAR, ATTRIBUTES)
    output_texts = [text for box in boxes for field in box.fields.values() for text in get_entry_texts(field)]
    output_texts += [
        text
        for claim in facts.claims
        for value in claim.values
        for text in (value.text, value.link or "", *value.aliases)
    ]
    assert "".join(output_texts + [template.text for template in facts.templates]).isprintable()
