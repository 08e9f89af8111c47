"""Timing of function calls, and of the app in a pseudo-terminal."""

import os
import pty
import re
import select
import subprocess
import sys
import termios
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

KEY_REPEAT_SECONDS = 1 / 30
_TIMEOUT_SECONDS = 120
_ESCAPE_SEQUENCE = re.compile(rb"\x1b\[[0-9;?<>=$ ]*[a-zA-Z]")

KeyTimer = Callable[[bytes, str], float]
"""Sends keys, and returns the seconds until the app's output matches a regular expression."""


def time_call(function: Callable[..., object], *arguments: object) -> float:
    start_time = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start_time


def print_durations(durations: Mapping[str, Sequence[float]]) -> None:
    """Print a Markdown table of each operation's `durations`, which are in seconds."""
    print("| Operation | Samples | Median (ms) | 95th percentile (ms) | Maximum (ms) |")
    print("| --- | --: | --: | --: | --: |")
    for operation, seconds in durations.items():
        cells = [f"{1000 * value:,.1f}" for value in np.percentile(seconds, [50, 95, 100])]
        print(f"| {operation} | {len(seconds)} | {' | '.join(cells)} |")


@contextmanager
def launch_app(workspace_directory: Path, idle_seconds: float = 0) -> Iterator[KeyTimer]:
    """Run `mioe` on `workspace_directory` in a 160×48 pseudo-terminal.

    If `idle_seconds` is set, a duration extends to the last output before that many seconds without output.
    """
    master_fd, slave_fd = pty.openpty()
    termios.tcsetwinsize(slave_fd, (48, 160))
    command = [Path(sys.executable).with_name("mioe"), "-w", workspace_directory]
    environment = os.environ | {"TERM": "xterm-256color", "COLORTERM": "truecolor"}
    process = subprocess.Popen(command, stdin=slave_fd, stdout=slave_fd, stderr=slave_fd, env=environment)

    def poll_output(timeout_seconds: float) -> bool:
        return bool(select.select([master_fd], [], [], timeout_seconds)[0])

    def time_keys(keys: bytes, pattern: str) -> float:
        while keys and poll_output(0):  # Discard the output of earlier keys.
            os.read(master_fd, 1 << 16)
        start_time, elapsed_seconds, output = time.perf_counter(), 0.0, b""
        os.write(master_fd, keys)
        while not re.search(pattern.encode(), _ESCAPE_SEQUENCE.sub(b"", output)) or (
            idle_seconds and poll_output(idle_seconds)
        ):
            if elapsed_seconds > _TIMEOUT_SECONDS or not poll_output(_TIMEOUT_SECONDS):
                raise TimeoutError(f"No output matched {pattern!r} within {_TIMEOUT_SECONDS} s of {keys!r}.")
            output += os.read(master_fd, 1 << 16)
            elapsed_seconds = time.perf_counter() - start_time
        return elapsed_seconds

    try:
        yield time_keys
    finally:
        process.kill()
        process.wait()
