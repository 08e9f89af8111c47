"""Entailment scores of hand-written outcomes, and their intervals on simulated ones."""

from itertools import permutations

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mioe_engine.analysis import entailment
from mioe_engine.analysis.probe_outcomes import PROBE_SCORES, ProbeOutcomes
from mioe_engine.analysis.statistics.regression import estimate_slopes
from mioe_engine.data.probes import PROBE_KINDS
from mioe_engine.storage.entailment_store import OUTCOME_SCHEMA, QUESTION_SCHEMA


def build_outcomes(cases):
    """`cases` has the pair, probe, and the base's, source's and patched log-odds of each question."""
    questions, outcomes = [], []
    for pair, probe, base, source, patched in cases:
        row = {"pair": pair, "probe": probe, "base_log_odds": base, "reference_log_odds": source}
        row |= {"base_subject": f"b{pair}", "source_subject": f"s{pair}", "is_valid": patched is not None}
        questions.append(row | {"base_classes": ["city"], "source_classes": ["film"]})
        should_flip = probe not in ("attribute", "shared_superclass")
        outcomes.append({} if patched is None else {"log_odds": patched, "hit": (patched > 0) == should_flip})
    return ProbeOutcomes(
        "mdas",
        pa.Table.from_pylist(questions, QUESTION_SCHEMA),
        [pa.Table.from_pylist(outcomes, OUTCOME_SCHEMA)],
    )


CASES = [
    *((0, "class", -2, 2, 1), (0, "attribute", -1, 1, -1), (0, "attribute", -1, 1, -0.5)),
    *((1, "class", -1, 1, 1), (1, "attribute", -1, 3, -1), (1, "attribute", -1, 1, 1)),
    *((2, "class", -3, 1, -3), (2, "attribute", 1, 1, None)),
    *((3, "class", 1, 2, None), (3, "attribute", -2, 2, -2)),
    *(
        (0, "superclass", -1, 1, 1),
        (0, "superclass", -1, 1, 1),
        (0, "superclass", -1, 1, 1),
        (0, "domain", -1, 1, -1),
    ),
    *((1, "shared_superclass", -1, -2, -1), (2, "disjoint", 1, 1, None)),
]


@pytest.mark.parametrize(
    ("probe", "expected"),
    [
        ("class", (2 / 3, (3 + 2 + 0) / (4 + 2 + 4), 3, 4)),
        ("attribute", ((1 + 0.5 + 1) / 3, (1.75 + 2 + 4) / (2 + 3 + 4), 3, 4)),
        ("joint", (0.5, None, 2, 4)),
        ("consequences", (0.5, 0.5, 1, 2)),
        ("shared_superclass", (1, None, 1, 1)),
        ("disjoint", (None, None, 0, 1)),
    ],
)
def test_scores_equal_hand_computed_values(probe, expected):
    scores = build_outcomes(CASES).estimate_scores(probe)
    assert [scores[key] for key in ("rate", "recovered", "valid_pairs", "pairs")] == pytest.approx(expected)


@given(
    st.lists(
        st.tuples(st.integers(0, 3), st.sampled_from(PROBE_KINDS), st.none() | st.sampled_from([-2.0, 0.5])),
        max_size=12,
    ),
    st.sampled_from(list(PROBE_SCORES)),
)
def test_rate_is_empty_exactly_without_valid_pairs(cases, probe):
    scores = build_outcomes((pair, kind, -1, 1, patched) for pair, kind, patched in cases).estimate_scores(
        probe
    )
    assert (scores["rate"] is None) == (scores["valid_pairs"] == 0)
    assert scores["valid_pairs"] <= scores["pairs"]
    assert scores["rate_low"] is None or 0 <= scores["rate_low"] <= scores["rate"] <= scores["rate_high"] <= 1


def test_recovered_interval_covers_ratio_despite_tiny_gaps():
    rng, covered, widths = np.random.default_rng(0), [], []
    for _ in range(50):
        gaps = rng.exponential(2, 60)
        patched = 0.1 * gaps + rng.normal(0, 1, 60)
        cases = [(pair, "class", -gap / 2, gap / 2, patched[pair]) for pair, gap in enumerate(gaps)]
        scores = build_outcomes(cases).estimate_scores("class")
        covered.append(scores["recovered_low"] <= 0.6 <= scores["recovered_high"])
        widths.append(scores["recovered_high"] - scores["recovered_low"])
    assert np.mean(covered) >= 0.88
    assert np.mean(widths) == pytest.approx(2 * 1.96 / 60**0.5 / 2, rel=0.3)


def simulate_class_pairs(rng, slopes, class_count=16):
    """Return hits that depend on correlated distances and similarities, and on an effect of each class."""
    classes = np.array(list(permutations(range(class_count), 2)))
    first, second = classes.T
    distances = np.frexp(first ^ second)[1].astype(
        float
    )  # The height of the common ancestor in a binary tree.
    noise = rng.normal(size=(class_count, class_count))
    predictors = np.column_stack([distances, -distances + 0.6 * (noise + noise.T)[first, second]])
    effects = rng.normal(0, 0.04, class_count)
    rates = (
        0.5
        + (predictors - predictors.mean(0)) / predictors.std(0) @ slopes
        + effects[first]
        + effects[second]
    )
    return predictors, rng.binomial(4, rates.clip(0, 1)) / 4, classes


@pytest.mark.parametrize("cause_index", [0, 1], ids=["distance", "similarity"])
def test_adjusted_slope_finds_only_the_predictor_that_matters(cause_index):
    rng, slopes, other_index = np.random.default_rng(1), 0.12 * np.eye(2)[cause_index], 1 - cause_index
    samples = [simulate_class_pairs(rng, slopes) for _ in range(100)]
    _, lows, highs = np.array([estimate_slopes(*sample) for sample in samples]).T
    assert np.mean(lows[cause_index] > 0) >= 0.9
    assert np.mean((slopes >= lows.T) & (slopes <= highs.T), axis=0).min() >= 0.9
    # Alone, the other predictor seems to matter too.
    predictors, hits, classes = samples[0]
    assert estimate_slopes(predictors[:, [other_index]], hits, classes)[0, 2] < 0


def test_regression_rows_attribute_stored_hits_to_their_predictor(monkeypatch):
    predictors, hits, classes = simulate_class_pairs(np.random.default_rng(3), np.array([0, 0.3]))
    questions, outcomes = [], []
    for pair, ((distance, similarity), hit, names) in enumerate(
        zip(predictors, hits, classes.astype(str), strict=True)
    ):
        row = {"pair": pair, "probe": "domain", "is_valid": True, "distance": int(distance) if pair else None}
        questions.append(row | {"base_classes": [names[0]], "reference_classes": [names[1]]})
        outcomes.append({"hit": bool(hit > 0.5), "similarity": similarity})
    tables = (
        pa.Table.from_pylist(questions, QUESTION_SCHEMA),
        [pa.Table.from_pylist(outcomes, OUTCOME_SCHEMA)],
    )
    monkeypatch.setattr(entailment, "iter_probe_outcomes", lambda *_: [({}, ProbeOutcomes("mdas", *tables))])

    no_class_probe, _, distance, similarity = entailment.regress_entailment_on_distance(None)

    assert no_class_probe["adjusted"] is None
    assert (distance["predictor"], distance["classes"], distance["valid_pairs"]) == ("distance", 16, 239)
    assert distance["alone_high"] < 0
    assert distance["adjusted_low"] < 0 < distance["adjusted_high"] < similarity["adjusted_low"]


def test_slopes_are_empty_unless_identified():
    predictors, hits, classes = simulate_class_pairs(np.random.default_rng(2), np.zeros(2))
    assert estimate_slopes(predictors[:, [0, 0]], hits, classes) is None
    assert estimate_slopes(predictors * [1, 0], hits, classes) is None
    assert estimate_slopes(predictors, np.ones_like(hits), classes) is None
    assert estimate_slopes(*simulate_class_pairs(np.random.default_rng(2), np.zeros(2), 4)) is None
