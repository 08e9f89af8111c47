import json
import shutil
from pathlib import Path

import pytest
import torch
from transformers import Gemma3Config, Gemma3ForConditionalGeneration

from mioe_engine import Study
from mioe_engine.models.description import describe_model, resolve_stored_model
from mioe_engine.models.loading import create_random_model, load_model
from mioe_ontologies.errors import ConfigError, InputError
from support.chat_templates import CHAT_TEMPLATES
from support.models import load_test_model, save_model


@pytest.fixture
def model_directory(random_qwen3_model, tmp_path):
    return Path(shutil.copytree(random_qwen3_model.info.name, tmp_path / "model"))


@pytest.mark.parametrize("method", ["awq", "gptq", "bitsandbytes", "fp8"])
def test_describe_model_rejects_quantized_checkpoint(model_directory, method):
    path = model_directory / "config.json"
    path.write_text(
        json.dumps(json.loads(path.read_text()) | {"quantization_config": {"quant_method": method}})
    )
    with pytest.raises(InputError, match=f"quantized .*'{method}'.*unquantized checkpoint"):
        describe_model(Study(model=str(model_directory)))


def test_describe_model_rejects_revision_of_directory(model_directory):
    with pytest.raises(ConfigError, match=r"revision is 'v2'.*is a directory.*Omit revision"):
        describe_model(Study(model=str(model_directory), revision="v2"))


def test_describe_model_rejects_chat_without_template(model_directory):
    with pytest.raises(ConfigError, match="has no chat template"):
        describe_model(Study(model=str(model_directory), chat=True))


def test_changed_chat_template_invalidates_only_chat_results(model_directory):
    template_path = model_directory / "chat_template.jinja"
    template_path.write_text(CHAT_TEMPLATES["thinking"])
    raw_info, chat_info = (
        describe_model(Study(model=str(model_directory), chat=chat)) for chat in (False, True)
    )
    assert resolve_stored_model(chat_info) == chat_info
    template_path.write_text(CHAT_TEMPLATES["system_prompt"])
    assert resolve_stored_model(raw_info) == raw_info
    with pytest.raises(InputError, match="has changed"):
        resolve_stored_model(chat_info)


def test_load_model_reports_weights_that_exceed_device_memory(random_qwen3_model, monkeypatch):
    def raise_out_of_memory(network, device):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(type(random_qwen3_model.network), "to", raise_out_of_memory)
    with pytest.raises(InputError, match=r"GB in float32, more than is free on cpu"):
        load_model(random_qwen3_model.info)


def test_load_model_reads_nested_text_config(random_qwen3_model, tmp_path):
    tokenizer = random_qwen3_model.tokenizer
    shape = {"intermediate_size": 16, "num_attention_heads": 2}
    config = Gemma3Config(
        text_config=shape
        | {"vocab_size": len(tokenizer), "hidden_size": 24, "num_hidden_layers": 3, "num_key_value_heads": 1},
        vision_config=shape | {"hidden_size": 8, "num_hidden_layers": 1, "image_size": 8, "patch_size": 4},
        mm_tokens_per_image=4,
    )
    network = Gemma3ForConditionalGeneration(config).eval()
    model = load_test_model(save_model(tmp_path, network, tokenizer))
    tokens = torch.tensor([[5, 6, 7]])
    assert (model.info.layers, model.info.width) == (3, 24)
    torch.testing.assert_close(model.network(tokens).logits, network(tokens).logits)
    assert create_random_model(model.info, 0).network(tokens).logits.shape == (1, 3, len(tokenizer))
