import json

import pytest
from typer.testing import CliRunner

from mioe_ontologies.errors import InputError
from mioe_tui.cli.main import app
from support.workspaces import add_claims, create_claim


def run_cli(workspace, *arguments):
    result = CliRunner().invoke(app, [*arguments, "-w", str(workspace.path)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout) if "--json" in arguments else result.stdout


def test_unverified_values_are_listed_until_kept(workspace):
    add_claims(
        workspace, create_claim("wikidata", "Arland", "Borland"), create_claim("infobox", "Arland", "Corland")
    )
    (row,) = run_cli(workspace, "facts", "--json")
    assert (row["status"], row["values"], row["unverified_values"]) == (
        "agreed",
        ["Arland"],
        ["Borland", "Corland"],
    )
    assert "Corland" in run_cli(workspace, "facts")
    assert "Arland [one source only: Borland; Corland]" in run_cli(workspace, "history", "1")

    assert run_cli(workspace, "resolve", "1", "--keep", "Arland,Corland", "--json")["action"] == "keep"
    (row,) = run_cli(workspace, "facts", "--json")
    assert (row["status"], row["values"], row["unverified_values"]) == ("decided", ["Arland", "Corland"], [])


def test_attributes_edit_changes_statuses(workspace):
    key = {"class_name": "river", "subject": "River0", "attribute": "length"}
    add_claims(workspace, create_claim("wikidata", "812 km", **key), create_claim("infobox", "817 km", **key))
    edit_arguments = ("attributes", "edit", "river", "length", "--json", "--tolerance")
    assert run_cli(workspace, *edit_arguments, "1%")["statuses"]["agreed"] == 1
    rows = run_cli(workspace, "attributes", "list", "river", "--json")
    assert [(row["name"], row["cardinality"], row["tolerance"]) for row in rows] == [
        ("country", "closed", 0),
        ("length", "single", 0.01),
    ]
    assert "1%" in run_cli(workspace, "attributes", "list", "river")
    assert run_cli(workspace, *edit_arguments, "default")["statuses"]["conflict"] == 1
    with pytest.raises(InputError, match="'close' is not a number"):
        run_cli(workspace, *edit_arguments, "close")
