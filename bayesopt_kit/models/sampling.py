"""Samples of the hyperparameters from their posterior, by Markov chains that run side by side."""

import numpy as np
import torch
from torch import Tensor

from bayesopt_kit.models.evidence import Data, Draws
from bayesopt_kit.models.fitting import Mode, log_posterior
from bayesopt_kit.models.priors import Prior

LEAPFROG_STEPS = 4


def sample(
    modes: list[Mode],
    chains: list[Draws],
    data: Data,
    sweeps: int,
    rng: np.random.Generator,
) -> list[Draws]:
    """Advance `chains`, grouped by kernel. The kernels are equally likely before the data.

    A sweep is one Hamiltonian trajectory and, given several kernels, one try at another.
    `modes` holds one for each kernel.
    """
    priors = [mode.prior for mode in modes]
    by_kernel = {draws.kernel.name: draws.theta for draws in chains}
    thetas = [by_kernel.get(p.kernel.name, p.centre.expand(0, -1)) for p in priors]
    for _ in range(sweeps):
        thetas = [
            _trajectory(prior, theta, data, rng) if len(theta) else theta
            for prior, theta in zip(priors, thetas, strict=True)
        ]
        if len(priors) > 1:
            thetas = _change_kernels(modes, thetas, data, rng)
    return [Draws(p.kernel, theta) for p, theta in zip(priors, thetas, strict=True) if len(theta)]


def _trajectory(prior: Prior, start: Tensor, data: Data, rng: np.random.Generator) -> Tensor:
    # A random step needs no tuning: some suit a wide posterior, and some a narrow one.
    sizes = np.exp(rng.uniform(-1.5, 0.5, (len(start), 1))) * 1.5 / np.sqrt(len(data) + 8)
    step = start.new_tensor(sizes) * (prior.low < prior.high)
    momentum = start.new_tensor(rng.standard_normal(start.shape))
    density, gradient = log_posterior(prior, start, data)
    before = density - 0.5 * momentum.square().sum(-1)
    theta, lost = start, torch.zeros_like(density, dtype=torch.bool)
    for _ in range(LEAPFROG_STEPS):
        momentum = momentum + 0.5 * step * gradient
        free = theta + step * momentum
        wall = free.clamp(prior.low, prior.high)
        theta = 2 * wall - free  # Bounces off the bounds.
        momentum = torch.where(wall == free, momentum, -momentum)
        lost |= ~_within(prior, theta)
        theta = torch.where(lost[:, None], start, theta)
        density, gradient = log_posterior(prior, theta, data)
        lost |= ~density.isfinite()
        momentum = momentum + 0.5 * step * gradient
    accept = _accept(density - 0.5 * momentum.square().sum(-1) - before, rng) & ~lost
    return torch.where(accept[:, None], theta, start)


def _change_kernels(
    modes: list[Mode],
    thetas: list[Tensor],
    data: Data,
    rng: np.random.Generator,
) -> list[Tensor]:
    """A reversible jump, which keeps a chain's offset from its kernel's mode."""
    moved: list[list[Tensor]] = [[theta[:0]] for theta in thetas]
    shift = int(rng.integers(1, len(modes)))
    for old, theta in enumerate(thetas):
        if not len(theta):
            continue
        new = (old + shift) % len(modes)
        source, target = modes[old].prior, modes[new].prior
        origin, destination = modes[old].theta, modes[new].theta
        if source.kernel.size == target.kernel.size:
            proposal, correction = theta + (destination - origin), theta.new_zeros(len(theta))
        else:
            # The linear kernel has no length scales. They are drawn from their prior or dropped,
            # so that prior's density cancels from the ratio.
            rest = theta[:, -3:] + (destination[-3:] - origin[-3:])
            proposal = torch.cat([_draw_shape(target, len(theta), rng), rest], dim=1)
            correction = _log_shape_density(source, theta) - _log_shape_density(target, proposal)
        inside = _within(target, proposal)
        proposal = proposal.clamp(target.low, target.high)
        gain = log_posterior(target, proposal, data)[0] - log_posterior(source, theta, data)[0]
        accept = _accept(gain + correction, rng) & inside
        moved[new].append(proposal[accept])
        moved[old].append(theta[~accept])
    return [torch.cat(parts) for parts in moved]


def _draw_shape(prior: Prior, count: int, rng: np.random.Generator) -> Tensor:
    normal = prior.centre.new_tensor(rng.standard_normal((count, prior.kernel.size)))
    return prior.centre[:-3] + normal * prior.precision[:-3].rsqrt()


def _log_shape_density(prior: Prior, theta: Tensor) -> Tensor:
    return -0.5 * (prior.precision * (theta - prior.centre).square())[:, :-3].sum(-1)


def _within(prior: Prior, theta: Tensor) -> Tensor:
    return ((prior.low <= theta) & (theta <= prior.high)).all(-1)


def _accept(log_ratio: Tensor, rng: np.random.Generator) -> Tensor:
    return log_ratio > log_ratio.new_tensor(-rng.standard_exponential(len(log_ratio)))
