"""Selection of the fastest engine that is right for a model. No weights are loaded."""

from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

from mioe_engine.config.study import Study
from mioe_engine.core.types import Component, ModelInfo
from mioe_engine.models.standard_config import read_standard_config
from mioe_ontologies.errors import ConfigError

EngineName = Literal["replay", "general", "pyvene"]

_SUMMARIES: dict[EngineName, str] = {
    "replay": "The replay engine skips the layers below each patch and the tokens before it",
    "general": "The general engine skips the layers below each patch, but runs every token",
    "pyvene": "The pyvene engine runs every layer and token",
}


@dataclass(frozen=True)
class Route:
    engine: EngineName
    reason: str

    @property
    def description(self) -> str:
        return f"{_SUMMARIES[self.engine]}: {self.reason}."


_fastest_routes: dict[ModelInfo, Route] = {}
"""A memo, because tracing a model takes a few tenths of a second."""


def select_route(study: Study, info: ModelInfo, config: Any = None) -> Route:
    """Resolve `study.engine`. Raise `ConfigError` if it or a component of `study` does not apply to the model.

    `config` is the model's transformers configuration. Without it, a standard model needs no torch.
    """
    components = {*study.component, *(name for sweep in study.also for name in sweep.component or ())}
    if config is None and read_standard_config(info.name, info.revision):
        _fastest_routes[info] = _create_replay_route(info.architecture)
    else:
        _trace_model(info, config, components - {"residual"}, needs_route=study.engine != "pyvene")
    if study.engine == "pyvene":
        return Route("pyvene", "engine is 'pyvene'")
    route = _fastest_routes[info]
    if study.engine in ("auto", route.engine):
        return route
    if route.engine == "replay":
        return Route("general", "engine is 'general'")
    raise ConfigError(f"engine is {study.engine!r}, but {route.reason}. Use --engine {route.engine}.")


def _trace_model(info: ModelInfo, config: Any, sublayers: set[Component], needs_route: bool) -> None:
    """Validate `sublayers`, and with `needs_route` add the model to `_fastest_routes`."""
    from mioe_engine.engines import route_tracing
    from mioe_engine.engines.block_stack import create_meta_network
    from mioe_engine.models.config import load_model_config

    get_network = cache(lambda: create_meta_network(config or load_model_config(info.name, info.revision)))
    if sublayers:
        route_tracing.validate_components(get_network(), sublayers)
    if not needs_route or info in _fastest_routes:
        return
    architecture = get_network().config.model_type
    if not (obstacle := route_tracing.find_replay_obstacle(get_network())):
        route = _create_replay_route(architecture)
    elif route_tracing.has_plain_blocks(get_network()):
        route = Route("general", f"{architecture} cannot be replayed, because {obstacle}")
    else:
        route = Route("pyvene", f"the blocks of {architecture} do not each output one vector per token")
    _fastest_routes[info] = route


def _create_replay_route(architecture: str) -> Route:
    return Route("replay", f"the tokens of {architecture} interact only through standard attention")
