"""State that the application shares with its screens."""

import asyncio
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from textual.app import App

from mioe_curation import Workspace
from mioe_tui.app.key_dispatch import KEY_TIMEOUT_SECONDS, wait_for_messages

SECTIONS = ("dataset", "review", "runs", "results", "lab")
"""The Textual mode of each main screen, in the order of the top bar."""


@dataclass
class AppState:
    workspace_directory: Path
    pending_results_path: Path | None = None
    """The directory of the study or modulation that the Results screen opens next."""

    @cached_property
    def workspace(self) -> Workspace:
        """Opened on first use, because the welcome screen runs before the workspace exists."""
        return Workspace(self.workspace_directory)


class StatefulApp(App[None]):
    """The part of the application that screens use, so that they need not import the module that imports them."""

    state: AppState

    async def action_show_section(self, section: str) -> None:
        """Switch to `section`, and wait for its workers so that the next key finds its data loaded."""
        await self.switch_mode(section)
        await wait_for_messages(self.screen)
        pending = [
            asyncio.ensure_future(worker.wait()) for worker in self.workers if worker.node is self.screen
        ]
        if pending:
            await asyncio.wait(
                [asyncio.gather(*pending, return_exceptions=True)], timeout=KEY_TIMEOUT_SECONDS
            )
