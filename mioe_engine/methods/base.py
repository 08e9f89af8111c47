"""The `Method` base class, which defines a patch for one layer and how to fit it, and the method registry."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Self

from torch import Tensor, nn

from mioe_engine.config.method_traits import BUILTIN_TRAITS, METHOD_CLASSES
from mioe_engine.config.study import Study
from mioe_engine.core.types import Kind, Trial
from mioe_ontologies.errors import InputError

METHODS: dict[str, type[Method]] = METHOD_CLASSES
"""Every registered method class, by name."""


class Method(nn.Module, ABC):
    """Base class of intervention methods. An instance patches one layer; a window's instances train jointly."""

    trains_on: ClassVar[tuple[Kind, ...]] = ()
    """The kinds of pair on which the method is trained by gradient descent through the model."""
    fits_vectors: ClassVar[bool] = False
    """Whether `fit_vectors` is called with clean activations before training."""
    targets_only: ClassVar[bool] = False
    """Whether `fit_vectors` receives only target prompts, instead of every prompt that can be a source."""
    takes_rank: ClassVar[bool] = False
    """Whether each value of the study's `rank` is a separate trial."""
    seeded: ClassVar[bool] = True
    """Whether the fitted patch depends on the seed."""
    learning_rate_key: ClassVar[str] = "learning_rate"
    """The `Study` field that sets the method's learning rate."""
    penalty_key: ClassVar[str | None] = None
    """The `Study` field that `penalty` reads. Each of its values in an `[[also]]` table is a separate trial."""
    uses_sae: ClassVar[bool] = False
    """Whether the patch reads the study's published SAEs, if it has any."""

    layer_index: int
    """The layer that this instance patches, one of `trial.layers`. Its site is `trial.site`."""

    def __init_subclass__(cls, name: str | None = None, **kwargs: Any) -> None:
        """Register the subclass under `name`, as in `class Custom(Method, name="custom")`."""
        super().__init_subclass__(**kwargs)
        if name is None:
            return
        # The name becomes part of a trial's directory name.
        if not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", name):
            raise InputError(
                f"Invalid method name {name!r}. Use up to 40 characters from a-z, 0-9 and _, starting with a letter."
            )
        if name in BUILTIN_TRAITS:
            if not cls.__module__.startswith(f"{__package__}."):
                raise InputError(
                    f"The method name {name!r} is reserved for a built-in method. Use another name for {cls.__name__}."
                )
            for key, value in vars(BUILTIN_TRAITS[name]).items():
                setattr(cls, key, staticmethod(value) if callable(value) else value)
        METHODS[name] = cls

    def __init__(self, width: int, trial: Trial, study: Study) -> None:
        super().__init__()
        self.width = width
        self.trial = trial
        self.study = study
        vars(self).setdefault("layer_index", trial.layers[0])

    @classmethod
    def create_for_layer(cls, layer: int, width: int, trial: Trial, study: Study) -> Self:
        """Return the patch of `layer`. `layer_index` is set before `__init__`, so subclasses need not forward it."""
        patch = cls.__new__(cls)
        vars(patch)["layer_index"] = layer
        cls.__init__(patch, width, trial, study)
        return patch

    @classmethod
    def variants(cls, study: Study) -> list[dict[str, float]]:
        """Return the method's hyperparameter combinations. Each becomes the `variant` of one trial."""
        return [{}]

    @abstractmethod
    def forward(self, base: Tensor, source: Tensor) -> Tensor:
        """Return the patched activations, given `base` and `source`: float32, with one row per patched token."""

    @property
    def rank(self) -> int:
        """The number of dimensions or features that the patch interchanges."""
        return self.trial.rank or self.width

    def parameter_groups(self) -> list[dict[str, Any]]:
        """Return the optimizer's parameter groups."""
        return [{"params": list(self.parameters()), "lr": getattr(self.study, self.learning_rate_key)}]

    def fit_vectors(self, vectors: Tensor, classes: Sequence[str]) -> None:
        """Fit the patch to clean `vectors`, one for each site token of each training prompt, and their `classes`."""

    def penalty(self) -> Tensor | float:
        """Return the regularization term that is added to the loss."""
        return 0.0

    def after_step(self, progress: float) -> None:
        """Update state after an optimizer step, without gradients. `progress` reaches 1 before the last step."""
