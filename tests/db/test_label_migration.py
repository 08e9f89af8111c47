"""Format 4 moves the bundled catalogue's narrower labels from classes to subjects."""

import lzma

import duckdb

from mioe_curation import Workspace
from support.paths import SAMPLES_DIRECTORY
from support.workspaces import AXIOM


def test_migration_moves_only_bundled_narrower_labels(tmp_path):
    database_path = tmp_path / "workspace.duckdb"
    database_path.write_bytes(lzma.decompress((SAMPLES_DIRECTORY / "workspace-3.duckdb.xz").read_bytes()))
    with duckdb.connect(database_path) as connection:
        # A curator renamed "animal" and "emu", added "creature" and removed "marsupial".
        connection.execute(f"""
            INSERT INTO classes (axiom, name, labels, iri, parents, overlap_names) VALUES
                ('{AXIOM}', 'beast', ['bird', 'creature', 'mammal'], 'urn:mioe:{AXIOM}:animal', [], []),
                ('{AXIOM}', 'animal', ['bird'], NULL, [], []);
            INSERT INTO subjects VALUES
                ('{AXIOM}', 'beast', 'koala', NULL, NULL, 'model'),
                ('{AXIOM}', 'beast', 'common emu', NULL, 'Emu', 'model'),
                ('{AXIOM}', 'beast', 'newt', NULL, NULL, 'curator'),
                ('{AXIOM}', 'animal', 'lion', NULL, NULL, 'curator')""")
    catalogue = Workspace(tmp_path).load_catalogue()
    assert {record.name: (record.labels, record.narrower_labels) for record in catalogue.classes} == {
        "beast": (("creature",), ("bird", "mammal")),
        "animal": (("bird",), ()),
        "town": (("borough",), ()),
        "river": ((), ()),
    }
    assert {subject.name: subject.labels for subject in catalogue.subjects if subject.labels} == {
        "koala": ("mammal",),
        "common emu": ("bird",),
    }
