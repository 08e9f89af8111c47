"""Loopback test servers: Oxigraph, a fake Wikipedia API, and a fault-injecting HTTP layer."""

import gzip
import json
import socket
import struct
import subprocess
import sys
import threading
import time
import zlib
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl

OXIGRAPH = str(Path(sys.executable).with_name("oxigraph"))
LOOPBACK = "127.0.0.1"


@dataclass
class Request:
    body: bytes
    headers: dict
    received_at: float = field(default_factory=time.time)

    @property
    def fields(self):
        return dict(parse_qsl(self.body.decode()))

    @property
    def query(self):
        return self.fields.get("query", "")


@dataclass
class Response:
    body: bytes = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    sent_fraction: float = 1
    """Fraction of Content-Length sent before the connection is closed. At 0, the headers are not sent either."""
    delay_seconds: float = 0


class FaultInjectingServer(ThreadingHTTPServer):
    """Responds with `fault(request, app)` if that returns a response, and otherwise with `app(request)`."""

    def __init__(self, app):
        super().__init__((LOOPBACK, 0), _Handler)
        self.app, self.fault, self.requests = app, None, []
        self.url = f"http://{LOOPBACK}:{self.server_port}/"
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = Request(self.rfile.read(int(self.headers["Content-Length"])), dict(self.headers))
        server = self.server
        server.requests.append(request)
        response = (server.fault and server.fault(request, server.app)) or server.app(request)
        time.sleep(response.delay_seconds)
        if not response.sent_fraction:
            return
        body, headers = response.body, dict(response.headers)
        if "gzip" in self.headers.get("Accept-Encoding", ""):
            body, headers["Content-Encoding"] = gzip.compress(body, 1), "gzip"
        with suppress(ConnectionError):
            self.send_response(response.status)
            for name, value in {**headers, "Content-Length": len(body)}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body[: int(len(body) * response.sent_fraction)])

    def log_message(self, *_):
        pass


def load_store(store_directory, *files):
    arguments = [argument for file in files for argument in ("--file", file)]
    subprocess.run(
        [OXIGRAPH, "load", "--lenient", "--location", store_directory, *arguments],
        check=True,
        capture_output=True,
    )


@contextmanager
def run_oxigraph(store=None, turtle=None):
    """Run Oxigraph on a loaded `store` or on `turtle`, and yield an app that forwards queries to it."""
    with socket.socket() as port_socket:
        port_socket.bind((LOOPBACK, 0))
        port = port_socket.getsockname()[1]

    def send_post(path, body, headers):
        connection = HTTPConnection(LOOPBACK, port)
        try:
            connection.request("POST", path, body, headers)
            response = connection.getresponse()
            return Response(
                response.read(), response.status, {"Content-Type": response.getheader("Content-Type")}
            )
        finally:
            connection.close()

    command = ["serve-read-only", "--location", store] if store else ["serve"]
    process = subprocess.Popen([OXIGRAPH, *command, "--bind", f"{LOOPBACK}:{port}"], stderr=subprocess.PIPE)
    try:
        startup_line = process.stderr.readline()
        assert b"Listening" in startup_line, startup_line
        if turtle:
            load_response = send_post("/store?default", turtle.encode(), {"Content-Type": "text/turtle"})
            assert load_response.status < 300, load_response.body
        yield lambda request: send_post(
            "/query", request.body, {name: request.headers[name] for name in ("Accept", "Content-Type")}
        )
    finally:
        process.kill()
        process.communicate()


class FakeWikipediaApi:
    """Implements `action=query` with formatversion 2. Like the real API, it paginates the page texts."""

    def __init__(self, pages, redirects=(), max_texts_per_response=20):
        self.pages, self.redirects, self.max_texts_per_response = (
            dict(pages),
            dict(redirects),
            max_texts_per_response,
        )

    def __call__(self, request):
        fields = request.fields
        titles = fields["titles"].split("|")
        if len(titles) > 50:
            return build_json_response({"error": {"code": "toomanyvalues", "info": "The limit is 50."}})
        query = {"normalized": [], "redirects": [], "pages": []}
        for title in dict.fromkeys(self._resolve_title(requested, query) for requested in titles):
            query["pages"].append(self._describe_page(title))
        response = {"batchcomplete": True}
        if "revisions" in fields["prop"]:
            existing_pages = [page for page in query["pages"] if "pageid" in page]
            start = int(fields.get("rvcontinue", 0))
            for page in existing_pages[start : (end := start + self.max_texts_per_response)]:
                content = self.pages[page["title"]]
                page["revisions"] = [
                    {"revid": zlib.crc32(content.encode()), "slots": {"main": {"content": content}}}
                ]
            if end < len(existing_pages):
                response = {"continue": {"rvcontinue": str(end), "continue": "||pageprops"}}
        return build_json_response(
            response | {"query": {name: entries for name, entries in query.items() if entries}}
        )

    def _resolve_title(self, requested, query):
        title = (requested[0].upper() + requested[1:]).replace("_", " ")
        if title != requested:
            query["normalized"].append({"from": requested, "to": title})
        if title not in self.redirects:
            return title
        target, _, section = self.redirects[title].partition("#")
        query["redirects"].append(
            {"from": title, "to": target} | ({"tofragment": section} if section else {})
        )
        return target

    def _describe_page(self, title):
        if set(title) & set("<>[]{}"):
            return {"title": title, "invalid": True}
        if title not in self.pages:
            return {"ns": 0, "title": title, "missing": True}
        props = {"pageprops": {"disambiguation": ""}} if "{{disambiguation}}" in self.pages[title] else {}
        return {"pageid": zlib.crc32(title.encode()), "ns": 0, "title": title, **props}


def build_json_response(document, status=200, headers=()):
    return Response(
        json.dumps(document).encode(), status, {"Content-Type": "application/json", **dict(headers)}
    )


def _truncate_response(response, tail=b""):
    return replace(response, body=response.body[: len(response.body) // 2] + tail)


_BLAZEGRAPH_TIMEOUT_TRACE = (
    b"SPARQL-QUERY: queryStr=...\njava.util.concurrent.TimeoutException\n\tat java.util.concurrent"
)

FAULTS = {
    "429": lambda request, app: Response(b"Too many requests", 429, {"Retry-After": 0}),
    "500": lambda request, app: Response(b"Internal error", 500),
    "503": lambda request, app: Response(b"<html>Upstream error</html>", 503),
    "truncated": lambda request, app: _truncate_response(app(request)),
    "dropped during body": lambda request, app: replace(app(request), sent_fraction=0.5),
    "dropped before headers": lambda request, app: Response(sent_fraction=0),
}
TIMEOUTS = {
    "500 with a trace": lambda request, app: Response(_BLAZEGRAPH_TIMEOUT_TRACE, 500),
    "200 truncated by a trace": lambda request, app: _truncate_response(
        app(request), _BLAZEGRAPH_TIMEOUT_TRACE
    ),
    "504 with JSON": lambda request, app: build_json_response({"errorType": "timeout"}, 504),
    "429 with a timeout message": lambda request, app: build_json_response(
        {"exception": "Operation timed out."}, 429
    ),
    "500 out of memory": lambda request, app: build_json_response(
        {"exception": "Tried to allocate 4.2 GB, but only 1.1 GB were available", "status": "ERROR"}, 500
    ),
    "504 from the proxy": lambda request, app: Response(b"upstream request timeout", 504),
}

_XSD = "http://www.w3.org/2001/XMLSchema#"


def format_qlever_decimal(text):
    """Format a decimal as QLever does: as a double without its 4 lowest bits, with "%.1f" or "%.13g"."""
    (bits,) = struct.unpack("Q", struct.pack("d", float(text)))
    (number,) = struct.unpack("d", struct.pack("Q", bits & ~0xF))
    if number.is_integer():
        return f"{number:.1f}"
    printed = f"{number:.13g}"
    return printed if set(printed) & set(".e") else f"{printed}.0"


def respond_like_qlever(request, app):
    """Rewrite the numeric literals of the response of `app` in QLever's forms."""
    document = json.loads(app(request).body)
    for node in (node for row in document["results"]["bindings"] for node in row.values()):
        if node.get("datatype") == f"{_XSD}decimal":
            node["value"] = format_qlever_decimal(node["value"])
        elif node.get("datatype") == f"{_XSD}integer":
            node["datatype"] = f"{_XSD}int"
    return build_json_response(document)


def create_random_fault(rng, fault_rate):
    """Return a fault function that applies a random entry of `FAULTS` with probability `fault_rate`."""
    return lambda request, app: (
        rng.choice(list(FAULTS.values()))(request, app) if rng.random() < fault_rate else None
    )
