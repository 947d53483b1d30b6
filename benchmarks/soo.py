"""SOO beside DIRECT, CMA-ES and Optuna: `python -m benchmarks.soo PART`."""

import contextlib
import math
import tracemalloc
from functools import partial

import cma
import numpy as np
import optuna
from scipy.optimize import direct

import bayesopt_kit as bk
from benchmarks import problems
from benchmarks.command import main
from benchmarks.timing import Row, cpu_seconds
from benchmarks.tuners import Optuna, Ours

EVALUATIONS = 1_000
TARGETS = 10.0 ** np.arange(2, -9, -1)
DIMENSIONS = (2, 5, 10)
# The defaults were chosen on instances 1 to 5.
INSTANCES = range(6, 16)


def hartmann(x):
    widths = np.array([[3, 10, 30], [0.1, 10, 35], [3, 10, 30], [0.1, 10, 35]])
    centres = [[3689, 1170, 2673], [4699, 4387, 7470], [1091, 8732, 5547], [381, 5743, 8828]]
    return -np.exp(-(widths * (x - np.divide(centres, 1e4)) ** 2).sum(axis=1)) @ [1, 1.2, 3, 3.2]


def camel(x):
    a, b = x
    return (4 - 2.1 * a**2 + a**4 / 3) * a**2 + a * b + 4 * (b**2 - 1) * b**2


def levy(x):
    w = (x + 3) / 4
    ripples = np.append(10 * np.sin(np.pi * w[:-1] + 1) ** 2, np.sin(2 * np.pi * w[-1]) ** 2)
    return np.sin(np.pi * w[0]) ** 2 + (w - 1) ** 2 @ (1 + ripples)


def ackley(x):
    funnel, ripples = np.exp(-0.2 * np.sqrt(np.mean(x**2))), np.exp(np.cos(2 * np.pi * x).mean())
    return 20 * (1 - funnel) + np.e - ripples


def zakharov(x):
    tilt = np.arange(1, len(x) + 1) @ x / 2
    return x @ x + tilt**2 + tilt**4


# Function, dimensions, bounds and minimum. None was used to choose the defaults.
CLASSICS = {
    "camel 2": (camel, 2, -3, 3, -1.0316284534898774),
    "Hartmann 3": (hartmann, 3, 0, 1, -3.862779787332663),
    "Levy 4": (levy, 4, -10, 10, 0),
    "Ackley 6": (ackley, 6, -32, 32, 0),
    "Zakharov 8": (zakharov, 8, -5, 10, 0),
    "kinks 7": (lambda x: abs(np.cumsum(x)).sum(), 7, -10, 10, 0),
}


def classic(name, seed):
    """Its box is widened at random, so that no optimum lies at a cell's centre."""
    function, d, low, high, minimum = CLASSICS[name]
    margins = np.random.default_rng(seed).uniform(0, (high - low) / 3, (d, 2))
    space = {f"x{i}": bk.Float(low - a, high + b) for i, (a, b) in enumerate(margins)}
    return problems.Problem(space, lambda p: float(function(np.array([*p.values()]))), minimum)


class Finished(Exception):
    """Stops a solver whose own limit on evaluations is only approximate."""


def solve_soo(space, loss, workers=1, **options):
    optimizer = bk.SOO(space, **options)
    while True:
        for trial in optimizer.ask_batch(workers):
            optimizer.tell(trial, loss(trial.params))


def solve_direct(space, loss, **options):
    bounds = [(parameter.low, parameter.high) for parameter in space.values()]
    direct(lambda x: loss(dict(zip(space, x, strict=True))), bounds, **options)


def solve_cma(space, loss):
    """From the centre with a fifth of the range as its step, doubling the population to restart."""
    decode = bk.Space(space).decode
    options = {"bounds": [0, 1], "seed": 1, "verbose": -9}
    cma.fmin2(lambda x: loss(decode(x.tolist())), [0.5] * len(space), 0.2, options, restarts=9)


SOLVERS = {
    "DIRECT, defaults": solve_direct,
    "DIRECT, tolerances off": partial(solve_direct, eps=0, vol_tol=0, len_tol=0),
    "CMA-ES": solve_cma,
    "SOO, textbook": partial(solve_soo, variant="textbook"),
    "SOO": solve_soo,
    "SOO, budget": partial(solve_soo, budget=EVALUATIONS),
    "SOO, budget, batches of 10": partial(solve_soo, budget=EVALUATIONS, workers=10),
}


def share_of_targets(solve, problem, scale=1.0, offset=0.0):
    regrets = []

    def loss(params):
        value = problem.loss(params)
        regrets.append(value - problem.optimum)
        if len(regrets) == EVALUATIONS or regrets[-1] <= TARGETS[-1]:
            raise Finished
        return scale * value + offset

    with contextlib.suppress(Finished):
        solve(problem.space, loss)
    return np.mean(min(regrets) <= TARGETS)


def bbob_suite():
    return {
        f"{d}-D": [problems.load(f"bbob-{f}-{d}-{i}") for f in range(1, 25) for i in INSTANCES]
        for d in DIMENSIONS
    }


def compare(suite):
    print("| Solver |", " | ".join(suite), "| All | 95% interval |")
    for name, solve in SOLVERS.items():
        shares = np.array([[share_of_targets(solve, p) for p in group] for group in suite.values()])
        resampled = np.random.default_rng(0).choice(shares.ravel(), (2_000, shares.size))
        low, high = np.quantile(resampled.mean(axis=1), [0.025, 0.975])
        means = " | ".join(f"{mean:.3f}" for mean in [*shares.mean(axis=1), shares.mean()])
        print(f"| {name} | {means} | {low:.2f} to {high:.2f} |", flush=True)


def bbob():
    compare(bbob_suite())


def classics():
    compare({name: [classic(name, seed) for seed in range(10)] for name in CLASSICS})


def units():
    suite = [problem for group in bbob_suite().values() for problem in group]
    for scale, offset in [(1, 0), (1e-100, 0), (1e100, 0), (1, 1e4), (1, 1e8)]:
        shares = [share_of_targets(SOLVERS["SOO, budget"], p, scale, offset) for p in suite]
        print(f"| {scale:g} | {offset:g} | {np.mean(shares):.3f} |", flush=True)


def grids(trials=200):
    """Regret over random search's, as a geometric mean over the grids."""

    def regret(optimizer, problem):
        tuner = Ours(optimizer)
        return min(tuner.step(problem.loss) for _ in range(trials)) - problem.optimum

    for variant in ("textbook", "auto"):
        ratios = []
        for problem in map(problems.load, problems.GRIDS):
            blind = [regret(bk.RandomSearch(problem.space, seed=s), problem) for s in range(21)]
            ours = regret(bk.SOO(problem.space, trials, variant=variant), problem)
            ratios.append(ours / np.mean(blind))
        mean = np.exp(np.log(np.add(ratios, 0.01)).mean())
        print(f"{variant}: {mean:.2f}; by grid {np.round(ratios, 2)}")


def noise():
    """The true regret of `recommend()`, in deviations of the noise."""
    settings = [{}, {"noisy": True, "variant": "textbook"}, {"noisy": True}]
    print("| Function |", " | ".join(map(str, settings)), "|")
    for name, deviation in {"Hartmann 3": 0.3, "camel 2": 0.3, "Levy 4": 1, "Ackley 6": 1}.items():
        means = []
        for options in settings:
            regrets = []
            for seed in range(30):
                problem = classic(name, seed)
                optimizer = bk.SOO(problem.space, EVALUATIONS, **options)
                for error in np.random.default_rng(seed).normal(0, deviation, EVALUATIONS):
                    trial = optimizer.ask()
                    optimizer.tell(trial, problem.loss(trial.params) + error)
                regrets.append(problem.loss(optimizer.recommend().params) - problem.optimum)
            means.append(f"{np.mean(regrets) / deviation:.2f}")
        print(f"| {name}, σ = {deviation} |", " | ".join(means), "|")


SETTINGS = {
    "default": {},
    "textbook": {"variant": "textbook"},
    "noisy": {"noisy": True, "budget": 100_000},
}


def speed():
    """CPU time per ask and tell, with an objective that costs next to nothing."""

    def seconds(tuner, steps):
        return cpu_seconds(lambda: [tuner.step(loss) for _ in range(steps)]) / steps

    def loss(params):
        return math.dist(params.values(), optimum)

    for d, trials in [(2, 1_000), (2, 100_000), (40, 10_000)]:
        space = {f"x{i}": bk.Float(-5, 5) for i in range(d)}
        optimum = np.random.default_rng(0).uniform(-4, 4, d).tolist()
        theirs = seconds(Optuna(space, optuna.samplers.RandomSampler(seed=0)), 1_000)
        for name, options in SETTINGS.items():
            seconds(Ours(bk.SOO(space, **options)), 500)
            ours = seconds(Ours(bk.SOO(space, **options)), trials)
            yield Row(f"`SOO` ask, {name}, {trials:,} trials, {d}-D", ours, "RandomSampler", theirs)


def memory():
    """Bytes per evaluation that the whole optimizer holds, its trials included."""
    problem = problems.load("bbob-15-10-6")
    for name, options in SETTINGS.items():
        tracemalloc.start()
        tuner, held = Ours(bk.SOO(problem.space, **options)), []
        for count in range(1, 100_001):
            tuner.step(problem.loss)
            if math.log10(count) in (3, 4, 5):
                held.append(f"{tracemalloc.get_traced_memory()[0] / count:.0f}")
        tracemalloc.stop()
        print(f"| {name} |", " | ".join(held), "|")


if __name__ == "__main__":
    main(bbob, classics, units, grids, noise, memory)
