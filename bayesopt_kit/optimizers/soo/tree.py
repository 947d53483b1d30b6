"""Munos's sweeps over a tree of cells, paused whenever they need a result."""

import heapq
import math
from collections import OrderedDict, deque
from typing import NamedTuple

from bayesopt_kit.optimizers.soo.partition import Bounds, Partition
from bayesopt_kit.optimizers.soo.points import Point, Points
from bayesopt_kit.trial import Trial


class Leaf(NamedTuple):
    """An unsplit cell. Leaves sort best first, then oldest first.

    A failure says little about the rest of its cell, so a point without a result ranks by
    `stand_in`: its parent's loss, and once it has been split, the best of its neighbours'.
    """

    score: float
    birth: int
    depth: int
    stand_in: float
    point: Point


class Tree:
    """In one sweep, splits each depth's best leaf unless the sweep has split a better one.

    A leaf that awaits its result is passed over, except at the shallowest depth, where every
    leaf's turn must come anyway. So there is a next point however many results are outstanding.
    """

    def __init__(self, points: Points) -> None:
        self._points = points
        self._partition = Partition(points.space)
        self._leaves: dict[Point, Leaf] = {}
        # By depth. A heap also holds outdated leaves, which are dropped when they surface.
        self._heaps: list[list[Leaf]] = []
        self._waiting: list[OrderedDict[Point, Leaf]] = []
        self._wanted: deque[tuple[Point, int]] = deque()  # With the tries that each should reach.
        self._cut_from: dict[Point, Point] = {}  # New points whose parent had no result.
        self._births = self._splits = self._shallowest = 0
        self._sweep = range(0)  # The depths that this sweep has yet to visit.
        self._bar = math.inf  # The score of the last leaf that this sweep split.
        root = points.at(points.space.decode([0.5] * len(points.space.free)))
        self._add_leaf(root, 0, math.inf)

    def next_point(self) -> Point | None:
        """The point to try next, or `None` when no cell can be split."""
        while True:
            while self._wanted:
                point, tries = self._wanted[0]
                if point.tries < tries:
                    return point
                self._wanted.popleft()
            if (leaf := self._next_leaf()) is None:
                return None
            self._visit(leaf)

    def observe(self, point: Point, trial: Trial) -> None:
        """Rank a point's leaf anew after a change to one of its trials."""
        if self._wanted and self._wanted[0] == (point, point.tries):
            self._wanted.popleft()
        if point.results and (parent := self._cut_from.pop(point, None)):
            self._lend_loss(self._leaves[parent], point.loss)
        if (leaf := self._leaves.get(point)) is None:
            return
        # A leaf that waits is not moved by one more pending trial.
        if not (trial.state == "pending" and point in self._waiting[leaf.depth]):
            self._place(point, leaf.birth, leaf.depth, leaf.stand_in)
        # Only once, or retracting could never be used to skip a point.
        if trial.state == "retracted" and trial is point.first:
            self._wanted.append((point, 1))

    def cells(self) -> list[Bounds]:
        leaves = self._leaves.values()
        return [self._partition.bounds(leaf.point.params, leaf.depth) for leaf in leaves]

    def _max_depth(self) -> int:
        return math.isqrt(1 + self._splits)

    def _score(self, point: Point, stand_in: float) -> float:
        return point.loss if point.results else stand_in

    def _is_waiting(self, point: Point) -> bool:
        return not point.results and (point.pending > 0 or point.first is None)

    def _visit(self, leaf: Leaf) -> None:
        """Split a leaf."""
        parent = leaf.point
        self._splits += 1
        self._bar = leaf.score
        self._waiting[leaf.depth].pop(parent, None)
        for params in self._partition.split(parent.params, leaf.depth):
            child = parent if params is parent.params else self._points.at(params)
            self._add_leaf(child, leaf.depth + 1, parent.loss)
            if not parent.results and child is not parent:
                self._cut_from[child] = parent

    def _add_leaf(self, point: Point, depth: int, stand_in: float) -> None:
        if depth == len(self._heaps):
            self._heaps.append([])
            self._waiting.append(OrderedDict())
        self._births += 1
        self._place(point, self._births, depth, stand_in)
        self._request_first_try(point)

    def _lend_loss(self, leaf: Leaf, loss: float) -> None:
        if not leaf.point.results and loss < leaf.stand_in:
            self._place(leaf.point, leaf.birth, leaf.depth, loss)

    def _request_first_try(self, point: Point) -> None:
        if point.first is None:
            self._wanted.append((point, 1))

    def _place(self, point: Point, birth: int, depth: int, stand_in: float) -> None:
        leaf = Leaf(self._score(point, stand_in), birth, depth, stand_in, point)
        self._leaves[point] = leaf
        if self._is_waiting(point):
            self._waiting[depth][point] = leaf
        else:
            self._waiting[depth].pop(point, None)
            heapq.heappush(self._heaps[depth], leaf)

    def _next_leaf(self) -> Leaf | None:
        """Go on with this sweep, or else begin the next."""
        for depth in self._sweep:
            heap = self._heaps[depth]
            if not heap or heap[0][0] > self._bar:  # Most depths end here, without a call.
                continue
            leaf = self._best_at(depth)
            if leaf is not None and leaf.score <= self._bar and leaf.score < math.inf:
                self._resume_at(depth + 1)
                return leaf
        self._sweep = range(0)
        return self._begin_sweep()

    def _begin_sweep(self) -> Leaf | None:
        deepest = min(len(self._heaps), self._end()) - 1
        for depth in range(self._shallowest, deepest + 1):
            if leaf := self._best_at(depth) or next(iter(self._waiting[depth].values()), None):
                self._shallowest, self._bar = depth, math.inf
                last = max(depth, min(self._max_depth(), deepest))
                self._sweep = range(depth + 1, last + 1)
                return leaf
        return None

    def _resume_at(self, depth: int) -> None:
        self._sweep = range(depth, self._sweep.stop)

    def _end(self) -> int:
        """The depth at which sweeps no longer visit leaves."""
        return self._partition.depth

    def _best_at(self, depth: int) -> Leaf | None:
        heap = self._heaps[depth]
        while heap and self._leaves.get(heap[0].point) is not heap[0]:
            heapq.heappop(heap)
        return heap[0] if heap else None
