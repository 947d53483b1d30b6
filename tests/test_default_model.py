"""The shared trend and the pooled prior, against formulas that share no code with them."""

import numpy as np
import pytest
import torch
from botorch.sampling.pathwise import draw_matheron_paths, gen_kernel_features
from dense import dense_kernel
from scipy import stats

import bayesopt_kit as bk
from bayesopt_kit.models import priors
from bayesopt_kit.models.evidence import Data, Draws, log_evidence
from bayesopt_kit.models.gp import GP
from bayesopt_kit.models.predictor import ExactPredictor
from bayesopt_kit.models.shared_trend import SharedTrend
from bayesopt_kit.space.features import Features

OPERATIONS = ["skip", "pool", "conv"]
SPACE = bk.Space(
    {
        "drop1": bk.Float(0, 0.5),
        "op1": bk.Choice(OPERATIONS),
        "lr": bk.Float(0, 1),
        "drop2": bk.Float(0, 0.5, default=0.1),
        "op2": bk.Choice(OPERATIONS),
    }
)
FEATURES = Features(SPACE)
KERNEL = SharedTrend(FEATURES, torch.device("cpu"))
RNG = np.random.default_rng(0)
X = FEATURES(SPACE.snap(RNG.random((14, 5))))
THETA = RNG.normal(0, 0.5, (2, KERNEL.size + 3))
DATA = Data(*map(torch.tensor, (X, RNG.normal(size=14), np.full(14, np.nan))))


def test_the_kernel_adds_a_linear_one_on_the_sums_of_alike_columns():
    drops = 12**0.5 * (X[:, 0] + X[:, 5] - 1)
    counts = 1.2 * (X[:, 1:4] + X[:, 6:9] - 2 / 3)
    sums = np.column_stack([drops, counts]) / (2 * 5) ** 0.5
    draws = Draws(KERNEL, torch.tensor(THETA))
    for draw, theta in enumerate(THETA):
        matern = dense_kernel("matern52", np.delete(theta, -4), X, X)
        expected = matern + np.exp(theta[-4] + theta[-3]) * sums @ sums.T
        np.testing.assert_allclose(draws.covariance(DATA.x, DATA.x)[draw], expected, atol=1e-9)
        np.testing.assert_allclose(draws.variance(DATA.x)[draw], expected.diagonal(), atol=1e-9)


def test_evidence_gradient_and_posterior_match_gpytorch():
    draw = Draws(KERNEL, torch.tensor(THETA[:1]))
    model, new = GP.conditioned(draw, DATA), torch.tensor(RNG.random((4, FEATURES.columns)))
    ordinary = model.posterior(new).distribution
    mean, covariance = ExactPredictor(draw, DATA).joint(new)
    expected = model.likelihood(model.train()(DATA.x)).log_prob(DATA.y)
    slope = torch.cat([part.flatten() for part in torch.autograd.grad(expected, model.theta)])
    (value,), (gradient,) = log_evidence(draw, DATA)
    torch.testing.assert_close(
        [value, gradient, mean[0], covariance[0]],
        [expected, slope, ordinary.mean, ordinary.covariance_matrix],
        atol=1e-6,
        rtol=0,
    )


def test_botorch_can_draw_paths_that_follow_the_trend():
    model = GP.conditioned(Draws(KERNEL, torch.tensor(THETA[:1])), DATA)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        features = gen_kernel_features(model.covar_module, FEATURES.columns, 4096)(DATA.x)
        assert draw_matheron_paths(model, torch.Size([3]))(DATA.x).shape == (3, len(X))
    expected = model.covar_module(DATA.x).to_dense()
    torch.testing.assert_close(features @ features.T, expected, atol=0.05, rtol=0)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (bk.Float(1, 2), bk.Float(1, 2, log=True)),
        (bk.Float(1, 2), bk.Float(1, 3)),
        (bk.Choice([0, 1]), bk.Choice([False, True])),
        (bk.Choice([1, 2, 3]), bk.Ordinal([1, 2, 3])),
    ],
)
def test_parameters_declared_differently_share_nothing(first, second):
    assert not Features(bk.Space({"a": first, "b": second})).alike.any()
    assert Features(bk.Space({"a": first, "b": first})).alike.any()


def test_the_pooled_prior_is_a_normal_level_with_students_t_around_it():
    lengthscales = priors.lengthscale_beliefs(FEATURES, pooled=True)
    beliefs = [*lengthscales, priors.TREND, priors.SIGNAL, priors.LITTLE_NOISE, priors.MEAN]
    centre, spread = np.transpose(beliefs)[:2]

    def oracle(theta):
        own, rest = np.split(theta - centre, [FEATURES.columns])
        return (
            stats.norm.logpdf(own.mean(), scale=0.8)
            + stats.t.logpdf(own - own.mean(), 3, scale=0.35).sum()
            + stats.norm.logpdf(rest, scale=spread[-4:]).sum()
        )

    prior = priors.PooledPrior.of(KERNEL, beliefs, DATA.y)
    for theta, value, gradient in zip(THETA, *prior.log_density(torch.tensor(THETA)), strict=True):
        assert float(value) == pytest.approx(oracle(theta) - oracle(centre))
        steps = 1e-6 * np.eye(len(theta))
        slope = [(oracle(theta + h) - oracle(theta - h)) / 2e-6 for h in steps]
        np.testing.assert_allclose(gradient, slope, atol=1e-6)


def prediction_error(effects, **options):
    """Of a sum of one effect for each edge's operation, after fewer results than effects."""
    space = {f"edge{i}": bk.Choice(range(4)) for i in range(8)}
    points = [trial.params for trial in bk.RandomSearch(space, seed=0).ask_batch(120)]
    values = np.array([effects[range(8), list(point.values())].sum() for point in points])
    study = bk.BayesOpt(space, seed=0, **options)
    study.add_all(zip(points[:20], values[:20], strict=True))
    return (study.predict(points[20:]).mean - values[20:]).std()


def test_what_is_learned_of_one_edge_holds_for_the_others():
    effects = np.tile([0.0, 1.0, 3.0, 2.0], (8, 1))
    assert prediction_error(effects) < 0.3 * prediction_error(effects, kernel="matern52")


def test_edges_that_only_look_alike_cost_little():
    effects = np.random.default_rng(1).normal(size=(8, 4))
    assert prediction_error(effects) < 1.15 * prediction_error(effects, kernel="matern52")
