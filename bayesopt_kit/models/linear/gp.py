"""The linear model as a GPyTorch GP on data of a fixed size, and BoTorch's fit of its variances."""

import math
import warnings
from typing import NamedTuple

import numpy as np
import torch
from botorch.exceptions.warnings import OptimizationWarning
from botorch.optim.fit import fit_gpytorch_mll_scipy
from gpytorch.constraints import Positive
from gpytorch.distributions import MultivariateNormal
from gpytorch.kernels import LinearKernel
from gpytorch.likelihoods import GaussianLikelihood
from gpytorch.mlls import ExactMarginalLogLikelihood
from gpytorch.models import ExactGP
from torch import Tensor

from bayesopt_kit.models.runtime import isolated, on_cpu
from bayesopt_kit.space.axes import Array

# Each variance has a log-normal prior about its first guess, and stays within these factors of it.
PRIOR_WIDTH = 2.0
LOWEST, HIGHEST = (1e-6, 1e-2), (1e2, 1e4)
TOLERANCE = 0.01  # Roughly, of a log variance.


class Variances(NamedTuple):
    noise: float
    prior: float  # Of each weight.


class LinearGP(ExactGP):
    """One GP per group, with a shared linear kernel, that holds `p` rows however many there were.

    Rotating a group's rows leaves its posterior and likelihood as they were. After the rotation
    onto the eigenvectors of its Gram matrix, all rows but `p` have zero features, and only their
    number and their summed squared rewards matter.

    Args:
        gram: `(k, p, p)`, the features' summed outer products.
        cross: `(k, p)`, the features times the rewards, summed.
        squares: The sum of all squared rewards.
        count: The number of all rows.
    """

    def __init__(
        self, gram: Array, cross: Array, squares: float, count: float, variances: Variances
    ) -> None:
        spectrum, vectors = np.linalg.eigh(gram)
        seen = spectrum > 1e-13 * spectrum[:, -1:]
        lengths = np.sqrt(np.where(seen, spectrum, 0.0))
        rewards = np.einsum("kp,kpr->kr", cross, vectors) * seen / np.where(seen, lengths, 1.0)
        rows = lengths[:, :, None] * vectors.mT
        likelihood = GaussianLikelihood(noise_constraint=Positive(torch.exp, torch.log))
        super().__init__(torch.from_numpy(rows), torch.from_numpy(rewards), likelihood)
        self.covar_module = LinearKernel(variance_constraint=Positive(torch.exp, torch.log))
        self.double()
        self.log_variances = {
            "noise": likelihood.noise_covar.raw_noise,
            "prior": self.covar_module.raw_variance,
        }
        for parameter, variance in zip(self.log_variances.values(), variances, strict=True):
            parameter.data.fill_(math.log(variance))
        self.count = count
        self._spectrum, self._energy = spectrum[seen], rewards[seen] ** 2
        self._residual = max(squares - self._energy.sum(), 0.0)

    def forward(self, features: Tensor) -> MultivariateNormal:
        mean = features.new_zeros(features.shape[:-1])
        return MultivariateNormal(mean, self.covar_module(features))

    @property
    def variances(self) -> Variances:
        return Variances(*(math.exp(log.item()) for log in self.log_variances.values()))

    def log_evidence(self) -> tuple[float, Array]:
        """The original rows' log marginal likelihood, and its gradient in the two log variances."""
        noise, prior = self.variances
        spare = self.count - len(self._spectrum)
        total = noise + prior * self._spectrum
        surprise = self._energy / total
        deviance = np.log(total).sum() + surprise.sum() + spare * math.log(noise)
        deviance += self._residual / noise + self.count * math.log(2 * math.pi)
        slopes = (1 - surprise) / total
        gradient = [
            noise * slopes.sum() + spare - self._residual / noise,
            prior * (slopes @ self._spectrum),
        ]
        return -deviance / 2, -np.array(gradient) / 2


def fit_variances(
    gram: Array, cross: Array, squares: float, count: float, guess: Variances, free: list[str]
) -> Variances:
    """The most probable values of the `free` variances; the others stay at their guesses."""
    # A line search that stalls has reached the optimum, as nearly as rounding allows.
    stalls = warnings.catch_warnings(action="ignore", category=OptimizationWarning)
    with isolated(), stalls:
        with on_cpu():
            model = LinearGP(gram, cross, squares, count, guess)
        centre = np.log(guess)
        places = [Variances._fields.index(name) for name in free]
        # About the curvature in each log variance, so that L-BFGS-B's first steps are sensible.
        size = math.sqrt(count * min(count, cross.size)) / 2

        def closure() -> tuple[Tensor, list[Tensor]]:
            evidence, gradient = model.log_evidence()
            strain = (np.log(model.variances) - centre) / PRIOR_WIDTH
            loss = (strain @ strain / 2 - evidence) / size
            slopes = torch.from_numpy((strain / PRIOR_WIDTH - gradient) / size)
            return torch.from_numpy(np.array(loss)), [slopes[place] for place in places]

        low, high = centre + np.log(LOWEST), centre + np.log(HIGHEST)
        fit_gpytorch_mll_scipy(
            ExactMarginalLogLikelihood(model.likelihood, model),
            parameters={name: model.log_variances[name] for name in free},
            bounds={name: (low[i], high[i]) for name, i in zip(free, places, strict=True)},
            closure=closure,
            options={
                "maxiter": 40,
                "ftol": 1e-12,
                "gtol": TOLERANCE * min(count, cross.size) / size,
            },
        )
        return model.variances
