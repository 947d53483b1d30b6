"""Parameters as users declare them. `Space` checks them, since only it knows their names."""

import enum
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any


class Unset(enum.Enum):
    """Marks a missing default where `None` is a possible value."""

    UNSET = enum.auto()

    def __repr__(self) -> str:
        return "UNSET"


UNSET = Unset.UNSET
# The parameter exists only where each of these others has one of the listed values.
When = Mapping[str, Any] | None


@dataclass(frozen=True)
class Float:
    """A real number in `[low, high]`; with `step`, one of `low`, `low + step`, ..."""

    low: float
    high: float
    _: KW_ONLY
    log: bool = False
    step: float | None = None
    default: float | None = None
    when: When = None


@dataclass(frozen=True)
class Int:
    """One of the integers `low`, `low + step`, ... up to and including `high`."""

    low: int
    high: int
    _: KW_ONLY
    log: bool = False
    step: int = 1
    default: int | None = None
    when: When = None


@dataclass(frozen=True)
class _Listed:
    values: Iterable[Any]
    _: KW_ONLY
    default: Any = UNSET
    when: When = None


class Ordinal(_Listed):
    """One of `values`, where neighbours in the list behave alike."""


class Choice(_Listed):
    """One of `values`, which have no order."""


Parameter = Float | Int | Ordinal | Choice
