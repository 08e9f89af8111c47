"""Pydantic field types and the base model that parse configuration from Python, TOML files and flags."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)

from mioe_engine.core.types import CONTROL_NAMES, Component, Position
from mioe_ontologies.common.text import split_list
from mioe_ontologies.dataset import Axiom
from mioe_ontologies.errors import suggest_name

_PERCENTAGE_PATTERN = r"(100|\d\d?(\.\d+)?)\s?%"


def normalize_key(key: str) -> str:
    """Convert `key` to snake case: `Batch-Size` to `batch_size`, and `instance of` to `instance_of`."""
    return key.strip().lower().replace("-", "_").replace(" ", "_")


def normalize_keys(raw_values: Mapping[str, Any]) -> dict[str, Any]:
    """Apply `normalize_key` to the keys of `raw_values`. Raises `ValueError` if two keys collide."""
    values = {}
    for raw_key, value in raw_values.items():
        if (key := normalize_key(raw_key)) in values:
            raise ValueError(f"key {key!r} is set twice, once as {raw_key!r}")
        values[key] = value
    return values


def format_validation_error(error: ValidationError) -> str:
    """Format the first problem in `error` as `key: message (found value)`."""
    problem = error.errors()[0]
    message = problem["msg"].removeprefix("Value error, ")
    if not problem["loc"]:
        return message
    value_clause = "" if isinstance(problem["input"], Mapping) else f" (found {problem['input']!r})"
    key, *nested_location = problem["loc"]
    if key == "also" and len(nested_location) > 1:
        key = f"also number {int(nested_location[0]) + 1}, {nested_location[1]}"
    return f"{key}: {message}{value_clause}"


def _normalize_string(value: object) -> object:
    return normalize_key(value) if isinstance(value, str) else value


def _parse_list(value: object) -> object:
    """Convert a single number, a list or a comma-separated string to a list."""
    if isinstance(value, str):
        if re.fullmatch(r"[\d, ]*\d,0\d\d[\d, ]*", value):
            raise ValueError("a comma separates list items; write numbers as 1024 or 0.001")
        return split_list(value)
    if isinstance(value, list):
        return [item.strip() if isinstance(item, str) else item for item in value]
    return [value] if isinstance(value, int | float) else value


def _parse_layer_list(value: object) -> object:
    """Parse a list of integers and percentages. Floats are rejected: 1.0 could mean layer 1 or the full depth."""
    items = _parse_list(value)
    for item in items if isinstance(items, list) else ():
        if not re.fullmatch(rf"-?\d+|{_PERCENTAGE_PATTERN}", str(item)):
            raise ValueError('expected integers or percentages of the depth, as in [4, 8, "25%"]')
    return items


def _parse_layers(value: object) -> object:
    keyword = _normalize_string(value[0] if isinstance(value, list) and len(value) == 1 else value)
    return keyword if keyword in ("all", "spread") else _parse_layer_list(value)


def _reject_seed_list(value: object) -> object:
    if isinstance(value, list):
        raise ValueError("expected a count, as in seeds = 3; the seeds are consecutive from `seed`")
    return value


def _parse_limit(value: object) -> object:
    return None if _normalize_string(value) == "all" else value


def _parse_absolute_path(value: object) -> object:
    if isinstance(value, str) and (not value.strip() or "\0" in value):
        raise ValueError("expected a path")
    try:
        return Path(value).expanduser().absolute() if isinstance(value, str | Path) else value
    except RuntimeError as error:  # The name after ~ is not a user.
        raise ValueError(str(error)) from error


def _parse_controls(value: object) -> object:
    if isinstance(value, bool):
        return value
    valid_names = list(CONTROL_NAMES)
    items = _parse_list(value)
    names = [_normalize_string(item) for item in items] if isinstance(items, list | tuple) else [items]
    if names in (["true"], ["false"], ["all"]):
        return valid_names if names == ["all"] else names == ["true"]
    if any(name not in valid_names for name in names):
        raise ValueError(f"expected true, false, all, or a list from {', '.join(valid_names)}")
    return names


Normalized = BeforeValidator(_normalize_string)
AbsolutePath = Annotated[Path, BeforeValidator(_parse_absolute_path)]
NonEmptyList = (Field(min_length=1), BeforeValidator(_parse_list))
OptionalLimit = Annotated[PositiveInt | None, BeforeValidator(_parse_limit)]
TemplateLimit = Annotated[OptionalLimit | Literal["auto"], Normalized]
MethodNames = Annotated[list[Annotated[str, Normalized]], *NonEmptyList]
PositiveInts = Annotated[list[PositiveInt], *NonEmptyList]
PositiveFloats = Annotated[list[PositiveFloat], *NonEmptyList]
NonNegativeFloats = Annotated[list[NonNegativeFloat], *NonEmptyList]
Axioms = Annotated[list[Annotated[Axiom, Normalized]], *NonEmptyList]
Components = Annotated[list[Annotated[Component, Normalized]], *NonEmptyList]
Positions = Annotated[list[Annotated[Position, Normalized]], *NonEmptyList]
Controls = Annotated[bool | list[str], BeforeValidator(_parse_controls)]
DepthPercentage = Annotated[str, Field(pattern=f"^{_PERCENTAGE_PATTERN}$")]
"""A percentage of the model's layer count, so that one configuration applies to models of any size."""
Windows = Annotated[
    list[PositiveInt | DepthPercentage], Field(min_length=1), BeforeValidator(_parse_layer_list)
]
SeedCount = Annotated[int, Field(gt=0, le=1000), BeforeValidator(_reject_seed_list)]
Layers = Annotated[
    Annotated[list[NonNegativeInt | DepthPercentage], Field(min_length=1)] | Literal["all", "spread"],
    BeforeValidator(_parse_layers),
]


class Settings(BaseModel):
    """An immutable configuration that normalizes its keys and rejects unknown ones."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _validate_keys(cls, raw_values: Any) -> Any:
        if not isinstance(raw_values, Mapping):
            return raw_values
        values = normalize_keys(raw_values)
        for key in values.keys() - cls.model_fields.keys():
            remedy = suggest_name(key, cls.model_fields) or f"The keys are {', '.join(cls.model_fields)}."
            raise ValueError(f"unknown key {key!r}. {remedy}")
        for key, value in values.items():
            # Pydantic would coerce true to 1.
            accepts_bool = key == "controls" or isinstance(cls.model_fields[key].default, bool)
            if isinstance(value, bool) and not accepts_bool:
                raise ValueError(f"{key} does not accept a boolean (found {str(value).lower()})")
        return cls._apply_defaults(values)

    @classmethod
    def _apply_defaults(cls, values: dict[str, Any]) -> dict[str, Any]:
        return values
