from mioe_curation import Workspace
from mioe_curation.importing import import_paths
from mioe_ontologies.model import Catalogue
from support.app_driver import run_app


async def test_import_form_settles_similar_table_and_sources_form_removes_dropped_subject(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    workspace = Workspace.create_from_catalogue(tmp_path / "workspace", Catalogue())
    (tmp_path / "a.csv").write_text("subject,class,port\nAda,boat,Leith\nBea,boat,Cork\nCyd,boat,Brest\n")
    (tmp_path / "b.csv").write_text("subject,class,port\nAda,boat,Leith\nBea,boat,Cork\n")
    import_paths(workspace, ["a.csv"])
    async with run_app(workspace.path) as app:
        await app.press_keys("i", *"b.csv", "enter")
        await app.wait_for_text("✗", "Similar table")
        await app.press_keys("up", "up", "up", "up", "right", "enter")
        await app.wait_for_text("No longer in table:a", "subject Cyd")
        await app.press_keys("enter", "s")
        await app.wait_for_text("Table sources", "subject Cyd")
        await app.press_keys("enter")
        await app.wait_for_text("Removed from table:a")
    assert [(fact.subject, fact.status) for fact in workspace.facts()] == [
        ("Ada", "unverified"),
        ("Bea", "unverified"),
    ]
