"""The time of an ask and a tell under each of BayesOpt's features: parts of `benchmarks.speed`."""

import warnings
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import gpytorch
import numpy as np
import optuna
import torch
from botorch.acquisition import qLogExpectedImprovement
from optuna.samplers import GPSampler, TPESampler
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

import bayesopt_kit as bk
from bayesopt_kit.models import fit_gp
from bayesopt_kit.optimizers.bayes.settings import KERNELS
from benchmarks import live, problems, timing, tutorial
from benchmarks.timing import Row
from benchmarks.tuners import TUNERS, Optuna, Ours, Params, suggest

SMALL, LARGE = 30, 300


def ours(**options: Any) -> timing.Build:
    return lambda space, seed: Ours(bk.BayesOpt(space, seed=seed, **options))


@cache
def gp_sampler(n: int, d: int) -> float:
    return timing.on_bbob(TUNERS["optuna-gp"], n, d, timing.peer_asks(n))


def on_bbob(job: str, build: timing.Build, n: int, d: int = 5) -> Row:
    seconds = timing.on_bbob(build, n, d, timing.our_asks(n))
    return Row(f"{job}, {n:,} trials, {d}-D", seconds, "GPSampler", gp_sampler(n, d))


def small_and_large(job: str, **options: Any) -> Iterator[Row]:
    for n in (SMALL, LARGE):
        yield on_bbob(job, ours(**options), n)


def default() -> Iterator[Row]:
    for n in (20, 50, 100):
        for d in (2, 5, 20):
            # These are over in a moment, so the two sides take turns, and the median round counts.
            sides = (ours(), timing.our_asks(n)), (TUNERS["optuna-gp"], timing.peer_asks(n))
            rounds = [[timing.on_bbob(b, n, d, asks, 3) for b, asks in sides] for _ in range(3)]
            own, peer = np.median(rounds, axis=0)
            yield Row(f"Default ask, {n} trials, {d}-D", own, "GPSampler", peer)
    for n, d in [(300, 2), (300, 5), (300, 20), (1_000, 5)]:
        yield on_bbob("Default ask", ours(), n, d)


def ax() -> Iterator[Row]:
    for n, d in [(20, 2), (50, 5), (100, 20)]:
        own = timing.on_bbob(ours(), n, d, timing.our_asks(n))
        peer = timing.on_bbob(TUNERS["ax"], n, d, asks=2)
        yield Row(f"Default ask, {n} trials, {d}-D", own, "Ax", peer)


def batches() -> Iterator[Row]:
    problem = problems.load("bbob-8-5-1")
    for size, n, asks in [(8, SMALL, 16), (8, LARGE, 16), (64, 100, 64)]:
        own, peer = (
            size * timing.seconds_per_ask(build, problem, n, asks, size)
            for build in (ours(), TUNERS["optuna-gp"])
        )
        yield Row(f"Batch of {size}, {n} trials, 5-D", own, "GPSampler", peer)


def acquisitions() -> Iterator[Row]:
    """Expected improvement is the default."""
    for name in ("ucb", "thompson"):
        yield from small_and_large(f'`acquisition="{name}"`', acquisition=name)
    for n in (SMALL, LARGE):
        own = timing.on_bbob(ours(acquisition=qLogExpectedImprovement), n, 5, 8)
        loop = partial(tutorial.Tutorial, acquisition=qLogExpectedImprovement)
        job = f"`qLogExpectedImprovement`, {n} trials, 5-D"
        yield Row(job, own, "BoTorch's loop", timing.on_bbob(loop, n, 5, 2))


def kernels() -> Iterator[Row]:
    for name in KERNELS[1:]:  # The first is the default.
        yield from small_and_large(f'`kernel="{name}"`', kernel=name)
    yield from small_and_large(
        "GPyTorch's `RQKernel`", kernel=gpytorch.kernels.RQKernel(ard_num_dims=5)
    )


def inference() -> Iterator[Row]:
    yield from small_and_large('`inference="mle"`', inference="mle")
    yield from small_and_large("Averaging", inference="average")
    yield on_bbob("Averaging", ours(inference="average"), 100, 2)
    yield on_bbob("Averaging over kernels", ours(inference="average", kernel="select"), SMALL)
    yield from small_and_large("`sparse=True`", sparse=True)


class Scripted(Optuna):
    """As Optuna's users write conditions, limits and several objectives."""

    def __init__(self, space: dict[str, Any], seed: int, sampler: Any, objectives: int) -> None:
        super().__init__(space, sampler(seed=seed), objectives=objectives)

    def add(self, params: Params, value: Any) -> None:
        self.study.enqueue_trial(params)
        self.tell(self.study.ask({name: self.distributions[name] for name in params}), value)

    def ask(self) -> tuple[optuna.Trial, Params]:
        trial = self.study.ask()
        return trial, suggest(trial, self.space)

    def tell(self, trial: Any, value: Any) -> None:
        if not isinstance(value, dict):
            super().tell(trial, value)
        elif "limited" in value:
            trial.set_constraint("limited", value["limited"])
            self.study.tell(trial, value["loss"])
        else:
            self.study.tell(trial, list(value.values()))


def scenario(
    job: str,
    space: dict[str, Any],
    outcome: Callable[[np.ndarray], Any],
    sampler: Any = GPSampler,
    **options: Any,
) -> Iterator[Row]:
    """`outcome` takes a point's position in the unit cube."""
    encode = bk.Space(space).encode
    problem = problems.Problem(space, lambda params: outcome(np.array(encode(params))), 0.0)
    peer = partial(Scripted, sampler=sampler, objectives=len(options.get("direction", [None])))
    for n in (SMALL, 150):
        own = timing.seconds_per_ask(ours(**options), problem, n, timing.our_asks(n))
        theirs = timing.seconds_per_ask(peer, problem, n, timing.peer_asks(n))
        yield Row(f"{job}, {n} trials", own, sampler.__name__, theirs)


def floats(count: int) -> dict[str, bk.Float]:
    return {f"x{i}": bk.Float(0, 1) for i in range(count)}


def ripples(u: np.ndarray, centre: float = 0.3) -> float:
    return float(((u - centre) ** 2 + 0.05 * np.sin(9 * u)) @ (1 / np.arange(1, len(u) + 1)))


def spaces() -> Iterator[Row]:
    yield from scenario("Mixed space of 10", live.BOOSTING | live.SVM, ripples)
    for sampler in (GPSampler, TPESampler):  # Only the second models the conditional parameters.
        yield from scenario("Conditional space of 9", live.MODELS, ripples, sampler)
    yield from scenario("100 dimensions", floats(100), ripples)


def outcomes() -> Iterator[Row]:
    rng, space = np.random.default_rng(0), floats(5)
    yield from scenario("Noise", space, lambda u: rng.normal(ripples(u), 0.05), noise="learn")
    yield from scenario(
        "A limit",
        space,
        lambda u: {"loss": ripples(u), "limited": 0.5 - u.mean()},
        direction={"loss": "minimize"},
        constraints={"limited": (None, 0)},
    )
    for centres in ({"a": 0.2, "b": 0.8}, {"a": 0.2, "b": 0.5, "c": 0.8}):
        yield from scenario(
            f"{len(centres)} objectives",
            space,
            lambda u, centres=centres: {name: ripples(u, at) for name, at in centres.items()},
            direction=dict.fromkeys(centres, "minimize"),
        )


def regression() -> Iterator[Row]:
    for n, d in [(30, 2), (500, 5)]:
        rng = np.random.default_rng(0)
        x = rng.random((n, d))
        y = rng.normal([ripples(row) for row in x], 0.02)
        kernel = ConstantKernel() * Matern(np.ones(d), nu=2.5) + WhiteKernel()
        jobs = {
            "fit_gp": partial(fit_gp, x, y),
            "scikit-learn": partial(GaussianProcessRegressor(kernel, normalize_y=True).fit, x, y),
            "BoTorch": partial(tutorial.fitted, torch.tensor(x), torch.tensor(y)[:, None]),
        }
        with warnings.catch_warnings(action="ignore"):
            seconds = {k: min(timing.cpu_seconds(job) for _ in range(2)) for k, job in jobs.items()}
        yield timing.beside_fastest(f"`fit_gp`, {n} rows, {d}-D", seconds.pop("fit_gp"), seconds)
