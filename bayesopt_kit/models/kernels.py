"""Kernels of unit amplitude, each with its GPyTorch module and a closed form of the same.

Shapes here and in the other models: `n` observations, `m` other points, `d` input columns,
`s` draws of the hyperparameters. A kernel's `shape`, `(s, size)`, holds its module's raw
parameters: for a stationary kernel, the log length scales.
"""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import gpytorch
import torch
from gpytorch.constraints import Positive
from torch import Tensor

from bayesopt_kit.checks import check_option
from bayesopt_kit.errors import InvalidInput

# From a function's gradient in the Gram matrix, (s, n, n), to its gradient in the shape.
Pullback = Callable[[Tensor], Tensor]


def log_scale() -> Positive:
    """Makes a GPyTorch parameter's raw value its logarithm."""
    return Positive(transform=torch.exp, inv_transform=torch.log)


class Kernel(ABC):
    name: str
    size: int
    objective: Any = None  # The marginal likelihood of the model that `fit` works on.

    @abstractmethod
    def module(self) -> gpytorch.kernels.Kernel:
        """A new module, whose parameters that require gradients make up the shape."""

    @abstractmethod
    def matrix(self, shape: Tensor, a: Tensor, b: Tensor) -> Tensor:
        """Between `(m, d)` and `(n, d)` points: a new `(s, m, n)` tensor."""

    @abstractmethod
    def diagonal(self, shape: Tensor, a: Tensor) -> Tensor:
        """At `(m, d)` points: `(s, m)`."""

    @abstractmethod
    def gram(self, shape: Tensor, x: Tensor) -> tuple[Tensor, Pullback]: ...


class Stationary(Kernel):
    """The Gaussian kernel, or a Matérn kernel, with a length scale per column."""

    NU = {"matern52": 2.5, "matern32": 1.5, "matern12": 0.5, "rbf": None}  # noqa: RUF012

    def __init__(self, name: str, columns: int) -> None:
        self.name, self.size, self.columns, self.nu = name, columns, columns, self.NU[name]

    def module(self) -> gpytorch.kernels.Kernel:
        options = {"ard_num_dims": self.columns, "lengthscale_constraint": log_scale()}
        if self.nu is None:
            return gpytorch.kernels.RBFKernel(**options)
        return gpytorch.kernels.MaternKernel(nu=self.nu, **options)

    def matrix(self, shape: Tensor, a: Tensor, b: Tensor) -> Tensor:
        scale = self._scale(shape)
        centre = b[0]  # Distances by matrix product lose digits far from the origin.
        return self._profile(self._distance((a - centre) * scale, (b - centre) * scale))

    def diagonal(self, shape: Tensor, a: Tensor) -> Tensor:
        return a.new_ones(len(shape), len(a))

    def gram(self, shape: Tensor, x: Tensor) -> tuple[Tensor, Pullback]:
        scaled = (x - x[0]) * self._scale(shape)
        distance = self._distance(scaled, scaled)
        slope = self._slope(distance)

        def pullback(gradient: Tensor) -> Tensor:
            # The sum over i, j of w_ij (x_i - x_j)², for every column at once.
            weights = gradient * slope
            spread = weights.sum(-1, keepdim=True) * scaled - weights @ scaled
            return 2 * (scaled * spread).sum(-2)

        return self._profile(distance), pullback

    def _scale(self, shape: Tensor) -> Tensor:
        """Turns inputs into units in which a Matérn kernel's distance t is sqrt(2 nu) r."""
        return torch.exp(-shape)[:, None, :] * (1.0 if self.nu is None else (2 * self.nu) ** 0.5)

    def _distance(self, a: Tensor, b: Tensor) -> Tensor:
        if self.nu == 0.5:  # Its kink at zero would magnify the product's rounding.
            return torch.cdist(a, b, compute_mode="donot_use_mm_for_euclid_dist")
        squared = torch.baddbmm((b * b).sum(-1)[:, None, :], a, b.mT, alpha=-2)
        return squared.add_((a * a).sum(-1, keepdim=True)).clamp_(min=0).sqrt_()

    def _profile(self, t: Tensor) -> Tensor:
        """The kernel at distance `t`, which is overwritten."""
        if self.nu is None:
            return t.square_().mul_(-0.5).exp_()
        if self.nu == 0.5:
            return t.neg_().exp_()
        polynomial = torch.addcmul(t, t, t, value=1 / 3).add_(1) if self.nu == 2.5 else t + 1
        return polynomial.mul_(t.neg_().exp_())

    def _slope(self, t: Tensor) -> Tensor:
        """Minus the profile's derivative, over `t`."""
        if self.nu is None:
            return torch.exp(-0.5 * t * t)
        decay = t.neg().exp_()
        if self.nu == 2.5:
            return decay.addcmul_(decay, t).div_(3)
        return decay if self.nu == 1.5 else torch.where(t > 0, decay / t, 0.0)


class Linear(Kernel):
    name, size = "linear", 0

    def module(self) -> gpytorch.kernels.Kernel:
        # A raw variance of 0 is a variance of 1: the amplitude is held outside.
        return gpytorch.kernels.LinearKernel(variance_constraint=log_scale()).requires_grad_(False)

    def matrix(self, shape: Tensor, a: Tensor, b: Tensor) -> Tensor:
        return (a @ b.T).repeat(len(shape), 1, 1)

    def diagonal(self, shape: Tensor, a: Tensor) -> Tensor:
        return (a * a).sum(-1).repeat(len(shape), 1)

    def gram(self, shape: Tensor, x: Tensor) -> tuple[Tensor, Pullback]:
        return self.matrix(shape, x, x), lambda gradient: shape


class Custom(Kernel):
    """The user's GPyTorch kernel, evaluated by GPyTorch and differentiated by autograd."""

    def __init__(self, module: gpytorch.kernels.Kernel, columns: int, device: torch.device) -> None:
        self.name = type(module).__name__
        self._module = copy.deepcopy(module).to(device=device, dtype=torch.float64)
        self._free = free_parameters(self._module)
        self.initial = [value for p in self._free for value in p.flatten().tolist()]
        self.size = len(self.initial)
        probe = torch.zeros(2, columns, dtype=torch.float64, device=device)
        try:
            self._module(probe).to_dense().reshape(2, 2)
        except (RuntimeError, IndexError) as error:
            raise InvalidInput(f"the kernel cannot take {columns} columns: {error}") from error

    def module(self) -> gpytorch.kernels.Kernel:
        return copy.deepcopy(self._module)

    def matrix(self, shape: Tensor, a: Tensor, b: Tensor) -> Tensor:
        return torch.stack([self._at(row)(a, b).to_dense() for row in shape]).detach()

    def diagonal(self, shape: Tensor, a: Tensor) -> Tensor:
        return torch.stack([self._at(row)(a, diag=True) for row in shape]).detach()

    def gram(self, shape: Tensor, x: Tensor) -> tuple[Tensor, Pullback]:
        def pullback(gradient: Tensor) -> Tensor:
            return self._differentiate(
                shape, lambda draw: (self._module(x).to_dense() * gradient[draw]).sum()
            )[1]

        return self.matrix(shape, x, x), pullback

    def log_prior(self, shape: Tensor) -> tuple[Tensor, Tensor]:
        """The sum of the priors registered on the module, `(s,)`, and its gradient."""

        def total(_: int) -> Any:
            terms = (
                prior.log_prob(value(module)).sum()
                for _, module, prior, value, _ in self._module.named_priors()
            )
            return sum(terms, shape.new_zeros(()))

        return self._differentiate(shape, total)

    def bounds(self) -> list[tuple[float, float]]:
        """Per raw value. A constraint with no transform holds only as the optimizer's bound."""
        bounds = []
        for _, parameter, constraint in self._module.named_parameters_and_constraints():
            low, high = -torch.inf, torch.inf
            if constraint is not None and not constraint.enforced:
                low, high = float(constraint.lower_bound.max()), float(constraint.upper_bound.min())
            bounds += [(low, high)] * (parameter.numel() if parameter.requires_grad else 0)
        return bounds

    def _at(self, row: Tensor) -> gpytorch.kernels.Kernel:
        assign(self._free, row)
        return self._module

    @torch.enable_grad()
    def _differentiate(self, shape: Tensor, of: Callable[[int], Tensor]) -> tuple[Tensor, Tensor]:
        values, gradients = shape.new_zeros(len(shape)), torch.zeros_like(shape)
        for draw, row in enumerate(shape):
            self._at(row)
            value = of(draw)
            values[draw] = value.detach()
            if value.requires_grad:
                parts = torch.autograd.grad(value, self._free, materialize_grads=True)
                gradients[draw] = torch.cat([part.flatten() for part in parts])
        return values, gradients


def kernels_for(kernel: Any, columns: int, device: torch.device) -> list[Kernel]:
    """The kernels that the evidence may choose from, given the user's `kernel=`."""
    if isinstance(kernel, gpytorch.kernels.Kernel):
        return [Custom(kernel, columns, device)]
    built_in: list[Kernel] = [*(Stationary(name, columns) for name in Stationary.NU), Linear()]
    check_option(
        kernel, "kernel, unless a GPyTorch kernel,", [*(k.name for k in built_in), "select"]
    )
    return [k for k in built_in if kernel in (k.name, "select")]


def free_parameters(module: torch.nn.Module) -> list[Tensor]:
    return [parameter for parameter in module.parameters() if parameter.requires_grad]


@torch.no_grad()
def assign(parameters: list[Tensor], values: Tensor) -> None:
    parts = values.split([parameter.numel() for parameter in parameters]) if parameters else ()
    for parameter, part in zip(parameters, parts, strict=True):
        parameter.copy_(part.view_as(parameter))
