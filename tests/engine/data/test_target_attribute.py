import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mioe_engine import Study, run_study
from mioe_engine.data.class_index import ClassIndex
from mioe_engine.data.dataset_sampling import sample_dataset
from mioe_engine.data.target_attribute import replace_classes_with_values
from mioe_ontologies.dataset import MANIFEST_FILENAME, SPLITS, DatasetClass, Manifest, get_split_path
from mioe_ontologies.errors import InputError
from support.models import build_row
from support.synthetic_model import COLORS, SETTINGS, SUBJECTS

AXIOM = "instance_of"
FACTS = {
    "Bern": ("city", {"Official language": ["German", "French"], "mayor": ["Ada"], "river": ["Aare"]}),
    "Bonn": ("city", {"Official language": ["german"], "mayor": ["Bo"], "river": ["Rhine"]}),
    "Faro": ("city", {"Official language": ["Portuguese", "Português"], "mayor": ["Cy"], "river": ["Seco"]}),
    "Ur": ("city", {"mayor": ["Di"], "river": ["Euphrates"]}),
    "Mali": ("country", {"official language": ["French"], "anthem": ["Le Mali"]}),
    "Nile": ("river", {"length": ["6650"]}),
}


@pytest.fixture(scope="module")
def sample_with_target(tmp_path_factory):
    """A function from settings to a sample of `FACTS`, with "Official-Language" as the default target."""
    directory = tmp_path_factory.mktemp("dataset")
    rows = [
        build_row(subject, f"The {relation} of {{subject}} is", [class_name], relation, answers)
        for subject, (class_name, facts) in FACTS.items()
        for relation, answers in {AXIOM: [class_name], "context": [], **facts}.items()
    ]
    classes = [DatasetClass(axiom=AXIOM, name=name, labels=[name]) for name in ("city", "country", "river")]
    (directory / MANIFEST_FILENAME).write_text(Manifest(hash="", classes=classes, rows={}).model_dump_json())
    for split in SPLITS:
        get_split_path(directory, split).write_text(
            "".join(json.dumps(record) + "\n" for record in rows if split == "train")
        )
    return lambda **settings: sample_dataset(directory, Study(**{"target": "Official-Language"} | settings))


def get_subject_classes(sample):
    return {row["subject"]: row["classes"] for row in sample.rows[AXIOM]}


def get_relations(sample):
    return {row["relation"] for row in sample.rows[AXIOM]}


def test_sample_dataset_replaces_classes_with_target_values(sample_with_target):
    sample = sample_with_target()
    assert get_subject_classes(sample) == {
        "Bern": ["German", "French"],
        "Bonn": ["German"],
        "Faro": ["Portuguese"],
        "Mali": ["French"],
    }
    assert [entry.labels for entry in sample.classes] == [["German"], ["French"], ["Portuguese", "Português"]]
    assert {row["target"] for row in sample.rows[AXIOM]} == {"Official language"}


def test_sample_dataset_drops_class_prompts_only_when_class_is_shared(sample_with_target):
    assert AXIOM in get_relations(sample_with_target())
    assert get_relations(sample_with_target(classes="city")) == {
        "Official language",
        "mayor",
        "river",
        "context",
    }


@pytest.mark.parametrize("seed", range(6))
def test_sample_dataset_limits_keep_target_and_subjects_with_value(sample_with_target, seed):
    sample = sample_with_target(classes="city", max_attributes=1, max_subjects=3, seed=seed)
    assert get_subject_classes(sample).keys() == {"Bern", "Bonn", "Faro"}
    assert len(get_relations(sample) - {"Official language", "context"}) == 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"target": "mayer"}, "no attribute 'mayer'.*Did you mean 'mayor'"),
        ({"target": "length", "classes": "city"}, "'length'.*Official language, mayor, river"),
        ({"target": AXIOM}, "no attribute 'instance_of'.*Omit target"),
        ({"target": "context"}, "no attribute 'context'"),
        ({"classes": "city,river"}, "class 'river' has a value for target 'Official language'"),
        ({"classes": "country"}, "fewer than two values"),
        ({"axiom": "instance_of,subclass_of"}, "subclass_of subjects have fewer than two"),
    ],
)
def test_sample_dataset_rejects_unusable_target(sample_with_target, settings, message):
    with pytest.raises(InputError, match=message):
        sample_with_target(**settings)


@given(st.lists(st.lists(st.sampled_from(["x", "X", "y", "y z", "the z", "z", "8"]), max_size=4), max_size=6))
def test_replace_classes_with_values_allows_pairs_only_for_disjoint_answers(answers):
    def normalize_answers(texts):
        return {text.lower().removeprefix("the ") for text in texts}

    rows = [
        build_row(f"S{number}", "{subject}", relation="code", answers=texts)
        for number, texts in enumerate(answers)
    ]
    rows, classes = replace_classes_with_values(rows, AXIOM, "code")
    index = ClassIndex(classes, AXIOM)
    find_conflicts = index.build_conflict_lookup([tuple(row["classes"]) for row in rows])
    assert len(rows) == sum(map(bool, answers))
    for source in rows:
        assert normalize_answers(index.get_labels(source["classes"])) == normalize_answers(source["answers"])
        for base in rows:
            is_disjoint = normalize_answers(base["answers"]).isdisjoint(normalize_answers(source["answers"]))
            assert index.can_pair(base["classes"], source["classes"]) == is_disjoint
            assert (rows.index(source) not in find_conflicts(tuple(base["classes"]))) == is_disjoint


def test_class_index_matcher_prefers_longest_value():
    names = ["Sudan", "the United States Virgin Islands", "United Kingdom", "United States", "Yemen"]
    index = ClassIndex([DatasetClass(axiom=AXIOM, name=name, labels=[name]) for name in names], AXIOM)
    matcher = index.get_matcher("cause", ("United States",))
    assert matcher.match_text(" United States.", finished=True).answer
    assert not matcher.match_text(" United States Virgin Islands.", finished=True).answer


def test_run_study_with_target_changes_attribute_and_preserves_class(synthetic_settings, tmp_path):
    settings = (
        synthetic_settings | SETTINGS | {"target": "Colour", "rank": len(COLORS) - 1, "validation_pairs": 0}
    )
    results = run_study(Study(**settings), tmp_path)
    scores = {
        score_row["method"]: (score_row["cause"], score_row["iso"])
        for score_row in results.scores()
        if score_row["setting"] == "context"
    }
    assert min(scores["mdas"]) > 0.95
    assert scores["none"] == (0, 1)
    assert scores["full"][0] == 1
    assert scores["full"][1] < 0.5
    assert {score_row["class"] for score_row in results.by_class()} == set(COLORS)
    for example in results.examples():
        class_name, base_color = SUBJECTS[example["base_subject"]]
        _, source_color = SUBJECTS[example["source_subject"]]
        expected = ("colour", [source_color]) if example["kind"] == "cause" else (AXIOM, [class_name])
        assert (example["relation"], example["accepted"]) == expected
        assert base_color != source_color
