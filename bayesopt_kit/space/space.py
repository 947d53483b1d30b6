"""A search space: named parameters, seen by policies as a unit cube."""

import math
import warnings
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from bayesopt_kit.errors import BayesOptKitWarning, InvalidInput
from bayesopt_kit.space import comparison, conditions
from bayesopt_kit.space.axes import Array, Axis, ListAxis, RangeAxis
from bayesopt_kit.space.parameters import UNSET, Choice, Float, Int, Ordinal

Params = dict[str, Any]
SpaceLike = Mapping[str, Any]
Rule = Callable[[Params], Any]

MAX_PARAMETERS = 1_000
DECLARATIONS = {kind.__name__: kind for kind in (Float, Int, Ordinal, Choice)}
INACTIVE = 0.5  # The position of a parameter whose conditions are not met.


class Space(Mapping[str, Any]):
    """Maps names to parameters. A plain number, string or `None` stands for a constant.

    Args:
        rules: Functions of a point's `params`, all of which must be true of it.

    Attributes:
        axes: Every parameter, checked.
        free: Those that are not constant, one per dimension of the unit cube.
        conditions: Those of each parameter that has any.
        size: The number of points, before conditions and rules: an int, or inf.
    """

    def __init__(self, parameters: SpaceLike, rules: Iterable[Rule] | Rule = ()) -> None:
        if not isinstance(parameters, Mapping):
            raise InvalidInput(f"a space is a dict of parameters, got {type(parameters).__name__}")
        if not 1 <= len(parameters) <= MAX_PARAMETERS:
            raise InvalidInput(
                f"a space needs 1 to {MAX_PARAMETERS:,} parameters, got {len(parameters):,}"
            )
        self.rules = tuple(rules) if isinstance(rules, Iterable) else (rules,)
        if not all(map(callable, self.rules)):
            raise InvalidInput("a rule must be a function of a point's params")
        self._declared = dict(parameters)
        axes = {name: _axis(name, declared) for name, declared in parameters.items()}
        self.axes = list(axes.values())
        self.free = [axis for axis in self.axes if axis.size > 1]
        self.conditions = {
            name: conditions.parse(axes[name], declared.when, axes)
            for name, declared in parameters.items()
            if getattr(declared, "when", None)
        }
        self._parents_first = conditions.parents_first(self.axes, self.conditions)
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

    def is_active(self, name: str, active: Params) -> bool:
        """Whether a parameter exists, given those that do."""
        return all(condition.is_met(active) for condition in self.conditions.get(name, ()))

    def active(self, params: Params) -> Params:
        """The point without the parameters whose conditions it does not meet."""
        if not self.conditions:
            return params
        kept: Params = {}
        for axis in self._parents_first:
            if axis.name in params and self.is_active(axis.name, kept):
                kept[axis.name] = params[axis.name]
        return {name: kept[name] for name in self._declared if name in kept}

    def decode(self, positions: Iterable[float], overrides: Params | None = None) -> Params:
        """The point at a position in the unit cube, given as plain floats."""
        params = self._lowest.copy()
        for axis, position in zip(self.free, positions, strict=True):
            params[axis.name] = axis.value_at(position)
        return self.active(params | overrides if overrides else params)

    def encode(self, params: Params) -> list[float]:
        """A parameter that is inactive or missing is put in the middle."""
        params = self.active(params)
        return [a.position(params[a.name]) if a.name in params else INACTIVE for a in self.free]

    def snap(self, positions: Array) -> Array:
        """Move `(m, d)` positions, in place, to those of the points that they decode to."""
        for column, axis in enumerate(self.free):
            if axis.size < math.inf:
                positions[:, column] = axis.snap(positions[:, column])
        if self.conditions:
            positions[~self.activity(positions)] = INACTIVE
        return positions

    def activity(self, positions: Array) -> Any:
        """Which coordinates of `(m, d)` snapped positions stand for active parameters."""
        columns = {axis.name: column for column, axis in enumerate(self.free)}
        active = {name: np.ones(len(positions), bool) for name in self._declared}
        for axis in self._parents_first:
            for condition in self.conditions.get(axis.name, ()):
                parent = condition.parent
                active[axis.name] &= active[parent.name]
                if parent.name in columns:
                    wanted = np.round([parent.position(value) for value in condition.values], 12)
                    active[axis.name] &= np.isin(
                        positions[:, columns[parent.name]].round(12), wanted
                    )
        return np.reshape([active[name] for name in columns], positions.shape[::-1]).T

    def walk(self, rng: np.random.Generator) -> Iterator[Params]:
        """Every point once, from a random one on. A continuous parameter takes just one value."""
        axes, starts = self._parents_first, rng.random(len(self.axes)).tolist()
        params: Params = {}

        def values(depth: int) -> Iterator[Any]:
            axis, start = axes[depth], starts[depth]
            if not self.is_active(axis.name, params):
                return iter([UNSET])
            if axis.size == math.inf:
                return iter([axis.value_at(start)])
            size = int(axis.size)
            return (axis.nth((int(start * size) + step) % size) for step in range(size))

        wheels = [values(0)]  # An odometer: recursion would not reach the last of many.
        while wheels:
            name = axes[len(wheels) - 1].name
            params.pop(name, None)
            for value in wheels[-1]:
                if value is not UNSET:
                    params[name] = value
                break
            else:
                wheels.pop()
                continue
            if len(wheels) < len(axes):
                wheels.append(values(len(wheels)))
            else:
                yield {name: params[name] for name in self._declared if name in params}

    def key(self, params: Params) -> Hashable:
        """Equal for two points exactly when they are the same point."""
        params = self.active(params)
        return tuple([axis.key(params.get(axis.name, UNSET)) for axis in self.free])

    @property
    def defaults(self) -> Params:
        """The defaults that were declared."""
        return {axis.name: axis.default for axis in self.axes if axis.default is not UNSET}

    def first_point(self, rng: np.random.Generator | None = None) -> Params:
        """The defaults; without one, the centre. Given `rng`, a choice takes any value instead."""
        positions = [0.5 if axis.ordered or rng is None else rng.random() for axis in self.free]
        return self.decode(positions, self.defaults)

    def coerce(self, params: Mapping[str, Any]) -> Params:
        """A user's point in the declared types and order.

        Constants may be left out, and a value for an inactive parameter is dropped.
        """
        if not hasattr(params, "keys"):
            raise InvalidInput(f"a point is a dict of parameters, got {type(params).__name__}")
        given = dict(params)
        if unknown := [name for name in given if name not in self._declared]:
            raise InvalidInput(f"unknown parameter {unknown[0]!r}; the space has {list(self)}")
        point: Params = {}
        for axis in self._parents_first:
            if self.conditions and not self.is_active(axis.name, point):
                continue
            if axis.size > 1 and axis.name not in given:
                raise InvalidInput(f"the point lacks {axis.label}")
            point[axis.name] = axis.coerce(given.get(axis.name, self._lowest[axis.name]))
        return self.active(point)

    def carry_over(self, params: Params, fill: Params) -> Params:
        """A point of another space, with the parameters of this one that it lacks from `fill`.

        Its values stay, even those that this space has no place for.
        """
        active: Params = {}
        for axis in self._parents_first:
            if not self.is_active(axis.name, active):
                continue
            value = params.get(axis.name, fill.get(axis.name, UNSET))
            if value is UNSET and axis.size > 1:
                raise InvalidInput(f"say what {axis.label} was in earlier trials, with fill=")
            try:
                active[axis.name] = (
                    self._lowest[axis.name] if value is UNSET else axis.coerce(value)
                )
            except InvalidInput:
                active[axis.name] = value
        return params | active

    def contains(self, params: Params) -> bool:
        """Whether the point's values are all in range. Rules are a separate matter."""
        params = self.active(params)
        return all(axis.contains(params[axis.name]) for axis in self.axes if axis.name in params)

    def has_constants_of(self, params: Params) -> bool:
        params = self.active(params)
        return all(
            a.contains(params[a.name]) for a in self.axes if a.size == 1 and a.name in params
        )

    def own_part(self, params: Params) -> Params:
        """An earlier trial's point, without the parameters that have since gone."""
        return self.active({name: params[name] for name in self._declared if name in params})

    def admits(self, params: Params) -> bool:
        """Whether the point could be handed out."""
        return self.contains(params) and self.obeys(self.own_part(params))

    def obeys(self, params: Params) -> bool:
        try:
            return all(rule(params.copy()) for rule in self.rules)
        except KeyError as error:
            error.add_note(f"A rule raised this at {params}, which holds only active parameters.")
            raise

    def describe(self) -> dict[str, dict[str, Any]]:
        """The space as plain data, provided that its listed values are plain. Rules are not."""
        described = {axis.name: axis.describe() for axis in self.axes}
        for name, default in self.defaults.items():
            described[name]["default"] = default
        for name, needs in self.conditions.items():
            described[name]["when"] = {need.parent.name: need.values for need in needs}
        return described

    @classmethod
    def from_description(
        cls, described: comparison.Described, rules: Iterable[Rule] | Rule = ()
    ) -> "Space":
        declared = {}
        for name, fields in described.items():
            arguments = {key: value for key, value in fields.items() if key != "type"}
            arguments["when"] = {k: list(values) for k, values in fields.get("when", {}).items()}
            declared[name] = DECLARATIONS[fields["type"]](**arguments)
        # Its author has had the warnings.
        with warnings.catch_warnings(action="ignore", category=BayesOptKitWarning):
            return cls(declared, rules)

    def differences(self, other: "Space") -> list[tuple[str, str, str]]:
        """Each parameter that differs, as it is here and there. Defaults and order do not count."""
        return comparison.differences(self.describe(), other.describe())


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
