import json

import pytest

from mioe_ontologies.model import Attribute, BenchmarkClass, Catalogue
from support.tables import get_value_texts, read_column, read_table_facts


@pytest.fixture
def path(tmp_path):
    return tmp_path / "t.csv"


@pytest.mark.parametrize(
    "codes",
    [
        ["C1", "C2"], ["c1", "c2"], ["CA 1", "CA 2"], ["RFC 822", "RFC 793"], ["12E3", "40E1"], ["5a", "7a"],
        ["2-1", "3-0"], ["1234-5", "2001-7"], ["66", "A1", "101"], ["4WD", "4WD"], ["+44", "+1"], ["0042", "1042"],
    ],
    ids=str,
)  # fmt: skip
def test_column_of_codes_is_text(path, codes):
    assert read_column(path, "grade", codes) == ("text", [[code] for code in codes], [])


def test_code_in_existing_quantity_attribute_is_kept_as_written(path):
    key = "instance_of", "c"
    existing = Catalogue([BenchmarkClass(*key)], [Attribute(*key, "grade", "quantity")])
    value_type, values, [note] = read_column(path, "grade", ["C2", "1,200.5"], existing)
    assert (value_type, values) == ("quantity", [["C2"], ["1200.5"]])
    assert "'C2' (line 2)" in note


@pytest.mark.parametrize(
    ("title", "cells", "expected_type", "expected_values"),
    [
        ("opened", ["25/12/1901", "3/4/1950", "in planning"], "date", [["1901-12-25"], ["1950-04-03"], []]),
        ("opened", ["1901", "never"], "date", [["1901"], []]),
        ("mass", ["1,200.5", "13", "see text"], "quantity", [["1200.5"], ["13"], []]),
        ("mass", ["1", "2", "3", "4", "1O5"], "quantity", [["1"], ["2"], ["3"], ["4"], ["1O5"]]),
        ("mass", ["1 kg", "2 kg", "3 g", "4 bags"], "quantity", [["1 kg"], ["2 kg"], ["3 g"], ["4 bags"]]),
    ],
)
def test_odd_cell_does_not_retype_column(path, title, cells, expected_type, expected_values):
    value_type, values, notes = read_column(path, title, cells)
    assert (value_type, values) == (expected_type, expected_values)
    if cells[-1] != "4 bags":
        assert [f"column {title!r}" in note and f"{cells[-1]!r} (line" in note for note in notes] == [True]


def test_frequent_word_leaves_column_as_text(path):
    cells = ["1", "2", "3", "Ground", "Ground"]
    assert read_column(path, "floor", cells) == ("text", [[cell] for cell in cells], [])


@pytest.mark.parametrize(
    ("cell", "expected_value"),
    [
        ("310[2]", "310"), ("310 [note 3][b]", "310"), ("310[2] m", "310 m"), ("310†", "310"),
        ("310[citation needed]", "310"), ("Peru[4]", "Peru"), ("310[2]450", "310[2]450"),
        ("310[2] 450", "310[2] 450"), ("argv[1]", "argv[1]"), ("Benzo[a]pyrene", "Benzo[a]pyrene"), ("A*", "A*"),
    ],
)  # fmt: skip
def test_footnote_marks_are_removed_without_joining_numbers(path, cell, expected_value):
    _, values, notes = read_column(path, "x", [cell])
    assert values == [[expected_value]]
    assert len(notes) == (cell != expected_value)


@pytest.mark.parametrize(
    "placeholder",
    [
        "None",
        "UNKNOWN",
        "N.A.",
        "n.d.",
        "---",
        "?",
        ".",
        "TBD",
        "tba",
        "(blank)",
        "Not available",
        "NA",
        "#N/A",
    ],
)
@pytest.mark.parametrize("value", ["Peru", "12.5", "2001-02-03"])
def test_placeholder_is_reported_as_missing(path, placeholder, value):
    _, values, [note] = read_column(path, "x", [value, placeholder])
    assert values == [[value], []]
    assert f"missing values: {placeholder!r} (line 3)" in note


@pytest.mark.parametrize(
    ("title", "cells", "is_value"),
    [
        ("country", ["NA", "ZA", "BW"], True), ("iso code", ["NA"], True), ("region", ["NA", "EMEA", "EU"], True),
        ("language", ["na", "fj"], True), ("airport", ["NAN", "SUV"], True), ("symbol", ["Na", "Cl"], True),
        ("charge", ["-", "+"], True), ("country", ["NA", "ZAF", "BWA"], False), ("open", ["NA", "yes", "no"], False),
        ("country", ["None", "ZA", "BW"], False),
    ],
)  # fmt: skip
def test_placeholder_spelling_is_value_among_similar_codes(path, title, cells, is_value):
    assert read_column(path, title, cells)[1][0] == (cells[:1] if is_value else [])


@pytest.mark.parametrize(
    ("cell", "expected_values"),
    [
        (json.dumps(["Perú", "a; b", 'c"d']), ["Perú", "a; b", 'c"d']),
        (repr(["Peru", "Côte d'Ivoire", None]), ["Peru", "Côte d'Ivoire"]),
        ("['Peru' 'Chile']", ["Peru", "Chile"]),
        ('c("Peru", "Chile")', ["Peru", "Chile"]),
        ('{Peru,"El Salvador"}', ["Peru", "El Salvador"]),
        ("[Peru, Chile]", ["Peru", "Chile"]),
        ("[1.250, 300]", ["1.250", "300"]),
        ("120\n450", ["120", "450"]),
        ("Peru;El Salvador", ["Peru", "El Salvador"]),
        ("t(9;22)", ["t(9;22)"]),
        ("[]", []),
        ("[untitled]", ["[untitled]"]),
        ("[Co(NH3)6][Cl]", ["[Co(NH3)6][Cl]"]),
        ('{"a": 1, "b": 2}', ['{"a": 1, "b": 2}']),
    ],
)
def test_list_in_cell_gives_several_values(path, cell, expected_values):
    assert read_column(path, "x", [cell, "7"])[1][0] == expected_values


@pytest.mark.parametrize("ticks_per_second", [1, 10**3, 10**6, 10**9])
def test_timestamps_in_date_column_become_dates(write_file, ticks_per_second):
    rows = [
        json.dumps({"subject": str(seconds), "class": "c", "founded": seconds * ticks_per_second})
        for seconds in (-2_208_988_800, 946_684_800, 0)
    ]
    catalogue = read_table_facts(write_file("t.jsonl", "\n".join(rows)))
    assert list(get_value_texts(catalogue).values()) == [["1900-01-01"], ["2000-01-01"], ["1970-01-01"]]


@pytest.mark.parametrize(("title", "cell"), [("debut", "946684800000"), ("created_at", "946688400123")])
def test_uncertain_timestamps_stay_numbers_with_note(path, title, cell):
    value_type, values, [note] = read_column(path, title, [cell])
    assert (value_type, values) == ("quantity", [[cell]])
    assert title.replace("_", " ") in note
    assert "Unix timestamps" in note


def test_large_amount_is_not_reported_as_timestamp(path):
    assert read_column(path, "revenue", ["394328000000"]) == ("quantity", [["394328000000"]], [])
