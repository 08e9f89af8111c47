"""Entailment under steering, on a model that computes the consequences of a class and one that stores them apart."""

import asyncio

import pytest

from mioe_engine import Study
from mioe_engine.modulation import Modulation, open_modulation, run_modulation
from support.app_driver import run_app
from support.paths import SAMPLES_DIRECTORY
from support.synthetic_model import (
    SETTINGS,
    create_taxonomy_workspace,
    list_probe_texts,
    save_synthetic_model,
)


@pytest.fixture(scope="module")
def results_by_variant(tmp_path_factory):
    directory = tmp_path_factory.mktemp("entailment")
    dataset = create_taxonomy_workspace(directory / "ws").freeze()
    modulation = Modulation(
        concept="bird,rock",
        direction="means,random",
        alphas=1,
        prompts=4,
        iso_prompts=1,
        member_prompts=0,
        validation_prompts=2,
    )
    results = {}
    for variant in ("computed", "stored"):
        model = save_synthetic_model(directory / variant, variant, list_probe_texts(dataset))
        study = Study(**SETTINGS, model=str(model), dataset=dataset, entailment=True)
        results[variant] = run_modulation(study, modulation, directory / "ws/modulations")
    return results


def get_rates(rows, direction):
    return {
        row["probe"]: row["rate"]
        for row in rows
        if (row["direction"], row["selection"]) == (direction, "kept")
    }


def test_consequences_follow_steering_only_if_computed_from_class(results_by_variant):
    computed, stored = (get_rates(results.entailment(), "means") for results in results_by_variant.values())
    assert (computed["class"], computed["attribute"], computed["joint"], computed["consequences"]) == (
        1,
        1,
        1,
        1,
    )
    assert stored["class"] == 1
    assert stored["consequences"] <= 0.25
    assert get_rates(results_by_variant["computed"].entailment(), "random")["class"] <= 0.5


def test_entailment_pools_pairs_of_all_concepts(results_by_variant):
    results = results_by_variant["computed"]
    pair_counts = [
        {row["valid_pairs"] for row in results.entailment(concept) if row["probe"] == "class"}
        for concept in ("bird", "Rock", None)
    ]
    assert pair_counts == [{4}, {4}, {8}]
    questions = results.questions("bird")
    assert {tuple(row["source_classes"]) for row in questions} == {("bird",)}
    assert {row["base_subject"] for row in questions} == {row["subject"] for row in results.flips("bird")}


def test_app_opens_questions_of_entailment_rate(results_by_variant):
    async def open_questions():
        async with run_app(results_by_variant["stored"].path.parents[1]) as app:
            await app.press_keys("4")
            await app.wait_for_text("Median class")
            await app.open_view("follow steering")
            await app.wait_for_text("takes the source's class")
            await app.press_keys("enter")
            await app.wait_for_text("class · means direction, kept α", "Hits 8", "Misses 0")

    asyncio.run(open_questions())


def test_entailment_of_format_1_is_empty():
    results = open_modulation(SAMPLES_DIRECTORY / "modulation-1")
    assert results.entailment() == results.questions() == []
