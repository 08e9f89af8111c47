"""The client of the Lab's model process. It caches responses, and never sends a superseded request."""

import asyncio
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from pydantic import TypeAdapter
from textual.cache import LRUCache

from mioe_engine.analysis.results import Results
from mioe_engine.core.events import Event
from mioe_engine.modulation import ModulationResults
from mioe_engine.modulation.lab.types import LabInfo, LabResponse
from mioe_ontologies.errors import InputError
from mioe_tui.rpc import lab_server
from mioe_tui.rpc.lab_server import InfoRequest, LabRequest
from mioe_tui.rpc.transport import RpcClient, WorkerExitedError

_PREFETCH_DELAY_SECONDS = 0.4
"""The idle time after the last foreground request before prefetching starts."""

_INFO_ADAPTER, _RESPONSE_ADAPTER = TypeAdapter(LabInfo), TypeAdapter(LabResponse)
_RESPONSE_CACHE_SIZE = 4096


class LabClient:
    def __init__(self, results: Results | ModulationResults, on_change: Callable[[], object]) -> None:
        self.results = results
        self.info: LabInfo | None = None
        self.responses: LRUCache[LabRequest, LabResponse | InputError] = LRUCache(_RESPONSE_CACHE_SIZE)
        self.stages = {"import torch": Event("import torch", 0, 1)}
        """The latest event of each stage of a slow operation. Empty if none is in progress."""
        self.loading_start_time = time.monotonic()
        self.error_message = ""
        self._rpc_client, self._on_change = RpcClient(lab_server.__name__, results.path), on_change
        self._last_completed: dict[object, LabRequest] = {}
        self._foreground_requests: Sequence[LabRequest] = ()
        self._prefetch_requests: Sequence[LabRequest] = ()
        self._requests_changed, self._last_activity_time = asyncio.Event(), 0.0
        self.task = asyncio.create_task(self._process_requests())

    def set_pending_requests(
        self, foreground: Sequence[LabRequest], prefetch: Sequence[LabRequest] = ()
    ) -> None:
        """Replace all pending requests. Those in `prefetch` are sent only while the client is idle."""
        self._foreground_requests, self._prefetch_requests = foreground, prefetch
        self._last_activity_time = time.monotonic()
        self._requests_changed.set()

    @property
    def has_pending_requests(self) -> bool:
        return self._find_uncached_request(self._foreground_requests) is not None

    def get_displayable_request(self, request: LabRequest) -> LabRequest | None:
        """Return `request` if it has a response, and otherwise the last completed request of its type and prompt."""
        self._record_if_completed(request)
        return self._last_completed.get((type(request), request.prompt))

    def get_response(self, request: LabRequest) -> LabResponse | None:
        return response if isinstance(response := self.responses.get(request), LabResponse) else None

    async def close(self) -> None:
        self._on_change = lambda: None
        self.task.cancel()
        await self._rpc_client.close()

    async def _process_requests(self) -> None:
        try:
            self.info = await self._rpc_client.send_request(
                InfoRequest(), _INFO_ADAPTER, self._handle_progress
            )
            while True:
                self._on_change()
                await self._fetch_response(*await self._wait_for_request())
        except InputError as error:
            self.error_message = str(error)
            self._on_change()

    async def _wait_for_request(self) -> tuple[LabRequest, bool]:
        """Return the next request to send, and whether it is a foreground request."""
        while True:
            self._requests_changed.clear()
            if request := self._find_uncached_request(self._foreground_requests):
                return request, True
            request = self._find_uncached_request(self._prefetch_requests)
            delay = self._last_activity_time + _PREFETCH_DELAY_SECONDS - time.monotonic()
            if request and delay <= 0:
                return request, False
            with suppress(TimeoutError):
                await asyncio.wait_for(self._requests_changed.wait(), delay if request else None)

    async def _fetch_response(self, request: LabRequest, is_foreground: bool) -> None:
        try:
            self.responses[request] = await self._rpc_client.send_request(
                request, _RESPONSE_ADAPTER, self._handle_progress
            )
        except WorkerExitedError:
            raise
        except InputError as error:
            self.responses[request] = error
        self.stages = {}
        if is_foreground:  # During key repeat every response is stale on arrival, and is displayed anyway.
            self._record_if_completed(request)
            self._last_activity_time = time.monotonic()

    def _find_uncached_request(self, requests: Sequence[LabRequest]) -> LabRequest | None:
        return next((request for request in requests if request not in self.responses), None)

    def _record_if_completed(self, request: LabRequest) -> None:
        if request in self.responses:
            self._last_completed[type(request), request.prompt] = request

    def _handle_progress(self, event: Event) -> None:
        if not self.stages:
            self.loading_start_time = time.monotonic()
        self.stages[event.label] = event
        self._on_change()
