"""Failures, conditions, limits, objectives, early stopping and warm starts, beside Optuna.

python -m benchmarks.real_problems [failures] [conditions] [limits] [objectives] [stopping] [warm]
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
import optuna
import torch
from botorch.utils.multi_objective.box_decompositions import DominatedPartitioning

import bayesopt_kit as bk
from benchmarks import live, problems, runs
from benchmarks.command import main
from benchmarks.tuners import SAMPLERS, Optuna, suggest

Params = dict[str, Any]
HPOLIB_RUNS = [(name, seed) for seed in range(10) for name in list(problems.GRIDS)[:2]]
WARM_RUNS = {"grids": 108, "bbob": 72}


def best_so_far(values: list[float | None]) -> np.ndarray:
    return np.fmin.accumulate(np.array(values, dtype=float))


def failing(name: str, seed: int) -> tuple[problems.Problem, Callable[[Params], float]]:
    """A BBOB function that fails beyond a random plane through its optimum."""
    problem = problems.load(name)
    normal = np.random.default_rng(seed).normal(size=len(problem.space))
    normal *= np.sign(normal @ problem.solution)  # The centre does not fail.

    def loss(params: Params) -> float:
        fails = normal @ (np.array(list(params.values())) - problem.solution) > 0
        return math.nan if fails else problem.loss(params)

    return problem, loss


def failures() -> None:
    budget, cases = 80, problems.SUITES["bbob"][:48]

    def curve(tuner: str, name: str, seed: int) -> np.ndarray:
        problem, loss = failing(name, seed)
        search = runs.TUNERS[tuner](problem.space, seed)
        return best_so_far([search.step(loss) for _ in range(budget)]) - problem.optimum

    scales = [runs.random_regret(name, budget) for name, _ in cases]
    scores = {
        tuner: runs.log_scaled(
            [runs.cached(curve, tuner, *case, tag="failing") for case in cases], scales
        )
        for tuner in ("BayesOpt", *SAMPLERS)
    }
    for peer in SAMPLERS:
        print(f"failing region, {peer}: {runs.compare(scores['BayesOpt'], scores[peer])}")


def conditions() -> None:
    budget, cases = 50, [(data, seed) for data in live.DATA for seed in range(16)]

    def curve(tuner: str, data: str, seed: int) -> np.ndarray:
        loss = partial(live.model_loss, data)
        if tuner == "BayesOpt":
            return best_so_far(
                [t.value for t in bk.minimize(loss, live.MODELS, budget, seed=seed).trials]
            )
        study = optuna.create_study(sampler=SAMPLERS[tuner](seed=seed))
        study.optimize(lambda trial: loss(suggest(trial, live.MODELS)), budget)
        return best_so_far([trial.value for trial in study.trials])

    curves = {
        tuner: np.array([runs.cached(curve, tuner, *case, tag="models") for case in cases])
        for tuner in ("BayesOpt", *SAMPLERS)
    }
    scores = runs.against_best_known(curves, {t: [data for data, _ in cases] for t in curves})
    for peer in SAMPLERS:
        print(f"conditional space, {peer}: {runs.compare(scores['BayesOpt'], scores[peer])}")


def outcomes(tuner: str, name: str, seed: int, limit: float | None) -> np.ndarray:
    """Sixty rows of HPOLib's loss and model size; with a `limit` on size, or not."""
    problem, size = problems.load(name), problems.load(name, "model_size").loss
    options: Any = {"direction": {"loss": "minimize"} | ({} if limit else {"size": "minimize"})}
    ours = bk.BayesOpt(
        problem.space, constraints=limit and {"size": (None, limit)}, seed=seed, **options
    )
    if tuner != "BayesOpt":
        peer = Optuna(problem.space, SAMPLERS[tuner](seed=seed), objectives=1 if limit else 2)
    rows = []
    for _ in range(60):
        trial, params = (trial := ours.ask(), trial.params) if tuner == "BayesOpt" else peer.ask()
        loss, weights = problem.loss(params), size(params)
        if tuner == "BayesOpt":
            ours.tell(trial, {"loss": loss, "size": weights})
        elif limit:
            trial.set_constraint("size", weights - limit)
            peer.study.tell(trial, loss)
        else:
            peer.study.tell(trial, [loss, weights])
        rows.append([loss, weights])
    return np.array(rows)


@cache
def whole_grid(name: str) -> np.ndarray:
    tables = problems.load(name).table, problems.load(name, "model_size").table
    return np.transpose([list(table.values()) for table in tables])


def on_hpolib(
    label: str, limited: bool, regret: Callable[[np.ndarray, np.ndarray, float], Any]
) -> None:
    scores = {}
    for tuner in ("BayesOpt", *SAMPLERS):
        regrets = []
        for name, seed in HPOLIB_RUNS:
            limit = float(np.quantile(whole_grid(name)[:, 1], 0.25))
            rows = outcomes(tuner, name, seed, limit if limited else None)
            regrets.append(regret(rows, whole_grid(name), limit))
        scores[tuner] = np.log(np.array(regrets) + 1e-3)
    for peer in SAMPLERS:
        print(f"{label}, {peer}: {runs.compare(scores['BayesOpt'], scores[peer])}")


def limits() -> None:
    def regret(rows: np.ndarray, grid: np.ndarray, limit: float) -> np.ndarray:
        """Above the best loss of a model in the smallest quarter, over the median one's."""
        allowed = grid[grid[:, 1] <= limit, 0]
        losses = best_so_far(np.where(rows[:, 1] <= limit, rows[:, 0], allowed.max()))
        return (losses - allowed.min()) / (np.median(allowed) - allowed.min())

    on_hpolib("limit on size", True, regret)


def objectives() -> None:
    def regret(rows: np.ndarray, grid: np.ndarray, _: float) -> np.ndarray:
        """The share of the grid's hypervolume that is missing, on log scales, from its medians."""

        def volume(points: np.ndarray) -> float:
            reference, rewards = -np.log(np.median(grid, axis=0)), -np.log(points)
            rewards = torch.tensor(rewards[bk.goal.undominated(rewards)])
            return float(
                DominatedPartitioning(torch.tensor(reference), rewards).compute_hypervolume()
            )

        return 1 - np.array([volume(rows[: n + 1]) for n in range(len(rows))]) / volume(grid)

    on_hpolib("loss and size", False, regret)


def stopping() -> None:
    budget, cases = (
        30 * live.EPOCHS,
        [(data, seed) for data in live.NETWORK_DATA for seed in range(8)],
    )
    pruners = {"median": optuna.pruners.MedianPruner, "hyperband": optuna.pruners.HyperbandPruner}

    def curve(tuner: str, data: str, seed: int) -> np.ndarray:
        """After each epoch spent, the best value of a trial that ran to its end."""
        log: list[float] = []

        def train(params: Params) -> Any:
            for epoch, value in enumerate(live.network_curve(data, params), start=1):
                log.append(value if epoch == live.EPOCHS else math.nan)
                yield value

        def pruned(trial: optuna.Trial) -> float:
            for epoch, value in enumerate(train(suggest(trial, live.NETWORK)), start=1):
                trial.report(value, epoch)
                if epoch < live.EPOCHS and trial.should_prune():
                    raise optuna.TrialPruned
            return value

        if tuner.startswith("optuna"):
            sampler, pruner = tuner.rsplit("-", 1)
            study = optuna.create_study(
                sampler=SAMPLERS[sampler](seed=seed), pruner=pruners[pruner](), study_name=f"{seed}"
            )
            while len(log) < budget:
                study.optimize(pruned, 1)
        else:
            optimizer = bk.BayesOpt(live.NETWORK, seed=seed)
            while len(log) < budget:
                trial = optimizer.ask()
                for epoch, value in enumerate(train(trial.params), start=1):
                    if tuner == "early" and optimizer.report(trial, epoch, value):
                        break
                optimizer.tell(trial, value)
        return np.nan_to_num(best_so_far(log[:budget]), nan=10.0)

    tuners = ["full", "early", *(f"{s}-{p}" for s in SAMPLERS for p in pruners)]
    curves = {
        t: np.array([runs.cached(curve, t, *case, tag="epochs") for case in cases]) for t in tuners
    }
    scores = runs.against_best_known(curves, {t: [data for data, _ in cases] for t in curves})
    for tuner in tuners[1:]:
        print(f"{tuner}, against full training: {runs.compare(scores[tuner], scores['full'])}")


def relatives(name: str, seed: int) -> list[problems.Problem]:
    """The other grids of a grid's family, or three moved and rescaled copies of a function."""
    if name in problems.GRIDS:
        family = [n for n, kind in problems.GRIDS.items() if kind is problems.GRIDS[name]]
        return [problems.load(other) for other in family if other != name]
    problem, rng = problems.load(name), np.random.default_rng(seed)

    def moved(params: Params, shift: np.ndarray, scale: float) -> float:
        return scale * problem.loss(
            {k: params[k] + by for k, by in zip(params, shift, strict=True)}
        )

    losses = [partial(moved, shift=rng.normal(0, 0.3, 5), scale=scale) for scale in (0.1, 3, 50)]
    return [replace(problem, loss=loss) for loss in losses]


def warm() -> None:
    budget = 60

    def curves(name: str, seed: int) -> list[np.ndarray]:
        """Cold, warm, and warm from the same points with their results shuffled."""
        problem, rng = problems.load(name), np.random.default_rng(seed)
        sources, shuffled = [], []
        for other in relatives(name, seed):
            sources.append(bk.minimize(other.loss, other.space, budget, seed=rng.integers(10**9)))
            shuffled.append(bk.RandomSearch(other.space))
            trials = sources[-1].trials
            for trial, row in zip(trials, rng.permutation(budget), strict=True):
                shuffled[-1].add(trial.params, trials[row].value)
        studies = (
            bk.minimize(problem.loss, problem.space, budget, warm_start=start, seed=seed)
            for start in (None, sources, shuffled)
        )
        return [bk.simple_regret(study, problem.optimum) for study in studies]

    for suite, count in WARM_RUNS.items():
        names = [name for name, _ in problems.SUITES[suite][:count]]
        regrets = np.array([curves(name, seed) for seed, name in enumerate(names)])
        scales = [runs.random_regret(name, budget) for name in names]
        cold, related, shuffled = (runs.log_scaled(regrets[:, i], scales) for i in range(3))
        print(f"{suite}, related studies: {runs.compare(related, cold)}")
        print(f"{suite}, shuffled, against 50 cold trials: {runs.compare(shuffled, cold[:, :50])}")


if __name__ == "__main__":
    main(failures, conditions, limits, objectives, stopping, warm)
