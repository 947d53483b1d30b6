"""Sobol's indices: how a function's variance over the unit cube is shared among its inputs."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.stats import qmc

from bayesopt_kit.space.axes import Array

EVALUATIONS = 2**15
# Of the number of base points, whatever the budget of evaluations allows.
LEAST_POWER, MOST_POWER = 7, 11


class Shares(NamedTuple):
    """Each is `(d,)`. An interaction counts in the `total` of every input that takes part."""

    alone: Array
    total: Array


def variance_shares(function: Callable[[Array], Array], dimensions: int) -> Shares:
    """By Saltelli's and Jansen's estimators. `function` may overwrite its `(m, d)` argument."""
    power = int(np.clip(np.log2(EVALUATIONS / dimensions), LEAST_POWER, MOST_POWER))
    a, b = np.hsplit(qmc.Sobol(2 * dimensions, seed=0).random_base2(power), 2)
    at_a, at_b = function(a.copy()), function(b.copy())
    centre, variance = np.mean([at_a, at_b]), np.var([at_a, at_b]) or 1.0
    columns = np.arange(dimensions)
    changes = np.array([function(np.where(columns == i, b, a)) - at_a for i in columns])
    total = ((changes**2).mean(1) / 2 / variance).clip(max=1)
    alone = (changes * (at_b - centre)).mean(1) / variance
    return Shares(alone.clip(0, total), total)
