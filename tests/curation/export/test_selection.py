import pytest

from mioe_curation import Choice, Workspace
from mioe_ontologies.dataset import SPLITS, read_manifest, read_split, verify_dataset
from mioe_ontologies.errors import InputError
from mioe_ontologies.model import BenchmarkClass, Catalogue, Subject, Template, Value
from support.workspaces import AXIOM, add_claims, add_conflict, create_claim, create_small_catalogue


def test_export_selects_facts_by_status_and_options(workspace, export_rows, tmp_path):
    add_claims(
        workspace,
        create_claim("wikidata", "Arland"),
        create_claim("infobox", "Arland"),
        create_claim("model", "X", subject="Town1"),
    )
    add_conflict(workspace, "Town2")
    add_conflict(workspace, "Town3")
    workspace.resolve(4, Choice.exclude())
    add_claims(
        workspace,
        create_claim("wikidata", subject="Town4"),
        create_claim("wikidata", Value("", qid="Q9"), subject="Town5"),
        create_claim("wikidata", "900", attribute="population"),
        create_claim("wikidata", "Ann", attribute="mayor"),
    )
    reasons = ["conflict", "excluded", "fast-changing", "missing", "no template", "unreadable"]
    assert workspace.preview_export().held_back == dict.fromkeys(reasons, 1)
    assert {(row["subject"], row["provenance"]["status"]) for row in export_rows(workspace, "country")} == {
        ("Town0", "agreed"),
        ("Town1", "unverified"),
    }
    manifest = read_manifest(tmp_path / "out")
    assert manifest.provenance == {"agreed": 1, "unverified": 1}
    assert manifest.licences.keys() == {"wikidata", "infobox", "model"}
    assert manifest.hash == verify_dataset(tmp_path / "out", manifest)
    assert manifest.rows == {split: len(read_split(tmp_path / "out", split)) for split in SPLITS}
    assert {row["subject"] for row in export_rows(workspace, verified_only=True)} == {"Town0"}
    assert export_rows(workspace, "population") == []
    assert export_rows(workspace, "population", fast_changing=True)[0]["answers"] == ["900"]


def test_export_merges_subject_across_classes(workspace, export_rows):
    add_claims(
        workspace, create_claim("wikidata", "Arland"), create_claim("wikidata", "Borland", class_name="river")
    )
    rows = [row for row in export_rows(workspace) if row["subject"] == "Town0"]
    assert len({row["prompt"] for row in rows}) == len(rows)
    assert {tuple(row["classes"]) for row in rows} == {("river", "town")}
    assert {row["relation"]: row["answers"] for row in rows} == {
        AXIOM: ["river", "town", "borough"],
        "country": ["Borland", "Arland"],
        "context": [],
    }


def test_export_skips_template_containing_subject_name(tmp_path, export_rows):
    catalogue = create_small_catalogue(0)
    catalogue.templates = [Template(AXIOM, AXIOM, "SAINT-ÉLIE: town; {subject}:")]
    catalogue.subjects = [Subject(AXIOM, "town", name) for name in ("Saint-Élie", "Sain", "Élise", "?")]
    rows = export_rows(Workspace.create_from_catalogue(tmp_path / "w", catalogue))
    assert {row["subject"] for row in rows} == {"Sain", "Élise", "?"}


def test_export_restricts_subject_template_and_keeps_credit(workspace, export_rows):
    workspace.add(
        Template(AXIOM, "context", "Rain fell on {subject}", "town", "Town1", "wikipedia", "A page")
    )
    (row,) = [row for row in export_rows(workspace) if row["prompt"].startswith("Rain")]
    assert (row["subject"], row["provenance"]["sources"]) == ("Town1", ["wikipedia", "A page"])


def test_export_preserves_special_characters_and_spans(workspace, export_rows):
    names = [
        "O'Hara\"; DROP TABLE facts; --",
        "{subject}",
        "東京 🗼",
        "e\u0301\x1b[31m\n\\1",
        "a\x00b",
        "=1+1",
    ]
    workspace.store(Catalogue(subjects=[Subject(AXIOM, "town", name) for name in names]))
    workspace.add(Template(AXIOM, AXIOM, '🗺 é {"x": "{subject}"}'))
    rows = export_rows(workspace)
    assert {row["subject"] for row in rows} >= set(names)
    for row in rows:
        assert row["prompt"][slice(*row["span"])] == row["subject"]
        assert row["prompt"] == row["template"].replace("{subject}", row["subject"])


def test_export_class_filter_keeps_all_manifest_classes(workspace, export_rows, tmp_path):
    assert {row["classes"][0] for row in export_rows(workspace, classes=["River"])} == {"river"}
    assert [dataset_class.name for dataset_class in read_manifest(tmp_path / "out").classes] == [
        "river",
        "town",
    ]
    with pytest.raises(InputError, match="Did you mean 'river'"):
        workspace.freeze(classes=["rivr"])


def test_export_converts_answers_for_each_template(workspace, export_rows):
    river = {"class_name": "river", "attribute": "length"}
    for text in ("Length in miles of {subject}:", "Length (m) of {subject}:"):
        workspace.add(Template(AXIOM, "length", text))
    add_claims(
        workspace,
        *(create_claim("wikidata", "161 km", subject=f"River{index}", **river) for index in range(10)),
    )
    assert {(row["template"][:10], row["answers"][0]) for row in export_rows(workspace, "length")} == {
        ("Length in ", "100.0"),
        ("Length (m)", "161000"),
        *((f"length no{index}", "161 km") for index in range(5)),
    }


def test_export_accepts_narrower_label_only_for_its_subjects(tmp_path, export_rows):
    catalogue = create_small_catalogue(0)
    catalogue.classes[0] = BenchmarkClass(AXIOM, "town", ("borough",), narrower_labels=("port", "spa"))
    catalogue.subjects = [Subject(AXIOM, "town", "Quay", labels=("port",)), Subject(AXIOM, "town", "Moor")]
    rows = export_rows(Workspace.create_from_catalogue(tmp_path / "w", catalogue), AXIOM)
    assert {row["subject"]: row["answers"] for row in rows} == {
        "Quay": ["town", "borough", "port"],
        "Moor": ["town", "borough"],
    }
    (town,) = read_manifest(tmp_path / "out").classes
    assert (town.labels, town.narrower_labels) == (["town", "borough"], {"port": ["Quay"], "spa": []})


def test_export_inflects_only_marked_templates(tmp_path, export_rows):
    texts = ("So. {The} {subject} {is|are}", "What {is|are} {a} {subject}?", "{is|are} the {subject}")
    catalogue = Catalogue(
        [BenchmarkClass("subclass_of", "tool"), BenchmarkClass("subclass_of", "field", is_topic=True)],
        templates=[Template("subclass_of", "subclass_of", text) for text in texts],
        subjects=[
            Subject("subclass_of", "tool", "tongs"),
            Subject("subclass_of", "tool", "éolipile"),
            Subject("subclass_of", "tool", "The Rack", form="the"),
            Subject("subclass_of", "tool", "bellows", form="the"),
            Subject("subclass_of", "field", "optics"),
        ],
    )
    workspace = Workspace.create_from_catalogue(tmp_path / "w", catalogue)
    with workspace.transaction() as connection:
        connection.execute("UPDATE splits SET part = 'train'")
    rows = export_rows(workspace, "subclass_of")
    assert {(row["prompt"], row["prompt"][slice(*row["span"])]) for row in rows} == {
        ("So. Tongs are", "Tongs"),
        ("What are tongs?", "tongs"),
        ("So. The éolipile is", "éolipile"),
        ("What is an éolipile?", "éolipile"),
        ("So. The Rack is", "The Rack"),
        ("What is The Rack?", "The Rack"),
        ("So. The bellows is", "bellows"),
        ("What is the bellows?", "bellows"),
        *((f"{{is|are}} the {name}", name) for name in ("tongs", "éolipile", "The Rack", "bellows")),
    }
