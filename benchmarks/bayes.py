"""BayesOpt beside Optuna: time per ask, footprint and search quality.

python -m benchmarks.bayes [speed] [threads] [footprint] [quality] [sizes]
"""

import os
import subprocess
import sys

from benchmarks import problems, runs, timing
from benchmarks.command import main

IMPORT = """
import time
start = time.perf_counter()
import bayesopt_kit
print(time.perf_counter() - start)
"""
ASKS = """
import time, bayesopt_kit as bk
study = bk.BayesOpt({name: bk.Float(-1, 2) for name in "abcd"}, seed=0)
for count in range(400):
    if count == 100:
        start = time.perf_counter()
    study.tell(trial := study.ask(), sum(x * x for x in trial.params.values()))
print((time.perf_counter() - start) / 300)
"""
MEMORY = """
import psutil, botorch, bayesopt_kit as bk
before = psutil.Process().memory_info().rss
space = {f"x{i}": bk.Float(-1, 2) for i in range(20)}
bk.minimize(lambda p: sum(x * x for x in p.values()), space, 1000, seed=0)
# Unlike getrusage, this does not carry over the parent's peak.
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(int(peak.split()[1]) * 1024 - before)
"""


def speed() -> None:
    print("| Trials | Dimensions | BayesOpt, ms | GPSampler, ms | Times faster |")
    for n in (20, 50, 100, 300, 1000):
        for d in (2, 5, 20):
            ours, peer = timing.ours(n, d), timing.peer("optuna-gp", n, d)
            print(f"| {n:,} | {d} | {ours * 1e3:.1f} | {peer * 1e3:,.0f} | {peer / ours:.1f} |")


def threads() -> None:
    def seconds(processes: int, env: dict[str, str]) -> float:
        command = [sys.executable, "-c", ASKS]
        running = [
            subprocess.Popen(command, env=env, stdout=subprocess.PIPE) for _ in range(processes)
        ]
        return sum(float(process.communicate()[0]) for process in running) / processes

    default = {name: value for name, value in os.environ.items() if "NUM_THREADS" not in name}
    for processes in (1, os.cpu_count() or 1):
        ratio = seconds(processes, default) / seconds(processes, dict(os.environ))
        print(f"{processes} at once: default threads take {ratio:.2f} times as long as one")


def footprint() -> None:
    def measure(script: str) -> float:
        return float(subprocess.check_output([sys.executable, "-c", script]))

    print(f"import: {sorted(measure(IMPORT) for _ in range(5))[2]:.3f} s")
    print(f"peak memory of 1,000 trials, over the imports: {measure(MEMORY) / 1e6:.0f} MB")


def quality() -> None:
    for suite, suite_runs in problems.SUITES.items():
        budget = problems.BUDGETS[suite]
        ours = runs.log_scores("BayesOpt", suite_runs, budget)
        for peer in ("optuna-gp", "optuna-tpe"):
            print(
                f"{suite}, {peer}: {runs.compare(ours, runs.log_scores(peer, suite_runs, budget))}"
            )


def sizes() -> None:
    for d, count in ((2, 96), (10, 24), (20, 24)):
        cases = [(f"bbob-{run % 24 + 1}-{d}-{run // 24 + 1}", run + 1) for run in range(count)]
        scores = (runs.log_scores(tuner, cases, 80) for tuner in ("BayesOpt", "optuna-gp"))
        print(f"{d} dimensions: {runs.compare(*scores)}")


if __name__ == "__main__":
    main(speed, threads, footprint, quality, sizes)
