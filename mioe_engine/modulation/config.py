"""The `Modulation` configuration. A `Study` supplies the model, the dataset, its limits and the candidate layers."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveInt, ValidationError, model_validator

from mioe_engine.config.study import Study
from mioe_engine.config.validators import Layers, NonEmptyList, Normalized, Settings, format_validation_error
from mioe_engine.core.types import Position, Site
from mioe_engine.modulation.types import DIRECTIONS, Direction
from mioe_ontologies.errors import ConfigError

DEFAULT_ALPHAS = (0.25, 0.5, 0.75, 1.0, 1.25, 1.5, 2.0, 3.0, 4.0, 6.0, 8.0, 12.0, 16.0, 24.0, 32.0)
"""The grid of the automatic α search. Thresholds are near 1 and breakdowns far above, so the spacing increases."""

MAX_ALPHA = 1000.0
_SUBJECT_DEPTH_FRACTIONS = (0.2, 0.3, 0.4)
_LAST_TOKEN_DEPTH_FRACTIONS = (0.4, 0.6, 0.8)
"""Deeper, because attention must first copy the class from the subject."""

Alpha = Annotated[float, Field(ge=-MAX_ALPHA, le=MAX_ALPHA)]


def _parse_assignments(value: object) -> object:
    if not isinstance(value, str):
        return value
    assignments = [item.rpartition("=") for item in value.split(",") if item.strip()]
    if not all(name.strip() for name, _, _ in assignments):
        raise ValueError("expected CLASS=α pairs, such as city=-1,lake=0.5")
    return {name.strip(): alpha for name, _, alpha in assignments}


class Modulation(Settings):
    """The configuration of a modulation. Its keys are the flags of `mioe modulate`.

    docs/reference/configuration.md describes each key.
    """

    concept: Annotated[list[str], *NonEmptyList]
    """Class names, or "all"."""
    direction: Annotated[list[Annotated[Direction, Normalized]], *NonEmptyList] = Field(
        default=list(DIRECTIONS)
    )
    alphas: Annotated[list[Alpha], *NonEmptyList] | None = None
    together: bool = False
    hold: Annotated[dict[str, Alpha], BeforeValidator(_parse_assignments)] = Field(default={})
    min_iso: Annotated[float, Field(gt=0, le=1)] = 0.8

    prompts: PositiveInt = 32
    iso_prompts: NonNegativeInt = 16
    member_prompts: NonNegativeInt = 8
    validation_prompts: PositiveInt = 16
    training_prompts: PositiveInt = 32
    probe_layers: Layers = "spread"

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        if not self.fitted_directions:
            raise ValueError(f"direction = {self.direction} has only the control. Add means or probe")
        if self.alphas and max(self.alphas) <= 0:
            raise ValueError(
                f"alphas = {self.alphas} has no positive value for validation to select. Add one"
            )
        if self.together and len({name.casefold() for name in self.concept}) < 2:
            raise ValueError(f"together requires two or more named concepts, but concept = {self.concept}")
        return self

    @property
    def fitted_directions(self) -> list[Direction]:
        """The directions other than the random control. The first one selects the layer."""
        return [direction for direction in dict.fromkeys(self.direction) if direction != "random"]

    @property
    def has_all_concepts(self) -> bool:
        return [name.casefold() for name in self.concept] == ["all"]

    @property
    def required_classes(self) -> list[str]:
        """The classes named in `concept` and `hold`, which must have vectors."""
        return [*([] if self.has_all_concepts else self.concept), *self.hold]

    def extend_study(self, study: Study) -> Study:
        """Return a copy of `study` whose sample includes `required_classes` and the validation subjects."""
        # With a target attribute, the concepts are its values rather than classes.
        required_classes = [] if study.target else self.required_classes
        classes = study.classes and list(
            {name.casefold(): name for name in [*study.classes, *required_classes]}.values()
        )
        return study.model_copy(update={"classes": classes, "validation_pairs": 1})


def load_modulation(**flags: Any) -> Modulation:
    """Validate `flags` as a `Modulation`. A flag that is None takes its default."""
    try:
        return Modulation.model_validate({key: value for key, value in flags.items() if value is not None})
    except ValidationError as error:
        raise ConfigError(format_validation_error(error)) from error


def get_modulation_site(study: Study) -> Site:
    """Return the site of `study`. Raise `ConfigError` if it has several, because a modulation steers at one."""
    for key, values in (("component", study.component), ("position", study.position)):
        if len(set(values)) > 1:
            raise ConfigError(
                f"A modulation takes one {key}, but {key} = {', '.join(values)}. Run it once for each, "
                f"starting with --{key} {values[0]}."
            )
    return Site(study.component[0], study.position[0])


def compute_default_layers(layer_count: int, position: Position) -> list[int]:
    """Return the default candidate layers. The last block is excluded: no later block reads the subject's position."""
    fractions = _LAST_TOKEN_DEPTH_FRACTIONS if position == "last" else _SUBJECT_DEPTH_FRACTIONS
    return sorted({max(0, min(layer_count - 2, round(fraction * layer_count))) for fraction in fractions})
