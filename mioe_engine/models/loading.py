"""Language model loading. Only safetensors are read, and a model's custom code never runs."""

from dataclasses import dataclass
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from mioe_engine.core.types import ModelInfo
from mioe_engine.models.config import load_model_config
from mioe_engine.models.device import GIGABYTE, copy_to_device
from mioe_engine.models.model_files import wrap_load_errors
from mioe_ontologies.errors import InputError


@dataclass(frozen=True)
class LanguageModel:
    network: Any
    """A frozen transformers causal language model."""
    tokenizer: Any
    info: ModelInfo

    @property
    def device(self) -> torch.device:
        return torch.device(self.info.device)

    def create_index_tensor(self, integers: Any) -> torch.Tensor:
        """Return `integers` as an int64 tensor on the model's device."""
        return copy_to_device(torch.tensor(integers, dtype=torch.long), self.device)


def load_tokenizer(info: ModelInfo) -> Any:
    with wrap_load_errors(info.name):
        tokenizer = AutoTokenizer.from_pretrained(info.name, revision=info.revision, trust_remote_code=False)
    if not hasattr(tokenizer, "backend_tokenizer"):
        raise InputError(
            f"The tokenizer of {info.name} ({type(tokenizer).__name__}) does not report character offsets, which "
            "locate the subject. Set --model to a model that has a tokenizer.json."
        )
    return tokenizer


def load_model(info: ModelInfo) -> LanguageModel:
    tokenizer = load_tokenizer(info)
    with wrap_load_errors(info.name):
        load_result: Any = AutoModelForCausalLM.from_pretrained(
            info.name,
            revision=info.revision,
            config=load_model_config(info.name, info.revision),
            dtype=info.dtype,
            use_safetensors=True,
            trust_remote_code=False,
            output_loading_info=True,
        )
    network, loading_info = load_result
    if missing_keys := loading_info["missing_keys"]:
        raise InputError(
            f"The checkpoint {info.name} is missing weights, including {min(missing_keys)}. "
            "Set --model to a complete causal language model."
        )
    return _move_to_device(network, tokenizer, info)


def create_random_model(info: ModelInfo, seed: int) -> LanguageModel:
    """Create a model with the architecture and tokenizer of `info`, and random weights initialized from `seed`."""
    tokenizer = load_tokenizer(info)
    with wrap_load_errors(info.name), torch.random.fork_rng(devices=[]):
        config = load_model_config(info.name, info.revision)
        torch.default_generator.manual_seed(seed)
        network = AutoModelForCausalLM.from_config(config, dtype=info.dtype, trust_remote_code=False)
    return _move_to_device(network, tokenizer, info)


def _move_to_device(network: Any, tokenizer: Any, info: ModelInfo) -> LanguageModel:
    try:
        return LanguageModel(network.to(info.device).eval().requires_grad_(False), tokenizer, info)
    except torch.OutOfMemoryError as error:
        raise InputError(
            f"The weights of {info.name} need {network.get_memory_footprint() / GIGABYTE:.1f} GB in {info.dtype}, "
            f"more than is free on {info.device}. Stop other processes on it, or set --device or a smaller --model."
        ) from error
