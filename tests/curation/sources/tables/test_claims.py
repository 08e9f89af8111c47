import datetime
import io
import json

import openpyxl
import pytest
from openpyxl.chart import BarChart

from mioe_ontologies.errors import InputError
from mioe_ontologies.model import Attribute, BenchmarkClass, Catalogue, Subject
from support.tables import get_value_texts, read_table_facts

WIDE_CSV = """subject,class,country,height,opened
Tour Eiffel,tower,France,330.5,1889-03-31
Öresund,bridge,Denmark|Sweden,204,2000-07-01
"""
EXPECTED_FACTS = {
    ("tower", "Tour Eiffel", "country"): ["France"],
    ("tower", "Tour Eiffel", "height"): ["330.5"],
    ("tower", "Tour Eiffel", "opened"): ["1889-03-31"],
    ("bridge", "Öresund", "country"): ["Denmark", "Sweden"],
    ("bridge", "Öresund", "height"): ["204"],
    ("bridge", "Öresund", "opened"): ["2000-07-01"],
}
LONG_ROWS = [
    (subject, class_name, name, value)
    for (class_name, subject, name), values in EXPECTED_FACTS.items()
    for value in values
]


def build_workbook(rows, merged_range=None, formats=None):
    workbook = openpyxl.Workbook()
    workbook.active.append(["These are notes"])
    sheet = workbook.create_sheet("facts")
    for row in rows:
        sheet.append(row)
    if merged_range:
        sheet.merge_cells(merged_range)
    for cell, number_format in (formats or {}).items():
        sheet[cell].number_format = number_format
    workbook.save(data := io.BytesIO())
    return data.getvalue()


FILE_VARIANTS = {
    "wide.csv": WIDE_CSV,
    "tabs.tsv": WIDE_CSV.replace(",", "\t"),
    "long.csv": "subject,class,attribute,value\n" + "".join(",".join(row) + "\n" for row in LONG_ROWS),
    "long.jsonl": "\n\n".join(
        json.dumps(dict(zip(("subject", "class", "attribute", "value"), row, strict=True)))
        for row in LONG_ROWS
    ),
    "wide.jsonl": '{"subject": "Tour Eiffel", "class": "tower", "country": "France", "height": 330.5, '
    '"opened": "1889-03-31T00:00:00"}\n{"opened": "1 July 2000", "subject": "Öresund", "class": "bridge", '
    '"country": ["Denmark", "Sweden"], "height": 204}',
    "german excel.csv": "\ufeffsep=;\r\nMy table;;;;\r\n;;;;\r\nSubject;Class;Country;Height;Opened;\r\n"
    "Tour Eiffel;Tower;France;330,5;31.03.1889;\r\n;;;;\r\n"
    'Öresund;Bridge;"Denmark; Sweden";204;01.07.2000;\r\n'
    "Source: memory;;;;\r\n",
    "typed.csv": "ENTITY, TYPE, COUNTRY, HEIGHT, OPENED\n"
    " Tour\u00a0Eiffel , tower, France, 330.5, 3/31/1889\n"
    'O\u0308resund, bridge, "Denmark | Sweden", 204, 7/1/2000',
    "pandas.csv": "".join(f"{index or ''},{line}\n" for index, line in enumerate(WIDE_CSV.splitlines())),
    "totals.csv": WIDE_CSV.replace("tower", "TOWER.").replace("204", "２０４\0") + "Total,,,534.5,\n",
    "joined.csv": WIDE_CSV + WIDE_CSV,
    "excel unicode.txt": WIDE_CSV.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "pandas twice.csv": "".join(
        f"{index or 'Unnamed: 0'},{line}\n" for index, line in enumerate(WIDE_CSV.splitlines())
    ),
    "comments.csv": WIDE_CSV + "# checked in May, by hand\nSource: an atlas, 2nd edition\n",
    "markdown.txt": "```\n| subject | class | country | height | opened |\n| --- | :--- | --- | ---: | --- |\n"
    "| Tour Eiffel | tower | France | 330.5 | 1889-03-31 |\n"
    "| Öresund | bridge | Denmark; Sweden | 204 | 2000-07-01 |\n```\n",
    "jq.jsonl": "\n".join(
        json.dumps(dict(zip(("subject", "class", "attribute", "value"), row, strict=True)), indent=2)
        for row in LONG_ROWS
    ),
    "book.xlsx": build_workbook(
        [
            ["My table"],
            [],
            [None, "subject", "class", "country", "height", "opened"],
            [None, "Tour Eiffel", "tower", "France", 330.5, datetime.date(1889, 3, 31).isoformat()],
            [None, "Öresund", "bridge", "Denmark|Sweden", 204.0, datetime.datetime(2000, 7, 1)],
        ]
    ),
}


@pytest.mark.parametrize("name", FILE_VARIANTS)
def test_read_facts_returns_same_facts_for_every_file_variant(write_file, name):
    catalogue = read_table_facts(write_file(name, FILE_VARIANTS[name]))
    assert get_value_texts(catalogue) == EXPECTED_FACTS
    assert {attribute.name: attribute.type for attribute in catalogue.attributes} == {
        "country": "text",
        "height": "quantity",
        "opened": "date",
    }


@pytest.mark.parametrize(
    ("title", "cells", "expected_type", "expected_texts"),
    [
        ("postcode", ["01234", "75001"], "text", ["01234", "75001"]),
        ("code", ["NA", "FR"], "text", ["NA", "FR"]),
        ("river", ["NA", "Nan", "NaN", "Nile", "\\N"], "text", ["Nan", "Nile"]),
        ("opened", ["1889", "2000"], "date", ["1889", "2000"]),
        ("death toll", ["1500", "2200"], "quantity", ["1500", "2200"]),
        ("visitors per year", ["1500", "2200"], "quantity", ["1500", "2200"]),
        ("mass", ["NA", "1.234", "n/a", "#DIV/0!"], "quantity", ["1.234"]),
        ("length", ["1,234 km", "12"], "quantity", ["1234 km", "12"]),
        ("address", ["10 Downing Street", "1 Main Road"], "text", ["10 Downing Street", "1 Main Road"]),
        ("maker", ["3M"], "text", ["3M"]),
        ("seats", ["1200", "1989"], "quantity", ["1200", "1989"]),
        ("birth_year", ["1879.0", "1989.0"], "date", ["1879", "1989"]),
        ("built", ["1879", "May 1901"], "date", ["1879", "1901-05"]),
        ("sum", ["=1+1", "x'); --y"], "text", ["=1+1", "x')", "--y"]),
    ],
)
def test_read_facts_infers_type_that_matches_all_values(
    write_file, title, cells, expected_type, expected_texts
):
    rows = "".join(f's{index},c,"{cell}"\n' for index, cell in enumerate(cells))
    catalogue = read_table_facts(write_file("t.csv", f"subject,class,{title}\n{rows}"))
    assert [attribute.type for attribute in catalogue.attributes] == [expected_type]
    assert [text for values in get_value_texts(catalogue).values() for text in values] == expected_texts


@pytest.mark.parametrize(
    ("cell", "remedy", "options", "expected_text"),
    [
        ("01/02/2024", "--day-first", {"day_first": True}, "2024-02-01"),
        ("01/02/2024", "--month-first", {"day_first": False}, "2024-01-02"),
        ("1.234", "--decimal comma", {"decimal": ","}, "1234"),
        ("1,234", "--decimal comma", {"decimal": ","}, "1.234"),
    ],
)
def test_read_facts_requires_option_for_ambiguous_cell(write_file, cell, remedy, options, expected_text):
    path = write_file("t.csv", f"subject;class;x\n\na;c;{cell}\n")
    with pytest.raises(InputError, match=rf"t\.csv, line 3: .*{cell}.*{remedy}"):
        read_table_facts(path)
    assert get_value_texts(read_table_facts(path, **options)) == {("c", "a", "x"): [expected_text]}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "subject,class,x\na,c,Washington, D.C.\n", "line 2: the row has more cells"),
        ("t.csv", 'subject,class,x\na,c,"open\nb,c,2\n', "Close the quote"),
        ("t.csv", "subject,class,x\na,,1\n", "line 2: the class is empty"),
        ("t.csv", "subject,class,x\n,c,1\n", "line 2: the subject is empty"),
        ("t.csv", "subject,class,attribute,value\na,c,,1\n", "line 2: the attribute is empty"),
        ("t.csv", "subject,class,attribute,val\na,c,x,1\n", "no value column"),
        ("t.csv", "subject,class,start date\na,c,36708\n", "line 2: 36708 may be a spreadsheet serial date"),
        ("t.csv", "subject,class,opened\na,c,36708\n", "line 2: 36708 may be a spreadsheet serial date"),
        ("t.csv", "subject,class,x\na,#N/A,1\n", "line 2: the class is empty"),
        ("t.csv", "subject,class,x\n#REF!,c,1\n", "line 2: the subject is empty"),
        ("t.json", '[\n{"subject": "a", "class": "c"},\n', "truncated"),
        (
            "t.json",
            '[{"subject": "a",\n"class": "c"},\n\n{"subject": "b", "x": 1, "y": 2}]',
            "line 4: the class",
        ),
        ("t.csv", "subject,class,Class\na,c,d\n", "two columns named class"),
        ("t.csv", "subject,class,axiom\na,c,part_of\n", "line 2: 'part_of' is not a valid axiom"),
        ("t.csv", "subject,class,qid\na,c,64\n", "not a Wikidata ID"),
        ("t.csv", "subject,class,context\na,c,d\n", "'context' is reserved"),
        ("t.csv", "subject,class\nŤ,c\n".encode("cp1250"), "not UTF-8 .*--encoding cp1250"),
        ("t.jsonl", '{"subject": "a", "class": "c"}\n{"subject"', "line 2: invalid JSON"),
        ("t.jsonl", '{"subject": "a", "class": "c", "x": {"y": 1}}', "line 1: a value is nested"),
        ("t.jsonl", '{"subject": "\\ud800", "class": "c"}', "line 1"),
        ("t.xlsx", "subject,class\n", "not an XLSX workbook"),
        ("t.xlsx", build_workbook([["subject", "class", "x"], ["a", "c", "=1+1"]]), "cell C2: the formula"),
    ],
    ids=range(22),
)
def test_read_facts_invalid_table_reports_location_and_cause(write_file, name, content, message):
    with pytest.raises(InputError, match=rf"{name}.*{message}"):
        read_table_facts(write_file(name, content))


def test_read_facts_uses_existing_spelling_and_type(write_file):
    key = "subclass_of", "Nobel prize"
    existing = Catalogue(
        [BenchmarkClass(*key)], [Attribute(*key, "first awarded", "date")], [], [Subject(*key, "Peace")]
    )
    catalogue = read_table_facts(
        write_file("t.csv", "subject,class,First_Awarded\npeace,nobel_prize,1901\n"), existing
    )
    assert catalogue.attributes == existing.attributes
    assert get_value_texts(catalogue) == {("Nobel prize", "Peace", "first awarded"): ["1901"]}


def test_read_facts_empty_cell_is_missing_only_for_classes_using_column(write_file):
    catalogue = read_table_facts(
        write_file("t.csv", "subject,class,mouth,peak\na,river,sea,\nb,river,,\nc,range,,top\n")
    )
    assert get_value_texts(catalogue) == {
        ("river", "a", "mouth"): ["sea"],
        ("river", "b", "mouth"): [],
        ("range", "c", "peak"): ["top"],
    }


def test_read_facts_applies_options_and_optional_columns(write_file):
    content = "name,type,qid,wikipedia,reference\nCafé,cosy,wd:Q30022,Coffeehouse,p. 4\n".encode("cp1252")
    catalogue = read_table_facts(
        write_file("t.csv", content), class_name="shop", axiom="subclass_of", encoding="cp1252"
    )
    assert catalogue.subjects == [Subject("subclass_of", "shop", "Café", "Q30022", "Coffeehouse", "table:t")]
    assert [(claim.attribute, claim.reference) for claim in catalogue.claims] == [("type", "p. 4")]


def test_read_facts_repeats_merged_cell_in_each_row(write_file):
    content = build_workbook([["subject", "class", "x"], ["a", "c", "same"], ["b"]], "B2:B3")
    assert get_value_texts(read_table_facts(write_file("t.xlsx", content))) == {
        ("c", "a", "x"): ["same"],
        ("c", "b", "x"): [],
    }


def test_read_facts_applies_merged_cells_of_sheet_after_chart_and_hidden_sheets(write_file):
    content = build_workbook([["subject", "class"], ["a", "c"], ["b"]], "B2:B3")
    workbook = openpyxl.load_workbook(io.BytesIO(content))
    workbook.create_chartsheet("chart", 0).add_chart(BarChart())
    workbook.create_sheet("hidden", 0).append(["=1+1"])
    workbook["hidden"].sheet_state, workbook.active = "hidden", workbook["facts"]
    workbook.save(path := write_file("t.xlsx", b""))
    assert [subject.name for subject in read_table_facts(path).subjects] == ["a", "b"]


def test_read_facts_accepts_unescaped_quotes_in_tsv(write_file):
    catalogue = read_table_facts(write_file("t.tsv", 'subject\tclass\n"Weird Al" Yankovic\tsinger\n'))
    assert [subject.name for subject in catalogue.subjects] == ['"Weird Al" Yankovic']


def test_read_facts_reports_skipped_columns_and_rows(write_file):
    read_table_facts(
        write_file("t.csv", "subject,class,attribute,value,mood\na,c,x,1,glad\nTotal\n"), notes=(notes := [])
    )
    assert [note.rpartition(": ")[2] for note in notes] == ["mood.", "Total"]


def test_read_facts_with_default_class_skips_totals_row(write_file):
    path = write_file("t.csv", "subject,country,staff\nTotal,France,5\nShell,,\nTotals,,5\nSource: memory\n")
    assert [subject.name for subject in read_table_facts(path, class_name="company").subjects] == [
        "Total",
        "Shell",
    ]


def test_read_facts_is_case_sensitive_only_for_symbols(write_file):
    catalogue = read_table_facts(
        write_file("t.csv", "SUBJECT,CLASS,MASS\nCO,c,28\nCo,c,59\nArgon,c,40\nARGON,c,40\n")
    )
    assert get_value_texts(catalogue) == {
        ("c", "CO", "mass"): ["28"],
        ("c", "Co", "mass"): ["59"],
        ("c", "Argon", "mass"): ["40"],
    }


def test_read_facts_accepts_multiple_classes_per_row(write_file):
    catalogue = read_table_facts(
        write_file("t.jsonl", '{"subject": "Malta", "class": ["island", "country"]}')
    )
    assert [subject.class_name for subject in catalogue.subjects] == ["island", "country"]


def test_read_facts_merges_identifier_urls_across_rows(write_file):
    rows = "a,c,<http://www.wikidata.org/entity/Q7>,n/a\na,c,,https://en.wikipedia.org/wiki/S%C3%A3o_Paulo#Name\n"
    [subject] = read_table_facts(write_file("t.csv", "subject,class,qid,wikipedia\n" + rows)).subjects
    assert (subject.qid, subject.wikipedia) == ("Q7", "São Paulo")


def test_read_facts_uses_date_precision_of_xlsx_number_format(write_file):
    rows = [["subject", "class", "built"], *([name, "c", datetime.date(1901, 5, 1)] for name in "abc")]
    content = build_workbook(rows, formats={"C2": "mmm-yy", "C3": '"dated "yyyy', "C4": "[$-409]d/m/yyyy"})
    assert list(get_value_texts(read_table_facts(write_file("t.xlsx", content))).values()) == [
        ["1901-05"],
        ["1901"],
        ["1901-05-01"],
    ]


def test_read_facts_reports_decimal_mark_inferred_from_delimiter(write_file):
    catalogue = read_table_facts(
        write_file("t.csv", 'subject,class,mass\na,c,"1,000"\n'), notes=(notes := [])
    )
    assert get_value_texts(catalogue) == {("c", "a", "mass"): ["1000"]}
    assert ["line 2: 1,000" in note and "--decimal comma" in note for note in notes] == [True]


def test_read_facts_reports_unnamed_column(write_file):
    read_table_facts(write_file("t.csv", ",subject,,class\n0,a,lost,c\n"), notes=(notes := []))
    assert [note.rpartition(": ")[2] for note in notes] == ["column 3 (unnamed)."]


def test_read_facts_prefers_byte_order_mark_over_encoding_option(write_file):
    assert (
        get_value_texts(read_table_facts(write_file("t.csv", "\ufeff" + WIDE_CSV), encoding="cp1252"))
        == EXPECTED_FACTS
    )
