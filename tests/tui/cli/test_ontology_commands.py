"""A catalogue's hierarchy in `mioe ontology`, in the RDF export, and in the upgrade of an older workspace."""

import json
from functools import cache

import pytest
import rdflib
from typer.testing import CliRunner

from mioe_curation import Workspace
from mioe_curation.importing import import_paths
from mioe_curation.store import hierarchy_upgrade
from mioe_ontologies.model import BenchmarkClass, Catalogue
from mioe_ontologies.taxonomy import DisjointClass, Taxonomy
from mioe_tui.cli.main import app
from support.ontologies import CATALOGUE_WITH_HIERARCHY_TURTLE


@pytest.fixture(scope="module")
def hierarchy_workspace(tmp_path_factory):
    directory = tmp_path_factory.mktemp("hierarchy")
    (directory / "all.ttl").write_text(CATALOGUE_WITH_HIERARCHY_TURTLE)
    return Workspace.create(directory / "ws", catalogue=directory)


def run_ontology(workspace, *arguments):
    return CliRunner().invoke(app, ["ontology", *arguments, "-w", str(workspace.path)])


def test_ontology_taxonomy_lists_entailments(hierarchy_workspace):
    lines = [
        " ".join(line.split())
        for line in run_ontology(hierarchy_workspace, "taxonomy", "gull").stdout.splitlines()
    ]
    assert {"ancestor, depth 2 animal", "disjoint, as animal vessel", "property of bird wingspan"} <= set(
        lines
    )


def test_ontology_probes_lists_choices_of_pairable_classes(hierarchy_workspace):
    rows = json.loads(run_ontology(hierarchy_workspace, "probes", "gull", "ship", "--json").stdout)
    assert [(row["probe"], row["base_answer"], row["source_answer"]) for row in rows] == [
        ("class", " gull", " ship"),
        ("superclass", " bird", " vessel"),
        ("disjoint", " a bird", " something else"),
        ("domain", " wingspan", " crew"),
    ]
    assert "never paired" in str(run_ontology(hierarchy_workspace, "probes", "gull", "gull").exception)


def test_rdf_export_round_trips_hierarchy(hierarchy_workspace, tmp_path):
    hierarchy_workspace.export_as("rdf", tmp_path / "rdf")
    path = tmp_path / "rdf" / "dataset.ttl"
    graph = rdflib.Graph().parse(path)
    assert {
        tuple(str(graph.value(node, rdflib.RDFS.label)) for node in nodes)
        for predicate in (rdflib.RDFS.subClassOf, rdflib.OWL.disjointWith, rdflib.SDO.domainIncludes)
        for nodes in graph.subject_objects(predicate)
    } >= {("bird", "animal"), ("animal", "vessel"), ("wingspan", "bird")}
    copy = Workspace.create_from_catalogue(tmp_path / "copy", Catalogue())
    import_paths(copy, [path])
    assert copy.load_catalogue().classes == hierarchy_workspace.load_catalogue().classes


def test_ontology_upgrade_adds_hierarchy_and_keeps_edits(tmp_path, monkeypatch):
    monkeypatch.setattr(hierarchy_upgrade, "load_catalogue", cache(hierarchy_upgrade.load_catalogue))

    def create_class(name, local_name, *parents, **fields):
        return BenchmarkClass(
            "subclass_of", name, iri=f"urn:mioe:subclass_of:{local_name}", parents=parents, **fields
        )

    own_taxonomy = Taxonomy(disjoint_with=(DisjointClass("hobby"),))
    classes = [
        create_class("bird", "bird", "organism", "pet", labels=("fowl",), taxonomy=own_taxonomy),
        create_class("music", "music", "hobby"),
        create_class("pastime", "activity", "process"),
        create_class("trade", "industry", "pastime"),
        BenchmarkClass("subclass_of", "tree", parents=("organism",)),
    ]
    workspace = Workspace.create_from_catalogue(tmp_path / "ws", Catalogue(classes))
    assert "to give the bundled hierarchy: 4" in run_ontology(workspace, "upgrade", "--dry-run").stdout
    assert workspace.load_catalogue().classes == classes
    assert json.loads(run_ontology(workspace, "upgrade", "--json").stdout) == {
        "upgraded": 4,
        "own_parents": ["music"],
    }
    assert {summary.name: summary.ancestors for summary in workspace.list_classes()} == {
        "bird": ("pet", "vertebrate", "animal", "organism"),
        "music": ("hobby",),
        "pastime": ("process",),
        "trade": ("pastime", "process"),
        "tree": ("organism",),
    }
    bird = workspace.load_catalogue().classes[0]
    assert bird.labels == ("fowl",)
    assert {"hobby", "plant"} <= {other.name for other in bird.taxonomy.disjoint_with}
    assert "up to date" in run_ontology(workspace, "upgrade").stdout
