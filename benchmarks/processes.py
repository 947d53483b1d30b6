"""What only a new process can show: start-up and thread settings. Parts of `benchmarks.speed`."""

import os
import statistics
import subprocess
import sys
from collections.abc import Iterator
from functools import partial

from benchmarks.timing import Row, median_seconds

FIRST_ASK = """
import bayesopt_kit as bk
space = {name: bk.Float(-1, 2) for name in "abcd"}
study = bk.BayesOpt(space, seed=0)
for trial in bk.RandomSearch(space, seed=0).ask_batch(20):
    study.add(trial.params, sum(x * x for x in trial.params.values()))
study.ask()
"""
OPTUNAS_FIRST_ASK = """
import optuna
study = optuna.create_study(sampler=optuna.samplers.GPSampler(seed=0, n_startup_trials=20))
study.optimize(lambda trial: sum(trial.suggest_float(name, -1, 2) ** 2 for name in "abcd"), 21)
"""
# Each prints the seconds of a round.
ROUNDS = {
    "Default ask": """
import time, bayesopt_kit as bk
study = bk.BayesOpt({name: bk.Float(-1, 2) for name in "abcd"}, seed=0)
for count in range(200):
    if count == 50:
        start = time.perf_counter()
    study.tell(trial := study.ask(), sum(x * x for x in trial.params.values()))
print((time.perf_counter() - start) / 150)
""",
    'Round of `LinTS(features="rbf")`': """
import time, numpy as np, bayesopt_kit as bk
bandit, start = bk.LinTS(5, features="rbf", seed=0), time.perf_counter()
for row in np.random.default_rng(0).normal(size=(1000, 20)):
    bandit.tell(trial := bandit.ask(row), row[trial.params["arm"]])
print((time.perf_counter() - start) / 1000)
""",
}


def output(script: str) -> bytes:
    return subprocess.run([sys.executable, "-c", script], check=True, capture_output=True).stdout


def start() -> Iterator[Row]:
    for job, scripts in {
        "New process, import": ("import bayesopt_kit", "import optuna"),
        "New process, first ask by a GP": (FIRST_ASK, OPTUNAS_FIRST_ASK),
    }.items():
        own, peer = median_seconds(*(partial(output, script) for script in scripts), rounds=3)
        yield Row(job, own, "Optuna", peer)


def threads() -> Iterator[Row]:
    """With a process on each core, where threads that wait for each other do most harm."""

    def seconds(script: str, env: dict[str, str]) -> float:
        running = [
            subprocess.Popen([sys.executable, "-c", script], env=env, stdout=subprocess.PIPE)
            for _ in range(min(os.cpu_count() or 1, 4))
        ]
        return statistics.mean(float(process.communicate()[0]) for process in running)

    default = {name: value for name, value in os.environ.items() if "NUM_THREADS" not in name}
    for job, script in ROUNDS.items():
        own, single = seconds(script, default), seconds(script, dict(os.environ))
        yield Row(f"{job}, default threads", own, "Itself on one thread", single)
