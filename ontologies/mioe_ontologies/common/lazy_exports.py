"""Package attributes that are imported on first access."""

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any

from mioe_ontologies.common.garbage_collection import pause_garbage_collection


def create_lazy_getattr(package_name: str, module_by_export: Mapping[str, str]) -> Callable[[str], Any]:
    """Return a module-level `__getattr__` (PEP 562) for the package `package_name`.

    `module_by_export` maps each exported name to its defining module. A module name that starts with a dot is
    relative to the package.
    """

    def import_export(name: str) -> Any:
        if name not in module_by_export:
            raise AttributeError(f"module {package_name!r} has no attribute {name!r}")
        with pause_garbage_collection():
            return getattr(import_module(module_by_export[name], package_name), name)

    return import_export
