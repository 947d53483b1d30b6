"""SQLite's write-ahead log, with its traps closed. It needs Linux and a local disk.

An ask then waits for no sync, and a tell for three, where the rollback journal takes five each.
"""

import fcntl
import os
import sqlite3
import struct
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from bayesopt_kit.errors import StorageError
from bayesopt_kit.storage.database import Row
from bayesopt_kit.storage.sqlite import Sqlite

# A `struct flock` for reading, on the bytes that SQLite locks to show that a file is in use.
IN_USE = struct.pack("hhqqi", fcntl.F_RDLCK, os.SEEK_SET, 0x40000002, 510, 0)


class WriteAheadSqlite(Sqlite):
    _file: int  # Our own descriptor of the database, open as long as the connection is.

    def run(self, sql: str, values: Any = (), many: bool = False) -> list[Row]:
        if self._cursor is not None and not self._in_transaction and not self._is_in_place():
            self.close()  # SQLite would carry on with a deleted file.
        return super().run(sql, values, many)

    @contextmanager
    def transaction(self, key: int) -> Iterator[None]:
        """Writers queue in the kernel, and none gets between a commit and its checkpoint."""
        if self._cursor is None or not self._is_in_place():
            self.close()
            self.run("PRAGMA schema_version")
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX)
            with super().transaction(key):
                yield
        finally:
            if self._cursor is not None:
                fcntl.flock(self._file, fcntl.LOCK_UN)

    def commit(self, durable: bool) -> None:
        """A checkpoint syncs the log and moves it into the file, so a copy of that is complete."""
        super().commit(durable)
        if durable and not self._checkpoint():
            try:
                with self._beside("wal").open("rb") as log:
                    os.fsync(log.fileno())
            except OSError as error:
                raise StorageError(f"{self.label}: {error.strerror}") from error

    def _checkpoint(self) -> bool:
        """It can fail for a full disk, or for another program's open transaction."""
        with suppress(sqlite3.OperationalError):
            blocked, _, _ = self._cursor.execute("PRAGMA wal_checkpoint(FULL)").fetchone()
            return not blocked
        return False

    def _connect(self, cleanup: ExitStack) -> sqlite3.Connection:
        connection = super()._connect(cleanup)
        self._file = os.open(self._path, os.O_RDONLY)
        cleanup.callback(os.close, self._file)
        return connection

    def _open(self) -> Any:
        cursor = super()._open()
        self._mark_in_use()
        return cursor

    def _prepare_to_write(self) -> None:
        if self._path.stat().st_size == 0:
            self._beside("shm").unlink(missing_ok=True)  # A deleted study's, perhaps still open.
        self.run("PRAGMA journal_mode = WAL")
        self.run("PRAGMA synchronous = NORMAL")
        self._mark_in_use()

    def _mark_in_use(self) -> None:
        """Keep other processes from deleting the log when they close the study.

        SQLite's own lock for that is lost once this process closes any descriptor of the file,
        as `shutil.copy` does. A lock on our own descriptor is not.
        """
        self.run("PRAGMA schema_version")  # Reading is what opens the log.
        if self.run("PRAGMA journal_mode") == [("wal",)]:
            fcntl.fcntl(self._file, fcntl.F_OFD_SETLKW, IN_USE)

    def _is_in_place(self) -> bool:
        try:
            return os.path.samestat(os.fstat(self._file), self._path.stat())
        except OSError:
            return False
