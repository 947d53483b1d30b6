"""BayesOpt's search, with each of its options."""

import itertools
import math

import gpytorch
import numpy as np
import pytest
import torch
from botorch import acquisition as botorch
from botorch.acquisition.thompson_sampling import PathwiseThompsonSampling
from dense import KERNELS
from helpers import LINE, MIXED, SQUARE, bowl, distinct, filled, play

import bayesopt_kit as bk
from bayesopt_kit.models import fitting
from bayesopt_kit.models.sparse import MAX_INDUCING

OPTIONS = [
    {},
    {"acquisition": "ucb"},
    {"acquisition": bk.UCB(regret="cumulative")},
    {"acquisition": bk.UCB(alpha=lambda t: 3 / t**0.5)},
    {"acquisition": "thompson"},
    {"acquisition": botorch.LogExpectedImprovement},
    {"kernel": "matern12"},
    {"kernel": "rbf"},
    {"kernel": "select"},
    {"kernel": gpytorch.kernels.RQKernel()},
    {"inference": "mle"},
    {"inference": "average"},
    {"inference": "average", "kernel": "select", "acquisition": "thompson"},
    {"noise": 0},
    {"noise": "learn"},
    {"sparse": True},
]


@pytest.mark.parametrize("options", OPTIONS)
def test_it_finds_the_bottom_of_a_bowl(options):
    optimizer = bk.BayesOpt(SQUARE, seed=0, **options)
    play(optimizer, 25)
    assert optimizer.best.value < 5e-4  # Random search gets there in 4% of runs.


@pytest.mark.parametrize("options", OPTIONS)
def test_a_batch_spreads_out(options):
    optimizer = bk.BayesOpt(SQUARE, seed=0, **options)
    play(optimizer, 10)
    for a, b in itertools.combinations(optimizer.ask_batch(5), 2):
        assert math.dist(a.params.values(), b.params.values()) > 1e-3


def test_it_finds_the_best_integer_and_choice():
    optimizer = bk.BayesOpt(MIXED, seed=0)
    play(optimizer, 35)
    assert optimizer.best.params == {"x": pytest.approx(0.3, abs=0.02), "n": 7, "c": "b"}


@pytest.mark.parametrize("kernel", [*KERNELS, gpytorch.kernels.PeriodicKernel()], ids=str)
def test_thompson_sampling_takes_every_kernel(kernel):
    optimizer = filled(bk.BayesOpt(LINE, acquisition="thompson", kernel=kernel, seed=0), 8)
    assert [trial.origin for trial in optimizer.ask_batch(3)] == ["thompson"] * 3


def test_thompson_sampling_picks_with_the_posteriors_probability():
    picks = []
    for seed in range(150):
        space = {"c": bk.Choice(["a", "b"])}
        optimizer = bk.BayesOpt(space, acquisition="thompson", noise=1.0, seed=seed)
        for c, value in zip("ababab", [0, 1, 1, 2, -1, 0], strict=True):
            optimizer.add({"c": c}, value)
        picks.append(optimizer.ask().params["c"] == "a")
    posterior = optimizer.model.posterior(torch.tensor([[0.0], [1.0]]).double()).distribution
    contrast = torch.tensor([1.0, -1.0]).double()
    z = contrast @ posterior.mean / (contrast @ posterior.covariance_matrix @ contrast).sqrt()
    chance = torch.special.ndtr(z).item()
    assert 0.6 < chance < 0.9
    assert np.mean(picks) == pytest.approx(chance, abs=0.1)


@pytest.mark.parametrize("alpha", [0.0, 4.0])
def test_ucb_asks_at_the_top_of_the_band(alpha):
    optimizer = filled(bk.BayesOpt(LINE, acquisition=bk.UCB(alpha), noise=0.05, seed=0), 8)
    grid = [{"x": x} for x in np.linspace(0, 1, 501)]
    mean, std = optimizer.predict(grid)
    expected = grid[np.argmin(mean - alpha * std)]["x"]
    assert optimizer.ask().params["x"] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(
    "build",
    [
        botorch.qLogNoisyExpectedImprovement,
        PathwiseThompsonSampling,
        lambda model: botorch.qKnowledgeGradient(model, num_fantasies=2),
        lambda model, t, **_: botorch.UpperConfidenceBound(model, math.log(t)),
    ],
)
def test_any_botorch_acquisition_is_repeatable_and_leaves_the_generator_alone(build):
    state = torch.get_rng_state()
    first, second = (filled(bk.BayesOpt(MIXED, acquisition=build, seed=0), 8).ask() for _ in "12")
    assert first == second
    assert first.origin == "custom"
    assert torch.equal(torch.get_rng_state(), state)


@pytest.mark.parametrize("sparse", [False, True])
def test_pathwise_sampling_works_on_parameters_declared_alike(sparse):
    optimizer = bk.BayesOpt(SQUARE, acquisition=PathwiseThompsonSampling, sparse=sparse, seed=0)
    assert bowl(filled(optimizer, 40).ask().params) < 0.01


@pytest.mark.parametrize("noise", ["auto", 0.1])
def test_fantasies_work_beside_pending_and_failed_trials(noise):
    def build(model):
        return botorch.qKnowledgeGradient(model, num_fantasies=2)

    optimizer = filled(bk.BayesOpt(LINE, acquisition=build, noise=noise, seed=0), 8)
    optimizer.add({"x": 0.9}, math.nan)
    assert [trial.origin for trial in optimizer.ask_batch(2)] == ["custom"] * 2


@pytest.mark.parametrize("sparse", [False, True])
def test_the_model_adds_the_stated_noise_to_a_new_observation(sparse):
    optimizer = filled(bk.BayesOpt(LINE, noise=0.01, sparse=sparse), 20)
    at, spread = torch.tensor([[0.5]]).double(), np.std([t.value for t in optimizer.trials])
    clean, noisy = (optimizer.model.posterior(at, observation_noise=o) for o in (False, True))
    assert (noisy.variance - clean.variance).item() == pytest.approx((0.01 / spread) ** 2)


def test_a_bug_in_the_users_acquisition_reaches_them():
    optimizer = filled(bk.BayesOpt(LINE, acquisition=lambda model: "ei"), 8)
    with pytest.raises(bk.InvalidInput, match="BoTorch acquisition function, got str"):
        optimizer.ask()
    assert len(optimizer.trials) == 8


def test_the_default_runs_botorchs_fit_and_acquisition(monkeypatch):
    calls = []
    for owner, name in [
        (fitting, "fit_gpytorch_mll_scipy"),
        (botorch.LogExpectedImprovement, "forward"),
    ]:
        real = getattr(owner, name)
        monkeypatch.setattr(
            owner, name, lambda *a, real=real, name=name, **k: calls.append(name) or real(*a, **k)
        )
    filled(bk.BayesOpt(SQUARE), 50).ask()
    assert calls.count("fit_gpytorch_mll_scipy") == 2  # Once for each scale, not each result.
    assert "forward" in calls


@pytest.mark.parametrize(("scale", "offset"), [(1e-12, 0), (1e12, 0), (1e-200, 0), (1, 1e3)])
def test_units_and_offsets_do_not_change_the_search(scale, offset):
    plain = play(bk.BayesOpt(SQUARE, seed=0), 14)
    assert play(bk.BayesOpt(SQUARE, seed=0), 14, lambda p: bowl(p) * scale + offset) == plain


def test_a_few_disasters_do_not_hide_the_bowl():
    optimizer = bk.BayesOpt(SQUARE, seed=0)
    play(optimizer, 40, lambda p: 1e300 if p["x"] > 0.7 else bowl(p))
    assert optimizer.best.value < 1e-3


@pytest.mark.parametrize("direction", ["minimize", "maximize"])
def test_predictions_are_in_the_users_units(direction):
    def objective(params):
        return 1000 + 50 * bowl(params)

    optimizer = filled(bk.BayesOpt(SQUARE, direction=direction), 60, objective)
    points = [trial.params for trial in bk.RandomSearch(SQUARE, seed=1).ask_batch(50)]
    mean, std = optimizer.predict(points)
    errors = np.abs(mean - [objective(point) for point in points])
    assert np.median(errors) < 0.1
    assert np.mean(errors < 3 * std) > 0.85
    assert np.median(std) < 0.5


def test_the_model_is_a_gpytorch_gp_that_the_user_may_spoil():
    optimizer, twin = (filled(bk.BayesOpt(SQUARE, seed=0), 10) for _ in "12")
    model = optimizer.model
    assert isinstance(model, gpytorch.models.GP)
    model.covar_module.raw_outputscale.data.fill_(9)
    model.train_inputs[0].zero_()
    assert optimizer.recommend() == twin.recommend()
    assert optimizer.ask() == twin.ask()


def test_predictions_follow_corrections():
    optimizer = filled(bk.BayesOpt(LINE), 12)
    point = optimizer.trials[3].params
    assert optimizer.predict([point]).mean[0] == pytest.approx(bowl(point), abs=0.01)
    optimizer.correct(3, -5.0)
    assert optimizer.predict([point]).mean[0] < -0.5
    optimizer.retract(3)
    assert optimizer.predict([point]).mean[0] == pytest.approx(bowl(point), abs=0.01)


def test_there_is_no_model_without_results():
    with pytest.raises(bk.NoResults):
        bk.BayesOpt(LINE).predict([{"x": 0.5}])


def test_a_large_study_turns_sparse_by_itself():
    optimizer = filled(bk.BayesOpt(SQUARE, seed=0), 2000)
    asked = play(optimizer, 4)
    assert distinct(asked) == 4
    assert max(map(bowl, asked)) < 1e-4  # One random point in 3,000 is that good.
    variational = optimizer.model.model
    assert isinstance(variational, gpytorch.models.ApproximateGP)
    assert len(variational.variational_strategy.inducing_points) <= MAX_INDUCING


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"acquisition": "pi"}, "acquisition must be one of"),
        ({"kernel": "cubic"}, "kernel must be one of"),
        ({"kernel": gpytorch.kernels.RBFKernel}, "GPyTorch kernel"),
        ({"kernel": gpytorch.kernels.RBFKernel(ard_num_dims=5)}, "cannot take 2 columns"),
        ({"inference": "nuts"}, "inference"),
        ({"noise": -1}, "noise"),
        ({"noise": True}, "noise"),
        ({"sparse": "yes"}, "sparse"),
        ({"device": "cuda:99"}, "device 'cuda:99'"),
        ({"direction": "up"}, "direction"),
        ({"seed": -1}, "seed"),
    ],
)
def test_a_bad_option_is_refused_at_once(options, cause):
    with pytest.raises(bk.InvalidInput, match=cause):
        bk.BayesOpt(SQUARE, **options)


def test_too_wide_a_space_is_refused_at_once():
    with pytest.raises(bk.InvalidInput, match="at most 2,000 columns"):
        bk.BayesOpt({"c": bk.Choice(range(2001))})
