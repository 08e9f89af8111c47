"""SHA-256 hashes of a local model's files. Those of large files are cached for the user, across processes."""

import hashlib
import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from mioe_ontologies.common.atomic_write import write_file_atomically

MIN_CACHED_BYTES = 64 * 2**20
"""A smaller file is hashed in about a tenth of a second."""
TIMESTAMP_RESOLUTION_SECONDS = 2.0
"""The coarsest among file systems. Two writes within this interval can leave equal timestamps."""


def hash_model_directory(model_directory: Path) -> str:
    """Return a content hash that serves as the revision of a local model."""
    paths = sorted([*model_directory.glob("*.json"), *model_directory.glob("*.safetensors")])
    with ThreadPoolExecutor(os.process_cpu_count()) as pool:
        return hashlib.sha256(b"".join(pool.map(_hash_file, paths))).hexdigest()[:40]


def _hash_file(path: Path) -> bytes:
    """Return the SHA-256 of `path`, from the cache if the file's inode, size and timestamps are unchanged.

    Every write updates `st_ctime`, which no program can restore. On Windows it is the creation time, so nothing is
    cached there.
    """
    with path.open("rb") as file:
        status = os.fstat(file.fileno())
        is_settled = time.time() - status.st_ctime > TIMESTAMP_RESOLUTION_SECONDS
        if status.st_size < MIN_CACHED_BYTES or not is_settled or os.name == "nt":
            return hashlib.file_digest(file, "sha256").digest()
        entry_path = _get_cache_directory() / hashlib.sha256(bytes(path.resolve())).hexdigest()
        # A write during hashing changes the version, so the entry of a partial read is never used.
        version = f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} ".encode()
        with suppress(OSError):
            entry = entry_path.read_bytes()
            if entry[: -hashlib.sha256().digest_size] == version:
                return entry.removeprefix(version)
        digest = hashlib.file_digest(file, "sha256").digest()
    with suppress(OSError), write_file_atomically(entry_path) as temporary_path:
        temporary_path.write_bytes(version + digest)
    return digest


def _get_cache_directory() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "mioe", "file-hashes")  # noqa: PTH111 (`Path.home` raises without a home directory)
