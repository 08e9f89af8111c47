"""The Entailment view, on the synthetic model that computes its consequences."""

from support.app_driver import run_app


async def test_entailment_view_shows_rates_breakdowns_and_questions(entailment_studies):
    _, results = entailment_studies["computed"]
    async with run_app(results.path.parent.parent) as app:
        await app.press_keys("4")
        await app.open_view("each probe")
        await app.wait_for_text("by probe", "Facts", "pairs valid")
        assert app.get_line("□ full").split()[3:7] == ["1.000", "0.000", "0.000", "1.000"]
        await app.press_keys("right", "enter")
        await app.wait_for_text("attribute · mdas", "Entailed", "Colour:", "Misses 0")
        await app.press_keys("escape", "b")
        await app.wait_for_text("by depth", "Depth")
        await app.press_keys("b", "enter")
        await app.wait_for_text("(bird)", absent_texts=["(fish)"])
        await app.press_keys("escape", "b")
        await app.wait_for_text("by distance", "at least 5 classes")
