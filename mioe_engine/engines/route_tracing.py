"""Tracing of a model on the meta device, to find the engines and components that it supports."""

from collections.abc import Collection
from contextlib import suppress
from typing import Any

from mioe_engine.core.types import Component
from mioe_engine.engines.block_stack import find_blocks, is_plain_stack, list_component_paths, trace_blocks
from mioe_engine.engines.replay.compatibility import trace_replay_layout
from mioe_engine.engines.replay.packed_attention import UnsupportedModelError


def validate_components(network: Any, components: Collection[Component]) -> None:
    """Raise `ConfigError` unless each block of `network` has a submodule for each of `components`."""
    for component in sorted(components):
        with suppress(RuntimeError):  # See `has_plain_blocks`.
            list_component_paths(network, component)


def find_replay_obstacle(network: Any) -> str | None:
    """Return why `network` cannot be replayed, or None if it can."""
    find_blocks(network)
    try:
        trace_replay_layout(network)
    except UnsupportedModelError as error:
        return error.reason
    except Exception as error:  # A model's own code can reject packed arguments with any error.
        return f"its code does not accept packed attention ({type(error).__name__})"
    return None


def has_plain_blocks(network: Any) -> bool:
    # A model that cannot run on the meta device is checked when its engine is created.
    with suppress(RuntimeError):
        return is_plain_stack(network, trace_blocks(network))
    return True
