import pkgutil
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from mioe_tui.cli import commands
from mioe_tui.cli.lazy_group import COMMAND_SUMMARIES, load_commands
from mioe_tui.cli.main import app


def list_imported_modules(*argument_lists):
    """Run `mioe` with each of `argument_lists` in one new process, and return the names in its `sys.modules`."""
    script = f"""
import sys
from mioe_tui.cli.main import app
for arguments in {argument_lists!r}:
    app(arguments, standalone_mode=False)
print(*sys.modules, file=sys.stderr)
"""
    return set(
        subprocess.run(
            [sys.executable, "-c", script], capture_output=True, text=True, check=True
        ).stderr.split()
    )


def test_command_summaries_list_every_command_module():
    assert COMMAND_SUMMARIES.keys() == {module.name for module in pkgutil.iter_modules(commands.__path__)}


@pytest.mark.parametrize("module_name", COMMAND_SUMMARIES)
def test_command_summaries_match_first_sentence_of_help(module_name):
    first_sentences = {
        name: " ".join(command.help.split()).split(". ")[0].removesuffix(".") + "."
        for name, command in load_commands(module_name).items()
    }
    assert first_sentences == COMMAND_SUMMARIES[module_name]


def test_top_level_help_imports_no_command_module():
    modules = list_imported_modules(["--help"])
    assert not any(name.startswith("mioe_tui.cli.commands") for name in modules)
    assert not modules & {"duckdb", "numpy", "pydantic", "textual"}


def test_command_modules_do_not_import_torch():
    modules = list_imported_modules(
        *([name, "--help"] for names in COMMAND_SUMMARIES.values() for name in names)
    )
    assert {f"mioe_tui.cli.commands.{name}" for name in COMMAND_SUMMARIES} <= modules
    assert "torch" not in modules


def test_results_commands_do_not_import_duckdb():
    modules = list_imported_modules(
        *([name, "--help"] for name in ("studies", "results", "analyse", "export"))
    )
    assert "mioe_tui.cli.commands.results" in modules
    assert "duckdb" not in modules


def test_mistyped_command_suggests_closest_name():
    assert "Did you mean 'conflicts'" in CliRunner().invoke(app, ["conflcts"]).output
