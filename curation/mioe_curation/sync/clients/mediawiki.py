"""Client for the MediaWiki Action API of Wikipedia."""

from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import urlencode
from urllib.request import Request

from mioe_curation.sources.wikipedia import Page, iter_response_pages
from mioe_curation.sync.clients.http import HttpClient, HttpResponse, ServiceError, TransientError

_BATCH_SIZE = 50
_TRANSIENT_ERROR_CODES = ("maxlag", "ratelimited", "readonly", "internal_api_error")
_HEADERS = {"Promise-Non-Write-API-Action": "true"}
"""Declares that a POST request only reads, so that any data centre can serve it."""
_CONTENT_PARAMETERS = {
    "prop": "revisions|pageprops",
    "rvprop": "ids|content",
    "rvslots": "main",
    "ppprop": "disambiguation",
}


class MediaWikiClient:
    def __init__(self, http_client: HttpClient) -> None:
        self._http_client = http_client
        self.url = http_client.services.wikipedia

    def fetch_pages(self, titles: Iterable[str]) -> dict[str, Page]:
        """Return pages by requested title. Titles that resolve to no standalone article are omitted."""
        pages_by_title: dict[str, Page] = {}
        for batch, responses in self._query_batches(titles, _CONTENT_PARAMETERS):
            pages = {page.title: page for response in responses for page in iter_response_pages(response)}
            pages_by_title |= {
                requested: pages[title]
                for requested, title in _resolve_titles(batch, responses).items()
                if title in pages
            }
        return pages_by_title

    def resolve_titles(self, titles: Iterable[str]) -> dict[str, str]:
        """Map each requested title to the title that it resolves to, whether or not that article exists."""
        batches = self._query_batches(titles, {"prop": "pageprops", "ppprop": "disambiguation"})
        return {requested: title for batch in batches for requested, title in _resolve_titles(*batch).items()}

    def _query_batches(
        self, titles: Iterable[str], extra_parameters: dict[str, str]
    ) -> Iterator[tuple[list[str], list[dict[str, Any]]]]:
        # "|" and control characters are invalid in titles, and would split the `titles` parameter.
        valid_titles = sorted({title for title in titles if "|" not in title and title.isprintable()})
        for start in range(0, len(valid_titles), _BATCH_SIZE):
            batch = valid_titles[start : start + _BATCH_SIZE]
            parameters = {
                "action": "query",
                "format": "json",
                "formatversion": 2,
                "maxlag": 5,
                "redirects": 1,
            }
            parameters |= {"titles": "|".join(batch), **extra_parameters}
            responses: list[dict[str, Any]] = []
            continuations: list[dict[str, Any]] = [{}]
            while True:
                request = Request(self.url, urlencode(parameters | continuations[-1]).encode(), _HEADERS)
                responses.append(self._fetch_json(request))
                if "continue" not in responses[-1]:
                    break
                if responses[-1]["continue"] in continuations:
                    raise ServiceError(
                        f"{self.url} repeated the continuation token {responses[-1]['continue']}. Check the URL."
                    )
                continuations.append(responses[-1]["continue"])
            yield batch, responses

    def _fetch_json(self, request: Request) -> dict[str, Any]:
        try:
            return self._http_client.fetch_json(request, self._validate_response)
        except ServiceError as error:
            raise ServiceError(f"{error} Use `--sources wikidata` to skip Wikipedia.") from error

    def _validate_response(self, response: HttpResponse) -> None:
        if response.status != 200 or response.document is None:
            return
        if isinstance(error := response.document.get("error"), dict):
            message = f"{error.get('code')}: {error.get('info')}"
            if message.startswith(_TRANSIENT_ERROR_CODES):
                raise TransientError(message)
            raise ServiceError(f"{self.url} rejected the request ({message}). Check the URL.")
        if not isinstance(response.document.get("query"), dict):
            raise ServiceError(f"{self.url} did not return a MediaWiki API response. Check the URL.")


def _resolve_titles(titles: list[str], responses: list[dict[str, Any]]) -> dict[str, str]:
    """Follow normalizations and redirects. Omit disambiguation pages and redirects to a section."""

    def collect_entries(name: str) -> list[dict[str, Any]]:
        groups = (response["query"].get(name, []) for response in responses)
        return [entry for group in groups for entry in (group.values() if isinstance(group, dict) else group)]

    normalized = {entry["from"]: entry["to"] for entry in collect_entries("normalized")}
    redirects = {
        entry["from"]: "" if entry.get("tofragment") else entry["to"]
        for entry in collect_entries("redirects")
    }
    pages = collect_entries("pages")
    article_titles = {page["title"] for page in pages if not page.keys() & {"invalid", "special"}}
    article_titles -= {page["title"] for page in pages if "disambiguation" in page.get("pageprops", {})}
    resolved_titles = {}
    for requested in titles:
        title = normalized.get(requested, requested)
        for _ in redirects:
            title = redirects.get(title, title)
        if title in article_titles:
            resolved_titles[requested] = title
    return resolved_titles
