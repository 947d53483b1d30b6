"""Checks of users' input, made once at the public boundary."""

import math
import numbers
import reprlib
from collections.abc import Collection
from decimal import Decimal
from typing import Any

from bayesopt_kit.errors import InvalidInput


def as_number(value: Any, what: str) -> int | float:
    """A plain number from a Python, NumPy or torch scalar. Text is refused."""
    if type(value) is float:  # The checks below would be a third of a large import.
        return value
    try:
        scalar = value.item() if hasattr(value, "item") else value
        if isinstance(scalar, numbers.Real | Decimal):
            rounded = float(scalar)  # Also rejects integers past the range of floats.
            return int(scalar) if isinstance(scalar, numbers.Integral) else rounded
    except (ValueError, RuntimeError, OverflowError):
        pass
    raise InvalidInput(
        f"{what} must be a single number, got {reprlib.repr(value)} ({type(value).__name__})"
    )


def as_finite(value: Any, what: str, minimum: float = -math.inf) -> float:
    number = float(as_number(value, what))
    if not math.isfinite(number):
        raise InvalidInput(f"{what} must be finite, got {number}")
    if number < minimum:
        raise InvalidInput(f"{what} must be at least {minimum}, got {number}")
    return number


def as_positive(value: Any, what: str) -> float:
    number = as_finite(value, what)
    if number <= 0:
        raise InvalidInput(f"{what} must be positive, got {number}")
    return number


def as_integer(value: Any, what: str, minimum: float = -math.inf) -> int:
    number = as_number(value, what)
    if isinstance(value, bool) or number % 1 != 0:
        raise InvalidInput(f"{what} must be a whole number, got {value!r}")
    if number < minimum:
        raise InvalidInput(f"{what} must be at least {minimum}, got {number}")
    return int(number)


def check_option(value: Any, what: str, options: Collection[str]) -> None:
    if not (isinstance(value, str) and value in options):
        raise InvalidInput(f"{what} must be one of {', '.join(map(repr, options))}; got {value!r}")
