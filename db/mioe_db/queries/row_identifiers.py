"""The Wikidata IDs and references of dataset rows."""

from collections.abc import Iterable

from mioe_db.queries.claims import CURRENT_CLAIMS
from mioe_db.queries.facts import build_curated_query
from mioe_db.sql import Connection, Row, append_rows


def list_identifiers(connection: Connection, members: Iterable[Row]) -> list[Row]:
    """Return (question index, QID, PID, answer QIDs, references) for each question, in order.

    `members` has a row (question index, axiom, subject, relation, class) for each class that a question comes from.
    If a subject's classes give different QIDs or PIDs, the row has none. Only the sources that support a fact's
    values, and the decision that set them, give references.
    """
    connection.execute("""
        CREATE OR REPLACE TEMP TABLE members (
            question BIGINT, axiom VARCHAR, subject VARCHAR, relation VARCHAR, class_name VARCHAR
        )""")
    append_rows(connection, "members", members)
    return connection.execute(f"""
        WITH fact_evidence AS (
            SELECT f.axiom, f.class_name, f.subject, f.attribute AS relation, values_json->>'$[*].qid' AS value_qids,
                [claim.reference FOR claim IN claims IF list_contains(sources_json->>'$[*]', claim.source)]
                    AS claim_references,
                (SELECT min(reference) FROM decisions WHERE decisions.id = decision_id) AS decision_reference
            FROM {build_curated_query()} f LEFT JOIN (
                SELECT fact_id AS id, list({{source: source, reference: reference}}) AS claims
                FROM ({CURRENT_CLAIMS.format(ids="SELECT id FROM facts")}) WHERE reference IS NOT NULL GROUP BY ALL
            ) USING (id)
        )
        SELECT question,
            if(count(DISTINCT s.qid) = 1, min(s.qid), NULL) AS qid,
            CASE relation WHEN 'instance_of' THEN 'P31' WHEN 'subclass_of' THEN 'P279'
                ELSE if(count(DISTINCT a.pid) = 1, min(a.pid), NULL) END AS pid,
            list_sort(list_distinct(flatten(list(if(relation = axiom, [c.qid], value_qids))))) AS answer_qids,
            list_sort(list_distinct(flatten(list(list_append(claim_references, decision_reference)))))
                AS reference_list
        FROM members
        JOIN (SELECT axiom, class_name, name AS subject, qid FROM subjects) s USING (axiom, class_name, subject)
        JOIN (SELECT axiom, name AS class_name, qid FROM classes) c USING (axiom, class_name)
        LEFT JOIN (
            SELECT axiom, class_name, name AS relation, if(inverse, '^' || pid, pid) AS pid FROM attributes
        ) a USING (axiom, class_name, relation)
        LEFT JOIN fact_evidence USING (axiom, class_name, subject, relation)
        GROUP BY question, relation ORDER BY question""").fetchall()
