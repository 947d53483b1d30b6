"""Writing a study to a file in one step."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

from bayesopt_kit.errors import InvalidInput, StorageError
from bayesopt_kit.storage import Event, open_log


def write_study(path: str | os.PathLike[str], events: list[Event], overwrite: bool) -> None:
    """The file is whole or as it was, whatever happens meanwhile."""
    if not isinstance(path, str | os.PathLike) or "://" in os.fspath(path):
        raise InvalidInput("save takes a file's path; for a database server, use storage=")
    target = Path(path).expanduser().resolve()
    if target.exists() and not overwrite:
        raise StorageError(f"{target} exists; to replace it, pass overwrite=True")
    # SQLite would apply the old file's write-ahead log to the new one.
    if Path(f"{target}-wal").exists():
        raise StorageError(f"{target} is open, or was not closed; save to another path")
    try:
        with TemporaryDirectory(dir=target.parent) as folder:
            draft = Path(folder, "study.db")
            log = open_log(draft, None)
            try:
                with log.locked():
                    for position, event in enumerate(events):
                        log.append(position, event)
            finally:
                log.close()
            Path(f"{target}-journal").unlink(missing_ok=True)
            draft.replace(target)
    except OSError as error:
        raise StorageError(f"{target} cannot be written: {error.strerror}") from error
