"""The scales on which results may be modelled. Levels rise with values on each."""

from dataclasses import dataclass

import numpy as np

from bayesopt_kit.space.axes import Array

# Results that differ by this factor are better seen, and modelled, by their logarithms.
WIDE_RATIO = 100.0
# The worst result is a heavy tail if it is this many times further off than the median one.
HEAVY_TAIL = 10.0
FIRST = 10  # The results that stand for where a search began.
# A result is as good as the best if it falls short by this share of the way that the search came.
CLOSE = 0.02


@dataclass(frozen=True)
class Linear:
    size: float

    def levels(self, values: Array) -> Array:
        return values / self.size

    def values(self, levels: Array) -> Array:
        return levels * self.size

    def log_slopes(self, values: Array) -> Array:
        return np.full_like(values, -np.log(self.size))


@dataclass(frozen=True)
class Logarithmic:
    """Of the distance from `origin`. The values lie above it if `side` is 1, below it if -1."""

    origin: float
    side: float

    def levels(self, values: Array) -> Array:
        return self.side * np.log(self.side * (values - self.origin))

    def values(self, levels: Array) -> Array:
        return self.origin + self.side * np.exp(np.minimum(self.side * levels, 250))

    def log_slopes(self, values: Array) -> Array:
        return -self.side * self.levels(values)


Scale = Linear | Logarithmic


def way_come(rewards: Array) -> Array:
    """From the median of the first rewards to the best of all, for each column."""
    return rewards.max(0) - np.quantile(rewards[:FIRST], 0.5, 0, method="lower")


def is_wide(values: Array) -> bool:
    """Whether they are positive and span orders of magnitude, and not by a few near zero."""
    if not (len(values) and 0 < values.min() < values.max() / WIDE_RATIO):
        return False
    return bool(np.quantile(values, 0.25) < values.max() / 10)


def plausible_scales(values: Array, sign: float) -> list[Scale]:
    """Those worth trying for values that are not all alike; more is better if `sign` is 1."""
    scales: list[Scale] = [Linear(float(np.abs(values).max()))]
    if is_wide(values):
        scales.append(Logarithmic(0.0, 1.0))
    best = sign * (sign * values).max()
    gaps = np.abs(values - best)
    if gaps.max() > HEAVY_TAIL * np.median(gaps[gaps > 0]):
        offset = max(np.quantile(gaps[gaps > 0], 0.25), 1e-12 * abs(best))
        scales.append(Logarithmic(best + sign * offset, -sign))
    return scales
