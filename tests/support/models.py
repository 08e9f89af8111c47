"""Tiny models with real architectures, and prompts and patches for them."""

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

from mioe_engine import Study, Trial
from mioe_engine.core.types import Pair
from mioe_engine.data.tokenization import encode_prompts
from mioe_engine.models.description import describe_model
from mioe_engine.models.loading import load_model
from mioe_engine.training.loop import create_patches
from support import hooks

EOS_TOKEN = "<|end|>"

LARGE_CACHE_BYTES = 10**8
SLOT_BYTES = 1280
"""The size of a tiny model's cache slot in float32: four layers' keys and values, and two layers' outputs."""

SUBJECTS = ["Oslo", "Rio de Janeiro", "the Nile", "São Tomé", "tin"]
TEMPLATES = [
    "{subject} is a",
    "Mars: planet. Everest: mountain. A much longer opening than any of the others has. {subject}:",
    'Of all things, "{subject}" is the name of one kind of',
    "All about {subject}",
]


def make_tokenizer(texts, *, add_bos=False, vocabulary_size=330):
    backend = Tokenizer(models.BPE())
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        vocab_size=vocabulary_size, special_tokens=[EOS_TOKEN], initial_alphabet=alphabet, show_progress=False
    )
    backend.train_from_iterator(texts, trainer)
    if add_bos:
        backend.post_processor = processors.TemplateProcessing(
            single=f"{EOS_TOKEN} $A {EOS_TOKEN}", special_tokens=[(EOS_TOKEN, 0)]
        )
    return PreTrainedTokenizerFast(tokenizer_object=backend, eos_token=EOS_TOKEN)


def make_network(architecture, tokenizer, **overrides):
    torch.manual_seed(0)
    config = {
        "vocab_size": len(tokenizer),
        "hidden_size": 32,
        "num_hidden_layers": 4,
        "num_attention_heads": 4,
    }
    config |= {"initializer_range": 0.15, "bos_token_id": 0, "eos_token_id": 0}
    if architecture != "gpt2":
        # As in Qwen3-4B, num_attention_heads × head_dim differs from hidden_size.
        config |= {"intermediate_size": 48, "num_key_value_heads": 2, "head_dim": 16}
    return AutoModelForCausalLM.from_config(AutoConfig.for_model(architecture, **config | overrides))


def save_model(output_directory, network, tokenizer):
    network.save_pretrained(output_directory)
    tokenizer.save_pretrained(output_directory)
    return output_directory


def create_tiny_model(output_directory, architecture="qwen3", **overrides):
    """Save a randomly initialized model to `output_directory`, and load it."""
    tokenizer = make_tokenizer(TEMPLATES)
    network = make_network(architecture, tokenizer, **overrides)
    return load_test_model(save_model(output_directory, network, tokenizer))


def load_test_model(name, dtype="float32", device="cpu"):
    return load_model(describe_model(Study(model=str(name), dtype=dtype, device=device)))


def build_row(subject, template, classes=("thing",), relation="instance_of", answers=("thing",), **overrides):
    start = template.index("{subject}")
    return {
        "axiom": "instance_of",
        "split": "train",
        "subject": subject,
        "classes": list(classes),
        "relation": relation,
        "template": template,
        "prompt": template.replace("{subject}", subject),
        "span": [start, start + len(subject)],
        "answers": list(answers),
    } | overrides


def build_mixed_pairs(tokenizer, count=7):
    """Return `count` pairs with varied prompt and subject lengths, and targets of one to three tokens."""
    prompts = encode_prompts(
        tokenizer, [build_row(subject, template) for subject in SUBJECTS for template in TEMPLATES]
    )
    return [
        Pair(
            prompts[3 * index % 20],
            prompts[(7 * index + 5) % 20],
            tuple(range(40 + index, 41 + index + index % 3)),
        )
        for index in range(count)
    ]


def create_active_patches(model, method, layers):
    """Return patches in training mode, with parameters set so that each patch changes its input."""
    torch.manual_seed(1)
    trial = Trial("instance_of", method, layers, 6, (("expansion", 2), ("C", 1.0)))
    patches = create_patches(trial, Study(sae_steps=20), model.info)
    for layer, patch in patches.items():
        patch.train()
        if patch.fits_vectors:
            prompts = [pair.base for pair in build_mixed_pairs(model.tokenizer, 6)]
            vectors = [hooks.compute_clean_activation(model.network, prompt, layer) for prompt in prompts]
            patch.fit_vectors(torch.cat(vectors), ["a", "b"] * 3)
        if method in ("sae", "sae_restored"):
            patch.chosen[::2] = True
        if method in ("dbm", "mdbm"):
            patch.temperature = 1.0
            torch.nn.init.normal_(patch.logits)
    return patches
