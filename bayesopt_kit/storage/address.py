"""From what a user gives as `storage` to a database. No error here repeats a URL."""

import os
import re
import sys
from contextlib import suppress
from pathlib import Path

import psutil
from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from bayesopt_kit.errors import InvalidInput, StorageError
from bayesopt_kit.storage.database import Database
from bayesopt_kit.storage.log import Storage
from bayesopt_kit.storage.sqlite import ReadOnlySqlite, Sqlite

EXPECTED = (
    "storage must be a file's path, or a URL such as postgresql://user:password@host/database"
)
# Mistyped addresses too, which as file names would put a password on show.
ADDRESS = re.compile(r"://|^[\w+]{2,}:/|^\s*(postgres|sqlite)[\w+]*:|(^|\s)password\s*=", re.I)
LOCAL_FILE_SYSTEMS = {"btrfs", "ext3", "ext4", "f2fs", "overlay", "tmpfs", "xfs", "zfs"}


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


def _open_file(text: str, create: bool) -> Database:
    if text in ("", ":memory:") or "\0" in text:
        raise InvalidInput(f"{text!r} is not a file's path; leave storage out to work in memory")
    path = Path(os.path.realpath(os.path.expanduser(text)))
    if not os.path.isdir(path.parent):
        raise StorageError(f"{path}: its folder does not exist")
    if os.path.exists(path):
        # SQLite would take a file of one byte for an empty one, and overwrite it.
        if not path.is_file() or path.stat().st_size == 1:
            raise StorageError(f"{path} is not a study's file")
        if not (os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)):
            return ReadOnlySqlite(path, create=False)
    elif not create:
        raise StorageError(f"{path} does not exist")
    if sys.platform == "linux" and _is_on_local_disk(path):
        from bayesopt_kit.storage.sqlite_wal import WriteAheadSqlite

        return WriteAheadSqlite(path, create)
    return Sqlite(path, create)


def _is_on_local_disk(path: Path) -> bool:
    """A write-ahead log shares memory, so two machines using one would corrupt it."""
    mounts = {Path(m.mountpoint): m.fstype for m in psutil.disk_partitions(all=True)}
    nearest = next((folder for folder in path.parents if folder in mounts), None)
    # A file that is mounted by itself, as into a container, would not share the log beside it.
    return nearest is not None and path not in mounts and mounts[nearest] in LOCAL_FILE_SYSTEMS


def _parse(text: str) -> URL:
    with suppress(ArgumentError, ValueError):
        return make_url(text)
    raise InvalidInput(f"{EXPECTED}; this URL is malformed")
