"""State that is a function of a log, which other processes may be appending to."""

import os
import threading
import time
import weakref
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any

from bayesopt_kit.errors import StorageError
from bayesopt_kit.storage.log import Event, Log
from bayesopt_kit.storage.signals import ctrl_c_deferred


class Replica(ABC):
    """Changes only by `_record`, inside `_writing`. With no log, events are just applied."""

    def __init__(self) -> None:
        self._log: Log | None = None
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

    def _attach(self, log: Log, events: list[Event]) -> None:
        """Become the replica of a log, given all its events so far."""
        self._log = log
        _stored.add(self)
        self._trusted = False
        self._take_in(log, events)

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
        # Python can raise Ctrl-C on its way into or out of a `with`, and so leave it open.
        with ctrl_c_deferred(), self._lock:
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
        if self._trusted:
            if events := log.read(self._position):
                self._take_in(log, events)
        elif events := log.read(0):
            self._take_in(log, events)
        else:
            raise StorageError(f"{log.label}: the study was deleted or replaced while it was open")

    def _take_in(self, log: Log, events: list[Event]) -> None:
        if not self._trusted:
            self._position = 0
            self._reset()
        self._trusted = False
        with refusing_damage(log):
            self._replay(events)
        self._position += len(events)
        self._trusted = True

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_lock"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.RLock())
        if self._log is not None:
            _stored.add(self)


@contextmanager
def refusing_damage(log: Log) -> Iterator[None]:
    """Report stored events that lack a field, or make no sense, as the fault of the storage."""
    try:
        yield
    except (LookupError, TypeError, AttributeError) as error:
        raise StorageError(
            f"{log.label} is damaged, or from a newer release: cannot follow its log ({error!r})"
        ) from error


_stored: weakref.WeakSet[Replica] = weakref.WeakSet()
_held_for_fork = threading.local()


def _before_fork() -> None:
    """A child must inherit neither a connection nor a transaction that is under way."""
    _held_for_fork.locks = ExitStack()
    for replica in list(_stored):
        _held_for_fork.locks.enter_context(replica._lock)
        if replica._log is not None and not replica._in_transaction:
            replica._log.close()


def _after_fork() -> None:
    _held_for_fork.locks.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork
    )
