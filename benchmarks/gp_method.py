"""Noise, GP-UCB's regret, large studies and their memory.

python -m benchmarks.gp_method [noise] [ucb] [large] [footprint]
"""

import resource
from functools import partial

import numpy as np

import bayesopt_kit as bk
from benchmarks import problems, runs, timing
from benchmarks.command import main
from benchmarks.processes import output
from benchmarks.tuners import TUNERS

# Each run has its own seed, or all would have their lucky draws at the same trials.
NOISY_RUNS = [(name, seed) for seed, (name, _) in enumerate(problems.SUITES["bbob"][:96])]
NOISY_BUDGET = problems.BUDGETS["bbob"]
MEMORY = """
import psutil, botorch, bayesopt_kit as bk
before = psutil.Process().memory_info().rss
space = {f"x{i}": bk.Float(-1, 2) for i in range(20)}
bk.minimize(lambda p: sum(x * x for x in p.values()), space, 1000, seed=0)
# Unlike getrusage, this does not carry over the parent's peak.
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(int(peak.split()[1]) * 1024 - before)
"""


def noisy_regret(tuner: str, name: str, seed: int, share: float) -> float:
    """True regret of our recommendation, or of the peer's best trial."""
    problem, rng = problems.load(name), np.random.default_rng(seed)
    space = bk.Space(problem.space)
    spread = np.std([problem.loss(space.decode(u)) for u in rng.random((1_000, 5)).tolist()])

    def loss(params: dict[str, float]) -> float:
        return problem.loss(params) + share * spread * rng.normal()

    if tuner == "BayesOpt":
        study = bk.minimize(loss, space, NOISY_BUDGET, noise="learn", seed=seed)
        return problem.loss(study.recommend().params) - problem.optimum
    peer = TUNERS[tuner](problem.space, seed)
    for _ in range(NOISY_BUDGET):
        peer.step(loss)
    return problem.loss(peer.study.best_params) - problem.optimum


def noise() -> None:
    scales = np.array([runs.random_regret(name, NOISY_BUDGET) for name, _ in NOISY_RUNS])
    for share in (0.1, 0.5):
        regret, tag = partial(noisy_regret, share=share), f"noise{share}"
        ours, peer = (
            runs.log_scaled([[runs.cached(regret, t, *run, tag)] for run in NOISY_RUNS], scales)
            for t in ("BayesOpt", "optuna-gp")
        )
        print(f"noise of {share:.0%}: {runs.compare(ours, peer).partition(', share')[0]}")


def ucb_regret(acquisition: bk.UCB, seed: int, rounds: int) -> tuple[np.ndarray, float]:
    """Cumulative and final simple regret, on a Matérn 5/2 draw over a 31 by 31 grid."""
    rng = np.random.default_rng(seed)
    grid = np.indices((31, 31)).reshape(2, -1).T / 30
    t = np.sqrt(5) * np.linalg.norm(grid[:, None] - grid, axis=-1) / 0.2
    covariance = (1 + t + t**2 / 3) * np.exp(-t) + 1e-9 * np.eye(len(grid))
    values = (np.linalg.cholesky(covariance) @ rng.normal(size=len(grid))).reshape(31, 31)

    def truth(params: dict[str, int]) -> float:
        return values[params["i"], params["j"]]

    space = {"i": bk.Int(0, 30), "j": bk.Int(0, 30)}
    study = bk.maximize(
        lambda params: truth(params) + 0.1 * rng.normal(),
        space,
        rounds,
        acquisition=acquisition,
        noise=0.1,
        seed=seed,
    )
    final = values.max() - truth(study.recommend().params)
    return bk.cumulative_regret(study, values.max(), truth), final


def ucb() -> None:
    rounds = np.arange(1, 401)
    for regret in ("cumulative", "simple"):
        outcomes = [
            ucb_regret(bk.UCB(regret=regret), seed, len(rounds)) for seed in range(100, 130)
        ]
        curve, final = (np.mean(column, axis=0) for column in zip(*outcomes, strict=True))
        exponent = np.polyfit(np.log(rounds[49:]), np.log(curve[49:]), 1)[0]
        print(f"{regret}: exponent {exponent:.2f}, total {curve[-1]:.0f}, final regret {final:.4f}")


def large() -> None:
    """At sizes that no peer reaches."""
    for n in (99, 101, 1_190, 1_210, 10_000, 100_000):
        print(f"BayesOpt at {n:,}: {timing.on_bbob(TUNERS['BayesOpt'], n, 10, 8) * 1e3:,.1f} ms")
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB")


def footprint() -> None:
    print(f"peak memory of 1,000 trials, over the imports: {float(output(MEMORY)) / 1e6:.0f} MB")


if __name__ == "__main__":
    main(noise, ucb, large, footprint)
