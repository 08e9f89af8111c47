"""`search = "halving"` and `replicate = "selected"`: the rounds that they plan, and studies that use them."""

import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from mioe_engine import Study, Trial, load_study, run_study
from mioe_engine.core.scores import Scores
from mioe_engine.storage.search_store import Drop, RungScore
from mioe_engine.study.search import SearchState, plan_round
from mioe_tui.cli.main import app
from support.resume_helpers import assert_same_rows, list_stale_files, run_until_interrupted
from support.synthetic_model import SETTINGS

HALVING = Study(search="halving")
SMALL_SETTINGS = SETTINGS | {"steps": 16, "batch_size": 8, "train_pairs": 20, "validation_pairs": 4}
SMALL_SETTINGS |= {"test_pairs": 4, "max_subjects": 6, "max_templates": 3, "layers": "0,1", "rank": "1,3"}
SMALL_SETTINGS |= {"controls": "full"}


def create_sweep(layer_count, method="mdas", **fields):
    return [Trial("instance_of", method, (layer,), **fields) for layer in range(layer_count)]


def simulate_search(study, trials, get_probability, failing_trials=()):
    """Return the trials and the rung of each round, and the final drops. `failing_trials` fail in their last round."""
    state, rounds = SearchState(), []
    while (search_round := plan_round(study, trials, state)).trials:
        rounds.append(search_round[:2])
        for trial in search_round.trials:
            if (rung := search_round.rung) is not None:
                state.rung_scores.setdefault(trial, {})[rung] = RungScore(
                    2**rung, get_probability(trial, rung)
                )
            elif trial in failing_trials:
                state.failed.add(trial)
            else:
                state.step_counts[trial] = 16
                state.validation[trial] = [Scores(0, 0, get_probability(trial, None), 1, 1)]
    return rounds, search_round.drops


def test_halving_ranks_each_rung_by_its_own_scores():
    trials = create_sweep(8)
    scores = [[1, 5, 7, 2, 8, 6, 3, 0], {1: 9, 2: 8, 4: 7, 5: 6}, {1: 1, 2: 2}]
    rounds, drops = simulate_search(HALVING, trials, lambda trial, rung: scores[rung or 0][trial.layers[0]])
    assert [([trial.layers[0] for trial in group], rung) for group, rung in rounds] == [
        (list(range(8)), 0),
        ([1, 2, 4, 5], 1),
        ([1, 2], 2),
        ([2], None),
    ]
    assert drops[trials[4]] == Drop(trials[4].name, 2, "probability", 7)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.lists(st.floats(0, 1), min_size=1, max_size=30))
def test_halving_finishes_best_eighth_and_drops_the_rest(scores):
    trials = create_sweep(len(scores))
    rounds, drops = simulate_search(HALVING, trials, lambda trial, _: scores[trial.layers[0]])
    expected = sorted(trials, key=lambda trial: -scores[trial.layers[0]])[: (len(scores) + 7) // 8]
    assert (set(rounds[-1][0]), set(drops)) == (set(expected), set(trials) - set(expected))


def test_halving_drops_seeds_twins_and_controls_with_their_configuration():
    mdas, das, means = create_sweep(3), create_sweep(2, "das"), create_sweep(1, "means")
    repeats = create_sweep(3, seed=1) + create_sweep(3, control="permuted_labels")
    placebos, full = create_sweep(3, control="placebo"), create_sweep(3, "full")
    trials = mdas + das + means + repeats + placebos + full
    rounds, drops = simulate_search(HALVING, trials, lambda trial, _: -trial.layers[0] * (trial in mdas) or 0)
    assert rounds == [
        (mdas, 1),
        ([*mdas[:2], *das], 2),
        ([mdas[0], das[0], *means, *repeats[::3], full[0]], None),
        (placebos[:1], None),
    ]
    assert {drops[trial] for trial in (repeats[2], repeats[5], placebos[2], full[2])} == {drops[mdas[2]]}


def test_halving_replaces_failed_survivor_with_next_best():
    trials = create_sweep(4)
    rounds, drops = simulate_search(HALVING, trials, lambda trial, _: trial.layers[0], trials[3:])
    assert (rounds[-1], list(drops)) == (([trials[2]], None), trials[:2])


def test_halving_drops_nothing_without_validation_scores():
    rounds, drops = simulate_search(HALVING, trials := create_sweep(4), lambda *_: None)
    assert (rounds[-1], drops) == ((trials, None), {})


def test_replicate_selected_repeats_best_layer_of_each_rank():
    primaries = create_sweep(2, rank=4) + create_sweep(2, rank=8)
    repeats = [replace(trial, seed=1) for trial in primaries]
    scores = dict(zip(primaries, (0.6, 0.5, 0.7, 0.8), strict=True))
    rounds, drops = simulate_search(
        Study(replicate="selected"), primaries + repeats, lambda trial, _: scores[trial.primary]
    )
    assert rounds == [(primaries, None), (repeats[::3], None)]
    assert drops[repeats[2]] == Drop(primaries[2].name, 16, "disentangle", 0.7)


@pytest.fixture(scope="module")
def study(synthetic_settings):
    return load_study(**SMALL_SETTINGS | synthetic_settings, search="halving")


@pytest.fixture(scope="module")
def results(study, tmp_path_factory):
    return run_study(study, tmp_path_factory.mktemp("workspace") / "studies")


def assert_same_trials(actual, expected):
    assert_same_rows(actual.scores("val"), expected.scores("val", actual.trials))
    for trial in actual.trials:
        assert actual.get_losses(trial) == pytest.approx(expected.get_losses(trial), abs=1e-4)


def test_halving_survivor_matches_best_trial_of_grid(study, results, tmp_path):
    grid = run_study(study.model_copy(update={"search": "grid"}), tmp_path)
    # Only a patch of the three class dimensions at layer 0 can change the synthetic model's answer.
    assert [trial.name for trial in results.trials] == ["instance_of.mdas.L0.k3", "instance_of.full.L0"]
    assert grid.chosen() == results.chosen()
    assert (results.resumed_steps, results.failures, grid.dropped) == (0, {}, {})
    assert_same_trials(results, grid)
    assert not list_stale_files(results.path)


def test_halving_resumed_in_a_rung_makes_same_choices(study, results, tmp_path):
    alone = study.model_copy(update={"trials_per_pass": 1})
    run_until_interrupted(
        alone, tmp_path, lambda event: event.stage == "train" and event.trial.layers == (1,)
    )
    resumed = run_study(study, tmp_path)
    assert resumed.resumed_steps == 2 * 2
    assert resumed.dropped == {
        trial: replace(drop, validation=pytest.approx(drop.validation, abs=1e-4))
        for trial, drop in results.dropped.items()
    }
    assert_same_trials(resumed, results)


def test_halving_complete_study_loads_no_model(study, results):
    events = []
    assert run_study(study, results.path.parent, events.append).dropped == results.dropped
    assert not [event for event in events if event.stage != "note"]


def test_cli_shows_dropped_trials_without_scores(results):
    def run_command(command):
        arguments = ["-w", str(results.path.parents[1]), *command.split()]
        return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout

    rows = json.loads(run_command("analyse dropped --json"))
    assert sorted(row["step"] for row in rows) == [2, 2, 4]
    assert all(0 < row["validation"] < 1 for row in rows)
    assert {name for row in rows for name in row["trials"]} == {trial.name for trial in results.dropped}
    output = run_command("results")
    assert "Dropped on validation data: 4 of 6 trials" in output
    assert "Unfinished" not in output
    assert "Failed" not in output
