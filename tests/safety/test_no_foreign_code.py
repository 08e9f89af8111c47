"""Files in a model, a study or an export are never unpickled or executed."""

import ast
import json
import shutil

import pytest
import torch
from safetensors.torch import load_file
from transformers import modeling_utils

from mioe_engine import Study, estimate, export_pyvene, plan_study, run_study, to_pyvene
from mioe_ontologies.errors import InputError
from support.models import load_test_model
from support.paths import PROJECT_ROOT
from support.synthetic_model import SETTINGS, create_synthetic_workspace, save_synthetic_model

PICKLE_MODULES = {"pickle", "_pickle", "cloudpickle", "dill", "joblib", "marshal", "shelve"}
UNSAFE_CALLS = {"torch.load", "np.load", "numpy.load", "nltk.load", "nltk.data.load", "eval", "exec"}


@pytest.fixture(scope="module")
def template_model_directory(tmp_path_factory):
    return save_synthetic_model(tmp_path_factory.mktemp("model"))


@pytest.fixture
def model_directory(template_model_directory, tmp_path, monkeypatch):
    """A modifiable copy of the model. The test fails if transformers attempts to load a pickle or a Hub kernel."""
    attempted_loads = []

    def reject_load(name, *args, **kwargs):
        attempted_loads.append(name)
        raise ImportError(name)

    monkeypatch.setattr(torch, "load", reject_load)
    monkeypatch.setattr(modeling_utils, "lazy_import_flash_attention", reject_load)
    yield shutil.copytree(template_model_directory, tmp_path / "model")
    assert not attempted_loads
    assert not (tmp_path / "executed").exists()


def update_json(path, **overrides):
    path.write_text(json.dumps(json.loads(path.read_text()) | overrides))


def add_remote_code(model_directory):
    (model_directory / "custom_generate").mkdir()
    for filename in ("custom.py", "custom_generate/generate.py"):
        (model_directory / filename).write_text(
            f"open({str(model_directory.parent / 'executed')!r}, 'w').close()"
        )
    auto_map = {"AutoConfig": "custom.Config", "AutoModelForCausalLM": "custom.Model"}
    update_json(model_directory / "config.json", auto_map=auto_map)
    update_json(
        model_directory / "tokenizer_config.json", auto_map={"AutoTokenizer": [None, "custom.Tokenizer"]}
    )


@pytest.mark.parametrize("filename", ["pytorch_model.bin", "adapter_model.bin", "shard.bin"])
def test_load_model_rejects_pickled_weights(model_directory, filename):
    weights = load_file(model_directory / "model.safetensors")
    torch.save(weights, model_directory / filename)
    (model_directory / "model.safetensors").unlink()
    if filename == "adapter_model.bin":
        update_json(model_directory / "config.json", transformers_weights=filename)
    if filename == "shard.bin":
        index = {"metadata": {}, "weight_map": dict.fromkeys(weights, filename)}
        (model_directory / "model.safetensors.index.json").write_text(json.dumps(index))
    with pytest.raises(InputError, match="safetensors"):
        load_test_model(model_directory)


def test_load_model_rejects_architecture_requiring_remote_code(model_directory):
    add_remote_code(model_directory)
    update_json(model_directory / "config.json", model_type="custom")
    with pytest.raises(InputError, match="code"):
        load_test_model(model_directory)


def test_supported_architecture_ignores_remote_code_and_hub_kernel(model_directory, tmp_path):
    add_remote_code(model_directory)
    update_json(model_directory / "config.json", attn_implementation="kernels-community/attention")
    workspace = create_synthetic_workspace(tmp_path / "ws")
    overrides = {"steps": 1, "train_pairs": 16, "validation_pairs": 0, "test_pairs": 4, "max_templates": 3}
    plan = plan_study(
        Study(
            **SETTINGS | overrides,
            model=str(model_directory),
            dataset=workspace.freeze(),
            controls="random_model",
        )
    )
    estimate(plan)
    results = run_study(plan, workspace.studies_dir)
    assert [trial.control for trial in results.trials] == [None, "random_model"]
    to_pyvene(results, results.trials[0])
    export_pyvene(results, results.trials[0], tmp_path / "patch")
    output_paths = [
        path for directory in (results.path, tmp_path / "patch") for path in directory.rglob("*.*")
    ]
    assert {path.suffix for path in output_paths if path.is_file()} == {".json", ".parquet", ".safetensors"}


def test_source_files_contain_no_unsafe_loads():
    source_paths = [
        path for pattern in ("mioe_*", "*/mioe_*") for path in PROJECT_ROOT.glob(f"{pattern}/**/*.py")
    ]
    assert len(source_paths) > 100
    violations = [
        f"{path.name}:{node.lineno}"
        for path in source_paths
        for node in ast.walk(ast.parse(path.read_bytes()))
        if is_unsafe_load(node)
    ]
    assert not violations


def is_unsafe_load(node):
    match node:
        case ast.Import(names):
            return any(alias.name.partition(".")[0] in PICKLE_MODULES for alias in names)
        case ast.ImportFrom(module, names):
            return module in PICKLE_MODULES or any(
                f"{module}.{alias.name}" in UNSAFE_CALLS for alias in names
            )
        case ast.Call(ast.Name() | ast.Attribute() as function, _, keywords):
            unsafe_keywords = {"allow_pickle", "trust_remote_code"}
            return ast.unparse(function) in UNSAFE_CALLS or any(
                keyword.arg in unsafe_keywords and ast.unparse(keyword.value) != "False"
                for keyword in keywords
            )
    return False
