"""One complete report, of a study whose names contain markup, read back from its HTML, LaTeX, CSV and PDF files."""

import csv
import shutil
import subprocess
import warnings
from base64 import b64decode
from html.parser import HTMLParser

import pytest

from mioe_engine.modulation import open_modulation
from mioe_engine.modulation.store import read_modulation_table, write_modulation
from mioe_engine.report import write_report
from mioe_ontologies.dataset import DatasetClass
from support.simulated_study import AXIOM, build_varied_rates, create_simulated_study

CLASS_NAMES = [
    "c0",
    "<script>alert(1)</script>",
    r"$\frac{a$ 50% #1 & \end{table}_^~",
    '=HYPERLINK("x")',
    "[東京] город",
    "São Tomé\x1b",
]
MODEL_NAME = "<b>lab_#1/Qwen3-8B"


class PageParser(HTMLParser):
    """Collects the tags, the text, and the table cells of each `figure` element by its id."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.rows_by_id, self.text, self._rows, self._is_in_cell = [], {}, "", [], False
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, attributes := dict(attributes)))
        if tag == "figure":
            self._rows = self.rows_by_id[attributes["id"]] = []
        elif tag == "tr":
            self._rows.append([])
        elif tag == "td":
            self._rows[-1].append("")
            self._is_in_cell = True

    def handle_endtag(self, tag):
        self._is_in_cell &= tag != "td"

    def handle_data(self, data):
        self.text += data
        if self._is_in_cell:
            self._rows[-1][-1] += data

    def get_rows(self, table_name):
        return [row for row in self.rows_by_id[f"table-{table_name}"] if row]


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    classes = [
        DatasetClass(axiom=AXIOM, name=name, labels=[f"kind{index}x"])
        for index, name in enumerate(CLASS_NAMES)
    ]
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr("support.simulated_study.build_dataset_classes", lambda size: classes)
        return create_simulated_study(
            tmp_path_factory.mktemp("study") / "abc123", build_varied_rates(), model=MODEL_NAME
        )


@pytest.fixture(scope="module")
def modulation(sample_modulation, tmp_path_factory):
    """The sample modulation, with its concept duplicated under two of `CLASS_NAMES`, and probes at two layers."""
    record, (concept,) = sample_modulation.record, sample_modulation.record.concepts
    concept_names = CLASS_NAMES[2::2]
    tables = {
        name: read_modulation_table(sample_modulation.path, name)
        for name in ("traces", "probes", "similarities")
    }
    tables["traces"] = [row | {"concept": name} for name in concept_names for row in tables["traces"]]
    tables["probes"] = [row | {"layer": layer} for layer in (0, 1) for row in tables["probes"]]
    concepts = [concept.model_copy(update={"concept": name}) for name in concept_names]
    modulation_directory = tmp_path_factory.mktemp("modulation")
    write_modulation(modulation_directory, record.model_copy(update={"concepts": concepts}), tables, {})
    return open_modulation(modulation_directory)


@pytest.fixture(scope="module")
def report_directory(study, modulation, tmp_path_factory):
    # matplotlib reports a missing glyph or a failed layout only as a warning.
    with warnings.catch_warnings(action="error", category=UserWarning):
        return write_report(tmp_path_factory.mktemp("report"), study, modulation).parent


@pytest.fixture(scope="module")
def page(report_directory):
    return PageParser(report_directory / "index.html")


def test_page_has_table_or_figure_for_every_analysis(page):
    table_names = """scores paper against-paper against-controls windows classes-instance_of role-rankings reciprocal
    names shared-values attributes training-pairs best-by-disentangle best-by-cause configurations accuracy provenance
    settings modulation-effects-by-class modulation-thresholds-by-class modulation-probes modulation-taxonomy"""
    figure_names = """scores against-paper layers plane classes reciprocal losses training-pairs modulation-curves
    modulation-class-curves modulation-taxonomy"""
    assert all(page.get_rows(name) for name in table_names.split())
    assert page.rows_by_id.keys() >= {f"figure-{name}-instance_of" for name in figure_names.split()}
    assert page.rows_by_id.keys() >= {"figure-modulation-thresholds", "figure-modulation-probes"}


def test_page_embeds_figures_without_scripts(page, report_directory):
    assert {tag for tag, _ in page.tags}.isdisjoint({"script", "iframe", "object"})
    data_urls = [attributes["src"].partition(",") for _, attributes in page.tags if "src" in attributes]
    assert len(data_urls) == len(list(report_directory.glob("figures/*.pdf"))) > 0
    assert all(
        header.startswith("data:image/svg") and b"<svg" in b64decode(data) for header, _, data in data_urls
    )


def test_page_links_to_every_file(page, report_directory):
    links = {attributes["href"] for tag, attributes in page.tags if tag == "a"}
    anchors = {"#" + attributes["id"] for _, attributes in page.tags if "id" in attributes}
    assert links - anchors == {
        path.relative_to(report_directory).as_posix() for path in report_directory.glob("*/*")
    }


def test_score_table_matches_summary_in_every_format(study, page, report_directory):
    (expected,) = study.summary(trials=["instance_of.mdas.L12-15.k4"], settings=["entity"])
    value, low, high = (f"{expected[key]:.3f}".lstrip("0") for key in ("cause", "cause_low", "cause_high"))
    (html_row,) = [row for row in page.get_rows("scores") if row[:2] == ["mdas", "12–15"]]
    assert html_row[2:6] == ["4", "3", "3,200", f"{value} [{low}, {high}]"]
    latex = (report_directory / "tables/scores.tex").read_text(encoding="utf-8")
    value_line, interval_line = latex.partition("mdas & 12--{}15 & 4 & 3 & 3,200 & ")[2].splitlines()[:2]
    assert value_line.startswith(value)
    assert interval_line.split(" & ")[5] == rf"{{\scriptsize {{[}}{low}, {high}{{]}}}}"
    (csv_row,) = [
        row for row in read_csv(report_directory / "tables/scores.csv") if row["trial"] == expected["trial"]
    ]
    keys = ("cause", "cause_low", "iso_high", "disentangle_sd", "iso_examples")
    assert [float(csv_row[f"entity_{key}"]) for key in keys] == [expected[key] for key in keys]


def test_score_table_lists_selected_configurations_then_controls(page):
    assert [row[:2] for row in page.get_rows("scores")] == [
        *(["das", "12"], ["mdas", "8"], ["mdas", "12–15"], ["mdas_means", "8"], ["means", "8"]),
        *(["none", "8"], ["full", "8"], ["full", "12"]),
        *(["mdas, permuted_labels", "8"], ["mdas, held_out_classes", "8"]),
    ]


def test_paper_table_marks_dataset_and_leaves_missing_method_empty(page, report_directory):
    assert ["sae", "1", "", "", "", "13", ".412", ".371"] in page.get_rows("paper")
    assert "Paper (a different dataset)" in page.text
    sae_row = read_csv(report_directory / "tables/paper.csv")[0]
    assert [sae_row[key] for key in ("entity_disentangle", "paper_entity", "paper_dataset")] == [
        "",
        "0.412",
        "different",
    ]


def test_names_with_markup_are_escaped_in_html_and_csv(page, report_directory):
    expected_names = {name.replace("\x1b", r"\x1b") for name in CLASS_NAMES}
    assert {row[0] for row in page.get_rows("classes-instance_of")} == expected_names
    assert MODEL_NAME in page.text
    csv_names = {row["class"] for row in read_csv(report_directory / "tables/classes-instance_of.csv")}
    assert csv_names == {"'" + name if name.startswith("=") else name for name in expected_names}


def test_provenance_section_lists_hashes_and_settings(study, page):
    assert ["dataset hash", study.record.dataset_hash] in page.get_rows("provenance")
    assert ["revision", study.record.model.revision] in page.get_rows("provenance")
    assert [row[0] for row in page.get_rows("settings")] == list(study.record.settings)


def test_threshold_csv_matches_modulation_results(modulation, report_directory):
    rows = read_csv(report_directory / "tables/modulation-thresholds-by-class.csv")
    assert [(row["direction"], row["predicted"], row["observed"]) for row in rows] == [
        (row["direction"], *("" if row[key] is None else str(row[key]) for key in ("predicted", "observed")))
        for row in modulation.thresholds()
    ]


def test_pdf_figures_embed_truetype_fonts(report_directory):
    pdfs = [path.read_bytes() for path in report_directory.glob("figures/*.pdf")]
    assert pdfs
    assert all(b"/CIDFontType2" in pdf for pdf in pdfs)
    assert not any(b"/Type3" in pdf for pdf in pdfs)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_latex_compiles_as_report_and_in_two_column_paper(report_directory, tmp_path):
    directory = shutil.copytree(report_directory, tmp_path / "copy")
    tables = "".join(
        rf"{{\input{{tables/{path.name}}}}}\clearpage" for path in directory.glob("tables/*.tex")
    )
    (directory / "paper.tex").write_text(
        r"\documentclass[twocolumn]{article}\usepackage{booktabs,graphicx}"
        rf"\begin{{document}}\listoftables{tables}\end{{document}}"
    )
    for document_name in ("report", "paper"):
        command = [
            "pdflatex",
            "-interaction=nonstopmode",
            "-halt-on-error",
            "-no-shell-escape",
            document_name,
        ]
        process = subprocess.run(command, cwd=directory, capture_output=True, text=True, errors="replace")
        assert process.returncode == 0, process.stdout[-2000:]
    log = (directory / "report.log").read_text(errors="replace")
    assert "Missing character" not in log
    assert "Overfull" not in log
