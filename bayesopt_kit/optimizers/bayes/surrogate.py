"""The GP of one outcome: when it is refitted, on what scale, and whether it is sparse."""

from dataclasses import dataclass, replace
from typing import Any, TypedDict

import numpy as np
import torch
from torch import Tensor

from bayesopt_kit.models import priors
from bayesopt_kit.models.evidence import Data, Draws
from bayesopt_kit.models.fitting import Mode, fit, highest
from bayesopt_kit.models.kernels import Stationary, kernels_for
from bayesopt_kit.models.mixture import Mixture
from bayesopt_kit.models.predictor import ExactPredictor, Predictor
from bayesopt_kit.models.sampling import sample
from bayesopt_kit.models.shared_trend import SharedTrend
from bayesopt_kit.models.sparse import SparsePredictor, choose_inducing
from bayesopt_kit.models.warping import Warp
from bayesopt_kit.optimizers.bayes.history import Results
from bayesopt_kit.optimizers.bayes.settings import Settings
from bayesopt_kit.space.axes import Array
from bayesopt_kit.space.features import Features

REVIEW_GROWTH = 2.4
MAX_FITTED = 256
MAX_EXACT = 1_200  # Where the sparse model starts to be the quicker one.
MAX_EXACT_ON_GPU = 5_000  # Not measured. It keeps a covariance matrix to 200 MB.
CHAINS, FIRST_SWEEPS, LATER_SWEEPS = 8, 20, 4
UNSEEN_VARIANCE = 0.7  # As a log: results gather near the best, and vary less than the function.
FRESH_LOG_NOISE = -3.0  # From next to no noise, a climb cannot find that there is much.


class Estimate(TypedDict, total=False):
    """The hyperparameters, as the log holds them. Both tables are keyed by kernel."""

    basis: str  # All that, once changed, voids the estimate.
    results: int
    reviewed: int  # The number of results at the last review.
    warped: bool
    modes: dict[str, Any]
    draws: dict[str, Any]


def is_outgrown(estimate: Estimate, results: Results) -> bool:
    """A refit costs as much as several asks, and a result or two moves it little."""
    return len(results) > 1.25 * estimate["results"] + 2


@dataclass(frozen=True)
class Posterior:
    mixture: Mixture
    warp: Warp
    estimate: Estimate


@dataclass(frozen=True)
class _Fit:
    warped: bool
    data: Data
    modes: list[Mode]
    log_density: float


class Surrogate:
    def __init__(
        self, features: Features, settings: Settings, device: torch.device, warp: bool = True
    ) -> None:
        self._may_warp = warp and settings.kernel != "linear"
        self.features, self._settings, self._device = features, settings, device
        name = "matern52" if settings.kernel == "auto" else settings.kernel
        self._kernels = kernels_for(name, features.columns, device)
        if settings.kernel == "auto" and features.alike.any():
            self._kernels = [SharedTrend(features, device)]
        # Pooling guards a point estimate against overfitting, which an average does not need.
        self._pooled = settings.inference in ("auto", "map")
        self._lengthscales = priors.lengthscale_beliefs(features, self._pooled)

    def inputs(self, positions: Array) -> Tensor:
        return self._tensor(self.features(positions))

    def posterior(
        self,
        results: Results,
        pending: Array,
        estimate: Estimate | None,
        rng: np.random.Generator,
        thorough: bool = False,
    ) -> Posterior:
        """Condition on the results, after a refit if they have outgrown the estimate."""
        stds = results.stds
        if not isinstance(self._settings.noise, str):
            stds = np.where(np.isnan(stds), self._settings.noise, stds)
        noisy = self._settings.noisy or bool((stds > 0).any())
        results = replace(results, stds=stds)

        kernels = [(kernel.name, kernel.size) for kernel in self._kernels]
        settings = (self._settings.inference, self._settings.noise)
        basis = repr((2, kernels, settings, noisy, results.version))
        if estimate is not None and estimate["basis"] != basis:
            estimate = None
        if thorough or estimate is None or is_outgrown(estimate, results):
            estimate = self._estimate(results, noisy, basis, estimate, rng, thorough)

        warp, data = self._scaled(results, estimate["warped"])
        if len(pending):
            noise = data.known_noise.median() if noisy else self._tensor(priors.MIN_NOISE)
            data = Data(
                torch.cat([data.x, self.inputs(pending)]),
                torch.cat([data.y, data.y.min().expand(len(pending))]),
                torch.cat([data.known_noise, noise.expand(len(pending))]),
            )
        predictors = self._predictors(self._draws(estimate), data, len(pending))
        return Posterior(Mixture(predictors), warp, estimate)

    def _tensor(self, values: Any) -> Tensor:
        return torch.as_tensor(values, dtype=torch.float64, device=self._device)

    def _scaled(self, results: Results, warped: bool) -> tuple[Warp, Data]:
        warp = Warp(results.rewards, warped, float(np.nan_to_num(results.stds).min()))
        known = self._tensor(np.maximum(warp.variances(results.stds), priors.MIN_NOISE))
        return warp, Data(self.inputs(results.positions), self._tensor(warp.targets), known)

    def _draws(self, estimate: Estimate) -> list[Draws]:
        rows = estimate["draws"]
        return [Draws(k, self._tensor(rows[k.name])) for k in self._kernels if k.name in rows]

    def _estimate(
        self,
        results: Results,
        noisy: bool,
        basis: str,
        earlier: Estimate | None,
        rng: np.random.Generator,
        thorough: bool,
    ) -> Estimate:
        """Climb on from the earlier estimate, or at a review start afresh, on each scale.

        That frees a fit from a poor mode, and turns the warp off where it magnifies luck.
        """
        if thorough or earlier is None or len(results) > earlier["reviewed"] * REVIEW_GROWTH:
            may_warp = self._may_warp and not noisy
            fits = [self._fit(results, warped, {}) for warped in (True, False)[not may_warp :]]
            reviewed = len(results)
        else:
            fits = [self._fit(results, earlier["warped"], earlier["modes"])]
            reviewed = earlier["reviewed"]
        chosen = max(fits, key=lambda f: f.log_density)

        best = highest(chosen.modes)
        draws = [best.draws()]
        if self._settings.inference == "average":
            chains, sweeps = [best.draws(CHAINS)], FIRST_SWEEPS
            if earlier is not None and earlier["warped"] == chosen.warped:
                chains, sweeps = self._draws(earlier), LATER_SWEEPS
            draws = sample(chosen.modes, chains, chosen.data, sweeps, rng)
        return {
            "basis": basis,
            "results": len(results),
            "reviewed": reviewed,
            "warped": chosen.warped,
            "modes": {mode.prior.kernel.name: mode.theta.tolist() for mode in chosen.modes},
            "draws": {group.kernel.name: group.theta.tolist() for group in draws},
        }

    def _fit(self, results: Results, warped: bool, starts: dict[str, Any]) -> _Fit:
        warp, data = self._scaled(results, warped)
        rows = data.representative(MAX_FITTED)
        noise_likely = self._settings.noisy or (self._may_warp and not warped)
        rest = [
            priors.SIGNAL.shifted(UNSEEN_VARIANCE),
            priors.REAL_NOISE if noise_likely else priors.LITTLE_NOISE,
            priors.MEAN,
        ]
        modes = []
        for kernel in self._kernels:
            beliefs = priors.shape_beliefs(kernel, self._lengthscales) + rest
            pooled = self._pooled and isinstance(kernel, Stationary)
            kind = priors.PooledPrior if pooled else priors.Prior
            prior = kind.of(kernel, beliefs, data.y, flat=self._settings.inference == "mle")
            fresh = [belief.centre for belief in beliefs[:-2]] + [FRESH_LOG_NOISE, 0.0]
            start = self._tensor(starts.get(kernel.name, fresh))
            modes.append(fit(prior, data[rows], start, steps=20, tolerance=0.4))
        log_slope = float(warp.log_slopes[rows.cpu().numpy()].sum())
        return _Fit(warped, data[rows], modes, highest(modes).log_density + log_slope)

    def _predictors(self, draws: list[Draws], data: Data, pending: int) -> list[Predictor]:
        sparse = self._settings.sparse
        most = MAX_EXACT if self._device.type == "cpu" else MAX_EXACT_ON_GPU
        if not (len(data) > most if sparse == "auto" else sparse):
            return [ExactPredictor(group, data, pending) for group in draws]
        return [SparsePredictor(g, data, choose_inducing(g[0], data), pending) for g in draws]
