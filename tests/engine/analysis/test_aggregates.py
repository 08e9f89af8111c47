"""Each aggregate equals a reference computation from the example rows."""

from collections import defaultdict
from functools import cache
from itertools import combinations
from statistics import correlation, fmean, quantiles, stdev

import pytest

from support.simulated_study import create_simulated_study

SCORES = ("cause", "iso", "disentangle")
ROLES = ("base", "source")
CLASS_NAMES = [f"c{index}" for index in range(6)]


@cache
def list_examples_by_seed(study, name, part):
    return [study.examples(part, [trial]) for trial in study.trials if trial.name.split(".seed")[0] == name]


def compute_reference_scores(examples, setting):
    if setting == "both":
        entity, context = (compute_reference_scores(examples, name) for name in ("entity", "context"))
        return {key: (entity[key] + context[key]) / 2 for key in SCORES}
    hits = {"cause": defaultdict(list), "iso": defaultdict(list)}
    for example in examples:
        if example["setting"] == setting:
            hits[example["kind"]][example["template"]].append(example["hit"])
    scores = {kind: fmean(map(fmean, groups.values())) if groups else None for kind, groups in hits.items()}
    return scores | {"disentangle": None if None in scores.values() else fmean(scores.values())}


def compute_seed_scores(study, name, setting, predicate=None, part="test"):
    return [
        compute_reference_scores(list(filter(predicate, examples)), setting)
        for examples in list_examples_by_seed(study, name, part)
    ]


def compute_expected_scores(study, row, predicate=None, *, name_key="trial", part="test"):
    by_seed = compute_seed_scores(study, row[name_key], row["setting"], predicate, part)
    return {
        key: None if by_seed[0][key] is None else fmean(scores[key] for scores in by_seed) for key in SCORES
    }


def create_class_predicate(role, name):
    return lambda example: name in example[f"{role}_classes"]


def get_scores(row):
    return {key: row[key] for key in SCORES}


@pytest.fixture(scope="module")
def method(varied_study):
    """A configuration with three seeds."""
    return varied_study.get_configuration("instance_of.mdas.L8.k16")


@pytest.fixture(scope="module")
def control(varied_study):
    """A control of `method` that was scored on a subset of the pairs."""
    return varied_study.get_configuration("instance_of.mdas.L8.k16.held_out_classes")


@pytest.mark.parametrize("part", ["test", "val"])
def test_summary_matches_reference(varied_study, method, control, part):
    rows = varied_study.summary(part, [method, control], ["entity", "context", "both"])
    assert len(rows) == 6
    for row in rows:
        assert get_scores(row) == pytest.approx(compute_expected_scores(varied_study, row, part=part))
        by_seed = compute_seed_scores(varied_study, row["trial"], row["setting"], part=part)
        assert [row[f"{key}_sd"] for key in SCORES] == pytest.approx(
            [stdev(scores[key] for scores in by_seed) for key in SCORES]
        )
        examples = [
            example
            for example in list_examples_by_seed(varied_study, row["trial"], part)[0]
            if row["setting"] in ("both", example["setting"])
        ]
        assert row["cause_examples"] == sum(example["kind"] == "cause" for example in examples)
        assert row["subjects"] == len({example[f"{role}_subject"] for example in examples for role in ROLES})
        assert row["seeds"] == [42, 43, 44]


def test_scores_match_reference_per_seed(varied_study, method):
    rows = varied_study.scores(trials=varied_study.configurations[method])[::2]
    assert [row["seeds"] for row in rows] == [[42], [43], [44]]
    expected = compute_seed_scores(varied_study, method.name, "entity")
    assert list(map(get_scores, rows)) == list(map(pytest.approx, expected))


def test_summary_row_is_independent_of_other_requested_trials(varied_study, method):
    assert varied_study.summary(trials=[method]) == [
        row for row in varied_study.summary() if row["trial"] == method.name
    ]


def test_difference_uses_only_common_pairs(varied_study):
    rows = [row for row in varied_study.against_controls() if row["against_control"] == "held_out_classes"]
    assert [row["setting"] for row in rows] == ["entity", "context", "both"]
    for row in rows:
        first = compute_expected_scores(
            varied_study, row, lambda example: example["source_classes"][0] in ("c0", "c1")
        )
        second = compute_expected_scores(varied_study, row, name_key="against")
        assert get_scores(row) == pytest.approx({key: first[key] - second[key] for key in SCORES})
        assert row["first_disentangle"] == pytest.approx(first["disentangle"])


def test_role_gaps_and_by_class_match_reference(varied_study, method, control):
    rows = varied_study.role_gaps(trials=[method, control])
    assert len(rows) == 2 * 2 * 6
    class_rows = {
        (row["trial"], row["setting"], row["class"], row["role"]): row
        for row in varied_study.by_class(fold_seeds=True)
    }
    for row in rows:
        for role in ROLES:
            expected = compute_expected_scores(varied_study, row, create_class_predicate(role, row["class"]))
            assert [row[f"{role}_cause"], row[f"{role}_iso"], row[role]] == pytest.approx(
                list(expected.values())
            )
            assert get_scores(class_rows[row["trial"], row["setting"], row["class"], role]) == pytest.approx(
                expected
            )
        assert row["gap"] == (None if row["source"] is None else pytest.approx(row["base"] - row["source"]))


def test_rank_correlations_match_reference(varied_study, method, tmp_path):
    other_study = create_simulated_study(tmp_path / "other", {method: (0.7, 0.7)}, model="another", seed=1)

    def compute_class_ranks(study, row, role):
        scores = [
            compute_expected_scores(study, row, create_class_predicate(role, name))["disentangle"]
            for name in CLASS_NAMES
        ]
        return [sum(score > other for other in scores) for score in scores]

    rows = varied_study.rank_correlations([other_study], trials=[method])
    assert [(row["role"], row["other_model"]) for row in rows] == 2 * [
        (None, None),
        ("base", "another"),
        ("source", "another"),
    ]
    for row in rows:
        left = compute_class_ranks(varied_study, row, row["role"] or "base")
        right = compute_class_ranks(
            other_study if row["role"] else varied_study, row, row["role"] or "source"
        )
        assert row["spearman"] == pytest.approx(correlation(left, right))


def test_reciprocal_gaps_match_reference(varied_study, method):
    row = varied_study.reciprocal_gaps(trials=[method])[0]
    by_direction = defaultdict(lambda: defaultdict(list))
    for seed, examples in enumerate(list_examples_by_seed(varied_study, row["trial"], "test")):
        for example in examples:
            if example["setting"] == "entity":
                by_direction[example["base_classes"][0], example["source_classes"][0]][seed].append(example)
    scores = {
        direction: fmean(
            compute_reference_scores(examples, "entity")["disentangle"] for examples in by_seed.values()
        )
        for direction, by_seed in by_direction.items()
        if all(sum(example["kind"] == kind for example in by_seed[0]) >= 5 for kind in ("cause", "iso"))
    }
    gaps = {
        (first, second): abs(scores[first, second] - scores[second, first])
        for first, second in combinations(CLASS_NAMES, 2)
        if {(first, second), (second, first)} <= scores.keys()
    }
    assert 5 < row["class_pairs"] == len(gaps) < 15
    pairs = [pair for pair in varied_study.reciprocal_pairs(trials=[method]) if pair["setting"] == "entity"]
    assert {(pair["first_class"], pair["second_class"]): pair["gap"] for pair in pairs} == pytest.approx(gaps)
    assert [pair["forward"] for pair in pairs] == pytest.approx([scores[direction] for direction in gaps])
    values = list(gaps.values())
    assert [row["q1"], row["median"], row["q3"]] == pytest.approx(quantiles(values, method="inclusive"))
    assert (row["mean"], row["share_02"]) == pytest.approx(
        (fmean(values), fmean(gap >= 0.2 for gap in values))
    )


def test_by_name_matches_reference(varied_study, method):
    rows = varied_study.by_name(trials=[method])
    assert len(rows) == 8
    for row in rows:
        expected = compute_expected_scores(
            varied_study,
            row,
            lambda example, row=row: ("kind" in example[f"{row['role']}_subject"]) == row["reveals"],
        )
        assert get_scores(row) == pytest.approx(expected)


def test_by_shared_value_matches_reference(varied_study, method):
    def classify_source_value(example):
        if example["relation"] != "colour":
            return "absent"
        base, source = (int(example[f"{role}_subject"].split()[1].split("-")[1]) for role in ROLES)
        return "same" if base % 3 == source % 3 else "different"

    rows = varied_study.by_shared_value(trials=[method])
    assert len(rows) == 6
    for row in rows:
        expected = compute_expected_scores(
            varied_study, row, lambda example, row=row: classify_source_value(example) == row["source_value"]
        )
        assert row["iso"] == pytest.approx(expected["iso"])


def test_by_attribute_matches_reference(varied_study, method):
    rows = varied_study.by_attribute(trials=[method])
    assert len(rows) == 2 * 7
    for row in rows:
        expected = compute_expected_scores(
            varied_study, row, lambda example, row=row: example["relation"] == row["relation"]
        )
        assert row["iso"] == pytest.approx(expected["iso"])
