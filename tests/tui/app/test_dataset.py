from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from mioe_curation import Filter, Workspace
from mioe_curation.types import ClassSummary
from mioe_ontologies.model import Subject, Template
from mioe_tui.app.screens.dataset.class_tree import build_class_tree
from support import fake_wikimedia
from support.app_driver import run_app
from support.ontologies import WINDS_AND_NEWSPAPERS_TURTLE
from support.servers import LOOPBACK, FakeWikipediaApi, FaultInjectingServer, run_oxigraph
from support.workspaces import AXIOM, get_fact_state


async def test_add_forms_create_class_subject_attribute_template_and_value(workspace):
    async with run_app(workspace.path, (150, 24)) as app:
        await app.press_keys("a", *"lake", "down", "down", *"loch, mere", "enter")
        await app.wait_for_text("╭─ lake")
        await app.press_keys("enter", "a", *"Tarn", "down", *"q7x", "enter")
        await app.wait_for_text("not a Wikidata ID")
        await app.press_keys("backspace")
        await app.wait_for_text("instance_of no0: Tarn is")
        await app.press_keys("enter")
        await app.wait_for_text("listed by curator")
        await app.press_keys("[", "a", *"depth", "down", "right", "right", "enter")
        await app.wait_for_text("depth", "quantity")
        await app.press_keys("[", "a", *"Deep?\\n{subject} is", "down", "right")
        await app.wait_for_text("Deep? ↵ Tarn is")
        await app.press_keys("enter")
        await app.press_keys("[", "a", *"Tarn", "down", "down", *"12 m", "down", *"a survey", "enter")
        await app.wait_for_text("12 m", "decided", "100%")
    catalogue = workspace.load_catalogue()
    assert [entry.labels for entry in catalogue.classes if entry.name == "lake"] == [("loch", "mere")]
    assert Subject(AXIOM, "lake", "Tarn", "Q7", source="curator") in catalogue.subjects
    assert Template(AXIOM, "depth", "Deep?\n{subject} is", "lake", source="curator") in catalogue.templates
    assert [(fact.type, get_fact_state(fact)) for fact in workspace.facts(Filter(subject="Tarn"))] == [
        ("quantity", ("decided", ["12 m"]))
    ]


async def test_subject_edit_keeps_unchanged_fields_and_delete_requires_confirmation(workspace):
    workspace.add(control_character_subject := Subject(AXIOM, "river", "Ab\x1bc", wikipedia="Ab, c"))
    async with run_app(workspace.path) as app:
        await app.press_keys("c", *"river", "enter")
        await app.press_keys("enter", "e", "end", "d", "enter")
        assert replace(control_character_subject, name="Ab\x1bcd") in workspace.load_catalogue().subjects
        await app.wait_for_text("Ab\\x1bcd")
        await app.press_keys("d", "enter", "escape")
        assert len(workspace.list_subjects(AXIOM, "river")) == 11
        await app.press_keys("d")
        await app.wait_for_text("y Delete")
        await app.press_keys("y")
        await app.wait_for_text("─ 10 ─")
        assert [subject.name for subject in workspace.list_subjects(AXIOM, "river")][:1] == ["River0"]


async def test_import_form_reports_missing_file_then_imports_adoptable_ontology(workspace, tmp_path):
    (tmp_path / "winds.ttl").write_text(WINDS_AND_NEWSPAPERS_TURTLE)
    async with run_app(workspace.path) as app:
        await app.press_keys("i", *"[x].csv", "enter")
        await app.wait_for_text("✗", "[x].csv")
        await app.press_keys("ctrl+u", *"winds.ttl", "enter")
        await app.wait_for_text("Read 1 file")
        await app.press_keys("enter", "o", *"wind")
        await app.wait_for_text("Attributes:")
        await app.press_keys("enter")
        await app.wait_for_text("New:")
    assert workspace.list_subjects(class_name="local wind")


async def test_import_form_decodes_table_with_entered_encoding(workspace, tmp_path):
    (tmp_path / "towns.csv").write_text("subject,class,country\nPlzeň,town,Arland\n", encoding="cp1250")
    async with run_app(workspace.path) as app:
        await app.press_keys("i", *"towns.csv", "up", *"cp1250", "enter")
        await app.wait_for_text("Read 1 file")
    assert [subject.name for subject in workspace.list_subjects(search="Plze")] == ["Plzeň"]


async def test_sync_form_stores_claims_from_local_servers(tmp_path, monkeypatch):
    workspace = Workspace.create_from_catalogue(tmp_path / "ws", fake_wikimedia.build_catalogue())
    pages = FakeWikipediaApi(fake_wikimedia.PAGES, fake_wikimedia.REDIRECTS)
    with (
        run_oxigraph(turtle=fake_wikimedia.build_turtle()) as graph,
        FaultInjectingServer(graph) as sparql,
        FaultInjectingServer(pages) as wikipedia,
    ):
        monkeypatch.setenv("MIOE_SPARQL_ENDPOINT", sparql.url)
        monkeypatch.setenv("MIOE_WIKIPEDIA_API", wikipedia.url)
        monkeypatch.setenv("no_proxy", LOOPBACK)
        async with run_app(workspace.path) as app:
            await app.press_keys("y", "enter")
            await app.wait_for_text("Invalid contact")
            await app.press_keys(*"tester@example.org", "down", *"town", "down", "down", "down")
            await app.press_keys(*"wikidata, wikipedia", "enter")
            await app.wait_for_text("Synced 1 class")
    assert workspace.count_facts_by_status()["agreed"]
    assert workspace.get_setting("contact") == "tester@example.org"


def test_build_class_tree_groups_classes_under_nearest_large_ancestor():
    ancestors = (
        dict.fromkeys("ab", ("water", "place")) | dict.fromkeys("cd", ("land", "place")) | {"e": ("work",)}
    )
    classes = [
        ClassSummary(AXIOM, name, None, [], [names[0]], 0, 0, [], {}, {}, names)
        for name, names in ancestors.items()
    ]
    assert [node.name for node in build_class_tree(classes).iter_nodes()][2:] == [
        "place",
        *"abcd",
        "work",
        "e",
    ]


@given(
    st.dictionaries(st.sampled_from("abcdefghijkl"), st.lists(st.sampled_from("abcdefghijklxy"), max_size=2))
)
def test_build_class_tree_contains_each_class_once(parents):
    classes = [
        ClassSummary(AXIOM, name, None, [], parent_names, 0, 0, [], {}, {})
        for name, parent_names in parents.items()
    ]
    assert sorted(node.name for node in build_class_tree(classes).iter_nodes() if node.summary) == sorted(
        parents
    )
