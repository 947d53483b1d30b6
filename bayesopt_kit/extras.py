"""Imports of optional dependencies."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needing(requirement: str, feature: str) -> Iterator[None]:
    """Around an import: if it fails, the error gives the command that installs it."""
    try:
        yield
    except ImportError as error:
        raise ImportError(f"{feature} needs: pip install {shlex.quote(requirement)}") from error
