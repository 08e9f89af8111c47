"""The facts, templates and partitions from which a dataset is built."""

from collections.abc import Collection

from mioe_db.queries.facts import build_curated_query
from mioe_db.sql import Connection, Row

_DATA_TABLES = ("classes", "attributes", "templates", "subjects", "splits", "facts", "claims", "decisions")


def compute_fingerprint(connection: Connection) -> str:
    """Return a checksum of all tables that an export reads."""
    checksums = ", ".join(f"(SELECT (count(*), sum(hash(t))) FROM {table} t)" for table in _DATA_TABLES)
    return str(connection.execute(f"SELECT {checksums}").fetchall())


def list_fact_groups(connection: Connection, class_names: Collection[str]) -> list[Row]:
    """Return the facts of `class_names`, ordered by class, with one row for the subjects whose facts are equal.

    A row is (axiom, class, attribute, settings, is fast-changing, status, values, sources, subjects).
    """
    return connection.execute(
        f"""
        SELECT axiom, class_name, attribute, settings, fast_changing, status, values_json, sources_json, list(subject)
        FROM {build_curated_query()} WHERE class_name IN (SELECT unnest(?::VARCHAR[]))
        GROUP BY ALL ORDER BY class_name""",
        [list(class_names)],
    ).fetchall()


def list_subject_partitions(connection: Connection) -> list[Row]:
    """Return (axiom, name, partition, words) for each subject."""
    sql = f"SELECT axiom, name, part, {_build_words_expression('name')} FROM splits WHERE kind = 'subject'"
    return connection.execute(sql).fetchall()


def list_template_partitions(connection: Connection, placeholder: str) -> list[Row]:
    """Return (axiom, text, partition, words) for each template. Its words omit `placeholder`."""
    before, after = (_build_words_expression(f"split_part(name, $1, {index})") for index in (1, 2))
    sql = f"SELECT axiom, name, part, {before} || '|' || {after} FROM splits WHERE kind = 'template'"
    return connection.execute(sql, [placeholder]).fetchall()


def _build_words_expression(column: str) -> str:
    """Return SQL for the lowercased, space-delimited words of `column`, so that a substring is whole words."""
    return rf"' ' || trim(regexp_replace(lower({column}), '[^\pL\pN\pM+#]+', ' ', 'g')) || ' '"
