"""The log as two SQL tables. `docs/storage-format.md` describes the format."""

import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa
from sqlalchemy.schema import CreateTable

from bayesopt_kit.errors import InvalidInput, StorageError
from bayesopt_kit.storage.address import open_database
from bayesopt_kit.storage.codec import decode, encode
from bayesopt_kit.storage.database import Row
from bayesopt_kit.storage.log import Event, Storage

FORMAT = 1
DEFAULT_NAME = "default"
MAX_NAME_LENGTH = 500
CREATION_LOCK = 0x626B6974
# These need not wait for the disk: the next result takes them there.
UNSYNCED_KINDS = ("ask", "renew", "report")

_schema = sa.MetaData()
STUDIES = sa.Table(
    "bayesopt_studies",
    _schema,
    sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("name", sa.Text, nullable=False, unique=True),
)
EVENTS = sa.Table(
    "bayesopt_events",
    _schema,
    sa.Column("study", sa.BigInteger, primary_key=True),
    sa.Column("position", sa.BigInteger, primary_key=True),
    sa.Column("format", sa.Integer, nullable=False),
    sa.Column("time", sa.Double, nullable=False),
    sa.Column("event", sa.Text, nullable=False),
    sqlite_with_rowid=False,
)
STATEMENTS = {
    "create studies": CreateTable(STUDIES, if_not_exists=True),
    "create events": CreateTable(EVENTS, if_not_exists=True),
    "list studies": sa.select(STUDIES.c.name, STUDIES.c.id).order_by(STUDIES.c.name),
    "add study": STUDIES.insert(),
    "append": EVENTS.insert(),
    "read": sa.select(EVENTS.c.position, EVENTS.c.format, EVENTS.c.event)
    .where(EVENTS.c.study == sa.bindparam("study"), EVENTS.c.position >= sa.bindparam("start"))
    .order_by(EVENTS.c.position),
}


class SqlLog:
    """One study's events. With `create` false, it opens only a study that exists."""

    def __init__(self, storage: Storage, name: str | None, create: bool) -> None:
        if name is not None and not (
            isinstance(name, str) and name.isprintable() and 0 < len(name) <= MAX_NAME_LENGTH
        ):
            raise InvalidInput(f"name must be 1 to {MAX_NAME_LENGTH} printable characters")
        self._database = open_database(storage, create)
        self.label = self._database.label
        self._sql = {
            purpose: str(statement.compile(dialect=self._database.dialect))
            for purpose, statement in STATEMENTS.items()
        }
        self._unsent: list[dict[str, Any]] = []
        self._holds_result = False
        try:
            self._study = self._find_or_create(name or DEFAULT_NAME) if create else self._find(name)
        except BaseException:
            self.close()
            raise

    def read(self, start: int) -> list[Event]:
        # The last event already seen comes too, to show that the log is still the same one.
        first = max(start - 1, 0)
        rows = self._database.run(self._sql["read"], {"study": self._study, "start": first})
        if start and not rows:
            raise StorageError(f"{self.label}: the study was deleted or replaced while it was open")
        if rows and rows[-1][0] != first + len(rows) - 1:
            raise StorageError(f"{self.label} is damaged: events are missing from its log")
        new_rows = rows[start - first :]
        return self._decode(new_rows) if new_rows else []

    @contextmanager
    def locked(self) -> Iterator[None]:
        self._unsent, self._holds_result = [], False
        with self._database.transaction(self._study):
            yield
            if self._unsent:
                self._database.run(self._sql["append"], self._unsent, many=True)
            # With nothing to write, this may be a tell that repeats one whose commit is in doubt.
            self._database.commit(durable=self._holds_result or not self._unsent)

    def append(self, position: int, event: Event) -> None:
        row = {"study": self._study, "position": position, "format": FORMAT, "time": time.time()}
        self._unsent.append(row | {"event": encode(event)})
        self._holds_result |= event["kind"] not in UNSYNCED_KINDS

    def now(self) -> float:
        return self._database.now()

    def close(self) -> None:
        self._database.close()

    def _decode(self, rows: list[Row]) -> list[Event]:
        try:
            if (newest := max(row[1] for row in rows)) > FORMAT:
                raise StorageError(
                    f"{self.label}: the study uses format {newest}, which is newer than this "
                    f"release's format {FORMAT}; upgrade bayesopt-kit"
                )
            return decode([row[2] for row in rows])
        except (ValueError, TypeError, RecursionError) as error:
            raise StorageError(f"{self.label} is damaged: an event is not valid JSON") from error

    def _studies(self) -> dict[str, int]:
        if not self._database.has_table(STUDIES.name):
            return {}
        return dict(self._database.run(self._sql["list studies"]))

    def _find(self, name: str | None) -> int:
        studies = self._studies()
        if name is None and len(studies) == 1:
            (name,) = studies
        if name in studies:
            return studies[name]
        if not studies:
            raise StorageError(f"{self.label} holds no study")
        problem = "several studies" if name is None else f"no study named {name!r}"
        raise StorageError(f"{self.label} holds {problem}; give name= one of {list(studies)}")

    def _find_or_create(self, name: str) -> int:
        if name not in self._studies():
            with self._database.transaction(CREATION_LOCK):
                if not self._database.has_table(STUDIES.name):
                    self._database.run(self._sql["create studies"])
                    self._database.run(self._sql["create events"])
                if name not in self._studies():
                    # A random id, so that no handle takes a later study of this name for its own.
                    study = {"id": secrets.randbits(47), "name": name}
                    self._database.run(self._sql["add study"], study)
                self._database.commit(durable=True)
        return self._find(name)
