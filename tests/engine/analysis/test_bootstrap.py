"""Confidence intervals, against true values and textbook formulas. benchmarks/coverage.py measures more cases."""

from dataclasses import fields, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, t, ttest_1samp

from mioe_engine.analysis.statistics.bootstrap import Term, bootstrap_statistics
from mioe_engine.analysis.statistics.design import Design
from support.simulated_study import PairSample, ProbitModel, StudySize, measure_coverage


def build_design(base, source, **overrides):
    """Build Entity Cause pairs of one template and one class, except for the fields in `overrides`."""
    zeros = np.zeros(len(base), int)
    columns = {field.name: zeros for field in fields(Design)} | {
        "pair": range(len(base)),
        "is_test": zeros == 0,
    }
    columns |= {"base": base, "source": source, "family": overrides.get("template", zeros)} | overrides
    return Design(**{key: np.array(value) for key, value in columns.items()})


def build_independent_design(pair_count):
    return build_design(range(pair_count), range(pair_count, 2 * pair_count))


def compute_interval(design, *term_hits):
    terms = [
        Term(f"t{index}", np.atleast_2d(hits) * 1.0, (-1) ** index) for index, hits in enumerate(term_hits)
    ]
    return bootstrap_statistics(design, [terms])[0]["entity", "cause"].compute_interval()


@pytest.fixture(scope="module")
def pair_samples():
    size = StudySize(6, 4, 200, 3, target_families=(7, 5), attribute_families=(2, 1), copy_count=3)
    return [PairSample.from_seed(size, seed) for seed in range(4)]


@pytest.mark.parametrize(
    "model",
    [ProbitModel(0.5, template_sd=0), ProbitModel(0.7, template_sd=0.8)],
    ids=lambda model: model.template_sd,
)
def test_interval_has_nominal_coverage(pair_samples, model):
    coverage = measure_coverage(pair_samples, model, repeats=35)
    for statistic_type in ("score", "difference"):
        fractions = [fraction for key, fraction in coverage.items() if key[0] == statistic_type]
        assert 0.92 <= np.mean(fractions) <= 0.98


def build_template_hits(rates, pair_count):
    """Return independent pairs, with one template for each of `rates`, and hits at exactly those rates."""
    templates = np.repeat(np.arange(len(rates)), pair_count)
    hits = np.arange(len(templates)) % pair_count < pair_count * np.array(rates)[templates]
    return replace(build_independent_design(len(templates)), template=templates, family=templates), hits


def test_interval_with_template_variance_matches_t_interval():
    rates = [0.1, 0.3, 0.5, 0.7, 0.9]
    design, hits = build_template_hits(rates, 60)
    expected = ttest_1samp(rates, 0).confidence_interval()
    assert compute_interval(design, hits, np.zeros_like(hits)) == pytest.approx(expected, abs=0.02)


def test_interval_excludes_variance_between_attributes_with_several_families():
    design, hits = build_template_hits([0.2, 0.2, 0.8, 0.8], 100)
    low, high = compute_interval(replace(design, relation=design.template // 2), hits)
    assert (high - low) / 2 == pytest.approx(1.96 * np.sqrt(0.25 / 400), abs=0.005)


def test_templates_of_one_family_count_as_fixed():
    design, hits = build_template_hits([0.3, 0.7], 200)
    design = replace(design, family=design.family * 0)
    estimate = bootstrap_statistics(design, [[Term("a", hits[None] * 1.0)]])[0]["entity", "cause"]
    assert estimate.family_count == 1
    assert estimate.compute_interval() == pytest.approx(
        binomtest(200, 400).proportion_ci(method="wilson"), abs=0.005
    )


@pytest.mark.parametrize("hit_count", [200, 360])
def test_interval_of_independent_pairs_matches_wilson_interval(hit_count):
    expected = binomtest(hit_count, 400).proportion_ci(method="wilson")
    actual = compute_interval(build_independent_design(400), np.arange(400) < hit_count)
    assert actual == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize("role", ["base", "source"])
def test_interval_of_clustered_pairs_depends_on_subject_count(role):
    """40 subjects determine every hit, so the effective sample size of the 1,000 pairs is 40."""
    clusters, others = np.repeat(np.arange(40), 25), 40 + np.arange(1000)
    design = build_design(clusters, others) if role == "base" else build_design(others, clusters)
    assert compute_interval(design, clusters < 20) == pytest.approx((0.345, 0.655), abs=0.02)


def test_interval_excludes_between_class_variance():
    classes = np.arange(400) // 200
    hits = np.where(classes, np.arange(400) % 10 > 0, np.arange(400) % 10 == 0)
    low, high = compute_interval(replace(build_independent_design(400), base_class=classes), hits)
    assert (high - low) / 2 == pytest.approx(1.96 * np.sqrt(0.9 * 0.1 / 400), abs=0.003)


def test_paired_interval_excludes_shared_variance():
    first = np.arange(400) % 2 == 0
    second = first & (np.arange(400) >= 40)
    margin = 1.96 * np.sqrt(0.05 * 0.95 / 400)
    actual = compute_interval(build_independent_design(400), first, second)
    assert actual == pytest.approx((0.05 - margin, 0.05 + margin), abs=0.003)


def test_interval_with_seed_variance_matches_t_interval():
    rates = np.array([0.45, 0.5, 0.55])
    low, high = compute_interval(build_independent_design(1000), np.arange(1000) < 1000 * rates[:, None])
    assert (high - low) / 2 == pytest.approx(t.ppf(0.975, 2) * 0.05 / np.sqrt(3), rel=0.07)


def test_interval_of_perfect_score_matches_exact_binomial_interval():
    expected = binomtest(50, 50).proportion_ci()
    assert compute_interval(build_independent_design(50), np.ones(50)) == pytest.approx(expected)


def test_interval_of_single_subject_is_none():
    assert compute_interval(build_design([0, 0, 0], [1, 2, 3]), [1, 0, 1]) == (None, None)


@given(st.lists(st.tuples(*[st.integers(0, 5)] * 3, *[st.booleans()] * 4), min_size=1, max_size=30))
def test_intervals_of_random_design_are_ordered_and_antisymmetric(rows):
    base, source, template, setting, kind, first, second = np.array(rows, int).T
    design = build_design(
        base,
        source + 6,
        template=template,
        setting=setting,
        kind=kind,
        relation=template // 3,
        base_class=base % 2,
    )
    left, right = Term("a", np.array([first, first * second], float)), Term("b", second[None] * 1.0)
    statistics = [[left], [left, replace(right, sign=-1)], [right, replace(left, sign=-1)]]
    scores, forward, backward = bootstrap_statistics(design, statistics)
    for key, estimate in scores.items():
        if estimate.errors is not None:
            low, high = estimate.compute_interval()
            assert 0 <= low <= estimate.value <= high <= 1
            expected = [-bound for bound in reversed(backward[key].compute_interval())]
            assert forward[key].compute_interval() == pytest.approx(expected)
