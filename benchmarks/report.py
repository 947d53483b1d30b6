"""How often the advice is right, and for `benchmarks.speed` the time that a report takes."""

import tempfile
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import optuna
from matplotlib import pyplot
from optuna.visualization import matplotlib as optuna_plots

import bayesopt_kit as bk
from bayesopt_kit.advice.outlook import has_gained, margins
from bayesopt_kit.analysis import Analysis
from benchmarks import command, problems
from benchmarks.timing import Row, cpu_seconds

CHECKPOINTS = (15, 25, 40)
KINDS = (bk.BayesOpt, bk.SOO, bk.RandomSearch)


def _twins(n: int, d: int) -> tuple[bk.Optimizer, optuna.Study]:
    """The same random trials in both libraries."""
    ours = bk.BayesOpt({f"x{i}": bk.Float(-5, 5) for i in range(d)}, seed=0)
    ranges = dict.fromkeys(ours.space, optuna.distributions.FloatDistribution(-5, 5))
    theirs = optuna.create_study()
    for row in np.random.default_rng(0).uniform(-5, 5, (n, d)):
        params = dict(zip(ours.space, row.tolist(), strict=True))
        value = float(((row - 1) ** 2 / np.arange(1, d + 1)).sum() + 5 * np.sin(row[0] * row[1]))
        ours.add(params, value)
        theirs.add_trial(optuna.create_trial(params=params, distributions=ranges, value=value))
    return ours, theirs


def _optuna_report(study: optuna.Study, folder: Path) -> None:
    names = list(study.best_params)
    for axes in (
        optuna_plots.plot_optimization_history(study),
        optuna_plots.plot_param_importances(study),
        optuna_plots.plot_slice(study, names[:12]),
        optuna_plots.plot_contour(study, names[:2]),
    ):
        np.ravel(axes)[0].figure.savefig(folder / "plot.png")
    pyplot.close("all")


def speed() -> Iterator[Row]:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
    fanova = optuna.importance.FanovaImportanceEvaluator(seed=0)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for n, d in [(20, 2), (100, 6), (1_000, 10), (10_000, 100)]:
            ours, theirs = _twins(n, d)
            own = cpu_seconds(bk.plots.write_report, ours, folder / "report.html")
            peer = cpu_seconds(_optuna_report, theirs, folder)
            if n > 20:  # The first is a warm-up.
                yield Row(f"`write_report`, {n:,} trials, {d}-D", own, "Optuna's plots", peer)
    for n, d in [(100, 6), (300, 10)]:
        ours, theirs = _twins(n, d)
        own, peer = cpu_seconds(bk.plots.importances, ours), cpu_seconds(fanova.evaluate, theirs)
        yield Row(f"`importances`, {n} trials, {d}-D", own, "Optuna's fANOVA", peer)


def _foretold(study: bk.Optimizer, loss: Any) -> list[tuple[Any, bool]]:
    """At each checkpoint the summary, and whether as many trials again gained its margin."""
    summaries = []
    for count in range(1, 2 * CHECKPOINTS[-1] + 1):
        trial = study.ask()
        study.tell(trial, loss(trial.params))
        if count in CHECKPOINTS:
            summaries.append(study.summary())
    rewards = Analysis(study).rewards
    gains = [has_gained(rewards[: 2 * n], n, margins(rewards[:n])) for n in CHECKPOINTS]
    return list(zip(summaries, gains, strict=True))


def _print_verdicts(title: str, cases: list[tuple[Any, bool]]) -> None:
    gains = defaultdict(list)
    for summary, gained in cases:
        gains[summary.more_trials].append(gained)
    print(title, *(f"{k}: {sum(v)} of {len(v)} gained;" for k, v in sorted(gains.items())))


def more_trials() -> None:
    names = [f"bbob-{f}-{(5, 2)[f % 2]}-3" for f in range(1, 25)] + list(problems.GRIDS)
    for kind in KINDS:
        cases, inside = [], []
        for seed, name in enumerate(names, 50):
            problem = problems.load(name)
            cases += (found := _foretold(kind(problem.space, seed=seed), problem.loss))
            if problem.solution is not None and np.abs(problem.solution).max() < 5:
                inside += [bool(summary.bounds) for summary, _ in found]
        _print_verdicts(kind.policy, cases)
        print(
            f"  with the optimum inside, {sum(inside)} of {len(inside)} named a bound", flush=True
        )


def fronts() -> None:
    cases = []
    for seed in range(12):
        a, b = (problems.load(f"bbob-{f}-2-1") for f in (seed + 1, seed + 13))
        study = bk.BayesOpt(a.space, direction={"a": "minimize", "b": "minimize"}, seed=seed)
        cases += _foretold(study, lambda p, a=a, b=b: {"a": a.loss(p), "b": b.loss(p)})
    _print_verdicts("Two objectives", cases)


def bounds() -> None:
    """The range of x0 stops short of the optimum, and three parameters do nothing."""
    idle = {f"idle{i}": bk.Float(0, 1) for i in range(3)}
    for kind in KINDS:
        counts: Counter[str] = Counter()
        for function in range(1, 25):
            problem = problems.load(f"bbob-{function}-3-2")
            cut = bk.Float(problem.solution[0] - 6, problem.solution[0] - 2)
            space = problem.space | {"x0": cut} | idle
            study = bk.minimize(problem.loss, space, 50, kind, seed=function)
            summary = study.summary()
            named = {(bound.name, bound.side) for bound in summary.bounds}
            counts["x0 ends near its cut"] += bool(summary.params["x0"] > cut.high - 0.2)
            counts["x0 named"] += ("x0", "upper") in named
            counts["idle near a bound"] += sum(abs(summary.params[n] - 0.5) > 0.45 for n in idle)
            counts["idle named"] += sum(name in idle for name, _ in named)
        print(kind.policy, dict(counts), flush=True)


if __name__ == "__main__":
    command.main(more_trials, fronts, bounds)
