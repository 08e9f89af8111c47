import asyncio
import os
import subprocess
import sys

import pytest
from pydantic import TypeAdapter

from mioe_ontologies.errors import InputError
from mioe_tui.rpc.lab_server import InfoRequest, PromptWithSpan
from mioe_tui.rpc.transport import RpcClient

STUB_SERVER = """
import time
from mioe_engine.core.events import Event
from mioe_ontologies.errors import InputError
from mioe_tui.rpc.transport import serve_requests

def handle_request(line, progress):
    print("Output from a library.")
    if "hang" in line:
        progress(Event("busy", 0, 1))
        time.sleep(600)
    if "invalid" in line:
        raise InputError("Invalid [/b] request.")
    return 1 / 0 if "crash" in line else 42

serve_requests(handle_request)
"""


@pytest.mark.parametrize(
    ("request_text", "message"),
    [("invalid", r"Invalid \[/b\] request"), ("crash", "status 1: ZeroDivisionError")],
)
def test_rpc_client_recovers_after_server_error(tmp_path, monkeypatch, request_text, message):
    (tmp_path / "stub.py").write_text(STUB_SERVER)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)

    async def send_requests():
        client, adapter = RpcClient("stub"), TypeAdapter(int)
        with pytest.raises(InputError, match=message):
            await client.send_request(PromptWithSpan(text=request_text, span=(0, 1)), adapter)
        assert await client.send_request(InfoRequest(), adapter) == 42
        await client.close()

    asyncio.run(send_requests())


def test_busy_server_exits_when_stdin_closes():
    """The pipe closes however the parent process exits."""
    command = [sys.executable, "-uc", STUB_SERVER]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        try:
            server.stdin.write(b"hang\n")
            server.stdin.flush()
            assert b"busy" in server.stdout.readline()
            server.stdin.close()
            assert server.wait(20) == 0
        finally:
            server.kill()
