"""A study in a local file.

It uses SQLite's rollback journal, not its write-ahead log. The file alone then holds every
commit, can be read from a read-only folder, and has no locks to lose between transactions.
"""

import sqlite3
import time
from pathlib import Path
from typing import Any

from sqlalchemy.dialects import sqlite

from bayesopt_kit.errors import StorageError
from bayesopt_kit.storage.database import Database

# SQLite waits ever longer between tries for a lock, which starves whoever came first, and is
# deaf to Ctrl-C meanwhile. So it gets only a short wait, many times over.
BUSY_SECONDS = 0.05
BUSY_ATTEMPTS = 12_000


class Sqlite(Database):
    dialect = sqlite.dialect(paramstyle="named")
    driver_error = sqlite3.Error

    def __init__(self, path: str, create: bool) -> None:
        self._path = Path(path).expanduser().resolve()
        self.label = str(self._path)
        if self._path.is_dir():
            raise StorageError(f"{self.label} is a folder; name a file in it")
        if not self._path.parent.is_dir():
            raise StorageError(f"{self.label}: its folder does not exist")
        if not (create or self._path.exists()):
            raise StorageError(f"{self.label} does not exist")
        # SQLite would take a file of one byte for an empty one, and overwrite it.
        if self._path.exists() and self._path.stat().st_size == 1:
            raise StorageError(f"{self.label} is not a study")
        self._may_create = create

    def has_table(self, name: str) -> bool:
        tables = self.run("SELECT name FROM sqlite_master")
        if tables and (name,) not in tables:
            raise StorageError(f"{self.label} is not a study, but another program's database")
        return bool(tables)

    def now(self) -> float:
        return time.time()

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            f"{self._path.as_uri()}?mode={'rwc' if self._may_create else 'rw'}",
            uri=True,
            timeout=BUSY_SECONDS,
            isolation_level=None,
            check_same_thread=False,
        )
        self._may_create = False  # A file that vanishes later must not come back empty.
        self._tuned = False
        return connection

    def _begin(self, key: int) -> None:
        if self._cursor is None or not self._tuned:
            self.run("PRAGMA synchronous = FULL")
            self.run("PRAGMA journal_mode = PERSIST")
            self._tuned = True
        self.run("BEGIN IMMEDIATE")

    def _should_retry(self, error: Any, attempt: int) -> bool:
        return _code(error) == "SQLITE_BUSY" and attempt < BUSY_ATTEMPTS

    def _explain(self, error: Any) -> str:
        if _code(error) == "SQLITE_NOTADB":
            return "the file is not a study"
        if _code(error) == "SQLITE_READONLY_DBMOVED":
            return "the file was moved or deleted while the study was open"
        if _code(error) == "SQLITE_IOERR_WRITE":
            return "the file cannot be written; the disk or a quota may be full"
        return str(error)


def _code(error: sqlite3.Error) -> str | None:
    return getattr(error, "sqlite_errorname", None)
