"""The configuration of a common decoder, read without transformers, which takes seconds to import with torch.

Any other model is loaded by transformers and traced. A test checks that both ways agree for each type here.
"""

from dataclasses import dataclass
from typing import Literal, Self

from pydantic import BaseModel, PositiveInt, ValidationError, model_validator

from mioe_engine.models.model_files import find_model_file, reject_pickled_weights

StandardModelType = Literal[
    "llama", "mistral", "qwen2", "qwen3", "smollm3", "olmo2", "olmo3", "gemma2", "gemma3_text"
]
"""Each block has standard attention and a gated MLP, so it can be replayed and has every component."""

_FIXED_HEAD_DIM_TYPES = ("qwen3", "gemma2", "gemma3_text")
"""Their default `head_dim` does not follow from the hidden size."""
_TIED_TYPES = ("smollm3", "gemma2", "gemma3_text")


@dataclass(frozen=True)
class ModelShape:
    """The sizes that determine the cost of running a model."""

    parameter_count: int
    head_parameter_count: int
    block_parameter_count: float
    """The mean number of weights that a token is multiplied by in one block."""
    block_activation_width: float
    """The sum of the input and output sizes of those matrices."""
    key_width: int
    """The size of one token's keys in one block. 0 unless the model is replayed."""


class StandardConfig(BaseModel, strict=True):
    model_type: StandardModelType
    num_hidden_layers: PositiveInt
    hidden_size: PositiveInt
    intermediate_size: PositiveInt
    num_attention_heads: PositiveInt
    num_key_value_heads: PositiveInt
    vocab_size: PositiveInt
    head_dim: PositiveInt | None = None
    tie_word_embeddings: bool | None = None
    layer_types: list[Literal["full_attention", "sliding_attention"]] | None = None
    # Another value of these keys changes which files are read, or how tokens interact.
    quantization_config: None = None
    transformers_weights: None = None
    configuration_files: None = None
    per_layer_config: None = None
    text_config: None = None
    is_causal: Literal[True] = True
    use_bidirectional_attention: Literal[False] | None = None
    output_attentions: Literal[False] = False

    @model_validator(mode="after")
    def _validate_combination(self) -> Self:
        if (
            self.hidden_size % self.num_attention_heads
            or self.num_attention_heads % self.num_key_value_heads
            or (self.head_dim is None and self.model_type in _FIXED_HEAD_DIM_TYPES)
            or (self.layer_types is not None and len(self.layer_types) != self.num_hidden_layers)
            or (
                "layer_types" in self.model_fields_set and self.model_type == "mistral"
            )  # It loads as ministral.
        ):
            raise ValueError("transformers must interpret this configuration")
        return self

    def compute_shape(self) -> ModelShape:
        """Return the shape. `parameter_count` omits biases and normalization gains."""
        width, head_width = self.hidden_size, self.head_dim or self.hidden_size // self.num_attention_heads
        key_width = self.num_key_value_heads * head_width
        # Each of a block's matrices has `width` on one side.
        other_sides = [self.num_attention_heads * head_width, key_width] * 2 + [self.intermediate_size] * 3
        block_count, head_count = width * sum(other_sides), width * self.vocab_size
        is_tied = (
            self.model_type in _TIED_TYPES if self.tie_word_embeddings is None else self.tie_word_embeddings
        )
        return ModelShape(
            parameter_count=self.num_hidden_layers * block_count + head_count * (1 if is_tied else 2),
            head_parameter_count=head_count,
            block_parameter_count=block_count,
            block_activation_width=sum(width + side for side in other_sides),
            key_width=key_width,
        )


def read_standard_config(name: str, revision: str) -> StandardConfig | None:
    """Return the configuration of model `name`, or None if it is not standard. Rejects pickled weights."""
    if not (path := find_model_file(name, revision, "config.json")):
        return None
    try:
        config = StandardConfig.model_validate_json(path.read_bytes())
    except ValidationError:
        return None
    reject_pickled_weights(name, revision)
    return config
