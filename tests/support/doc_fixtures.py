"""The synthetic model and catalogue, adapted to the class names and layers of the manual's examples."""

import tempfile
from dataclasses import replace
from pathlib import Path

from transformers import AutoModelForCausalLM, AutoTokenizer

from support.models import make_network, save_model
from support.synthetic_model import CLASSES, build_synthetic_catalogue, save_synthetic_model

EXAMPLE_CLASS_NAMES = dict(zip(CLASSES, ["city", "country", "river", "mountain"], strict=True))
EXAMPLE_LAYER_COUNT = 14


def build_example_catalogue():
    """Rename the synthetic classes and attribute. The model's outputs, such as "bird" and "red", stay accepted."""
    catalogue = build_synthetic_catalogue()
    catalogue.classes = [
        replace(class_record, name=EXAMPLE_CLASS_NAMES[class_record.name], labels=(class_record.name,))
        for class_record in catalogue.classes
    ]
    catalogue.subjects = [rename_class(subject) for subject in catalogue.subjects]
    catalogue.attributes = [rename_class(attribute, name="country") for attribute in catalogue.attributes]
    catalogue.claims = [rename_class(claim, attribute="country") for claim in catalogue.claims]
    catalogue.templates = [
        replace(template, relation="country") if template.relation == "colour" else template
        for template in catalogue.templates
    ]
    return catalogue


def rename_class(record, **changes):
    return replace(record, class_name=EXAMPLE_CLASS_NAMES[record.class_name], **changes)


def save_example_model(output_directory):
    """Save the synthetic model, with its identity first block repeated up to `EXAMPLE_LAYER_COUNT` layers."""
    with tempfile.TemporaryDirectory() as temporary_directory:
        save_synthetic_model(Path(temporary_directory))
        synthetic_network = AutoModelForCausalLM.from_pretrained(temporary_directory)
        tokenizer = AutoTokenizer.from_pretrained(temporary_directory)
        network = make_network(
            "qwen3", tokenizer, num_hidden_layers=EXAMPLE_LAYER_COUNT, tie_word_embeddings=False
        )
        network.load_state_dict(synthetic_network.state_dict(), strict=False)
        for block in network.model.layers:
            source_index = 1 if block is network.model.layers[-1] else 0
            block.load_state_dict(synthetic_network.model.layers[source_index].state_dict())
    return save_model(output_directory, network, tokenizer)
