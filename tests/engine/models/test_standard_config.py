"""What is read without transformers, compared with what transformers loads and a trace finds."""

import json
from dataclasses import asdict
from typing import get_args

import pytest
from transformers import AutoTokenizer

from mioe_engine import Study
from mioe_engine.core.types import ModelInfo
from mioe_engine.data.chat_format import has_chat_template
from mioe_engine.data.tokenization import encode_prompts
from mioe_engine.engines.routes import select_route
from mioe_engine.models.check_tokenizer import load_check_tokenizer
from mioe_engine.models.config import load_model_config
from mioe_engine.models.standard_config import StandardModelType, read_standard_config
from mioe_engine.study.cost.estimate import trace_model_shape
from mioe_ontologies.errors import InputError
from support.chat_templates import CHAT_TEMPLATES
from support.models import EOS_TOKEN, SUBJECTS, TEMPLATES, build_row, make_tokenizer

REQUIRED_KEYS = {
    "num_hidden_layers": 2,
    "hidden_size": 256,
    "intermediate_size": 384,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "vocab_size": 1000,
    "pad_token_id": None,
}


def write_config(directory, model_type, **overrides):
    (directory / "config.json").write_text(json.dumps({"model_type": model_type} | REQUIRED_KEYS | overrides))
    return ModelInfo(str(directory), "local", model_type, 2, 256, "float32", "cpu")


@pytest.mark.parametrize("model_type", get_args(StandardModelType))
def test_standard_config_agrees_with_traced_model(tmp_path, model_type):
    info = write_config(tmp_path, model_type)
    if not read_standard_config(info.name, info.revision):
        write_config(tmp_path, model_type, head_dim=32)
    shape = read_standard_config(info.name, info.revision).compute_shape()
    assert asdict(shape) == pytest.approx(asdict(trace_model_shape(info, "replay")), rel=0.005)
    study, config = Study(component="residual,mlp,attention"), load_model_config(info.name, info.revision)
    assert config.model_type == model_type
    assert select_route(study, info, config) == select_route(study, info)


@pytest.mark.parametrize(
    ("model_type", "overrides"),
    [
        ("gpt_oss", {}),
        ("llama", {"is_causal": False}),
        ("llama", {"hidden_size": 255}),
        ("llama", {"num_hidden_layers": "2"}),
        ("gemma3_text", {"head_dim": 32, "use_bidirectional_attention": True}),
        ("qwen2", {"layer_types": ["full_attention"]}),
        ("mistral", {"layer_types": ["full_attention", "sliding_attention"]}),
    ],
)
def test_read_standard_config_leaves_unusual_model_to_transformers(tmp_path, model_type, overrides):
    info = write_config(tmp_path, model_type, **overrides)
    assert read_standard_config(info.name, info.revision) is None


@pytest.mark.parametrize(("add_bos", "chat"), [(False, False), (True, False), (True, True)])
def test_check_tokenizer_encodes_prompts_like_transformers(tmp_path, add_bos, chat):
    saved_tokenizer = make_tokenizer(TEMPLATES, add_bos=add_bos)
    saved_tokenizer.chat_template = CHAT_TEMPLATES["thinking"] if add_bos else None
    saved_tokenizer.backend_tokenizer.enable_truncation(4)
    saved_tokenizer.save_pretrained(tmp_path)
    tokenizer = load_check_tokenizer(write_config(tmp_path, "llama"), chat)
    rows = [
        build_row(subject, template)
        for subject in (*SUBJECTS, f"a{EOS_TOKEN}b")
        for template in (*TEMPLATES, f"One{EOS_TOKEN}{{subject}} is")
    ]
    expected = encode_prompts(AutoTokenizer.from_pretrained(tmp_path), rows, chat)
    assert encode_prompts(tokenizer, rows, chat) == expected
    assert has_chat_template(tokenizer) == add_bos


def test_load_check_tokenizer_rejects_damaged_file(tmp_path):
    (tmp_path / "tokenizer.json").write_text("{}")
    with pytest.raises(InputError, match=r"cannot be loaded: .*tokenizer\.json is not a tokenizer"):
        load_check_tokenizer(write_config(tmp_path, "llama"), chat=False)
