"""On-disk cache of HTTP responses, which lets an interrupted sync resume."""

import gzip
import hashlib
import json
import time
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

from mioe_ontologies.common.atomic_write import write_file_atomically

TTL_SECONDS = 24 * 60 * 60


class ResponseCache:
    def __init__(self, directory: Path) -> None:
        self._directory = directory
        directory.mkdir(parents=True, exist_ok=True)

    def evict_expired(self, max_age_seconds: float) -> None:
        # The leading "*" also matches the temporary files of interrupted writes.
        for path in self._directory.glob("*reply-*"):
            with suppress(FileNotFoundError):
                if time.time() - path.stat().st_mtime >= max_age_seconds:
                    path.unlink()

    def read_entry(self, kind: str, key: str) -> Any:
        """Return the cached value, or None if the entry is absent or corrupt."""
        try:
            return json.loads(gzip.decompress(self._get_path(kind, key).read_bytes()))
        except OSError, EOFError, ValueError, zlib.error:
            return None

    def write_entry(self, kind: str, key: str, value: object) -> None:
        with write_file_atomically(self._get_path(kind, key), fsync=False) as temporary_path:
            temporary_path.write_bytes(gzip.compress(json.dumps(value).encode(), compresslevel=1))

    def _get_path(self, kind: str, key: str) -> Path:
        return self._directory / f"{kind}-{hashlib.sha256(key.encode()).hexdigest()}.json.gz"
