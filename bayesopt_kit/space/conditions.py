"""Which parameters exist at a point, given the values of others."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import Any

from bayesopt_kit.errors import InvalidInput
from bayesopt_kit.space.axes import MAX_VALUES, Axis


@dataclass(frozen=True)
class Condition:
    """Met when `parent` is active and has one of `values`."""

    parent: Axis
    values: tuple[Any, ...]
    keys: frozenset[Hashable]

    def is_met(self, active: Mapping[str, Any]) -> bool:
        name = self.parent.name
        return name in active and self.parent.key(active[name]) in self.keys

    def __reduce__(self) -> tuple[Any, ...]:
        return _condition, (self.parent, self.values)  # A copy's objects have other keys.


def parse(child: Axis, when: Any, axes: Mapping[str, Axis]) -> list[Condition]:
    if not isinstance(when, Mapping):
        raise InvalidInput(f"{child.label}: when must be a dict, such as {{'solver': ['sgd']}}")
    conditions = []
    for name, wanted in when.items():
        if name not in axes:
            raise InvalidInput(f"{child.label}: when names {name!r}, which is not in the space")
        parent = axes[name]
        if parent.size == float("inf"):
            raise InvalidInput(f"{child.label}: when cannot depend on the continuous {name!r}")
        listed = _as_list(wanted, parent)
        if not 1 <= len(listed) <= MAX_VALUES:
            raise InvalidInput(f"{child.label}: when needs 1 to {MAX_VALUES:,} values of {name!r}")
        try:
            values = tuple(map(parent.coerce, listed))
        except InvalidInput as error:
            raise InvalidInput(f"{child.label}: in when, {error}") from None
        for value in values:
            if not parent.contains(value):
                raise InvalidInput(
                    f"{child.label}: when needs {name!r} to be {value!r}, as it never is"
                )
        conditions.append(_condition(parent, values))
    return conditions


def parents_first(axes: list[Axis], conditions: Mapping[str, list[Condition]]) -> list[Axis]:
    graph = {a.name: [c.parent.name for c in conditions.get(a.name, ())] for a in axes}
    by_name = {axis.name: axis for axis in axes}
    try:
        return [by_name[name] for name in TopologicalSorter(graph).static_order()]
    except CycleError as error:
        raise InvalidInput(f"conditions form a circle: {' -> '.join(error.args[1])}") from None


def _condition(parent: Axis, values: tuple[Any, ...]) -> Condition:
    return Condition(parent, values, frozenset(map(parent.key, values)))


def _as_list(wanted: Any, parent: Axis) -> Any:
    """One value may stand alone, even a tuple if it is one of the parent's values."""
    alone = isinstance(wanted, str) or not isinstance(wanted, Iterable)
    return [wanted] if alone or (isinstance(wanted, tuple) and parent.contains(wanted)) else wanted
