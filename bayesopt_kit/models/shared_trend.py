"""The default kernel: Matérn 5/2, plus a trend that parameters declared alike have in common.

The widths of several layers, or the operation on each edge of a network, tend to act alike.
What is learned of one then holds for the others, as far as the evidence bears that out.
"""

from typing import Any

import gpytorch
import numpy as np
import torch
from botorch.sampling.pathwise.features.generators import GenKernelFeatures, gen_kernel_features
from botorch.sampling.pathwise.features.maps import FeatureMap
from torch import Tensor

from bayesopt_kit.models.kernels import Pullback, Stationary, log_scale
from bayesopt_kit.space.features import Features

# What a column is multiplied by. A range's gives it unit variance.
RANGE_SCALE, CHOICE_SCALE = 12**0.5, 1.2


class ProjectedLinearKernel(gpytorch.kernels.LinearKernel):
    """A linear kernel on `x @ projection + offset`."""

    def __init__(self, projection: Tensor, offset: Tensor) -> None:
        super().__init__(variance_constraint=log_scale())
        self.register_buffer("projection", projection.clone())
        self.register_buffer("offset", offset.clone())

    def project(self, x: Tensor) -> Tensor:
        return x @ self.projection + self.offset

    def forward(self, x1: Tensor, x2: Tensor, *args: Any, **options: Any) -> Any:
        return super().forward(self.project(x1), self.project(x2), *args, **options)


class TrendedKernel(gpytorch.kernels.AdditiveKernel):
    """A stationary kernel plus a `ProjectedLinearKernel`."""


@GenKernelFeatures.register(TrendedKernel)
class TrendedFeatures(FeatureMap):
    """For BoTorch's pathwise sampling, which has no features of its own for a sum of kernels."""

    def __init__(self, kernel: TrendedKernel, *, num_inputs: int, num_outputs: int) -> None:
        super().__init__()
        stationary, self.trend = kernel.kernels
        self.fourier = gen_kernel_features(stationary, num_inputs, num_outputs)
        self.num_outputs, self.batch_shape = num_outputs + len(self.trend.offset), torch.Size()
        self.input_transform, self.output_transform = None, torch.nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat(
            [self.fourier(x), self.trend.project(x) * self.trend.variance[0].sqrt()], -1
        )


class SharedTrend(Stationary):
    """Its shape ends with the log of the trend's variance."""

    def __init__(self, features: Features, device: torch.device) -> None:
        super().__init__("matern52", features.columns)
        self.name, self.size = "auto", features.columns + 1
        scale = np.where(features.categorical, CHOICE_SCALE, RANGE_SCALE)[:, None]
        projection = features.alike * scale / np.sqrt(features.alike.sum(0) * features.dimensions)
        self._projection = torch.as_tensor(projection, device=device)
        self._offset = torch.as_tensor(-features.means @ projection, device=device)

    def module(self) -> gpytorch.kernels.Kernel:
        return TrendedKernel(
            super().module(), ProjectedLinearKernel(self._projection, self._offset)
        )

    def matrix(self, shape: Tensor, a: Tensor, b: Tensor) -> Tensor:
        weighted = self._sums(a) * shape[:, -1:, None].exp()
        others = self._sums(b).T.expand(len(shape), -1, -1)
        return super().matrix(shape[:, :-1], a, b).baddbmm_(weighted, others)

    def diagonal(self, shape: Tensor, a: Tensor) -> Tensor:
        return (self._sums(a).square_().sum(1) * shape[:, -1:].exp()).add_(1)

    def gram(self, shape: Tensor, x: Tensor) -> tuple[Tensor, Pullback]:
        stationary, to_lengthscales = super().gram(shape[:, :-1], x)
        sums = self._sums(x)
        trend = sums @ sums.T * shape[:, -1:, None].exp()

        def pullback(gradient: Tensor) -> Tensor:
            return torch.cat(
                [to_lengthscales(gradient), (gradient * trend).sum((1, 2))[:, None]], 1
            )

        return stationary.add_(trend), pullback

    def _sums(self, x: Tensor) -> Tensor:
        return torch.addmm(self._offset, x, self._projection)
