"""Point estimates of the hyperparameters, by BoTorch's marginal-likelihood fitting."""

import warnings
from typing import Any, NamedTuple

import torch
from botorch.exceptions import ModelFittingError, OptimizationWarning
from botorch.optim.fit import fit_gpytorch_mll_scipy
from gpytorch.mlls import ExactMarginalLogLikelihood
from torch import Tensor

from bayesopt_kit.models.evidence import Data, Draws, log_evidence
from bayesopt_kit.models.gp import GP
from bayesopt_kit.models.kernels import Kernel, assign
from bayesopt_kit.models.priors import Prior

# What a point that cannot be factorized costs. L-BFGS-B backs off from this, but not from inf.
FAILED_LOSS = 1e10


class Mode(NamedTuple):
    log_density: float
    theta: Tensor
    prior: Prior

    def draws(self, copies: int = 1) -> Draws:
        return Draws(self.prior.kernel, self.theta.repeat(copies, 1))


def highest(modes: list[Mode]) -> Mode:
    return max(modes, key=lambda mode: mode.log_density)


def log_posterior(prior: Prior, theta: Tensor, data: Data) -> tuple[Tensor, Tensor]:
    """Up to a constant: `(s,)`, and its gradient."""
    evidence, evidence_gradient = log_evidence(Draws(prior.kernel, theta), data)
    belief, belief_gradient = prior.log_density(theta)
    return evidence + belief, evidence_gradient + belief_gradient


def _objective(kernel: Kernel, data: Data) -> Any:
    """The kernel keeps its model from fit to fit: to build one costs a fifth of a small fit."""
    x, y = data.x.cpu(), data.y.cpu()  # SciPy would wait for a GPU at each parameter of each step.
    if kernel.objective is None:
        model = GP(kernel, x, y)
        kernel.objective = ExactMarginalLogLikelihood(model.likelihood, model)
    kernel.objective.model.set_train_data(x, y, strict=False)
    return kernel.objective


def fit(prior: Prior, data: Data, start: Tensor, *, steps: int, tolerance: float) -> Mode:
    """Climb from `start` to a mode of the posterior.

    The climb ends after `steps`, or once no slope of the log density is above `tolerance`.
    """
    if torch.equal(prior.low, prior.high):  # Nothing is free, which BoTorch cannot take.
        return Mode(float(log_posterior(prior, prior.low[None], data)[0]), prior.low.clone(), prior)
    objective = _objective(prior.kernel, data)
    parameters = objective.model.theta
    sizes = [parameter.numel() for parameter in parameters]
    assign(parameters, start.clamp(prior.low, prior.high))

    def theta() -> Tensor:
        return torch.cat([parameter.view(-1) for parameter in parameters]).to(start.device)

    def closure() -> tuple[Tensor, tuple[Tensor, ...]]:
        value, gradient = log_posterior(prior, theta()[None], data)
        loss = (-value[0].cpu()).nan_to_num(FAILED_LOSS, FAILED_LOSS)
        return loss, (-gradient[0].cpu()).nan_to_num(0.0, 0.0, 0.0).split(sizes)

    names = [f"theta{index}" for index in range(len(parameters))]
    bounds = zip(prior.low.cpu().split(sizes), prior.high.cpu().split(sizes), strict=True)
    # A line search that stalls has still improved on the start.
    with warnings.catch_warnings(action="ignore", category=OptimizationWarning), torch.no_grad():
        result = fit_gpytorch_mll_scipy(
            objective,
            parameters=dict(zip(names, parameters, strict=True)),
            bounds=dict(zip(names, bounds, strict=True)),
            closure=closure,
            options={"maxiter": steps, "gtol": tolerance, "ftol": 1e-12},
        )
        if not result.fval < FAILED_LOSS:
            raise ModelFittingError("the marginal likelihood has no finite value")
        return Mode(-float(result.fval), theta(), prior)
