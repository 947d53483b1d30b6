"""The posterior under several draws of the hyperparameters, in the forms that BoTorch takes."""

from typing import Any, NamedTuple

import torch
from botorch.models.model import Model
from botorch.posteriors import GPyTorchPosterior
from gpytorch.distributions import MultivariateNormal
from linear_operator import to_linear_operator
from torch import Tensor

from bayesopt_kit.models.predictor import Predictor

CHUNK = 2_048


class Marginals(NamedTuple):
    mean: Tensor
    variance: Tensor


class Mixture(Model):
    """The fast path: all that BoTorch's analytic acquisition functions need, and no more.

    It is always an ensemble, often of one, so BoTorch averages the acquisition over the draws.
    It registers no modules, since BoTorch would walk them at every call.
    """

    _is_ensemble = True
    num_outputs = 1

    def __init__(self, predictors: list[Predictor], noise: float = 0.0) -> None:
        super().__init__()
        self.predictors, self._noise = predictors, noise

    @property
    def members(self) -> list[tuple[Predictor, int]]:
        return [(p, draw) for p in self.predictors for draw in range(len(p.draws))]

    def marginals(self, x: Tensor) -> Marginals:
        """At `(m, d)` points, each `(s, m)`."""
        if len(x) > CHUNK:
            parts, dim = [self.marginals(chunk) for chunk in x.split(CHUNK)], 1
        else:
            parts, dim = [Marginals(*p.marginals(x)) for p in self.predictors], 0
        if len(parts) == 1:
            return parts[0]
        return Marginals(*(torch.cat(moment, dim) for moment in zip(*parts, strict=True)))

    def posterior(self, X: Tensor, *args: Any, **kwargs: Any) -> Any:
        """At `(m, 1, d)` points: a mean and a variance, each `(m, s, 1, 1)`."""
        mean, variance = self.marginals(X[:, 0])
        return Marginals(mean.T[..., None, None], variance.T[..., None, None] + self._noise)

    def model(self) -> Model:
        """The same posterior on GPyTorch's ordinary path: joint, and with gradients."""
        models = [predictor.model(draw) for predictor, draw in self.members]
        return models[0] if len(models) == 1 else Ensemble(models)


class Ensemble(Model):
    """GPs under different draws. Its posterior at `(..., q, d)` has the batch shape `(..., s)`."""

    _is_ensemble = True
    num_outputs = 1

    def __init__(self, members: list[Model]) -> None:
        super().__init__()
        self.members = torch.nn.ModuleList(members)

    @property
    def batch_shape(self) -> torch.Size:
        return torch.Size([len(self.members)])

    def posterior(
        self,
        X: Tensor,
        output_indices: list[int] | None = None,
        observation_noise: bool | Tensor = False,
        posterior_transform: Any = None,
    ) -> Any:
        models: Any = self.members
        parts = [m.posterior(X, observation_noise=observation_noise).distribution for m in models]
        mean = torch.stack([part.mean for part in parts], dim=-2)
        covariance = torch.stack([part.covariance_matrix for part in parts], dim=-3)
        posterior = GPyTorchPosterior(MultivariateNormal(mean, to_linear_operator(covariance)))
        return posterior if posterior_transform is None else posterior_transform(posterior, X=X)
