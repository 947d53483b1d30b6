"""What is believed of the hyperparameters before the data, for standardised targets."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from torch import Tensor

from bayesopt_kit.models.kernels import Custom, Kernel, Stationary
from bayesopt_kit.space.features import Features

# Keeps the covariance matrix of repeated points well within what float64 can factorize.
MIN_NOISE = 1e-6


class Belief(NamedTuple):
    """A normal distribution over one entry of theta, cut off at the bounds."""

    centre: float
    spread: float
    low: float
    high: float

    def shifted(self, offset: float) -> "Belief":
        return Belief(self.centre + offset, self.spread, self.low + offset, self.high + offset)


def fixed(value: float) -> Belief:
    return Belief(value, math.inf, value, value)


SIGNAL = Belief(0.0, 1.0, math.log(1e-4), math.log(1e4))
LITTLE_NOISE = Belief(-9.0, 3.0, math.log(MIN_NOISE), math.log(10))
REAL_NOISE = Belief(-2.0, 1.5, math.log(MIN_NOISE), math.log(10))
MEAN = Belief(0.0, 1.0, -100.0, 100.0)
TREND = Belief(-0.7, 1.5, -12.0, 6.0)  # The log of its variance over the signal's.

# Pooled log length scales: the deviation of their mean, and the Student's t of each around it.
LEVEL_SPREAD, OWN_SCALE, OWN_FREEDOM = 0.8, 0.35, 3


def lengthscale_belief(dimensions: int) -> Belief:
    """For a unit cube. Distances grow like the root of the dimension, and the centre with them."""
    return Belief(math.log(0.4 * dimensions**0.5), 1.0, math.log(1e-3), math.log(1e3))


def lengthscale_beliefs(features: Features, pooled: bool = False) -> list[Belief]:
    """A change of choice is a step across the whole cube, so its length scale is longer.

    Pooled ones start shorter, since they can lengthen all together at little cost.
    """
    ordered = lengthscale_belief(features.dimensions)
    if pooled:
        ordered = ordered._replace(centre=math.log(0.44 * features.dimensions**0.25))
    return [ordered.shifted(float(categorical)) for categorical in features.categorical]


@dataclass(frozen=True)
class Prior:
    """Over one kernel's theta. Each tensor is `(kernel.size + 3,)`."""

    kernel: Kernel
    centre: Tensor
    precision: Tensor
    low: Tensor
    high: Tensor
    flat: bool

    @classmethod
    def of(cls, kernel: Kernel, beliefs: list[Belief], like: Tensor, flat: bool = False) -> "Prior":
        """With `flat`, only the bounds count, and a fit is by maximum likelihood."""
        centre, spread, low, high = like.new_tensor(beliefs).T
        return cls(kernel, centre, spread**-2 * (not flat), low, high, flat)

    def log_density(self, theta: Tensor) -> tuple[Tensor, Tensor]:
        """Up to a constant: `(s,)`, and its gradient."""
        offset = theta - self.centre
        gradient = -self.precision * offset
        value = 0.5 * (gradient * offset).sum(-1)
        if isinstance(self.kernel, Custom) and not self.flat:
            own_value, own_gradient = self.kernel.log_prior(theta[:, :-3])
            value += own_value
            gradient[:, :-3] += own_gradient
        return value, gradient


class PooledPrior(Prior):
    """Draws a stationary kernel's length scales towards each other, in place of their centres.

    A few results can tell how rough a function is, but not how that differs between dimensions.
    The heavy tails still let a dimension that plainly differs go its own way.
    """

    kernel: Stationary

    def log_density(self, theta: Tensor) -> tuple[Tensor, Tensor]:
        columns, width = self.kernel.columns, OWN_FREEDOM * OWN_SCALE**2
        offset = theta - self.centre
        level = offset[:, :columns].mean(1, keepdim=True)
        own = offset[:, :columns] - level
        excess = (own * own).add_(width)
        pull = own.div_(excess).mul_(OWN_FREEDOM + 1)

        gradient = -self.precision * offset
        gradient[:, :columns] = level / (-columns * LEVEL_SPREAD**2)
        value = 0.5 * (gradient * offset).sum(1)
        gradient[:, :columns].add_(pull.mean(1, keepdim=True)).sub_(pull)
        return value.sub_(excess.div_(width).log_().sum(1), alpha=(OWN_FREEDOM + 1) / 2), gradient


def shape_beliefs(kernel: Kernel, lengthscales: list[Belief]) -> list[Belief]:
    """A custom kernel's raw parameters are believed to lie near those that it came with."""
    if not isinstance(kernel, Custom):
        return [*lengthscales, TREND][: kernel.size]
    return [
        Belief(raw, 2.0, *bounds)
        for raw, bounds in zip(kernel.initial, kernel.bounds(), strict=True)
    ]
