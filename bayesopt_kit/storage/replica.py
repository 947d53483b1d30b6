"""State that is a function of a log, which other processes may be appending to."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from bayesopt_kit.storage.log import Event, Log


class Replica(ABC):
    """Changes only by `_record`, inside `_writing`. With no log, events are just applied."""

    def __init__(self, log: Log | None) -> None:
        self._log = log
        self._lock = threading.RLock()
        self._position = 0
        # False while the state may hold events that the log does not, or half of one.
        self._trusted = True
        self._in_transaction = False
        self._reset()

    @abstractmethod
    def _reset(self) -> None:
        """Return to the state of an empty log."""

    @abstractmethod
    def _apply(self, event: Event) -> None: ...

    @abstractmethod
    def _replay(self, events: list[Event]) -> None:
        """Apply events that were read from the log."""

    def _reading(self) -> AbstractContextManager[object]:
        """Hold the state still, up to date with the log."""
        if self._log is not None:
            with self._lock:
                if not self._in_transaction:
                    self._catch_up(self._log)
        return self._lock

    def _writing(self) -> AbstractContextManager[object]:
        """As `_reading`, and no other writer gets in before the block ends. It may be nested."""
        return self._lock if self._log is None else self._transaction(self._log)

    def _record(self, event: Event) -> None:
        if self._log is not None:
            self._trusted = False
            self._log.append(self._position, event)
            self._position += 1
        self._apply(event)

    def _now(self) -> float:
        return time.time() if self._log is None else self._log.now()

    @contextmanager
    def _transaction(self, log: Log) -> Iterator[None]:
        with self._lock:
            if self._in_transaction:
                yield
                return
            try:
                self._in_transaction = True
                with log.locked():
                    self._catch_up(log)
                    yield
                self._trusted = True
            finally:
                self._in_transaction = False

    def _catch_up(self, log: Log) -> None:
        start = self._position if self._trusted else 0
        events = log.read(start)
        if not self._trusted:
            self._reset()
        self._trusted = False
        if events:
            self._replay(events)
        self._position = start + len(events)
        self._trusted = True

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_lock"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.RLock())
