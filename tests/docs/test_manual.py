"""Check the manual's links, commands, study files and Python examples against the code."""

import ast
import re
import runpy
import shlex
import tomllib
from dataclasses import dataclass
from itertools import dropwhile, groupby
from pathlib import Path
from unittest.mock import patch
from urllib.parse import unquote

import pytest
import typer
from markdown_it import MarkdownIt
from typer.testing import CliRunner

from mioe_engine import Study, load_study
from mioe_engine.config.presets import PRESETS
from mioe_engine.config.study import Sweep
from mioe_engine.methods import METHODS
from mioe_engine.modulation import Modulation
from mioe_engine.presentation.study_tables import STUDY_ANALYSES
from mioe_tui.cli.main import app
from support.doc_fixtures import build_example_catalogue, save_example_model
from support.paths import PROJECT_ROOT

DOCS_DIRECTORY = PROJECT_ROOT / "docs"
README_PAGE = PROJECT_ROOT / "README.md"
CONFIGURATION_PAGE = DOCS_DIRECTORY / "reference" / "configuration.md"
PAGES = [README_PAGE, PROJECT_ROOT / "CHANGELOG.md", *sorted(DOCS_DIRECTORY.rglob("*.md"))]

EXECUTED_LANGUAGES = {
    "tutorial.md": {"sh", "python"},
    "guides/results.md": {"sh", "python"},
    "guides/studies.md": {"python"},
    "guides/modulation.md": {"python"},
    "guides/curation.md": {"python"},
}
"""By page, in execution order. Other blocks are slow, or need input files or a network.

tests/engine/interop/test_pyvene_export.py runs the blocks of guides/extending.md.
"""

REPOSITORY_PATH_PATTERN = re.compile(r"(benchmarks|docs|studies|tests|\.ci)/")

parametrize_pages = pytest.mark.parametrize(
    "page", PAGES, ids=lambda page: str(page.relative_to(PROJECT_ROOT))
)


@dataclass(frozen=True)
class CodeBlock:
    language: str
    code: str
    filename: str | None
    """The name in a preceding "Save ... as `name`:" sentence, if any."""


def parse_page(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def list_inline_tokens(page, *token_types):
    return [
        child for token in parse_page(page) for child in token.children or () if child.type in token_types
    ]


def list_code_blocks(page, *languages):
    tokens = parse_page(page)
    return [
        CodeBlock(token.info, token.content, match and match[1])
        for index, token in enumerate(tokens)
        if token.type == "fence" and (not languages or token.info in languages)
        for match in [re.search(r"(?s)\bSave\b.* as `([\w.]+)`:$", tokens[index - 2].content)]
    ]


def parse_shell_commands(code):
    """Yield the argument list of each command in `code`, without leading variable assignments."""
    for line in code.replace("\\\n", " ").splitlines():
        for is_operator, words in groupby(shlex.split(line, comments=True), {"&&", "|", ">"}.__contains__):
            if not is_operator and (arguments := list(dropwhile(re.compile("[A-Z_]+=").match, words))):
                yield arguments


def list_anchors(page):
    tokens = parse_page(page)
    titles = (tokens[index + 1].content for index, token in enumerate(tokens) if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def list_relative_links(page):
    """Return the path and the anchor of each relative link or image on `page`."""
    urls = (
        unquote(token.attrs.get("href") or token.attrs["src"])
        for token in list_inline_tokens(page, "link_open", "image")
    )
    return [url.partition("#")[::2] for url in urls if "://" not in url]


def parse_documented_defaults(heading):
    """Return the second cell of each table row under `heading` of the configuration page, by key."""
    section = CONFIGURATION_PAGE.read_text("utf-8").split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return {
        key: default
        for keys, default in re.findall(r"(?m)^\| (`.*?) \| (.*?) \|", section)
        for key in re.findall(r"`(\w+)`", keys)
    }


@pytest.fixture(scope="module")
def root_command():
    """The real command tree, with callbacks that only validate the study settings and the analysis name."""

    def validate_study(**flags):
        load_study(**{key: value for key, value in flags.items() if key in Study.model_fields})

    def validate_analysis(name, **_):
        assert name in STUDY_ANALYSES

    def replace_callbacks(command):
        validators = {"run": validate_study, "analyse": validate_analysis}
        command.callback = validators.get(command.name, lambda **_: None)
        if hasattr(command, "list_commands"):
            for name in command.list_commands(None):
                replace_callbacks(command.get_command(None, name))
        return command

    return replace_callbacks(typer.main.get_command(app))


@parametrize_pages
def test_relative_links_resolve(page):
    for path, anchor in list_relative_links(page):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in list_anchors(target), f"{path}#{anchor}"


def test_readme_links_to_every_page():
    linked_pages = {PROJECT_ROOT / path for path, _ in list_relative_links(README_PAGE)}
    assert linked_pages >= set(PAGES) - {README_PAGE}


@parametrize_pages
def test_shell_commands_parse(page, root_command):
    for block in list_code_blocks(page, "sh"):
        for arguments in parse_shell_commands(block.code):
            if Path(arguments[0]).name == "mioe":
                root_command.main(arguments[1:], "mioe", standalone_mode=False)
            for path in filter(REPOSITORY_PATH_PATTERN.match, arguments):
                assert (PROJECT_ROOT / path).exists(), path


@parametrize_pages
def test_inline_commands_use_existing_flags(page, root_command):
    for token in list_inline_tokens(page, "code_inline"):
        if not token.content.startswith("mioe "):
            continue
        command, arguments = root_command, token.content.split()[1:]
        while arguments and hasattr(command, "commands") and re.match("[a-z]", arguments[0]):
            command = command.commands[arguments.pop(0)]
        valid_flags = {"--help", *(flag for parameter in command.params for flag in parameter.opts)}
        assert set(re.findall(r"(?<![\w-])--[\w-]+", " ".join(arguments))) <= valid_flags, token.content


@parametrize_pages
def test_inline_repository_paths_exist(page):
    for token in list_inline_tokens(page, "code_inline"):
        # An inline `studies/` path may be relative to a workspace.
        for path in re.findall(r"(?<!\S)(?:benchmarks|docs|tests|\.ci|db|mioe_\w+)/\S*", token.content):
            assert (PROJECT_ROOT / path).exists(), path


@parametrize_pages
def test_study_files_load(page, tmp_path):
    for block in list_code_blocks(page, "toml"):
        (tmp_path / "study.toml").write_text(block.code, "utf-8")
        load_study(tmp_path / "study.toml")


@parametrize_pages
def test_python_imports_resolve(page):
    for block in list_code_blocks(page, "python"):
        imports = [
            node for node in ast.parse(block.code).body if isinstance(node, ast.Import | ast.ImportFrom)
        ]
        exec(compile(ast.Module(imports, []), page.name, "exec"), {})


def test_generated_references_are_current():
    render_pages = runpy.run_path(str(DOCS_DIRECTORY / "generate_reference.py"))["render_pages"]
    for page, expected_text in render_pages().items():
        assert page.read_text("utf-8") == expected_text, "Run `python docs/generate_reference.py`."


@pytest.mark.parametrize(
    ("heading", "config_type", "required_values"),
    [("Study", Study, {}), ("Additional grids", Sweep, {}), ("Modulation", Modulation, {"concept": "all"})],
)
def test_configuration_page_matches_fields(heading, config_type, required_values):
    documented_defaults = parse_documented_defaults(heading)
    assert documented_defaults.keys() == config_type.model_fields.keys()
    default_config = config_type(**required_values)
    for key, default_text in documented_defaults.items():
        if match := re.fullmatch("`(.*)`", default_text):
            config = config_type(**required_values, **tomllib.loads(f"{key} = {match[1]}"))
            assert getattr(config, key) == getattr(default_config, key), key
        else:
            assert key in required_values or getattr(default_config, key) is None, key


def test_configuration_page_lists_environment_variables():
    source_paths = [
        path for pattern in ("mioe_*/**/*.py", "*/mioe_*/**/*.py") for path in PROJECT_ROOT.glob(pattern)
    ]
    source_text = "".join(path.read_text("utf-8") for path in source_paths)
    documented_names = {
        name for name in parse_documented_defaults("Environment variables") if name.startswith("MIOE_")
    }
    assert documented_names == set(re.findall(r'"(MIOE_\w+)"', source_text))


def test_examples_run_in_one_workspace(tmp_path, monkeypatch):
    """Run the examples verbatim, with a synthetic model and catalogue and with reduced defaults."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("mioe_ontologies.catalogue.load_catalogue", lambda folder: build_example_catalogue())
    sizes = {"steps": 2, "train_pairs": 64, "validation_pairs": 8, "test_pairs": 8, "max_templates": 3}
    monkeypatch.setitem(PRESETS, "quick", sizes | {"model": "HuggingFaceTB/SmolLM2-135M", "dtype": "float32"})
    save_example_model(tmp_path / "HuggingFaceTB/SmolLM2-135M")
    outputs = {}
    with patch.dict(METHODS):
        for page_name, languages in EXECUTED_LANGUAGES.items():
            namespace = {"__name__": "__main__"}
            for block in list_code_blocks(DOCS_DIRECTORY / page_name):
                if block.filename:
                    Path(block.filename).write_text(block.code, "utf-8")
                elif block.language not in languages:
                    continue
                elif block.language == "python":
                    exec(compile(block.code, page_name, "exec"), namespace)
                else:
                    for arguments in parse_shell_commands(block.code):
                        result = CliRunner().invoke(app, arguments[1:], catch_exceptions=False)
                        assert result.exit_code == 0, f"{page_name}: {arguments}\n{result.output}"
                        outputs.setdefault(" ".join(arguments[1:]), result.stdout)

    assert re.findall(r"\d+  (\w+): ", outputs["conflicts"]) == ["Stromboli"]
    assert outputs["facts --class volcano"].count("agreed") == 3
    assert "volcano" in outputs["analyse confusions"]
    # The synthetic model never outputs "volcano", so no prompt of that class passes the filter.
    assert "No pair has" in outputs["results --examples --classes volcano"]
    assert "doubled" in Path("paper/tables/scores.tex").read_text("utf-8")
