"""StoSOO (Valko, Carpentier and Munos, 2013): the same sweeps, on means of repeated results."""

import math

from bayesopt_kit.optimizers.soo.points import Point, Points
from bayesopt_kit.optimizers.soo.tree import Leaf, Tree
from bayesopt_kit.trial import Trial

# The results' scale is measured again whenever their number has grown by this factor.
RESCALE_GROWTH = 1.2
# In standard errors: two means further apart than their margins together really differ.
MARGIN = 3.0
LARGEST_SCALE = 1e300


class NoisyTree(Tree):
    """Ranks leaves by an optimistic bound, and measures one `repeats` times before splitting it.

    Unless `textbook`, every new leaf is measured at once, a sweep stays at a depth until it has
    split a leaf there, and the bound scales with the noise rather than with the range of results.
    """

    def __init__(self, points: Points, budget: int, textbook: bool) -> None:
        self._budget = n = max(budget, 3)  # Below that the formulas break down.
        self._textbook = textbook
        # It takes two results to see the noise.
        self.repeats = max(math.ceil(n / math.log(n) ** 3), 1 if textbook else 2)
        self._width = math.sqrt(math.log(n * self.repeats * math.sqrt(n)) / 2)
        self._scale = 0.0
        self._results = self._rescale_at = 0
        self._split_at: dict[Point, int] = {}  # The last depth at which each point's cell split.
        self._needs: dict[Point, int] = {}  # The tries due before a split, where not `repeats`.
        super().__init__(points)

    def observe(self, point: Point, trial: Trial) -> None:
        super().observe(point, trial)
        if trial.state == "done":
            self._results += 1
            if self._results >= self._rescale_at:
                self._rescale_at = math.ceil(self._results * RESCALE_GROWTH)
                self._rescale()

    def recommend(self) -> tuple[Point, float] | None:
        """The best of the deepest split cells and its standard error, if there are results."""
        known, noise = self._known(), self._noise()
        if not known:
            return None

        def error(point: Point) -> float:
            deviation = point.scatter / math.sqrt(max(point.results - 1, 1))
            return max(noise, deviation) / math.sqrt(point.results)

        if not self._textbook:
            # A cell may have gone deep on a result since corrected, or an added point beat it.
            measured = [point for point in known if point.results >= self.repeats]
            bar = min((point.loss + MARGIN * error(point) for point in measured), default=math.inf)
            known = [point for point in known if point.loss - MARGIN * error(point) <= bar]
        # Among equal counts this takes the best mean; a mean of fewer results must win by more.
        best = min(
            known, key=lambda p: (-self._split_at.get(p, -1), p.loss + noise / math.sqrt(p.results))
        )
        return best, error(best)

    def _max_depth(self) -> int:
        cells = max(self._budget, self._points.trials) / self.repeats
        return math.ceil(math.sqrt(cells * (1 if self._textbook else len(self._points.space.free))))

    def _end(self) -> int:
        """Cells that cannot be split can still be measured."""
        return self._partition.depth + 1

    def _score(self, point: Point, stand_in: float) -> float:
        if not point.tries:
            return -math.inf
        loss = super()._score(point, stand_in)
        return loss - self._scale * self._width / math.sqrt(point.tries)

    def _is_waiting(self, point: Point) -> bool:
        return point.pending > 0 and point.tries >= self._need(point) > point.results

    def _request_first_try(self, point: Point) -> None:
        if not self._textbook:
            super()._request_first_try(point)

    def _visit(self, leaf: Leaf) -> None:
        point = leaf.point
        if point.tries >= self._need(point):
            self._split_at[point] = leaf.depth
            if leaf.depth < self._partition.depth:
                if not self._textbook:
                    # Or a lucky mean would ride down the middle thirds unchallenged.
                    self._needs[point] = point.tries + 1
                super()._visit(leaf)
                return
        elif not self._textbook:
            self._resume_at(leaf.depth)
        self._wanted.append((point, point.tries + 1))

    def _need(self, point: Point) -> int:
        return self._needs.get(point, self.repeats)

    def _rescale(self) -> None:
        self._scale = self._range() if self._textbook else self._noise()
        for heap in self._heaps:
            heap.clear()
        for leaf in list(self._leaves.values()):
            self._place(leaf.point, leaf.birth, leaf.depth, leaf.stand_in)

    def _known(self) -> list[Point]:
        return [point for point in self._points if point.results]

    def _range(self) -> float:
        losses = [point.loss for point in self._known()] or [0.0]
        return min(max(losses) - min(losses), LARGEST_SCALE)

    def _noise(self) -> float:
        """One result's deviation, pooled over the better half of points, where it matters."""
        repeated = [point for point in self._points if point.results > 1]
        if not repeated:
            return self._range() / 2
        # With results such as 0 or 1, the better half would be those that happened not to vary.
        varied = sorted((point for point in repeated if point.scatter), key=lambda p: p.loss)
        better = varied[: (len(varied) + 1) // 2]
        freedom = sum(point.results - 1 for point in better) or 1
        scatter = math.hypot(*(point.scatter for point in better))
        return min(scatter / math.sqrt(freedom), LARGEST_SCALE)
