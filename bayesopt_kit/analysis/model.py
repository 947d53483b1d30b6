"""A GP of one outcome, for looking at. It is no optimizer's own, so every study can have one."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from bayesopt_kit.analysis.scales import CLOSE, Linear, Scale, plausible_scales, way_come
from bayesopt_kit.analysis.sobol import Shares, variance_shares
from bayesopt_kit.models import fit_gp
from bayesopt_kit.models.runtime import isolated
from bayesopt_kit.space import Space
from bayesopt_kit.space.axes import Array
from bayesopt_kit.space.features import Features

# How many results choose the scale, fit the hyperparameters, and are predicted from.
MAX_COMPARED, MAX_FITTED, MAX_KNOWN = 100, 300, 1_000
CHUNK = 2**17  # Covariances at a time: they stay in the processor's cache.
# A model that explains less than this share of the variance is not to be leant on.
TRUSTED = 0.5


class Band(NamedTuple):
    """The median and the 95% interval of the true value, in the user's units."""

    middle: Array
    low: Array
    high: Array


class Model:
    """Takes `(m, d)` snapped positions. Its levels are standardised, and rise with the values.

    Attributes:
        explained: The share of the levels' variance that it predicts of results left out.
    """

    @isolated()
    def __init__(self, space: Space, positions: Array, values: Array, sign: float) -> None:
        self._space, self._features = space, Features(space)
        order, distinct = _by_usefulness(sign * values)

        def fit(scale: Scale, rows: Any) -> _Fit:
            return _Fit(self._features(positions[rows]), values[rows], scale)

        # A search that has converged crowds the best point. That crowd is easy to predict on any
        # scale, so it has no say in which scale is chosen, nor in how good the model is.
        scale, *others = scales = plausible_scales(values[distinct], sign)
        if others:
            rows = order[distinct[order]][:MAX_COMPARED]
            scale = max((fit(scale, rows) for scale in scales), key=_Fit.log_evidence).scale
        self._fit = fit(scale, order[:MAX_FITTED])
        rows = order[:MAX_KNOWN]
        self._fit.condition(self._features(positions[rows]), values[rows])
        self.explained = self._fit.explained(distinct[rows])
        self.is_trusted = self.explained >= TRUSTED
        self.is_logarithmic = not isinstance(scale, Linear)

    def values(self, levels: Array) -> Array:
        return self._fit.values(levels)

    @isolated()
    def levels(self, positions: Array) -> Array:
        """The posterior mean, `(m,)`."""
        return self._fit.mean(torch.from_numpy(self._features(positions))).numpy()

    @isolated()
    def joint(self, positions: Array) -> tuple[Array, Array]:
        """The levels' posterior mean `(m,)` and covariance `(m, m)`."""
        with torch.no_grad():
            x = torch.from_numpy(self._features(positions))
            posterior = self._fit.gp.posterior(x).distribution
            return posterior.mean.numpy(), posterior.covariance_matrix.numpy()

    def band(self, positions: Array) -> Band:
        mean, covariance = self.joint(positions)
        reach = 1.96 * np.sqrt(covariance.diagonal().clip(min=0))
        return Band(self.values(mean), self.values(mean - reach), self.values(mean + reach))

    @cached_property
    def shares(self) -> Shares:
        """Of the levels' variance over the whole space, for each parameter that varies."""
        space = self._space
        return variance_shares(lambda cube: self.levels(space.snap(cube)), len(space.free))


class _Fit:
    """A GP of values on one scale."""

    def __init__(self, x: Array, values: Array, scale: Scale) -> None:
        levels = scale.levels(values)
        self.scale, self._centre, self._spread = scale, levels.mean(), levels.std() or 1.0
        self._log_slope = (scale.log_slopes(values) - np.log(self._spread)).sum()
        self.gp: Any = fit_gp(x, self._targets(values), inference="map")

    def values(self, levels: Array) -> Array:
        return self.scale.values(self._centre + self._spread * levels)

    @torch.no_grad()
    def condition(self, x: Array, values: Array) -> None:
        """Predict from these results, with the hyperparameters as they are."""
        targets = torch.from_numpy(self._targets(values))
        self.gp.set_train_data(torch.from_numpy(x), targets, strict=False)
        prior = self._prior()
        precision = torch.linalg.inv(prior.covariance_matrix)
        self._weights = precision @ (targets - prior.mean)
        self._held_out_errors = (self._weights / precision.diagonal()).numpy()

    @torch.no_grad()
    def mean(self, x: Tensor) -> Tensor:
        """As the posterior's, without the cost of its covariance."""
        gp, (known,) = self.gp, self.gp.train_inputs
        chunks = x.split(CHUNK // len(known))
        return gp.mean_module(x) + torch.cat(
            [gp.covar_module.forward(c, known) @ self._weights for c in chunks]
        )

    @torch.no_grad()
    def log_evidence(self) -> float:
        """Of the values themselves, so that scales can be compared."""
        return float(self._prior().log_prob(self.gp.train_targets)) + self._log_slope

    def explained(self, rows: Any) -> float:
        variance = self.gp.train_targets.numpy()[rows].var()
        return max(0.0, float(1 - np.mean(self._held_out_errors[rows] ** 2) / variance))

    def _targets(self, values: Array) -> Array:
        return (self.scale.levels(values) - self._centre) / self._spread

    def _prior(self) -> Any:
        return self.gp.likelihood(self.gp.forward(*self.gp.train_inputs))


def _by_usefulness(rewards: Array) -> tuple[Any, Any]:
    """The rows in the order in which to take them, and which are not of the best one's crowd.

    The best and the worst come first. After them, every tenth row is the next best.
    """
    count, ranks = len(rewards), np.argsort(np.argsort(-rewards, kind="stable"))
    distinct = (ranks == 0) | (rewards < rewards.max() - CLOSE * way_come(rewards))
    shuffled = np.random.default_rng(0).permutation(count) + count * ~distinct
    turns = np.minimum(np.argsort(np.argsort(shuffled)) + 1, 10 * ranks)
    turns[ranks == count - 1] = 0
    return np.argsort(turns, kind="stable"), distinct
