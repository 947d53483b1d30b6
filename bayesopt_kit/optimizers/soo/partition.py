"""How the unit cube is cut into thirds.

All cells of one depth are cut along the same axis, so a depth and any point inside name a cell.
"""

import math
from typing import Any

from bayesopt_kit.space import Params, Space
from bayesopt_kit.space.axes import Axis

Bounds = dict[str, tuple[Any, Any]]

# One more cut would make cells narrower than the spacing of floats below 1.
MAX_CUTS = 33


class Partition:
    """Cuts the axes in turn, which is always along a widest side, while they hold values to part.

    Attributes:
        depth: That of the cells which cannot be split.
    """

    def __init__(self, space: Space) -> None:
        self._free = space.free
        limits = [(axis, _cuts_to_part_values(axis)) for axis in space.free]
        self._axes: list[Axis] = []  # By depth: the axis to cut,
        self._slices: list[int] = []  # and how many slices its whole range then has.
        for cut in range(1, MAX_CUTS + 1):
            axes = [axis for axis, limit in limits if cut <= limit]
            self._axes += axes
            self._slices += [3**cut] * len(axes)
        self.depth = len(self._axes)

    def split(self, params: Params, depth: int) -> list[Params]:
        """A point in each third of a cell, in order, but for thirds that hold no value.

        `params` itself stands for the third that it lies in; the others get their centres.
        """
        axis, slices = self._axes[depth], self._slices[depth]
        own = _slice_at(axis.position(params[axis.name]), slices)
        first = own - own % 3
        thirds = []
        for index in range(first, first + 3):
            if index == own:
                thirds.append(params)
                continue
            value = axis.value_at((index + 0.5) / slices)
            if _slice_at(axis.position(value), slices) == index:
                thirds.append(params | {axis.name: value})
        return thirds

    def bounds(self, params: Params, depth: int) -> Bounds:
        """The values at a cell's edges."""
        slices = dict.fromkeys(self._free, 1)
        slices.update(zip(self._axes[:depth], self._slices[:depth], strict=True))
        edges = {}
        for axis, count in slices.items():
            index = _slice_at(axis.position(params[axis.name]), count)
            edges[axis.name] = axis.value_at(index / count), axis.value_at((index + 1) / count)
        return edges


def _slice_at(position: float, slices: int) -> int:
    return min(int(position * slices), slices - 1)


def _cuts_to_part_values(axis: Axis) -> int:
    if axis.size == math.inf:
        return MAX_CUTS
    # On a log scale the top two values are the closest.
    top = int(axis.size) - 1
    gap = axis.position(axis.nth(top)) - axis.position(axis.nth(top - 1))
    return next((cuts for cuts in range(1, MAX_CUTS) if gap * 3**cuts > 1 - 1e-9), MAX_CUTS)
