"""Files that are written whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from bayesopt_kit.errors import InvalidInput

SQLITE_HEADER = b"SQLite format 3\0"
SQLITE_COMPANIONS = ("wal", "shm", "journal")


@contextmanager
def replacing(path: str | os.PathLike[str], encoding: str = "utf-8") -> Iterator[TextIO]:
    """A text file that takes the place of `path` once the block has ended without an error.

    Line ends are written as given. A link is followed, and a study's file is refused.
    """
    path = os.path.expanduser(path)
    target = Path(os.path.realpath(path))
    if os.path.exists(path) and not os.path.isfile(path):
        raise InvalidInput(f"cannot write {path}: it is not a plain file")
    _check(target)
    draft = target.with_name(f".bayesopt-{secrets.token_hex(6)}.tmp")
    try:
        with open(draft, "x", encoding=encoding, errors="backslashreplace", newline="") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except OSError as error:
        if error.filename == str(draft):
            error.filename = str(target)
        raise
    finally:
        draft.unlink(missing_ok=True)


def _check(target: Path) -> None:
    if not target.parent.is_dir():
        raise InvalidInput(f"cannot write {target}: its folder does not exist")
    if target.exists() and not os.access(target, os.W_OK):
        raise InvalidInput(f"cannot write {target}: it is read-only")
    stem, _, suffix = str(target).rpartition("-")
    if _is_database(target) or (suffix in SQLITE_COMPANIONS and _is_database(Path(stem))):
        raise InvalidInput(f"{target} is a study or another database, and is not overwritten")


def _is_database(path: Path) -> bool:
    if not path.is_file():
        return False
    with open(path, "rb") as file:
        return file.read(len(SQLITE_HEADER)) == SQLITE_HEADER
