"""Regret curves of tuners on problems, and how two sets of them compare."""

from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np

import bayesopt_kit as bk
from benchmarks import problems
from benchmarks.tuners import TUNERS

CACHE = Path(__file__).parent / ".cache" / f"optuna-{version('optuna')}"
Run = tuple[str, int]


def regret_curve(tuner: str, problem_name: str, seed: int, budget: int) -> np.ndarray:
    """Best-so-far regret after each trial, `(budget,)`. Peers' curves are cached."""
    cached = CACHE / f"{tuner}_{problem_name}_{seed}_{budget}.npy"
    if cached.exists():
        return np.load(cached)
    problem = problems.load(problem_name)
    search = TUNERS[tuner](problem.space, seed)
    losses = [search.step(problem.loss) for _ in range(budget)]
    curve = np.minimum.accumulate(losses) - problem.optimum
    if tuner.startswith("optuna"):
        CACHE.mkdir(parents=True, exist_ok=True)
        np.save(cached, curve)
    return curve


@cache
def random_regret(problem_name: str, budget: int) -> float:
    """Random search's median final regret, as a quantile of many random points."""
    problem = problems.load(problem_name)
    space = bk.Space(problem.space)
    positions = np.random.default_rng(0).random((5_000, len(space))).tolist()
    losses = [problem.loss(space.decode(position)) for position in positions]
    return float(np.quantile(losses, 1 - 0.5 ** (1 / budget))) - problem.optimum


def log_scores(tuner: str, runs: Sequence[Run], budget: int) -> np.ndarray:
    """The log of (regret over random search's final one, plus 0.01): `(runs, budget)`."""
    curves = [regret_curve(tuner, name, seed, budget) for name, seed in runs]
    scales = [random_regret(name, budget) for name, _ in runs]
    return np.log(np.maximum(curves, 0) / np.array(scales)[:, None] + 0.01)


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
