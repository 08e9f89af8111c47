from collections import Counter, defaultdict
from dataclasses import replace
from itertools import product

from hypothesis import given, settings
from hypothesis import strategies as st

from mioe_curation import Workspace
from mioe_curation.store.split_assignment import read_template_partitions
from mioe_ontologies.dataset import AXIOMS, SPLITS
from mioe_ontologies.model import Attribute, BenchmarkClass, Catalogue, Subject, Template
from support.workspaces import AXIOM, create_claim, create_small_catalogue


def get_subject_partitions(workspace):
    return {subject.name: subject.part for subject in workspace.list_subjects()}


def test_splits_hold_out_either_subjects_or_templates(workspace, export_rows):
    rows = export_rows(workspace, AXIOM)
    subjects, templates = (
        {split: {row[key] for row in rows if row["split"] == split} for split in SPLITS}
        for key in ("subject", "template")
    )
    assert [len(subjects[split]) for split in SPLITS] == [12, 4, 4, 12, 12]
    assert [len(templates[split]) for split in SPLITS] == [2, 2, 2, 1, 2]
    assert len(set().union(*subjects.values())) == 20
    assert len(set().union(*templates.values())) == 5
    assert subjects["train"] == subjects["context_test"]
    assert templates["train"] == templates["entity_test"]


@settings(max_examples=5)
@given(st.lists(st.integers(1, 7), min_size=2, max_size=4))
def test_partitions_remain_stable_and_stratified_on_insert(tmp_path_factory, batch_sizes):
    workspace = Workspace.create_from_catalogue(tmp_path_factory.mktemp("grow"), create_small_catalogue(0))
    partitions = {}
    for count in batch_sizes:
        workspace.store(
            Catalogue(
                subjects=[Subject(AXIOM, "town", f"T{len(partitions) + index}") for index in range(count)]
            )
        )
        before, partitions = partitions, get_subject_partitions(workspace)
        assert before.items() <= partitions.items()
        sizes = Counter(partitions.values())
        assert len(partitions) // 5 <= min(sizes["val"], sizes["test"])
        assert max(sizes["val"], sizes["test"]) <= len(partitions) // 5 + 1


def test_partitions_depend_on_seed(workspace, tmp_path):
    reseeded = Workspace.create_from_catalogue(tmp_path / "other", create_small_catalogue(), seed=1)
    assert get_subject_partitions(reseeded) != get_subject_partitions(workspace)


def test_class_templates_complete_partitions_of_shared_templates(workspace, export_rows):
    templates = [
        Template(AXIOM, "mayor", f"{{subject}} {class_name} {index}:", class_name)
        for class_name in (None, "town")
        for index in range(3)
    ]
    claims = [create_claim("model", "Ann", subject=f"Town{index}", attribute="mayor") for index in range(10)]
    workspace.store(Catalogue(templates=templates, claims=claims))
    assert {row["split"] for row in export_rows(workspace, "mayor")} == set(SPLITS)


def list_leaks(workspace):
    """Return the (relation, text after the subject) that occur in more than one partition."""
    with workspace.connect() as connection:
        return connection.execute("""
            SELECT relation, split_part(text, '{subject}', 2)
            FROM templates JOIN splits ON kind = 'template' AND splits.axiom = templates.axiom AND name = text
            WHERE relation <> 'context' GROUP BY ALL HAVING count(DISTINCT part) > 1""").fetchall()


@settings(max_examples=3)
@given(st.randoms(use_true_random=True))
def test_family_stays_in_one_partition_after_additions_edits_and_removals(tmp_path_factory, rng):
    workspace = Workspace.create_from_catalogue(tmp_path_factory.mktemp("edit"), create_small_catalogue(0))
    pool = [
        Template(AXIOM, "mayor", f"{class_name} {index}: {{subject}} {word}", class_name)
        for class_name in (None, "town", "river")
        for index, word in enumerate(["has", "has", "elects", "obeys", "pays"])
    ]
    stored = rng.sample(pool, 6)
    workspace.store(Catalogue(templates=stored))
    with workspace.transaction():
        for _ in range(6):
            old, new = (
                rng.choice(stored),
                rng.choice([template for template in pool if template not in stored]),
            )
            stored[stored.index(old)] = new
            if rng.random() < 0.5:
                workspace.replace(old, new)
            else:
                workspace.remove(old)
                workspace.add(new)
            assert list_leaks(workspace) == []


def test_families_of_two_relations_with_common_text_share_partition(tmp_path):
    catalogue = create_small_catalogue(0)
    catalogue.templates = [
        Template(AXIOM, relation, f"{prefix} {{subject}} word{index}")
        for relation in ("country", "nation")
        for prefix in ("Both", relation)
        for index in range(8)
        if prefix != "Both" or index % 2
    ]
    assert list_leaks(Workspace.create_from_catalogue(tmp_path / "workspace", catalogue)) == []


def test_templates_of_renamed_attribute_join_families_of_new_name(workspace):
    verbs = ("is", "seems", "became", "remains", "stayed")
    nation = Attribute(AXIOM, "lake", "nation")
    templates = [
        Template(AXIOM, "nation", f"Nation {class_name}: {{subject}} {verb}", class_name)
        for class_name, own_verbs in ((None, verbs[:2]), ("lake", verbs[2:]))
        for verb in own_verbs
    ]
    workspace.store(Catalogue([BenchmarkClass(AXIOM, "lake")], [nation], templates))
    with workspace.transaction() as connection:
        connection.execute("UPDATE splits SET part = 'val' WHERE name LIKE 'Nation %'")
        before = read_template_partitions(connection)
    workspace.replace(nation, replace(nation, name="country"))
    assert list_leaks(workspace) == []
    with workspace.connect() as connection:
        moved = read_template_partitions(connection).items() - before.items()
    assert {text.split()[0] for (_, text), _ in moved} == {"Nation"}


def test_bundled_templates_fill_every_partition_by_family(tmp_path, bundled_catalogue):
    catalogue = Catalogue(
        bundled_catalogue.classes, bundled_catalogue.attributes, bundled_catalogue.templates
    )
    test_targets = []
    for seed in (0, 1):
        workspace = Workspace.create_from_catalogue(tmp_path / str(seed), catalogue, seed)
        assert list_leaks(workspace) == []
        with workspace.connect() as connection:
            partitions = read_template_partitions(connection)
        suffixes = defaultdict(set)
        for record in catalogue.templates:
            key = record.axiom, record.class_name, record.relation, partitions[record.axiom, record.text]
            suffixes[key].add(record.text.partition("{subject}")[2])
        for record, part in product(catalogue.attributes, ("train", "val", "test")):
            assert any(suffixes[record.axiom, name, record.name, part] for name in (None, record.class_name))
        for axiom, (part, minimum) in product(AXIOMS, {"train": 7, "val": 2, "test": 5}.items()):
            assert len(suffixes[axiom, None, axiom, part]) >= minimum
        test_targets.append(suffixes[AXIOM, None, AXIOM, "test"])
    assert test_targets[0] != test_targets[1]
