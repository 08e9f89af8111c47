"""Export to pyvene, tested through the documentation's code examples."""

import builtins
import json
import re
import shlex
import shutil
import tomllib
from dataclasses import asdict, replace
from pathlib import Path

import pytest
import torch
from typer.testing import CliRunner

from mioe_engine import Study, export_pyvene, load_methods, load_patches, open_study, run_study, to_pyvene
from mioe_engine.core.types import METHOD_NAMES, SITES, Pair, Site, Trial
from mioe_engine.data.tokenization import encode_prompts
from mioe_engine.engines.replay.engine import ReplayEngine
from mioe_engine.interop.pyvene_interventions import convert_to_pyvene
from mioe_engine.methods import METHODS
from mioe_ontologies.errors import InputError, NotFoundError
from mioe_tui.cli.main import app
from support.hooks import compute_patched_logits
from support.models import build_mixed_pairs, build_row, load_test_model, make_network, save_model
from support.paths import PROJECT_ROOT, SAMPLES_DIRECTORY
from support.synthetic_model import CLASSES, SETTINGS

DOCUMENTATION = "".join(
    (PROJECT_ROOT / "docs" / name).read_text(encoding="utf-8")
    for name in ("guides/extending.md", "guides/studies.md", "evaluation/results.md")
)
SMALL_STUDY_SETTINGS = SETTINGS | {"steps": 3, "validation_pairs": 0, "test_pairs": 2}
SMALL_STUDY_SETTINGS |= {"max_subjects": 4, "max_templates": 3}
NONLINEAR_METHOD_SOURCE = """
class Nonlinear(Adapter, name="nonlinear"):
    def forward(self, base, source):
        return base + self.up(self.down(source - base).tanh())
"""
DOCUMENTED_ROWS = [build_row(subject, "Note: {subject} is a") for subject in ("Rio de Janeiro", "the Nile")]
INTERVENTION_TYPES = {
    **dict.fromkeys(["das", "mdas", "means", "pca", "mdas_means", "random"], "LowRankRotatedSpace"),
    **dict.fromkeys(["dbm", "mdbm", "none"], "SigmoidMask"),
    **dict.fromkeys(["sae", "sae_reconstruction"], "Autoencoder"),
    "full": "Vanilla",
}

pytestmark = pytest.mark.filterwarnings("ignore:To copy construct from a tensor")  # Raised by pyvene's mask.


def find_code_example(substring):
    (block,) = [block for block in re.findall(r"```\w+\n(.*?)```", DOCUMENTATION, re.S) if substring in block]
    return block


def run_cli(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def run_example_command(substring, *extra_arguments):
    return run_cli(*shlex.split(find_code_example(substring))[1:], *extra_arguments)


def load_export_without_mioe():
    """Run the documented loader on the directory `patch`, and return its globals. It must not import mioe."""

    def import_module(name, *args):
        assert not name.startswith("mioe")
        return __import__(name, *args)

    namespace = {"__builtins__": vars(builtins) | {"__import__": import_module}, "__name__": "__main__"}
    exec(find_code_example("import pyvene"), namespace)
    return namespace


def copy_study_with_model(study_directory, output_directory, model):
    record_path = shutil.copytree(study_directory, output_directory / "study") / "study.json"
    record_path.write_text(json.dumps(json.loads(record_path.read_text()) | {"model": asdict(model.info)}))
    return open_study(record_path.parent)


def build_single_token_pairs(engine):
    return [replace(pair, target=(0,)) for pair in build_mixed_pairs(engine.model.tokenizer, 3)]


def assert_logits_match(intervenable, pairs, expected, position="subject_last"):
    logits = []
    for pair in pairs:
        base, source = (
            {"input_ids": torch.tensor([tokens])} for tokens in (pair.base.tokens, pair.source.tokens)
        )
        indices = pair.get_source_positions(position), list(pair.base.get_positions(position))
        unit_locations = {
            "sources->base": tuple([[row]] * len(intervenable.interventions) for row in indices)
        }
        logits.append(intervenable(base, [source], unit_locations)[1].logits[0, -1])
    assert (torch.stack(logits) - expected).abs().max() < 1e-4


@pytest.fixture(scope="module")
def custom_methods(tmp_path_factory):
    path = tmp_path_factory.mktemp("methods") / "custom.py"
    path.write_text(find_code_example("class Adapter") + NONLINEAR_METHOD_SOURCE)
    names = load_methods(path)
    yield names
    for name in names:
        del METHODS[name]


@pytest.fixture(scope="module")
def results(synthetic_settings, custom_methods, tmp_path_factory):
    """A study of every method on a two-layer window. A third block lets both patches affect the logits."""
    directory = tmp_path_factory.mktemp("export")
    two_block_model = load_test_model(synthetic_settings["model"])
    network = make_network("qwen3", two_block_model.tokenizer, num_hidden_layers=3, tie_word_embeddings=False)
    network.load_state_dict(two_block_model.network.state_dict(), strict=False)
    for projection in (network.model.layers[2].self_attn.o_proj, network.model.layers[2].mlp.down_proj):
        projection.weight.data *= 0.01
    model_name = str(save_model(directory / "model", network, two_block_model.tokenizer))
    settings = {"model": model_name, "method": [*METHOD_NAMES, *custom_methods], "window": 2, "svm_c": 1000}
    return run_study(Study(**synthetic_settings | SMALL_STUDY_SETTINGS | settings), directory / "studies")


@pytest.fixture(scope="module")
def random_model_results(results, random_qwen3_model, tmp_path_factory):
    """A copy of `results` that names a model of the same width, in which every sublayer affects the logits."""
    return copy_study_with_model(results.path, tmp_path_factory.mktemp("sites"), random_qwen3_model)


@pytest.fixture(scope="module")
def engine(results):
    return ReplayEngine(load_test_model(results.record.model.name), [0, 1], 10**7)


@pytest.mark.parametrize(
    "method", [*(name for name in METHOD_NAMES if name != "name_swap"), "adapter", "nonlinear"]
)
@torch.no_grad()
def test_pyvene_exports_match_replay_logits(results, engine, method, tmp_path, monkeypatch):
    trial, *_ = results.find_trials(method=method)
    pairs = build_single_token_pairs(engine)
    expected = engine.compute_target_logits(pairs, load_patches(results, trial))
    unpatched = engine.compute_target_logits(pairs, {0: lambda base, source: base})
    assert method == "none" or (expected - unpatched).abs().max() > 1e-3
    assert_logits_match(to_pyvene(results, trial), pairs, expected)

    monkeypatch.chdir(tmp_path)
    if method == "nonlinear":
        with pytest.raises(InputError, match="'nonlinear' is not linear"):
            export_pyvene(results, trial, "patch")
        assert not list(tmp_path.iterdir())
        return
    export_pyvene(results, trial, "patch")
    assert {path.suffix for path in Path("patch").iterdir()} == {".json", ".safetensors"}
    namespace = load_export_without_mioe()
    assert_logits_match(namespace["intervenable"], pairs, expected)
    expected_type = INTERVENTION_TYPES.get(method, "ReadWrite") + "Intervention"
    assert [entry["type"] for entry in namespace["export"]["interventions"]] == [expected_type] * 2
    assert namespace["export"]["revision"] == results.record.model.revision


@pytest.mark.parametrize(
    ("method", "site"),
    [
        *(("das", site) for site in SITES[1:]),
        *((method, Site("mlp", "subject")) for method in ("mdbm", "full", "sae", "oblique", "adapter")),
    ],
    ids=str,
)
@torch.no_grad()
def test_pyvene_exports_match_engine_logits_at_site(
    results, random_model_results, method, site, tmp_path, monkeypatch
):
    stored_trial, *_ = results.find_trials(method=method)
    trial = replace(stored_trial, **asdict(site))
    shutil.copytree(
        results.path / "trials" / stored_trial.name, random_model_results.path / "trials" / trial.name
    )
    model = load_test_model(random_model_results.record.model.name)
    engine = ReplayEngine(model, [0, 1], 10**7, components=[site.component])
    pairs = build_single_token_pairs(engine)
    expected = engine.compute_target_logits(pairs, load_patches(results, stored_trial), site)
    assert (
        expected - engine.compute_target_logits(pairs, {0: lambda base, source: base}, site)
    ).abs().max() > 1e-3
    assert_logits_match(to_pyvene(random_model_results, trial, model.network), pairs, expected, site.position)

    monkeypatch.chdir(tmp_path)
    export_pyvene(random_model_results, trial, "patch")
    namespace = load_export_without_mioe()
    exec(find_code_example("def encode_prompt"), namespace)
    pair = Pair(*encode_prompts(model.tokenizer, DOCUMENTED_ROWS), target=(0,))
    (expected,) = engine.compute_target_logits([pair], load_patches(results, stored_trial), site)
    torch.testing.assert_close(namespace["patched"].logits[0, -1], expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    "sample_directory", sorted(SAMPLES_DIRECTORY.glob("study-*")), ids=lambda path: path.name
)
@torch.no_grad()
def test_stored_study_exports_match_replay_logits(
    sample_directory, synthetic_settings, tmp_path, monkeypatch
):
    # The samples do not include their model, so a copy of the record names a model of the same shape.
    model = load_test_model(synthetic_settings["model"])
    results, engine = (
        copy_study_with_model(sample_directory, tmp_path, model),
        ReplayEngine(model, [0], 10**7),
    )

    def restrict_to_vocabulary(prompt):
        return replace(
            prompt, tokens=tuple(token % model.network.config.vocab_size for token in prompt.tokens)
        )

    pairs = [Pair(*map(restrict_to_vocabulary, (pair.base, pair.source)), (0,)) for pair in results.pairs[:3]]
    unpatched = engine.compute_target_logits(pairs, {0: lambda base, source: base})
    assert len(results.trials) == len(list(sample_directory.glob("trials/*/weights.safetensors"))) > 0
    monkeypatch.chdir(tmp_path)
    for trial in (trial for trial in results.trials if trial.site == Site()):
        expected = engine.compute_target_logits(pairs, load_patches(results, trial))
        assert (expected - unpatched).abs().max() > 1e-3
        assert_logits_match(to_pyvene(results, trial), pairs, expected)
        export_pyvene(results, trial, "patch")
        assert_logits_match(load_export_without_mioe()["intervenable"], pairs, expected)
        shutil.rmtree("patch")


@pytest.mark.parametrize("method", ["mdas", "mdbm", "sae", "sae_restored", "full"])
def test_convert_to_pyvene_preserves_bfloat16_dtype(results, method):
    patch = load_patches(results, results.find_trials(method=method)[0])[0]
    base, source = torch.randn(2, 5, patch.width, generator=torch.Generator().manual_seed(0)).bfloat16()
    expected = patch(base.float(), source.float()).bfloat16()
    torch.testing.assert_close(convert_to_pyvene(patch, torch.bfloat16).intervention(base, source), expected)


def test_documented_adapter_disentangles_synthetic_class(synthetic_settings, custom_methods, tmp_path):
    settings = {"method": "adapter", "controls": False, "validation_pairs": 0}
    scores = run_study(Study(**synthetic_settings | SETTINGS | settings), tmp_path).scores()
    assert min(score["disentangle"] for score in scores) > 0.9


def test_to_pyvene_accepts_only_study_model(results, synthetic_settings, engine):
    (trial,) = results.find_trials(method="das")
    assert to_pyvene(results, trial, engine.model.network).model is engine.model.network
    with pytest.raises(InputError, match=f"model is {re.escape(synthetic_settings['model'])}"):
        to_pyvene(results, trial, load_test_model(synthetic_settings["model"]).network)


def test_to_pyvene_rejects_random_model_control(results):
    with pytest.raises(InputError, match="random_model control"):
        to_pyvene(results, Trial("instance_of", "das", (0,), control="random_model"))


def test_export_pyvene_rejects_nonempty_directory(results, tmp_path):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(InputError, match=f"{re.escape(str(tmp_path))}.* empty"):
        export_pyvene(results, results.find_trials(method="das")[0], tmp_path)


def test_documented_commands_export_selected_trial(
    synthetic_settings, custom_methods, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MIOE_WORKSPACE", raising=False)
    settings = synthetic_settings | SMALL_STUDY_SETTINGS
    settings |= {"dataset": str(synthetic_settings["dataset"]), "rank": [1, 3], "validation_pairs": 8}
    Path("small.toml").write_text(
        "".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items())
    )
    Path("mine.py").write_text(find_code_example("class Adapter"))

    target_flags = ["--classes", "bird", "--target", "colour", "--method", "das", "--dry-run"]
    run_example_command("--target country", "small.toml", *target_flags)
    assert Study(**tomllib.loads(find_code_example('target = "country"'))).target == "country"

    del METHODS["adapter"]
    study_flags = ["--classes", ",".join(CLASSES), "--controls", "false", "--json"]
    run_example_command("--methods-from", "small.toml", *study_flags)
    (record_path,) = Path("mioe-workspace/studies").glob("*/study.json")
    results = open_study(record_path.parent)
    (selected_trial,) = [trial for trial in results.chosen() if trial.method == "mdas"]
    assert json.loads(run_example_command("--pyvene", "--json"))["trial"] == selected_trial.name

    model = load_test_model(synthetic_settings["model"])
    pair = Pair(*encode_prompts(model.tokenizer, DOCUMENTED_ROWS), target=())
    expected = compute_patched_logits(model.network, pair, load_patches(results, selected_trial))[-1]
    assert (expected - compute_patched_logits(model.network, pair, {})[-1]).abs().max() > 1e-3
    namespace = load_export_without_mioe()
    capsys.readouterr()
    exec(find_code_example("def encode_prompt"), namespace)
    torch.testing.assert_close(namespace["patched"].logits[0, -1], expected, atol=1e-4, rtol=0)
    assert capsys.readouterr().out == model.tokenizer.decode(expected.argmax()) + "\n"

    namespace = {}
    exec(find_code_example("= to_pyvene"), namespace)
    assert namespace["trial"] == selected_trial

    del METHODS["adapter"]
    with pytest.raises(NotFoundError, match="custom method 'adapter'"):
        run_cli("export", "custom", "--pyvene", "adapter")
    output = run_cli("export", "custom", "--pyvene", "instance_of.adapter.L0.k1", "--methods-from", "mine.py")
    assert "adapter.L0.k1" in output
