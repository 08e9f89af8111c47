"""The configuration of a study, loaded from Python, a TOML file or flags."""

import math
import re
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    PrivateAttr,
    ValidationError,
    model_validator,
)

from mioe_engine.config.presets import PRESETS, UNTUNED_SPARSITY
from mioe_engine.config.validators import (
    AbsolutePath,
    Axioms,
    Components,
    Controls,
    Layers,
    MethodNames,
    NonEmptyList,
    NonNegativeFloats,
    Normalized,
    OptionalLimit,
    Positions,
    PositiveFloats,
    PositiveInts,
    SeedCount,
    Settings,
    TemplateLimit,
    Windows,
    format_validation_error,
    normalize_key,
    normalize_keys,
)
from mioe_engine.core.published_sae import PublishedSAE
from mioe_engine.core.types import Trial
from mioe_ontologies.common.bounded_io import MEGABYTE, read_text
from mioe_ontologies.common.parser_limits import check_toml
from mioe_ontologies.errors import ConfigError


class Sweep(Settings):
    """An `[[also]]` table: an additional grid of trials. An omitted key takes the study's value."""

    method: MethodNames | None = None
    layers: Layers | None = None
    window: Windows | None = None
    component: Components | None = None
    position: Positions | None = None
    rank: PositiveInts | None = None
    axiom: Axioms | None = None
    seeds: SeedCount | None = None
    controls: Controls | None = None
    steps: PositiveInts | None = None
    learning_rate: PositiveFloats | None = None
    iso_weight: PositiveFloats | None = None
    dbm_l1: NonNegativeFloats | None = None
    mdbm_l1: NonNegativeFloats | None = None
    oblique_l2: NonNegativeFloats | None = None
    sae_expansion: PositiveInts | None = None
    svm_c: PositiveFloats | None = None


SWEPT_SETTINGS = ("steps", "learning_rate", "iso_weight", "dbm_l1", "mdbm_l1", "oblique_l2")
"""The training settings that a `Sweep` can override. Overrides are stored in `Trial.variant`."""

RESOURCE_SETTINGS = ("memory_gb", "cache_gb", "spill_gb", "trials_per_pass")
"""Settings that affect runtime but not results. They are excluded from the study ID."""

ENTAILMENT_SETTINGS = ("entailment", "entailment_pairs", "entailment_validation_pairs")
"""Settings that add scores to fitted trials. They are excluded from the study ID, so changing them retrains nothing."""


class Study(Settings):
    """The configuration of a study. docs/reference/configuration.md describes each key."""

    preset: Annotated[Literal["quick", "recommended", "paper", "demo"], Normalized] = "quick"
    model: str | None = None
    """A Hugging Face model name or a directory. None selects the largest Qwen3 that fits the device."""
    revision: str | None = None
    dtype: Annotated[Literal["auto", "float32", "bfloat16", "float16"], Normalized] = "auto"
    device: Annotated[str, Normalized, Field(pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")] = "auto"
    engine: Annotated[Literal["auto", "replay", "general", "pyvene"], Normalized] = "auto"
    memory_gb: PositiveFloat | None = None
    cache_gb: PositiveFloat | None = None
    spill_gb: NonNegativeFloat | None = None
    trials_per_pass: PositiveInt | None = None
    """The maximum number of trials that share a pass through the model. None sizes groups to the memory budget."""
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 42
    seeds: SeedCount = 1

    dataset: Path | None = None
    axiom: Axioms | None = None
    target: Annotated[str, Field(min_length=1), Normalized] | None = None
    classes: Annotated[list[str], *NonEmptyList] | None = None
    max_subjects: OptionalLimit = 60
    max_attributes: OptionalLimit = None
    max_templates: TemplateLimit = "auto"
    chat: bool = False
    max_prompt_tokens: PositiveInt = 64
    max_answer_tokens: PositiveInt = 32
    train_pairs: Annotated[PositiveInt | Literal["paper"], Normalized] = 4096
    validation_pairs: NonNegativeInt = 128
    test_pairs: PositiveInt = 256

    sae: AbsolutePath | None = None
    """A directory of published SAEs, which replace the trained dictionaries. It changes the default `method`."""
    method: MethodNames = Field(default=["mdas"])
    layers: Layers | None = None
    window: Windows = Field(default=[1])
    component: Components = Field(default=["residual"])
    position: Positions = Field(default=["subject_last"])
    rank: PositiveInts | None = None
    also: Annotated[
        list[Sweep], BeforeValidator(lambda value: [value] if isinstance(value, dict) else value)
    ] = Field(default=[])
    controls: Controls = True
    search: Annotated[Literal["grid", "halving"], Normalized] = "grid"
    replicate: Annotated[Literal["all", "selected"], Normalized] = "all"
    """The configurations that get the extra seeds and the controls that repeat a method."""
    entailment: bool = False
    entailment_pairs: PositiveInt = 128
    entailment_validation_pairs: NonNegativeInt = 0

    steps: PositiveInt | None = 200
    epochs: PositiveInt | None = None
    batch_size: PositiveInt = 32
    learning_rate: PositiveFloat = 4e-3
    iso_weight: PositiveFloat = 1.0
    mask_learning_rate: PositiveFloat = 1e-3
    schedule: Annotated[Literal["constant", "linear"], Normalized] = "linear"
    dbm_l1: NonNegativeFloats = Field(default=[1e-3, 1e-2, 3e-2, 1e-1])
    mdbm_l1: NonNegativeFloats = Field(default=[0.0, 3e-3, 1e-2, 1e-1])
    oblique_learning_rate: PositiveFloat = 1.5e-3
    oblique_l2: NonNegativeFloat = 1.2
    sae_steps: PositiveInt = 500
    sae_batch_size: PositiveInt = 128
    sae_learning_rate: PositiveFloat = 1e-3
    sae_expansion: PositiveInts = Field(default=[2])
    svm_c: PositiveFloats = Field(default=[1e-4, 3e-4, 1e-3, 3e-3, 1e-2, 1.0])

    _published_saes: tuple[PublishedSAE, ...] = PrivateAttr(())
    _sae_memory_bytes: int = PrivateAttr(0)

    @classmethod
    def _apply_defaults(cls, values: dict[str, Any]) -> dict[str, Any]:
        """Merge `values` over their preset, omitting the preset's keys that would conflict with them."""
        preset = dict(PRESETS.get(normalize_key(str(values.get("preset", "quick"))), {}))
        if values.keys() & {"method", "layers", "window", "rank"}:
            preset.pop("also", None)
        if (preset | values).get("validation_pairs") in (0, "0"):
            preset = UNTUNED_SPARSITY | preset
        if values.get("sae"):
            preset.setdefault("method", ["sae"])
        if values.get("steps") is not None:
            preset |= {"epochs": None, "sae_steps": values["steps"]}
        elif values.get("epochs") is not None:
            preset["steps"] = None
        return preset | values

    @model_validator(mode="after")
    def _validate_training_length(self) -> Self:
        if (self.steps is None) == (self.epochs is None):
            raise ValueError(
                f"set exactly one of steps and epochs (found steps={self.steps}, epochs={self.epochs})"
            )
        return self

    @model_validator(mode="after")
    def _validate_entailment(self) -> Self:
        if self.entailment and self.target:
            raise ValueError(
                f"entailment tests the consequences of a class, but target={self.target!r} patches an attribute, "
                "whose values have no ontology. Remove one of the two"
            )
        positions = {*self.position, *(name for sweep in self.also for name in sweep.position or ())}
        if self.entailment and positions == {"last"}:
            raise ValueError(
                "entailment patches the subject before any question, but position='last' patches the end of a "
                "question. Add the position subject_last or subject, or remove entailment"
            )
        return self

    @property
    def published_saes(self) -> tuple[PublishedSAE, ...]:
        """The SAEs under `sae` that the trials use. Empty until the study is planned."""
        return self._published_saes

    @property
    def sae_memory_bytes(self) -> int:
        """The memory that one trial's `published_saes` need at most."""
        return self._sae_memory_bytes

    def attach_saes(self, saes: Sequence[PublishedSAE], memory_bytes: int = 0) -> Self:
        """Return a copy with `published_saes` and `sae_memory_bytes` set."""
        study = self.model_copy()
        study._published_saes, study._sae_memory_bytes = tuple(saes), memory_bytes
        return study

    def is_control_requested(self, control: str | None) -> bool:
        """Return whether the user listed `control`, as opposed to a preset or a method that implies it."""
        lists = [sweep.controls for sweep in self.also]
        lists += [] if self.controls == PRESETS[self.preset].get("controls") else [self.controls]
        return any(isinstance(controls, list) and control in controls for controls in lists)

    def apply_trial_overrides(self, trial: Trial) -> Self:
        """Return a copy with the seed and the swept settings of `trial`."""
        overrides: dict[str, Any] = {
            key: [value] if isinstance(getattr(self, key), list) else value
            for key, value in trial.variant
            if key in SWEPT_SETTINGS
        }
        if "steps" in overrides:
            overrides |= {"steps": int(overrides["steps"]), "epochs": None}
        if "learning_rate" in overrides:
            overrides |= dict.fromkeys(
                ("mask_learning_rate", "oblique_learning_rate"), overrides["learning_rate"]
            )
        return self.model_copy(update=overrides | ({} if trial.seed is None else {"seed": trial.seed}))

    def count_training_steps(self, pair_count: int) -> int:
        return self.steps or (self.epochs or 1) * math.ceil(pair_count / self.batch_size)


def load_study(path: Path | str | None = None, /, **flags: Any) -> Study:
    """Load the TOML file at `path`, if any, and override it with the `flags` that are not None."""
    flags = {key: value for key, value in flags.items() if value is not None}
    error_prefix = f"{path}: " if path else ""
    try:
        values = _read_study_file(Path(path)) if path else {}
        if flags.keys() & {"steps", "epochs"}:
            values = {key: value for key, value in values.items() if key not in ("steps", "epochs")}
        return Study.model_validate(values | flags)
    except ValidationError as error:
        raise ConfigError(error_prefix + format_validation_error(error)) from error


def _read_study_file(path: Path) -> dict[str, Any]:
    """Parse the TOML file at `path`, and resolve the directories in `dataset`, `sae` and `model` relative to it."""
    text = read_text(path, MEGABYTE)
    try:
        check_toml(text)
        values = normalize_keys(tomllib.loads(text))
    except ValueError as error:
        raise ConfigError(
            f'{path}: not a TOML study file: {error}. Write each line as in layers = [4, "25%"], with ASCII '
            "spaces and quotes, true and false in lowercase, and / in paths."
        ) from error
    if not values:
        raise ConfigError(f"{path} has no settings. Add a key, or omit the file to use the defaults.")
    for key in ("dataset", "sae", "model"):
        if isinstance(value := values.get(key), str):
            if not value.strip() or re.search(r"[\0-\x1f]", value):
                raise ConfigError(
                    f"{path}: {key} = {value!r} is blank or contains an escape sequence. Write paths with /."
                )
            resolved_path = path.parent / Path(value).expanduser()
            if key != "model" or (resolved_path.is_dir() and not Path(value).expanduser().is_dir()):
                values[key] = str(resolved_path)
    return values
