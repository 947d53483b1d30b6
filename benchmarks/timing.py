"""CPU time of an ask and a tell, in a study of a given size."""

import time
from collections.abc import Callable
from typing import Any

import bayesopt_kit as bk
from benchmarks import problems
from benchmarks.tuners import TUNERS, Ours

# Our asks are timed from n / SPAN to n * SPAN results, to take in the periodic refits.
SPAN = 1.35


def seconds_per_ask(build: Callable[[Any, int], Any], n: int, d: int, asks: int) -> float:
    """The mean over `asks` asks around `n` results, on three problems while `n` is small."""
    times = []
    for function in (8, 15, 21) if n <= 100 else (8,):
        problem = problems.load(f"bbob-{function}-{d}-1")
        tuner = build(problem.space, function)
        for trial in bk.RandomSearch(problem.space, seed=0).ask_batch(n - asks // 2 - 1):
            tuner.add(trial.params, problem.loss(trial.params))
        tuner.step(problem.loss)  # Warms up, and makes the first fit.
        start = time.process_time()
        for _ in range(asks):
            tuner.step(problem.loss)
        times.append((time.process_time() - start) / asks)
    return sum(times) / len(times)


def ours(n: int, d: int, asks: int | None = None, **options: Any) -> float:
    def build(space: Any, seed: int) -> Ours:
        return Ours(bk.BayesOpt(space, seed=seed, **options))

    return seconds_per_ask(build, n, d, asks or round(n * (SPAN - 1 / SPAN)))


def peer(name: str, n: int, d: int) -> float:
    return seconds_per_ask(TUNERS[name], n, d, asks=8 if n <= 300 else 3)
