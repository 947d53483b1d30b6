"""The clocks that the timings share, and the row that each one gives."""

import gc
import statistics
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import bayesopt_kit as bk
from benchmarks import problems
from benchmarks.tuners import Tuner

# Our asks are timed from n / SPAN to n * SPAN results, to take in the periodic refits.
SPAN, MOST_ASKS = 1.35, 200

Build = Callable[[dict[str, Any], int], Tuner]  # From a space and a seed.


class Row(NamedTuple):
    """Seconds for one job, ours and a peer's."""

    job: str
    ours: float
    peer: str
    theirs: float

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours


def beside_fastest(job: str, ours: float, peers: dict[str, float]) -> Row:
    return Row(job, ours, *min(peers.items(), key=lambda peer: peer[1]))


def cpu_seconds(job: Callable[..., object], *arguments: Any) -> float:
    gc.collect()  # Or this job would pay for the last one's garbage.
    start = time.process_time()
    job(*arguments)
    return time.process_time() - start


def median_seconds(*jobs: Callable[[], object], rounds: int = 7) -> list[float]:
    """By the clock. The jobs take turns, so that a busy spell slows them all."""
    seconds: list[list[float]] = [[] for _ in jobs]
    for _ in range(rounds):
        for job, times in zip(jobs, seconds, strict=True):
            start = time.perf_counter()
            job()
            times.append(time.perf_counter() - start)
    return [statistics.median(times) for times in seconds]


def with_results(tuner: Tuner, problem: problems.Problem, count: int) -> Tuner:
    for trial in bk.RandomSearch(problem.space, seed=0).ask_batch(count):
        tuner.add(trial.params, problem.loss(trial.params))
    return tuner


def seconds_per_ask(
    build: Build, problem: problems.Problem, n: int, asks: int, batch: int = 1, seed: int = 0
) -> float:
    """CPU time of an ask and a tell, as the mean over `asks` of them around `n` results."""
    tuner = with_results(build(problem.space, seed), problem, n - asks // 2 - 1)
    tuner.step(problem.loss)  # Warms up, and makes the first fit.
    seconds = cpu_seconds(lambda: [tuner.batch(problem.loss, batch) for _ in range(asks // batch)])
    return seconds / asks


def on_bbob(build: Build, n: int, d: int, asks: int, functions: int = 1) -> float:
    return statistics.mean(
        seconds_per_ask(build, problems.load(f"bbob-{f}-{d}-1"), n, asks, seed=f)
        for f in (8, 15, 21)[:functions]
    )


def our_asks(n: int) -> int:
    return min(round(n * (SPAN - 1 / SPAN)), MOST_ASKS)


def peer_asks(n: int) -> int:
    """The peers refit at every ask, so a few tell as much as many."""
    return 8 if n <= 100 else 4 if n <= 300 else 2
