"""Serializes generated facts in many table formats, and checks that reading them returns the same facts."""

import contextlib
import csv
import datetime
import io
import json
from decimal import Decimal

from hypothesis import given
from hypothesis import strategies as st

from mioe_ontologies.errors import InputError
from support.fuzzing import build_fuzz_settings
from support.tables import (
    WORKBOOK_SUFFIXES,
    Formatted,
    SheetSpec,
    get_value_texts,
    read_column,
    read_table_facts,
    serialize_workbook,
)

DATE_FORMATS = ["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y", "%d/%m/%Y", "%d %B %Y", "%b %d, %Y", "%Y/%m/%d %H:%M:%S"]
NUMBER_SEPARATORS = [("", "."), (",", "."), ("", ","), (".", ","), ("\u00a0", ","), ("'", ".")]
"""(thousands separator, decimal mark) pairs."""

NAMES = st.text("xz ,;|\"'é\\{[#=", max_size=5).map(lambda middle: " ".join(f"x{middle}z".split()))
FACTS = st.dictionaries(
    NAMES,
    st.fixed_dictionaries(
        {
            "maker": st.lists(
                NAMES.filter(lambda name: "|" not in name and ";" not in name), max_size=2, unique=True
            ),
            "mass": st.lists(
                st.builds(
                    lambda digits, decimal_places: Decimal(digits).scaleb(-decimal_places),
                    st.integers(-(10**7), 10**7),
                    st.integers(0, 3),
                ),
                max_size=1,
            ),
            "opened": st.lists(st.dates(datetime.date(1000, 1, 1), datetime.date(2100, 1, 1)), max_size=1),
        }
    ),
    min_size=1,
    max_size=3,
)


def serialize_table(draw, header, rows):
    """Return the suffix and content of a file in a randomly drawn format."""
    column_order = draw(st.permutations(range(len(header))))
    convert_case = draw(st.sampled_from([str.lower, str.upper, str.title]))
    header, *rows = [
        [row[index] for index in column_order] for row in ([convert_case(title) for title in header], *rows)
    ]
    suffix = draw(
        st.sampled_from([".csv", ".csv", ".csv", ".tsv", ".txt", ".jsonl", ".json", *WORKBOOK_SUFFIXES])
    )
    line_ending = draw(st.sampled_from(["\n", "\r\n", "\r"]))
    if suffix in (".json", ".jsonl"):
        records = [dict(zip(header, row, strict=True)) for row in rows]
        indent = draw(st.sampled_from([None, 2]))
        documents = [records] if suffix == ".json" else records
        text = "\n".join(json.dumps(document, indent=indent, ensure_ascii=False) for document in documents)
        text = text.replace("\n", line_ending)
    else:
        preamble = draw(st.lists(st.sampled_from([["Things, by class"], [], ["Name"], ["", ""]]), max_size=2))
        rows.insert(draw(st.integers(0, len(rows))), [""] * len(header))
        rows = [*preamble, header, *rows, *draw(st.sampled_from([[], [["Source: memory"]]]))]
        if suffix in WORKBOOK_SUFFIXES:
            return suffix, serialize_workbook(suffix, SheetSpec("facts", rows))
        quoting = draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
        delimiter = draw(st.sampled_from(",;\t|"))
        csv.writer(
            buffer := io.StringIO(), delimiter=delimiter, lineterminator=line_ending, quoting=quoting
        ).writerows(rows)
        text = buffer.getvalue()
    return suffix, text.encode(draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])))


@build_fuzz_settings(100)
@given(FACTS, st.sampled_from(DATE_FORMATS), st.sampled_from(NUMBER_SEPARATORS), st.booleans(), st.data())
def test_read_facts_round_trips_or_reports_ambiguous_format(
    tmp_path_factory, facts, date_format, separators, is_long_format, data
):
    def format_value(value):
        if isinstance(value, Decimal):
            return f"{value:,f}".translate({ord(","): separators[0], ord("."): separators[1]})
        return value if isinstance(value, str) else value.strftime(date_format)

    if is_long_format:
        header = ["subject", "class", "attribute", "value"]
        rows = [
            [subject, "thing", name, format_value(value)]
            for subject, attributes in facts.items()
            for name, values in attributes.items()
            for value in values or [""]
        ]
    else:
        header = ["subject", "class", "maker", "mass", "opened"]
        rows = [
            [subject, "thing", *("|".join(map(format_value, attributes[name])) for name in header[2:])]
            for subject, attributes in facts.items()
        ]
    suffix, content = serialize_table(data.draw, header, rows)
    (path := tmp_path_factory.getbasetemp() / f"fuzzed{suffix}").write_bytes(content)
    messages = []
    try:
        catalogue = read_table_facts(path, notes=messages)
    except InputError as error:
        messages.append(str(error))
        if "Specify the format with" not in messages[-1]:
            raise
    if any("--decimal" in message or "--day-first" in message for message in messages):
        catalogue = read_table_facts(path, day_first=date_format.startswith("%d"), decimal=separators[1])
    assert {subject.name for subject in catalogue.subjects} == facts.keys()
    assert {
        (claim.subject, claim.attribute): [value.text for value in claim.values]
        for claim in catalogue.claims
        if claim.values
    } == {
        (subject, name): [str(value) for value in values]
        for subject, attributes in facts.items()
        for name, values in attributes.items()
        if values
    }


CODES = st.builds(
    str.format,
    st.sampled_from(
        [
            "{0}{1}",
            "{0}-{2}",
            "ISO {2}",
            "CA {1}",
            "0{2}",
            "{2}{0}",
            "{1}E{1}",
            "{1}-1{1}",
            "{2:05}-{1:04}",
            "{1}x{2}",
        ]
    ),
    st.sampled_from("ABCEFKMabcef"),
    st.integers(0, 99),
    st.integers(0, 99) | st.integers(0, 9999),
)
NUMBERS = st.builds(
    lambda digits, decimal_places: Decimal(digits).scaleb(-decimal_places),
    st.integers(-(10**14), 10**14),
    st.integers(0, 5),
)
DATES = st.dates(datetime.date(1901, 1, 1), datetime.date(2100, 1, 1))
TITLES = st.sampled_from(["x", "opened", "year", "length", "code"])


@build_fuzz_settings(150)
@given(TITLES, st.lists(CODES, min_size=1, max_size=3), st.data())
def test_code_is_never_changed_by_other_cells_of_its_column(tmp_path_factory, title, codes, data):
    other_cells = data.draw(st.lists(st.integers(1, 9999), max_size=9) | st.lists(DATES, max_size=9))
    path = tmp_path_factory.getbasetemp() / "codes.csv"
    _, values, _ = read_column(path, title, [*codes, *other_cells])
    assert values == [[str(cell)] for cell in (*codes, *other_cells)]


@build_fuzz_settings(100)
@given(
    st.lists(NUMBERS, min_size=3, max_size=5) | st.lists(DATES, min_size=3, max_size=5),
    st.sampled_from(["TBD", "--", "see notes", "A1", "12 or so?", "1999-01-02", "7", "[]"]),
    st.sampled_from(["", "[1]", " [a][12]"]),
)
def test_odd_cell_and_footnotes_change_no_other_value(tmp_path_factory, values, odd_cell, footnote):
    is_date = isinstance(values[0], datetime.date)
    cells = [f"{value:{'%d %b %Y' if is_date else ',f'}}{footnote}" for value in values]
    path = tmp_path_factory.getbasetemp() / "odd.csv"
    value_type, actual_values, _ = read_column(path, "x", [*cells, odd_cell])
    assert value_type == ("date" if is_date else "quantity")
    assert actual_values[:-1] == [[value.isoformat() if is_date else f"{value:f}"] for value in values]
    assert actual_values[-1] in ([], [odd_cell])


@build_fuzz_settings(45)
@given(st.sampled_from(WORKBOOK_SUFFIXES), NUMBERS, DATES, st.integers(0, 10**9 - 1))
def test_workbook_number_format_changes_no_value(tmp_path_factory, suffix, number, day, code):
    code_text = f"{code // 10_000:05}-{code % 10_000:04}"
    cells = [
        Formatted(float(number), "#,##0.0", f"{number:,.1f}"),
        Formatted(float(number), '0" kg"', f"{number:.0f} kg"),
        Formatted(float(number), "0;\\(0\\)", f"({-number:.0f})" if number < 0 else f"{number:.0f}"),
        Formatted(float(number / 100), "0%", f"{number:.0f}%"),
        Formatted(day, "m/d/yy", f"{day:%m/%d/%y}"),
        Formatted(code, "00000\\-0000", code_text),
    ]
    sheet = SheetSpec("facts", [["subject", "class", *"uvwxyz"], ["a", "c", *cells]])
    (path := tmp_path_factory.getbasetemp() / f"formats{suffix}").write_bytes(
        serialize_workbook(suffix, sheet)
    )
    digits = f"{number.normalize():f}"
    assert list(get_value_texts(read_table_facts(path)).values()) == [
        [text] for text in (digits, f"{digits} kg", digits, f"{digits} %", day.isoformat(), code_text)
    ]


NOISE_TOKENS = [
    *',;\t|"\n\r{}[]:\0\x1b\u200e\ufeff ',
    "1",
    "²",
    "1e999",
    "01/02/2024",
    "x",
    "qid",
    "axiom",
    "null",
    "\\ud800",
    "'",
    "[1]",
]
FILE_PREFIXES = [
    (".csv", "subject,class,date\na,b,"),
    (".tsv", "subject\tclass\t"),
    (".csv", "subject;class;attribute;value\na;b;"),
    (".jsonl", '{"subject": "a", "class": "b", "'),
    (".json", '[{"subject": "a", "class": "b", "x": '),
]


@build_fuzz_settings(150)
@given(
    st.sampled_from(FILE_PREFIXES),
    st.lists(st.sampled_from(NOISE_TOKENS), max_size=12).map("".join),
    st.sampled_from(["", '": 1}', "}]"]),
)
def test_read_facts_rejects_noise_or_returns_printable_text(tmp_path_factory, prefix, noise, suffix):
    (path := tmp_path_factory.getbasetemp() / f"noise{prefix[0]}").write_bytes(
        (prefix[1] + noise + suffix).encode()
    )
    with contextlib.suppress(InputError):
        catalogue = read_table_facts(path)
        texts = [record.name for record in (*catalogue.classes, *catalogue.attributes, *catalogue.subjects)]
        texts += [value.text for claim in catalogue.claims for value in claim.values]
        assert all(text.strip() and text.isprintable() for text in texts)
