"""The records that a modulation stores. Field names are JSON keys and Parquet columns."""

from dataclasses import dataclass
from typing import Literal, get_args

from pydantic import BaseModel

from mioe_engine.core.types import Site
from mioe_engine.storage.artifacts import RunMetadata
from mioe_ontologies.dataset import Axiom

FORMAT_VERSION = 2

Direction = Literal["means", "probe", "random"]
DIRECTIONS: tuple[Direction, ...] = get_args(Direction)

Role = Literal["other", "iso", "member", "member_iso"]
"""A target or attribute prompt about a non-member of the concept, then the same two kinds about a member."""


class Candidate(BaseModel):
    """A layer and α, with their scores on validation subjects."""

    direction: Direction
    layer: int
    alpha: float
    concept_rate: float
    probability: float
    iso: float | None = None
    """None if there were no attribute prompts, or if a smaller α at this layer is already below `min_iso`."""


class SweptConcept(BaseModel):
    """The settings of one concept's α sweep, and the validation results that selected them."""

    axiom: Axiom
    concept: str
    layer: int
    unit: float
    """The norm of the vector at α = 1: the distance between the means of members and non-members."""
    known_prompts: int
    """The number of the class's training prompts answered correctly. If 0, the vector is fitted on incorrect ones."""
    alphas: list[float]
    """In ascending order, including 0."""
    chosen: dict[Direction, float]
    """The α selected on validation data without regard to Iso, by direction."""
    validation: list[Candidate]
    min_iso: float | None = None
    """The validation Iso at which facts count as kept. None if Iso was not measured on validation subjects."""
    kept: dict[Direction, float] = {}
    """The α selected among those that keep the facts, for each direction that has one."""


class SkippedConcept(BaseModel):
    axiom: Axiom
    concept: str
    reason: str


class ModulationRecord(RunMetadata):
    create_command = "`mioe modulate`"
    list_command = "`mioe modulations`"

    format_version: int = FORMAT_VERSION
    concepts: list[SweptConcept]
    skipped: list[SkippedConcept]

    @property
    def site(self) -> Site:
        return Site(**{key: self.settings[key] for key in ("component", "position") if key in self.settings})


@dataclass(frozen=True, slots=True)
class Trace:
    """The outputs of one test prompt along one direction: a row of traces.parquet."""

    axiom: Axiom
    concept: str
    direction: Direction
    role: Role
    subject: str
    classes: tuple[str, ...]
    relation: str
    prompt: str
    span: tuple[int, ...]
    hits: tuple[bool, ...]
    """Per α, whether the answer is the concept, or for an attribute prompt is unchanged. Empty for member_iso."""
    probabilities: tuple[float, ...]
    outputs: tuple[str, ...]
    predicted: float | None
    """α*: the α at which the probe's score crosses 0."""
    sensitivity: float | None
    """The derivative of the concept's log probability with respect to α, at α = 0."""
    nulled: bool | None
    """For members, whether the answer is a hit after the direction is nulled."""
    flip: float | None = None
    """The α at which the answer flips, refined by bisection. None if it does not flip, and in format 1."""
