"""Other libraries list values without saying whether their order matters."""

from collections.abc import Iterable
from numbers import Real
from typing import Any

from bayesopt_kit.space import Choice, Ordinal
from bayesopt_kit.space.axes import ListAxis, plain


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and value == value


def distinct(values: Iterable[Any]) -> list[Any]:
    return list({ListAxis.key(value): value for value in map(plain, values)}.values())


def listed(values: Iterable[Any]) -> Ordinal | Choice:
    """Numbers are taken to behave like their neighbours in size. Repeats count once."""
    values = distinct(values)
    return Ordinal(sorted(values)) if all(map(is_number, values)) else Choice(values)
