"""Export of a trial to pyvene, as an `IntervenableModel` or as a directory that loads without mioe."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import safetensors.torch
import torch

from mioe_engine.analysis.results import Results
from mioe_engine.core.types import Component, ModelInfo, Trial
from mioe_engine.engines.block_stack import create_meta_network
from mioe_engine.engines.pyvene_engine import (
    PatchIntervention,
    build_intervenable_model,
    list_block_components,
)
from mioe_engine.interop.pyvene_interventions import convert_to_pyvene
from mioe_engine.methods.base import Method
from mioe_engine.methods.custom.code_hash import is_custom_method
from mioe_engine.models.config import load_model_config
from mioe_engine.models.description import resolve_stored_model
from mioe_engine.models.loading import load_model
from mioe_engine.storage.pair_export import validate_empty_directory
from mioe_engine.training.weights import load_patches
from mioe_ontologies.common.atomic_write import write_directory_atomically
from mioe_ontologies.errors import InputError

FORMAT_VERSION = 1


def to_pyvene(results: Results, trial: Trial, model: Any = None) -> Any:
    """Return the patches of `trial` as a `pyvene.IntervenableModel` that takes one source for all layers.

    They are attached to `trial.component`; the caller passes the token indices of `trial.position`.
    `model` is the study's transformers model. If it is None, the model is loaded.
    """
    info = results.record.model
    patches = _load_exportable_patches(results, trial)
    if model is None:
        model = load_model(resolve_stored_model(info)).network
    if info.name not in (model.name_or_path, str(Path(model.name_or_path).resolve())):
        raise InputError(
            f"Trial {trial.name} was fitted on {info.name}, but model is {model.name_or_path or 'unnamed'}. "
            f"Pass {info.name} as model, or omit model to load it."
        )
    interventions = {}
    for layer, patch in patches.items():
        # An output signature can disprove linearity but cannot prove it, so a user-defined patch runs unconverted.
        converted = None if is_custom_method(type(patch)) else convert_to_pyvene(patch, model.dtype)
        interventions[layer] = (
            converted.intervention.to(model.device)
            if converted
            else PatchIntervention(patch.to(model.device))
        )
    return build_intervenable_model(model, list_block_components(model, trial.component), interventions)


def export_pyvene(results: Results, trial: Trial, folder: Path | str) -> None:
    """Write `pyvene.json` and one safetensors file per layer of `trial` to `folder`, which must be new or empty.

    docs/guides/extending.md shows how to load the files.
    """
    output_directory, record = Path(folder), results.record
    validate_empty_directory(output_directory, "intervention")
    patches = _load_exportable_patches(results, trial)
    components = _list_components_from_config(resolve_stored_model(record.model, "cpu"), trial.component)
    entries, tensors_by_filename = [], {}
    for layer, patch in patches.items():
        converted = convert_to_pyvene(patch, getattr(torch, record.model.dtype))
        if converted is None:
            raise InputError(
                f"The method {trial.method!r} is not linear in source - base, so its patch cannot be exported "
                "without its code. Use `mioe_engine.to_pyvene` from Python instead."
            )
        filename, state_dict = f"layer-{layer}.safetensors", converted.intervention.state_dict()
        tensors_by_filename[filename] = {name: tensor.contiguous() for name, tensor in state_dict.items()}
        entries.append(
            {"layer": layer, "component": components[layer], "type": type(converted.intervention).__name__}
            | {"arguments": converted.arguments, "weights": filename}
        )
    manifest = {
        "format_version": FORMAT_VERSION,
        "model": record.model.name,
        "revision": record.model.revision,
        "dtype": record.model.dtype,
        "position": trial.position,
        "chat": bool(record.settings.get("chat")),
        "study": record.id,
        "dataset_hash": record.dataset_hash,
        "target": record.settings.get("target") or trial.axiom,
        "trial": asdict(trial) | {"name": trial.name, "variant": dict(trial.variant)},
        "interventions": entries,
    }
    with write_directory_atomically(output_directory) as temporary_directory:
        (temporary_directory / "pyvene.json").write_text(json.dumps(manifest, indent=1), encoding="utf-8")
        for filename, tensors in tensors_by_filename.items():
            (temporary_directory / filename).write_bytes(safetensors.torch.save(tensors))


def _load_exportable_patches(results: Results, trial: Trial) -> dict[int, Method]:
    if trial.control == "random_model":
        raise InputError(
            f"Trial {trial.name} was fitted on random weights, so its patch does not apply to "
            f"{results.record.model.name}. Export a trial without the random_model control."
        )
    if trial.control == "label_embedding" or trial.method == "name_swap":
        raise InputError(
            f"Trial {trial.name} depends on the source's class or name, not only on activations, so it cannot be "
            "exported. Export another trial."
        )
    return load_patches(results, trial)


def _list_components_from_config(info: ModelInfo, component: Component) -> list[str]:
    """Return pyvene's component paths without loading any weights."""
    return list_block_components(create_meta_network(load_model_config(info.name, info.revision)), component)
