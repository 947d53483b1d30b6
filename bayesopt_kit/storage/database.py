"""One connection to a database, which is opened on demand and dropped after any error."""

import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, ClassVar

from sqlalchemy import Dialect

from bayesopt_kit.errors import StorageError

Row = tuple[Any, ...]


class Database(ABC):
    """A subclass supplies what differs between SQLite and PostgreSQL.

    Statements come here compiled, and run on the driver's own cursor: SQLAlchemy's execution
    layer would take as long as the disk does.
    """

    dialect: ClassVar[Dialect]
    driver_errors: ClassVar[tuple[type[Exception], ...]]
    label: str  # Names the database in messages, without any password.

    _cursor: Any = None
    _disconnect: Callable[[], object] | None = None
    _in_transaction = False

    @abstractmethod
    def _connect(self, cleanup: ExitStack) -> Any:
        """A driver's connection in autocommit mode, which `cleanup` will close."""

    @abstractmethod
    def _begin(self, key: int) -> None:
        """Start a transaction, once no other has one with this key."""

    @abstractmethod
    def _should_retry(self, error: Any, attempt: int) -> bool:
        """Whether a statement that failed may be run again."""

    @abstractmethod
    def has_table(self, name: str) -> bool: ...

    @abstractmethod
    def now(self) -> float:
        """Seconds since the epoch, by a clock that all writers share."""

    def run(self, sql: str, values: Any = (), many: bool = False) -> list[Row]:
        attempt = 0
        while True:
            try:
                cursor = self._cursor or self._open()
                (cursor.executemany if many else cursor.execute)(sql, values)
                return cursor.fetchall() if cursor.description else []
            except self.driver_errors as error:
                attempt += 1
                if not self._should_retry(error, attempt):
                    self.close()
                    # The driver's own error may quote a password.
                    raise StorageError(f"{self.label}: {self._explain(error)}") from None

    @contextmanager
    def transaction(self, key: int) -> Iterator[None]:
        """Keep out other transactions with this key. The block must end with `commit`."""
        try:
            self._begin(key)
            self._in_transaction = True
            yield
        except BaseException:
            self.close()  # Rolls back, whatever state the connection was left in.
            raise
        finally:
            self._in_transaction = False

    def commit(self, durable: bool) -> None:
        """A commit that is not `durable` survives a crash, but need not survive a power cut."""
        self.run("COMMIT")

    def close(self) -> None:
        self._cursor = None
        if self._disconnect is not None:
            self._disconnect()

    def _open(self) -> Any:
        if self._in_transaction:
            raise StorageError(f"{self.label}: the connection was lost during a write")
        cleanup = ExitStack()
        self._disconnect = weakref.finalize(self, cleanup.close)
        self._cursor = self._connect(cleanup).cursor()
        return self._cursor

    def _explain(self, error: Any) -> str:
        return str(error)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_cursor": None, "_disconnect": None, "_in_transaction": False}
