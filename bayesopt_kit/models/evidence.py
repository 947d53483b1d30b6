"""The log marginal likelihood of a GP and its gradient, in closed form."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from bayesopt_kit.models.kernels import Kernel


@dataclass(frozen=True)
class Data:
    """Inputs `(n, d)`, targets `(n,)`, and their known noise variances: NaN where learned."""

    x: Tensor
    y: Tensor
    known_noise: Tensor

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: Tensor | slice) -> "Data":
        return Data(self.x[rows], self.y[rows], self.known_noise[rows])

    def representative(self, count: int) -> Tensor:
        """At most `count` row numbers, by distance from the best: the nearest, then a spread."""
        distance = (self.x - self.x[self.y.argmax()]).square().sum(1)
        order = distance.argsort(stable=True)
        if len(order) <= count:
            return order
        near, far = order[: count // 2], order[count // 2 :]
        wanted = count - len(near)
        spread = torch.arange(wanted, device=far.device) * len(far) // wanted
        return torch.cat([near, far[spread]])


class Draws:
    """Settings of the hyperparameters that share a kernel.

    A row of `theta`, `(s, kernel.size + 3)`, holds the kernel's shape, the log signal variance,
    the log noise variance and the constant mean.
    """

    def __init__(self, kernel: Kernel, theta: Tensor) -> None:
        self.kernel, self.theta = kernel, theta
        self.shape, self.mean = theta[:, :-3], theta[:, -1:]
        self.signal, self.learned_noise = theta[:, -3:-1].exp().split(1, dim=1)  # (s, 1) each

    def __len__(self) -> int:
        return len(self.theta)

    def __getitem__(self, draw: int) -> "Draws":
        return Draws(self.kernel, self.theta[draw, None])

    def covariance(self, a: Tensor, b: Tensor) -> Tensor:
        return self.kernel.matrix(self.shape, a, b).mul_(self.signal[..., None])

    def variance(self, a: Tensor) -> Tensor:
        return self.kernel.diagonal(self.shape, a).mul_(self.signal)

    def noise(self, known: Tensor) -> Tensor:
        """The noise variance of each observation, `(s, n)`."""
        return torch.where(known.isnan(), self.learned_noise, known)


def log_evidence(draws: Draws, data: Data) -> tuple[Tensor, Tensor]:
    """The value `(s,)`, which is -inf where the factorization fails, and its gradient in theta."""
    gram, pullback = draws.kernel.gram(draws.shape, data.x)
    covariance = gram * draws.signal[..., None]
    covariance.diagonal(dim1=1, dim2=2).add_(draws.noise(data.known_noise))
    root, failed = torch.linalg.cholesky_ex(covariance)
    pivots = root.diagonal(dim1=1, dim2=2).masked_fill_(failed[:, None] > 0, 1.0)
    precision = torch.cholesky_inverse(root)
    residual = (data.y - draws.mean)[..., None]
    weights = torch.cholesky_solve(residual, root)
    misfit = (residual * weights).sum((1, 2))
    value = -0.5 * (misfit + len(data) * math.log(2 * math.pi)) - pivots.log().sum(-1)

    # The value's gradient in the covariance matrix is (a aᵀ - C⁻¹) / 2, with a = C⁻¹(y - mean).
    slope = precision.mT.addcmul_(weights, weights.mT, value=-1).mul_(-0.5)
    learned = slope.diagonal(dim1=1, dim2=2) * data.known_noise.isnan()
    gradient = torch.cat(
        [
            draws.signal * pullback(slope),
            draws.signal * gram.mul_(slope).sum((1, 2))[:, None],
            draws.learned_noise * learned.sum(-1, keepdim=True),
            weights.sum(1),
        ],
        dim=1,
    )
    return value.masked_fill_(failed > 0, -math.inf), gradient
