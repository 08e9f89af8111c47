"""Names that contain quotes, markup, formulas and escape codes stay literal text in every output."""

import asyncio
import csv
import json
import shutil
from base64 import b64decode
from dataclasses import replace
from html import unescape
from pathlib import Path
from re import findall
from xml.etree import ElementTree

import pytest
from typer.testing import CliRunner

from mioe_curation import Workspace
from mioe_engine.presentation.modulation_tables import MODULATION_ANALYSES
from mioe_engine.presentation.study_tables import STUDY_ANALYSES
from mioe_ontologies.model import Value
from mioe_tui.cli.main import app
from mioe_tui.cli.output import console
from support.app_driver import run_app
from support.latex import assert_compiles
from support.synthetic_model import build_synthetic_catalogue, save_synthetic_model
from support.workspaces import read_exported_rows

UNSAFE_PREFIX = "=[/b]"
PRINTABLE_TEXT = UNSAFE_PREFIX + "<script>\"'$\\x{0}%s&#:ok:"
CONTROL_CHARACTERS = "\x1b\u202e"
UNSAFE_TEXT = PRINTABLE_TEXT + CONTROL_CHARACTERS
CLASS, ATTRIBUTE, VALUE = (f"{UNSAFE_TEXT} {word}" for word in ("bird", "colour", "value"))
SMALL_STUDY_FLAGS = "--layers 0 --max-templates 3 --dtype float32"


def build_unsafe_catalogue():
    """Prefix every name with `UNSAFE_TEXT`. The model reads only a name's last token, and "bird" stays a label."""

    def rename_record(record, **changes):
        return replace(
            record, class_name=CLASS if record.class_name == "bird" else record.class_name, **changes
        )

    catalogue = build_synthetic_catalogue()
    catalogue.classes[0] = replace(catalogue.classes[0], name=CLASS, labels=("bird",))
    catalogue.attributes = [rename_record(attribute, name=ATTRIBUTE) for attribute in catalogue.attributes]
    catalogue.templates = [
        replace(template, relation=ATTRIBUTE) if template.relation == "colour" else template
        for template in catalogue.templates
    ]
    # The added subject is a rock whose name ends in a bird's name, so the model misclassifies it.
    subjects = [*catalogue.subjects, replace(catalogue.subjects[-1], name="not Zab")]
    catalogue.subjects = [
        rename_record(subject, name=f"{UNSAFE_TEXT} {subject.name}") for subject in subjects
    ]
    catalogue.claims = [
        rename_record(
            claim,
            subject=f"{UNSAFE_TEXT} {claim.subject}",
            attribute=ATTRIBUTE,
            values=(*claim.values, Value(VALUE)),
        )
        for claim in catalogue.claims
    ]
    return catalogue


def write_sources(directory):
    directory.mkdir()
    for stem in ("=[red]", "second"):
        with (directory / f"{stem}.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(
                [
                    ["subject", "class", UNSAFE_TEXT],
                    [UNSAFE_TEXT, f"{UNSAFE_TEXT} table", f"{UNSAFE_TEXT} {stem}"],
                ]
            )
    label = "<http://www.w3.org/2000/01/rdf-schema#label> " + json.dumps(f"{UNSAFE_TEXT} graph")
    (directory / "graph.ttl").write_text(
        f"<urn:x:C> a <http://www.w3.org/2002/07/owl#Class> ; {label} . <urn:x:p> {label} ."
        f"<urn:x:one> a <urn:x:C> ; {label} ; <urn:x:p> {json.dumps(UNSAFE_TEXT)} ."
    )
    (directory / "page.wikitext").write_text(
        f"{{{{Infobox odd\x1b\n| name = {UNSAFE_PREFIX}{CONTROL_CHARACTERS}\n}}}}", "utf-8"
    )


@pytest.fixture(scope="module")
def run_cli(tmp_path_factory):
    """A function that runs a command and asserts that its output has no control characters.

    Its workspace has a study, a modulation, imported files and an adopted class.
    """
    directory = tmp_path_factory.mktemp("unsafe_names")

    def run_command(command, *arguments):
        result = CliRunner().invoke(app, ["-w", "ws", *command.split(), *arguments], catch_exceptions=False)
        assert result.exit_code == 0 or command == "check", result.output
        assert not set(CONTROL_CHARACTERS) & set(result.output), command
        return result.stdout

    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.chdir(directory)
        monkeypatch.setattr(type(console.stdout), "width", 500)
        Workspace.create_from_catalogue("ws", build_unsafe_catalogue())
        save_synthetic_model(directory / "model")
        Path("study.toml").write_text("max_prompt_tokens = 200\nmodel = 'model'\n")
        run_command(
            f"run study.toml {SMALL_STUDY_FLAGS} --method means --controls none --validation-pairs 0 --test-pairs 48"
        )
        run_command(
            f"modulate study.toml {SMALL_STUDY_FLAGS} --concept all --direction means --alphas 2 "
            "--prompts 3 --iso-prompts 1"
        )
        write_sources(directory / "sources")
        run_command("import sources")
        assert PRINTABLE_TEXT in run_command("adopt urn:x:C")
        yield run_command


def collect_strings(document):
    if isinstance(document, dict):
        document = [*document, *document.values()]
    if isinstance(document, list):
        return [string for item in document for string in collect_strings(item)]
    return [document] if isinstance(document, str) else []


@pytest.mark.parametrize(
    "command",
    [
        *("classes", "subjects", "facts", "conflicts", "history 1", "check"),
        *(
            "ontology classes",
            "ontology show urn:x:C",
            "templates list fish",
            "infobox sources/page.wikitext",
        ),
        *(f"results {flags}" for flags in ("--by class", "--by pair", "--examples", "--accuracy --by class")),
        *(f"analyse {name}" for name in ("confusions", "roles", "pairs --minimum 1", "attributes")),
        *(
            f"modulations latest --show {view}"
            for view in ("curves", "thresholds", "examples", "similarities")
        ),
    ],
)
def test_listing_prints_names_literally(run_cli, command):
    # Some commands truncate or quote names, and wikitext has its own markup.
    expected = (
        UNSAFE_PREFIX
        if command.split()[0] in ("check", "infobox") or "confusions" in command
        else PRINTABLE_TEXT
    )
    assert expected in run_cli(command)
    assert any(expected in string for string in collect_strings(json.loads(run_cli(command, "--json"))))


def test_remaining_commands_print_no_control_characters(run_cli):
    commands = [f"analyse {name}" for name in STUDY_ANALYSES if name != "difference"]
    commands += [f"modulations latest --show {view}" for view in MODULATION_ANALYSES]
    commands += [
        "studies",
        "modulations",
        "modulations latest",
        "ontology list",
        "resolve 1 --exclude",
        "undo",
    ]
    assert all(map(run_cli, commands))


def test_exports_preserve_every_character(run_cli):
    run_cli("export splits")
    rows = [row for row in read_exported_rows(Path("splits")) if row["classes"] == [CLASS]]
    assert (
        {row["prompt"][slice(*row["span"])] for row in rows}
        == {row["subject"] for row in rows}
        >= {f"{UNSAFE_TEXT} Zab"}
    )
    assert all(VALUE in row["answers"] for row in rows if row["relation"] == ATTRIBUTE)
    assert not {"<script>", *CONTROL_CHARACTERS} & {
        *findall(f"<script>|[{CONTROL_CHARACTERS}]", Path("splits/README.md").read_text("utf-8"))
    }

    run_cli("export pairs --study", json.loads(run_cli("studies --json"))[0]["id"])
    assert {CLASS, ATTRIBUTE, VALUE, f"{UNSAFE_TEXT} Zab"} <= set(
        collect_strings(read_exported_rows(Path("pairs")))
    )


@pytest.fixture(scope="module")
def report_directory(run_cli):
    run_cli("report report")
    return Path("report")


def test_report_escapes_scripts_formulas_and_figure_text(report_directory):
    page = (report_directory / "index.html").read_text("utf-8")
    assert "<script" not in page
    assert rf"{PRINTABLE_TEXT}\x1b\u202e bird" in unescape(page)
    assert not set(CONTROL_CHARACTERS) & set(page)
    svg_images = [b64decode(encoded) for encoded in findall('svg.xml;base64,([^"]+)', page)]
    assert any(UNSAFE_PREFIX.encode() in svg for svg in svg_images)
    assert not any(
        node.tag.endswith("script") for svg in svg_images for node in ElementTree.fromstring(svg).iter()
    )

    lines = [
        line
        for path in report_directory.glob("tables/*.csv")
        for line in path.read_text("utf-8-sig").splitlines()
    ]
    cells = [cell for row in csv.reader(lines) for cell in row]
    assert any(cell.startswith(f"'{PRINTABLE_TEXT}") for cell in cells)
    assert not any(cell.startswith("=") or set(CONTROL_CHARACTERS) & set(cell) for cell in cells)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_report_latex_compiles(report_directory):
    assert "{[}/b{]}" in (report_directory / "tables" / "confusions.tex").read_text("utf-8")
    assert_compiles(report_directory, "report")


def test_app_renders_names_literally(run_cli):
    async def capture_screens():
        screen_texts = {}
        async with run_app(Path("ws").resolve(), (160, 40)) as driver:

            async def capture_screen(name, *keys):
                await driver.press_keys(*keys)
                screen_texts[name] = driver.text

            await driver.wait_for_text(UNSAFE_PREFIX)
            await capture_screen("subjects", "down", "enter")
            await capture_screen("facts", "enter")
            await capture_screen("evidence", "enter")
            await capture_screen("review", "escape", "2")
            await driver.press_keys("4")
            await driver.wait_for_text("Leaderboard", "means")
            await capture_screen("examples", "enter")
            await driver.press_keys("escape")
            for view in list(driver.app.screen.views.values())[1:]:
                await capture_screen(view.spec.title, "tab")
        return screen_texts

    screen_texts = asyncio.run(capture_screens())
    assert not set(CONTROL_CHARACTERS) & set("".join(screen_texts.values()))
    expected_screens = {
        "subjects",
        "facts",
        "evidence",
        "review",
        "examples",
        "Roles",
        "Heat map",
        "Attributes",
        "Filter",
    }
    expected_screens |= {"Confusions", "Curves", "Thresholds", "Probes", "Taxonomy"}
    assert {name for name, text in screen_texts.items() if UNSAFE_PREFIX in text} >= expected_screens
