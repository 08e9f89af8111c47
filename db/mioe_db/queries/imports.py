"""Imported ontologies with their triples."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from mioe_db.sql import Connection, Row, append_rows, fetch_records, fetch_scalar


def add_ontology(
    connection: Connection,
    name: str,
    origin: str,
    digest: str,
    counts: Mapping[str, int],
    triples: Iterable[Row],
) -> bool:
    """Store an ontology, replacing any other from `origin`. Return False if `digest` is already stored."""
    for outdated in fetch_records(
        connection, "SELECT id FROM ontologies WHERE origin = ? AND digest <> ?", [origin, digest]
    ):
        remove_ontology(connection, outdated["id"])
    if fetch_scalar(connection, "SELECT count(*) FROM ontologies WHERE digest = ?", [digest]):
        return False
    ontology_id = fetch_scalar(connection, "SELECT coalesce(max(id), 0) + 1 FROM ontologies")
    connection.execute(
        "INSERT INTO ontologies VALUES (?, ?, ?, ?, ?)",
        [ontology_id, name, origin, digest, json.dumps(counts)],
    )
    append_rows(connection, "triples", ((ontology_id, *triple) for triple in triples))
    return True


def remove_ontology(connection: Connection, ontology_id: int) -> None:
    connection.execute("DELETE FROM triples WHERE ontology_id = ?", [ontology_id])
    connection.execute("DELETE FROM ontologies WHERE id = ?", [ontology_id])


def list_ontologies(connection: Connection) -> list[dict[str, Any]]:
    """Return the id, name, origin and counts of each ontology, oldest first."""
    rows = connection.execute("SELECT id, name, origin, counts_json FROM ontologies ORDER BY id").fetchall()
    return [
        {"id": ontology_id, "name": name, "origin": origin, "counts": json.loads(counts)}
        for ontology_id, name, origin, counts in rows
    ]


def read_triples(connection: Connection, ontology_id: int) -> list[Row]:
    sql = "SELECT subject, predicate, object, datatype, language FROM triples WHERE ontology_id = ?"
    return connection.execute(sql, [ontology_id]).fetchall()
