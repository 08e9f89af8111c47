"""Connection to a running Ray cluster. Ray is an optional dependency, so it is imported inside functions."""

import logging
import os
import socket
from importlib.util import find_spec
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from mioe_engine.config.study import Study
from mioe_engine.core.events import Event, ProgressCallback
from mioe_engine.core.types import ModelInfo
from mioe_engine.engines.routes import Route, select_route
from mioe_engine.execution.executor import Executor
from mioe_engine.execution.model_runner import ModelRunner
from mioe_engine.models.description import describe_model
from mioe_engine.models.device import explain_cuda_fallback
from mioe_ontologies.errors import ConfigError, InputError

_ENVIRONMENT_DEFAULTS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Despite its name, this also applies on Linux. It stops Ray from discovering the node's IP address through a
    # public DNS server and substituting that address for 127.0.0.1.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
}
_CONNECT_TIMEOUT_SECONDS = 10


class RayCluster:
    """Context manager that connects to the cluster at `address`. An existing connection is reused and left open."""

    def __init__(self, address: str, progress: ProgressCallback) -> None:
        if find_spec("ray") is None:
            raise InputError(
                "Ray is not installed. Install the extra `mioe[ray]` on every node, or omit --ray."
            )
        self._address, self._progress = address, progress
        self._routes: dict[ModelInfo, Route] = {}

    def __enter__(self) -> Self:
        for name, value in _ENVIRONMENT_DEFAULTS.items():
            os.environ.setdefault(name, value)
        import ray

        self._owns_connection = not ray.is_initialized()
        if self._owns_connection:
            self._progress(Event(f"connect to the Ray cluster at {self._address}", 0, 1))
            try:
                _check_address_reachable(self._address)
                ray.init(self._address, logging_level=logging.ERROR, log_to_driver=False)
            except (OSError, RuntimeError) as error:
                raise InputError(
                    f"Cannot connect to a Ray cluster at {self._address}: {error}\n"
                    "Start one as described in docs/guides/scaling.md, and run mioe on its head node."
                ) from error
        return self

    def __exit__(self, *exception_info: object) -> None:
        import ray

        if self._owns_connection:
            ray.shutdown()

    def describe_model(self, study: Study) -> ModelInfo:
        """Resolve the model of `study` on a worker, so that this machine needs neither a GPU nor the model."""
        import ray

        from mioe_engine.execution.ray_executor import summarize_ray_error, wait_for_worker_resources

        use_gpus = None if study.device == "auto" else study.device != "cpu"
        has_gpu = wait_for_worker_resources(use_gpus, self._progress)[0].gpu_index is not None
        overrides = {"device": "cuda" if use_gpus else "auto" if has_gpu else "cpu"}
        if study.model and (model_directory := Path(study.model).expanduser()).is_dir():
            overrides["model"] = str(model_directory.resolve())
        self._progress(Event("start the workers", 0, 1))
        # Without max_calls=1, Ray keeps the idle worker process, and its CUDA context keeps GPU memory.
        task = ray.remote(max_calls=1, num_cpus=int(not has_gpu), num_gpus=int(has_gpu))(_describe_on_worker)
        try:
            result: tuple[ModelInfo, Route, str | None] = ray.get(
                task.remote(study.model_copy(update=overrides))
            )
        except ray.exceptions.RayError as error:
            raise InputError(
                f"A Ray worker cannot resolve model={study.model!r}: {summarize_ray_error(error)}\n"
                "Every node needs mioe, and the model under the same name or path."
            ) from error
        model, route, fallback_note = result
        self._routes[model] = route
        if fallback_note:
            self._progress(Event("note", 0, 1, note=fallback_note))
        return model

    def get_route(self, study: Study, model: ModelInfo) -> Route:
        """Return the route that the worker selected when `describe_model(study)` returned `model`."""
        return self._routes[model]

    def create_executor(self, runner: ModelRunner) -> Executor:
        from mioe_engine.execution.ray_executor import RayExecutor

        return RayExecutor(runner, self._progress)


def _describe_on_worker(study: Study) -> tuple[ModelInfo, Route, str | None]:
    """Return the model, its route, and any reason for a CPU fallback, since a worker's log does not reach the user."""
    model = describe_model(study)
    return model, select_route(study, model), explain_cuda_fallback() if study.device == "auto" else None


def _check_address_reachable(address: str) -> None:
    """Fail fast on a bad `address`. Ray would retry it for minutes, and would start a new cluster for `local`."""
    if address == "auto":
        return
    try:
        url = urlsplit(f"//{address}")
        host, port = url.hostname, url.port
    except ValueError:
        host, port = None, None
    if not (host and port):
        raise ConfigError(f"--ray {address!r} is not a Ray address. Use the head node's HOST:PORT, or auto.")
    socket.create_connection((host, port), _CONNECT_TIMEOUT_SECONDS).close()
