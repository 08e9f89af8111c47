"""Records that pass between the stages of a study. Their field names are stored in its directory."""

from collections.abc import Iterable
from dataclasses import astuple, dataclass, replace
from typing import Any, Literal, get_args

from mioe_engine.core.iteration import group_by
from mioe_ontologies.dataset import CONTEXT, Axiom, Split

Tokens = tuple[int, ...]

Kind = Literal["cause", "iso"]
KINDS: tuple[Kind, ...] = get_args(Kind)
PROMPT_KIND_NAMES: dict[Kind | None, str] = {"cause": "target", "iso": "attribute"}
"""The user-facing name of the prompts that each score is computed on."""

PAPER_METHODS = ("sae", "dbm", "mdbm", "das", "mdas")
CONTROLS = ("none", "full", "random", "sae_reconstruction", "name_swap")
UNPATCHED_METHODS = ("none", "name_swap")
"""The methods that change no activation, so that their scores do not depend on the site or the layer."""
METHOD_NAMES = (*PAPER_METHODS, "sae_restored", "means", "pca", "mdas_means", "oblique", *CONTROLS)
"""The built-in keys of `methods.METHODS`, for code that must not import torch."""

TrainingControl = Literal["permuted_labels", "random_model", "held_out_classes"]
TRAINING_CONTROLS: tuple[TrainingControl, ...] = get_args(TrainingControl)
"""Conditions under which a method is refitted, to measure how much of its score is due to the model."""

PatchControl = Literal["placebo", "label_embedding"]
PATCH_CONTROLS: tuple[PatchControl, ...] = get_args(PatchControl)
"""Controls that keep the norm of a fitted patch's update and replace its direction. Nothing is refitted."""

Control = Literal[TrainingControl, PatchControl]
CONTROL_NAMES = (*CONTROLS, *TRAINING_CONTROLS, *PATCH_CONTROLS)
"""The valid items of a study's `controls`."""

Component = Literal["residual", "mlp", "attention"]
COMPONENTS: tuple[Component, ...] = get_args(Component)
"""A block's output, or what its MLP or its attention adds to the residual stream."""

Position = Literal["subject_last", "subject", "last"]
POSITIONS: tuple[Position, ...] = get_args(Position)

SITE_DESCRIPTIONS: dict[Component | Position, str] = {
    "residual": "the residual stream",
    "mlp": "the MLP output",
    "attention": "the attention output",
    "subject_last": "the subject’s last token",
    "subject": "every token of the subject",
    "last": "the prompt’s last token",
}


@dataclass(frozen=True)
class Site:
    """The activations of a layer that are read and patched. The defaults are the paper's."""

    component: Component = "residual"
    position: Position = "subject_last"

    def __str__(self) -> str:
        return f"{self.component} at {self.position}"

    @property
    def description(self) -> str:
        return f"{SITE_DESCRIPTIONS[self.component]} at {SITE_DESCRIPTIONS[self.position]}"

    @property
    def non_default_names(self) -> list[str]:
        """The component and the position, each unless it is the default."""
        return [name for name in (self.component, self.position) if name not in astuple(DEFAULT_SITE)]


DEFAULT_SITE = Site()
SITES = tuple(Site(component, position) for position in POSITIONS for component in COMPONENTS)


@dataclass(frozen=True)
class ModelInfo:
    name: str
    revision: str
    architecture: str
    layers: int
    width: int
    dtype: str
    device: str


@dataclass(frozen=True, slots=True)
class Prompt:
    axiom: Axiom
    split: Split
    subject: str
    classes: tuple[str, ...]
    relation: str
    template: str
    text: str
    """The model's input, including `PROMPT_PREFIX` if it was added."""
    span: tuple[int, ...]
    answers: tuple[str, ...]
    tokens: Tokens
    site: int
    """The position of the subject's last token."""
    site_span: tuple[int, ...]
    """The character span of the token at `site`."""
    output: str = ""
    """The clean-run completion, up to the token that decided the match."""
    output_tokens: Tokens = ()
    answer_length: int = 0
    """The number of leading `output_tokens` that form an accepted answer; 0 for a miss."""
    answer: str = ""
    """The first `answer_length` output tokens, decoded."""
    target: str = ""
    """The attribute that the study intervenes on instead of the class. `classes` then holds its values."""
    subject_start: int | None = None
    """The position of the subject's first token. None in studies stored without it."""
    is_guessable: bool | None = None
    """Whether a nonsense name also gets an accepted answer. None if that was not tested."""

    @property
    def kind(self) -> Kind | None:
        """The score of pairs with this prompt as their base. None for a context prompt."""
        if self.relation == CONTEXT:
            return None
        return "cause" if self.relation == (self.target or self.axiom) else "iso"

    @property
    def is_correct(self) -> bool:
        return self.answer_length > 0

    @property
    def tokens_through_site(self) -> Tokens:
        return self.tokens[: self.site + 1]

    def get_positions(self, position: Position) -> range:
        """Return the indices in `tokens` that `position` selects. They are consecutive, and there is at least one."""
        if position == "last":
            return range(len(self.tokens) - 1, len(self.tokens))
        start = self.site if position == "subject_last" else self.subject_start
        if start is None:
            raise ValueError(f"Prompt {self.text!r} has no subject_start, which position='subject' requires.")
        return range(start, self.site + 1)


@dataclass(frozen=True, slots=True)
class Pair:
    base: Prompt
    source: Prompt
    target: Tokens
    """The tokens that the patched model is trained to generate."""
    accepted: tuple[str, ...] = ()
    """The source's class labels in a Cause pair, and the base's values in an Iso pair."""
    target_text: str = ""

    def get_source_positions(self, position: Position) -> list[int]:
        """Return the source's token index for each index in `base.get_positions(position)`.

        Names are aligned from the end. A longer base name takes the source's first token for its extra tokens.
        """
        source_positions = self.source.get_positions(position)
        token_count = len(self.base.get_positions(position))
        start = source_positions.stop - token_count
        return [max(index, source_positions.start) for index in range(start, source_positions.stop)]


@dataclass(frozen=True)
class Trial:
    """One method fitted on one layer range, with one set of hyperparameters."""

    axiom: Axiom
    method: str
    layers: tuple[int, ...]
    rank: int | None = None
    """The requested rank. None for a method that has no rank or learns it."""
    variant: tuple[tuple[str, float], ...] = ()
    """The method's hyperparameters, and the study settings that a `Sweep` overrides."""
    seed: int | None = None
    """None selects the study's seed."""
    control: Control | None = None
    component: Component = "residual"
    position: Position = "subject_last"

    @property
    def site(self) -> Site:
        return Site(self.component, self.position)

    @property
    def configuration(self) -> Trial:
        """This trial without its seed, which is equal for all repeats of it."""
        return replace(self, seed=None)

    @property
    def primary(self) -> Trial:
        """The trial that this one repeats with another seed or under a control; or this trial itself."""
        return replace(self, seed=None, control=None)

    @property
    def fitted_trial(self) -> Trial | None:
        """The trial whose fitted patches this one reuses. None unless `control` is in `PATCH_CONTROLS`."""
        return replace(self, control=None) if self.control in PATCH_CONTROLS else None

    @property
    def is_control(self) -> bool:
        return self.method in CONTROLS or self.control is not None

    @property
    def uses_random_model(self) -> bool:
        return self.control == "random_model"

    @property
    def name(self) -> str:
        parts = [self.axiom, self.method, "L" + format_layer_range(self.layers), *self.site.non_default_names]
        parts += [f"k{self.rank}"] if self.rank else []
        parts += [f"{key}{value:.12g}" for key, value in self.variant]
        parts += [self.control] if self.control else []
        return ".".join(parts if self.seed is None else [*parts, f"seed{self.seed}"])


@dataclass(frozen=True)
class LayerDistances:
    """Mean Euclidean distances at one patched layer, over a sample of pairs."""

    layer: int
    clean_norm: float
    """The norm of the base's clean activation."""
    update_norm: float
    """The distance from the patch's input to its output."""
    patched_distance: float
    """The distance from the patch's output to the nearest clean activation of a training prompt."""
    clean_distance: float
    """The same for the base's clean activation."""


def group_candidates(trials: Iterable[Trial]) -> list[list[Trial]]:
    """Group `trials` into the candidate sets from which model selection picks one configuration each."""

    def get_group_key(trial: Trial) -> tuple[object, ...]:
        steps = dict(trial.variant).get("steps")
        return trial.axiom, trial.method, trial.site, len(trial.layers), trial.control, steps

    return list(group_by(trials, get_group_key).values())


def format_layer_range(layers: tuple[int, ...] | list[int]) -> str:
    return str(layers[0]) if len(layers) == 1 else f"{layers[0]}-{layers[-1]}"


Row = dict[str, Any]
HeldOutPartition = Literal["test", "val"]
Setting = Literal["entity", "context"]
SETTINGS: tuple[Setting, ...] = get_args(Setting)
BOTH_SETTINGS = "both"
"""The `setting` of rows that hold the mean of Entity and Context."""
ALL_SETTINGS = (*SETTINGS, BOTH_SETTINGS)
Role = Literal["base", "source"]
ROLES: tuple[Role, ...] = get_args(Role)
Score = Literal["cause", "iso", "disentangle"]
SCORES: tuple[Score, ...] = get_args(Score)
