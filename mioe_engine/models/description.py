"""Resolution of a study's model, revision, device and dtype. For a standard model on a CPU, it needs no torch."""

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import Any

from mioe_engine.config.study import Study, load_study
from mioe_engine.core.types import ModelInfo
from mioe_engine.data.chat_format import render_chat_header
from mioe_engine.models.check_tokenizer import load_check_tokenizer
from mioe_engine.models.device import select_default_model, select_device, select_dtype
from mioe_engine.models.file_hashes import hash_model_directory
from mioe_engine.models.model_files import resolve_commit_hash, wrap_load_errors
from mioe_engine.models.standard_config import read_standard_config
from mioe_ontologies.errors import ConfigError, InputError

_CHAT_TEMPLATE_SEPARATOR = "+"
"""In the revision of a local model under `chat`, this precedes the hash of its chat template."""


def describe_model(study: Study) -> ModelInfo:
    """Resolve the model of `study` from its configuration alone, so that validation downloads no weights."""
    device = select_device(study.device)
    name = study.model or select_default_model(device)
    model_directory = Path(name).expanduser()
    is_local = model_directory.is_dir()
    if is_local and study.revision:
        raise ConfigError(
            f"revision is {study.revision!r}, but the model {name} is a directory, which has no revisions. "
            "Omit revision, or set model to a Hugging Face name."
        )
    with wrap_load_errors(name):
        if is_local:
            name, revision = str(model_directory.resolve()), hash_model_directory(model_directory)
        else:
            revision = resolve_commit_hash(name, study.revision)
        config: Any = read_standard_config(name, revision)
        if (text_config := config) is None:
            from mioe_engine.models.config import load_model_config  # Imports torch.

            config = load_model_config(name, revision)
            text_config = config.get_text_config()
    info = ModelInfo(
        name=name,
        revision=revision,
        architecture=config.model_type,
        layers=text_config.num_hidden_layers,
        width=text_config.hidden_size,
        dtype=select_dtype(study.dtype, device),
        device=device,
    )
    if not study.chat:
        return info
    chat_header = render_chat_header(load_check_tokenizer(info, chat=True))
    if not is_local:
        return info
    # The directory's hash omits chat_template.jinja, which affects no raw prompt.
    header_hash = hashlib.sha256(chat_header.encode()).hexdigest()[:8]
    return replace(info, revision=revision + _CHAT_TEMPLATE_SEPARATOR + header_hash)


def resolve_stored_model(info: ModelInfo, device: str = "auto") -> ModelInfo:
    """Resolve the model of a stored result on this machine. Raise if its revision differs from `info.revision`."""
    study = load_study(
        model=info.name,
        revision=None if Path(info.name).is_dir() else info.revision,
        chat=_CHAT_TEMPLATE_SEPARATOR in info.revision,
        dtype=info.dtype,
        device=device,
    )
    resolved_info = describe_model(study)
    if resolved_info.revision != info.revision:
        raise InputError(
            f"The model {info.name} has changed: its revision is {resolved_info.revision}, but these results "
            f"used {info.revision}. Restore that revision, or rerun the command that produced the results."
        )
    return resolved_info
