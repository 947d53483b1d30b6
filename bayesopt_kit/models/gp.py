"""The GPyTorch model, which holds the hyperparameters and serves as a BoTorch model."""

import sys
from typing import Any

import gpytorch
from botorch.models.gpytorch import GPyTorchModel
from botorch.models.model import FantasizeMixin
from botorch.posteriors import GPyTorchPosterior
from gpytorch.distributions import MultivariateNormal
from gpytorch.likelihoods import FixedNoiseGaussianLikelihood, GaussianLikelihood
from torch import Tensor

from bayesopt_kit.models.evidence import Data, Draws
from bayesopt_kit.models.kernels import Kernel, assign, free_parameters, log_scale
from bayesopt_kit.models.runtime import on_cpu


class UnflooredPosterior(GPyTorchPosterior):
    """GPyTorch floors a variance at 1e-10, which is wrong for targets in small units."""

    @property
    def variance(self) -> Tensor:
        diagonal = self.distribution.lazy_covariance_matrix.diagonal(dim1=-2, dim2=-1)
        return diagonal.clamp_min(0).expand_as(self.distribution.mean).unsqueeze(-1)


class GP(gpytorch.models.ExactGP, GPyTorchModel, FantasizeMixin):
    """An exact GP with a constant mean and a scaled kernel."""

    _num_outputs = 1

    def __init__(self, kernel: Kernel, x: Tensor, y: Tensor) -> None:
        with on_cpu():
            super().__init__(x, y, GaussianLikelihood(noise_constraint=log_scale()))
            self.mean_module = gpytorch.means.ConstantMean()
            self.covar_module = gpytorch.kernels.ScaleKernel(
                kernel.module(), outputscale_constraint=log_scale()
            )
        self.to(x)

    @classmethod
    def conditioned(cls, draw: Draws, data: Data) -> "GP":
        """The model with one draw's hyperparameters, ready to predict."""
        model = cls(draw.kernel, data.x.clone(), data.y.clone())
        assign(model.theta, draw.theta[0])
        if not data.known_noise.isnan().all():
            with gpytorch.settings.min_fixed_noise(double_value=0.0):
                model.likelihood = FixedNoiseGaussianLikelihood(draw.noise(data.known_noise)[0])
        return model.eval()

    @property
    def theta(self) -> list[Tensor]:
        """The raw parameters, in the order of a row of `Draws.theta`."""
        return [
            *free_parameters(self.covar_module.base_kernel),
            self.covar_module.raw_outputscale,
            self.likelihood.raw_noise,
            self.mean_module.raw_constant,
        ]

    def forward(self, x: Tensor) -> MultivariateNormal:
        return MultivariateNormal(self.mean_module(x), self.covar_module(x))

    def condition_on_observations(
        self, X: Tensor, Y: Tensor, noise: Any = None, **rest: Any
    ) -> Any:
        if isinstance(self.likelihood, FixedNoiseGaussianLikelihood):
            noise = self._new_noise(X, noise)
        return super().condition_on_observations(X, Y, noise, **rest)

    def _new_noise(self, rows: Tensor, given: Any) -> Tensor:
        """Unless it is given, a new observation is as noisy as the typical old one."""
        noise = given if isinstance(given, Tensor) else self.likelihood.noise.median()
        return noise.expand(*rows.shape[:-1], 1)

    def posterior(  # type: ignore[override]
        self,
        X: Tensor,
        output_indices: list[int] | None = None,
        observation_noise: bool | Tensor = False,
        posterior_transform: Any = None,
    ) -> Any:
        if observation_noise is not False:
            observation_noise = self._new_noise(X, observation_noise)
        # Past this size GPyTorch would turn to iterative solves, which are not exact.
        with gpytorch.settings.max_cholesky_size(sys.maxsize):
            posterior = super().posterior(X, observation_noise, posterior_transform)
        if type(posterior) is GPyTorchPosterior:
            return UnflooredPosterior(posterior.distribution)
        return posterior
