"""Maximise a score over a space, by a few large batches of ever closer candidates.

This needs no gradient, treats discrete dimensions like any other, and makes only a handful of
calls, whose overhead is most of an ask's time.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from bayesopt_kit.space import Space
from bayesopt_kit.space.axes import Array

Score = Callable[[Array], Array]

GLOBAL, LOCAL = 128, 256
PER_ROUND, LEADERS = 128, 4
FIRST_RADIUS, SHRINK = 0.15, 0.4
# A greedy acquisition would otherwise fill a batch with all but the same point.
APART = 2e-3
RETREATS = 3


class Candidates:
    """Draws positions in the unit cube that stand for points of the space.

    Args:
        anchors: `(k, d)` positions of the best results, the best first.
        reach: `(d,)` distances over which the model changes much.
        taken: `(n, d)` positions that must not come up again.
        pending: `(p, d)` positions that nothing may come close to.
        rounds: How many batches close in on the leaders of the first.
        favoured: Marks the positions to keep to, if the first candidates include any.
    """

    def __init__(
        self,
        space: Space,
        anchors: Array,
        reach: Array,
        taken: Array,
        pending: Array,
        rng: np.random.Generator,
        rounds: int,
        favoured: Callable[[Array], Any] | None = None,
    ) -> None:
        self._rounds, self._favoured, self._narrowed = rounds, favoured, False
        self._space, self._anchors, self._reach, self._rng = space, anchors, reach, rng
        self._pending, self._tried = pending, np.vstack([anchors, taken])
        self._cell = np.array([1 / axis.size for axis in space.free])
        self._unordered = np.array([not axis.ordered for axis in space.free])
        self._mix = rng.uniform(1, 2, len(space.free))
        self._seen = self._fingerprints(taken)

    def first(self) -> Array:
        """Some anywhere, and some around the anchors."""
        anywhere = self._rng.random((GLOBAL, len(self._cell)))
        if self._space.rules:
            origins = self._tried[self._rng.integers(len(self._tried), size=GLOBAL)]
            anywhere = self._lawful(anywhere, origins)
        return self._unseen(np.vstack([anywhere, self._around(self._anchors, LOCAL, FIRST_RADIUS)]))

    def maximize(self, score: Score) -> Array:
        """The positions that were tried, best first."""
        positions = self.first()
        if not len(positions):
            return positions
        scores = score(positions)
        for round_ in range(self._rounds):
            leaders = positions[np.argsort(-scores)[:LEADERS]]
            closer = self._unseen(self._around(leaders, PER_ROUND, FIRST_RADIUS * SHRINK**round_))
            if len(closer):
                positions = np.vstack([positions, closer])
                scores = np.append(scores, score(closer))
        if not np.isfinite(scores).any():
            raise FloatingPointError("the acquisition function has no finite value")
        return positions[np.argsort(-scores)]

    def _around(self, centres: Array, count: int, radius: float) -> Array:
        """Move some of each centre's coordinates, over a wide range of distances."""
        rng, dimensions = self._rng, len(self._cell)
        origin = centres[(len(centres) * rng.random(count) ** 2).astype(int)]
        length = radius * np.exp(rng.standard_normal((count, 1)))
        step = rng.standard_normal((count, dimensions)) * length * self._reach
        if self._cell.any():
            # A short step would round back to the same value, so stretch some to the next.
            hop = rng.random(step.shape) * dimensions < 1.5
            step = np.where(hop & (np.abs(step) < self._cell), np.copysign(self._cell, step), step)
            step = np.where(self._unordered, hop * (rng.random(step.shape) - origin), step)
        if dimensions > 3:
            share = np.maximum(rng.random((count, 1)), 2 / dimensions)
            step *= rng.random(step.shape) < share
        positions = (origin + step).clip(0.0, 1.0)
        return self._lawful(positions, origin) if self._space.rules else positions

    def _lawful(self, positions: Array, origins: Array) -> Array:
        """Draw those that break a rule back towards their origins, and drop what still does."""
        space, kept = self._space, []
        for _ in range(RETREATS):
            obeys = np.array([space.obeys(space.decode(row)) for row in positions.tolist()], bool)
            kept.append(positions[obeys])
            positions, origins = positions[~obeys], origins[~obeys]
            share = self._rng.random((len(positions), 1))
            nearer = origins + share * (positions - origins)
            positions = np.where(self._unordered, positions, nearer).clip(0.0, 1.0)
        return np.vstack(kept)

    def _unseen(self, positions: Array) -> Array:
        positions = self._space.snap(positions)
        if len(self._pending):
            positions = positions[cdist(positions, self._pending).min(1) > APART]
        if self._favoured is not None:
            wanted = self._favoured(positions)
            if self._narrowed or wanted.any():
                positions, self._narrowed = positions[wanted], True
        prints = np.concatenate([self._seen, self._fingerprints(positions)])
        before = len(self._seen)
        self._seen, first = np.unique(prints, return_index=True)
        return positions[first[first >= before] - before]

    def _fingerprints(self, positions: Array) -> Array:
        return (positions * self._mix).sum(1).round(11)
