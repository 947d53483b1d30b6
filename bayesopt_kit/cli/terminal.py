"""All that the command prints. Results go to standard output, and messages to standard error."""

import json
import logging
import math
import re
import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from bayesopt_kit.run.claims import logger
from bayesopt_kit.text import printable

MAX_MESSAGE = 1_000
PASSWORD = re.compile(r"(://[^/:\s]*:)\S*(?=@)|(password=)\S+", re.I)
# The library's errors give their remedies in Python.
REMEDIES = {
    r"change it with correct\(.*": "change it with --correct, or withdraw it with --retract",
    r"; use tell$": "; leave out --correct",
    r"; use retract$": "; use --retract",
    r"give name= one": "give --name one",
    r"call load\(storage\)\.update_space\(space\)": "use bayesopt-kit update",
    r"with fill=$": "with --fill NAME=VALUE",
    r"or give its encoding": "or give --encoding",
    r"give the decimal mark": "give --decimal",
    r"say which column holds it$": "give --column NAME=HEADING",
}


def say(text: object) -> None:
    """Text that the terminal's encoding lacks is escaped too."""
    encoding = sys.stdout.encoding or "utf-8"
    shown = "\n".join(printable(line, len(line)) for line in str(text).split("\n"))
    print(shown.encode(encoding, "backslashreplace").decode(encoding))


def say_json(data: object) -> None:
    """One line of strict JSON, in ASCII. NaN and the infinities become strings."""
    try:
        print(json.dumps(data, allow_nan=False))
    except ValueError:
        print(json.dumps(_strict(data)))


def complain(error: BaseException) -> None:
    message = str(error)
    if isinstance(error, OSError) and error.strerror:
        message = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    for python, remedy in REMEDIES.items():
        message = re.sub(python, remedy, message)
    logger.error("error: %s", message)


@contextmanager
def messages() -> Iterator[None]:
    """Show log records and warnings as one line each."""
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_OneLine())
    level = logger.level
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("default", category=UserWarning, module="bayesopt_kit")
            warnings.showwarning = lambda message, *_: logger.warning("warning: %s", message)
            yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


class _OneLine(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(PASSWORD.sub(r"\1\2***", record.getMessage()), MAX_MESSAGE)


def _strict(data: Any) -> Any:
    if isinstance(data, Mapping):
        return {key: _strict(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return list(map(_strict, data))
    return repr(data) if isinstance(data, float) and not math.isfinite(data) else data
