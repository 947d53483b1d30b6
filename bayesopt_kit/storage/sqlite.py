"""A study in a file, with SQLite's rollback journal, which works wherever file locks do."""

import os
import sqlite3
import time
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from sqlalchemy.dialects import sqlite

from bayesopt_kit.errors import StorageError
from bayesopt_kit.storage.database import Database, Row

# SQLite waits ever longer between tries for a lock, which starves whoever came first, and is
# deaf to Ctrl-C meanwhile. So it gets only a short wait, many times over.
BUSY_SECONDS = 0.05
BUSY_ATTEMPTS = 12_000

EXPLANATIONS = {
    "SQLITE_NOTADB": "the file is not a study",
    "SQLITE_CORRUPT": "the file is damaged",
    "SQLITE_READONLY": "the file or its folder is read-only",
    "SQLITE_CANTOPEN": "the file cannot be opened; it may have been deleted, or access denied",
    "SQLITE_READONLY_DBMOVED": "the file was moved or deleted while the study was open",
    "SQLITE_IOERR_WRITE": "the file cannot be written; the disk or a quota may be full",
    "SQLITE_IOERR_SHMSIZE": "the file cannot be opened; the disk or a quota may be full",
}


class Sqlite(Database):
    dialect = sqlite.dialect(paramstyle="named")
    driver_errors = (sqlite3.Error, OSError)

    def __init__(self, path: Path, create: bool) -> None:
        self._path = path
        self._may_create = create
        self.label = str(path)

    def has_table(self, name: str) -> bool:
        tables = self.run("SELECT name FROM sqlite_master")
        if tables and (name,) not in tables:
            self._close_without_checkpoint()
            raise StorageError(f"{self.label} is not a study, but another program's database")
        return bool(tables)

    def now(self) -> float:
        return time.time()

    def _connect(self, cleanup: ExitStack) -> sqlite3.Connection:
        connection = sqlite3.connect(
            f"{self._path.as_uri()}?{self._mode()}",
            uri=True,
            timeout=BUSY_SECONDS,
            isolation_level=None,
            check_same_thread=False,
        )
        self._may_create = False  # A file that vanishes later must not come back empty.
        self._ready_to_write = False
        return cleanup.enter_context(closing(connection))

    def _mode(self) -> str:
        return "mode=rwc" if self._may_create else "mode=rw"

    def _begin(self, key: int) -> None:
        if self._cursor is None or not self._ready_to_write:
            self._prepare_to_write()
            self._ready_to_write = True
        self.run("BEGIN IMMEDIATE")

    def _prepare_to_write(self) -> None:
        self.run("PRAGMA journal_mode = DELETE")
        self.run("PRAGMA synchronous = EXTRA")

    def _should_retry(self, error: Any, attempt: int) -> bool:
        return _code(error).startswith("SQLITE_BUSY") and attempt < BUSY_ATTEMPTS

    def _explain(self, error: Any) -> str:
        return EXPLANATIONS.get(_code(error), str(error))

    def _close_without_checkpoint(self) -> None:
        """The last connection to close moves a write-ahead log into the file, if it may write."""
        if self._beside("wal").exists() and self._beside("wal").stat().st_size:
            with closing(sqlite3.connect(f"{self._path.as_uri()}?mode=ro", uri=True)) as reader:
                reader.execute("PRAGMA schema_version").fetchall()
                self.close()

    def _beside(self, suffix: str) -> Path:
        return Path(f"{self._path}-{suffix}")


class ReadOnlySqlite(Sqlite):
    """Leaves the file as it is, and makes none beside it."""

    def run(self, sql: str, values: Any = (), many: bool = False) -> list[Row]:
        with closing(self):  # An immutable connection would not see what its owner writes later.
            return super().run(sql, values, many)

    def _mode(self) -> str:
        in_use = any(os.path.exists(self._beside(suffix)) for suffix in ("wal", "journal"))
        return "mode=ro" if in_use else "mode=ro&immutable=1"

    def _begin(self, key: int) -> None:
        raise StorageError(f"{self.label}: {EXPLANATIONS['SQLITE_READONLY']}")


def _code(error: Exception) -> str:
    return getattr(error, "sqlite_errorname", "")
