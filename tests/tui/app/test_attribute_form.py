from support.app_driver import run_app


async def test_attribute_form_changes_cardinality_and_statuses(workspace):
    async with run_app(workspace.path) as app:
        await app.press_keys("c", *"town", "enter")
        await app.press_keys("enter", "[", "e")
        await app.wait_for_text("Edit attribute of town", "Compared as a closed list")
        await app.press_keys(*["down"] * 4, *["right"] * 3, "down", *"wide")
        await app.wait_for_text("'wide' is not a number")
        await app.press_keys("ctrl+u")
        await app.wait_for_text("Compared as an open list")
        await app.press_keys("enter")
    assert {fact.status for fact in workspace.facts()} == {"unverified"}
