"""Models to benchmark: any pretrained model, or a published shape with random weights."""

from pathlib import Path

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer
from transformers.initialization import no_init_weights

from mioe_engine import Study
from mioe_engine.core.types import ModelInfo
from mioe_engine.models.description import describe_model
from mioe_engine.models.device import select_device, select_dtype
from mioe_engine.models.loading import LanguageModel, load_model

from .output import print_paragraph

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-360M"
SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M"
"""Also provides the tokenizer for `MODEL_SHAPES`."""

_RANDOM_CHUNK_SIZE = 2**22


def _build_qwen3_config(
    layer_count: int, hidden_size: int, intermediate_size: int, head_count: int, **overrides: object
) -> dict[str, object]:
    config = {"num_key_value_heads": 8, "head_dim": 128, "vocab_size": 151_936, "tie_word_embeddings": True}
    config |= {"model_type": "qwen3", "num_hidden_layers": layer_count, "hidden_size": hidden_size}
    return config | {"intermediate_size": intermediate_size, "num_attention_heads": head_count} | overrides


MODEL_SHAPES = {
    "shape:Qwen3-0.6B": _build_qwen3_config(28, 1024, 3072, 16),
    "shape:Qwen3-4B": _build_qwen3_config(36, 2560, 9728, 32),
    "shape:Qwen3-8B": _build_qwen3_config(36, 4096, 12_288, 32, tie_word_embeddings=False),
    "shape:Gemma-3-1B": {
        "model_type": "gemma3_text",
        "num_hidden_layers": 26,
        "hidden_size": 1152,
        "intermediate_size": 6912,
        "num_attention_heads": 4,
        "num_key_value_heads": 1,
        "head_dim": 256,
        "sliding_window": 512,
        "vocab_size": 262_144,
    },
    "shape:Qwen3.5-0.8B": {
        "model_type": "qwen3_5_text",
        "num_hidden_layers": 24,
        "hidden_size": 1024,
        "intermediate_size": 3584,
        "num_attention_heads": 8,
        "num_key_value_heads": 2,
        "head_dim": 256,
        "linear_num_key_heads": 16,
        "linear_num_value_heads": 16,
        "vocab_size": 248_320,
        "tie_word_embeddings": True,
    },
    "shape:tiny": _build_qwen3_config(4, 32, 48, 4, num_key_value_heads=2, head_dim=16, vocab_size=49_200),
}


def load_benchmark_model(name: str, dtype: str = "auto", device: str = "auto") -> LanguageModel:
    """Load or create the model `name`, and print a heading that describes it."""
    if name in MODEL_SHAPES:
        model = _create_shape_model(
            name, dtype, torch.device(device if device == "meta" else select_device(device))
        )
    else:
        model = load_model(describe_model(Study(model=name, dtype=dtype, device=device)))
    is_cuda = model.device.type == "cuda"
    hardware = torch.cuda.get_device_name(model.device) if is_cuda else f"{torch.get_num_threads()} threads"
    print_paragraph(f"## {name}, {model.info.dtype} on {model.device} ({hardware})")
    return model


def _create_shape_model(name: str, dtype: str, device: torch.device) -> LanguageModel:
    """Create a model whose weights are slices of one random buffer. Sampling billions of values takes minutes."""
    config, dtype = AutoConfig.for_model(**MODEL_SHAPES[name]), select_dtype(dtype, device)
    tokenizer = AutoTokenizer.from_pretrained(SMALL_MODEL)
    with no_init_weights(), device:
        network = AutoModelForCausalLM.from_config(config, dtype=dtype)
    network.tie_weights()
    network.eval().requires_grad_(False)
    generator = torch.Generator().manual_seed(0)
    random_values = config.initializer_range * torch.randn(2 * _RANDOM_CHUNK_SIZE, generator=generator)
    random_values = random_values.to(device, network.dtype)
    for weight in network.parameters():
        if weight.dim() == 1:
            weight.fill_(1)
            continue
        for chunk in weight.view(-1).split(_RANDOM_CHUNK_SIZE):
            offset = torch.randint(_RANDOM_CHUNK_SIZE, (), generator=generator)
            chunk.copy_(random_values[offset:][: len(chunk)])
    # Small logits prevent the model from generating a token that is outside the tokenizer's vocabulary.
    network.lm_head.weight[len(tokenizer) :] /= 16
    info = ModelInfo(
        name, "random", config.model_type, config.num_hidden_layers, config.hidden_size, dtype, str(device)
    )
    return LanguageModel(network, tokenizer, info)


def save_random_model(shape: str, output_directory: Path, dtype: str = "bfloat16") -> None:
    """Save a random model of a shape such as shape:Qwen3-4B, for `mioe run --model`."""
    model = load_benchmark_model(shape, dtype, "cpu")
    model.network.save_pretrained(output_directory)
    model.tokenizer.save_pretrained(output_directory)
