"""What a study needs of its storage."""

import os
from contextlib import AbstractContextManager
from typing import Any, Protocol

Event = dict[str, Any]
Storage = str | os.PathLike[str]


class Log(Protocol):
    """One study's events, numbered from 0 without gaps."""

    label: str  # Says where it is, for messages.

    def read(self, start: int) -> list[Event]:
        """The events from `start` on. Sequences come back as tuples."""

    def locked(self) -> AbstractContextManager[object]:
        """Keep other writers out. Appends inside become durable together, or not at all."""

    def append(self, position: int, event: Event) -> None: ...

    def now(self) -> float:
        """Seconds since the epoch, by a clock that all writers share."""

    def close(self) -> None:
        """Let go of the connection. A later call opens another."""


def open_log(storage: Storage, name: str | None, create: bool = True) -> Log:
    # SQLAlchemy takes longer to import than all the rest.
    from bayesopt_kit.storage.sql import SqlLog

    return SqlLog(storage, name, create)
