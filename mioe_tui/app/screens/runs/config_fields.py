"""Conversion between configuration values and form fields, shared by the study form and the modulation form."""

from collections.abc import Mapping, Sequence
from typing import Any

from mioe_engine.config.study import Study, load_study
from mioe_engine.config.validators import normalize_key
from mioe_engine.core.types import COMPONENTS, POSITIONS
from mioe_ontologies.common.text import split_list
from mioe_ontologies.dataset import AXIOMS
from mioe_ontologies.errors import ConfigError
from mioe_tui.app.widgets.form import Field, FormValues
from mioe_tui.app.widgets.inputs import NameSuggester

MODEL_PLACEHOLDER = "a Qwen3 model that fits this machine"
SNAPSHOT_STAGE = "Saving a snapshot of the dataset"

_SUGGESTED_MODELS = [
    *(f"Qwen/Qwen3-{size}B" for size in (0.6, 1.7, 4, 8)),
    *(f"HuggingFaceTB/SmolLM2-{size}M" for size in (135, 360)),
]


class FieldBuilder:
    """Builds fields prefilled from `settings`. Keys that no other field consumes go into the "More" field."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        self._remaining_settings = dict(settings)

    def build_field(
        self,
        key: str,
        label: str,
        hint: str = "",
        placeholder: str = "",
        *,
        choices: Sequence[str] | Mapping[str, str] = (),
        suggester: NameSuggester | None = None,
        half_width: bool = False,
    ) -> Field:
        value = format_setting(self._remaining_settings.pop(key, ""))
        return Field(key, label, value, hint, placeholder, choices, suggester, half_width)

    def build_model_field(self) -> Field:
        hint = "A Hugging Face model name or a directory. → accepts the suggestion."
        return self.build_field(
            "model", "Model", hint, MODEL_PLACEHOLDER, suggester=NameSuggester(_SUGGESTED_MODELS)
        )

    def build_classes_field(self, suggester: NameSuggester, hint: str) -> Field:
        return self.build_field("classes", "Classes", hint, "all", suggester=suggester)

    def build_axiom_field(self) -> Field:
        return self.build_field("axiom", "Axiom", choices={"": "both", **{axiom: axiom for axiom in AXIOMS}})

    def build_site_fields(self) -> list[Field]:
        return [
            self.build_field(
                key, key.title(), hint, names[0], suggester=NameSuggester(names), half_width=True
            )
            for key, names, hint in (
                ("component", COMPONENTS, "residual (a block's output), mlp or attention."),
                ("position", POSITIONS, "subject_last, subject (all its tokens) or last (of the prompt)."),
            )
        ]

    def build_flag_field(self, key: str, hint: str, half_width: bool = False) -> Field:
        return self.build_field(
            key, key.title(), hint, choices={"": "no", str(True): "yes"}, half_width=half_width
        )

    def build_chat_field(self, half_width: bool = False) -> Field:
        return self.build_flag_field("chat", "Put each prompt in the tokenizer's chat template.", half_width)

    def build_more_field(self, hint: str) -> Field:
        assignments = (f"{key} = {format_setting(value)}" for key, value in self._remaining_settings.items())
        return Field("more", "More", "; ".join(assignments), hint)


def parse_flags(values: FormValues) -> dict[str, Any]:
    """Return the non-empty fields of `values`, and the `key = value` assignments in its "More" field."""
    flags: dict[str, Any] = {key: value.strip() for key, value in values.items() if value.strip()}
    for assignment in split_list(flags.pop("more", ""), ";"):
        key, _, value = assignment.partition("=")
        if not value.strip():
            raise ConfigError(f"More: {assignment!r} has no value. Write it as key = value.")
        flags[normalize_key(key)] = value.strip()
    return flags


def compute_overrides(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return the preset and overrides that reproduce `settings`, without `dataset` so a copy uses current data."""
    overrides: dict[str, Any] = {"preset": settings["preset"]}
    for key in Study.model_fields:
        default = load_study(**overrides).model_dump(mode="json")[key]
        if (value := settings.get(key, default)) is None and key.startswith("max_") and default:
            overrides[key] = "all"
        elif value not in (None, default) and key != "dataset":
            overrides[key] = value
    if len(overrides.get("axiom", ())) > 1:
        del overrides["axiom"]
    return overrides


def format_setting(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key}={item}" for key, item in value.items())
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)
