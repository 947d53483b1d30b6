"""Nothing in the numerics, or in the user's torch settings, ends a study."""

import contextlib
import gc
import subprocess
import sys
import textwrap

import gpytorch
import psutil
import pytest
import torch
from helpers import LINE, MIXED, SQUARE, filled, play
from linear_operator.utils.errors import NotPSDError

import bayesopt_kit as bk
from bayesopt_kit.models import fitting
from bayesopt_kit.models.predictor import Predictor

PATHS = [
    {},
    {"acquisition": "thompson", "sparse": True},
    {"acquisition": "ucb", "inference": "average", "kernel": "select"},
]
cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@contextlib.contextmanager
def half_precision():
    torch.set_default_dtype(torch.float16)
    try:
        yield
        assert torch.get_default_dtype() == torch.float16
    finally:
        torch.set_default_dtype(torch.float32)


def run(**options):
    optimizer = bk.BayesOpt(MIXED, seed=0, **options)
    points = play(optimizer, 9)
    assert isinstance(optimizer.model, torch.nn.Module)
    return points, optimizer.recommend()


@pytest.mark.parametrize("options", PATHS, ids=str)
@pytest.mark.parametrize(
    "setting",
    [
        half_precision,
        torch.no_grad,
        torch.inference_mode,
        # A tensor made on the default device by accident would hold no data.
        pytest.param(lambda: torch.device("meta"), id="meta"),
        pytest.param(lambda: torch.device("cuda"), id="cuda", marks=cuda),
    ],
)
def test_the_users_torch_settings_do_not_matter(setting, options):
    with setting():
        outcome = run(**options)
    assert outcome == run(**options)


def test_torch_loads_on_first_use_and_without_side_effects():
    script = """
        import random, sys
        import numpy as np
        import bayesopt_kit as bk

        optimizer = bk.BayesOpt({"x": bk.Float(0, 1)})
        for trial in optimizer.ask_batch(8):
            optimizer.tell(trial, trial.params["x"])
        assert not {"torch", "scipy", "pandas", "sqlalchemy"} & set(sys.modules)

        import torch
        torch.set_default_dtype(torch.float16)
        def states():
            return random.getstate(), str(np.random.get_state()), torch.get_rng_state().tolist()
        before = states()
        with torch.inference_mode():
            assert optimizer.ask().origin == "ei"
        assert states() == before
    """
    subprocess.run([sys.executable, "-c", textwrap.dedent(script)], check=True)


def test_threads_are_restored_even_after_an_error(monkeypatch):
    inside = []

    def broken(*args, **kwargs):
        inside.append(torch.get_num_threads())
        raise KeyError

    monkeypatch.setattr(fitting, "fit_gpytorch_mll_scipy", broken)
    original = torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        with pytest.raises(KeyError):
            filled(bk.BayesOpt(LINE), 10).ask()
        assert (inside, torch.get_num_threads()) == ([1], 3)
    finally:
        torch.set_num_threads(original)


@pytest.mark.parametrize("noise", ["auto", 0])
def test_contradictory_results_at_one_point_keep_the_model(noise):
    optimizer = bk.BayesOpt(LINE, noise=noise, seed=0)
    for k in range(30):
        optimizer.add({"x": 0.5 + k * 1e-12}, k % 2)
    assert optimizer.ask().origin == "ei"


def test_a_failed_fit_falls_back_warns_once_and_recovers(monkeypatch):
    def not_psd(*args, **kwargs):
        raise NotPSDError("mocked")

    optimizer = filled(bk.BayesOpt(LINE, seed=0), 10)
    with monkeypatch.context() as patch, pytest.warns(bk.BayesOptKitWarning) as caught:  # noqa: PT031
        patch.setattr(fitting, "fit_gpytorch_mll_scipy", not_psd)
        fallbacks = [optimizer.ask(), optimizer.ask()]
    assert len(caught) == 1
    assert [trial.origin for trial in fallbacks] == ["fallback (NotPSDError: mocked)"] * 2
    assert optimizer.ask().origin == "ei"


def test_models_and_memory_do_not_pile_up():
    def live_models():
        gc.collect()
        return sum(issubclass(type(o), Predictor | gpytorch.models.GP) for o in gc.get_objects())

    before = live_models()
    for seed in range(30):
        play(bk.BayesOpt(SQUARE, seed=seed), 7)
    optimizer = bk.BayesOpt({name: bk.Float(0, 1) for name in "xyzw"}, seed=0)
    play(optimizer, 100)
    resident = psutil.Process().memory_info().rss
    play(optimizer, 200)
    assert psutil.Process().memory_info().rss - resident < 100e6
    assert live_models() - before <= 2
