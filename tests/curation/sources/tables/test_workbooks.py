import datetime

import pytest

from mioe_curation.importing import import_paths
from mioe_ontologies.errors import InputError
from support.tables import (
    WORKBOOK_SUFFIXES,
    Formatted,
    SheetSpec,
    get_value_texts,
    read_table_facts,
    serialize_workbook,
)

pytestmark = pytest.mark.parametrize("suffix", WORKBOOK_SUFFIXES)

ACCOUNTING_FORMAT = '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)'
DAY = datetime.date(2019, 11, 23)
EXPECTED_BY_CELL = {
    Formatted(45, '0"%"', "45%"): "45 %",
    Formatted(45, "0\\%", "45%"): "45 %",
    Formatted(0.07, "0%", "7%"): "7 %",
    Formatted(0.3, '0.0" % gradient"', "0.3 % gradient"): "0.3 % gradient",
    Formatted(12.25, '0.0" km"', "12,3 km"): "12.25 km",
    Formatted(1500, '#,##0" m2"', "1,500 m2"): "1500 m2",
    Formatted(-3.5, 'General" °C"', "-3.5 °C"): "-3.5 °C",
    Formatted(1234.5, "#,##0.00", "1.234,50"): "1234.5",
    Formatted(1234567, "#\\ ###\\ ##0", "1 234 567"): "1234567",
    Formatted(0.004, "0.00", "0.00"): "0.004",
    Formatted(0.00001, "0.00E+00", "1.00E-05"): "0.00001",
    Formatted(0.000012, '0.0E+00" g"', "1.2e-05 g"): "0.000012 g",
    Formatted(2.5, "# ?/?", "2 1/2"): "2.5",
    Formatted(9.5, "#,##0.00\\ [$€-407]", "9,50 €"): "9.5 €",
    Formatted(-20, ACCOUNTING_FORMAT, "$(20.00)"): "-20 $",
    Formatted(0, '#,##0;\\-#,##0;"-"', "-"): "0",
    Formatted(7_800_000, '0.0,,"M"', "7.8M"): "7.8 million",
    Formatted(4200, '[>=1000]0.0," km";0" m"', "4.2 km"): "4.2 km",
    Formatted(420, '[>=1000]0.0," km";0" m"', "420 m"): "420 m",
    Formatted(1, '"yes";;"no"', "yes"): "yes",
    Formatted(501, "00000", "00501"): "00501",
    Formatted(5011234, "00000\\-0000", "00501-1234"): "00501-1234",
    Formatted(2125550123, "\\(000\\)\\ 000\\-0000", "(212) 555-0123"): "(212) 555-0123",
    Formatted(7, '"C"0', "C7"): "C7",
    Formatted(DAY, "dd/mm/yy", "23/11/19"): "2019-11-23",
    Formatted(DAY, "dddd, mmmm d, yyyy", "Saturday, November 23, 2019"): "2019-11-23",
    Formatted(DAY, "mmm-yy", "Nov-19"): "2019-11",
    Formatted(DAY, "yyyy", "2019"): "2019",
    Formatted(DAY, "d-mmm", "23-Nov"): "23 November",
    Formatted(DAY, "mm/dd", "11/23"): "23 November",
    Formatted(DAY, "mmmm", "November"): "November",
    Formatted(datetime.datetime(2019, 11, 23, 8, 5), "yyyy-mm-dd hh:mm", "2019-11-23 08:05"): "2019-11-23",
    Formatted(datetime.datetime(2019, 11, 23, 8, 5), "h:mm", "8:05"): "8:05",
    Formatted(datetime.time(14, 30), "hh:mm:ss", "14:30:00"): "14:30:00",
    Formatted(datetime.timedelta(hours=50, minutes=7), "[h]:mm", "50:07"): "50:07",
    Formatted(datetime.timedelta(minutes=3, seconds=43.13), "m:ss.00", "3:43.13"): "3:43.13",
    Formatted(True, "General", "TRUE"): "true",
}


def read_sheet(write_file, suffix, rows, *merged_ranges, **options):
    content = serialize_workbook(suffix, SheetSpec("facts", rows, list(merged_ranges)))
    return get_value_texts(read_table_facts(write_file(f"t{suffix}", content), **options))


def test_workbook_applies_number_formats(write_file, suffix):
    titles = [f"x{index}" for index in range(len(EXPECTED_BY_CELL))]
    values = read_sheet(write_file, suffix, [["subject", "class", *titles], ["a", "c", *EXPECTED_BY_CELL]])
    assert dict(zip(EXPECTED_BY_CELL, values.values(), strict=True)) == {
        cell: [text] for cell, text in EXPECTED_BY_CELL.items()
    }


def test_workbook_repeats_merged_block_in_every_cell(write_file, suffix):
    rows = [["subject", "class", "maker", "seller"], ["a", "c", "Acme"], ["b"]]
    assert read_sheet(write_file, suffix, rows, "B2:B3", "C2:D3") == {
        ("c", subject, attribute): ["Acme"] for subject in "ab" for attribute in ("maker", "seller")
    }


def test_workbook_skips_merged_captions_and_totals(write_file, suffix):
    rows = [["Name"], ["name", "class", "mass"], ["a", "c", 5], ["Total", None, 5], ["Weighed in May"]]
    notes = []
    values = read_sheet(write_file, suffix, rows, "A1:C1", "A4:B4", "A5:C5", notes=notes, class_name="d")
    assert values == {("c", "a", "mass"): ["5"]}
    assert [note.rpartition(": ")[2] for note in notes] == ["Name", "Total", "Weighed in May"]


def test_workbook_reads_lower_row_of_two_level_header(write_file, suffix):
    rows = [["subject", None, "class", "Size"], [None, None, None, "height", "width"], ["a", None, "c", 1, 2]]
    assert read_sheet(write_file, suffix, rows, "A1:B2", "C1:C2", "D1:E1", "A3:B3") == {
        ("c", "a", "height"): ["1"],
        ("c", "a", "width"): ["2"],
    }


def test_import_reports_each_skipped_sheet(empty_workspace, write_file, suffix):
    content = serialize_workbook(
        suffix,
        SheetSpec("winds", [["subject", "class"], ["Bora", "wind"]]),
        SheetSpec("empty", []),
        SheetSpec("draft", [["subject", "class"], ["Loo", "wind"]], is_hidden=True),
        SheetSpec("tools", [["tool", "class"], ["Adze", "tool"]]),
        SheetSpec("trees", [["name", "type"], ["Oak", "tree"]]),
    )
    report = import_paths(empty_workspace, [write_file(f"t{suffix}", content)])
    assert {subject.name for subject in empty_workspace.load_catalogue().subjects} == {"Bora", "Oak"}
    assert [note.partition("sheet ")[2].partition(", because")[0] for note in report.notes] == [
        "draft: skipped",
        "tools: skipped",
    ]


def test_workbook_truncated_file_raises_input_error(write_file, suffix):
    content = serialize_workbook(suffix, SheetSpec("facts", [["subject", "class"], ["a", "c"]]))
    with pytest.raises(InputError, match=rf"t\{suffix} is not an {suffix[1:].upper()} workbook"):
        read_table_facts(write_file(f"t{suffix}", content[: len(content) // 8]))
