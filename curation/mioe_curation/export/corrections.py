"""Finds the Wikidata statements that a curator's decision contradicts."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from urllib.parse import quote

from mioe_curation.comparison import compare
from mioe_curation.store.catalogue_store import read_records
from mioe_curation.types import WIKIDATA_SOURCE, Fact
from mioe_db.sql import Connection
from mioe_ontologies.model import Attribute, StatementReference, Subject, Value

UPLOAD_NOTICE = "mioe uploads nothing. Check each correction against Wikidata before you submit it."


class UnsupportedCorrectionError(Exception):
    """A format cannot express a correction. The message is the reason under which it is counted."""


@dataclass(frozen=True, slots=True)
class Correction:
    fact: Fact
    qid: str
    pid: str
    wrong_statements: list[tuple[Value, StatementReference]]
    """Wikidata's statements that conflict with the decided values."""
    missing_values: tuple[Value, ...]
    """The decided values that Wikidata lacks."""
    url: str | None
    """The evidence for the decision, percent-encoded so that it has no quote, space, `|` or `*`."""


def format_corrections(
    connection: Connection, decided_facts: Iterable[Fact], format_lines: Callable[[Correction], list[str]]
) -> tuple[list[str], int, Counter[str]]:
    """Return the distinct lines that correct `decided_facts`, the number of facts in them, and omissions by reason."""
    qids = {(item.axiom, item.class_name, item.name): item.qid for item in read_records(connection, Subject)}
    attributes = {
        (item.axiom, item.class_name, item.name): item for item in read_records(connection, Attribute)
    }
    lines: list[str] = []
    fact_count, omitted_counts = 0, Counter[str]()
    for fact in decided_facts:
        class_key = fact.axiom, fact.class_name
        try:
            qid, attribute = qids[*class_key, fact.subject], attributes[*class_key, fact.attribute]
            if correction := _find_correction(fact, qid, attribute):
                lines += format_lines(correction)
                fact_count += 1
        except UnsupportedCorrectionError as error:
            omitted_counts[str(error)] += 1
    return list(dict.fromkeys(lines)), fact_count, omitted_counts


def _find_correction(fact: Fact, qid: str | None, attribute: Attribute) -> Correction | None:
    """Compare each Wikidata value by the attribute's rules, so a coarser value or an open list is never wrong."""
    claim = next((claim for claim in fact.claims if claim.source == WIKIDATA_SOURCE), None)
    if not (claim and fact.values):
        return None
    wrong_values = tuple(
        value for value in claim.values if compare(fact.rules, (value,), fact.values).outcome == "conflict"
    )
    if not wrong_values:
        return None
    if fact.fast_changing:  # The two values may be from different dates.
        raise UnsupportedCorrectionError("fast-changing")
    if attribute.inverse:
        raise UnsupportedCorrectionError("inverse property")
    if not (qid and attribute.pid and (claim.reference or "").endswith(f"/{qid}#{attribute.pid}")):
        raise UnsupportedCorrectionError("QID or PID changed since the sync")
    statements = [(value, statement) for value in wrong_values for statement in value.statements]
    if not all(value.statements for value in wrong_values) or not all(
        re.fullmatch(rf"(?i){re.escape(qid)}\$[0-9a-f-]+", statement.guid or "")
        for _, statement in statements
    ):
        raise UnsupportedCorrectionError("no statement ID; sync again")
    missing_values = compare(fact.rules, claim.values, fact.values).only_right
    return Correction(fact, qid, attribute.pid, statements, missing_values, _find_url(fact))


def _find_url(fact: Fact) -> str | None:
    references = [decision.reference for decision in fact.decisions]
    references += [
        claim.reference
        for claim in fact.claims
        if claim.source in fact.sources and claim.source != WIKIDATA_SOURCE
    ]
    urls = (
        word
        for reference in filter(None, references)
        for word in reference.split()
        if word.startswith(("https://", "http://"))
    )
    return next((quote(url, safe="%/:?#@!$&'()+,=~") for url in urls), None)
