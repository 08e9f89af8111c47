"""A model's tokenizer for checking and counting prompts, loaded without torch."""

import json
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer

from mioe_engine.core.types import ModelInfo
from mioe_engine.models.model_files import find_model_file, wrap_load_errors


def load_check_tokenizer(info: ModelInfo, chat: bool) -> Any:
    """Load the `tokenizer.json` of `info`. transformers is imported for `chat`, and torch if there is no such file."""
    with wrap_load_errors(info.name):
        if not (path := find_model_file(info.name, info.revision, "tokenizer.json")):
            from mioe_engine.models.loading import load_tokenizer

            return load_tokenizer(info)
        if chat:
            from transformers import TokenizersBackend

            return TokenizersBackend.from_pretrained(info.name, revision=info.revision)
        config_path = find_model_file(info.name, info.revision, "tokenizer_config.json")
        config = json.loads(config_path.read_bytes()) if config_path else {}
        template_path = find_model_file(info.name, info.revision, "chat_template.jinja")
        return _PlainTokenizer(
            path, template_path.read_text("utf-8") if template_path else config.get("chat_template")
        )


class _PlainTokenizer:
    """The part of a transformers tokenizer that `data.tokenization` uses for raw prompts."""

    def __init__(self, path: Path, chat_template: object) -> None:
        try:
            self.backend_tokenizer = Tokenizer.from_file(str(path))
        except Exception as error:  # The library has no narrower type.
            raise ValueError(f"{path} is not a tokenizer: {error}") from error
        self.chat_template = chat_template
        self.added_tokens_decoder = self.backend_tokenizer.get_added_tokens_decoder()
        unknown_token = getattr(self.backend_tokenizer.model, "unk_token", None)
        self.unk_token_id = self.backend_tokenizer.token_to_id(unknown_token) if unknown_token else None
