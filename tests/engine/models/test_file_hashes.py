import hashlib
import os
from unittest.mock import patch

import pytest

from mioe_engine.models import file_hashes
from mioe_engine.models.file_hashes import hash_model_directory


@pytest.fixture
def weights_path(tmp_path, monkeypatch):
    """A weight file that counts as large and as settled, beside a small configuration."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(file_hashes, "MIN_CACHED_BYTES", 4)
    monkeypatch.setattr(file_hashes, "TIMESTAMP_RESOLUTION_SECONDS", -1)
    (tmp_path / "config.json").write_bytes(b"{}")
    (path := tmp_path / "model.safetensors").write_bytes(b"first")
    return path


def compute_expected_hash(weights):
    digests = hashlib.sha256(b"{}").digest() + hashlib.sha256(weights).digest()
    return hashlib.sha256(digests).hexdigest()[:40]


def count_hashed_files(directory):
    with patch.object(hashlib, "file_digest", wraps=hashlib.file_digest) as file_digest:
        assert hash_model_directory(directory) == compute_expected_hash(b"first")
    return len(file_digest.call_args_list)


def test_hash_model_directory_reads_large_file_once(weights_path):
    assert [count_hashed_files(weights_path.parent) for _ in range(2)] == [2, 1]


def test_hash_model_directory_detects_edit_with_same_size_and_mtime(weights_path):
    hash_model_directory(weights_path.parent)
    status = weights_path.stat()
    # A write within one tick of the file system's clock is the case of the next test.
    while weights_path.stat().st_ctime_ns == status.st_ctime_ns:
        weights_path.write_bytes(b"other")
        os.utime(weights_path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert hash_model_directory(weights_path.parent) == compute_expected_hash(b"other")


def test_hash_model_directory_does_not_cache_recently_written_file(weights_path, monkeypatch):
    monkeypatch.setattr(file_hashes, "TIMESTAMP_RESOLUTION_SECONDS", 3600)
    assert [count_hashed_files(weights_path.parent) for _ in range(2)] == [2, 2]


def test_hash_model_directory_ignores_truncated_entry_and_unusable_cache(weights_path, tmp_path, monkeypatch):
    hash_model_directory(tmp_path)
    (entry_path,) = (tmp_path / "cache").glob("*/*/*")
    entry_path.write_bytes(entry_path.read_bytes()[:-1])
    assert count_hashed_files(tmp_path) == 2
    monkeypatch.setenv("XDG_CACHE_HOME", str(weights_path))
    assert count_hashed_files(tmp_path) == 2
