"""Saving and loading a trial's fitted patches."""

from collections.abc import Mapping
from dataclasses import replace

import safetensors.torch

from mioe_engine.analysis.results import Results
from mioe_engine.config.study import Study
from mioe_engine.core.types import ModelInfo, Trial
from mioe_engine.methods import METHODS
from mioe_engine.methods.base import Method
from mioe_engine.methods.custom.code_hash import is_custom_method
from mioe_engine.methods.state_dict import assign_tensors, compute_output_signature, is_same_signature
from mioe_engine.training.checkpointing import build_module_dict
from mioe_engine.training.loop import create_patches
from mioe_ontologies.errors import InputError, NotFoundError

_SIGNATURE_KEY = "probe.{layer}"


def serialize_patches(patches: Mapping[int, Method]) -> bytes:
    """Serialize `patches` as safetensors. Add each user-defined patch's output signature, to detect later edits."""
    tensors = build_module_dict(patches).state_dict() | {
        _SIGNATURE_KEY.format(layer=layer): compute_output_signature(patch, patch.width)
        for layer, patch in patches.items()
        if is_custom_method(type(patch))
    }
    # safetensors rejects tensors that share memory, such as tied weights, so each tensor is cloned.
    return safetensors.torch.save({name: tensor.contiguous().clone() for name, tensor in tensors.items()})


def load_patches(results: Results, trial: Trial, device: str = "cpu") -> dict[int, Method]:
    """Load the fitted patch for each layer of `trial` onto `device`. Call each as `patch(base, source)`."""
    if trial.method not in METHODS:
        raise NotFoundError(
            f"Study {results.id} used the custom method {trial.method!r}, which is not defined. Define its class "
            "first, or load its file with `--methods-from` or `load_methods`."
        )
    record = results.record
    study = Study.model_validate(record.settings).attach_saes(record.saes)
    model = replace(record.model, device=device)
    return deserialize_patches(results.store.read_weights(trial), trial, study, model)


def deserialize_patches(weights: bytes, trial: Trial, study: Study, model: ModelInfo) -> dict[int, Method]:
    """Return the patches of `trial` from `weights`, the output of `serialize_patches`."""
    patches = create_patches(trial, study.apply_trial_overrides(trial), model)
    tensors = safetensors.torch.load(weights)
    signatures = {
        layer: tensors.pop(key) for layer in patches if (key := _SIGNATURE_KEY.format(layer=layer)) in tensors
    }
    mismatched_keys = assign_tensors(build_module_dict(patches), tensors)
    if mismatched_keys or not all(
        is_same_signature(signature, compute_output_signature(patches[layer], patches[layer].width))
        for layer, signature in signatures.items()
    ):
        raise InputError(
            f"The method {trial.method!r} does not reproduce the patch that was trained for {trial.name}: its class "
            "has changed, or training set state outside its state_dict. Restore or fix the class, and rerun the study."
        )
    return patches
