"""A search space: named parameters, seen by policies as a unit cube."""

import math
import warnings
from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from bayesopt_kit.errors import BayesOptKitWarning, InvalidInput
from bayesopt_kit.space.axes import Array, Axis, ListAxis, RangeAxis
from bayesopt_kit.space.parameters import UNSET, Choice, Float, Int, Ordinal

Params = dict[str, Any]
SpaceLike = Mapping[str, Any]

MAX_PARAMETERS = 1_000
DECLARATIONS = {kind.__name__: kind for kind in (Float, Int, Ordinal, Choice)}


class Space(Mapping[str, Any]):
    """Maps names to parameters. A plain number, string or `None` stands for a constant.

    Attributes:
        axes: Every parameter, checked.
        free: Those that are not constant, one per dimension of the unit cube.
        size: The number of points: an int, or inf.
    """

    def __init__(self, parameters: SpaceLike) -> None:
        if not isinstance(parameters, Mapping):
            raise InvalidInput(f"a space is a dict of parameters, got {type(parameters).__name__}")
        if not 1 <= len(parameters) <= MAX_PARAMETERS:
            raise InvalidInput(
                f"a space needs 1 to {MAX_PARAMETERS:,} parameters, got {len(parameters):,}"
            )
        self._declared = dict(parameters)
        self.axes = [_axis(name, declared) for name, declared in parameters.items()]
        self.free = [axis for axis in self.axes if axis.size > 1]
        sizes = [axis.size for axis in self.free]
        self.size: float = math.inf if math.inf in sizes else math.prod(sizes)
        self._lowest = {axis.name: axis.value_at(0.0) for axis in self.axes}

    @classmethod
    def of(cls, space: SpaceLike) -> "Space":
        return space if isinstance(space, Space) else cls(space)

    def __getitem__(self, name: str) -> Any:
        return self._declared[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._declared)

    def __len__(self) -> int:
        return len(self._declared)

    def __repr__(self) -> str:
        return f"Space({self._declared!r})"

    def decode(self, positions: Iterable[float]) -> Params:
        """The point at a position in the unit cube, given as plain floats."""
        params = self._lowest.copy()
        for axis, position in zip(self.free, positions, strict=True):
            params[axis.name] = axis.value_at(position)
        return params

    def encode(self, params: Params) -> list[float]:
        return [axis.position(params[axis.name]) for axis in self.free]

    def snap(self, positions: Array) -> Array:
        """Move `(m, d)` positions, in place, to those of the points that they decode to."""
        for column, axis in enumerate(self.free):
            if axis.size < math.inf:
                positions[:, column] = axis.snap(positions[:, column])
        return positions

    def nth(self, index: int) -> Params:
        """A finite space's points, counted from 0."""
        params = self._lowest.copy()
        for axis in self.free:
            index, digit = divmod(index, int(axis.size))
            params[axis.name] = axis.nth(digit)
        return params

    def key(self, params: Params) -> Hashable:
        """Equal for two points exactly when they are the same point."""
        return tuple([axis.key(params[axis.name]) for axis in self.free])

    @property
    def defaults(self) -> Params:
        """The defaults that were declared."""
        return {axis.name: axis.default for axis in self.axes if axis.default is not UNSET}

    def first_point(self, rng: np.random.Generator) -> Params:
        """The defaults; without one, the centre of a range or any value of a choice."""
        centre = [0.5 if axis.ordered else rng.random() for axis in self.free]
        return self.decode(centre) | self.defaults

    def coerce(self, params: Mapping[str, Any]) -> Params:
        """A user's point in the declared types and order. Constants may be left out."""
        if not hasattr(params, "keys"):
            raise InvalidInput(f"a point is a dict of parameters, got {type(params).__name__}")
        given = dict(params)
        if unknown := [name for name in given if name not in self._declared]:
            raise InvalidInput(f"unknown parameter {unknown[0]!r}; the space has {list(self)}")
        if missing := [axis.label for axis in self.free if axis.name not in given]:
            raise InvalidInput(f"the point lacks {', '.join(missing)}")
        given = self._lowest | given
        return {axis.name: axis.coerce(given[axis.name]) for axis in self.axes}

    def contains(self, params: Params) -> bool:
        return all(axis.contains(params[axis.name]) for axis in self.axes)

    def describe(self) -> dict[str, dict[str, Any]]:
        """The space as plain data, provided that its listed values are plain."""
        described = {axis.name: axis.describe() for axis in self.axes}
        for name, default in self.defaults.items():
            described[name]["default"] = default
        return described

    @classmethod
    def from_description(cls, described: Mapping[str, Mapping[str, Any]]) -> "Space":
        declared = {
            name: DECLARATIONS[fields["type"]](**{k: v for k, v in fields.items() if k != "type"})
            for name, fields in described.items()
        }
        # Its author has had the warnings.
        with warnings.catch_warnings(action="ignore", category=BayesOptKitWarning):
            return cls(declared)


def _axis(name: object, declared: object) -> Axis:
    if not isinstance(name, str) or not name:
        raise InvalidInput(f"a parameter's name must be a non-empty string, got {name!r}")
    if isinstance(declared, Ordinal | Choice):
        return ListAxis(name, declared)
    if declared is None or isinstance(declared, str | int | float | np.generic):
        return ListAxis(name, Choice([declared]))
    if not isinstance(declared, Float | Int):
        raise InvalidInput(
            f"parameter {name!r}: expected Float, Int, Ordinal, Choice or a constant, "
            f"got a {type(declared).__name__}"
        )
    axis = RangeAxis(name, declared)
    if axis.top != axis.high:
        warnings.warn(
            f"{axis.label}: steps of {axis.step} from {axis.low} end at {axis.top}, "
            f"so {axis.high} will not be tried",
            BayesOptKitWarning,
            stacklevel=4,
        )
    return axis
