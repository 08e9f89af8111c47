"""Escaping and pagination in the CSV and LaTeX renderers."""

import csv
import io
import re
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mioe_engine.presentation.table_spec import ColumnSpec
from mioe_engine.report.document import CsvFile, Table
from mioe_engine.report.renderers.csv import render_csv
from mioe_engine.report.renderers.latex import render_latex_table
from mioe_engine.report.renderers.latex_escape import TRANSLITERATION_MACRO, escape_latex
from support.latex import assert_compiles


def render_csv_text(row):
    return render_csv(CsvFile("table", "", [row])).decode("utf-8-sig")


@given(st.text(st.sampled_from('=+-@;,"\t\r\n a1＝') | st.characters(codec="utf-8")), st.sampled_from(",;\t"))
def test_render_csv_escapes_formulas_for_any_delimiter(text, delimiter):
    rows = csv.reader(io.StringIO(render_csv_text({"name": text})), delimiter=delimiter)
    assert not any(cell.lstrip().startswith(tuple("=+-@＝")) for row in rows for cell in row)


def test_render_csv_preserves_numbers_and_plain_text():
    row = {"gap": -0.123456789, "name": "Guinea-Bissau, 東京", "none": None}
    assert render_csv_text(row).splitlines()[1] == '-0.123456789,"Guinea-Bissau, 東京",'


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r"50% \input{x}", r"50\% \ensuremath{\backslash}input\{x\}"),
        ("a--b", "a-{}-{}b"),
        ("Straße, Sa\u0303o", r"Stra{\ss}e, S\~{a}o"),
        ("город 東京", r"\mioetext{город}{gorod} \mioetext{東京}{DongJing}"),
        ("α, αρχη", r"\ensuremath{\alpha}, \mioetext{αρχη}{archi}"),
    ],
)
def test_escape_latex_translates_special_characters(text, expected):
    assert escape_latex(text) == expected


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_escape_latex_output_compiles_for_any_character(tmp_path):
    code_points = [*range(0x500), *range(0x1E00, 0x2200, 3), *range(0xE000, 0x1FA00, 97)]
    lines = [
        rf"\textbf{{{latex}}} \texttt{{{latex}}} \textit{{{latex}}}"
        for latex in map(escape_latex, map(chr, code_points))
    ]
    preamble = [r"\documentclass{article}", TRANSLITERATION_MACRO, r"\begin{document}"]
    (tmp_path / "all.tex").write_text("\n\n".join([*preamble, *lines, r"\end{document}"]), encoding="utf-8")
    assert_compiles(tmp_path, "all")
    assert "Missing character" not in (tmp_path / "all.log").read_text(errors="replace")


def test_render_latex_table_repeats_headers_and_keeps_rows_across_pages():
    rows = [{"group": "first" if index < 70 else "second", "index": index} for index in range(130)]
    table = Table("table", "Title", "", [ColumnSpec("index", "Number", "count")], rows, "group")
    pages = render_latex_table("table", table).split(r"\begin{table}")[1:]
    assert [re.findall(r"\\textit{(\w+)}", page) for page in pages] == [
        ["first"],
        ["first", "second"],
        ["second"],
    ]
    assert all("Number" in page for page in pages)
    assert re.findall(r"^(\d+) \\\\$", "".join(pages), re.MULTILINE) == list(map(str, range(130)))
