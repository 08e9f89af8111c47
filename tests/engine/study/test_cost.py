"""The cost estimate, compared with counted FLOPs. benchmarks/speed compares it with measured time and memory."""

import shutil
from unittest.mock import patch

import pytest
from torch.utils.flop_counter import FlopCounterMode

from mioe_engine import estimate, plan_study, run_study
from mioe_engine.data.tokenization import encode_prompts
from mioe_engine.study.cost.schedule import forecast_schedule
from mioe_engine.study.cost.throughput import measure_throughput
from mioe_engine.study.cost.workload import compute_token_stats
from support.models import SUBJECTS, TEMPLATES, build_row, make_tokenizer
from support.resume_helpers import run_until_interrupted
from support.synthetic_model import load_synthetic_study


def create_plan(synthetic_settings, **overrides):
    return plan_study(load_synthetic_study(synthetic_settings, controls=False, **overrides))


def test_compute_token_stats_matches_prefix_trie_size():
    tokenizer = make_tokenizer(TEMPLATES, add_bos=True)
    rows = [build_row(subject, template) for subject in SUBJECTS for template in TEMPLATES]
    prompts = encode_prompts(tokenizer, rows)
    stats = compute_token_stats(rows, tokenizer, max_answer_tokens=6)
    trie_nodes = {prompt.tokens[:end] for prompt in prompts for end in range(1, len(prompt.tokens) + 1)}
    assert stats.counts == {"train": 20}
    assert 20 * stats.unshared_length == pytest.approx(len(trie_nodes), rel=0.02)
    assert 20 * stats.suffix_lengths["subject_last"] == pytest.approx(
        sum(len(prompt.tokens) - prompt.site for prompt in prompts)
    )


@pytest.mark.parametrize("engine", ["replay", "general", "pyvene"])
@pytest.mark.parametrize("steps", [1, 40], ids=["mostly_filter", "mostly_training"])
@pytest.mark.slow
def test_estimate_flops_match_flop_counter(synthetic_settings, tmp_path, engine, steps):
    plan = create_plan(synthetic_settings, engine=engine, steps=steps, batch_size=64)
    with FlopCounterMode(display=False) as counter:
        run_study(plan, tmp_path)
    assert estimate(plan).flops == pytest.approx(counter.get_total_flops(), rel=0.3)


@pytest.mark.parametrize(
    ("device", "dtype"), [("cpu", "float32"), ("cpu:0", "bfloat16")], ids=["numpy", "torch"]
)
def test_measure_throughput_divides_flops_by_elapsed_time(device, dtype):
    # Each repeat reads the clock twice, so every repeat takes one second.
    with patch("mioe_engine.study.cost.throughput.perf_counter", side_effect=range(1000)):
        throughput = measure_throughput(8, dtype, device)
    matrix_count, row_count, weight_count = 4, 256, 8 * 24
    assert throughput == 2 * matrix_count * row_count * weight_count


def test_estimate_seconds_scale_with_flops_and_throughput(synthetic_settings):
    def estimate_cost(steps, throughput):
        with patch("mioe_engine.study.cost.estimate.measure_throughput", return_value=throughput):
            return estimate(create_plan(synthetic_settings, steps=steps))

    short_run, long_run, fast_run = estimate_cost(1, 1e9), estimate_cost(10**6, 1e9), estimate_cost(1, 2e9)
    assert 0 < 100 * short_run.seconds < long_run.seconds
    assert long_run.seconds / short_run.seconds == pytest.approx(long_run.flops / short_run.flops)
    assert fast_run.seconds == pytest.approx(short_run.seconds / 2)


def test_estimate_excludes_finished_trials(synthetic_settings, tmp_path):
    plan = create_plan(synthetic_settings, method="das,mdas", steps=20, trials_per_pass=1)
    total_flops = estimate(plan, tmp_path).flops
    assert total_flops == estimate(plan).flops
    run_until_interrupted(plan, tmp_path, lambda event: event.trial and event.trial.method == "mdas")
    assert 0 < estimate(plan, tmp_path).flops < 0.75 * total_flops
    run_study(plan, tmp_path)
    cost = estimate(plan, tmp_path)
    assert (cost.seconds, cost.memory_bytes) == (0, 0)


def test_estimate_memory_is_limited_by_cache_gb(synthetic_settings):
    large_cache, small_cache = (
        estimate(create_plan(synthetic_settings, cache_gb=size)) for size in (0.05, 1e-5)
    )
    assert small_cache.memory_bytes < large_cache.memory_bytes


def test_estimate_succeeds_with_unreadable_weights(synthetic_settings, tmp_path):
    model_directory = shutil.copytree(synthetic_settings["model"], tmp_path / "model")
    (model_directory / "model.safetensors").write_bytes(b"not weights")
    assert (
        estimate(create_plan(synthetic_settings, model=str(model_directory))).flops
        == estimate(create_plan(synthetic_settings)).flops
    )


def test_forecast_schedule_halves_candidates_and_repeats_only_survivor(synthetic_settings):
    plan = create_plan(synthetic_settings, layers=0, rank="1,2,3,4,5,6,7,8", search="halving", seeds=2)
    schedule = forecast_schedule(plan)
    assert sorted(schedule.step_fractions.values()) == [1 / 16] * 4 + [1 / 8] * 2 + [1 / 4, 1, 1]
    assert schedule.rung_counts.total() == 8 + 4 + 2
    assert [schedule.step_fractions[trial] for trial in schedule.selected] == [1, 1]
    assert schedule.selected.isdisjoint(forecast_schedule(plan, dropped=schedule.selected).selected)


def test_estimate_follows_search_entailment_and_trials_per_pass(synthetic_settings):
    def estimate_sweep(**overrides):
        settings = {"layers": 0, "rank": "1,2,3,4,5,6,7,8", "steps": 10**4, "cache_gb": 0.05}
        return estimate(create_plan(synthetic_settings, **settings | overrides))

    grid, solo = estimate_sweep(), estimate_sweep(trials_per_pass=1)
    assert estimate_sweep(search="halving").flops == pytest.approx(grid.flops * 1.75 / 8, rel=0.05)
    assert estimate_sweep(entailment=True).flops > grid.flops == pytest.approx(solo.flops)
    assert solo.memory_bytes < grid.memory_bytes
