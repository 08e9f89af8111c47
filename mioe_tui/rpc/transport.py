"""JSON-lines RPC over a child process's stdin and stdout, with progress events."""

import asyncio
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from tempfile import TemporaryFile
from threading import Thread
from typing import Any

from pydantic import BaseModel, TypeAdapter

from mioe_engine.core.events import Event, ProgressCallback, ignore_progress
from mioe_ontologies.errors import InputError
from mioe_tui.runs.queue import build_child_environment, build_module_command

_MAX_MESSAGE_BYTES = 64_000_000


class WorkerExitedError(InputError):
    """The child process exited before it responded. The next request starts a new one."""


class _Message(BaseModel):
    event: Event | None = None
    """Set in a progress message, which precedes the message with the result or error."""
    result: Any = None
    error: str | None = None


class RpcClient:
    """Runs `module`, which calls `serve_requests`. The process starts on the first request and exits with the app."""

    def __init__(self, module: str, *arguments: object) -> None:
        self._command = build_module_command(module, *arguments)
        self._process_task: asyncio.Task[asyncio.subprocess.Process] | None = None
        """A task rather than a process, so that `close` also handles a process that is still starting."""
        self._lock = asyncio.Lock()

    async def send_request[Result](
        self,
        request: BaseModel,
        result_adapter: TypeAdapter[Result],
        progress: ProgressCallback = ignore_progress,
    ) -> Result:
        await self._lock.acquire()
        # Shielded, so that a cancelled caller does not leave its response in the pipe for the next request.
        response = await asyncio.shield(self._exchange_messages(request, progress))
        if isinstance(response, str):
            raise WorkerExitedError(response)
        if response.error is not None:
            raise InputError(response.error)
        return result_adapter.validate_python(response.result)

    async def close(self) -> None:
        if self._process_task:
            process = await self._process_task
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()
            async with self._lock:
                self._stderr_file.close()
                self._process_task = None

    async def _exchange_messages(self, request: BaseModel, progress: ProgressCallback) -> _Message | str:
        """Return the response to `request`, or the reason why the process exited. Releases `_lock`."""
        try:
            self._process_task = self._process_task or asyncio.create_task(self._start_process())
            process = await self._process_task
            assert process.stdin
            assert process.stdout
            if process.returncode is None:
                process.stdin.write(request.model_dump_json().encode() + b"\n")
            while (line := await process.stdout.readline()).endswith(b"\n"):
                if (message := _Message.model_validate_json(line)).event is None:
                    return message
                progress(message.event)
            self._process_task = None
            return self._format_exit_reason(await process.wait())
        finally:
            self._lock.release()

    async def _start_process(self) -> asyncio.subprocess.Process:
        self._stderr_file = TemporaryFile()  # noqa: SIM115 (it stays open for the lifetime of the process)
        return await asyncio.create_subprocess_exec(
            *self._command,
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=self._stderr_file,
            env=build_child_environment(),
            limit=_MAX_MESSAGE_BYTES,
        )

    def _format_exit_reason(self, exit_code: int) -> str:
        with self._stderr_file as file:
            file.seek(0)
            last_line = file.read().decode(errors="replace").strip().rpartition("\n")[2]
        if exit_code < 0:
            return f"The model process was killed by signal {-exit_code}, possibly out of memory."
        return f"The model process exited with status {exit_code}" + (f": {last_line}" if last_line else ".")


def serve_requests(handle_request: Callable[[str, ProgressCallback], object]) -> None:
    """Call `handle_request` on each line of stdin. Exceptions other than `InputError` and `OSError` end the process."""
    message_stream, sys.stdout = (
        sys.stdout,
        sys.stderr,
    )  # Output from libraries must not enter the message stream.
    requests: SimpleQueue[str] = SimpleQueue()

    def read_requests() -> None:
        # Reads a duplicate descriptor: this thread would hold the lock of sys.stdin during interpreter shutdown.
        with os.fdopen(os.dup(0), encoding="utf-8") as stream:
            for line in stream:
                requests.put(line)
        os._exit(0)  # EOF means that the parent has exited. Exit immediately, even during a request.

    def send_message(**fields: Any) -> None:
        print(_Message(**fields).model_dump_json(), file=message_stream)

    def send_progress(event: Event) -> None:
        send_message(event=event)

    Thread(target=read_requests, daemon=True).start()
    while True:
        try:
            send_message(result=handle_request(requests.get(), send_progress))
        except (InputError, OSError) as error:
            send_message(error=str(error))
