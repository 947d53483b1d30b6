"""One local search of a space: which methods run, in what order, on which axes."""

import math
from collections.abc import Callable, Generator
from functools import partial

import numpy as np

from bayesopt_kit.optimizers.soo.local.evolution import evolve
from bayesopt_kit.optimizers.soo.local.method import Method, fold, unfold
from bayesopt_kit.optimizers.soo.local.newton import quasi_newton
from bayesopt_kit.space import Params, Space
from bayesopt_kit.space.axes import Array, Axis

Steps = Generator[list[Params], list[float], None]

# An axis with this many values is as good as continuous.
FINE = 10**6
MAX_ALTERNATIVES = 32


class Plan:
    """Climbs down discrete and smooth axes in turn, then looks past the bumps that stopped it.

    `rival` is the study's best loss: a method gives up once it has no hope of beating that.
    """

    def __init__(self, space: Space, params: Params, loss: float, rival: float, seed: int) -> None:
        self._axes = space.free
        self._params, self._loss = params, loss
        self._rival = rival
        self._rng = np.random.default_rng(seed)

    def run(self) -> Steps:
        smooth = [axis for axis in self._axes if axis.size >= FINE]
        discrete = [axis for axis in self._axes if axis.size < math.inf]
        yield from self._step_along(discrete)
        while True:
            yield from self._apply(quasi_newton, smooth)
            settled = self._loss
            yield from self._step_along(discrete)
            if self._loss == settled:
                break
        ordered = [axis for axis in self._axes if axis.ordered]
        yield from self._apply(partial(evolve, rng=self._rng), ordered)
        yield from self._step_along(discrete)

    def _try(self, batch: list[Params]) -> Generator[list[Params], list[float], list[float]]:
        losses = yield batch
        if (lowest := min(losses)) < self._loss:
            self._params, self._loss = batch[losses.index(lowest)], lowest
        return losses

    def _apply(self, method: Callable[[Array, float, float], Method], axes: list[Axis]) -> Steps:
        """Run a numerical method on some axes, holding the others."""
        if not axes:
            return
        held = self._params
        start = np.array([unfold(axis.position(held[axis.name])) for axis in axes])
        search = method(start, self._loss, self._rival)
        try:
            rows = next(search)
            while np.isfinite(rows).all():
                losses = yield from self._try([_moved(held, axes, row) for row in rows.tolist()])
                rows = search.send(np.array(losses))
        except StopIteration:
            return

    def _step_along(self, axes: list[Axis]) -> Steps:
        """Change one discrete parameter at a time, until no such change helps."""
        before = math.inf
        while self._loss < before:
            before = self._loss
            for axis in axes:
                values = self._alternatives(axis, self._params[axis.name])
                yield from self._try([self._params | {axis.name: value} for value in values])

    def _alternatives(self, axis: Axis, value: object) -> list[object]:
        """Other choices, or the values 1, 3, 9... places to either side."""
        size = int(axis.size)
        if not axis.ordered:
            indices = self._rng.choice(size, min(size, MAX_ALTERNATIVES), replace=False).tolist()
        else:
            here = _index(axis, value)
            strides = [3**power for power in range(math.ceil(math.log(size, 3)))]
            indices = [here + sign * stride for stride in strides for sign in (-1, 1)]
        return [axis.nth(index) for index in indices if 0 <= index < size]


def _moved(params: Params, axes: list[Axis], row: list[float]) -> Params:
    moved = params.copy()
    for axis, coordinate in zip(axes, row, strict=True):
        moved[axis.name] = axis.value_at(fold(coordinate))
    return moved


def _index(axis: Axis, value: object) -> int:
    """Bisects by hand, as an axis may have more values than `bisect` can count."""
    low, high, position = 0, int(axis.size) - 1, axis.position(value)
    while low < high:
        middle = (low + high) // 2
        if axis.position(axis.nth(middle)) < position:
            low = middle + 1
        else:
            high = middle
    return low
