import bz2
import gzip
import lzma

import pytest

from mioe_ontologies.common.bounded_io import read_bytes
from mioe_ontologies.errors import InputError


@pytest.mark.parametrize(("suffix", "module"), [(".gz", gzip), (".bz2", bz2), (".xz", lzma)])
def test_read_bytes_limits_decompressed_size(tmp_path, suffix, module):
    path, compressed = tmp_path / f"a.ttl{suffix}", module.compress(b"a" * 100_000)
    path.write_bytes(compressed)
    assert read_bytes(path, 100_000) == b"a" * 100_000
    with pytest.raises(InputError, match="holds more than"):
        read_bytes(path, 99_999)
    path.write_bytes(compressed[:-9])
    with pytest.raises(InputError, match="damaged or truncated"):
        read_bytes(path)
