"""Resolution of Hub models, against a temporary cache directory in offline mode."""

import json
import shutil

import pytest
from huggingface_hub import constants

from mioe_engine.models import config, model_files
from mioe_ontologies.errors import InputError
from support.models import load_test_model

MODEL_NAME, COMMIT = "owner/tiny", "a" * 40
INDEX_FILENAME = "model.safetensors.index.json"
PICKLE_INDEX = json.dumps({"weight_map": {"lm_head.weight": "shard.bin"}})


@pytest.fixture
def repository_directory(random_qwen3_model, tmp_path, monkeypatch):
    """The cache directory of `MODEL_NAME`, whose main branch points to `COMMIT`."""
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    directory = tmp_path / "models--owner--tiny"
    shutil.copytree(random_qwen3_model.info.name, directory / "snapshots" / COMMIT)
    (directory / "refs").mkdir()
    (directory / "refs" / "main").write_text(COMMIT)
    return directory


def test_load_model_offline_uses_cached_commit(repository_directory):
    info = load_test_model(MODEL_NAME).info
    assert (info.name, info.revision) == (MODEL_NAME, COMMIT)


def test_load_model_offline_rejects_uncached_model(repository_directory):
    with pytest.raises(InputError, match="model owner/missing cannot be loaded"):
        load_test_model("owner/missing")


def test_model_config_rejects_pickle_in_cached_index(repository_directory):
    (repository_directory / "snapshots" / COMMIT / INDEX_FILENAME).write_text(PICKLE_INDEX)
    with pytest.raises(InputError, match=r"shard\.bin"):
        config.load_model_config(MODEL_NAME, COMMIT)


def test_model_config_rejects_pickle_in_downloaded_index(repository_directory, tmp_path, monkeypatch):
    (tmp_path / INDEX_FILENAME).write_text(PICKLE_INDEX)
    monkeypatch.setattr(
        model_files, "hf_hub_download", lambda name, filename, revision: str(tmp_path / filename)
    )
    with pytest.raises(InputError, match=r"shard\.bin"):
        config.load_model_config(MODEL_NAME, COMMIT)


def test_model_config_skips_download_when_index_is_cached_as_missing(repository_directory, monkeypatch):
    marker_directory = repository_directory / ".no_exist" / COMMIT
    marker_directory.mkdir(parents=True)
    (marker_directory / INDEX_FILENAME).touch()
    monkeypatch.setattr(model_files, "hf_hub_download", lambda *_, **__: pytest.fail("Unexpected download"))
    assert config.load_model_config(MODEL_NAME, COMMIT).model_type == "qwen3"


def test_resolve_commit_hash_uses_cache_after_proxy_error(repository_directory, monkeypatch):
    def raise_proxy_error(*args, **kwargs):
        raise RuntimeError("proxy error")

    monkeypatch.setattr(model_files, "hf_hub_download", raise_proxy_error)
    assert model_files.resolve_commit_hash(MODEL_NAME, None) == COMMIT
    with pytest.raises(RuntimeError, match="proxy error"):
        model_files.resolve_commit_hash("owner/missing", None)
