"""Sends input to the app and reads its screen. Tests use private Textual APIs only through this module."""

import asyncio
import time
from contextlib import asynccontextmanager

from textual import events

from mioe_tui.app.application import MioeApp
from mioe_tui.app.widgets.form import PREVIEW_WORKER_GROUP

_KEY_NAMES = {"/": "slash", "?": "question_mark", "]": "right_square_bracket", "[": "left_square_bracket"}
_IDLE_TIMEOUT_SECONDS = 60


class AppDriver:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def text(self):
        """The rendered screen, as plain text."""
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    async def press_keys(self, *keys):
        """Send `keys` in one burst, as a slow connection would, and wait until the app is idle."""
        for key in keys:
            self.app.post_message(events.Key(_KEY_NAMES.get(key, key), key if len(key) == 1 else None))
        await self.wait_until_idle()

    async def wait_until_idle(self):
        """Wait until the message queue is empty and every worker except a form preview has finished."""
        while True:
            queue_drained = asyncio.Event()
            self.app.call_later(queue_drained.set)
            await asyncio.wait_for(
                queue_drained.wait(), _IDLE_TIMEOUT_SECONDS
            )  # Times out if the app crashed.
            await self.pilot.pause(0.005)
            self.app.screen._on_timer_update()  # Runs the next frame's layout immediately.
            if all(worker.is_finished or worker.group == PREVIEW_WORKER_GROUP for worker in self.app.workers):
                return

    async def wait_for_text(self, *expected_texts, absent_texts=(), timeout_seconds=5):
        """Wait until the screen has all of `expected_texts` and none of `absent_texts`, or `timeout_seconds`."""
        deadline, poll_interval = time.monotonic() + timeout_seconds, 0.02
        while not all(expected in self.text for expected in expected_texts) or any(
            absent in self.text for absent in absent_texts
        ):
            assert time.monotonic() < deadline, f"Timed out waiting for {expected_texts} in:\n{self.text}"
            await asyncio.sleep(poll_interval := min(0.25, 1.2 * poll_interval))
        await self.wait_until_idle()

    def get_line(self, prefix):
        """Return the first screen line that starts with `prefix`, stripped."""
        return next(line.strip() for line in self.text.splitlines() if line.strip().startswith(prefix))

    async def open_view(self, query):
        """Open the Results view whose question or title matches `query`."""
        await self.press_keys("/", *query, "enter")

    async def click_text(self, label, times=1):
        """Click the first occurrence of `label` on the screen."""
        y, line = next((y, line) for y, line in enumerate(self.text.splitlines()) if label in line)
        await self.pilot.click(offset=(line.index(label), y), times=times)
        await self.wait_until_idle()


@asynccontextmanager
async def run_app(workspace_directory, size=(80, 24)):
    async with MioeApp(workspace_directory).run_test(size=size, notifications=True) as pilot:
        driver = AppDriver(pilot)
        await driver.wait_until_idle()
        yield driver
