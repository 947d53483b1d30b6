"""From what a user gives as `storage` to a database. No error here repeats a URL."""

import os
import re
from contextlib import suppress

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from bayesopt_kit.errors import InvalidInput, StorageError
from bayesopt_kit.storage.database import Database
from bayesopt_kit.storage.log import Storage
from bayesopt_kit.storage.sqlite import Sqlite

EXPECTED = (
    "storage must be a file's path, or a URL such as postgresql://user:password@host/database"
)
# Mistyped addresses too, which as file names would put a password on show.
ADDRESS = re.compile(r"://|^\s*(postgres(ql)?|sqlite)(\+\w+)?:|(^|\s)password\s*=", re.I)


def open_database(storage: Storage, create: bool) -> Database:
    text = os.fspath(storage) if isinstance(storage, os.PathLike) else storage
    if not isinstance(text, str):
        raise InvalidInput(f"{EXPECTED}; got a {type(storage).__name__}")
    if not ADDRESS.search(text):
        return _open_file(text, create)
    url = _parse(text)
    backend = url.get_backend_name().lower()
    if backend == "sqlite" and not (url.host or url.query):
        return _open_file(url.database or "", create)
    if backend not in ("postgresql", "postgres"):
        raise InvalidInput(f"{EXPECTED}; this {backend} URL is not supported")
    if text.count("@") > 1:
        raise InvalidInput("write any @ in the storage URL's user name or password as %40")
    from bayesopt_kit.storage.postgresql import Postgresql  # Its driver is optional.

    return Postgresql(url)


def _open_file(path: str, create: bool) -> Database:
    if path in ("", ":memory:") or "\0" in path:
        raise InvalidInput(f"{path!r} is not a file's path; leave storage out to work in memory")
    try:
        return Sqlite(path, create)
    except OSError as error:
        raise StorageError(f"{path}: {error.strerror}") from error


def _parse(text: str) -> URL:
    with suppress(ArgumentError, ValueError):
        return make_url(text)
    raise InvalidInput(f"{EXPECTED}; this URL is malformed")
