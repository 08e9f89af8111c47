"""Sequential HTTP client. Honors `Retry-After` and retries transient errors with exponential backoff."""

import json
import math
import socket
import ssl
import time
import urllib.request
import zlib
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from email.message import Message
from email.utils import parsedate_to_datetime
from functools import cached_property
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError, URLError

from tenacity import RetryCallState, Retrying, retry_if_exception_type, wait_exponential

from mioe_curation.sync.clients.response_cache import ResponseCache
from mioe_curation.sync.config import Services
from mioe_curation.types import ProgressCallback
from mioe_ontologies.common.bounded_io import MEGABYTE
from mioe_ontologies.errors import InputError

MAX_RETRY_AFTER_SECONDS = 15 * 60
MAX_RESPONSE_BYTES = 256 * MEGABYTE
_DEFAULT_RETRY_AFTER_SECONDS = 5


class ServiceError(InputError):
    """A service is unavailable or misconfigured."""


class TransientError(Exception):
    """A failure that a retry of the same request may resolve."""

    max_attempts = 9


class UnreachableError(TransientError):
    max_attempts = 3


@dataclass(frozen=True)
class HttpResponse:
    status: int
    """0 if the request timed out before the headers arrived."""
    headers: Message
    body: bytes
    timed_out: bool = False

    @cached_property
    def document(self) -> dict[str, Any] | None:
        """The parsed body if it is a complete JSON object, otherwise None."""
        with suppress(ValueError, RecursionError):
            return parsed if isinstance(parsed := json.loads(self.body), dict) else None
        return None


ResponseValidator = Callable[[HttpResponse], None]
"""Raises an exception for service-specific errors in a response."""


class _NoRedirectHandler(urllib.request.HTTPRedirectHandler):
    """Disables redirects, because a redirected POST request loses its body."""

    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


class HttpClient:
    def __init__(self, services: Services, cache: ResponseCache, progress: ProgressCallback) -> None:
        self.services = services
        self.counts: Counter[str] = Counter()
        self._cache, self._progress = cache, progress
        self._fetched_key_hashes: set[int] = set()
        self._opener = urllib.request.build_opener(_NoRedirectHandler)

    def fetch_json(
        self, request: urllib.request.Request, validate_response: ResponseValidator
    ) -> dict[str, Any]:
        key = f"{request.full_url} {request.data!r}"
        document: dict[str, Any] | None = self._cache.read_entry("reply", key)
        if document is not None:
            self.counts["cached"] += hash(key) not in self._fetched_key_hashes
            return document
        request.add_header("User-Agent", self.services.user_agent)
        request.add_header("Accept-Encoding", "gzip")
        retrying = Retrying(
            retry=retry_if_exception_type(TransientError),
            stop=_is_last_attempt,
            wait=wait_exponential(multiplier=self.services.initial_backoff_seconds),
            sleep=lambda seconds: self._wait_for_host(request.host, seconds),
            before_sleep=lambda _: self.counts.update(["retries"]),
            reraise=True,
        )
        try:
            document = retrying(self._attempt_request, request, validate_response)
        except TransientError as error:
            raise ServiceError(
                f"{request.full_url} failed {error.max_attempts} times: {error}. "
                "Check the URL and the network connection."
            ) from error
        self._cache.write_entry("reply", key, document)
        self._fetched_key_hashes.add(hash(key))
        return document

    def _attempt_request(
        self, request: urllib.request.Request, validate_response: ResponseValidator
    ) -> dict[str, Any]:
        # The retry time is stored on disk, so that `Retry-After` also applies to later runs.
        self._wait_for_host(
            request.host, (self._cache.read_entry("not-before", request.full_url) or 0) - time.time()
        )
        self.counts["requests"] += 1
        response = self._send_request(request)
        if (retry_after_seconds := _parse_retry_after(response.headers)) is not None:
            self._cache.write_entry("not-before", request.full_url, time.time() + retry_after_seconds)
        validate_response(response)
        if response.status == 200 and response.document is not None:
            return response.document
        if response.status == 429 and retry_after_seconds is None:
            self._cache.write_entry(
                "not-before", request.full_url, time.time() + _DEFAULT_RETRY_AFTER_SECONDS
            )
        raise _classify_error(request.full_url, response)

    def _wait_for_host(self, host: str, seconds: float) -> None:
        if seconds > MAX_RETRY_AFTER_SECONDS:
            raise ServiceError(
                f"{host} set Retry-After to {math.ceil(seconds / 60)} minutes. Retry after that time."
            )
        if seconds > 2:
            self._progress(f"Waiting {math.ceil(seconds)} s for {host}", 0, 1)
        if seconds > 0:
            time.sleep(seconds)

    def _send_request(self, request: urllib.request.Request) -> HttpResponse:
        deadline = time.monotonic() + self.services.timeout
        try:
            response = self._opener.open(request, timeout=self.services.timeout)
        except HTTPError as error:
            response = error
        except TimeoutError:
            return HttpResponse(0, Message(), b"", timed_out=True)
        except URLError as error:
            persistent_errors = (
                ConnectionRefusedError,
                TimeoutError,
                socket.gaierror,
                ssl.SSLCertVerificationError,
            )
            error_type = UnreachableError if isinstance(error.reason, persistent_errors) else TransientError
            raise error_type(error.reason) from error
        except (OSError, HTTPException) as error:
            raise TransientError(f"the connection was dropped ({error})") from error
        with response:
            return _read_response(request.full_url, response, deadline)


def _read_response(url: str, response: Any, deadline: float) -> HttpResponse:
    """Read the body until `deadline`. A partial body is kept, because its end may contain the error message."""
    body, timed_out = bytearray(), False
    is_gzipped = response.headers.get("Content-Encoding", "").lower() == "gzip"
    decompressor = zlib.decompressobj(wbits=31)
    try:
        while not (timed_out := time.monotonic() > deadline) and (chunk := response.read1(1 << 16)):
            body += decompressor.decompress(chunk) if is_gzipped else chunk
            if len(body) > MAX_RESPONSE_BYTES:
                raise ServiceError(
                    f"The response from {url} exceeds {MAX_RESPONSE_BYTES // MEGABYTE} MB. Check the URL."
                )
    except (OSError, HTTPException, zlib.error) as error:
        timed_out = isinstance(error, TimeoutError)
    return HttpResponse(response.status, response.headers, bytes(body), timed_out)


def _classify_error(url: str, response: HttpResponse) -> Exception:
    body_excerpt = " ".join(response.body[:200].decode(errors="replace").split())
    if response.timed_out:
        return TransientError("the response timed out")
    if response.status == 200 and response.body.lstrip()[:1] not in (b"{", b""):
        return UnreachableError(f"the response is not JSON ({body_excerpt})")
    if response.status == 200:
        return TransientError("the response was truncated")
    if response.status in (408, 429) or response.status >= 500:
        return TransientError(f"HTTP {response.status} {body_excerpt}".strip())
    if 300 <= response.status < 400:
        return ServiceError(f"{url} redirects to {response.headers.get('Location')}. Use that URL instead.")
    return ServiceError(
        f"{url} rejected the request: HTTP {response.status} {body_excerpt}. Check the URL and the contact."
    )


def _parse_retry_after(headers: Message) -> float | None:
    """Return the `Retry-After` delay in seconds. The header holds either seconds or an HTTP date."""
    header_value = headers.get("Retry-After", "")
    with suppress(ValueError):
        return seconds if math.isfinite(seconds := float(header_value)) else None
    with suppress(ValueError):
        return parsedate_to_datetime(header_value).timestamp() - time.time()
    return None


def _is_last_attempt(state: RetryCallState) -> bool:
    error = state.outcome.exception() if state.outcome else None
    return not isinstance(error, TransientError) or state.attempt_number >= error.max_attempts
