"""The study ID: a content hash of every input that affects a study's results."""

from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any

from mioe_engine.config.study import ENTAILMENT_SETTINGS, RESOURCE_SETTINGS, Study
from mioe_engine.core.types import ModelInfo
from mioe_engine.storage.artifacts import compute_content_id, get_model_identity

_RESOLVED_SETTINGS = ("model", "revision", "dtype", "device", "engine", "dataset", "sae", "preset")
"""Hashed as what they resolve to: the model identity, the engine, the content hashes and the other settings."""


def compute_study_id(
    study: Study, model: ModelInfo, engine: str, dataset_hash: str, method_hashes: Sequence[str] = ()
) -> str:
    """Hash the settings, model, engine, dataset, mioe version and `method_hashes`, which cover code and SAEs."""
    settings = select_hashed_settings(study.model_dump(mode="json"))
    return compute_content_id(
        settings, get_model_identity(model), engine, dataset_hash, version("mioe"), *method_hashes
    )


def select_hashed_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return the `settings` that the study ID hashes by value."""
    unhashed_keys = _RESOLVED_SETTINGS + RESOURCE_SETTINGS + ENTAILMENT_SETTINGS
    return {key: value for key, value in settings.items() if key not in unhashed_keys}
