"""Regret curves of any optimizer, for problems whose optimum is known."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bayesopt_kit.checks import as_finite
from bayesopt_kit.errors import InvalidInput
from bayesopt_kit.optimizer import Optimizer
from bayesopt_kit.space import Params
from bayesopt_kit.space.axes import Array

Truth = Callable[[Params], float] | None


def cumulative_regret(study: Optimizer, optimum: Any, truth: Truth = None) -> Array:
    """After each done trial, the sum of the shortfalls from `optimum` so far.

    Args:
        optimum: The best true value; for a bandit, one for each done trial.
        truth: The value at a point without noise. By default, results count as true.
    """
    return _shortfalls(study, optimum, truth)[0].cumsum()


def simple_regret(study: Optimizer, optimum: float, truth: Truth = None) -> Array:
    """After each done trial, the true shortfall of what was then `best`: inf if none was."""
    shortfalls, rewards = _shortfalls(study, as_finite(optimum, "optimum"), truth)
    leads = rewards > np.append(-np.inf, np.maximum.accumulate(rewards)[:-1])
    leader = np.maximum.accumulate(np.where(leads, np.arange(len(leads)), -1))
    return np.append(shortfalls, np.inf)[leader]


def _shortfalls(study: Optimizer, optimum: Any, truth: Truth) -> tuple[Array, Array]:
    """Also each trial's observed reward: -inf if it could not be the answer."""
    sign, *others = study._goal.signs.values()
    if others:
        raise InvalidInput("regret needs a single objective")
    done = [trial for trial in study.trials if trial.state == "done"]
    if np.shape(optimum) not in ((), (len(done),)):
        raise InvalidInput(f"optimum must be one number, or one for each of {len(done)} results")
    seen = np.array([trial.value for trial in done], dtype=float)
    true = seen if truth is None else np.array([truth(trial.params) for trial in done], dtype=float)
    rewards = np.where([trial.is_eligible for trial in done], sign * seen, -np.inf)
    return sign * (np.asarray(optimum, dtype=float) - true), rewards
