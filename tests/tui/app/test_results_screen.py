"""The Results screen, on studies and a modulation of the synthetic model."""

import re
import shutil

import pytest
from textual.geometry import Size

from mioe_tui.app.styled_text import render_prompt
from mioe_tui.app.widgets.chart import SCORE_AXIS, Chart, Series
from support.app_driver import run_app


async def test_study_views_display_expected_scores(workspace_with_studies):
    async with run_app(workspace_with_studies) as app:
        await app.press_keys("4")
        await app.wait_for_text("● mdas", "0 of 48 facts verified")
        assert re.search(r"★ +0 +3( +1\.000){6}", app.get_line("● mdas"))
        await app.press_keys("]")
        assert app.get_line("● mdas ").split()[-2:] == ["1.000", "0.500"]
        await app.press_keys("m")
        assert app.get_line("● mdas ").split()[-2:] == ["1.000", "0.000"]
        await app.press_keys("shift+tab")
        await app.wait_for_text("mdas ●")
        await app.click_text("Classes")
        assert app.get_line("tree[/b]").count("1.000") == 6
        await app.press_keys("tab", "right")
        await app.wait_for_text("bird patched from rock: Cause 1.00")
        await app.press_keys("t", *"none", "enter")
        await app.wait_for_text("bird patched from rock: Cause 0.00")
        await app.open_view("filter")
        assert app.get_line("All classes").count("100%") == 2
        await app.press_keys("right", "enter")
        await app.wait_for_text("Kept target prompts: all classes")
        await app.press_keys("escape", "c", "enter")
        await app.wait_for_text("steps 60 → 1")
        assert re.search(r" 1\.000 .* -0\.\d{3}$", app.get_line("● mdas"))


async def test_modulation_views_display_steered_class_and_answers(workspace_with_studies, model):
    async with run_app(workspace_with_studies) as app:
        await app.press_keys("4", "[")
        await app.wait_for_text("Median class", "modulation ")
        assert re.search(r"tree\[/b\] +[\d.]+ +1\.000 +[\d.]+ +0\.000", app.text)
        await app.press_keys("end", "enter")
        await app.wait_for_text("tree[/b] at α", "matches the steered class")
        await app.press_keys("escape", "tab")
        await app.wait_for_text("the probe's prediction flips")
        predicted, observed, flip_rate = map(float, app.get_line("tree[/b]").split()[1:4])
        assert (predicted, observed, flip_rate) == (
            pytest.approx(0.5, abs=0.3),
            pytest.approx(0.6, abs=0.3),
            1,
        )
        await app.press_keys("tab", "d", "end")
        await app.wait_for_text("probe direction")
        assert app.get_line("tree[/b]").split()[1] == "1.000"
        await app.press_keys("d")
        await app.wait_for_text("A random direction has no probe")
        await app.press_keys("tab")
        # Each of the four class vectors points away from the others, so all six cosines are negative.
        assert len(re.findall(r"  -0\.\d{3} ", app.text)) == 6
        await app.press_keys("n")
        assert app.app.screen.values["model"] == model


async def test_thresholds_view_scrolls_to_every_column(workspace_with_studies):
    async with run_app(workspace_with_studies) as app:
        await app.press_keys("4", "[", "tab")
        await app.wait_for_text("Flip α")
        table = app.app.screen.views["modulation.thresholds"].table
        previous_column = None
        while table.column is not previous_column:
            previous_column = table.column
            assert previous_column.title in app.get_line("Class  ")
            await app.press_keys("right")
        assert previous_column.key == "known_prompts"


async def test_damaged_modulation_shows_error_and_keeps_study_open(workspace_with_studies, tmp_path):
    workspace_directory = shutil.copytree(workspace_with_studies, tmp_path / "copy")
    next(workspace_directory.glob("modulations/*/modulation.json")).write_text("[/b]")
    async with run_app(workspace_directory) as app:
        await app.press_keys("4")
        await app.wait_for_text("● mdas")
        await app.press_keys("[")
        await app.wait_for_text("damaged", "Press o to open another modulation")


async def test_leaderboard_sorts_by_cursor_column(workspace_with_studies):
    async with run_app(workspace_with_studies) as app:
        await app.press_keys("4")
        await app.wait_for_text("● mdas")
        await app.press_keys("left")
        for is_descending in (True, False):
            await app.press_keys("s")
            iso_scores = [
                float(scores[1])
                for line in app.text.splitlines()
                if len(scores := re.findall(r"\d\.\d{3}", line)) == 6
            ]
            assert len(set(iso_scores)) > 1
            assert iso_scores == sorted(iso_scores, reverse=is_descending)


def test_render_prompt_highlights_only_patched_token():
    content = render_prompt("A\nNew York is", (2, 10), (5, 10))
    spans = [(content.plain[span.start : span.end], " on " in span.style) for span in content.spans]
    assert [(text, is_highlighted) for text, is_highlighted in spans if text] == [
        ("New ", False),
        ("York", True),
    ]


def test_chart_aligns_points_with_axis_ticks(monkeypatch):
    monkeypatch.setattr(Chart, "size", Size(50, 20))
    chart = Chart()
    chart.set_data(SCORE_AXIS, SCORE_AXIS, [Series([(0, 1), (0.5, 0.25), (1, 0)], "bold", "●")])
    *rows, axis, _ = chart.render().plain.splitlines()
    tick_columns = [index for index, character in enumerate(axis) if character == "┬"]
    actual = [(row.split()[0], tick_columns.index(row.index("●"))) for row in rows if "●" in row]
    assert actual == [("1", 0), ("0.25", 2), ("0", 4)]
