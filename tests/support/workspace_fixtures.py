"""Workspace fixtures."""

import shutil

import pytest

from mioe_curation import Workspace
from mioe_ontologies.catalogue import load_catalogue
from mioe_ontologies.model import Catalogue
from support.workspaces import create_small_catalogue, read_exported_rows


@pytest.fixture(scope="session")
def template_workspace(tmp_path_factory):
    return Workspace.create_from_catalogue(tmp_path_factory.mktemp("template"), create_small_catalogue()).path


@pytest.fixture(scope="session")
def empty_template_workspace(tmp_path_factory):
    return Workspace.create_from_catalogue(tmp_path_factory.mktemp("empty"), Catalogue()).path


@pytest.fixture
def workspace(template_workspace, tmp_path):
    """A copy of the small workspace, in a path that needs shell and SQL quoting."""
    return Workspace(shutil.copytree(template_workspace, tmp_path / "work's space"))


@pytest.fixture
def export_rows(tmp_path):
    """A function that exports a workspace to `tmp_path / "out"` and returns the rows of `relation`."""

    def export_and_read_rows(workspace, relation=None, **options):
        workspace.export(tmp_path / "out", **options)
        return [row for row in read_exported_rows(tmp_path / "out") if relation in (None, row["relation"])]

    return export_and_read_rows


@pytest.fixture(scope="session")
def bundled_catalogue():
    return load_catalogue()
