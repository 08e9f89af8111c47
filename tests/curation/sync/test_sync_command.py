import json
import subprocess
import sys
import threading
from dataclasses import replace
from ipaddress import ip_address
from pathlib import Path

import psutil
import pytest
from typer.testing import CliRunner

from mioe_curation.sync import Services
from mioe_ontologies.errors import InputError
from mioe_tui.cli.main import app
from support.fake_wikimedia import snapshot_workspace
from support.servers import FAULTS


def build_arguments(fake_services, workspace, *extra_arguments):
    url_arguments = ["--endpoint", fake_services.sparql.url, "--wikipedia-api", fake_services.wikipedia.url]
    return ["sync", "-w", str(workspace.path), *url_arguments, *extra_arguments]


def run_cli(arguments, stdin_text=None):
    return CliRunner().invoke(app, arguments, input=stdin_text, catch_exceptions=False)


def test_sync_command_prompts_for_contact_once(fake_services, create_workspace):
    arguments = build_arguments(fake_services, create_workspace(), "--subjects", "1", "--classes", "tool")
    with pytest.raises(InputError, match="--contact"):
        run_cli(arguments)
    assert fake_services.sparql.requests == []

    assert "Classes synced: 1. New: 1 subject, 1 claim." in run_cli(arguments, "ada@example.org\n").stdout
    assert json.loads(run_cli([*arguments, "--refresh", "--json"]).stdout)["synced"] == 1
    assert "(ada@example.org)" in fake_services.sparql.requests[-1].headers["User-Agent"]


def test_sync_command_reports_cached_responses_and_status_changes(fake_services, create_workspace):
    arguments = build_arguments(
        fake_services, create_workspace(), "--classes", "town", "--contact", "ada@example.org"
    )
    assert "Facts now: 1 conflict (+1)," in run_cli(arguments).stdout
    fake_services.wikipedia.app.pages["Brill"] = "{{Infobox settlement\n| country = [[Nordia]]\n}}"
    assert "To see later edits, add --refresh" in run_cli(arguments).stdout
    assert "Facts now: 0 conflict (-1), 3 agreed (+1)." in run_cli([*arguments, "--refresh"]).stdout


def test_sync_command_wordnet_only_requires_no_contact_or_url(create_workspace):
    workspace = create_workspace()
    report = json.loads(run_cli(["sync", "-w", str(workspace.path), "--sources", "WordNet", "--json"]).stdout)
    assert (report["synced"], report["requests"], workspace.get_setting("contact")) == (2, 0, None)


def test_fake_services_listen_only_on_loopback(fake_services):
    processes = [
        psutil.Process(),
        *(child for child in psutil.Process().children() if child.name() == "oxigraph"),
    ]
    sockets = [connection for process in processes for connection in process.net_connections()]
    listening = [connection.laddr.ip for connection in sockets if connection.status == psutil.CONN_LISTEN]
    assert len(listening) >= 3, "expected Oxigraph, its proxy and the Wikipedia API"
    assert all(ip_address(address).is_loopback for address in listening)


def test_sync_command_failure_reports_how_to_resume(fake_services, create_workspace, monkeypatch):
    configure_services = Services.configured
    monkeypatch.setattr(
        Services,
        "configured",
        lambda *args, **kwargs: replace(configure_services(*args, **kwargs), initial_backoff_seconds=0),
    )
    fake_services.sparql.fault = FAULTS["500"]
    with pytest.raises(InputError, match=r"(?s)HTTP 500.*Run the command again"):
        run_cli(build_arguments(fake_services, create_workspace(), "--contact", "ada@example.org"))


def test_sync_command_resumes_after_kill(fake_services, create_workspace):
    fake_services.run_sync(expected_workspace := create_workspace())
    request_count, reached, killed = len(fake_services.sparql.requests), threading.Event(), threading.Event()
    fake_services.sparql.requests.clear()

    def block_tool_query(request, app):
        if "wdt:P279 wd:Q300" in request.query:
            reached.set()
            killed.wait()

    fake_services.sparql.fault = block_tool_query
    arguments = build_arguments(
        fake_services, workspace := create_workspace(), "--contact", "ada@example.org"
    )
    with subprocess.Popen(
        [Path(sys.executable).with_name("mioe"), *arguments], stderr=subprocess.DEVNULL
    ) as process:
        was_reached = reached.wait(60)
        process.kill()
    killed.set()
    assert was_reached
    assert [row.subjects for row in workspace.list_classes()] == [9, 0]

    assert run_cli(arguments).exit_code == 0
    assert snapshot_workspace(workspace) == snapshot_workspace(expected_workspace)
    assert len(fake_services.sparql.requests) == request_count + 2, (
        "expected two extra requests: the interrupted query, and the lookup of the stored subjects"
    )
