"""A GPU gives the CPU's results: a real one where there is one, and a simulated one anywhere."""

import math
import subprocess
import sys
import textwrap

import gpytorch
import numpy as np
import pytest
import torch
from bandits import MODES, problem
from botorch.acquisition import LogExpectedImprovement
from helpers import LINE, MIXED, bowl, filled, play
from simulated_gpu import simulated_gpu

import bayesopt_kit as bk
from bayesopt_kit.models import fit_gp

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

OPTIONS = {
    "default": {},
    "ucb": {"acquisition": "ucb", "noise": 0.01},
    "thompson": {"acquisition": "thompson"},
    "sparse": {"sparse": True},
    "average": {"inference": "average"},
    "select": {"inference": "average", "kernel": "select"},
    "own kernel": {"kernel": gpytorch.kernels.RQKernel()},
    "own acquisition": {"acquisition": LogExpectedImprovement, "sparse": True},
    "warm start": {"warm_start": filled(bk.RandomSearch(MIXED), 10)},
    "limits": {"direction": {"loss": "minimize"}, "constraints": {"size": (None, 10)}},
    "objectives": {"direction": {"loss": "minimize", "size": "minimize"}},
    "failures": {"direction": "minimize"},
}


@pytest.fixture
def simulated():
    with simulated_gpu() as gpu:
        yield gpu


@pytest.fixture(params=["simulated", pytest.param("real", marks=needs_cuda)])
def cuda(request):
    if request.param == "simulated":
        request.getfixturevalue("simulated")
    return "cuda"


def loss_and_size(params):
    return {"loss": bowl(params), "size": params["n"]}


def study_on(device, case, results=14):
    options = OPTIONS[case]
    objective = loss_and_size if case in ("limits", "objectives") else bowl
    study = filled(bk.BayesOpt(MIXED, seed=0, device=device, **options), results, objective)
    if case == "failures":
        study.add_all(
            [bk.EarlierTrial({"x": 0.9, "n": n, "c": "a"}, state="failed") for n in (1, 9)]
        )
    return study


@pytest.mark.parametrize("case", OPTIONS)
def test_a_gpu_asks_what_the_cpu_does(cuda, case):
    on_cpu, on_gpu = (study_on(device, case).ask_batch(2) for device in ("cpu", cuda))
    for expected, found in zip(on_cpu, on_gpu, strict=True):
        assert found.origin == expected.origin
        assert found.params == pytest.approx(expected.params, abs=1e-3)


@pytest.mark.parametrize("case", ["default", "sparse", "average"])
def test_a_gpu_predicts_what_the_cpu_does(cuda, case):
    on_cpu, on_gpu = (study_on(device, case) for device in ("cpu", cuda))
    points = [trial.params for trial in bk.RandomSearch(MIXED, seed=1).ask_batch(10)]
    np.testing.assert_allclose(on_gpu.predict(points), on_cpu.predict(points), atol=1e-3)
    assert {parameter.is_cuda for parameter in on_gpu.model.parameters()} == {True}


def test_fit_gp_follows_its_inputs_to_the_gpu(cuda):
    x = torch.linspace(0, 1, 12, dtype=torch.float64)[:, None]
    on_cpu, on_gpu = (
        fit_gp(rows, torch.sin(6 * x), noise_std=0.1).posterior(rows + 0.03)
        for rows in (x, x.to(cuda))
    )
    assert on_gpu.mean.is_cuda
    assert torch.allclose(on_gpu.mean.cpu(), on_cpu.mean, atol=1e-4)
    assert torch.allclose(on_gpu.variance.cpu(), on_cpu.variance, atol=1e-4)


@pytest.mark.parametrize("mode", ["default", "shared", "rbf"])
def test_a_bandit_learns_and_chooses_as_on_the_cpu(cuda, mode):
    contexts, rewards = problem(700, per_arm=mode == "shared")
    arms, tensor = np.arange(700) % 3, torch.tensor(contexts, device=cuda)
    # Devices draw different random numbers, so only greedy choices can be compared.
    on_cpu, on_gpu = (bk.LinTS(3, exploration=0, device=d, **MODES[mode]) for d in (None, cuda))
    on_cpu.learn(contexts, arms, rewards[np.arange(700), arms])
    on_gpu.learn(tensor, arms, rewards[np.arange(700), arms])
    np.testing.assert_allclose(
        on_gpu.predict(tensor[:50]), on_cpu.predict(contexts[:50]), atol=1e-5
    )
    assert on_gpu.choose(tensor[:50]) == on_cpu.choose(contexts[:50])


def test_a_study_moves_between_devices(cuda, path):
    points = play(bk.BayesOpt(MIXED, seed=0, device=cuda, storage=path), 8)
    on_cpu = bk.load(path)
    points += play(on_cpu, 2)
    back = bk.load(path, device=cuda)
    points += play(back, 2)
    assert [next(s.model.parameters()).is_cuda for s in (on_cpu, back)] == [False, True]
    assert points == [pytest.approx(p, abs=1e-3) for p in play(bk.BayesOpt(MIXED, seed=0), 12)]


@pytest.mark.parametrize("case", ["default", "ucb", "thompson", "sparse", "average"])
def test_an_ask_makes_large_calls_and_seldom_waits(simulated, case):
    study = study_on("cuda", case, results=60)
    study.ask()
    simulated.reset()
    study.ask()  # With no refit.
    assert 0 < simulated.reads <= 20
    assert simulated.largest["cuda"] > 60 * 100 >= simulated.largest["cpu"] / 3


def test_a_gpu_keeps_the_exact_model_for_longer(simulated, monkeypatch):
    monkeypatch.setattr("bayesopt_kit.optimizers.bayes.surrogate.MAX_EXACT", 10)
    models = [study_on(device, "default").model for device in ("cpu", "cuda")]
    assert [isinstance(model, gpytorch.models.ExactGP) for model in models] == [False, True]


def test_a_bandit_waits_once_an_arm_to_learn_and_once_to_choose(simulated):
    contexts, rewards = problem(5000, arms=10)
    bandit = bk.LinTS(10, device="cuda")
    simulated.reset()
    bandit.learn(contexts, np.arange(5000) % 10, rewards[:, 0])
    assert simulated.reads == 10
    bandit.choose(contexts)
    assert simulated.reads == 11


def test_the_simulation_refuses_what_cuda_does(simulated):
    there, here = torch.ones(3, device="cuda"), torch.ones(3)
    for mistake in (there.numpy, lambda: there[1:] + here, lambda: here[there > 0]):
        with pytest.raises((TypeError, RuntimeError), match=r"CUDA|GPU"):
            mistake()
    assert (math.isfinite(there.sum()), simulated.reads) == (True, 1)


OPENERS = {
    "BayesOpt": lambda path, device: bk.BayesOpt(LINE, storage=path, device=device),
    "LinTS": lambda path, device: bk.LinTS(2, storage=path, device=device),
    "minimize": lambda path, device: bk.minimize(pytest.fail, LINE, 1, storage=path, device=device),
    "fit_gp": lambda path, device: fit_gp([0, 1], [0, 1], device=device),
}


@pytest.mark.parametrize("device", ["cuda:99", "gpu", "meta", ""])
@pytest.mark.parametrize("opener", OPENERS)
def test_an_absent_device_is_refused_before_anything_is_written(opener, device, path):
    with pytest.raises(bk.InvalidInput, match=f"device '{device}' cannot be used here"):
        OPENERS[opener](path, device)
    assert not path.exists()


@pytest.mark.parametrize("opener", ["BayesOpt", "LinTS"])
def test_load_refuses_an_absent_device(opener, path):
    OPENERS[opener](path, "cpu")
    with pytest.raises(bk.InvalidInput, match="device 'cuda:99' cannot be used here"):
        bk.load(path, device="cuda:99")


def test_the_default_puts_nothing_on_the_gpu(simulated):
    with torch.device("cuda"):
        study_on("cpu", "default").ask()
        bandit = bk.LinTS(2)
        bandit.learn(np.eye(2), [0, 1], [0, 1])
        bandit.choose(np.eye(2))
        fit_gp([0, 1, 2], [0, 1, 0], lengthscale=1)
    assert simulated.largest["cuda"] == 0 < simulated.largest["cpu"]


@needs_cuda
def test_the_default_does_not_start_cuda():
    script = """
        import torch, bayesopt_kit as bk
        from botorch.acquisition import qLogNoisyExpectedImprovement

        space = {"x": bk.Float(0, 1)}
        for acquisition in ("auto", "thompson", qLogNoisyExpectedImprovement):
            bk.minimize(lambda p: p["x"], space, 12, acquisition=acquisition).summary()
        bk.LinTS(2).choose([[0.0], [1.0]])
        assert not torch.cuda.is_initialized()
    """
    subprocess.run([sys.executable, "-c", textwrap.dedent(script)], check=True)
