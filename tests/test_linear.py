"""The linear model against dense formulas, GPyTorch's exact GP, and plain simulation."""

import gpytorch
import numpy as np
import pytest
import torch
from gpytorch.mlls import ExactMarginalLogLikelihood
from scipy import optimize, stats
from threadpoolctl import threadpool_info, threadpool_limits

import bayesopt_kit as bk
from bayesopt_kit.models.linear.features import KernelFeatures
from bayesopt_kit.models.linear.gp import PRIOR_WIDTH, LinearGP, Variances, fit_variances
from bayesopt_kit.models.linear.weights import Weights
from bayesopt_kit.optimizers.lints.probabilities import chances_of_highest

NOISE, PRIOR = 0.7, 1.9  # Deviations.


def data(n, d=3, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, d)) + 1
    return x, x @ rng.normal(size=d) + NOISE * rng.normal(size=n)


def closed_form(x, y):
    inverse = np.linalg.inv(x.T @ x + (NOISE / PRIOR) ** 2 * np.eye(x.shape[1]))
    return inverse @ x.T @ y, NOISE**2 * inverse


def sums(x, y):
    return (x.T @ x)[None], (x.T @ y)[None], y @ y, len(y)


class PlainGP(gpytorch.models.ExactGP):
    def __init__(self, x, y):
        likelihood = gpytorch.likelihoods.GaussianLikelihood()
        super().__init__(torch.tensor(x), torch.tensor(y), likelihood)
        self.kernel = gpytorch.kernels.LinearKernel()
        self.double()
        likelihood.noise, self.kernel.variance = torch.tensor(np.square([NOISE, PRIOR]))

    def forward(self, x):
        return gpytorch.distributions.MultivariateNormal(0 * x[:, 0], self.kernel(x))


@pytest.mark.parametrize("n", [2, 40, 2500])
@pytest.mark.parametrize("way", ["add", "learn", "learn in parts", "learn in torch"])
def test_the_posterior_is_the_closed_form(n, way):
    x, y = data(n)
    arms = np.arange(n) % 2
    bandit = bk.LinTS(3, NOISE, PRIOR, device="cpu" if "torch" in way else None)
    if way == "add":
        for row, arm, reward in zip(x, arms, y, strict=True):
            bandit.add({"arm": arm}, reward, context=row)
    else:
        for part in np.split(np.arange(n), [1, 30, 35, 900] if "parts" in way else []):
            bandit.learn(x[part], arms[part], y[part])
    for arm in range(3):
        expected = closed_form(x[arms == arm], y[arms == arm])
        for found, wanted in zip(bandit.posterior(arm), expected, strict=True):
            np.testing.assert_allclose(found, wanted, rtol=0, atol=1e-10)


@pytest.mark.parametrize("n", [2, 60])
def test_the_bandit_and_the_compressed_gp_are_gpytorchs_exact_gp(n):
    (x, y), (new, _) = data(n), data(5, seed=1)
    plain, compressed = PlainGP(x, y), LinearGP(*sums(x, y), Variances(NOISE**2, PRIOR**2))
    mll = ExactMarginalLogLikelihood(plain.likelihood, plain)
    evidence = n * mll(plain(*plain.train_inputs), plain.train_targets).item()
    assert compressed.log_evidence()[0] == pytest.approx(evidence, abs=1e-9)
    assert compressed.train_inputs[0].shape == (1, 3, 3)

    bandit = bk.LinTS(1, NOISE, PRIOR)
    bandit.learn(x, [0] * n, y)
    mean, covariance = bandit.posterior(0)
    for model in (plain, compressed):
        with torch.no_grad():
            posterior = model.eval()(torch.tensor(new))
            found = posterior.mean.squeeze().numpy(), posterior.covariance_matrix.squeeze().numpy()
        np.testing.assert_allclose(found[0], new @ mean, atol=1e-8)
        np.testing.assert_allclose(found[1], new @ covariance @ new.T, atol=1e-8)


def test_the_fit_finds_the_most_probable_variances():
    x, y = data(150, 8)

    def loss(logs):
        noise, prior = np.exp(logs)
        density = stats.multivariate_normal(cov=prior * x @ x.T + noise * np.eye(len(y)))
        return logs @ logs / 2 / PRIOR_WIDTH**2 - density.logpdf(y)

    best = np.exp(optimize.minimize(loss, np.zeros(2)).x)
    found = fit_variances(*sums(x, y), Variances(1.0, 1.0), ["noise", "prior"])
    assert found == pytest.approx(best, rel=0.05)
    assert fit_variances(*sums(x, y), Variances(3.0, 1.0), ["prior"]).noise == pytest.approx(3.0)


def test_by_default_the_posterior_is_least_squares_in_the_users_units():
    x, y = data(5000)
    x, y = x * [1e-3, 1, 1e4] + [5, -20, 0], 30 * y + 1000
    bandit = bk.LinTS(1)
    bandit.learn(x, np.zeros(5000, int), y)
    design = np.column_stack([x, np.ones(5000)])
    weights, (squares,), *_ = np.linalg.lstsq(design, y)
    errors = np.sqrt(squares / 5000) * np.linalg.norm(np.linalg.pinv(design), axis=1)
    mean, covariance = bandit.posterior(0)
    assert np.all(abs(mean - weights) < 0.2 * errors)
    np.testing.assert_allclose(np.sqrt(covariance.diagonal()), errors, rtol=0.03)


def test_a_million_rounds_stay_sound():
    rng = np.random.default_rng(0)
    bandit = bk.LinTS(1, history=False)
    for rows in [95_000] * 10 + [200] * 250:  # The last 50,000 are updates, one by one.
        a, b = rng.normal(size=(2, rows))
        x = np.column_stack([1e9 + a, 1e-9 * b, a + b, np.full(rows, 0.1)])
        bandit.learn(x, np.zeros(rows, int), 1e6 + 2 * a - b + 0.1 * rng.normal(size=rows))
    mean, std = bandit.predict(x)
    np.testing.assert_allclose(mean[:, 0], 1e6 + 2 * a - b, rtol=0, atol=2e-3)
    np.testing.assert_allclose(std[:, 0], 1e-4 * np.sqrt(1 + a**2 + b**2), rtol=0.1)


def test_kernel_features_reproduce_the_gaussian_kernel():
    x, _ = data(40)
    kernel = KernelFeatures.around(x)
    features = kernel.append_to(x)[:, 3:]
    distances = (((x[:, None] - x) * kernel.stretch) ** 2).sum(-1)
    np.testing.assert_allclose(features @ features.T, np.exp(-distances / 2), atol=1e-4)


@pytest.mark.parametrize(
    ("mean", "std"), [((0, 0.5), (1, 2)), ((5, 4), (1e-9, 1)), ((1e6, 1e6 + 1e-3), (1e-3, 1e-3))]
)
def test_the_chances_of_two_scores(mean, std):
    first = stats.norm.cdf((mean[0] - mean[1]) / np.hypot(*std))
    found = chances_of_highest(np.array(mean, float), np.array(std, float))
    assert found == pytest.approx([first, 1 - first], abs=1e-3)


@pytest.mark.parametrize("step", ["given", "update"])
def test_a_large_model_works_on_one_thread_and_restores_the_rest(step, monkeypatch):
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    def watched(*arguments):
        inside.append(threads())
        return original(*arguments)

    inside, original = [], getattr(Weights, step)
    monkeypatch.setattr(Weights, step, watched)
    bandit = bk.LinTS(2, 1.0, 1.0)
    with threadpool_limits(2, "blas"):
        for row in np.eye(100)[:4]:
            bandit.tell(bandit.ask(row), 1.0)
        assert threads() == {2}
    assert set().union(*inside) == {1}
