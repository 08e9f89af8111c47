"""Atomic file and directory writes: write to a hidden temporary path, then rename it to the target."""

import glob
import os
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

_SUFFIX_LENGTH = 8
_SUFFIX_PATTERN = "[0-9a-f]" * _SUFFIX_LENGTH


@contextmanager
def write_file_atomically(target: Path, *, fsync: bool = True) -> Iterator[Path]:
    """Yield a temporary path to write, and rename it to `target` if the block succeeds.

    With `fsync=False`, a power failure can leave `target` truncated. Use it only for caches that validate on read.
    """
    with reserve_temporary_path(target) as temporary_path:
        yield temporary_path
        if fsync:
            _fsync_file(temporary_path)
        temporary_path.replace(target)


@contextmanager
def write_directory_atomically(target: Path, *, replace: bool = False) -> Iterator[Path]:
    """Yield an empty temporary directory, and rename it to `target` if the block succeeds.

    `target` must be absent or empty unless `replace` is true. A caller that replaces only some directories
    should check `target` in the last statement of the block.
    """
    target = target.resolve()
    with create_temporary_directory(target) as temporary_directory:
        yield temporary_directory
        commit_directory(temporary_directory, target, replace=replace)
    if replace:
        for backup_directory in _iter_abandoned_directories(target, ".old"):
            _remove_path(backup_directory)


@contextmanager
def create_temporary_directory(target: Path) -> Iterator[Path]:
    """Yield an empty temporary directory for `target`, after deleting those that killed writers left.

    The directory is locked while the block runs, which tells other processes that it is in use.
    """
    remove_abandoned_directories(target)
    while True:
        with reserve_temporary_path(target) as temporary_directory:
            temporary_directory.mkdir()
            with _lock_directory(temporary_directory, wait=True):
                if temporary_directory.exists():  # Another writer can delete it before it is locked.
                    yield temporary_directory
                    return


def remove_abandoned_directories(target: Path) -> None:
    """Delete the temporary directories of `target` that no running process is writing."""
    for directory in _iter_abandoned_directories(target):
        _remove_path(directory)


def recover_directory(target: Path, is_complete: Callable[[Path], bool]) -> None:
    """Restore `target` if a process was killed while replacing it, between the renames of `commit_directory`.

    `is_complete` rejects a backup that was being deleted when its process was killed.
    """
    for backup_directory in filter(is_complete, _iter_abandoned_directories(target, ".old")):
        with suppress(OSError):  # The rename fails unless `target` is absent or empty.
            backup_directory.rename(target)


def _iter_abandoned_directories(target: Path, extension: str = "") -> Iterator[Path]:
    """Yield the directories `.<name>.<hex><extension>` of `target` whose writer has exited, newest first."""
    modification_times = {}
    for path in target.parent.glob(f".{glob.escape(target.name)}.{_SUFFIX_PATTERN}{extension}"):
        with suppress(FileNotFoundError):
            modification_times[path] = path.lstat().st_mtime_ns
    for path in sorted(modification_times, key=modification_times.__getitem__, reverse=True):
        temporary_directory = path.with_name(path.name.removesuffix(extension))
        # A suffix of digits may be the date of a user's backup.
        if path.is_dir() and not path.is_symlink() and not temporary_directory.suffix[1:].isdigit():
            with _lock_directory(temporary_directory, wait=False) as is_locked:
                if is_locked or not temporary_directory.exists():
                    yield path


@contextmanager
def _lock_directory(directory: Path, wait: bool) -> Iterator[bool]:
    """Yield whether `directory` was locked. The kernel releases the lock if the process is killed."""
    with ExitStack() as stack:
        is_locked = False
        with suppress(OSError):  # It is locked or gone, or the file system has no directory locks.
            descriptor = os.open(directory, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            import fcntl  # Windows lacks this module, and fails to open the directory above.

            fcntl.flock(descriptor, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
            is_locked = True
        yield is_locked


@contextmanager
def reserve_temporary_path(target: Path) -> Iterator[Path]:
    """Yield an unused path `.<name>.<hex>` in the directory of `target`, and delete it on exit."""
    target.parent.mkdir(parents=True, exist_ok=True)
    suffix = secrets.choice("abcdef") + secrets.token_hex(_SUFFIX_LENGTH)[: _SUFFIX_LENGTH - 1]
    temporary_path = target.with_name(f".{target.name}.{suffix}")
    try:
        yield temporary_path
    finally:
        _remove_path(temporary_path)


def commit_directory(source: Path, target: Path, *, replace: bool = False) -> None:
    """Flush the files in `source` and rename it to `target`, which must be absent or empty unless `replace`.

    A replaced directory is renamed to `<source>.old` and deleted only after `source` has been renamed. It is
    restored on an exception, and survives under that name if the process is killed between the two renames.
    """
    for path in filter(Path.is_file, source.rglob("*")):
        _fsync_file(path)
    if not (replace and target.is_dir()):
        if target.is_dir():
            target.rmdir()
        source.rename(target)
        return
    backup_directory = source.with_name(f"{source.name}.old")
    try:
        target.rename(backup_directory)
        source.rename(target)
    finally:
        if backup_directory.exists() and not target.exists():
            backup_directory.rename(target)
        _remove_path(backup_directory)


def remove_temporary_files(directory: Path, prefix: str = "") -> None:
    """Delete the temporary paths that killed writers left in `directory`, for targets named `prefix*`.

    No writer of those targets may be running.
    """
    for path in directory.glob(f".{glob.escape(prefix)}*.{_SUFFIX_PATTERN}"):
        _remove_path(path)


def _fsync_file(path: Path) -> None:
    """Flush `path` to disk, so that a power failure after the rename cannot leave an empty file."""
    with path.open("ab") as file:
        os.fsync(file.fileno())


def _remove_path(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)
