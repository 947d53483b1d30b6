"""The sampler of hyperparameters against numerical integration."""

import numpy as np
import pytest
import torch
from dense import dense_log_evidence
from scipy import stats

from bayesopt_kit.models.evidence import Data
from bayesopt_kit.models.fitting import fit
from bayesopt_kit.models.kernels import kernels_for
from bayesopt_kit.models.priors import Belief, Prior, fixed, shape_beliefs
from bayesopt_kit.models.sampling import sample

X = np.array([[0.05], [0.2], [0.45], [0.5], [0.8], [0.95]])
Y = np.array([0.3, 0.2, 0.9, 0.8, 0.9, 1.5])
DATA = Data(torch.tensor(X), torch.tensor(Y), torch.full((6,), np.nan).double())
LENGTH = Belief(-1.0, 1.0, -7.0, 5.0)
NOISE = Belief(-3.5, 1.5, -4.0, 2.0)  # Its lower bound cuts off much, to test the bounce.
CHAINS = 2000


def integrate(name):
    """The evidence for a kernel, and a grid of its free parameters with posterior weights."""
    beliefs = [NOISE] if name == "linear" else [LENGTH, NOISE]
    axes = [b.low + (np.arange(40) + 0.5) / 40 * (b.high - b.low) for b in beliefs]
    grid = np.stack(np.meshgrid(*axes), -1).reshape(-1, len(beliefs))
    mass = np.exp([dense_log_evidence(name, [*at[:-1], 0.0, at[-1], 0.0], X, Y) for at in grid])
    for column, belief in zip(grid.T, beliefs, strict=True):
        mass *= (
            stats.norm.pdf(column, belief.centre, belief.spread) * (belief.high - belief.low) / 40
        )
    return mass.sum(), grid, mass / mass.sum()


def run_chains(kernel, sweeps):
    modes = []
    for candidate in kernels_for(kernel, 1, DATA.x.device):
        beliefs = [*shape_beliefs(candidate, [LENGTH]), fixed(0.0), NOISE, fixed(0.0)]
        prior = Prior.of(candidate, beliefs, DATA.y)
        modes.append(fit(prior, DATA, prior.centre, steps=50, tolerance=1e-3))
    return sample(modes, [modes[0].draws(CHAINS)], DATA, sweeps, np.random.default_rng(0))


def test_samples_have_the_posteriors_moments():
    (draws,) = run_chains("matern52", sweeps=20)
    _, grid, weights = integrate("matern52")
    mean = weights @ grid
    samples = draws.theta[:, [0, 2]].numpy()
    np.testing.assert_allclose(samples.mean(0), mean, atol=0.06)
    np.testing.assert_allclose(samples.std(0), np.sqrt(weights @ (grid - mean) ** 2), atol=0.06)
    assert (draws.theta[:, [1, 3]] == 0).all()


def test_kernels_are_visited_in_proportion_to_their_evidence():
    groups = run_chains("select", sweeps=60)
    evidence = np.array([integrate(draws.kernel.name)[0] for draws in groups])
    assert len(groups) == 5
    shares = [len(draws) / CHAINS for draws in groups]
    assert shares == pytest.approx(evidence / evidence.sum(), abs=0.03)
