"""Reassessment of the facts of a format-3 workspace, whose stored statuses follow the earlier rules."""

import lzma
import signal
import subprocess
import sys

import duckdb
import pytest

from mioe_curation import Filter, Workspace
from mioe_curation.store.assessment import hash_evidence
from mioe_curation.types import encode_values
from mioe_ontologies.model import Value
from support.paths import SAMPLES_DIRECTORY
from support.workspaces import get_fact_state

# By fact ID: Wikidata's values, the infobox's values, and the status and values that format 3 stored.
STORED_FACTS = {
    101: (["Arland", "Old Empire"], ["Arland"], "agreed", ["Arland", "Old Empire"]),
    102: (["Old Empire", ""], ["Arland"], "unverified", ["Old Empire"]),
    103: (["Arland", "Borland"], ["Arland", "Corland"], "conflict", []),
    104: (["Arland", "Borland"], ["Arland", "Corland"], "conflict", []),
}
DECIDED_FACT_ID = 104

KILL_BEFORE_COMMIT = """
import os, signal, sys
from mioe_curation import Workspace
from mioe_db.queries import claims

assess_dirty_facts = claims.assess_dirty_facts
claims.assess_dirty_facts = lambda *arguments: (assess_dirty_facts(*arguments), os.kill(os.getpid(), signal.SIGKILL))
Workspace(sys.argv[1])
"""


def create_values(texts):
    return tuple(map(Value, texts))


@pytest.fixture
def database_path(tmp_path):
    path = tmp_path / "workspace.duckdb"
    path.write_bytes(lzma.decompress((SAMPLES_DIRECTORY / "workspace-3.duckdb.xz").read_bytes()))
    with duckdb.connect(path) as connection:
        for fact_id, (wikidata_texts, infobox_texts, status, texts) in STORED_FACTS.items():
            claims = {"wikidata": create_values(wikidata_texts), "infobox": create_values(infobox_texts)}
            connection.execute(
                "INSERT INTO facts VALUES (?, 'instance_of', 'town', ?, 'country', ?, ?, '[]', ?)",
                [
                    fact_id,
                    f"Town{fact_id - 96}",
                    status,
                    encode_values(create_values(texts)),
                    hash_evidence(claims),
                ],
            )
            for index, (source, values) in enumerate(claims.items()):
                connection.execute(
                    "INSERT INTO claims (id, fact_id, source, values_json, raw) VALUES (?, ?, ?, ?, '')",
                    [2 * fact_id + index, fact_id, source, encode_values(values)],
                )
        connection.execute(
            """
            INSERT INTO decisions (batch, fact_id, action, values_json, sources_json, evidence)
            SELECT 100, id, 'use', ?, '["infobox"]', evidence FROM facts WHERE id = ?""",
            [encode_values(create_values(["Arland", "Corland"])), DECIDED_FACT_ID],
        )
    return path


def test_upgrade_is_atomic_reassesses_facts_and_keeps_decisions(database_path):
    process = subprocess.run([sys.executable, "-c", KILL_BEFORE_COMMIT, database_path.parent], check=False)
    assert process.returncode == -signal.SIGKILL
    with duckdb.connect(database_path) as connection:
        assert connection.execute("SELECT max(version) FROM migrations").fetchall() == [(3,)]
        statuses = connection.execute("SELECT id, status FROM facts WHERE id > 100").fetchall()
        assert dict(statuses) == {fact_id: row[2] for fact_id, row in STORED_FACTS.items()}

    facts = Workspace(database_path.parent).facts(Filter(ids=tuple(STORED_FACTS)))
    assert list(map(get_fact_state, facts)) == [
        ("agreed", ["Arland"]),
        ("conflict", []),
        ("agreed", ["Arland"]),
        ("decided", ["Arland", "Corland"]),
    ]
