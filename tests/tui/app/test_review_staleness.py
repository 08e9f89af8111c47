"""A key decides only a fact whose displayed state is current."""

import asyncio

from mioe_curation import Choice
from mioe_tui.app.screens.review.screen import ReviewScreen
from support.app_driver import run_app
from support.workspaces import get_fact_state


async def test_key_after_bulk_decision_is_ignored_until_reload(workspace, monkeypatch):
    async with run_app(workspace.path) as app:
        await app.press_keys("2", "A")
        await app.wait_for_text("decides 6 facts")
        monkeypatch.setattr(ReviewScreen, "load_data", lambda _: asyncio.sleep(0))
        await app.press_keys("enter")
        await app.press_keys("x")
        assert "was decided after" not in app.text
    assert get_fact_state(workspace.get_fact(1)) == ("decided", ["Arland"])


async def test_key_does_not_override_decision_of_another_process(workspace, monkeypatch):
    monkeypatch.setattr(ReviewScreen, "poll_for_changes", lambda _: None)
    async with run_app(workspace.path) as app:
        await app.press_keys("2")
        workspace.resolve(1, Choice.from_source("infobox"))
        await app.press_keys("w")
        await app.wait_for_text("was decided after")
    assert get_fact_state(workspace.get_fact(1)) == ("decided", ["Borland"])
