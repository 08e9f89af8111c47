"""What planning needs to know about each method. It imports no torch, so a study can be checked without it."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

from mioe_engine.config.study import Study
from mioe_engine.core.types import KINDS, Kind
from mioe_ontologies.errors import ConfigError

Variants = list[dict[str, float]]


def _list_default_variant(study: Study) -> Variants:
    return [{}]


def _list_dictionary_variants(study: Study) -> Variants:
    return [{}] if study.sae else [{"expansion": expansion} for expansion in study.sae_expansion]


def _list_sae_variants(study: Study) -> Variants:
    return [variant | {"C": c} for variant in _list_dictionary_variants(study) for c in study.svm_c]


@dataclass(frozen=True)
class MethodTraits:
    """Each field is the class attribute of `Method` with the same name, which documents it."""

    trains_on: tuple[Kind, ...] = ()
    fits_vectors: bool = False
    targets_only: bool = False
    takes_rank: bool = False
    seeded: bool = True
    learning_rate_key: str = "learning_rate"
    penalty_key: str | None = None
    uses_sae: bool = False
    variants: Callable[[Study], Variants] = _list_default_variant


_SAE_TRAITS = MethodTraits(fits_vectors=True, targets_only=True, uses_sae=True, variants=_list_sae_variants)

BUILTIN_TRAITS = {
    "sae": _SAE_TRAITS,
    "dbm": MethodTraits(("cause",), learning_rate_key="mask_learning_rate", penalty_key="dbm_l1"),
    "mdbm": MethodTraits(KINDS, learning_rate_key="mask_learning_rate", penalty_key="mdbm_l1"),
    "das": MethodTraits(("cause",), takes_rank=True),
    "mdas": MethodTraits(KINDS, takes_rank=True),
    "sae_restored": _SAE_TRAITS,
    "means": MethodTraits(fits_vectors=True, seeded=False),
    "pca": MethodTraits(fits_vectors=True, takes_rank=True, seeded=False),
    "mdas_means": MethodTraits(KINDS, fits_vectors=True, takes_rank=True),
    "oblique": MethodTraits(
        KINDS,
        fits_vectors=True,
        takes_rank=True,
        learning_rate_key="oblique_learning_rate",
        penalty_key="oblique_l2",
    ),
    "none": MethodTraits(seeded=False),
    "full": MethodTraits(seeded=False),
    "random": MethodTraits(takes_rank=True),
    "sae_reconstruction": MethodTraits(
        fits_vectors=True, targets_only=True, uses_sae=True, variants=_list_dictionary_variants
    ),
    "name_swap": MethodTraits(seeded=False),
}
"""Each built-in `Method` subclass takes its class attributes from its entry."""

METHOD_CLASSES: dict[str, Any] = {}
"""The `Method` subclasses that are defined so far, by name. `methods.METHODS` is this dictionary."""


def get_method_traits(name: str) -> MethodTraits:
    """Return the traits of the built-in or custom method `name`. Raise `ConfigError` if there is none."""
    if name in METHOD_CLASSES:
        return MethodTraits(*(getattr(METHOD_CLASSES[name], field.name) for field in fields(MethodTraits)))
    if name not in BUILTIN_TRAITS:
        raise ConfigError(
            f"There is no method {name!r}. The methods are {', '.join(BUILTIN_TRAITS | METHOD_CLASSES)}. "
            "Load custom methods with `--methods-from FILE.py`."
        )
    return BUILTIN_TRAITS[name]
