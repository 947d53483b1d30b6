"""A checked parameter, and the map between its values and positions in [0, 1].

A discrete axis is cut into one cell per value, so a uniform position gives a fair draw.
"""

import math
import reprlib
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Set
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayesopt_kit.checks import as_finite, as_integer, as_positive
from bayesopt_kit.errors import InvalidInput
from bayesopt_kit.space.parameters import UNSET, Choice, Float, Int, Ordinal

Array = NDArray[np.float64]
Indices = NDArray[np.intp]

NUMBERS = (int, float)
MAX_VALUES = 100_000
# Arithmetic such as 0.1 * 3 misses a grid value by far less than this share of a step.
STEP_TOLERANCE = 1e-9


class Axis(ABC):
    size: float  # The number of values: an int, or inf.
    default: Any = UNSET
    ordered = True

    def __init__(self, name: str) -> None:
        self.name = name
        self.label = f"parameter {name!r}"

    @abstractmethod
    def value_at(self, position: float) -> Any: ...

    @abstractmethod
    def position(self, value: Any) -> float:
        """Lies beyond [0, 1] for a value out of bounds, and is NaN for one with no place."""

    @abstractmethod
    def snap(self, positions: Array) -> Array:
        """Move each position to that of its value."""

    @abstractmethod
    def nth(self, index: int) -> Any:
        """A finite axis's values, counted from 0."""

    @abstractmethod
    def coerce(self, value: Any) -> Any:
        """A user's value as the declared type. It may be out of bounds."""

    @abstractmethod
    def contains(self, value: Any) -> bool: ...

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """The declaration's type and arguments, without the default."""

    def key(self, value: Any) -> Hashable:
        return value

    def _set_default(self, default: Any) -> None:
        self.default = self.coerce(default)
        if not self.contains(self.default):
            raise InvalidInput(f"{self.label}: the default {default!r} is not one of its values")


class RangeAxis(Axis):
    """A `Float` or an `Int`."""

    def __init__(self, name: str, declared: Float | Int) -> None:
        super().__init__(name)
        self.integer = isinstance(declared, Int)
        number = as_integer if self.integer else as_finite
        self.low: Any = number(declared.low, f"{self.label}: low")
        self.high: Any = number(declared.high, f"{self.label}: high")
        self.log = bool(declared.log)
        if self.low > self.high:
            raise InvalidInput(f"{self.label}: low ({self.low}) is above high ({self.high})")
        if self.log and self.low <= 0:
            raise InvalidInput(f"{self.label}: a log scale needs low > 0, got {self.low}")

        self.step: float | None = None
        self.size = 1 if self.low == self.high else math.inf
        start, end = self.low, self.high
        if self.integer or declared.step is not None:
            step = 1 if declared.step is None else declared.step
            as_positive(step, f"{self.label}: step")
            self.step = number(step, f"{self.label}: step")
            self._lay_grid()
            start, end = self.low - self.step / 2, self.top + self.step / 2
            if self.log:
                start = max(start, self.low / 2)
        self._start, self._end = (math.log10(start), math.log10(end)) if self.log else (start, end)
        if declared.default is not None:
            self._set_default(declared.default)

    def _lay_grid(self) -> None:
        """Count in the decimals that the user typed, so that three steps of 0.3 make 0.9."""
        low, high, step = (Fraction(repr(x)) for x in (self.low, self.high, self.step))
        steps = (high - low) / step
        if not self.integer and round(steps) and abs(steps - round(steps)) < STEP_TOLERANCE:
            steps = Fraction(round(steps))
            step = (high - low) / steps
        if steps > 2**64:
            raise InvalidInput(f"{self.label}: has more than 2**64 values; use a Float or a step")
        self.size = math.floor(steps) + 1
        self._denominator = math.lcm(low.denominator, step.denominator)
        self._first, self._stride = int(low * self._denominator), int(step * self._denominator)

    @property
    def top(self) -> Any:
        """The highest value, which a step may leave short of `high`."""
        return self.high if self.step is None else self.nth(int(self.size) - 1)

    def nth(self, index: int) -> Any:
        if self.step is None:
            return self.low
        numerator = self._first + index * self._stride
        return numerator if self.integer else numerator / self._denominator

    def value_at(self, position: float) -> Any:
        if position <= 0:
            return self.low
        if position >= 1:
            return self.top
        value = self._stretch(position)
        if self.step is not None:
            return self._nearest(value)
        return min(max(value, self.low), self.high)

    def position(self, value: Any) -> float:
        if type(value) not in NUMBERS:  # A label from an earlier space.
            return math.nan
        if not self.log:
            return self._shrink(value)
        return self._shrink(math.log10(value)) if value > 0 else math.nan

    def snap(self, positions: Array) -> Array:
        if self.step is None:
            return positions
        steps = np.rint((self._stretch(positions) - self.low) / self.step)
        values = self.low + steps.clip(0.0, self.size - 1.0) * float(self.step)
        return self._shrink(np.log10(values) if self.log else values)

    def coerce(self, value: Any) -> Any:
        if self.integer:
            return as_integer(value, self.label)
        number = as_finite(value, self.label)
        if self.step is None:
            return number
        nearest = self._nearest(number)
        return nearest if abs(nearest - number) < STEP_TOLERANCE * self.step else number

    def contains(self, value: Any) -> bool:
        if type(value) not in NUMBERS:
            return False
        if self.integer:
            return self.low <= value <= self.high and (value - self.low) % self.step == 0
        if self.step is None:
            return self.low <= value <= self.high
        return value == self._nearest(value)

    def describe(self) -> dict[str, Any]:
        kind = "Int" if self.integer else "Float"
        return {
            "type": kind,
            "low": self.low,
            "high": self.high,
            "log": self.log,
            "step": self.step,
        }

    def _nearest(self, value: float) -> Any:
        steps = (min(max(value, self.low), self.high) - self.low) / self.step
        return self.nth(min(round(steps), int(self.size) - 1))

    # These two take a number or an array, and cannot overflow on the widest range.
    def _stretch(self, position: Any) -> Any:
        scaled = self._start * (1 - position) + self._end * position
        return 10.0**scaled if self.log else scaled

    def _shrink(self, scaled: Any) -> Any:
        return (scaled / 2 - self._start / 2) / (self._end / 2 - self._start / 2 or 1.0)


class ListAxis(Axis):
    """An `Ordinal` or a `Choice`."""

    size: int

    def __init__(self, name: str, declared: Ordinal | Choice) -> None:
        super().__init__(name)
        values = declared.values
        # A set's order changes between processes, and the search would with it.
        unordered = isinstance(values, Set) and not hasattr(values, "__reversed__")
        if unordered or isinstance(values, str | bytes) or not hasattr(values, "__len__"):
            raise InvalidInput(f"{self.label}: give a list of values, not {reprlib.repr(values)}")
        self.size = len(values)  # type: ignore[arg-type]
        if not 1 <= self.size <= MAX_VALUES:
            raise InvalidInput(f"{self.label}: needs 1 to {MAX_VALUES:,} values, got {self.size:,}")
        self.values = [plain(value) for value in values]
        self.ordered = isinstance(declared, Ordinal)
        self._indices: dict[Hashable, int] = {}
        for index, value in enumerate(self.values):
            if self._indices.setdefault(self.key(value), index) != index:
                raise InvalidInput(f"{self.label}: {value!r} is listed twice")
        if declared.default is not UNSET:
            self._set_default(declared.default)

    @staticmethod
    def key(value: Any) -> Hashable:
        """Tells apart 1, 1.0 and True, which Python holds equal, and copes with lists."""
        if isinstance(value, tuple):
            return tuple(map(ListAxis.key, value))
        return repr(value) if value is None or isinstance(value, str | int | float) else id(value)

    def nth(self, index: int) -> Any:
        return self.values[index]

    def value_at(self, position: float) -> Any:
        return self.values[min(max(int(position * self.size), 0), self.size - 1)]

    def position(self, value: Any) -> float:
        index = self._indices.get(self.key(value), math.nan)
        if math.isnan(index) and self.ordered and _all_numbers([value, *self.values]):
            order = np.argsort(self.values)
            index = float(np.interp(value, np.take(self.values, order), order, math.nan, math.nan))
        return (index + 0.5) / self.size

    def snap(self, positions: Array) -> Array:
        return (np.minimum(np.floor(positions * self.size), self.size - 1) + 0.5) / self.size

    def coerce(self, value: Any) -> Any:
        value = plain(value)
        if self.contains(value):
            return self.values[self._indices[self.key(value)]]
        for listed in self.values:
            if np.ndim(equal := listed == value) == 0 and equal:
                return listed
        if self.ordered and _all_numbers([value, *self.values]) and math.isfinite(value):
            return value
        raise InvalidInput(f"{self.label}: {value!r} is not one of {reprlib.repr(self.values)}")

    def contains(self, value: Any) -> bool:
        return self.key(value) in self._indices

    def describe(self) -> dict[str, Any]:
        return {"type": "Ordinal" if self.ordered else "Choice", "values": tuple(self.values)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Objects are keyed by identity, which a copy does not keep.
        vars(self).update(state)
        self._indices = {self.key(value): index for index, value in enumerate(self.values)}


def plain(value: Any) -> Any:
    if type(value) is tuple:
        return tuple(map(plain, value))
    return value.item() if isinstance(value, np.generic) else value


def _all_numbers(values: Iterable[Any]) -> bool:
    return all(type(value) in NUMBERS for value in values)
