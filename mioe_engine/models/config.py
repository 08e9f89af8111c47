"""Model configuration loading that rejects every setting that could make transformers unpickle a file or run code."""

from typing import Any

from transformers import AutoConfig

from mioe_engine.models.hub_settings import disable_hub_kernels
from mioe_engine.models.model_files import reject_pickled_weights
from mioe_ontologies.errors import InputError

disable_hub_kernels()


def load_model_config(name: str, revision: str) -> Any:
    """Load the configuration of model `name`, and check that all of its weight files are unquantized safetensors.

    For a Hub model, `revision` must be a commit hash. Pass the result to `from_pretrained`, which would otherwise
    read the unchecked file again.
    """
    # A configuration can name a Hub kernel as its attention implementation, which transformers would download and run.
    config = AutoConfig.from_pretrained(
        name,
        revision=revision,
        trust_remote_code=False,
        attn_implementation=None,
        experts_implementation=None,
    )
    _reject_quantization(name, config)
    # `use_safetensors` selects only the first file. The configuration and the shard index can each name other files.
    reject_pickled_weights(name, revision, getattr(config, "transformers_weights", None))
    return config


def _reject_quantization(name: str, config: Any) -> None:
    for candidate in (config, config.get_text_config()):
        if quantization := getattr(candidate, "quantization_config", None):
            raise InputError(
                f"The model {name} is quantized (quant_method={quantization.get('quant_method')!r}). mioe computes "
                "gradients through floating-point weights. Set --model to the unquantized checkpoint; "
                "--dtype bfloat16 needs half the memory of float32."
            )
