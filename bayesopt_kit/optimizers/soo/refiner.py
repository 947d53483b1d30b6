"""Where and when to search locally, without starving the tree."""

import heapq
import math
from collections import deque
from typing import NamedTuple

from bayesopt_kit.optimizers.soo.local import Descent
from bayesopt_kit.optimizers.soo.points import Point, Points
from bayesopt_kit.trial import Trial

# The tree opens with this share of a budget, or else this many trials per axis, and as many more.
OPENING_SHARE, OPENING_TRIALS = 0.1, 10
# No descent starts until the tree has had this share of all trials, which keeps its guarantee.
TREE_SHARE = 0.25
# Two points this close, as a root mean square over the axes, are taken to share a basin.
BASIN_RADIUS = 0.12
MAX_BASINS = 200
MAX_DESCENTS = 4


class Basin(NamedTuple):
    """A place where a descent began or ended, with the point that gave its loss."""

    position: list[float]
    point: Point


class Refiner:
    """Starts descents from the best points that no better start or finish lies near.

    Several run at once only while all of them wait for results.

    Attributes:
        passed_over: Whether the study's last ask was not the one that this search had chosen.
    """

    def __init__(self, points: Points, budget: int | None) -> None:
        self._points = points
        d = len(points.space.free)
        self._opening = max(3, OPENING_SHARE * budget if budget else OPENING_TRIALS * (d + 1))
        self._starts: list[tuple[float, int, Point]] = []  # A heap, with outdated entries.
        self._basins: deque[Basin] = deque(maxlen=MAX_BASINS)
        self._radius = BASIN_RADIUS * math.sqrt(d)
        self._descents: list[Descent] = []
        self._started = self._offers = self._all_trials = 0
        self._tree_trials = 0  # With those from elsewhere, which also explore.
        self._best: Point | None = None
        self.passed_over = False

    def next_point(self) -> Point | None:
        """The point that a descent wants next, or `None` if it is the tree's turn."""
        for descent in self._descents.copy():
            if point := self._advance(descent):
                return point
        while self._starts and self._may_start():
            loss, _, start = heapq.heappop(self._starts)
            if loss == start.loss and (point := self._start_from(start)):
                return point
        return None

    def observe(self, point: Point, trial: Trial) -> None:
        if trial.state == "pending":
            return
        users = [descent for descent in self._descents if point in descent.visited]
        if trial.revisions:
            self._revise(point, users)
        elif trial.state != "interrupted":
            self._all_trials += 1
            self._tree_trials += not users
        if point.results:
            if self._best is None or point.loss < self._best.loss:
                self._best = point
                if self.passed_over and not users:
                    # Otherwise one begun early in a long log would be the first to go on after it.
                    for descent in self._descents.copy():
                        self._abandon(descent)
            if not users:
                self._offer(point)

    def _start_from(self, start: Point) -> Point | None:
        position = self._points.space.encode(start.params)
        if self._is_explored(position, start.loss):
            return None
        self._basins.appendleft(Basin(position, start))
        self._started += 1
        rival = (self._best or start).loss
        self._descents.append(Descent(self._points, start, rival, seed=self._started))
        return self._advance(self._descents[-1])

    def _advance(self, descent: Descent) -> Point | None:
        point = descent.next_point()
        if descent.finished:
            self._descents.remove(descent)
            best = descent.best
            if descent.allowance > 0:
                self._basins.appendleft(Basin(self._points.space.encode(best.params), best))
            else:
                self._offer(best)  # Cut short, so it may go on once the tree has had its turn.
        return point

    def _may_start(self) -> bool:
        tree_is_served = self._tree_trials >= max(self._opening, TREE_SHARE * self._all_trials)
        return tree_is_served and len(self._descents) < MAX_DESCENTS

    def _is_explored(self, position: list[float], loss: float) -> bool:
        for index, basin in enumerate(self._basins):
            if math.dist(basin.position, position) <= self._radius and basin.point.loss <= loss:
                # The busiest basins come first, and are the last to be forgotten.
                del self._basins[index]
                self._basins.appendleft(basin)
                return True
        return False

    def _offer(self, point: Point) -> None:
        if point.results:
            self._offers += 1
            heapq.heappush(self._starts, (point.loss, self._offers, point))

    def _revise(self, point: Point, users: list[Descent]) -> None:
        """Undo what rested on a result that has been corrected or retracted."""
        if self._best is None or point is self._best or point.loss < self._best.loss:
            # Descents gave up on what could not beat the best, so all are open to doubt.
            self._best = min(self._points, key=lambda known: known.loss)
            self._basins.clear()
            self._offer(self._best)
        for descent in users:
            self._abandon(descent)

    def _abandon(self, descent: Descent) -> None:
        """End a descent, leaving its ground open to another."""
        self._descents.remove(descent)
        kept = [basin for basin in self._basins if basin.point not in descent.visited]
        self._basins = deque(kept, maxlen=MAX_BASINS)
        self._offer(descent.best)
