"""Sufficient statistics: all that a linear model needs to know of any number of rounds."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas

from bayesopt_kit.models.linear.backend import NUMPY, Backend, Rows
from bayesopt_kit.space.axes import Array, Indices


@dataclass
class Moments:
    """For each of `k` groups of rows, the moments of their features and, last, their reward.

    They are kept about each group's mean, so an offset costs no precision and a constant column
    has no scatter at all.

    Attributes:
        counts: `(k,)`.
        means: `(k, p)`.
        scatter: `(k, p, p)`, the summed outer products of the deviations from the mean.
    """

    counts: Array
    means: Array
    scatter: Array

    @classmethod
    def empty(cls, groups: int, size: int) -> "Moments":
        return cls(np.zeros(groups), np.zeros((groups, size)), np.zeros((groups, size, size)))

    def copy(self) -> "Moments":
        return Moments(self.counts.copy(), self.means.copy(), self.scatter.copy())

    def select(self, groups: Indices) -> "Moments":
        return Moments(self.counts[groups], self.means[groups], self.scatter[groups])

    def merge(self, group: int, count: float, mean: Array, scatter: Array) -> None:
        """Add further rows to a group, by Chan's update."""
        before = self.counts[group]
        gap = mean - self.means[group]
        share = count / (before + count)
        self.counts[group] += count
        self.means[group] += share * gap
        self.scatter[group] += scatter
        if before:
            self.scatter[group] += (before * share * gap)[:, None] * gap

    def absorb(self, other: "Moments", groups: Indices | None = None) -> None:
        """Add the other's rows to the same groups here, or to those given."""
        for index in np.flatnonzero(other.counts).tolist():
            group = index if groups is None else groups[index]
            self.merge(group, other.counts[index], other.means[index], other.scatter[index])

    def take_back(self, group: int, row: Array) -> bool:
        """Remove a `(p,)` row. False if it so outweighed the rest that they are now imprecise."""
        if self.counts[group] < 2:
            return False
        before = self.scatter[group].diagonal().copy()
        self.merge(group, -1.0, row, np.zeros(()))
        return bool((self.scatter[group].diagonal() >= 0.5 * before).all())

    def add_rows(self, group: int, features: Rows, rewards: Rows, backend: Backend = NUMPY) -> None:
        """Add `(n, p - 1)` features, which are overwritten, and their `(n,)` rewards."""
        count, ones = len(rewards), backend.library.ones_like(rewards)
        first = backend.library.concatenate([features[0], rewards[:1]])
        features -= first[:-1]
        rewards = rewards - first[-1]
        origin, sums = np.empty((2, len(first)))
        scatter = np.empty((len(first), len(first)))
        origin[:], sums[:-1], sums[-1], scatter[:-1, :-1], cross, scatter[-1, -1] = backend.get_all(
            first,
            ones @ features,
            ones @ rewards,
            features.T @ features,
            rewards @ features,
            rewards @ rewards,
        )
        scatter[-1, :-1] = scatter[:-1, -1] = cross
        shift = sums / count
        blas.dger(-1.0, sums, shift, a=scatter.T, overwrite_a=True)
        self.merge(group, count, origin + shift, scatter)

    def pooled(self) -> tuple[Array, Array]:
        """Each column's mean and standard deviation over all groups. Without rows, zeros."""
        shares = self.counts / max(self.counts.sum(), 1.0)
        origin = self.means[shares.argmax()]
        mean = origin + shares @ (self.means - origin)
        within = np.einsum("kii->i", self.scatter).clip(0.0) / max(self.counts.sum(), 1.0)
        return mean, np.sqrt(within + shares @ (self.means - mean) ** 2)

    def bound(self) -> float:
        """No value in any row was larger. It is NaN if one was."""
        return float((abs(self.means) + np.sqrt(abs(np.einsum("kii->ki", self.scatter)))).max())

    def add_group(self) -> None:
        self.counts = np.append(self.counts, 0.0)
        self.means = np.insert(self.means, len(self.means), 0.0, axis=0)
        self.scatter = np.insert(self.scatter, len(self.scatter), 0.0, axis=0)

    def insert_zeros(self, places: list[int]) -> None:
        """Add columns that were zero in every row so far."""
        self.means = np.insert(self.means, places, 0.0, axis=1)
        self.scatter = np.insert(np.insert(self.scatter, places, 0.0, axis=1), places, 0.0, axis=2)
