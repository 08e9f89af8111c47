"""Content hash of a user-defined method, so that a study resumes only trials that the same code produced.

The hash is computed from objects in memory, because a notebook cell has no file and a file can change after import.
"""

import copyreg
import dis
import hashlib
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import CellType, CodeType, FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any

import safetensors.torch
from torch import Tensor

from mioe_engine.methods.base import Method

_MIOE_PACKAGES = {"mioe_engine", "mioe_ontologies", "mioe_curation", "mioe_db", "mioe_tui"}
# Source locations, and metadata that the interpreter sets on a class or module at run time.
_IGNORED_ATTRIBUTES = {
    *("__module__", "__name__", "__doc__", "__firstlineno__", "__file__", "__cached__", "__path__"),
    *("__package__", "__loader__", "__spec__", "__builtins__", "__dict__", "__weakref__", "__slotnames__"),
    *("__annotations__", "__annotations_cache__", "__warningregistry__", "_abc_impl"),
}
# This string is part of the hash, and therefore of study IDs.
_CYCLE_MARKER = "a cycle"


def is_custom_method(method: type[Method]) -> bool:
    return _get_root_package(method.__module__) not in _MIOE_PACKAGES


def hash_method_code(method: type[Method]) -> str:
    """Hash `method` and every user-defined function, class, module and value that is reachable from it.

    Installed packages are hashed by name only. Return "" for a built-in method, which mioe's version identifies.
    """
    return (
        _ObjectHasher(_get_root_package(method.__module__)).hash_value(method)
        if is_custom_method(method)
        else ""
    )


def is_installed_module(module_name: str) -> bool:
    """Return whether `module_name` belongs to the standard library, mioe or an installed package."""
    package = _get_root_package(module_name)
    path_parts = Path(getattr(sys.modules.get(package), "__file__", None) or "").parts
    is_in_site_packages = bool({"site-packages", "dist-packages"} & {*path_parts})
    return package in sys.stdlib_module_names | _MIOE_PACKAGES or is_in_site_packages


def _get_root_package(module_name: str) -> str:
    return module_name.partition(".")[0]


class _ObjectHasher:
    def __init__(self, method_package: str) -> None:
        """`method_package` defines the method, and is treated as user code even if it is installed."""
        self._method_package = method_package
        # The reference to each object prevents the reuse of its id.
        self._memo: dict[int, tuple[object, str]] = {}

    def hash_value(self, value: object) -> str:
        if value is None or type(value) in (bool, int, float, complex, str):
            return hashlib.sha256(repr(value).encode()).hexdigest()
        if id(value) not in self._memo:
            self._memo[id(value)] = value, _CYCLE_MARKER
            child_hashes = map(self.hash_value, self._list_children(value))
            self._memo[id(value)] = value, self.hash_value(" ".join([type(value).__name__, *child_hashes]))
        return self._memo[id(value)][1]

    def _is_user_module(self, module_name: str) -> bool:
        return _get_root_package(module_name) == self._method_package or not is_installed_module(module_name)

    def _list_children(self, value: Any) -> list[Any]:
        """Return the objects that determine the hash of `value`."""
        match value:
            case type() if self._is_user_module(value.__module__):
                return [value.__bases__, _get_members(value)]
            case type():
                return [value.__module__, value.__qualname__]
            case ModuleType():
                return [_get_members(value) if self._is_user_module(value.__name__) else value.__name__]
            case FunctionType():
                return self._list_function_children(value)
            case CodeType():
                signature = value.co_argcount, value.co_kwonlyargcount, value.co_flags
                names = value.co_names, value.co_varnames
                return [value.co_code, value.co_consts, value.co_exceptiontable, signature, names]
            case CellType():
                with suppress(ValueError):  # The cell's variable is unbound.
                    return [value.cell_contents]
                return []
            case MethodType():
                return [value.__func__, value.__self__]
            case staticmethod() | classmethod():
                return [value.__func__]
            case property():
                return [value.fget, value.fset]
            case Tensor():
                return [safetensors.torch.save({"": value.detach().to_dense().contiguous()})]
            case bytes():
                return [hashlib.sha256(value).hexdigest()]
            case set() | frozenset():
                return sorted(map(self.hash_value, value))
        if type(value) in (dict, MappingProxyType):
            return list(value.items())
        return list(value) if type(value) in (list, tuple) else _get_pickle_state(value)

    def _list_function_children(self, function: FunctionType) -> list[Any]:
        module_name, code = function.__globals__.get("__name__", ""), function.__code__
        # A decorator's closure contains its arguments and the wrapped function.
        bindings = [function.__closure__, function.__defaults__, function.__kwdefaults__]
        if self._is_user_module(module_name):
            return [code, bindings, vars(function), list(_iter_referenced_objects(code, function))]
        is_wrapper = "<locals>" in code.co_qualname
        return [module_name, code.co_qualname, bindings if is_wrapper else None]


def _get_members(namespace: type | ModuleType) -> dict[str, Any]:
    return {
        name: member for name, member in sorted(vars(namespace).items()) if name not in _IGNORED_ATTRIBUTES
    }


def _get_pickle_state(value: Any) -> list[Any]:
    """Return the state that pickle would save for `value`. Use its `__dict__` if that fails or is only a name."""
    with suppress(Exception):
        reducer = copyreg.dispatch_table.get(type(value))
        reduction = reducer(value) if reducer else value.__reduce_ex__(4)
        if isinstance(reduction, str):
            return [reduction, getattr(value, "__dict__", None)]
        return [*reduction[:3], *(items and list(items) for items in reduction[3:5])]
    return [getattr(value, "__dict__", None)]


def _iter_referenced_objects(code: CodeType, function: FunctionType) -> Iterator[object]:
    """Yield the globals of `function` that `code` reads, and the modules that `code` imports."""
    instructions = [
        instruction for instruction in dis.get_instructions(code) if instruction.opname != "EXTENDED_ARG"
    ]
    for index, instruction in enumerate(instructions):
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield function.__globals__.get(instruction.argval)
        elif instruction.opname == "IMPORT_NAME":
            level, from_list = (operand.argval for operand in instructions[index - 2 : index])
            with suppress(ImportError):
                yield __import__(instruction.argval, function.__globals__, None, from_list, level)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _iter_referenced_objects(constant, function)
