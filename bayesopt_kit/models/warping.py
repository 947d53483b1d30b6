"""The map between rewards and the standardised targets that the GP sees."""

import math
from statistics import NormalDist

import numpy as np

from bayesopt_kit.space.axes import Array

# Rounding hides from the search the last bits, in which results in other units differ.
DECIMALS = 7
MAX_VARIANCE = 1e12
# A gap this many times all the smaller ones is past a cliff: a diverged run, or a penalty.
CLIFF = 1e3
# Only a gap this many times the size of all better results is one even if most results have it.
SURE_CLIFF = 1e6
# A standard normal distribution as equally likely points.
NODES = np.array([NormalDist().inv_cdf((i + 0.5) / 64) for i in range(64)])
NODES /= NODES.std()


class Warp:
    """Standardises minus each reward's gap to the best, or -log(gap + offset).

    The logarithm spreads out the good results and packs the bad ones together. Its offset is
    the gap that a third of the results are within. On either scale, the empty stretch before a
    cliff is shortened, so that a few disasters do not flatten all that matters.

    Attributes:
        targets: The rewards on the model's scale.
        log_slopes: The map's log derivative at each, less a term that all warps of these
            rewards share. Adding them makes evidence comparable between warps.
    """

    def __init__(self, rewards: Array, logarithmic: bool, least_spread: float = 0.0) -> None:
        self._best = float(rewards.max())
        self._halving = 0.5 if np.abs(rewards).max() > 1e300 else 1.0  # Or a gap could overflow.
        gaps = self._best * self._halving - rewards * self._halving
        ordered, least_spread = np.sort(gaps), least_spread * self._halving
        typical = _typical(ordered, abs(self._best))
        self._unit = max(typical, least_spread) or abs(self._best) or 1.0
        self._logarithmic = logarithmic

        # Levels rise with the gap, and are the same for every unit of reward.
        levels = self._levels(gaps)
        self._knots = self._shorten_cliffs(ordered)
        self.log_slopes: Array = -levels if logarithmic else np.zeros_like(gaps)
        if self._knots is not None:
            levels = self._knots[1][np.searchsorted(ordered, gaps)]
        size = levels.max() or 1.0  # Or a square could overflow.
        self._centre = (levels / size).mean() * size
        self._spread = max((levels / size).std() * size, least_spread / self._unit) or 1.0
        self.log_slopes -= math.log(self._spread)
        self.targets: Array = ((self._centre - levels) / self._spread).round(DECIMALS)

    def target(self, reward: float) -> float:
        """Any reward on the model's scale. For the logarithm, it must not be above the best."""
        level = self._levels(np.array([self._best * self._halving - reward * self._halving]))
        if self._knots is not None:
            level = _through(level, *self._knots)
        return float((self._centre - level[0]) / self._spread)

    @np.errstate(over="ignore")
    def variances(self, stds: Array) -> Array:
        """Noise deviations as variances of the targets. Only the linear map keeps them true."""
        return np.minimum((stds * self._halving / self._unit / self._spread) ** 2, MAX_VARIANCE)

    @np.errstate(over="ignore", invalid="ignore")
    def rewards(self, mean: Array, variance: Array) -> tuple[Array, Array]:
        """The reward's mean and deviation, from `(s, m)` moments of an even mixture of normals."""
        levels = self._centre - self._spread * (mean + np.sqrt(variance) * NODES[:, None, None])
        if self._knots is not None:
            levels = _through(levels, *self._knots[::-1])
        gaps = np.expm1(levels.clip(max=700)) if self._logarithmic else levels
        size = np.abs(gaps).max((0, 1)) + 1  # Or a square could overflow.
        gap, deviation = (gaps / size).mean((0, 1)) * size, (gaps / size).std((0, 1)) * size
        reward = self._best * self._halving - self._unit * gap
        return reward / self._halving, self._unit * deviation / self._halving

    @np.errstate(over="ignore")
    def _levels(self, gaps: Array) -> Array:
        ratios = np.minimum(gaps / self._unit, 1e305)
        return np.log1p(ratios) if self._logarithmic else ratios

    def _shorten_cliffs(self, ordered: Array) -> tuple[Array, Array] | None:
        """The ordered gaps' levels before and after, or `None` if there is no cliff."""
        cliffs = ordered[1:] / CLIFF > np.maximum(ordered[:-1], self._unit)
        if not cliffs.any():
            return None
        true = self._levels(ordered)
        # All that lies past the first cliff is fitted into the height of what lies before it.
        edge = cliffs.argmax()
        height = max(true[edge], 1.0)
        past = true[edge + 1 :] - true[edge + 1]
        shortened = true[edge] + height / 2 * (1 + past / max(past[-1], height / 2))
        return true, np.append(true[: edge + 1], shortened)


def _typical(gaps: Array, best_size: float) -> float:
    """Of ordered gaps, the one that a third are within. If it is a disaster's, of those before."""
    better, worse = gaps[: len(gaps) // 3], gaps[1 : len(gaps) // 3 + 1]
    cliffs = (better > 0) & (worse / SURE_CLIFF > np.maximum(better, best_size))
    if cliffs.any():
        gaps = gaps[: cliffs.argmax() + 1]
    return float(gaps[len(gaps) // 3] or gaps[(gaps > 0).argmax()])


def _through(values: Array, source: Array, image: Array) -> Array:
    """The broken line through the knots, which carries on with slope 1 past its ends."""
    return np.interp(values, source, image) + (values - values.clip(source[0], source[-1]))
