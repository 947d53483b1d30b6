"""Runs a local search by ask and tell."""

from collections import deque
from itertools import islice
from typing import Any

import numpy as np

from bayesopt_kit.optimizers.soo.local.plan import Plan
from bayesopt_kit.optimizers.soo.points import Point, Points
from bayesopt_kit.space import Params

MAX_POINTS_PER_AXIS = 1_000
# A result is given up on once the study has gained this many trials, and ten per pending trial.
PATIENCE = 100


class Descent:
    """Hands out a plan's batches point by point, and answers known points without a trial.

    Attributes:
        visited: Every point that it has used or asked for, in order.
        allowance: How many more points it may use.
    """

    def __init__(self, points: Points, start: Point, rival: float, seed: int) -> None:
        self._points = points
        self._arguments = (points.space, start.params, start.loss, rival, seed)
        self._steps = Plan(*self._arguments).run()
        self._replies: list[float] = []  # Every loss that the plan has been sent.
        self._batch: list[Point] = []
        self._untried: deque[Point] = deque()
        self._unanswered: list[Point] = []
        self._batch_began = 0
        self.allowance = MAX_POINTS_PER_AXIS * len(points.space.free)
        self.visited = {start: None}
        self.finished = False

    @property
    def best(self) -> Point:
        return min(self.visited, key=lambda point: point.loss)

    def next_point(self) -> Point | None:
        """`None` while it waits for results, and once it has finished."""
        while not self.finished:
            while self._untried:
                if self._untried[0].first is None:
                    return self._untried[0]
                self._untried.popleft()
            if self._is_waiting():
                break
            self._take_step()
        return None

    def _is_waiting(self) -> bool:
        unanswered = self._unanswered
        while unanswered and not unanswered[-1].pending:
            unanswered.pop()
        if not unanswered:
            return False
        waited = self._points.trials - self._batch_began - len(self._batch)
        return waited < PATIENCE + 10 * self._points.pending

    def _take_step(self) -> None:
        losses = [point.loss for point in self._batch]
        self._replies += losses
        batch = self._send(losses or None) if self.allowance > 0 else []
        self._batch = [self._points.at(params) for params in batch]
        self._untried.extend(self._batch)
        self._unanswered = self._batch.copy()
        self.visited |= dict.fromkeys(self._batch)
        self._batch_began = self._points.trials
        self.allowance -= len(batch)
        self.finished = not batch

    def _send(self, losses: Any) -> list[Params]:
        try:
            # Failures and extreme results are expected; the searches check what comes of them.
            with np.errstate(all="ignore"):
                return self._steps.send(losses)
        except StopIteration:
            return []

    # A generator cannot be copied, so a copy runs a new one up to the same place.
    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_steps": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _steps=Plan(*state["_arguments"]).run())
        batch, replies = self._send(None), iter(self._replies)
        while losses := list(islice(replies, len(batch))):
            batch = self._send(losses)
