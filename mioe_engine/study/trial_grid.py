"""Expansion of a `Study` into its grid of trials."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product

from mioe_engine.config.method_traits import get_method_traits
from mioe_engine.config.study import SWEPT_SETTINGS, Study, Sweep
from mioe_engine.core.types import (
    CONTROLS,
    PATCH_CONTROLS,
    TRAINING_CONTROLS,
    Component,
    Control,
    ModelInfo,
    Site,
    Trial,
    group_candidates,
)
from mioe_ontologies.dataset import Axiom
from mioe_ontologies.errors import ConfigError

_DEFAULT_DEPTH = "40%"
_DEFAULT_RANK = 64
_DEFAULT_CONTROLS = ["none", "full", "random"]
_SPREAD_LAYER_COUNT = 12
_REQUIRED_CONTROLS = {"oblique": ["permuted_labels"]}
"""`oblique` can learn to write an arbitrary label, so its score means little without this control."""


def plan_trials(
    study: Study,
    model: ModelInfo,
    axioms: Sequence[Axiom],
    sae_layers: Mapping[Component, Sequence[int]] | None = None,
) -> list[Trial]:
    """Return the distinct trials of `study` and its `also` sweeps for `axioms`, in execution order.

    `sae_layers` has the layers for which there is a published SAE. They are the default layers.
    """
    trials = [
        trial
        for axiom in axioms
        for sweep in [Sweep(), *study.also]
        if axiom in (sweep.axiom or axioms)
        for position in sweep.position or study.position
        for component in sweep.component or study.component
        for trial in _expand_sweep(
            study, sweep, model, axiom, Site(component, position), (sae_layers or {}).get(component, ())
        )
    ]
    # Trials on a random model run last, so that the pretrained model and its cache can be released first.
    trials = sorted(dict.fromkeys(trials), key=lambda trial: trial.uses_random_model)
    if not study.validation_pairs:
        for group in group_candidates(
            trial for trial in trials if trial.seed is None and not trial.is_control
        ):
            if len(group) > 1:
                raise ConfigError(
                    f"Selecting among {len(group)} {group[0].method} trials needs validation data, but "
                    "validation_pairs=0. Set validation_pairs above 0."
                )
    return trials


def resolve_layers(layers: list[int | str] | str | None, window: int, model: ModelInfo) -> list[int]:
    """Resolve the setting `layers` to the start index of each window of `window` layers."""
    max_start = model.layers - window
    if max_start < 0:
        raise ConfigError(
            f"window={window} exceeds the {model.layers} layers of {model.name}. Reduce window."
        )
    layers = layers or [_DEFAULT_DEPTH]
    if layers == "all":
        return list(range(max_start + 1))
    if isinstance(layers, str):
        return sorted(
            {round(index * max_start / (_SPREAD_LAYER_COUNT - 1)) for index in range(_SPREAD_LAYER_COUNT)}
        )
    starts = [
        layer if isinstance(layer, int) else min(max_start, _resolve_depth(layer, model)) for layer in layers
    ]
    if max(starts) > max_start:
        window_clause = f" with window={window}" if window > 1 else ""
        raise ConfigError(
            f"Layer {max(starts)}{window_clause} is out of range: {model.name} has layers 0 to "
            f"{model.layers - 1}. Use --layers from 0 to {max_start}."
        )
    return list(dict.fromkeys(starts))


def _expand_sweep(
    study: Study, sweep: Sweep, model: ModelInfo, axiom: Axiom, site: Site, sae_layers: Sequence[int]
) -> Iterator[Trial]:
    controls = study.controls if sweep.controls is None else sweep.controls
    if isinstance(controls, bool):
        controls = _DEFAULT_CONTROLS if controls else []
    method_names = [*(sweep.method or study.method), *(name for name in CONTROLS if name in controls)]
    ranks = sweep.rank or study.rank or [min(_DEFAULT_RANK, max(1, model.width // 4))]
    if max(ranks) > model.width:
        raise ConfigError(
            f"rank={max(ranks)} exceeds the hidden size of {model.name}. Use a --rank from 1 to {model.width}."
        )
    variant_study = study.model_copy(
        update=sweep.model_dump(include={"sae_expansion", "svm_c"}, exclude_none=True)
    )
    extra_seeds = [(study.seed + offset) % 2**32 for offset in range(1, sweep.seeds or study.seeds)]
    for window in (max(1, _resolve_depth(size, model)) for size in sweep.window or study.window):
        sae_starts: list[int | str] = [
            start
            for start in range(model.layers - window + 1)
            if {*range(start, start + window)} <= {*sae_layers}
        ]
        starts = resolve_layers(sweep.layers or study.layers or sae_starts, window, model)
        for start, name in product(starts, method_names):
            method, layers = get_method_traits(name), tuple(range(start, start + window))
            for rank, method_variant, training_variant, control, seed in product(
                ranks if method.takes_rank else [None],
                method.variants(variant_study),
                _list_training_variants(study, sweep, name),
                [None, *_list_controls(name, controls)],
                [None, *extra_seeds] if method.seeded else [None],
            ):
                variant = tuple((method_variant | training_variant).items())
                yield Trial(axiom, name, layers, rank, variant, seed, control, site.component, site.position)


def _list_training_variants(study: Study, sweep: Sweep, method_name: str) -> list[dict[str, float]]:
    """Return each combination of the training settings of `sweep`, without overrides that have no effect."""
    method = get_method_traits(method_name)
    kinds = method.trains_on
    has_effect = {"steps": bool(kinds), "learning_rate": bool(kinds), "iso_weight": len(kinds) > 1}
    settings = study.model_dump() | {"learning_rate": getattr(study, method.learning_rate_key)}
    defaults = {key: value if isinstance(value, list) else [value] for key, value in settings.items()}
    grid = {
        key: getattr(sweep, key) or defaults[key]
        for key in SWEPT_SETTINGS
        if has_effect.get(key, key == method.penalty_key)
    }
    return [
        {key: value for key, value in zip(grid, values, strict=True) if [value] != defaults[key]}
        for values in product(*grid.values())
    ]


def _list_controls(method_name: str, controls: Sequence[str]) -> list[Control]:
    """Return those of `controls` under which the method `method_name` is repeated, and any that it requires."""
    if method_name in CONTROLS:
        return []
    method, requested = get_method_traits(method_name), [*controls, *_REQUIRED_CONTROLS.get(method_name, ())]
    is_fitted = bool(method.trains_on) or method.fits_vectors
    is_supported = {
        "permuted_labels": "cause" in method.trains_on,
        "random_model": is_fitted,
        "held_out_classes": is_fitted,
    }
    candidates: list[Control] = [*TRAINING_CONTROLS, *PATCH_CONTROLS]
    return [control for control in candidates if control in requested and is_supported.get(control, True)]


def _resolve_depth(depth: int | str, model: ModelInfo) -> int:
    """Convert a percentage such as "25%" to a number of layers of `model`. An integer is returned unchanged."""
    return depth if isinstance(depth, int) else round(float(depth[:-1]) * model.layers / 100)
