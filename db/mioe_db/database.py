"""Connections and transactions on the workspace's DuckDB file, which is locked only during an operation."""

import os
import random
import shutil
import tempfile
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from weakref import WeakValueDictionary, finalize

import duckdb

from mioe_db import schema_version
from mioe_db.sql import Connection, DatabaseError, quote_literal

LOCK_TIMEOUT_SECONDS = 30.0

_RESOURCE_ERRORS = (
    duckdb.IOException,
    duckdb.TransactionException,
    duckdb.OutOfMemoryException,
    duckdb.FatalException,
)


class _ThreadState(threading.local):
    connection: Connection | None = None
    in_transaction = False


class Database:
    """A database file that is attached to one in-memory instance per operation, because instance startup is slow."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.wal_path = Path(f"{path}.wal")
        self._read_only_original: Path | None = None
        # DuckDB creates the spill directory when it needs one, and deletes it.
        spill_directory = path.parent / ".spill"
        if not os.access(path.parent, os.W_OK):
            spill_directory = Path(tempfile.gettempdir()) / f"mioe-spill-{uuid.uuid4().hex}"
        self._instance = duckdb.connect(
            config={"autoinstall_known_extensions": False, "temp_directory": str(spill_directory)}
        )
        self._instance.execute("SET enable_progress_bar = false")
        self._connection_count = 0
        self._attach_lock = threading.Lock()
        self._write_lock = threading.Lock()
        self._thread_state = _ThreadState()

    @property
    def is_read_only(self) -> bool:
        """Whether writes are rejected. A write needs the file, and its directory for the write-ahead log."""
        return self._read_only_original is not None or not (
            os.access(self.path, os.W_OK) and os.access(self.path.parent, os.W_OK)
        )

    @contextmanager
    def create_file(self) -> Iterator[None]:
        """Create the file with an empty `migrations` table, for the block to fill.

        On success the file is complete without a write-ahead log, so it can be renamed.
        """
        try:
            self._instance.execute(f"""
                ATTACH {quote_literal(self.path)} AS workspace;
                CREATE TABLE workspace.migrations (version INTEGER PRIMARY KEY, name VARCHAR NOT NULL);
                DETACH workspace""")
            yield
            if self.wal_path.exists():
                raise duckdb.IOException("The write-ahead log could not be merged into the database file.")
        except (*_RESOURCE_ERRORS, DatabaseError) as error:
            if not isinstance(cause := error.__cause__ or error, _RESOURCE_ERRORS):
                raise
            raise DatabaseError(
                f"No workspace was created in {self.path.parent}. Check the free disk space and the directory's "
                f"permissions, and retry.\n{cause}"
            ) from error
        finally:
            self.wal_path.unlink(missing_ok=True)

    @contextmanager
    def create_temporary_copy(self) -> Iterator[Database]:
        """Yield a copy that is writable only in the block. Its file is deleted with the returned object."""
        directory = Path(tempfile.mkdtemp(prefix="mioe-"))
        copy = Database(path := directory / self.path.name)
        finalize(copy, shutil.rmtree, directory, ignore_errors=True)
        with self.connect() as connection:
            connection.execute(f"ATTACH {quote_literal(path)} AS temporary_copy (READ_WRITE)")
            try:
                connection.execute("COPY FROM DATABASE workspace TO temporary_copy")
            finally:
                connection.execute("DETACH temporary_copy")
        yield copy
        copy._read_only_original = self.path

    def _create_read_only_error(self) -> DatabaseError:
        return DatabaseError(
            f"{self._read_only_original or self.path} is read-only, so it can be listed and exported but not "
            "changed. Make the file and its directory writable, or copy the workspace."
        )

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        """Yield a connection while holding the file lock. Nested calls in one thread share the connection."""
        if self._thread_state.connection is not None:
            yield self._thread_state.connection
            return
        with self._open_cursor() as connection:
            self._thread_state.connection = connection
            try:
                yield connection
            finally:
                self._thread_state.connection = None

    @contextmanager
    def open_transaction(self, read_only: bool = False) -> Iterator[Connection]:
        """Yield a connection in a transaction. A nested call joins the enclosing transaction.

        A `read_only` transaction reads a consistent snapshot and does not block writes from other threads.
        """
        with self.connect() as connection:
            if not read_only and self.is_read_only:
                raise self._create_read_only_error()
            if self._thread_state.in_transaction:
                yield connection
                return
            with nullcontext() if read_only else self._write_lock:
                connection.begin()
                self._thread_state.in_transaction = True
                try:
                    yield connection
                except BaseException:
                    connection.rollback()
                    raise
                else:
                    connection.commit()
                finally:
                    self._thread_state.in_transaction = False

    @contextmanager
    def _open_cursor(self) -> Iterator[Connection]:
        with self._attach_lock:
            if self._connection_count == 0:
                self._attach_file()
            self._connection_count += 1
            connection = self._instance.cursor()
        try:
            connection.execute("USE workspace")
            yield connection
        except duckdb.InvalidInputException as error:
            if "read-only mode" in str(error):
                raise self._create_read_only_error() from error
            raise
        except _RESOURCE_ERRORS as error:
            raise DatabaseError(
                f"{self.path} was not modified. Check the free disk space and memory, and retry.\n{error}"
            ) from error
        finally:
            connection.close()
            with self._attach_lock:
                self._connection_count -= 1
                if self._connection_count == 0:
                    # A full disk fails the checkpoint, but the write-ahead log retains every commit.
                    with suppress(duckdb.IOException):
                        self._instance.execute("DETACH workspace")

    def _attach_file(self) -> None:
        """Attach the file and check its version, which a newer mioe process may have changed since the last call."""
        if self.is_read_only:
            self._attach_and_check_version("READ_ONLY")
            return
        # READ_WRITE would replay a crashed process's write-ahead log into a file that may then be rejected.
        if self.wal_path.exists():
            self._attach_and_check_version("READ_ONLY")
            self._instance.execute("DETACH workspace")
        self._attach_and_check_version("READ_WRITE")

    def _attach_and_check_version(self, mode: str) -> None:
        self._attach_with_retry(mode)
        try:
            schema_version.read_applied_versions(self._instance, self.path)
        except BaseException:
            self._instance.execute("DETACH workspace")
            raise

    def _attach_with_retry(self, mode: str) -> None:
        deadline = time.monotonic() + LOCK_TIMEOUT_SECONDS
        while True:
            if not self.path.is_file():
                raise DatabaseError(f"{self.path} does not exist. Restore it, or run `mioe init`.")
            try:
                self._instance.execute(
                    f"ATTACH {quote_literal(self.path)} AS workspace (TYPE duckdb, {mode})"
                )
                return
            except duckdb.Error as error:
                if not any(marker in str(error) for marker in ("Could not set lock", "already open in")):
                    raise DatabaseError(
                        f"{self.path} cannot be opened. Restore a copy, or upgrade mioe if a newer one "
                        f"wrote it.\n{error}"
                    ) from error
                if time.monotonic() > deadline:
                    raise DatabaseError(
                        f"{self.path} is in use by another process (lock timeout: {LOCK_TIMEOUT_SECONDS:g} s). "
                        f"Retry when that process has finished.\n{error}"
                    ) from error
            time.sleep(random.uniform(0.002, 0.02))


_databases: WeakValueDictionary[Path, Database] = WeakValueDictionary()
_databases_lock = threading.Lock()


def validate_path(path: Path) -> Path:
    """Resolve `path`, rejecting "?": DuckDB parses it as a URL query and would misplace the write-ahead log."""
    if "?" in str(path := path.resolve()):
        raise DatabaseError(f"The workspace path {path} contains a question mark. Rename the directory.")
    return path


def open_database(path: Path) -> Database:
    """Return the process's single `Database` for `path`. A file lock does not exclude its own process."""
    path = validate_path(path)
    with _databases_lock:
        database = _databases.get(path)
        if database is None:
            database = _databases[path] = Database(path)
        return database
