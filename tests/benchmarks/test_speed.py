"""Smoke tests of the speed benchmarks, and equivalence of their baselines to replay. No test asserts a duration."""

import importlib
import sys
from functools import partial

import pytest
import torch
from typer.testing import CliRunner

from mioe_engine import Study, Trial
from mioe_engine.engines.factory import create_engine
from mioe_engine.inference.decoding import Decoder
from mioe_engine.inference.evaluation import evaluate_pairs
from support.models import load_test_model
from support.paths import PROJECT_ROOT

# The root is appended, so that the installed packages take precedence and are the ones under test.
sys.path.append(str(PROJECT_ROOT))
main, baseline, models, peers, study_measurement, timing, training_step, workloads = (
    importlib.import_module(f"benchmarks.speed.{name}")
    for name in (
        "__main__",
        "baseline",
        "models",
        "peers",
        "study_measurement",
        "timing",
        "training_step",
        "workloads",
    )
)

INPUT_FLAGS = "--model {model} --dataset {dataset}"


@pytest.fixture(autouse=True)
def reduced_sizes(synthetic_settings, monkeypatch):
    monkeypatch.setattr(models, "SMALL_MODEL", synthetic_settings["model"])
    monkeypatch.setitem(models.MODEL_SHAPES["shape:tiny"], "vocab_size", 2000)
    monkeypatch.setattr(models, "_RANDOM_CHUNK_SIZE", 2**12)
    defaults = {"steps": 4, "train_pairs": 64, "validation_pairs": 4, "test_pairs": 8}
    monkeypatch.setattr("benchmarks.speed.studies.Study", partial(Study, **defaults))
    monkeypatch.setattr(study_measurement, "run_in_subprocess", lambda function, *args: function(*args))


def run_benchmark(command, settings):
    arguments = [argument.format(**settings) for argument in command.split()]
    return CliRunner().invoke(main.app, arguments, catch_exceptions=False)


def list_check_results(output):
    """Return the last cell of each table row that reports a check."""
    cells = [line.strip("| ").split(" | ")[-1] for line in output.splitlines()]
    return [cell for cell in cells if cell in ("yes", "NO")]


@pytest.mark.parametrize(
    ("command", "expected_text", "check_count"),
    [
        (
            f"step {INPUT_FLAGS} --layers 0 --rank 3 --batch-size 2 --rounds 1 --prompts bare --against linear",
            "matmuls only",
            0,
        ),
        (
            f"filtering {INPUT_FLAGS} --count 4 --prompts catalogue --against trimmed --no-profile",
            "4 prompts",
            0,
        ),
        (
            f"evaluation {INPUT_FLAGS} --layers 0 --rank 3 --count 4 --prompts catalogue --no-profile",
            "4 pairs",
            0,
        ),
        (
            "host --model shape:tiny --dataset {dataset} --layers 0,2 --rank 4 --batch-size 2",
            "2 trials a pass",
            0,
        ),
        ("operator --sizes 16x2", "16 × 2", 0),
        (f"sae {INPUT_FLAGS} --layer 0 --count 32 --steps 2 --c 1", "liblinear", 0),
        (
            f"study {INPUT_FLAGS} --layers 0 --classes 2 --against trimmed --batches 1",
            "Estimated / actual",
            0,
        ),
        (
            f"scores {INPUT_FLAGS} --layer 0 --classes bird,fish --steps 2 --test-pairs 4 --against operator",
            "Context Iso",
            6,
        ),
        (f"scaling {INPUT_FLAGS} --factor 2 --memory-gb 1000", "Time ratio", 0),
        ("memory --model shape:tiny --rank 4 --largest-batch 4 --memory-gb 1000", "sae_reconstruction", 1),
    ],
    ids=[
        "step",
        "filtering",
        "evaluation",
        "host",
        "operator",
        "sae",
        "study",
        "scores",
        "scaling",
        "memory",
    ],
)
@pytest.mark.slow
def test_benchmark_command_passes_all_checks(synthetic_settings, command, expected_text, check_count):
    result = run_benchmark(command, synthetic_settings)
    assert (result.exit_code, list_check_results(result.output)) == (0, ["yes"] * check_count), result.output
    assert expected_text in result.output


@pytest.mark.slow
def test_gpu_benchmark_exits_with_error_when_time_limit_is_exceeded(synthetic_settings):
    command = (
        "gpu --model shape:tiny --compared-on shape:tiny --device cpu --dataset {dataset} --layer 1 --rank 4 "
        "--sweep-layers 0,2 --steps 2 --pairs 4 --memory-gb 1000 --against trimmed --minutes 0"
    )
    result = run_benchmark(command, synthetic_settings)
    assert (result.exit_code, list_check_results(result.output)) == (1, ["yes", "yes", "NO", "yes"]), (
        result.output
    )
    assert "| 0 | NO |" in result.output


def test_save_random_model_preserves_logits(tmp_path):
    models.save_random_model("shape:tiny", tmp_path, "float32")
    expected, actual = models.load_benchmark_model("shape:tiny", "float32", "cpu"), load_test_model(tmp_path)
    tokens = torch.tensor([[5, 6, 7]])
    torch.testing.assert_close(actual.network(tokens).logits, expected.network(tokens).logits)


@pytest.mark.parametrize(
    ("name", "expected_billions"),
    [
        ("Qwen3-0.6B", 0.596),
        ("Qwen3-4B", 4.022),
        ("Qwen3-8B", 8.191),
        ("Gemma-3-1B", 1.0),
        ("Qwen3.5-0.8B", 0.752),
    ],
)
def test_model_shape_matches_published_parameter_count(name, expected_billions):
    config = models.AutoConfig.for_model(**models.MODEL_SHAPES[f"shape:{name}"])
    with torch.device("meta"):
        network = models.AutoModelForCausalLM.from_config(config)
    assert round(network.num_parameters() / 1e9, 3) == expected_billions


@pytest.mark.parametrize("baseline_name", ["ravel", "trimmed", "linear"])
def test_baseline_matches_replay_hits_and_loss(synthetic_settings, baseline_name):
    model, study = load_test_model(synthetic_settings["model"]), Study(cache_gb=0.05)
    trial = Trial("instance_of", "mdas", (0,), 16)
    workload = workloads.build_pair_workload(
        model, "catalogue", synthetic_settings["dataset"], subject_count=8
    )
    (pairs,) = workload.sample_batches(1, 24)
    pyvene_baseline = baseline.Baseline(baseline.BASELINE_CONFIGS[baseline_name], workload, study)
    pyvene_baseline.prepare_trial(trial)
    engine, patches = (
        create_engine(study, model, [0]),
        {0: baseline.create_initial_subspace(32, trial, study)},
    )

    prompts = [prompt for prompt in workload.prompts if prompt.kind]
    assert pyvene_baseline.compute_clean_hits(prompts) == [prompt.is_correct for prompt in prompts]
    completions = evaluate_pairs(
        Decoder(engine, study.max_answer_tokens), trial, patches, pairs, workload.classes
    )
    expected_hits = [bool(completion.answer_length) for completion in completions]
    assert pyvene_baseline.compute_patched_hits(pairs) == expected_hits
    assert 0 < sum(expected_hits) < len(expected_hits)
    (losses,) = training_step.create_replay_factory(engine, study, [trial])(pairs).function()
    expected_loss = losses[0, 0].item()
    assert pyvene_baseline.run_step(pairs) == pytest.approx(expected_loss, rel=1e-4)


def test_layer_skipping_baseline_matches_losses_of_shared_passes(synthetic_settings):
    model, study = (
        models.load_benchmark_model("shape:tiny", "float32", "cpu"),
        Study(cache_gb=0.05, schedule="constant"),
    )
    trials = [Trial("instance_of", "mdas", (layer,), 8) for layer in (0, 2)]
    workload = workloads.build_pair_workload(
        model, "catalogue", synthetic_settings["dataset"], subject_count=8
    )
    skipping_baseline = peers.LayerSkippingBaseline(model, study, trials)
    create_replay_job = training_step.create_replay_factory(
        create_engine(study, model, [0, 2]), study, trials
    )
    for pairs in workload.sample_batches(3, 6):
        (losses,) = create_replay_job(pairs).function()
        assert skipping_baseline.create_training_job(pairs).function() == pytest.approx(
            losses[:, 0].tolist(), abs=1e-5
        )
        assert abs(losses[0, 0] - losses[1, 0]) > 1e-4


def test_matmul_recorder_reruns_forward_and_backward_with_original_weights():
    weights = [torch.randn(8, 8) for _ in range(3)]
    hidden_states = inputs = torch.randn(2, 8, requires_grad=True)
    with timing.MatmulRecorder() as recorder:
        for weight in weights:
            hidden_states = (hidden_states @ weight).tanh()
        torch.autograd.grad(hidden_states.sum(), inputs)
    with torch.profiler.profile() as profile:
        recorder.rerun_matmuls()
    assert sum(event.count for event in profile.key_averages() if event.key == "aten::mm") == 6
    operand_addresses = [args[1].data_ptr() for _, args, _ in recorder.calls]
    assert operand_addresses == [weight.data_ptr() for weight in [*weights, *reversed(weights)]]
