"""Regret curves of tuners on problems, and how two sets of them compare."""

from collections.abc import Callable, Sequence
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

import bayesopt_kit as bk
from benchmarks import problems
from benchmarks.tuners import TUNERS

CACHE = Path(__file__).parent / ".cache"
DISTRIBUTIONS = {"optuna": "optuna", "ax": "ax-platform", "reference": "scipy"}
Run = tuple[str, int]


def cached(run: Callable[..., Any], tuner: str, name: str, seed: int, tag: object) -> np.ndarray:
    """A peer's search quality does not depend on the machine, so it is measured only once."""
    peer = tuner.partition("-")[0]
    if peer not in DISTRIBUTIONS:
        return run(tuner, name, seed)
    file = CACHE / f"{peer}-{version(DISTRIBUTIONS[peer])}" / f"{tuner}_{name}_{seed}_{tag}.npy"
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        np.save(file, run(tuner, name, seed))
    return np.load(file)


@cache
def random_regret(problem_name: str, budget: int) -> float:
    """Random search's median final regret, as a quantile of many random points."""
    problem = problems.load(problem_name)
    space = bk.Space(problem.space)
    positions = np.random.default_rng(0).random((5_000, len(space))).tolist()
    losses = [problem.loss(space.decode(position)) for position in positions]
    return float(np.quantile(losses, 1 - 0.5 ** (1 / budget))) - problem.optimum


def log_scaled(regrets: Any, scales: Any) -> np.ndarray:
    return np.log(np.maximum(regrets, 0) / np.array(scales)[:, None] + 0.01)


def best_so_far(tuner: str, runs: Sequence[Run], budget: int, batch: int = 1) -> np.ndarray:
    """The least loss after each trial, less the problem's optimum: `(runs, budget)`."""

    def curve(tuner: str, name: str, seed: int) -> np.ndarray:
        problem = problems.load(name)
        search, losses = TUNERS[tuner](problem.space, seed), []
        while len(losses) < budget:
            losses += search.batch(problem.loss, min(batch, budget - len(losses)))
        return np.minimum.accumulate(losses) - problem.optimum

    tag = budget if batch == 1 else f"{budget}x{batch}"
    return np.array([cached(curve, tuner, *run, tag=tag) for run in runs])


def against_best_known(
    curves: dict[str, np.ndarray], names: dict[str, list[str]]
) -> dict[str, np.ndarray]:
    """With no known optimum: the log of (the excess over the best of any run, plus 1% of it).

    `names` holds the problem of each tuner's runs.
    """
    problem = np.concatenate([names[tuner] for tuner in curves])
    final = np.concatenate([each[:, -1] for each in curves.values()])
    best = {t: np.array([final[problem == name].min() for name in names[t]]) for t in curves}
    return {t: log_scaled(each - best[t][:, None], best[t]) for t, each in curves.items()}


def compare(ours: np.ndarray, peer: np.ndarray) -> str:
    """The regret ratio and share of trials, with 95% bootstrap intervals over paired runs."""

    def figures(rows: np.ndarray) -> tuple[float, float]:
        curve, mark = ours[rows].mean(0), peer[rows, -1].mean()
        reached = np.flatnonzero(curve <= mark)
        return np.exp(curve[-1] - mark), (reached[0] + 1) / len(curve) if len(reached) else np.inf

    resamples = np.random.default_rng(0).integers(len(peer), size=(2_000, len(peer)))
    low, high = np.quantile(
        [figures(rows) for rows in resamples], [0.025, 0.975], 0, method="nearest"
    )
    ratio, share = figures(np.arange(len(peer)))
    return (
        f"regret ratio {ratio:.2f} ({low[0]:.2f} to {high[0]:.2f}), "
        f"share of trials {share:.2f} ({low[1]:.2f} to {high[1]:.2f}), {len(peer)} runs"
    )
