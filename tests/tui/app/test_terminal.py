"""Runs the app as a subprocess on a pseudo-terminal."""

import os
import select
import subprocess
import sys

import pytest

pty = pytest.importorskip("pty")

MAIN_SCRIPT = "from mioe_tui.cli.main import main; main()"


def test_killed_app_keeps_displayed_decisions(workspace):
    controller_fd, terminal_fd = pty.openpty()
    environment = os.environ | {"COLUMNS": "80", "LINES": "24", "TERM": "xterm"}
    command = [sys.executable, "-c", MAIN_SCRIPT, "-w", workspace.path]
    with subprocess.Popen(
        command, stdin=terminal_fd, stdout=terminal_fd, stderr=terminal_fd, env=environment
    ) as process:
        try:
            for keys, expected in ((b"", b"instance_of"), (b"2", b"1 of 6"), (b"wiw", b"1 of 3")):
                os.write(controller_fd, keys)
                output = b""
                while expected not in output:
                    assert select.select([controller_fd], [], [], 20)[0], output
                    output += os.read(controller_fd, 1 << 16)
        finally:
            process.kill()
    os.close(controller_fd)
    os.close(terminal_fd)
    assert [fact.sources for fact in workspace.facts()[:3]] == [("wikidata",), ("infobox",), ("wikidata",)]
    assert workspace.count_facts_by_status()["decided"] == 3
