"""A GP's posterior, factorized once so that scoring candidates is two matrix operations."""

from abc import ABC, abstractmethod

import torch
from botorch.models.model import Model
from linear_operator.utils.errors import NotPSDError
from torch import Tensor

from bayesopt_kit.models.evidence import Data, Draws
from bayesopt_kit.models.gp import GP


class Predictor(ABC):
    """The posterior under each of `s` draws, without gradients.

    Pending points are taken to come out as the model expects. That leaves the mean alone and
    shrinks the variance around them, so the next ask goes elsewhere.

    Attributes:
        basis: The `(k, d)` points that predictions are made from.
        root: The lower Cholesky factor of their covariance, `(s, k, k)`.
        weights: The `(s, k, 1)` coefficients of the mean on whitened covariances.
    """

    draws: Draws
    basis: Tensor
    root: Tensor
    weights: Tensor

    @abstractmethod
    def model(self, draw: int) -> Model:
        """The same posterior as an ordinary BoTorch model, with gradients."""

    def _regained(self, whitened: Tensor) -> Tensor | None:
        """A root of the covariance that the basis does not explain after all."""
        return None

    def marginals(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and the variance at `(m, d)` points, each `(s, m)`."""
        mean, whitened = self._project(x)
        variance = self.draws.variance(x)
        if (regained := self._regained(whitened)) is not None:
            variance += regained.square_().sum(1)
        return mean, variance.sub_(whitened.square_().sum(1)).clamp_(min=0)

    def joint(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The mean `(s, m)` and the covariance `(s, m, m)`."""
        mean, whitened = self._project(x)
        covariance = self.draws.covariance(x, x).baddbmm_(whitened.mT, whitened, alpha=-1)
        if (regained := self._regained(whitened)) is not None:
            covariance.baddbmm_(regained.mT, regained)
        return mean, covariance

    def _whiten(self, x: Tensor) -> Tensor:
        return solve_lower(self.root, self.draws.covariance(x, self.basis).mT)

    def _project(self, x: Tensor) -> tuple[Tensor, Tensor]:
        whitened = self._whiten(x)  # (s, k, m)
        return self.draws.mean + (whitened.mT @ self.weights)[..., 0], whitened


class ExactPredictor(Predictor):
    def __init__(self, draws: Draws, data: Data, pending: int = 0) -> None:
        """The last `pending` rows of `data` have no result, and their targets are ignored."""
        self.draws, self.basis, self._data, self._told = draws, data.x, data, len(data) - pending
        covariance = draws.covariance(data.x, data.x)
        covariance.diagonal(dim1=1, dim2=2).add_(draws.noise(data.known_noise))
        self.root = cholesky(covariance)
        self.weights = solve_lower(self.root, (data.y - draws.mean)[..., None])
        self.weights[:, self._told :] = 0  # No surprise: each pending result equals its mean.

    def model(self, draw: int) -> Model:
        data, told = self._data, self._told
        expected = self.draws.mean[draw] + (self.root[draw, told:] @ self.weights[draw])[:, 0]
        believed = Data(data.x, torch.cat([data.y[:told], expected]), data.known_noise)
        return GP.conditioned(self.draws[draw], believed)


def solve_lower(root: Tensor, right: Tensor) -> Tensor:
    return torch.linalg.solve_triangular(root, right, upper=False)


def cholesky(matrix: Tensor) -> Tensor:
    """Adds to the diagonal, in place and in proportion to it, only as far as needed."""
    diagonal = matrix.diagonal(dim1=-2, dim2=-1)
    for jitter in (1e-10, 1e-8, 1e-6, 1e-4, 1e-2):
        root, failed = torch.linalg.cholesky_ex(matrix)
        if not failed.any():
            return root
        diagonal.add_(jitter * diagonal.amax(-1, keepdim=True))
    raise NotPSDError("the covariance matrix is not positive definite")
