"""Finding a model's files in its directory or on the Hub, without transformers."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache
from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError

from mioe_engine.models.hub_settings import configure_hub_client
from mioe_ontologies.errors import InputError

configure_hub_client()


def resolve_commit_hash(name: str, revision: str | None) -> str:
    """Return the commit that `revision` of Hub model `name` points to. Use the cache if the Hub is unreachable."""
    try:
        path = hf_hub_download(name, "config.json", revision=revision)
    except OSError, ValueError:
        raise
    except Exception:
        # `hf_hub_download` falls back to the cache after a connection error, but not after a proxy error.
        cached_path = try_to_load_from_cache(name, "config.json", revision=revision)
        if not isinstance(cached_path, str):
            raise
        path = cached_path
    # The cache stores each file in a directory that is named after its commit.
    return Path(path).parent.name


def reject_pickled_weights(name: str, revision: str, first_filename: str | None = None) -> None:
    """Raise `InputError` unless `first_filename` (default: the shard index) and any shards in it are safetensors."""
    filenames = [first_filename or constants.SAFETENSORS_INDEX_FILE]
    if filenames[0].endswith(".safetensors.index.json"):
        path = find_model_file(name, revision, filenames[0])
        filenames = list(json.loads(path.read_bytes()).get("weight_map", {}).values()) if path else []
    for filename in filenames:
        if not filename.endswith(".safetensors"):
            raise InputError(
                f"The model {name} stores weights in {filename}. mioe reads only safetensors, because a pickle "
                "can run code. If you trust the model, load it with transformers and save it with save_pretrained."
            )


def find_model_file(name: str, revision: str, filename: str) -> Path | None:
    """Return the local path of `filename`, or None if it does not exist, or is uncached while offline."""
    if Path(name).is_dir():
        return path if (path := Path(name, filename)).is_file() else None
    # The cache also records the files that a commit lacks, as a sentinel. Neither case needs a request.
    cached_path = try_to_load_from_cache(name, filename, revision=revision)
    if cached_path is not None:
        return Path(cached_path) if isinstance(cached_path, str) else None
    try:
        return Path(hf_hub_download(name, filename, revision=revision))
    except EntryNotFoundError:
        return None


@contextmanager
def wrap_load_errors(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        lines = [line for line in str(error).strip().splitlines() if line]
        # The first line of a Hub error has only the HTTP status. The second has the cause.
        reason = " ".join(lines[: 2 if isinstance(error, HfHubHTTPError) else 1])
        raise InputError(
            f"The model {name} cannot be loaded: {reason}\n"
            "Check the name and your access to huggingface.co, or set --model to another model or a directory."
        ) from error
