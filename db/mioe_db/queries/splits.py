"""The partition (train, val or test) of each subject and template."""

from collections.abc import Iterable
from typing import Literal

from mioe_db.sql import Connection, Row, append_rows

MemberKind = Literal["subject", "template"]

_MEMBER_QUERIES: dict[MemberKind, str] = {
    "subject": "SELECT axiom, [class_name] AS stratum, name FROM subjects",
    "template": """
        SELECT axiom, [relation, coalesce(class_name, ''), (subject IS NULL)::VARCHAR] AS stratum, text AS name
        FROM templates
        UNION -- A class's templates for an attribute are balanced together with the shared ones.
        SELECT axiom, [relation, own.class_name, 'true'], shared.text
        FROM (SELECT DISTINCT axiom, relation, class_name FROM templates WHERE subject IS NULL) own
        JOIN (FROM templates WHERE class_name IS NULL AND subject IS NULL) shared USING (axiom, relation)
        WHERE own.class_name IS NOT NULL AND relation NOT IN (axiom, 'context')""",
}


def list_unassigned_strata(connection: Connection, kind: MemberKind) -> list[Row]:
    """Return the strata that have an unassigned member, smallest first, as (axiom, key, members).

    The key of a template stratum starts with its relation. A member is (name, partition or None).
    """
    return connection.execute(
        f"""
        SELECT axiom, stratum, list((name, part))
        FROM ({_MEMBER_QUERIES[kind]}) LEFT JOIN (FROM splits WHERE kind = ?) USING (axiom, name)
        GROUP BY axiom, stratum HAVING count(part) < count(*)
        ORDER BY count(*), axiom, stratum""",
        [kind],
    ).fetchall()


def list_question_templates(connection: Connection) -> list[Row]:
    """Return the distinct (axiom, relation, text) of the target and attribute templates."""
    sql = "SELECT DISTINCT axiom, relation, text FROM templates WHERE relation <> 'context' ORDER BY ALL"
    return connection.execute(sql).fetchall()


def delete_template_assignments(connection: Connection, keys: Iterable[Row]) -> None:
    """Delete the partitions of the templates whose (axiom, text) is in `keys`."""
    connection.execute("CREATE OR REPLACE TEMP TABLE unassigned (axiom VARCHAR, name VARCHAR)")
    append_rows(connection, "unassigned", keys)
    connection.execute("""
        DELETE FROM splits USING unassigned u
        WHERE kind = 'template' AND splits.axiom = u.axiom AND splits.name = u.name""")


def insert_assignments(connection: Connection, kind: MemberKind, rows: Iterable[Row]) -> None:
    """Insert `rows` of (axiom, name, partition)."""
    append_rows(connection, "splits", ((kind, *row) for row in rows))


def copy_assignment(
    connection: Connection, kind: MemberKind, axiom: str, old_name: str, new_name: str
) -> None:
    """Assign the partition of `old_name` to `new_name`, unless `new_name` already has one."""
    connection.execute(
        """
        INSERT INTO splits SELECT kind, axiom, $new, part FROM splits
        WHERE kind = $kind AND axiom = $axiom AND name = $old
            AND NOT EXISTS (FROM splits WHERE kind = $kind AND axiom = $axiom AND name = $new)""",
        {"kind": kind, "axiom": axiom, "old": old_name, "new": new_name},
    )


def read_assignments(connection: Connection, kind: MemberKind) -> dict[tuple[str, str], str]:
    """Return the partition of each (axiom, name)."""
    rows = connection.execute("SELECT axiom, name, part FROM splits WHERE kind = ?", [kind]).fetchall()
    return {(axiom, name): partition for axiom, name, partition in rows}
