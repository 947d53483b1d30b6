import gpytorch
import numpy as np
import pytest
import torch
from botorch.models.model import Model
from botorch.posteriors import GPyTorchPosterior
from dense import KERNELS, dense_kernel, dense_log_evidence, dense_posterior
from scipy import optimize

import bayesopt_kit as bk
from bayesopt_kit.models import fit_gp

RNG = np.random.default_rng(0)
X, NEW = RNG.random((60, 2)) * [10, 1], RNG.random((5, 2)) * [10, 1]
TRUTH = np.array([np.log(2), np.log(0.5), np.log(9), np.log(0.04), 5.0])


def draw(name):
    theta = TRUTH[2:] if name == "linear" else TRUTH
    covariance = dense_kernel(name, theta, X, X) + 0.04 * np.eye(60)
    return 5 + np.linalg.cholesky(covariance) @ np.random.default_rng(1).normal(size=60)


def theta_of(model):
    return torch.cat([part.detach().flatten() for part in model.theta]).numpy()


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize("noise_std", [0.2, np.linspace(0.1, 0.5, 60)], ids=["one", "each"])
def test_with_everything_given_it_is_the_dense_formula(name, noise_std):
    y = draw(name)
    model = fit_gp(
        X, y, kernel=name, lengthscale=[2, 0.5], signal_std=3, noise_std=noise_std, mean=5
    )
    posterior = model.posterior(torch.tensor(NEW))
    assert isinstance(model, Model)
    assert isinstance(posterior, GPyTorchPosterior)
    mean, covariance = dense_posterior(name, TRUTH, X, y, np.square(noise_std), NEW)
    np.testing.assert_allclose(posterior.mean.detach()[:, 0], mean, atol=1e-6)
    np.testing.assert_allclose(posterior.mvn.covariance_matrix.detach(), covariance, atol=1e-6)


@pytest.mark.parametrize("name", ["matern52", "rbf", "linear"])
def test_it_reaches_the_maximum_of_the_likelihood(name):
    y = draw(name)
    start = TRUTH[2:] if name == "linear" else TRUTH
    oracle = optimize.minimize(lambda theta: -dense_log_evidence(name, theta, X, y), start)
    found = theta_of(fit_gp(X, y, kernel=name))
    assert dense_log_evidence(name, found, X, y) == pytest.approx(-oracle.fun, abs=1e-3)


def test_what_is_given_stays_while_the_rest_is_fitted():
    theta = theta_of(fit_gp(X, draw("matern52"), signal_std=3, mean=5))
    assert theta[[2, 4]] == pytest.approx([np.log(9), 5], abs=1e-12)
    assert theta[[0, 1]] == pytest.approx(TRUTH[[0, 1]], abs=0.4)


@pytest.mark.parametrize("name", ["matern12", "rbf", "linear"])
def test_the_evidence_selects_the_kernel(name):
    x, theta = np.linspace(0, 10, 150)[:, None], np.zeros(4)
    root = np.linalg.cholesky(dense_kernel(name, theta, x, x) + 1e-4 * np.eye(150))
    y = root @ np.random.default_rng(0).normal(size=150)
    kernel = fit_gp(x, y, kernel="select", noise_std=0.01).covar_module.base_kernel
    found = getattr(kernel, "nu", type(kernel).__name__)
    assert found == {"matern12": 0.5, "rbf": "RBFKernel", "linear": "LinearKernel"}[name]


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_units_do_not_matter(scale):
    y = draw("matern52")
    plain = fit_gp(X, y).posterior(torch.tensor(NEW))
    scaled = fit_gp(X / scale, y * scale).posterior(torch.tensor(NEW / scale))
    torch.testing.assert_close(scaled.mean / scale, plain.mean, rtol=1e-3, atol=0)
    torch.testing.assert_close(scaled.variance / scale**2, plain.variance, rtol=1e-2, atol=0)


def test_without_noise_it_interpolates():
    x = np.array([0, 1, 2, 2, 3.5])
    posterior = fit_gp(x, np.sin(x), noise_std=0).posterior(torch.tensor(x)[:, None])
    np.testing.assert_allclose(posterior.mean.detach()[:, 0], np.sin(x), atol=1e-6)
    assert posterior.variance.max() < 1e-8


def test_a_gpytorch_kernel_is_fitted_as_a_copy():
    y = draw("rbf")
    kernel = gpytorch.kernels.ScaleKernel(gpytorch.kernels.RBFKernel(ard_num_dims=2))
    theirs, ours = (fit_gp(X, y, kernel=k).posterior(torch.tensor(NEW)) for k in (kernel, "rbf"))
    torch.testing.assert_close(theirs.mean, ours.mean, rtol=0, atol=1e-3)
    assert (kernel.base_kernel.raw_lengthscale == 0).all()


def test_a_kernels_own_prior_and_fixed_lengthscale_count():
    y = draw("rbf")
    prior = gpytorch.priors.NormalPrior(7.0, 1e-3)
    model = fit_gp(
        X, y, kernel=gpytorch.kernels.RBFKernel(lengthscale_prior=prior), inference="map"
    )
    assert model.covar_module.base_kernel.lengthscale.item() == pytest.approx(7, abs=0.01)
    model = fit_gp(X, y, kernel=gpytorch.kernels.RBFKernel(), lengthscale=1.5)
    assert model.covar_module.base_kernel.lengthscale.item() == pytest.approx(1.5)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"y": [1.0, np.nan]}, r"y\[1\]"),
        ({"y": [1.0]}, "shapes"),
        ({"X": [["a"], ["b"]]}, "X must be an array of numbers"),
        ({"X": np.zeros(20_001), "y": np.zeros(20_001)}, "at most 20,000"),
        ({"kernel": "cubic"}, "kernel"),
        ({"lengthscale": [1, 2]}, "lengthscale"),
        ({"noise_std": -1}, "noise_std"),
        ({"signal_std": 0}, "signal_std"),
    ],
)
def test_bad_input_names_its_cause(arguments, cause):
    with pytest.raises(bk.InvalidInput, match=cause):
        fit_gp(**{"X": [[0.0], [1.0]], "y": [0.0, 1.0]} | arguments)
