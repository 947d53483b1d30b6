"""A sparse variational GP, for studies too large for the exact one."""

from typing import Any

import gpytorch
import torch
from botorch.models.approximate_gp import ApproximateGPyTorchModel
from botorch.models.model import Model
from gpytorch.distributions import MultivariateNormal
from gpytorch.variational import CholeskyVariationalDistribution, VariationalStrategy
from torch import Tensor

from bayesopt_kit.models.evidence import Data, Draws
from bayesopt_kit.models.gp import GP
from bayesopt_kit.models.kernels import assign
from bayesopt_kit.models.predictor import Predictor, cholesky, solve_lower
from bayesopt_kit.models.runtime import on_cpu

JITTER = 1e-9  # Of the signal variance.
CHUNK = 1_024
MAX_INDUCING = 400


class VariationalGP(gpytorch.models.ApproximateGP):
    """Takes its mean and kernel from `prior`. Its inducing values are whitened."""

    def __init__(self, prior: GP, inducing: Tensor, jitter: float) -> None:
        with on_cpu():
            distribution = CholeskyVariationalDistribution(len(inducing))
            strategy = VariationalStrategy(self, inducing, distribution, False, jitter_val=jitter)
        # Or the first call would reset the distribution to the prior.
        strategy.variational_params_initialized.fill_(1)
        super().__init__(strategy)
        self.mean_module, self.covar_module = prior.mean_module, prior.covar_module
        self.inducing_values = [distribution.variational_mean, distribution.chol_variational_covar]
        self.to(inducing)

    def forward(self, x: Tensor) -> Any:
        return MultivariateNormal(self.mean_module(x), self.covar_module(x))


class SparsePredictor(Predictor):
    """The variational distribution that is best for a Gaussian likelihood (Titsias, 2009).

    It has a closed form, so nothing is trained: one pass over the data costs O(n k²). What the
    inducing points cannot explain of an observation counts as noise in it. Far observations
    then cannot blur the detail that the inducing points keep.
    """

    def __init__(self, draws: Draws, data: Data, inducing: Tensor, pending: int = 0) -> None:
        self.draws, self.basis, self._known_noise = draws, inducing, data.known_noise
        covariance = draws.covariance(inducing, inducing)
        covariance.diagonal(dim1=1, dim2=2).add_(JITTER * draws.signal)
        self.root = cholesky(covariance)

        told = len(data) - pending
        precision = torch.diag_embed(torch.ones_like(covariance[:, 0]))
        shift = torch.zeros_like(precision[..., :1])
        for start in range(0, told, CHUNK):
            rows = data[start : min(start + CHUNK, told)]
            features, scale = self._features(rows)
            precision.baddbmm_(features, features.mT)
            shift.baddbmm_(features, ((rows.y - draws.mean) * scale)[..., None])
        self._precision_root = cholesky(precision)
        self.weights = torch.cholesky_solve(shift, self._precision_root)
        if pending:
            features, _ = self._features(data[told:])
            self._precision_root = cholesky(precision.baddbmm_(features, features.mT))

    def model(self, draw: int) -> Model:
        prior = GP(self.draws.kernel, self.basis, self.basis[:, 0])
        assign(prior.theta, self.draws.theta[draw])
        prior.likelihood.noise = self.draws.noise(self._known_noise)[draw].median()
        variational = VariationalGP(prior, self.basis, JITTER * float(self.draws.signal[draw]))
        covariance_root = cholesky(torch.cholesky_inverse(self._precision_root[draw]))
        values = torch.cat([self.weights[draw].flatten(), covariance_root.flatten()])
        assign(variational.inducing_values, values)
        model: Any = ApproximateGPyTorchModel(variational, prior.likelihood)
        model.train_inputs = (self.basis,)  # BoTorch's pathwise sampling reads their width.
        return model.eval()

    def _regained(self, whitened: Tensor) -> Tensor:
        return solve_lower(self._precision_root, whitened)

    def _features(self, rows: Data) -> tuple[Tensor, Tensor]:
        """Whitened covariances `(s, k, n)`, times the inverse noise deviations `(s, n)`."""
        whitened = self._whiten(rows.x)
        unexplained = (self.draws.variance(rows.x) - whitened.square().sum(1)).clamp_(min=0)
        scale = (self.draws.noise(rows.known_noise) + unexplained).rsqrt_()
        return whitened.mul_(scale[:, None, :]), scale


def choose_inducing(draw: Draws, data: Data, count: int = MAX_INDUCING) -> Tensor:
    """Up to `count` inputs: in turn, the one with the most unexplained variance.

    This is a pivoted Cholesky factorization, with variances weighed by nearness to the best
    result. The latest rows always compete, or the search could not see where it has just been.
    """
    older = data.x[data.representative(2 * count)]
    pool = torch.cat([older[:1], data.x[-(count // 4 + 1) :].flip(0), older[1:]])
    # Each small step needs the last one's pivot, so on a GPU they would be mostly waiting.
    covariance, negligible = draw.covariance(pool, pool)[0].cpu(), JITTER * draw.signal[0].cpu()
    rank = torch.arange(1, len(older) + 1, dtype=pool.dtype, device=covariance.device)
    rank = torch.cat([rank[:1], rank.new_full((len(pool) - len(older),), count / 4), rank[1:]])
    importance = rank**-2

    unexplained = draw.variance(pool)[0].cpu()
    factor = covariance.new_zeros(min(count, len(pool)), len(pool))
    pivots: list[int] = []
    for step, row in enumerate(factor):
        pivot = int(((unexplained - negligible) * importance).argmax())
        if pivots and unexplained[pivot] <= negligible:
            break
        torch.addmv(covariance[pivot], factor[:step].T, factor[:step, pivot], alpha=-1, out=row)
        row /= unexplained[pivot].maximum(negligible).sqrt()
        unexplained.addcmul_(row, row, value=-1)
        pivots.append(pivot)
    return pool[pivots]
