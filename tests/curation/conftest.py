"""Fixtures for the import and sync tests."""

import shutil
import socket
from dataclasses import dataclass

import pytest

from mioe_curation import Workspace
from mioe_curation.sync import Services, SyncOptions, sync
from support import fake_wikimedia
from support.servers import LOOPBACK, FakeWikipediaApi, FaultInjectingServer, run_oxigraph


@pytest.fixture(autouse=True)
def loopback_guard(monkeypatch):
    """Fail any test that resolves a host other than the loopback address."""
    getaddrinfo = socket.getaddrinfo

    def guard_getaddrinfo(host, *args, **kwargs):
        if host != LOOPBACK:
            pytest.fail(f"The test tried to resolve the non-loopback host {host}")
        return getaddrinfo(host, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", guard_getaddrinfo)
    monkeypatch.setenv("no_proxy", LOOPBACK)
    monkeypatch.delenv("MIOE_CONTACT", raising=False)


@pytest.fixture(scope="session")
def sparql_app():
    with run_oxigraph(turtle=fake_wikimedia.build_turtle()) as app:
        yield app


@dataclass
class FakeServices:
    sparql: FaultInjectingServer
    wikipedia: FaultInjectingServer

    def run_sync(self, workspace, timeout=20, **options):
        services = Services(
            "tester@example.org", self.sparql.url, self.wikipedia.url, timeout, initial_backoff_seconds=0
        )
        return sync(workspace, services, SyncOptions(**{"sources": ("wikidata", "wikipedia"), **options}))


@pytest.fixture
def fake_services(sparql_app):
    pages = FakeWikipediaApi(fake_wikimedia.PAGES, fake_wikimedia.REDIRECTS, max_texts_per_response=2)
    with FaultInjectingServer(sparql_app) as sparql, FaultInjectingServer(pages) as wikipedia:
        yield FakeServices(sparql, wikipedia)


@pytest.fixture
def create_workspace(tmp_path_factory):
    def create_with_subjects(*initial_subjects, catalogue=None):
        return Workspace.create_from_catalogue(
            tmp_path_factory.mktemp("workspace"),
            catalogue or fake_wikimedia.build_catalogue(*initial_subjects),
        )

    return create_with_subjects


@pytest.fixture
def empty_workspace(empty_template_workspace, tmp_path):
    return Workspace(shutil.copytree(empty_template_workspace, tmp_path / "workspace"))


@pytest.fixture
def write_file(tmp_path):
    def write_content(name, content):
        path = tmp_path / "files" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_content
