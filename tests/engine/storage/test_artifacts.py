import errno
import os
import shutil

import pytest

from mioe_engine.storage.study_store import open_study_artifacts
from mioe_ontologies.errors import InputError, NotFoundError
from support.paths import SAMPLES_DIRECTORY


@pytest.fixture
def store(tmp_path):
    """A store with the runs `ab1`, `ab2` and `c`, created in that order."""
    for modified_time, run_id in enumerate(["ab1", "ab2", "c"]):
        path = shutil.copytree(SAMPLES_DIRECTORY / "study-1", tmp_path / run_id)
        os.utime(path / "study.json", (modified_time, modified_time))
    return open_study_artifacts(tmp_path)


def test_list_paths_orders_latest_first_then_by_age(store):
    assert [path.name for path in store.list_paths()] == ["c", "ab2", "ab1"]
    store.mark_latest("ab1")
    assert [path.name for path in store.list_paths()] == ["ab1", "c", "ab2"]


def test_list_records_skips_damaged_record(store):
    (store.root / "ab2" / "study.json").write_text("{")
    assert [path.name for path in store.list_records()] == ["c", "ab1"]


def test_find_path_resolves_id_prefix_directory_and_latest(store):
    store.mark_latest("ab2")
    names = [None, "latest", "c", "ab1", str(store.root / "ab1")]
    assert [store.find_path(name).name for name in names] == ["ab2", "ab2", "c", "ab1", "ab1"]


def test_find_path_rejects_ambiguous_or_unknown_name(store):
    with pytest.raises(InputError, match=r"'ab'\. Choose from ab2, ab1\."):
        store.find_path("ab")
    with pytest.raises(NotFoundError, match=r"no study 'x'.*c, ab2, ab1"):
        store.find_path("x")
    with pytest.raises(NotFoundError, match=r"no study.*mioe run"):
        open_study_artifacts(store.root / "missing").find_path()


def test_lock_excludes_only_same_run_id(store):
    with (
        store.lock("c"),
        store.lock("ab1"),
        pytest.raises(InputError, match="Study c is running"),
        store.lock("c"),
    ):
        pass
    with store.lock("c") as path:
        assert path == store.root / "c"


@pytest.mark.parametrize(
    ("code", "expected_type"), [(errno.ENOSPC, InputError), (errno.EACCES, PermissionError)]
)
def test_lock_converts_only_disk_full_errors(store, code, expected_type):
    with pytest.raises(expected_type, match=os.strerror(code)), store.lock("c"):
        raise OSError(code, os.strerror(code))
