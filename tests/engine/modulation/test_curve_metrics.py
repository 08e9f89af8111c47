import pytest
from hypothesis import given
from hypothesis import strategies as st

from mioe_engine.modulation.curve_metrics import Curve, is_monotonic
from mioe_engine.modulation.types import SweptConcept, Trace

ALPHAS = [-2, -1, 0, 1, 2, 4, 8]


def build_trace(role, hit_pattern, probabilities=None, predicted=None, sensitivity=None, nulled=None):
    """Build a trace from `hit_pattern`, which has one character per α: `x` for a hit and `.` for a miss."""
    hits = tuple(character == "x" for character in hit_pattern)
    fields = ("instance_of", "river", "means", role, "Oslo", ("city",), "instance_of", "Oslo is", (0, 4))
    return Trace(*fields, hits, probabilities or tuple(map(float, hits)), (), predicted, sensitivity, nulled)


def compute_thresholds(*traces, alphas=ALPHAS):
    fields = {"axiom": "instance_of", "concept": "river", "layer": 3, "unit": 1, "known_prompts": 1}
    swept_concept = SweptConcept(alphas=alphas, chosen={"means": 4}, validation=[], **fields)
    return Curve(swept_concept, "means", traces).compute_thresholds()


def test_compute_thresholds_matches_manual_calculation():
    row = compute_thresholds(
        build_trace("other", "...xxx.", predicted=0.4, sensitivity=1),
        build_trace("other", "....xxx", predicted=0.6, sensitivity=2),
        build_trace("other", ".....x.", (0, 0, 0.1, 0.3, 0.2, 0.6, 0.1), predicted=0.7, sensitivity=1),
        build_trace("other", ".......", predicted=0.8, sensitivity=-1),
        build_trace("other", "....xx.", predicted=0.6, sensitivity=1),
        build_trace("iso", "xxxxxx."),
        build_trace("iso", ".xxxx.."),
        build_trace("member", "..xxxxx", predicted=-0.5, sensitivity=1, nulled=False),
        build_trace("member", ".xxxxxx", predicted=-0.7, sensitivity=-1, nulled=True),
        build_trace("member_iso", "", nulled=True),
    )
    expected = {"alpha": 4, "concept_rate": 0.8, "probability": 0.72, "iso": 0.5, "prompts": 5}
    expected |= {"predicted": 0.6, "observed": 1.5, "flipped": 0.8, "correlation": 1}
    expected |= {"monotone": 0.6, "monotone_throughout": 0.2}
    expected |= {"usable_from": 2, "usable_to": 2, "iso_breaks": 4, "concept_breaks": 8}
    expected |= {"predicted_off": -0.6, "observed_off": -1, "turned_off": 1}
    expected |= {"nulled_rate": 0.5, "nulled_iso": 1, "tcav": 0.5, "tcav_others": 0.8}
    assert {key: row[key] for key in expected} == pytest.approx(expected)


def test_compute_thresholds_returns_none_for_undefined_metrics():
    traces = build_trace("other", ".."), build_trace("other", ".x"), build_trace("member", "xx")
    row = compute_thresholds(*traces, alphas=[0, 4])
    keys = ["observed", "iso", "usable_from", "iso_breaks", "concept_breaks", "turned_off", "nulled_iso"]
    assert [row[key] for key in keys] == [None] * len(keys)


@given(
    st.lists(st.floats(0, 1), min_size=2, max_size=9).filter(lambda values: max(values) - min(values) > 0.02)
)
def test_is_monotonic_accepts_only_increasing_curves(values):
    assert is_monotonic(sorted(values))
    assert not is_monotonic([*sorted(values), min(values), 1])
    assert not is_monotonic([values[0]] * 3)
