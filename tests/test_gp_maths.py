"""Each fast path against dense NumPy formulas, and against GPyTorch's ordinary path."""

import gpytorch
import numpy as np
import pytest
import torch
from botorch.acquisition import LogExpectedImprovement
from dense import KERNELS, dense_kernel, dense_log_evidence, dense_posterior
from scipy import stats

from bayesopt_kit.models.evidence import Data, Draws, log_evidence
from bayesopt_kit.models.gp import GP
from bayesopt_kit.models.kernels import kernels_for
from bayesopt_kit.models.mixture import Mixture
from bayesopt_kit.models.predictor import ExactPredictor
from bayesopt_kit.models.sparse import SparsePredictor, choose_inducing
from bayesopt_kit.models.warping import Warp

CPU = torch.device("cpu")
RNG = np.random.default_rng(0)
X, NEW = RNG.random((15, 3)), RNG.random((6, 3))
Y = np.sin(4 * X[:, 0]) + X[:, 1] + 0.1 * RNG.normal(size=15)
LEARNED = np.full(15, np.nan)
PARTLY_KNOWN = np.where(np.arange(15) % 3 == 0, 0.2, np.nan)

every_kernel = pytest.mark.parametrize("name", KERNELS)
every_noise = pytest.mark.parametrize("known", [LEARNED, PARTLY_KNOWN], ids=["learned", "mixed"])


def close(actual, expected, atol=1e-9):
    np.testing.assert_allclose(torch.as_tensor(actual).detach(), expected, rtol=0, atol=atol)


def data_of(x=X, y=Y, known=None):
    known = np.full(len(y), np.nan) if known is None else known
    return Data(*map(torch.tensor, (x, y, known)))


def draws_of(kernel, count=2):
    (kernel,) = kernels_for(kernel, 3, CPU)
    theta = np.random.default_rng(1).normal(0, 0.3, (count, kernel.size + 3))
    return Draws(kernel, torch.tensor(theta + np.append(np.full(kernel.size, -0.7), [0, -3, 0])))


def central_difference(function, at, step=1e-6):
    return [(function(at + h) - function(at - h)) / (2 * step) for h in step * np.eye(len(at))]


@every_kernel
@every_noise
def test_evidence_and_gradient_match_the_dense_formula(name, known):
    draws = draws_of(name)
    values, gradients = log_evidence(draws, data_of(known=known))
    for theta, value, gradient in zip(draws.theta.numpy(), values, gradients, strict=True):
        close(value, dense_log_evidence(name, theta, X, Y, known))
        slope = central_difference(lambda t: dense_log_evidence(name, t, X, Y, known), theta)
        close(gradient, slope, atol=1e-6)


@pytest.mark.parametrize(
    "kernel",
    [*KERNELS, gpytorch.kernels.RQKernel(ard_num_dims=3) + gpytorch.kernels.LinearKernel()],
)
def test_evidence_and_gradient_match_gpytorch(kernel):
    draw, data = draws_of(kernel, 1), data_of()
    model = GP.conditioned(draw, data).train()
    expected = model.likelihood(model(data.x)).log_prob(data.y)
    slope = torch.cat([part.flatten() for part in torch.autograd.grad(expected, model.theta)])
    (value,), (gradient,) = log_evidence(draw, data)
    close(value, expected.item(), atol=1e-6)
    close(gradient, slope, atol=1e-6)


def test_a_failed_factorization_spoils_only_its_own_draw():
    draws = draws_of("rbf")
    draws.theta[0, :-1] = torch.tensor([9.0, 9, 9, 0, -99])
    value, _ = log_evidence(Draws(draws.kernel, draws.theta), data_of())
    assert value[0] == -np.inf
    close(value[1], dense_log_evidence("rbf", draws.theta[1].numpy(), X, Y, LEARNED))


@every_kernel
@every_noise
def test_posteriors_match_the_dense_formula(name, known):
    draws = draws_of(name)
    predictor, new = ExactPredictor(draws, data_of(known=known)), torch.tensor(NEW)
    for draw, theta in enumerate(draws.theta.numpy()):
        mean, covariance = dense_posterior(name, theta, X, Y, known, NEW)
        close(predictor.joint(new)[0][draw], mean)
        close(predictor.joint(new)[1][draw], covariance)
        close(predictor.marginals(new)[1][draw], covariance.diagonal())
        ordinary = predictor.model(draw).posterior(new).distribution
        close(ordinary.mean, mean, atol=1e-6)
        close(ordinary.covariance_matrix, covariance, atol=1e-6)


@every_kernel
def test_the_models_gradients_match_the_dense_formula(name):
    draw, point = draws_of(name, 1), torch.tensor(NEW[:1], requires_grad=True)
    posterior = GP.conditioned(draw, data_of()).posterior(point)
    (gradient,) = torch.autograd.grad((posterior.mean + 3 * posterior.variance).sum(), point)

    def dense(at):
        mean, variance = dense_posterior(name, draw.theta[0].numpy(), X, Y, LEARNED, at[None])
        return (mean + 3 * variance).item()

    close(gradient[0], central_difference(dense, NEW[0]), atol=1e-5)


@pytest.mark.parametrize("sparse", [False, True])
def test_pending_points_keep_the_mean_and_shrink_the_variance(sparse):
    draw, data = draws_of("matern52", 1), data_of()
    predictor = SparsePredictor(draw, data, data.x, 4) if sparse else ExactPredictor(draw, data, 4)
    theta = draw.theta[0].numpy()
    mean, _ = dense_posterior("matern52", theta, X[:-4], Y[:-4], LEARNED[:-4], NEW)
    _, covariance = dense_posterior("matern52", theta, X, Y, LEARNED, NEW)
    ordinary = predictor.model(0).posterior(torch.tensor(NEW))
    for moments in (predictor.marginals(torch.tensor(NEW)), (ordinary.mean, ordinary.variance)):
        close(moments[0].flatten(), mean, atol=1e-6)
        close(moments[1].flatten(), covariance.diagonal(), atol=1e-6)


def test_it_is_ei_that_is_averaged_over_draws_and_kernels():
    groups = [draws_of("matern52"), draws_of("linear", 1)]
    mixture = Mixture([ExactPredictor(draws, data_of()) for draws in groups])
    improvements = []
    for draws in groups:
        for theta in draws.theta.numpy():
            mean, covariance = dense_posterior(draws.kernel.name, theta, X, Y, LEARNED, NEW)
            std = covariance.diagonal() ** 0.5
            u = (mean - 1.0) / std
            improvements.append(std * (u * stats.norm.cdf(u) + stats.norm.pdf(u)))
    for model in (mixture, mixture.model()):
        log_ei = LogExpectedImprovement(model, torch.tensor(1.0).double())
        close(log_ei(torch.tensor(NEW)[:, None]).exp(), np.mean(improvements, 0), atol=1e-7)


def test_the_sparse_model_matches_its_dense_formula_and_gpytorch():
    draw, inducing = draws_of("matern52", 1), X[:5]
    theta = draw.theta[0].numpy()

    def k(a, b):
        return dense_kernel("matern52", theta, a, b)

    explained = k(X, inducing) @ np.linalg.solve(k(inducing, inducing), k(inducing, X))
    noise = np.exp(theta[-2]) + np.diag(k(X, X) - explained)
    cross = k(NEW, inducing) @ np.linalg.solve(k(inducing, inducing), k(inducing, X))
    gain = cross @ np.linalg.inv(explained + np.diag(noise))
    predictor = SparsePredictor(draw, data_of(), torch.tensor(inducing))
    ordinary = predictor.model(0).posterior(torch.tensor(NEW)).distribution
    fast = [moment[0] for moment in predictor.joint(torch.tensor(NEW))]
    for mean, covariance in (fast, (ordinary.mean, ordinary.covariance_matrix)):
        close(mean, theta[-1] + gain @ (Y - theta[-1]), atol=1e-6)
        close(covariance, k(NEW, NEW) - gain @ cross.T, atol=1e-6)


def test_the_sparse_model_approaches_the_exact_one_first_near_the_best():
    rng = np.random.default_rng(0)
    x = rng.random((1200, 3))
    y = np.cos(6 * (x - 0.3)).sum(1)
    draw, data = draws_of("matern52", 1), data_of(x, y)
    near, anywhere = 0.3 + rng.uniform(-0.1, 0.1, (100, 3)), rng.random((100, 3))
    points = torch.tensor(np.vstack([near, anywhere]))
    exact_mean, exact_variance = ExactPredictor(draw, data).marginals(points)
    errors = []
    for count in (25, 100, 400, 1200):
        inducing = choose_inducing(draw, data, count)
        assert len(inducing) <= count
        mean, variance = SparsePredictor(draw, data, inducing).marginals(points)
        error = (mean - exact_mean).abs() + (variance.sqrt() - exact_variance.sqrt()).abs()
        errors.append(error.view(2, 100).mean(1).tolist())
    near_errors, errors_anywhere = np.transpose(errors)
    assert (np.diff(errors_anywhere) < 0).all()
    assert errors_anywhere[-1] < 1e-5
    assert (near_errors[:3] < errors_anywhere[:3] / [1, 3, 10]).all()


@pytest.mark.parametrize("logarithmic", [False, True])
def test_a_warp_is_undone_exactly_and_knows_its_slope(logarithmic):
    rewards = 1e6 - np.exp(np.random.default_rng(0).normal(0, 2, 30))
    warp = Warp(rewards, logarithmic)
    close([warp.targets.mean(), warp.targets.std()], [0, 1], atol=1e-6)

    def undo(targets):
        return warp.rewards(targets[None], np.zeros((1, len(targets))))[0]

    close(undo(warp.targets), rewards, atol=1e-4)
    slopes = 2e-3 / (undo(warp.targets + 1e-3) - undo(warp.targets - 1e-3))
    close(warp.log_slopes, np.log(slopes * np.sort(rewards.max() - rewards)[30 // 3]), atol=1e-5)


def test_moments_are_carried_back_through_the_warp():
    warp = Warp(-np.exp(np.linspace(0, 4, 20)), logarithmic=True)
    mean, variance = np.array([[0.5], [-0.4]]), np.array([[0.1], [0.3]])
    quantiles = stats.norm.ppf((np.arange(200_000) + 0.5) / 200_000)
    targets = (mean + variance**0.5 * quantiles).reshape(1, -1)
    rewards, _ = warp.rewards(targets, np.zeros_like(targets))
    expected = [rewards.mean(), rewards.std()]
    np.testing.assert_allclose(np.ravel(warp.rewards(mean, variance)), expected, rtol=0.02)


@pytest.mark.parametrize("disasters", [2, 200])
@pytest.mark.parametrize("logarithmic", [False, True])
def test_disasters_keep_their_order_and_leave_room_for_the_rest(logarithmic, disasters):
    rewards = -np.append(np.linspace(1, 2, 20), [1e10] * disasters + [1e300])
    warp = Warp(rewards, logarithmic)
    assert (np.diff(warp.targets) <= 0).all()
    assert np.ptp(warp.targets[:20]) >= np.ptp(warp.targets) / 2.001
    undone, _ = warp.rewards(warp.targets[None, :19], np.zeros((1, 19)))
    close(undone, rewards[:19], atol=1e-6)
