"""Imports of optional dependencies."""

import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version


@contextmanager
def needing(requirement: str, feature: str) -> Iterator[None]:
    """Around an import: if the package is missing, the error gives the command that installs it.

    With a requirement such as `optuna>=5`, so it does for an older release, which would import
    and then fail obscurely.
    """
    name, _, lowest = requirement.partition(">=")
    try:
        if lowest and _numbers(version(name)) < _numbers(lowest):
            raise ImportError(f"{name} {version(name)} is too old")
        yield
    except ImportError as error:
        raise ImportError(f"{feature} needs: pip install {shlex.quote(requirement)}") from error


def _numbers(release: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", release)]
