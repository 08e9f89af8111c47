"""The inputs of a study ID. A new setting must be added to one of the two tables here."""

from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import patch

import pytest

from mioe_engine import Study, Sweep
from mioe_engine.core.types import ModelInfo
from mioe_engine.storage.study_id import compute_study_id

MODEL = ModelInfo("Qwen/Qwen3-8B", "0", "qwen3", 36, 4096, "bfloat16", "cuda:0")
HASHED_SETTINGS = {
    **{"seed": 1, "seeds": 2, "axiom": "instance_of", "target": "color", "classes": "bird,fish"},
    **dict.fromkeys(["max_subjects", "max_attributes", "max_templates", "max_prompt_tokens"], 7),
    **dict.fromkeys(["max_answer_tokens", "train_pairs", "validation_pairs", "test_pairs"], 7),
    **{"method": "das", "layers": 7, "window": 7, "rank": 7, "also": [{"rank": 7}], "controls": False},
    **dict.fromkeys(["steps", "epochs", "batch_size", "sae_steps", "sae_batch_size", "sae_expansion"], 7),
    **dict.fromkeys(
        ["learning_rate", "mask_learning_rate", "oblique_learning_rate", "sae_learning_rate"], 0.7
    ),
    **dict.fromkeys(["iso_weight", "dbm_l1", "mdbm_l1", "oblique_l2", "svm_c"], 0.7),
    **{"schedule": "constant", "chat": True, "component": "mlp", "position": "last"},
    **{"search": "halving", "replicate": "selected"},
}
UNHASHED_SETTINGS = {
    **{"memory_gb": 9, "cache_gb": 1, "spill_gb": 0, "trials_per_pass": 2},
    **{"entailment": True, "entailment_pairs": 7, "entailment_validation_pairs": 7},
    # These affect the ID only through what they resolve to.
    **{"preset": "demo", "model": "alias", "revision": "main", "dataset": "moved", "sae": "moved"},
    **{"dtype": "bfloat16", "device": "cuda:1", "engine": "replay"},
}


def compute_id(study=None, model=MODEL, engine="replay", dataset_hash="0", method_hashes=()):
    return compute_study_id(study or Study(), model, engine, dataset_hash, method_hashes)


def override_setting(key, value):
    """Return the default study with only `key` changed. Validation would also change dependent keys."""
    return Study().model_copy(update={key: getattr(Study(**{key: value}), key)})


def test_study_id_matches_pinned_value():
    study = SimpleNamespace(model_dump=lambda mode: {"seed": 42, "method": ["mdas"], "memory_gb": 1})
    with patch("mioe_engine.storage.study_id.version", return_value="1.0"):
        assert compute_id(study) == "491e2a42f55f"
    assert compute_id(study) != "491e2a42f55f"


def test_setting_tables_cover_every_study_field():
    assert sorted([*HASHED_SETTINGS, *UNHASHED_SETTINGS]) == sorted(Study.model_fields)


@pytest.mark.parametrize(("key", "value"), HASHED_SETTINGS.items())
def test_study_id_changes_with_result_affecting_setting(key, value):
    assert compute_id(override_setting(key, value)) != compute_id()


@pytest.mark.parametrize(("key", "value"), UNHASHED_SETTINGS.items())
def test_study_id_ignores_resource_and_unresolved_settings(key, value):
    assert compute_id(override_setting(key, value)) == compute_id()


@pytest.mark.parametrize("key", Sweep.model_fields)
def test_study_id_changes_with_sweep_setting(key):
    assert compute_id(Study(also=[{key: HASHED_SETTINGS[key]}])) != compute_id(Study(also=[{}]))


@pytest.mark.parametrize(
    "overrides",
    [
        {"model": replace(MODEL, name="Qwen/Qwen3-4B")},
        {"model": replace(MODEL, revision="1")},
        {"model": replace(MODEL, dtype="float32")},
        {"model": replace(MODEL, device="cpu")},
        {"engine": "pyvene"},
        {"dataset_hash": "1"},
        {"method_hashes": ["1"]},
    ],
)
def test_study_id_changes_with_resolved_input(overrides):
    assert compute_id(**overrides) != compute_id()


def test_study_id_ignores_gpu_index():
    assert compute_id(model=replace(MODEL, device="cuda:1")) == compute_id()
