"""Sequential key handling. This module holds the app's only use of a private Textual API."""

import asyncio
from contextlib import suppress
from typing import Any

from textual.app import App
from textual.widget import Widget

KEY_TIMEOUT_SECONDS = 1
"""The maximum time that a key waits for the previous key's work to finish."""


async def dispatch_key_binding(app: App[Any], key: str) -> bool:
    """Wait for pending messages, then run the action bound to `key` to completion. Return whether one ran.

    Textual sends a burst of keys to the widget that had the focus when the first key arrived, so text that is
    typed before a dialog opens would be lost or handled as shortcuts.
    """
    await wait_for_messages(app.screen)
    await wait_for_messages(app.focused)
    app.app_focus = True
    # The public `Screen.active_bindings` has one binding per key, so it cannot fall back after a `SkipAction`.
    return await app._check_bindings(key, priority=True) or await app._check_bindings(key)


async def wait_for_messages(widget: Widget | None) -> None:
    """Wait until `widget` has processed its queued messages, for at most `KEY_TIMEOUT_SECONDS`."""
    queue_drained = asyncio.Event()
    if widget and widget.call_later(queue_drained.set):
        with suppress(TimeoutError):  # The widget may be removed first.
            await asyncio.wait_for(queue_drained.wait(), KEY_TIMEOUT_SECONDS)
