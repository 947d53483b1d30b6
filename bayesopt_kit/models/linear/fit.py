"""One fit of the linear model: its features, its two variances, and the posterior that follows."""

import math
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.linalg.blas import ddot

from bayesopt_kit.models.linear.backend import NUMPY, Backend, Rows
from bayesopt_kit.models.linear.features import KernelFeatures, Scaling
from bayesopt_kit.models.linear.gp import Variances, fit_variances
from bayesopt_kit.models.linear.moments import Moments
from bayesopt_kit.models.linear.weights import Weights
from bayesopt_kit.space.axes import Array, Indices

ROUNDS_TO_FIT = 16  # With fewer, the variances stay at their first guesses.
SLOW_FROM = 128  # A fit lasts until the rounds have doubled; from here on, quadrupled.
LONGEST_LIFE = 50_000  # In rounds.
PATIENCE = 100  # The most rounds for which a feature that has begun to vary is still left out.
NOVELTY_PER_ROUND = 50  # A typical round adds 8, so a typical life adds half of this.


@dataclass(frozen=True)
class Deviations:
    """What the user has fixed. With both, the model is the textbook's, on unscaled data."""

    noise: float | None = None
    prior: float | None = None

    @property
    def textbook(self) -> bool:
        return self.noise is not None and self.prior is not None


@dataclass
class Fit:
    """Follows further rounds until its life is over, or they no longer suit its scaling.

    Attributes:
        rounds: How many it was fitted to.
        life: How many more it may follow.
        flat: Whether their rewards were all alike, so that the reward's unit is a mere guess.
        owed: `(k,)`, how many rounds each group lacks for its estimate to be trusted.
        novelty: The summed squares of the later rounds, once scaled.
        dormant: The columns of the context that had not varied, and are left out.
    """

    kernel: KernelFeatures | None
    scaling: Scaling
    weights: Weights
    textbook: bool
    rounds: int
    life: int
    flat: bool
    owed: Array
    novelty: float = 0.0
    dormant: Indices = field(init=False)

    def __post_init__(self) -> None:
        self.dormant = np.flatnonzero(self.scaling.stretch == 0)

    @classmethod
    def to(
        cls, moments: Moments, width: int, kernel: KernelFeatures | None, given: Deviations
    ) -> "Fit":
        rounds, flat = int(moments.counts.sum()), False
        if given.textbook:
            scaling = Scaling.identity(moments.means.shape[1] - 1)
        else:
            scaling = Scaling.standardizing(moments, width)
            if flat := not scaling.reward_unit:
                unit = given.noise or given.prior or abs(scaling.reward_centre)
                scaling = replace(scaling, reward_unit=unit if unit > 1e-150 else 1.0)
        gram, cross, squares = scaling.products(moments)
        variances = _first_guess(scaling, given)
        free = [name for name in Variances._fields if getattr(given, name) is None]
        if free and not flat and rounds >= ROUNDS_TO_FIT:
            some = _sample_groups(moments)
            totals = squares[some].sum(), moments.counts[some].sum()
            variances = fit_variances(gram[some], cross[some], *totals, variances, free)
        weights = Weights.given(gram, cross, *variances)
        life = max(rounds, 1) if rounds < SLOW_FROM else min(3 * rounds, LONGEST_LIFE)
        quota = 0 if given.textbook else _quota(rounds, len(gram))
        owed = quota - moments.counts
        return cls(kernel, scaling, weights, given.textbook, rounds, life, flat, owed)

    def features(self, contexts: Rows, backend: Backend = NUMPY) -> Rows:
        """`(..., d)` to `(..., p)`."""
        if self.kernel is not None:
            contexts = self.kernel.append_to(contexts, backend)
        return self.scaling.apply(contexts, backend)

    def wakes(self, contexts: Rows, backend: Backend = NUMPY) -> Rows:
        """For `(..., d)` contexts, whether a column that is left out has a new value."""
        usual = backend.put(self.scaling.centre[self.dormant])
        return (contexts[..., backend.put(self.dormant)] != usual).any(-1)

    def follow(self, group: int, context: Array, features: Array, reward: float) -> bool:
        """Update the posterior by a round, or return false if it is time to fit again."""
        scaling = self.scaling
        scaled = (reward - scaling.reward_centre) / scaling.reward_unit
        self.life -= 1
        if self.owed.item(group) > 0:
            self.owed[group] -= 1
        if not self.textbook:
            self.novelty += ddot(features, features) / scaling.intercept**2 + scaled * scaled
            if self.novelty > NOVELTY_PER_ROUND * self.rounds or (self.flat and scaled):
                return False
            if self.life > 1 and len(self.dormant) and self.wakes(context):
                self.life = min(self.life, self.rounds // 8, PATIENCE)
        if self.life > 0:
            self.weights.update(group, features, scaled)
        return self.life > 0

    def add_group(self) -> None:
        self.weights.add_group()
        self.owed = np.append(self.owed, 0.0)

    def insert_zeros(self, places: list[int]) -> None:
        """Add columns that were zero in every round so far."""
        centre = np.insert(self.scaling.centre, places, 0.0)
        stretch = np.insert(self.scaling.stretch, places, float(self.textbook))
        self.scaling = replace(self.scaling, centre=centre, stretch=stretch)
        self.weights.insert_weights(places)
        self.__post_init__()


def _first_guess(scaling: Scaling, given: Deviations) -> Variances:
    """Unless the user knows better, the noise and the intercept each make half the variance."""

    def scaled(deviation: float) -> float:
        return min(max(deviation / scaling.reward_unit, 1e-50), 1e50) ** 2

    return Variances(
        0.5 if given.noise is None else scaled(given.noise),
        0.5 / scaling.intercept**2 if given.prior is None else scaled(given.prior),
    )


def _quota(rounds: int, groups: int) -> int:
    """The rounds that every group should have had. They come to a twentieth of all, at most.

    The groups share one noise variance, which the busiest sets. If it is also the steadiest, a
    single unlucky reward would otherwise condemn another for good.
    """
    return min(int(math.log1p(rounds) ** 2 / 2), rounds // (20 * groups))


def _sample_groups(moments: Moments) -> Indices:
    """The groups to fit to. Each costs an eigendecomposition, and two numbers need few of them."""
    played = np.argsort(-moments.counts, kind="stable")[: np.count_nonzero(moments.counts)]
    count = min(len(played), max(12, 30_000 // moments.means.shape[1] ** 2))
    return played[np.arange(count) * len(played) // count]
