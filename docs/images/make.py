"""Capture the screenshots of the docs.

    mioe demo -w DIRECTORY
    python docs/images/make.py DIRECTORY [NAME...]

The workspace in DIRECTORY is copied, and is not modified. Requires rsvg-convert and the Fira Code font.
"""

import asyncio
import re
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from mioe_tui.app.application import MioeApp
from mioe_tui.app.themes import DARK_THEME

WAIT_FOR_MODEL = "wait"
"""A step that waits until the Lab has computed its whole curve, instead of pressing a key."""

SCREENSHOTS = {
    "review": ((112, 28), ["2", "w", "j"]),
    "results": ((116, 24), ["4"]),
    "differences": ((116, 24), ["4", *["down"] * 4, *["tab"] * 3]),
    "lab": ((112, 30), ["5", WAIT_FOR_MODEL, "left", "left", WAIT_FOR_MODEL]),
    "examples": ((112, 24), ["4", *["down"] * 4, "left", "left", "enter"]),
}
"""The terminal size and the steps of each screenshot, by name."""

_BRAILLE_TEXT = re.compile(r'(<text [^>]*?x=")([\d.]+)("[^>]*>)([⠀-⣿]+)</text>')
_CELL_WIDTH = 12.2


def split_braille_text(match: re.Match[str]) -> str:
    """Return one `<text>` element per character, because the fallback font for braille is wider than a cell."""
    tag_start, x, tag_end, characters = match.groups()
    return "".join(
        f"{tag_start}{float(x) + index * _CELL_WIDTH}{tag_end}{character}</text>"
        for index, character in enumerate(characters)
    )


async def wait_for_model() -> None:
    """Wait until the child processes have used no CPU time for 2 seconds."""
    previous_cpu_seconds, cpu_seconds = -1.0, 0.0
    while cpu_seconds > previous_cpu_seconds:
        await asyncio.sleep(2)
        previous_cpu_seconds = cpu_seconds
        cpu_seconds = sum(child.cpu_times().user for child in psutil.Process().children())


async def capture_screenshot(workspace_directory: Path, name: str) -> None:
    terminal_size, steps = SCREENSHOTS[name]
    app = MioeApp(workspace_directory)
    app.theme = DARK_THEME.name
    async with app.run_test(size=terminal_size) as pilot:
        for step in steps:
            await (wait_for_model() if step == WAIT_FOR_MODEL else pilot.press(step))
            await pilot.pause(1)
            await app.workers.wait_for_complete()
            await pilot.pause(1)
        # Without these attributes, rsvg-convert drops leading spaces and renders Fira Code wider than a cell.
        svg = app.export_screenshot().replace("<svg ", '<svg xml:space="preserve" letter-spacing="-0.11" ', 1)
    svg = _BRAILLE_TEXT.sub(split_braille_text, svg)
    output_path = Path(__file__).with_name(f"{name}.png")
    subprocess.run(["rsvg-convert", "--output", output_path], input=svg.encode(), check=True)


if __name__ == "__main__":
    with TemporaryDirectory() as temporary_directory:
        workspace_copy = Path(shutil.copytree(sys.argv[1], Path(temporary_directory, "workspace")))
        for name in sys.argv[2:] or SCREENSHOTS:
            asyncio.run(capture_screenshot(workspace_copy, name))
