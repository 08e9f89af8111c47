"""Conversion of a trial's exceptions to `Failure` records."""

import traceback

import torch

from mioe_engine.core.events import Failure
from mioe_engine.engines.base import BatchTooLargeError
from mioe_ontologies.errors import InputError

_OUT_OF_MEMORY_MESSAGES = ("can't allocate memory", "out of memory")
"""On CPU and MPS, torch reports an allocation failure as a plain `RuntimeError` with one of these."""


class DivergedError(InputError):
    def __init__(self, reason: str) -> None:
        super().__init__(f"Training diverged: {reason}. Reduce the learning rate, or use --dtype float32.")


def is_memory_error(error: BaseException) -> bool:
    if isinstance(error, BatchTooLargeError | MemoryError | torch.OutOfMemoryError):
        return True
    return any(message in str(error) for message in _OUT_OF_MEMORY_MESSAGES)


def classify_failure(error: InputError, operation: str) -> Failure:
    """Return the record of `error`, as `wrap_user_errors(operation)` raises it."""
    root_error = error.__cause__ or error
    details = "".join(traceback.format_exception(root_error))
    if isinstance(error, DivergedError):
        return Failure("diverged", str(error), details)
    if isinstance(error, BatchTooLargeError):
        return Failure("memory", str(error), details)
    if is_memory_error(root_error):
        cause = f"{operation} ran out of memory. Reduce cache_gb or rank, or use a device with more memory."
        return Failure("memory", cause, details)
    return Failure("error", str(error), details)
