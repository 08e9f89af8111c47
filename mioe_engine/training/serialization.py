"""Pickle-free serialization of patches during training, as one safetensors file with an embedded JSON document.

A state_dict is insufficient, because training can depend on a plain attribute, such as the temperature of DBM, or on a
non-persistent buffer, such as the whitening matrix of `oblique`.
"""

import json
from enum import Enum
from types import BuiltinFunctionType, FunctionType
from typing import Any

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn

_FORMAT_VERSION = 1
_JSON_KEY = "json"
_EXCLUDED_ATTRIBUTES = {*vars(nn.Module()), "trial", "study"} - {"_buffers"}
_COLLECTION_TYPES = {collection_type.__name__: collection_type for collection_type in (list, tuple, set)}
_CONSTANT_TYPES = (type, BuiltinFunctionType, Enum, torch.dtype, torch.device, torch.Size)


class SerializationError(Exception):
    """The patches contain a value that only pickle could save, or a snapshot is corrupt or does not match them."""


def serialize_training_state(patches: nn.Module, extra_state: dict[str, Any]) -> bytes:
    """Serialize the parameters and attributes of `patches`, together with `extra_state`."""
    encoder = _StateEncoder(patches)
    state = {
        "parameters": {
            name: (parameter.detach(), parameter.requires_grad)
            for name, parameter in patches.named_parameters()
        },
        "attributes": {name: _get_state_attributes(module) for name, module in patches.named_modules()},
        "more": extra_state,
    }
    document = json.dumps(
        {
            "version": _FORMAT_VERSION,
            "constants": _get_constants(patches),
            "state": encoder.encode_value(state),
        }
    )
    return safetensors.torch.save(
        encoder.tensors | {_JSON_KEY: torch.frombuffer(bytearray(document.encode()), dtype=torch.uint8)}
    )


def deserialize_training_state(snapshot: bytes, patches: nn.Module, device: torch.device) -> dict[str, Any]:
    """Load `snapshot` into newly created `patches` and return its extra state. On error, `patches` is unchanged."""
    try:
        tensors = safetensors.torch.load(snapshot)
        document = json.loads(tensors[_JSON_KEY].numpy().tobytes())
        if (document["version"], document["constants"]) != (_FORMAT_VERSION, _get_constants(patches)):
            raise SerializationError("the snapshot's format version or constants do not match the patches")
        state = _StateDecoder(patches, tensors, device).decode_value(document["state"])
    except (safetensors.SafetensorError, KeyError, ValueError) as error:
        raise SerializationError("the snapshot is corrupt") from error
    if {*state["parameters"], *state["attributes"]} != _get_named_members(patches).keys():
        raise SerializationError("the snapshot's module and parameter names do not match the patches")
    for name, parameter in patches.named_parameters():
        parameter.data, parameter.requires_grad = state["parameters"][name]
    for name, module in patches.named_modules():
        vars(module).update(state["attributes"][name])
    return dict(state["more"])


def _get_named_members(patches: nn.Module) -> dict[str, Any]:
    return dict(patches.named_modules()) | dict(patches.named_parameters())


def _get_state_attributes(module: nn.Module) -> dict[str, Any]:
    return {
        key: value
        for key, value in vars(module).items()
        if key not in _EXCLUDED_ATTRIBUTES and not _is_constant(value)
    }


def _is_constant(value: object) -> bool:
    return isinstance(value, _CONSTANT_TYPES) or (isinstance(value, FunctionType) and not value.__closure__)


def _get_constants(patches: nn.Module) -> dict[str, str]:
    """Return the names of constant attribute values. They are not restored, so new patches must have the same ones."""
    return {
        f"{name}.{key}": getattr(value, "__qualname__", repr(value))
        for name, module in patches.named_modules()
        for key, value in vars(module).items()
        if _is_constant(value)
    }


class _StateEncoder:
    """Encodes a JSON primitive as itself, and any other value as `[type tag, payload]`."""

    def __init__(self, patches: nn.Module) -> None:
        self.tensors: dict[str, Tensor] = {}
        self._member_names = {id(member): name for name, member in _get_named_members(patches).items()}
        self._tensors_by_storage: dict[object, tuple[Tensor, str]] = {}

    def encode_value(self, value: Any) -> Any:
        if value is None or type(value) in (bool, int, float, str):
            return value
        if id(value) in self._member_names:
            return ["part", self._member_names[id(value)]]
        if type(value) in _COLLECTION_TYPES.values():
            return [type(value).__name__, [self.encode_value(item) for item in value]]
        if type(value) is dict:
            return ["dict", self.encode_value(list(value.items()))]
        if type(value) is Tensor and value.layout == torch.strided and not value.is_complex():
            return ["tensor", [self._add_tensor(value), value.is_cpu, value.is_leaf and value.requires_grad]]
        if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biuf":
            tag = "array" if isinstance(value, np.ndarray) else "scalar"
            return [tag, self.encode_value(torch.tensor(value))]
        if isinstance(value, torch.Generator):
            return ["generator", self.encode_value((value.get_state(), value.device.type == "cpu"))]
        raise SerializationError(f"its state contains a value of type {type(value).__name__}")

    def _add_tensor(self, tensor: Tensor) -> str:
        """Add `tensor` to `tensors` and return its key. Repeated references to one tensor share a key."""
        address = tensor.untyped_storage().data_ptr() or id(tensor)
        first_tensor, key = self._tensors_by_storage.setdefault(
            (tensor.device, address), (tensor, str(len(self._tensors_by_storage)))
        )
        if first_tensor is not tensor:
            raise SerializationError("its state contains two views of one tensor")
        self.tensors[key] = tensor.detach().cpu().contiguous()
        return key


class _StateDecoder:
    def __init__(self, patches: nn.Module, tensors: dict[str, Tensor], device: torch.device) -> None:
        self._members, self._tensors, self._device = _get_named_members(patches), tensors, device
        self._decoded_tensors: dict[str, Tensor] = {}

    def decode_value(self, encoded_value: Any) -> Any:
        match encoded_value:
            case ["part", name]:
                return self._members[name]
            case ["dict", items]:
                return dict(self.decode_value(items))
            case ["tensor", [key, is_cpu, requires_grad]]:
                if key not in self._decoded_tensors:
                    tensor = self._tensors[key].to("cpu" if is_cpu else self._device, copy=True)
                    self._decoded_tensors[key] = tensor.requires_grad_(requires_grad)
                return self._decoded_tensors[key]
            case ["array", payload]:
                return self.decode_value(payload).numpy()
            case ["scalar", payload]:
                return self.decode_value(payload).numpy()[()]
            case ["generator", payload]:
                state, is_cpu = self.decode_value(payload)
                return torch.Generator("cpu" if is_cpu else self._device).set_state(state)
            case [type_name, items]:
                return _COLLECTION_TYPES[type_name](map(self.decode_value, items))
        return encoded_value
