"""What has been observed, in memory of a fixed size."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesopt_kit.models.linear.backend import NUMPY, Backend, Rows
from bayesopt_kit.models.linear.moments import Moments
from bayesopt_kit.space.axes import Array, Indices

Played = tuple[int, Array, float]  # A group, a context and a reward.
Lift = Callable[[Rows, Backend], Rows]  # From contexts to unscaled features.

WAITING_ROWS = 2048


@dataclass
class Evidence:
    """Moments, and the latest rows, which wait to join them because that is cheaper in bulk.

    Attributes:
        rows: `(WAITING_ROWS, d + 2)`: a context, a group and a reward each.
        waiting: How many of `rows` are in use.
    """

    moments: Moments
    rows: Array
    waiting: int = 0

    @classmethod
    def empty(cls, groups: int, width: int, size: int) -> "Evidence":
        return cls(Moments.empty(groups, size), np.zeros((WAITING_ROWS, width + 2)))

    def __getstate__(self) -> dict[str, Any]:
        return {"moments": self.moments, "rows": self.rows[: self.waiting]}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.moments, self.waiting = state["moments"], len(state["rows"])
        self.rows = np.pad(state["rows"], [(0, WAITING_ROWS - self.waiting), (0, 0)])

    @property
    def counts(self) -> Array:
        """The rows of each group."""
        counts = self.moments.counts
        return counts + np.bincount(self._waiting_groups, minlength=len(counts))

    @property
    def waiting_contexts(self) -> Array:
        return self.rows[: self.waiting, :-2]

    def append(self, played: Played) -> None:
        row = self.rows[self.waiting]
        row[-2], row[:-2], row[-1] = played
        self.waiting += 1

    def compress(self, lift: Lift) -> None:
        self.add_waiting_to(self.moments, lift)
        self.waiting = 0

    def add_waiting_to(self, moments: Moments, lift: Lift) -> None:
        rows = self.rows[: self.waiting]
        add_grouped(moments, self._waiting_groups, rows[:, :-2], rows[:, -1], lift)

    def drop_group(self, group: int) -> None:
        self.moments = self.moments.select(np.delete(np.arange(len(self.moments.counts)), group))
        rows = self.rows[: self.waiting]
        kept = rows[rows[:, -2] != group]
        kept[:, -2] -= kept[:, -2] > group
        self.waiting = len(kept)
        self.rows[: self.waiting] = kept

    def insert_zeros(self, places: list[int]) -> None:
        self.moments.insert_zeros(places)
        self.rows = np.insert(self.rows, places, 0.0, axis=1)

    @property
    def _waiting_groups(self) -> Indices:
        return self.rows[: self.waiting, -2].astype(np.intp)


def add_grouped(
    moments: Moments,
    groups: Indices,
    contexts: Rows,
    rewards: Array,
    lift: Lift,
    backend: Backend = NUMPY,
) -> None:
    """Add `(n, d)` contexts and `(n,)` rewards, each to the moments of its group."""
    # NumPy sorts the narrowest integers by radix, in linear time.
    order = groups.astype(np.min_scalar_type(len(moments.counts))).argsort(kind="stable")
    step = max(backend.chunk // moments.means.shape[1], 512)
    with backend.running():
        contexts, indices = backend.put(contexts), backend.put(order)
        in_order, end = backend.put(rewards.take(order)), 0
        for group, count in enumerate(np.bincount(groups).tolist()):
            begin, end = end, end + count
            for start in range(begin, end, step):
                part = slice(start, min(start + step, end))
                features = lift(backend.take(contexts, indices[part]), backend)
                moments.add_rows(group, features, in_order[part], backend)
