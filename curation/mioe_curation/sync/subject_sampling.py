"""Samples the subjects of a class, stratified by popularity and ranked by description size."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import batched, zip_longest

from mioe_curation.sources.wikidata.statement_filters import list_memberships
from mioe_curation.sources.wikidata.types import MEMBERSHIP_PIDS, Term, get_last_segment
from mioe_curation.sync.clients.sparql import Binding, QueryTimeoutError, format_ids, get_integer, get_value
from mioe_curation.sync.clients.wikidata import ARTICLE_PATTERN, WikidataClient
from mioe_ontologies.dataset import Axiom


@dataclass(frozen=True, slots=True)
class _Stratum:
    """A range of popularity: the number of Wikimedia sites with a page on an item."""

    sitelink_filter: str
    sitelink_counts: range
    """The same range, for a VALUES clause."""
    rare_sitelink_counts: range
    """The upper part of the range, which far fewer items are in."""


_STRATA = (
    _Stratum("?sitelinks >= 50", range(50, 500), range(100, 500)),
    _Stratum("?sitelinks >= 15 && ?sitelinks < 50", range(15, 50), range(30, 50)),
    _Stratum("?sitelinks < 15", range(1, 15), range(8, 15)),
)
_SCAN_LIMIT, _MIN_SCAN_LIMIT = 2000, 200
"""Limits on the number of members to rank when ranking the entire class times out."""

_MAX_NAME_LENGTH = 60
_MEMBERSHIP_BATCH_SIZE = 50
_WEIGHT_BATCH_SIZE = 200


def iter_candidates(wikidata: WikidataClient, axiom: Axiom, qid: str, target_count: int) -> Iterator[Term]:
    """Yield candidates: items with an article first, and direct members before members of subclasses.

    Each group is fetched lazily, only if the caller has consumed the previous one.
    """
    pid, ranker = MEMBERSHIP_PIDS[axiom], _MemberRanker(wikidata, axiom, qid, 2 * target_count)
    for strata in (_STRATA, (None,)):
        for through_subclass in (False, True):
            rankings = [ranker.rank_members(stratum, through_subclass) for stratum in strata]
            classes = {
                item: class_qids
                for ranking in rankings
                for item, class_qids in ranking.items()
                if item != qid
            }
            terms = wikidata.fetch_terms(classes)
            named_items = {item for item, term in terms.items() if 0 < len(term.label) <= _MAX_NAME_LENGTH}
            rows = zip_longest(*([item for item in ranking if item in named_items] for ranking in rankings))
            interleaved = [item for row in rows for item in row if item]
            # A disambiguated title such as "Amsterdam (film)" means that the bare name is ambiguous.
            interleaved.sort(key=lambda item: (terms[item].title or "").endswith(")"))
            for batch in batched(interleaved, _MEMBERSHIP_BATCH_SIZE, strict=False):
                # The ranking uses `wdt:`, which includes memberships that have ended.
                entities = wikidata.fetch_entities(batch, [pid])
                yield from (
                    terms[item] for item in batch if classes[item] & {*list_memberships(entities[item], pid)}
                )


class _MemberRanker:
    """Ranks the members of one class. After one timeout, it ranks only bounded subsets of the class."""

    def __init__(self, wikidata: WikidataClient, axiom: Axiom, qid: str, limit: int) -> None:
        self._wikidata, self._qid, self._limit = wikidata, qid, limit
        self._predicate = format_ids([MEMBERSHIP_PIDS[axiom]], "wdt")
        self._sitelinks_pattern = wikidata.build_metadata_pattern("wikibase:sitelinks", "?sitelinks")
        self._weight, self._weight_pattern = (
            ("MAX(?count)", wikidata.build_metadata_pattern("wikibase:statements", "?count"))
            if axiom == "instance_of"
            else ("COUNT(DISTINCT ?child)", "?child wdt:P279 ?item")
        )
        self._has_timed_out = False

    def rank_members(self, stratum: _Stratum | None, through_subclass: bool) -> dict[str, set[str]]:
        """Return members in rank order, each mapped to the classes through which it is a member.

        With a `stratum`, only members that have an English article are returned.
        """
        class_id = format_ids([self._qid])
        member_pattern = (
            f"?class wdt:P279 {class_id} . ?item {self._predicate} ?class ."
            if through_subclass
            else f"?item {self._predicate} {class_id} ."
        )
        if not self._has_timed_out:
            try:
                return self._rank_all_members(member_pattern, stratum)
            except QueryTimeoutError:
                self._has_timed_out = True
        return self._rank_subset(self._fetch_subset(member_pattern, stratum), stratum)

    def _rank_all_members(self, pattern: str, stratum: _Stratum | None) -> dict[str, set[str]]:
        if stratum:
            pattern += f" {self._sitelinks_pattern} {ARTICLE_PATTERN} FILTER({stratum.sitelink_filter})"
        query = f"""SELECT ?item ?class ({self._weight} AS ?weight)
            WHERE {{ {pattern} OPTIONAL {{ {self._weight_pattern} }} }}
            GROUP BY ?item ?class ORDER BY DESC(?weight) ?item ?class LIMIT {self._limit}"""
        return self._group_classes(self._wikidata.sparql.select_rows(query, can_shrink=True))

    def _fetch_subset(self, member_pattern: str, stratum: _Stratum | None) -> dict[str, set[str]]:
        """Fetch only IDs, unsorted, so that the endpoint can stop at the limit.

        On Blazegraph, a LIMIT after a sitelink FILTER does not bound the scan, but a leading VALUES clause does.
        """

        def fetch_members(sitelink_counts: range | None, limit: int) -> dict[str, set[str]]:
            pattern = member_pattern
            if sitelink_counts:
                counts = " ".join(map(str, reversed(sitelink_counts)))
                pattern = f"VALUES ?sitelinks {{ {counts} }} {self._sitelinks_pattern} {pattern}"
            query = f"SELECT ?item ?class WHERE {{ {pattern} }} LIMIT {limit}"
            return self._group_classes(
                self._wikidata.sparql.select_rows(query, can_shrink=limit > _MIN_SCAN_LIMIT)
            )

        try:
            return fetch_members(stratum.sitelink_counts if stratum else None, _SCAN_LIMIT)
        except QueryTimeoutError:
            return fetch_members(stratum.rare_sitelink_counts if stratum else None, _MIN_SCAN_LIMIT)

    def _rank_subset(self, members: dict[str, set[str]], stratum: _Stratum | None) -> dict[str, set[str]]:
        def build_query(batch: Sequence[str]) -> str:
            return f"""SELECT ?item ({self._weight} AS ?weight) WHERE {{
                VALUES ?item {{ {format_ids(batch)} }} {ARTICLE_PATTERN if stratum else ""}
                OPTIONAL {{ {self._weight_pattern} }} }} GROUP BY ?item"""

        weights = {
            get_last_segment(get_value(row, "item")): get_integer(row, "weight")
            for row in self._wikidata.sparql.select_batches(members, _WEIGHT_BATCH_SIZE, build_query)
        }
        ranking = sorted(weights.keys() & members.keys(), key=lambda item: (-weights[item], item))
        return {item: members[item] for item in ranking[: self._limit]}

    def _group_classes(self, rows: Iterable[Binding]) -> dict[str, set[str]]:
        classes_by_item = defaultdict(set)
        for row in rows:
            if (item := get_last_segment(get_value(row, "item"))).startswith("Q"):
                classes_by_item[item].add(get_last_segment(get_value(row, "class")) or self._qid)
        return dict(classes_by_item)
