import json
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from mioe_ontologies.errors import InputError
from mioe_ontologies.model import Attribute, Catalogue, Subject, Template
from mioe_tui.cli.main import app
from support.workspaces import AXIOM


def run_templates(workspace, *arguments):
    arguments = ["templates", *arguments, "--json", "-w", str(workspace.path)]
    return json.loads(CliRunner().invoke(app, arguments, catch_exceptions=False).stdout)


def test_set_form_survives_import_until_reset(workspace):
    run_templates(workspace, "set-form", "river", "the plural", "river0")
    workspace.store(Catalogue(subjects=[Subject(AXIOM, "river", "River0", form="bare")]))
    assert run_templates(workspace, "forms", "river")[:2] == [
        {"subject": "River0", "form": "the plural", "inferred": False, "example": "What are the River0?"},
        {"subject": "River1", "form": "the", "inferred": True, "example": "What is the River1?"},
    ]
    run_templates(workspace, "set-form", "river", "inferred", "--all")
    assert {subject.form for subject in workspace.list_subjects()} == {None}


def test_set_form_rejects_invalid_input_without_change(workspace):
    for arguments, message in (
        (["some", "River0"], "no form 'some'"),
        (["a", "River0", "Nile"], "no subject 'Nile'"),
        (["a"], "--all"),
    ):
        with pytest.raises(InputError, match=message):
            run_templates(workspace, "set-form", "river", *arguments)
    assert {subject.form for subject in workspace.list_subjects()} == {None}


def test_check_reports_stored_family_leak_until_resplit(workspace):
    def read_warnings():
        return CliRunner().invoke(app, ["check", "-w", str(workspace.path)]).stderr

    def list_copy_partitions():
        rows = run_templates(workspace, "list", "town", "--relation", "country")
        return sorted(row["part"] for row in rows if row["family"] == "lies in")

    copies = [
        Template(AXIOM, "country", f"{word} {{subject}} lies in") for word in ("So", "So then", "Yes,", "And")
    ]
    workspace.store(Catalogue(templates=copies[:3]))
    assert read_warnings() == ""
    with workspace.transaction() as connection:  # As an earlier release could assign them.
        connection.execute(
            "UPDATE splits SET part = if(name LIKE 'So %', 'test', 'train') WHERE name LIKE '% lies in'"
        )
    workspace.add(copies[3])
    workspace.replace(copies[0], replace(copies[0], text="Thus {subject} lies in"))
    assert list_copy_partitions() == ["test", "test", "train", "train"]
    assert "2 of its 13 held-out templates share a family" in read_warnings()
    run_templates(workspace, "upgrade", "--resplit")
    assert list_copy_partitions() == ["train"] * 4
    assert read_warnings() == ""


def test_check_warns_of_relation_with_too_few_families(workspace):
    workspace.add(Attribute(AXIOM, "town", "mayor"))
    workspace.store(
        Catalogue(templates=[Template(AXIOM, "mayor", f"{word} {{subject}} is") for word in "XYZ"])
    )
    stderr = CliRunner().invoke(app, ["check", "-w", str(workspace.path)]).stderr
    assert "1 relation, such as 'mayor' of 'town'" in stderr
