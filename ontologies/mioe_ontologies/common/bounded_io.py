"""Size-limited readers for user-supplied files, with transparent decompression."""

import bz2
import gzip
import io
import json
import lzma
import math
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, TextIO

from mioe_ontologies.errors import InputError

MEGABYTE = 1 << 20
DEFAULT_LIMIT = 256 * MEGABYTE
DUMP_LIMIT = 2048 * MEGABYTE
"""Size limit in bytes for files that are parsed incrementally."""

DETECTED_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
MAX_CP1252_CHAOS = 0.3
"""Above this score from charset-normalizer, the text is likely in another code page, or is damaged UTF-8."""

_DECOMPRESSORS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def strip_compression_suffix(path: Path) -> Path:
    """Return `path` without its compression suffix: `a.ttl.gz` gives `a.ttl`."""
    return path.with_suffix("") if path.suffix.lower() in _DECOMPRESSORS else path


class _SizeLimitedReader(io.RawIOBase):
    """Enforces `limit` on decompressed bytes, which the size of a compressed file does not bound."""

    def __init__(self, path: Path, stream: BinaryIO, limit: int) -> None:
        self._path, self._stream, self._limit = path, stream, limit
        self._byte_count = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            data = self._stream.read(len(buffer))
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            raise InputError(f"{self._path} is damaged or truncated ({error}). Copy it again.") from error
        self._byte_count += len(data)
        _check_size(self._path, self._byte_count, self._limit)
        buffer[: len(data)] = data
        return len(data)


def _check_size(path: Path, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(
            f"{path} holds more than {limit / MEGABYTE:g} MB, the size limit for this file type. "
            "Split it, or remove the data that you do not need."
        )


@contextmanager
def open_bytes(path: Path, limit: int = DEFAULT_LIMIT) -> Iterator[io.BufferedReader]:
    """Open `path` for reading, decompressing by suffix. `limit` applies to the decompressed bytes."""
    try:
        _check_size(path, path.stat().st_size, limit)
        stream = _DECOMPRESSORS.get(path.suffix.lower(), open)(path, "rb")
    except OSError as error:
        raise InputError(f"{path} cannot be opened: {error.strerror}. Check the path.") from error
    with stream:
        yield io.BufferedReader(_SizeLimitedReader(path, stream, limit), 1 << 16)


@contextmanager
def open_dump(path: Path) -> Iterator[io.BufferedReader]:
    """Open `path` with `DUMP_LIMIT`.

    A compressed file is first decompressed without parsing, because parsing up to the limit takes minutes.
    """
    if strip_compression_suffix(path) != path:
        with open_bytes(path, DUMP_LIMIT) as stream:
            while stream.read(MEGABYTE):
                pass
    with open_bytes(path, DUMP_LIMIT) as stream:
        yield stream


@contextmanager
def decode_stream(stream: io.BufferedReader, path: Path, encoding: str | None = None) -> Iterator[TextIO]:
    """Decode `stream` with universal newlines. A byte order mark takes precedence over `encoding`.

    Pass `encoding` only where the user can set it, because the error message then suggests `--encoding`.
    """
    detected_encoding = json.detect_encoding(stream.peek(4))
    effective_encoding = (
        (encoding or detected_encoding) if detected_encoding == "utf-8" else detected_encoding
    )
    try:
        text_stream = io.TextIOWrapper(stream, effective_encoding)
    except LookupError as error:
        raise InputError(f"encoding {encoding!r} is not a known codec. Try cp1252 or cp1250.") from error
    try:
        yield text_stream
    except UnicodeDecodeError as error:
        context = error.object[max(0, error.start - 20) : error.end + 20].decode(error.encoding, "replace")
        encoding_remedy = ", or specify its encoding, such as --encoding cp1250" if encoding else ""
        raise InputError(
            f"{path} is not {error.encoding.upper()} text, near {context!r}. Save it as UTF-8{encoding_remedy}."
        ) from error


def read_bytes(path: Path, limit: int = DEFAULT_LIMIT) -> bytes:
    with open_bytes(path, limit) as stream:
        return stream.read()


def read_text(path: Path, limit: int = DEFAULT_LIMIT, encoding: str | None = None) -> str:
    with open_bytes(path, limit) as stream, decode_stream(stream, path, encoding) as text_stream:
        return text_stream.read()


def read_any_text(path: Path, encoding: str | None, notes: list[str]) -> str:
    """Read `path` in `encoding`. If that is None, use the first of `DETECTED_ENCODINGS` in which it is valid."""
    if encoding is None:
        from charset_normalizer import from_bytes  # Imported lazily, because only tables need it.

        # The threshold applies to cp1252 alone, so that unusual characters cannot exclude valid UTF-8.
        matches = from_bytes(read_bytes(path), cp_isolation=DETECTED_ENCODINGS, threshold=math.inf)
        valid_names = [
            name
            for match in matches
            for name in match.could_be_from_charset
            if name != "cp1252" or match.chaos <= MAX_CP1252_CHAOS
        ]
        encoding = min(valid_names, key=DETECTED_ENCODINGS.index, default="utf_8")
        if encoding == "cp1252":
            notes.append(f"{path} is not UTF-8, and was read as cp1252. If names look wrong, set --encoding.")
    return read_text(path, encoding=encoding)


def read_file_prefix(path: Path) -> str:
    """Return the first 64 KiB of `path` as text, for format detection."""
    with open_bytes(path, DUMP_LIMIT) as stream:
        prefix = stream.read(1 << 16)
    return prefix.decode(json.detect_encoding(prefix), "replace")
